"""The order of the stages. Every front end and back end runs these sequences."""

from firegym.core.burning import BURN
from firegym.core.observation import SHOW_VALUE
from firegym.core.reward import SETTLE
from firegym.core.stages import Changes, Each, InOrder, View
from firegym.core.state import Axis
from firegym.core.suppression import SHARED_SUPPLY
from firegym.core.weather import DRY, FOLLOW_WEATHER, LOOK_UP, SHAPE


def count_tick(fire: View) -> Changes:
    steps = fire.steps + 1
    return {"ticks": fire.ticks + 1, "steps": steps, "truncated": steps >= fire.time_limit}


# A tick that nobody fights: the head start is made of these.
UNATTENDED = InOrder(BURN, SETTLE, Each(Axis.FIRE, count_tick), FOLLOW_WEATHER)

TICK = InOrder(SHARED_SUPPLY, UNATTENDED)

# Work out every derived field again, after others were edited.
REFRESH = InOrder(LOOK_UP, DRY, SHAPE, SHOW_VALUE)

"""What a tick costs, and when an episode is over."""

from firegym.core.stages import Changes, Each, View
from firegym.core.state import Axis
from firegym.physics.ops import smaller, where

# A fire that gets out grows again beyond the map, however narrow the gap. So the first boundary cell to burn is charged
# as this many more. Otherwise it would pay to pinch the head to a point and let it leave.
ESCAPE = 50.0

# The keys of `info`, and the fields of the state that they show: as numbers, and as booleans.
INFO_NUMBERS = {
    "burned": "total_burned",
    "retardant": "total_retardant",
    "burned_cost": "burned_cost",
    "retardant_cost": "retardant_cost",
    "boundary_cost": "boundary_cost",
}
INFO_FLAGS = ("escaped", "contained")
INFO = (*INFO_NUMBERS, *INFO_FLAGS)


def settle(fire: View) -> Changes:
    """After each step of the fire. The costs add up over a tick's steps."""
    later = fire.progress > 0
    escaped = smaller(fire.escaped + fire.boundary_burned, 1.0)
    burned_cost = where(later, fire.burned_cost, 0.0) + fire.burned_weight * fire.worth_burned
    retardant_cost = fire.retardant_weight * fire.dropped
    boundary_cost = fire.boundary_weight * (fire.boundary_burned + ESCAPE * (escaped - fire.escaped))
    boundary_cost = where(later, fire.boundary_cost, 0.0) + boundary_cost
    out = fire.heat_left == 0
    return {
        "burned_cost": burned_cost,
        "retardant_cost": retardant_cost,
        "boundary_cost": boundary_cost,
        "reward": 0 - burned_cost - retardant_cost - boundary_cost,
        "total_burned": fire.total_burned + fire.area_burned,
        "total_retardant": fire.total_retardant + where(later, 0.0, fire.dropped),
        "escaped": escaped,
        "contained": out & (escaped == 0),
        "terminated": out,
    }


SETTLE = Each(Axis.FIRE, settle)

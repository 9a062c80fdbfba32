"""A tick is taken in one step of the fire or in several: none is too long for the rule, and none spans two weathers."""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

from firegym.core.stages import Changes, Each, NearHeat, View, When
from firegym.core.state import Axis
from firegym.core.weather import end_of_gust, end_of_period
from firegym.physics.ops import Field, floor, larger, smaller, where
from firegym.physics.rule import STEP_LIMIT, rate_between

_STEP = 0.5  # cells, where a tick is split anyway: a long fire keeps its shape better than at the limit


class _Neighbour(NamedTuple):
    heat: Field
    rate: Field


def show_pace(cell: View) -> _Neighbour:
    return _Neighbour(cell.heat, cell.head_rate)


def find_fastest(cell: View, around: Sequence[_Neighbour]) -> Changes:
    """Only the cells that the next step can change count, so the rest of the map has no say in its length."""
    hottest, rate = (reduce(larger, values) for values in zip(*around, strict=True))
    return {"fastest": where((hottest > 0) & (cell.ember < 1), rate_between(rate, cell.head_rate), 0.0)}


def plan_step(fire: View) -> Changes:
    end = smaller(smaller(end_of_period(fire), end_of_gust(fire)), 1.0)
    split = (fire.too_fast > 0) & (fire.fastest > STEP_LIMIT)
    left, needed = end - fire.progress, where(split, fire.fastest * (1 / _STEP), 0.0)
    steps = larger(-floor(-left * needed), 1.0)
    dt = left / steps
    # Where a tick takes many steps, flames burn out by the step, or the band of them would grow as wide as the fire.
    return {"dt": dt, "cooling": dt * larger(needed, 1.0), "step_end": where(steps > 1, fire.progress + dt, end)}


def advance(fire: View) -> Changes:
    whole = fire.step_end >= 1
    steps = where(whole, fire.steps + 1, fire.steps)
    return {
        "progress": where(whole, 0.0, fire.step_end),
        "ticks": where(whole, fire.ticks + 1, fire.ticks),
        "steps": steps,
        "truncated": steps >= fire.time_limit,
    }


FIND_FASTEST = When("too_fast", NearHeat(show_pace, find_fastest))
PLAN_STEP, ADVANCE = Each(Axis.FIRE, plan_step), Each(Axis.FIRE, advance)

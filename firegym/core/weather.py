"""The weather of the moment, and the ellipse that it gives each cell."""

import math

from firegym.core.stages import Changes, Each, InOrder, View, When
from firegym.core.state import Axis
from firegym.physics.ellipse import Fuel, ellipse
from firegym.physics.ops import Field, cos, floor, larger, sin, smaller, where
from firegym.physics.rothermel import FuelBed, Moisture, calm_rate
from firegym.physics.rule import STEP_LIMIT

GUSTS = 24  # after the last one they repeat
_HAIR = 1e-4  # of a gust or a tick: so that rounding never leaves the clock just short of a gust's end


def end_of_period(fire: View) -> Field:
    """As a `progress`: in ticks from the start of this one."""
    return fire.period_end / fire.tick_minutes - fire.ticks


def ticks_to_gust(gusts_ended: Field, gust_ticks: Field, ticks: Field) -> Field:
    """1 if the wind changes as the next tick ends."""
    return (gusts_ended + 1) * gust_ticks - ticks


def end_of_gust(fire: View) -> Field:
    return larger(ticks_to_gust(fire.gusts_ended, fire.gust_ticks, fire.ticks), fire.progress + _HAIR)


def count_periods(period: View) -> Changes:
    # A step stops at a period's very end, but the clock may be stored in float32.
    return {"periods_ended": end_of_period(period) <= period.progress * (1 + 1e-6)}


def look_up(fire: View) -> Changes:
    gusts = floor((fire.ticks + fire.progress) / fire.gust_ticks + _HAIR)
    same_period = fire.periods_ended == fire.period
    return {
        "period": fire.periods_ended,
        "gusts_ended": gusts,
        "gust": gusts - GUSTS * floor((gusts + 0.5) * (1 / GUSTS)),
        "new_period": ~same_period,
        "new_wind": ~(same_period & (gusts == fire.gusts_ended)),
    }


def dry(fuel: View) -> Changes:
    bed = FuelBed(*(getattr(fuel, name) for name in FuelBed._fields))
    dead, live = fuel.dead_moisture, fuel.live_moisture
    moisture = Moisture(dead, dead + fuel.damper_10h, dead + fuel.damper_100h, live, live + fuel.damper_woody)
    dampness = where(bed.area_1h > 0, smaller(dead / bed.dead_extinction, 1.0), 0.0)
    return {"calm_rate": calm_rate(bed, moisture), "dampness": dampness}


def blow(fire: View) -> Changes:
    turn = where(fire.gusts_ended >= fire.gusts_before_turn, fire.turn, 0.0)
    speed, bearing = fire.wind_speed * fire.gust_factor, (fire.wind_from + fire.gust_veer + turn) * (math.pi / 180)
    return {"wind_east": -speed * sin(bearing), "wind_north": -speed * cos(bearing)}


def shape(cell: View) -> Changes:
    fuel = Fuel(*(getattr(cell, name) for name in Fuel._fields))
    fire = ellipse(fuel, cell.wetness, cell.slope_east, cell.slope_north, cell.wind_east, cell.wind_north)
    rate = fire.head_rate * cell.rate_factor * (cell.tick_minutes / cell.cell_size)
    return {
        "moisture": fire.dampness,
        "head_rate": rate,
        "rate": smaller(rate, 1.0),
        "push_east": fire.push_east,
        "push_north": fire.push_north,
        "too_fast": rate > STEP_LIMIT,
    }


LOOK_UP = InOrder(Each(Axis.PERIOD, count_periods), Each(Axis.FIRE, look_up))
DRY = Each(Axis.FUEL, dry)
SHAPE = InOrder(Each(Axis.FIRE, blow), Each(Axis.CELL, shape))

FOLLOW_WEATHER = InOrder(LOOK_UP, When("new_wind", When("new_period", DRY), SHAPE))

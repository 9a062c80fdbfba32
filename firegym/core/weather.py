"""The weather of the moment, and the ellipse that it gives each cell."""

import math

from firegym.core.stages import Changes, Each, InOrder, View, When
from firegym.core.state import Axis
from firegym.physics.ellipse import Fuel, ellipse
from firegym.physics.ops import cos, floor, sin, smaller, where
from firegym.physics.rothermel import FuelBed, Moisture, calm_rate
from firegym.physics.rule import SPEED_LIMIT, fuel_left

GUST_TICKS = 16  # how long each gust lasts
GUSTS = 24  # after the last one the second half repeats, so a wind that has turned stays turned


def count_periods(period: View) -> Changes:
    return {"periods_begun": period.period_start <= period.ticks * period.tick_minutes}


def look_up(fire: View) -> Changes:
    period, gust, half = fire.periods_begun - 1, floor(fire.ticks * (1 / GUST_TICKS)), GUSTS // 2
    gust = where(gust < half, gust, gust - half * floor((gust + 0.5) * (1 / half) - 1))
    same_period = period == fire.period
    same_wind = same_period & (gust == fire.gust)
    return {"period": period, "gust": gust, "new_period": ~same_period, "new_wind": ~same_wind}


def dry(fuel: View) -> Changes:
    bed, dead, live = (
        FuelBed(*(getattr(fuel, name) for name in FuelBed._fields)),
        fuel.dead_moisture,
        fuel.live_moisture,
    )
    rate = calm_rate(bed, Moisture(dead, dead + 0.01, dead + 0.02, live, live + 0.3))
    return {"calm_rate": rate, "dampness": where(bed.area_1h > 0, smaller(dead / bed.dead_extinction, 1.0), 0.0)}


def blow(fire: View) -> Changes:
    speed, bearing = fire.wind_speed * fire.gust_factor, (fire.wind_from + fire.gust_veer) * (math.pi / 180)
    return {"wind_east": -speed * sin(bearing), "wind_north": -speed * cos(bearing)}


def shape(cell: View) -> Changes:
    fuel = Fuel(*(getattr(cell, name) for name in Fuel._fields))
    fire = ellipse(fuel, cell.wetness, cell.slope_east, cell.slope_north, cell.wind_east, cell.wind_north)
    rate = smaller(fire.head_rate * cell.rate_factor * (cell.tick_minutes / cell.cell_size), SPEED_LIMIT)
    return {
        "moisture": fire.dampness,
        "rate": rate,
        "push_east": fire.push_east,
        "push_north": fire.push_north,
        "fuel": fuel_left(cell.burned, cell.heat, rate),
    }


LOOK_UP = InOrder(Each(Axis.PERIOD, count_periods), Each(Axis.FIRE, look_up))
DRY = Each(Axis.FUEL, dry)
SHAPE = InOrder(Each(Axis.FIRE, blow), Each(Axis.CELL, shape))

FOLLOW_WEATHER = InOrder(LOOK_UP, When("new_wind", When("new_period", DRY), SHAPE))

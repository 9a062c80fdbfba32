"""Turn the weather of the moment into each cell's ellipse, under numba."""

import math

import numpy as np

from firegym import ops
from firegym.ellipse import Fuel, boost, head_rate, length, length_to_breadth, log_effective_wind, push
from firegym.fires import (
    BURNED,
    FUEL,
    FUEL_ROW,
    HEAT,
    MOISTURE,
    PUSH_EAST,
    PUSH_NORTH,
    RATE,
    SLOPE_EAST,
    SLOPE_NORTH,
    WETNESS,
    Fires,
    gust_at,
)
from firegym.jit import compiled, inlined
from firegym.lanes import LANES, load, look_up, spread_over_lanes, store
from firegym.rule import SPEED_LIMIT, fuel_left


@compiled
def wind_vector(speed: float, bearing: float) -> tuple[float, float]:
    """A wind from this bearing, in radians, as its parts towards east and north."""
    return -speed * math.sin(bearing), -speed * math.cos(bearing)


@compiled
def spell_now(fires: Fires, i: int) -> int:
    spell = 0
    while spell + 1 < fires.spell_starts.shape[1] and fires.spell_starts[i, spell + 1] <= fires.ticks[i]:
        spell += 1
    return spell


@inlined
def _fuel(table: np.ndarray, kind: ops.Field) -> Fuel:
    fuels = table.shape[1]
    return Fuel(
        look_up(table, 0, kind),
        look_up(table, fuels, kind),
        look_up(table, 2 * fuels, kind),
        look_up(table, 3 * fuels, kind),
        look_up(table, 4 * fuels, kind),
    )


@compiled
def apply_weather(cells: np.ndarray, table: np.ndarray, wind: np.ndarray, speed_limit: float) -> None:
    """Work out every cell's ellipse in one fire's planes."""
    _, rows, stride = cells.shape
    plane, passed_on = rows * stride, np.empty(stride, np.float32)
    wind_east, wind_north = spread_over_lanes(wind[0]), spread_over_lanes(wind[1])
    for start in range(stride, plane - stride, stride):
        runs = range(start + LANES, start + stride, LANES)
        for at in runs:
            slope_east, slope_north = load(cells, SLOPE_EAST * plane + at), load(cells, SLOPE_NORTH * plane + at)
            fuel = _fuel(table, load(cells, FUEL_ROW * plane + at))
            east, north = boost(fuel, slope_east, slope_north, wind_east, wind_north)
            store(cells, PUSH_EAST * plane + at, east)
            store(cells, PUSH_NORTH * plane + at, north)
        for at in runs:
            fuel = _fuel(table, load(cells, FUEL_ROW * plane + at))
            strength = length(load(cells, PUSH_EAST * plane + at), load(cells, PUSH_NORTH * plane + at))
            moisture, rate = head_rate(fuel, load(cells, WETNESS * plane + at), strength)
            burned, heat = load(cells, BURNED * plane + at), load(cells, HEAT * plane + at)
            store(cells, MOISTURE * plane + at, moisture)
            store(cells, RATE * plane + at, ops.smaller(rate, speed_limit))
            store(cells, FUEL * plane + at, fuel_left(burned, heat, rate))
            store(passed_on, at - start, log_effective_wind(fuel, strength))
        for at in runs:
            store(passed_on, at - start, ops.exp(load(passed_on, at - start)))
        for at in runs:
            store(passed_on, at - start, length_to_breadth(load(passed_on, at - start)))
        for at in runs:
            east, north = load(cells, PUSH_EAST * plane + at), load(cells, PUSH_NORTH * plane + at)
            east, north = push(east, north, length(east, north), load(passed_on, at - start))
            store(cells, PUSH_EAST * plane + at, east)
            store(cells, PUSH_NORTH * plane + at, north)


@compiled
def apply_weather_now(fires: Fires, i: int) -> None:
    spell = spell_now(fires, i)
    wind = fires.winds[i, spell, gust_at(fires.ticks[i])]
    apply_weather(fires.planes[i], fires.fuel_tables[i, spell], wind, SPEED_LIMIT)

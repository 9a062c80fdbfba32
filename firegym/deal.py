"""Deal an episode from its key: the weather, the ground, the length of a tick, the ignitions and the head start."""

import math
from typing import Any, NamedTuple

import numpy as np

from firegym.chance import Stream, below, uniform
from firegym.fires import (
    BURNED,
    EDGE,
    EMBER,
    GUST_TICKS,
    GUSTS,
    HEAT,
    NEVER,
    PUSH_EAST,
    PUSH_NORTH,
    RATE,
    RETARDANT,
    VALUE,
    WORTH,
    Fires,
)
from firegym.ground import build_town, copy_ground, generate
from firegym.ignition import ignite, pick_ignition
from firegym.jit import compiled, kernel
from firegym.lanes import LANES, load, spread_over_lanes, store, total
from firegym.numba_burn import find_heat
from firegym.numba_step import advance
from firegym.numba_weather import apply_weather, apply_weather_now, wind_vector
from firegym.rule import SPEED_LIMIT
from firegym.task import Report, Task, shown_value

PACE = 0.17  # cells a tick: how fast the radius of a typical fire grows, taking it as a disc of the same area
_ATTEMPTS = 200
_WIND_SPEEDS = (0.8, 3.5)  # m/s, of generated weather
_START, _WIND_SPEED, _WIND_FROM = range(3)  # columns of a spell
_AREA, _ESCAPED = Report._fields.index("burned"), Report._fields.index("escaped")


class Recipe(NamedTuple):
    """A scenario as plain arrays and numbers. An empty array leaves that part to chance."""

    fuel: np.ndarray
    wetness: np.ndarray
    slope: np.ndarray
    value: np.ndarray
    cell_size: float
    spells: np.ndarray  # as `weather_spells` returns them
    fuel_tables: np.ndarray  # one for each spell, or those from which generated weather picks
    ignition_cells: np.ndarray  # (count, 2)
    ignitions: int
    head_start: int
    gusts: float
    wind_turn: float
    town_value: float


@compiled
def _deal_winds(stream: Stream, winds: np.ndarray, spells: np.ndarray, recipe: Recipe, head_start: int) -> int:
    """Fill in each spell's wind for each gust, and return the strongest gust."""
    turn = math.radians(recipe.wind_turn) * uniform(stream, 0.8, 1.2) * (2 * below(stream, 2) - 1)
    turns_at = min(head_start // GUST_TICKS + 1, GUSTS // 2)
    surge = veer = peak = 0.0
    strongest = 0
    for gust in range(GUSTS):
        surge = 0.5 * surge + recipe.gusts * uniform(stream, -0.12, 0.12)
        veer = 0.5 * veer + recipe.gusts * uniform(stream, -0.25, 0.25)  # radians
        if gust == 0 or surge > peak:
            peak, strongest = surge, gust
        for spell in range(len(spells)):
            bearing = math.radians(spells[spell, _WIND_FROM]) + veer + turn * (gust >= turns_at)
            speed = spells[spell, _WIND_SPEED] * math.exp(surge)
            winds[spell, gust, 0], winds[spell, gust, 1] = wind_vector(speed, bearing)
    return strongest


@compiled
def _copy_window(stream: Stream, cells: np.ndarray, height: int, width: int, recipe: Recipe) -> None:
    top, left = below(stream, recipe.fuel.shape[0] - height + 1), below(stream, recipe.fuel.shape[1] - width + 1)
    copy_ground(cells, height, width, top, left, recipe.fuel, recipe.wetness, recipe.slope, recipe.value)


@compiled
def _metres_a_minute_to_keep_up_with(stream: Stream, cells: np.ndarray, height: int, width: int) -> float:
    """The speed that should be one cell a tick, judged from a sample of the cells.

    A typical fire then grows at PACE, unless that would take more than a hundredth of the cells past the limit.
    """
    samples, burnable, growth = 400, 0, 0.0
    fastest = np.zeros(4)  # in rising order
    for _ in range(samples):
        row, col = divmod(below(stream, height * width), width)
        rate = cells[RATE, row + 1, col + LANES]
        if rate > 0:
            push2 = cells[PUSH_EAST, row + 1, col + LANES] ** 2 + cells[PUSH_NORTH, row + 1, col + LANES] ** 2
            growth += (rate / (1 + math.sqrt(push2))) ** 2 * math.sqrt(1 - push2)
            burnable += 1
            if rate > fastest[0]:
                fastest[0] = rate
                for k in range(3):
                    if fastest[k] > fastest[k + 1]:
                        fastest[k], fastest[k + 1] = fastest[k + 1], fastest[k]
    if burnable == 0:
        return 0.0
    return max(math.sqrt(growth / burnable) / PACE, fastest[3 - burnable * 3 // samples] / SPEED_LIMIT)


@compiled
def _place_fires_and_town(
    stream: Stream, cells: np.ndarray, height: int, width: int, recipe: Recipe, bearing: float, attempt: int
) -> bool:
    """Fires start upwind of the middle, and a town lies downwind of them. False if one cannot be lit."""
    north, east = math.cos(bearing), math.sin(bearing)
    upwind = 0.25 if recipe.town_value > 0 else 0.1
    for n in range(len(recipe.ignition_cells) or recipe.ignitions):
        if len(recipe.ignition_cells):
            row, col = recipe.ignition_cells[n, 0], recipe.ignition_cells[n, 1]
        else:
            apart, angle = 0.17 * (recipe.ignitions > 1), bearing + 2 * math.pi * n / recipe.ignitions
            down, right = 0.5 - upwind * north + apart * math.cos(angle), 0.5 + upwind * east + apart * math.sin(angle)
            row, col = pick_ignition(stream, cells, height, width, down, right, min(0.06 + 0.02 * attempt, 0.6))
        if row < 0 or cells[RATE, row + 1, col + LANES] == 0:
            return False
        ignite(cells, row, col)
    if recipe.town_value > 0:
        side = min(height, width, 64)
        ahead, aside = side * uniform(stream, 0.45, 0.55), side * uniform(stream, -0.1, 0.1)
        town_row, town_col = row + ahead * north + aside * east, col - ahead * east + aside * north
        build_town(cells, height, width, town_row, town_col, side / 14, recipe.town_value)
    return True


@compiled
def _try_to_deal(stream: Stream, fires: Fires, i: int, recipe: Recipe, attempt: int) -> bool:
    """False if this draw gives no fire worth fighting."""
    cells, height, width = fires.planes[i], fires.height, fires.width
    plane = cells.shape[1] * cells.shape[2]
    for channel in (HEAT, BURNED, RETARDANT, EMBER):
        for at in range(channel * plane, (channel + 1) * plane, LANES):
            store(cells, at, spread_over_lanes(0.0))

    spells, first_table = recipe.spells, 0
    if len(spells) == 0:
        spells, first_table = np.zeros((1, 5)), below(stream, len(recipe.fuel_tables))
        spells[0, _WIND_SPEED] = uniform(stream, _WIND_SPEEDS[0], _WIND_SPEEDS[1])
        spells[0, _WIND_FROM] = uniform(stream, 0.0, 360.0)
    head_start = recipe.head_start * min(height, width, 64) // 64  # a small map is not lost before the first step
    strongest = _deal_winds(stream, fires.winds[i], spells, recipe, head_start)
    if recipe.fuel.size:
        _copy_window(stream, cells, height, width, recipe)
    else:
        generate(stream, cells, height, width, recipe.fuel_tables[first_table], spells[0, _WIND_SPEED])

    speed = 0.0
    for spell in range(len(spells)):
        if spells[spell, _START] * speed > 512 * recipe.cell_size:
            break  # this spell starts more than 512 ticks in, which episodes do not reach
        apply_weather(cells, recipe.fuel_tables[first_table + spell], fires.winds[i, spell, strongest], np.inf)
        speed = max(speed, _metres_a_minute_to_keep_up_with(stream, cells, height, width))
    if speed == 0:
        return False
    fires.ticks[i], fires.tick_minutes[i] = 0, recipe.cell_size / speed
    fires.spell_starts[i] = NEVER
    for spell in range(len(spells)):
        fires.spell_starts[i, spell] = math.ceil(min(spells[spell, _START] / fires.tick_minutes[i], NEVER))
        table, source = fires.fuel_tables[i, spell], recipe.fuel_tables[first_table + spell]
        for field in range(table.shape[0]):
            for fuel in range(table.shape[1]):
                table[field, fuel] = source[field, fuel] / (speed if field == 0 else 1.0)
    apply_weather_now(fires, i)

    if not _place_fires_and_town(stream, cells, height, width, recipe, math.radians(spells[0, _WIND_FROM]), attempt):
        return False
    for at in range(0, plane, LANES):
        store(cells, VALUE * plane + at, shown_value(load(cells, WORTH * plane + at)))
    report = fires.reports[i]
    report[:] = 0
    for row in range(1, height + 1):
        for col in range(LANES, LANES + width, 1 if row == 1 or row == height else width - 1):
            cells[EDGE, row, col] = 1
            report[_ESCAPED] += cells[BURNED, row, col]
    find_heat(fires, i)
    free = Task(0.0, 0.0, 0.0, 0.0, 0.0)
    for _ in range(head_start):
        if advance(fires, i, free, 0.0)[1] and len(recipe.ignition_cells) == 0:
            return False  # rain
    report[_AREA], report[_ESCAPED] = _sum(cells[BURNED]), min(report[_ESCAPED], 1.0)
    # A fire that hardly moves poses no task. It is dealt only where the map seems to offer nothing better.
    sluggish = report[_AREA] < 0.1 * math.pi * (PACE * min(head_start, 32)) ** 2
    return not (sluggish and len(recipe.ignition_cells) == 0 and attempt < _ATTEMPTS // 8)


@compiled
def _sum(plane: np.ndarray) -> float:
    part = spread_over_lanes(0.0)
    for at in range(0, plane.size, LANES):
        part = part + load(plane, at)
    return total(part)


@kernel
def deal(state: tuple[Any, ...], rows: np.ndarray, keys: np.ndarray, ingredients: tuple[Any, ...]) -> bool:
    """Start an episode in each of `rows`. False if the recipe allows no fire that lasts."""
    fires, recipe = Fires(*state), Recipe(*ingredients)
    stream = np.empty(1, np.uint64)
    for n in range(len(rows)):
        stream[0] = keys[n]
        attempt, cells = 0, fires.planes[rows[n]]
        for at in range(0, cells.size, LANES):  # so the planes may be handed over uninitialised
            store(cells, at, spread_over_lanes(0.0))
        while not _try_to_deal(stream, fires, rows[n], recipe, attempt):
            attempt += 1
            if attempt == _ATTEMPTS:
                return False
    return True

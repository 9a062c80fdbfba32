"""Start an episode from its key: the weather, the ground, the length of a tick, the ignitions and the head start."""

import math
from typing import Any, NamedTuple

import numpy as np

from firegym.backends.numba.fires import FUEL, GUST, NUMBER, PERIOD, PLANE, Fires
from firegym.backends.numba.in_place import clear, program
from firegym.backends.numba.jit import compiled, kernel
from firegym.core.observation import SHOW_VALUE
from firegym.core.tick import UNATTENDED
from firegym.core.weather import DRY, GUST_TICKS, GUSTS, SHAPE
from firegym.episodes.ground import Layers, build_town, copy_ground, generate
from firegym.episodes.ignition import ignite, pick_ignition
from firegym.episodes.splitmix import Stream, below, uniform
from firegym.physics.rothermel import FuelBed
from firegym.physics.rule import SPEED_LIMIT

PACE = 0.17  # cells a tick: how fast the radius of a typical fire grows, taking it as a disc of the same area
PROBE = 2.0**-30  # minutes a metre: in so short a tick no cell meets the speed limit, and no rate is rounded
_ATTEMPTS = 200
_WIND_SPEEDS = (0.8, 3.5)  # m/s, of generated weather
_DEAD_MOISTURES, _LIVE_MOISTURES = (0.04, 0.06, 0.08), (0.3, 0.6, 0.9)
_BED = FuelBed._make(range(len(FuelBed._fields)))

_dry, _shape = program(DRY), program(SHAPE)
_show, _burn_unattended = program(SHOW_VALUE, find_heat=True), program(UNATTENDED)


class Setup(NamedTuple):
    """A scenario as plain arrays and numbers. An empty array leaves that part to chance."""

    layers: Layers
    cell_size: float
    periods: np.ndarray  # laid out as one fire's in `Fires`
    ignition_cells: np.ndarray  # (count, 2)
    ignitions: int
    head_start: int
    gusts: float
    wind_turn: float
    town_value: float


@compiled
def _draw_weather(stream: Stream, periods: np.ndarray, gusts: np.ndarray, setup: Setup, head_start: int) -> int:
    """Returns the strongest gust."""
    for slot in range(len(periods)):
        for period in range(setup.periods.shape[1]):
            periods[slot, period] = setup.periods[slot, period]
    if setup.periods.size == 0:
        dead, live = divmod(below(stream, len(_DEAD_MOISTURES) * len(_LIVE_MOISTURES)), len(_LIVE_MOISTURES))
        periods[PERIOD.period_start, 0] = 0
        periods[PERIOD.dead_moisture, 0], periods[PERIOD.live_moisture, 0] = (
            _DEAD_MOISTURES[dead],
            _LIVE_MOISTURES[live],
        )
        periods[PERIOD.wind_speed, 0] = uniform(stream, _WIND_SPEEDS[0], _WIND_SPEEDS[1])
        periods[PERIOD.wind_from, 0] = uniform(stream, 0.0, 360.0)

    turn = setup.wind_turn * uniform(stream, 0.8, 1.2) * (2 * below(stream, 2) - 1)
    turns_at = min(head_start // GUST_TICKS + 1, GUSTS // 2)
    surge = veer = peak = 0.0
    strongest = 0
    for gust in range(GUSTS):
        surge = 0.5 * surge + setup.gusts * uniform(stream, -0.12, 0.12)
        veer = 0.5 * veer + setup.gusts * uniform(stream, -0.25, 0.25)  # radians
        if gust == 0 or surge > peak:
            peak, strongest = surge, gust
        gusts[GUST.gust_factor, gust] = math.exp(surge)
        gusts[GUST.gust_veer, gust] = math.degrees(veer) + turn * (gust >= turns_at)
    return strongest


@compiled
def _lay_ground(stream: Stream, fires: Fires, i: int, layers: Layers) -> None:
    planes, beds = fires.planes[i], fires.fuel_beds
    if layers.fuel.size:
        top = below(stream, layers.fuel.shape[0] - planes.shape[1] + 1)
        copy_ground(planes, top, below(stream, layers.fuel.shape[1] - planes.shape[2] + 1), layers)
    else:
        rates, wind = np.empty(beds.shape[1]), fires.periods[i, PERIOD.wind_speed, 0]
        for fuel in range(len(rates)):
            by_wind = math.exp(beds[_BED.log_wind_gain, fuel]) * wind ** beds[_BED.wind_power, fuel]
            rates[fuel] = fires.fuels[i, FUEL.calm_rate, fuel] * (1 + by_wind)
        generate(stream, planes, rates)


@compiled
def _speed_to_keep_up_with(stream: Stream, planes: np.ndarray) -> float:
    """The speed that should be one cell a tick, in the units of the rates, judged from a sample of the cells.

    A typical fire then grows at PACE, unless that would take more than a hundredth of the cells past the limit.
    """
    _, height, width = planes.shape
    samples, burnable, growth = 400, 0, 0.0
    fastest = np.zeros(4)  # in rising order
    for _ in range(samples):
        row, col = divmod(below(stream, height * width), width)
        rate = planes[PLANE.rate, row, col]
        if rate > 0:
            push2 = planes[PLANE.push_east, row, col] ** 2 + planes[PLANE.push_north, row, col] ** 2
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
def _place_fires_and_town(stream: Stream, planes: np.ndarray, setup: Setup, bearing: float, attempt: int) -> bool:
    """Fires start upwind of the middle, and a town lies downwind of them. False if one cannot be lit."""
    north, east = math.cos(bearing), math.sin(bearing)
    upwind = 0.25 if setup.town_value > 0 else 0.1
    for n in range(len(setup.ignition_cells) or setup.ignitions):
        if len(setup.ignition_cells):
            row, col = setup.ignition_cells[n, 0], setup.ignition_cells[n, 1]
        else:
            apart, angle = 0.17 * (setup.ignitions > 1), bearing + 2 * math.pi * n / setup.ignitions
            down, right = 0.5 - upwind * north + apart * math.cos(angle), 0.5 + upwind * east + apart * math.sin(angle)
            row, col = pick_ignition(stream, planes[PLANE.rate], down, right, min(0.06 + 0.02 * attempt, 0.6))
        if row < 0 or planes[PLANE.rate, row, col] == 0:
            return False
        ignite(planes, row, col)
    if setup.town_value > 0:
        side = min(planes.shape[1], planes.shape[2], 64)
        ahead, aside = side * uniform(stream, 0.45, 0.55), side * uniform(stream, -0.1, 0.1)
        town_row, town_col = row + ahead * north + aside * east, col - ahead * east + aside * north
        build_town(planes, town_row, town_col, side / 14, setup.town_value)
    return True


@compiled
def _count_ignitions(planes: np.ndarray, numbers: np.ndarray) -> None:
    _, height, width = planes.shape
    for row in range(height):
        lit = 0
        for col in range(width):
            lit += planes[PLANE.burned, row, col] > 0
        numbers[NUMBER.total_burned] += lit
        if lit and (row == 0 or row == height - 1 or planes[PLANE.burned, row, 0] + planes[PLANE.burned, row, -1] > 0):
            numbers[NUMBER.escaped] = 1


@kernel
def start(
    arrays: tuple[Any, ...], rows: np.ndarray, keys: np.ndarray, layers: tuple[Any, ...], rest: tuple[Any, ...]
) -> bool:
    """Start an episode in each of `rows`, with its task left at zero. False if the setup allows no fire that lasts."""
    fires, setup, stream = Fires(*arrays), Setup(Layers(*layers), *rest), np.empty(1, np.uint64)
    _, _, height, width = fires.planes.shape
    head_start = setup.head_start * min(height, width, 64) // 64  # a small map is not lost before the first step
    placed = len(setup.ignition_cells) > 0
    for n in range(len(rows)):
        i, stream[0] = rows[n], keys[n]
        planes, numbers, periods = fires.planes[i], fires.numbers[i], fires.periods[i]
        for attempt in range(_ATTEMPTS + 1):
            if attempt == _ATTEMPTS:
                return False
            clear(fires, i)
            numbers[NUMBER.cell_size], numbers[NUMBER.tick_minutes] = setup.cell_size, setup.cell_size * PROBE
            numbers[NUMBER.gust] = _draw_weather(stream, periods, fires.gusts[i], setup, head_start)

            # Each period that an episode may reach is tried in the strongest gust. Then comes the first, as it is.
            speed, period, probing = 0.0, 0, True
            while True:
                numbers[NUMBER.period] = period
                _dry(fires, i, None)
                if probing and period == 0:
                    _lay_ground(stream, fires, i, setup.layers)
                _shape(fires, i, None)
                if not probing:
                    break
                speed, period = max(speed, _speed_to_keep_up_with(stream, planes) / PROBE), period + 1
                if (
                    period == max(setup.periods.shape[1], 1)
                    or periods[PERIOD.period_start, period] * speed > 512 * setup.cell_size
                ):
                    period, probing, numbers[NUMBER.gust] = 0, False, 0
                    numbers[NUMBER.tick_minutes] = setup.cell_size / max(speed, PROBE)
            bearing = math.radians(periods[PERIOD.wind_from, 0])
            if speed == 0 or not _place_fires_and_town(stream, planes, setup, bearing, attempt):
                continue
            _count_ignitions(planes, numbers)
            _show(fires, i, None)

            for _ in range(head_start):
                _burn_unattended(fires, i, None)
                if numbers[NUMBER.terminated] and not placed:
                    break
            # A fire that hardly moves poses no task. It is kept only where the map seems to offer nothing better.
            sluggish = numbers[NUMBER.total_burned] < 0.1 * math.pi * (PACE * min(head_start, 32)) ** 2
            if placed or not (numbers[NUMBER.terminated] or (sluggish and attempt < _ATTEMPTS // 8)):
                break
        numbers[NUMBER.steps] = numbers[NUMBER.terminated] = 0
    return True

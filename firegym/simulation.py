"""Run the env's physics on a whole landscape, and say when the fire arrives where."""

import math
from typing import Any

import numpy as np

from firegym.dealer import ignition_cells
from firegym.fires import EMBER, RATE, Fires
from firegym.ground import copy_ground
from firegym.ignition import ignite
from firegym.inputs.landscape import Landscape
from firegym.inputs.weather import Weather, WeatherSeries, on_grid, weather_spells
from firegym.jit import kernel
from firegym.lanes import LANES, as_bits, load, store
from firegym.numba_burn import burn, find_heat, take_front
from firegym.numba_weather import apply_weather, wind_vector
from firegym.rothermel import FUEL_ROWS, fuel_table
from firegym.scenario import check_number

ARRIVED = 0.68  # a cell's ember as a steady front passes its centre
_FASTEST = 0.5  # cells a tick
_TICKS_A_CALL = 256  # between chances to press Ctrl-C


@kernel
def _lay_out(state: tuple[Any, ...], layers: tuple[Any, ...], lit: np.ndarray) -> None:
    fires = Fires(*state)
    copy_ground(fires.planes[0], fires.height, fires.width, 0, 0, *layers)
    for n in range(len(lit)):
        ignite(fires.planes[0], lit[n, 0], lit[n, 1])
    find_heat(fires, 0)


@kernel
def _set_weather(cells: np.ndarray, table: np.ndarray, wind: np.ndarray) -> None:
    apply_weather(cells, table, wind, np.inf)


@kernel
def _run(state: tuple[Any, ...], arrival: np.ndarray, start: float, tick_minutes: float, ticks: int) -> bool:
    """Burn, and note the minute at which each cell's ember passes ARRIVED. False once the fire is out."""
    fires = Fires(*state)
    ember, minutes = fires.planes[0, EMBER].reshape(-1), arrival.reshape(-1)
    for tick in range(ticks):
        runs = take_front(fires, 0)
        if len(runs) == 0:
            return False
        before = np.empty(len(runs) * LANES, np.float32)
        for n in range(len(runs)):
            store(before, n * LANES, load(ember, runs[n] * LANES))
        burn(fires, 0, runs)
        for n in range(len(runs)):
            at = runs[n] * LANES
            passed = as_bits(load(ember, at) > ARRIVED) & ~as_bits(load(before, n * LANES) > ARRIVED)
            for lane in range(LANES if passed else 0):
                if passed >> lane & 1:
                    old = before[n * LANES + lane]
                    minutes[at + lane] = start + tick_minutes * (tick + (ARRIVED - old) / (ember[at + lane] - old))
    return True


def simulate(landscape: Landscape, weather: Weather | WeatherSeries, ignition: Any, minutes: float) -> np.ndarray:
    """Return the minute at which the fire reaches each cell: float32 (H, W), and inf where it has not.

    `ignition` is a (row, col) or a list of them. There are no gusts and no retardant.
    """
    if not isinstance(landscape, Landscape):
        raise ValueError(f"landscape must be a Landscape (load_landscape reads a file), got {landscape!r}")
    check_number("minutes", minutes, 0, 1e7)
    spells, lit = on_grid(weather_spells(weather), landscape.true_north), ignition_cells(ignition, landscape.shape)
    if len(bare := lit[FUEL_ROWS[landscape.fuel[tuple(lit.T)]] == 0]):
        raise ValueError(f"there is no fuel at the ignition {tuple(bare[0].tolist())}")

    fires = Fires.allocate(1, landscape.shape)
    cells = fires.planes[0]
    _lay_out(tuple(fires), (landscape.fuel, landscape.wetness, landscape.slope, landscape.value), lit)
    arrival = np.full(cells.shape[1:], np.inf, np.float32)
    arrival[lit[:, 0] + 1, lit[:, 1] + LANES] = 0
    ends = np.minimum([*spells[1:, 0], minutes], minutes)
    for (start, speed, wind_from, dead, live), end in zip(spells.tolist(), ends.tolist(), strict=True):
        wind = np.array(wind_vector(speed, math.radians(wind_from)), np.float32)
        if start >= end or not _burn_through(fires, arrival, landscape.cell_size, (dead, live), wind, start, end):
            break
    return arrival[1:-1, LANES : LANES + landscape.shape[1]].copy()


def _burn_through(
    fires: Fires,
    arrival: np.ndarray,
    cell_size: float,
    moisture: tuple[float, float],
    wind: np.ndarray,
    start: float,
    end: float,
) -> bool:
    """Burn through one spell of weather, in ticks short enough for the fastest cell on the map."""
    _set_weather(fires.planes[0], fuel_table(*moisture).copy(), wind)
    rate = fires.planes[0, RATE]  # m/min
    # Where nothing can burn, flames go out in a few ticks; taking those as minutes lets a wet spell end the fire.
    ticks = math.ceil((end - start) * (float(rate.max()) / cell_size / _FASTEST or 1))
    tick_minutes = (end - start) / ticks
    rate *= tick_minutes / cell_size
    return all(
        _run(tuple(fires), arrival, start + done * tick_minutes, tick_minutes, min(_TICKS_A_CALL, ticks - done))
        for done in range(0, ticks, _TICKS_A_CALL)
    )

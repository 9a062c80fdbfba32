"""Run the env's physics on a whole landscape, and say when the fire arrives where."""

import math
from typing import Any

import numpy as np

from firegym.backends.numba.fires import NUMBER, Fires
from firegym.backends.numba.in_place import clear, program
from firegym.backends.numba.jit import kernel
from firegym.checks import check_number
from firegym.core.burning import BURN_AND_TIME
from firegym.core.stages import InOrder
from firegym.core.weather import DRY, SHAPE
from firegym.episodes.ground import Layers, copy_ground
from firegym.episodes.ignition import ignite, ignition_cells
from firegym.episodes.sampler import layers_of, on_grid, period_block
from firegym.episodes.start import PROBE
from firegym.inputs.landscape import Landscape
from firegym.inputs.weather import Weather, WeatherSeries
from firegym.physics.rothermel import FUEL_ROWS

_FASTEST = 0.5  # cells a tick
_TICKS_A_CALL = 256  # between chances to press Ctrl-C

_find_heat, _apply_weather, _burn = (
    program(InOrder(), find_heat=True),
    program(InOrder(DRY, SHAPE)),
    program(BURN_AND_TIME),
)


@kernel
def _lay_out(arrays: tuple[Any, ...], layers: tuple[Any, ...], lit: np.ndarray) -> None:
    fires = Fires(*arrays)
    clear(fires, 0)
    copy_ground(fires.planes[0], 0, 0, Layers(*layers))
    for n in range(len(lit)):
        ignite(fires.planes[0], lit[n, 0], lit[n, 1])
    _find_heat(fires, 0, None)


@kernel
def _set_weather(arrays: tuple[Any, ...]) -> None:
    _apply_weather(Fires(*arrays), 0, None)


@kernel
def _run(arrays: tuple[Any, ...], arrival: np.ndarray, ticks: int) -> bool:
    """False once the fire is out."""
    fires = Fires(*arrays)
    for _ in range(ticks):
        _burn(fires, 0, arrival)
        fires.numbers[0, NUMBER.ticks] += 1
        if fires.numbers[0, NUMBER.heat_left] == 0:
            return False
    return True


def simulate(landscape: Landscape, weather: Weather | WeatherSeries, ignition: Any, minutes: float) -> np.ndarray:
    """Return the minute at which the fire reaches each cell: float32 (H, W), and inf where it has not.

    `ignition` is a (row, col) or a list of them. There are no gusts and no retardant.
    """
    if not isinstance(landscape, Landscape):
        raise ValueError(f"landscape must be a Landscape (load_landscape reads a file), got {landscape!r}")
    check_number("minutes", minutes, 0, 1e7)
    periods, lit = on_grid(period_block(weather), landscape), ignition_cells(ignition, landscape.shape)
    if len(bare := lit[FUEL_ROWS[landscape.fuel[tuple(lit.T)]] == 0]):
        raise ValueError(f"there is no fuel at the ignition {tuple(bare[0].tolist())}")

    fires = Fires.allocate(1, landscape.shape, np.empty).with_periods(periods.shape[1])
    _lay_out(tuple(fires), tuple(layers_of(landscape)), lit)
    fires.periods[0], fires.field("cell_size")[0] = periods, landscape.cell_size
    arrival = np.full((1, *landscape.shape), np.inf, np.float32)
    arrival[0, lit[:, 0], lit[:, 1]] = 0
    starts = fires.field("period_start")[0].tolist()
    for period, (start, end) in enumerate(zip(starts, [*starts[1:], minutes], strict=True)):
        if start >= minutes or not _burn_through(fires, arrival, period, min(end, minutes) - start):
            break
    return arrival[0]


def _burn_through(fires: Fires, arrival: np.ndarray, period: int, minutes: float) -> bool:
    """Burn through one period of weather, in ticks short enough for the fastest cell on the map."""
    fire = fires.one(0)
    fire.period[...], fire.ticks[...], fire.tick_minutes[...] = period, 0, PROBE * fire.cell_size
    _set_weather(tuple(fires))
    # Where nothing can burn, flames go out in a few ticks; taking those as minutes lets a wet period end the fire.
    ticks = math.ceil(minutes * (float(fire.rate.max()) / fire.tick_minutes / _FASTEST or 1))
    fire.rate[...] *= minutes / ticks / fire.tick_minutes
    fire.tick_minutes[...] = minutes / ticks
    return all(_run(tuple(fires), arrival, min(_TICKS_A_CALL, ticks - done)) for done in range(0, ticks, _TICKS_A_CALL))

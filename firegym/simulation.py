"""Run the env's physics on a whole landscape, and say when the fire arrives where."""

from typing import Any

import numpy as np

from firegym.backends.numba import in_place
from firegym.backends.numba.fires import NUMBER, Fires
from firegym.backends.numba.jit import kernel
from firegym.checks import check_number
from firegym.core.burning import BURN_AND_TIME
from firegym.core.state import DECLARED, Axis, names_on
from firegym.core.tick import fire_step
from firegym.episodes.ground import Layers, copy_ground
from firegym.episodes.ignition import ignite, ignition_cells
from firegym.episodes.sampler import layers_of, on_grid, period_block
from firegym.inputs.landscape import Landscape
from firegym.inputs.weather import Weather, WeatherSeries
from firegym.physics.rothermel import FUEL_ROWS

_MARGIN = 48  # cells: the least that a new window leaves around the flames
_MOST_STEPS = 256  # between chances to press Ctrl-C

_step = in_place.program(fire_step(BURN_AND_TIME))


@kernel
def _lay_out(arrays: tuple[Any, ...], layers: tuple[Any, ...], top: int, left: int) -> None:
    fires = Fires(*arrays)
    in_place.clear(fires, 0)
    copy_ground(fires.planes[0], top, left, Layers(*layers))


@kernel
def _burn(arrays: tuple[Any, ...], arrival: np.ndarray, steps: int) -> None:
    fires = Fires(*arrays)
    for _ in range(steps):
        _step(fires, 0, arrival)
        if fires.numbers[0, NUMBER.terminated] or fires.numbers[0, NUMBER.ticks]:
            break


class _Window:
    """The part of a landscape that the fire has come near. The work follows it, and not the whole map."""

    def __init__(self, landscape: Landscape, periods: np.ndarray, first: np.ndarray, end: np.ndarray) -> None:
        self.landscape, self.first, self.end = landscape, np.maximum(first, 0), np.minimum(end, landscape.shape)
        (top, left), (height, width) = self.first.tolist(), (self.end - self.first).tolist()
        self.fires = Fires.allocate(1, (height, width), np.empty).with_periods(periods.shape[1])
        _lay_out(tuple(self.fires), tuple(layers_of(landscape)), top, left)
        self.fires.periods[0], self.fire = periods, self.fires.one(0)
        self.arrival = np.full((1, height, width), np.inf, np.float32)

    def within(self, first: np.ndarray | int) -> tuple[slice, ...]:
        """Where it lies in a larger grid that begins at this cell."""
        return tuple(map(slice, self.first - first, self.end - first))

    def room(self) -> int:
        """How many steps the fire can take before it could feel an edge that is not the landscape's."""
        hot = self.fire.heat > 0
        rows, cols = np.flatnonzero(hot.any(1)), np.flatnonzero(hot.any(0))
        gaps = np.array([rows[0], cols[0], len(hot) - 1 - rows[-1], hot.shape[1] - 1 - cols[-1]])
        inland = np.concatenate([self.first > 0, self.end < self.landscape.shape])
        return int(gaps[inland].min(initial=_MOST_STEPS + 2)) - 2

    def grown(self) -> "_Window":
        hot, margin = self.first + np.argwhere(self.fire.heat), np.maximum((self.end - self.first) // 2, _MARGIN)
        first, end = np.minimum(hot.min(0) - margin, self.first), np.maximum(hot.max(0) + 1 + margin, self.end)
        larger = _Window(self.landscape, self.fires.periods[0], first, end)
        place = self.within(larger.first)
        for name in names_on(Axis.CELL):
            if not DECLARED[name].derived:
                getattr(larger.fire, name)[place] = getattr(self.fire, name)
        larger.fires.numbers[:], larger.arrival[0][place] = self.fires.numbers, self.arrival[0]
        in_place.refresh(tuple(larger.fires), 0)
        return larger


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

    window = _Window(landscape, periods, lit.min(0) - _MARGIN, lit.max(0) + 1 + _MARGIN)
    rows, cols = (lit - window.first).T
    ignite(window.fires.planes[0], rows, cols)
    window.arrival[0, rows, cols] = 0
    if minutes:
        # The whole time is one tick, which the fire takes in as many steps as it needs.
        window.fire.cell_size[...], window.fire.tick_minutes[...] = landscape.cell_size, minutes
        in_place.refresh(tuple(window.fires), 0)
        window = _burn_to_the_end(window)
    arrival = np.full(landscape.shape, np.inf, np.float32)
    arrival[window.within(0)] = window.arrival[0]
    return arrival


def _burn_to_the_end(window: _Window) -> _Window:
    while not (window.fire.terminated or window.fire.ticks):
        if (steps := window.room()) < _MARGIN // 4:
            window = window.grown()
            continue
        fire = window.fire
        ember, period, burned = fire.ember.copy(), int(fire.period), float(fire.total_burned)
        _burn(tuple(window.fires), window.arrival, steps)
        if (
            not fire.ticks
            and (fire.period, fire.total_burned) == (period, burned)
            and np.array_equal(fire.ember, ember)
        ):
            # The flames are waiting for other weather, beside fast fuel that they cannot reach.
            if fire.period_end[period] >= fire.tick_minutes:
                break
            fire.progress[...] = fire.period_end[period] / fire.tick_minutes
            in_place.refresh(tuple(window.fires), 0)
    return window

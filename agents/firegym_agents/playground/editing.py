"""Change a running fire from outside the physics: paint on it, and set its weather and its supply."""

import math

import numpy as np

from firegym import numba_step
from firegym.batch import Batch, wind_now
from firegym.ellipse import Fuel
from firegym.fires import BURNED, EMBER, FUEL_ROW, HEAT, RATE, RETARDANT, WETNESS
from firegym.fuel_models import PARAMETERS
from firegym.numba_weather import spell_now, wind_vector
from firegym.rothermel import fuel_table
from firegym.task import Report, Task

BRUSHES = ("heat", "water", "fuel", "line")

Cell = tuple[int, int]  # row, column
Cells = tuple[np.ndarray, np.ndarray]  # rows, columns

_SUPPLY = Task._fields.index("supply")
_BURNED, _CONTAINED = Report._fields.index("burned"), Report._fields.index("contained")
_CALM_RATE, _DAMPNESS = Fuel._fields.index("calm_rate"), Fuel._fields.index("dampness")
_EXTINCTION = PARAMETERS["dead_extinction_moisture"]


def stroke(start: Cell, end: Cell, radius: int, shape: tuple[int, int]) -> Cells:
    """The cells that a round brush covers on its way, in that order. Radius 0 leaves a line one cell wide."""
    low, high = np.minimum(start, end) - radius, np.maximum(start, end) + radius + 1
    (top, left), (bottom, right) = np.clip([low, high], 0, shape)
    rows, cols = np.mgrid[top:bottom, left:right].reshape(2, -1)
    down, across = end[0] - start[0], end[1] - start[1]
    along = np.clip(((rows - start[0]) * down + (cols - start[1]) * across) / max(down**2 + across**2, 1), 0, 1)
    covered = np.flatnonzero(np.hypot(rows - start[0] - along * down, cols - start[1] - along * across) <= radius + 0.5)
    covered = covered[np.argsort(along[covered], kind="stable")]
    return rows[covered], cols[covered]


class Editor:
    """Edits the first fire of a batch, for one episode. Weather that it sets holds, without gusts, from then on."""

    def __init__(self, batch: Batch) -> None:
        self._batch, self._fires, self._planes = batch, batch.fires, batch.fires.maps()[0]
        self._last_bearing = 270.0
        counts = np.bincount(self._planes[FUEL_ROW].astype(int).ravel())
        self._commonest_fuel = 1 + counts[1:].argmax()

        # A fire keeps its fuel tables but not the weather that they came from, so find the one that fits.
        tables = self._fires.fuel_tables[0]
        driest = tables[tables[:, _CALM_RATE].sum(1).argmax()]
        dealt, dead = driest[_CALM_RATE], _dead_moisture(driest)
        rates = {live: fuel_table(dead, live)[_CALM_RATE] for live in (np.arange(61) / 20).tolist()}
        self._live_moisture = min(rates, key=lambda live: np.abs(_shares(rates[live]) - _shares(dealt)).sum())
        self._cells_a_tick = dealt.sum() / rates[self._live_moisture].sum()  # for each m/min
        self._refresh()  # changes nothing yet, but compiles now what would otherwise freeze the first stroke

    def paint(self, brush: str, cells: Cells) -> None:
        """Paint is free: it adds nothing to the cost and takes nothing from the supply."""
        if brush not in BRUSHES:
            raise ValueError(f"there is no brush {brush!r}; choose from {', '.join(BRUSHES)}")
        rows, cols = cells
        paint = self._planes[:, rows, cols]
        if brush == "heat":
            lit = (paint[RATE] > 0) & (paint[BURNED] < 1)
            self._fires.reports[0, _BURNED] += (1 - paint[BURNED, lit]).sum()
            if lit.any():
                self._fires.reports[0, _CONTAINED] = False
            paint[np.ix_([EMBER, BURNED, HEAT], lit)] = 1
        elif brush == "water":
            paint[WETNESS], paint[HEAT] = 1, 0
        elif brush == "fuel":
            paint[[WETNESS, EMBER, BURNED, HEAT, RETARDANT]] = 0
            paint[FUEL_ROW, paint[FUEL_ROW] == 0] = self._commonest_fuel
        else:
            paint[RETARDANT] = 1
        self._planes[:, rows, cols] = paint
        self._refresh()

    @property
    def wind(self) -> tuple[float, float]:
        """Speed in m/s, and the bearing that it blows from."""
        east, north = wind_now(self._fires)
        speed = math.hypot(east, north)
        return speed, math.degrees(math.atan2(-east, -north)) % 360 if speed else self._last_bearing

    def set_wind(self, speed: float, bearing: float) -> None:
        self._last_bearing = bearing  # a calm has no direction of its own
        self._fires.winds[0] = wind_vector(speed, math.radians(bearing))
        self._refresh()

    @property
    def dead_moisture(self) -> float:
        return _dead_moisture(self._fires.fuel_tables[0, spell_now(self._fires, 0)])

    def set_dead_moisture(self, moisture: float) -> None:
        self._fires.fuel_tables[0] = fuel_table(moisture, self._live_moisture)
        self._fires.fuel_tables[0, :, _CALM_RATE] *= self._cells_a_tick
        self._refresh()

    @property
    def supply(self) -> float:
        return float(self._batch.task[_SUPPLY])

    def set_supply(self, supply: float) -> None:
        self._batch.task[_SUPPLY] = supply

    def _refresh(self) -> None:
        numba_step.refresh(tuple(self._fires), 0)


def _dead_moisture(table: np.ndarray) -> float:
    """Read from the fuel that is the last to become too wet. Row 0 of a table is for rock."""
    return round(float(table[_DAMPNESS, 1 + _EXTINCTION.argmax()] * _EXTINCTION.max()), 4)


def _shares(rates: np.ndarray) -> np.ndarray:
    return rates / max(rates.sum(), 1e-12)

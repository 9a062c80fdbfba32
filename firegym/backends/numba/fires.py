"""The state of a batch of fires, as arrays that compiled code changes in place."""

from collections import namedtuple
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from firegym.backends.numba.front import count_marks
from firegym.core.state import DECLARED, Axis, State, names_on
from firegym.core.weather import GUSTS
from firegym.physics.rothermel import FUEL_BEDS

# The array of `Fires` that holds each axis's fields, as they are declared, but with the observed ones first.
BLOCKS = {Axis.CELL: "planes", Axis.FIRE: "numbers", Axis.PERIOD: "periods", Axis.GUST: "gusts", Axis.FUEL: "fuels"}
_OF_EACH_FIRE = (*BLOCKS.values(), "marks", "span")
_NAMES = {axis: sorted(names_on(axis), key=lambda name: not DECLARED[name].observed) for axis in Axis}
SLOTS = {name: slot for names in _NAMES.values() for slot, name in enumerate(names)}


def _slots(axis: Axis) -> Any:
    kind: Any = namedtuple  # mypy wants to see the names
    return kind(BLOCKS[axis], _NAMES[axis], module=__name__)(*range(len(_NAMES[axis])))


# For kernels, which find a field as `planes[PLANE.heat]`.
PLANE, NUMBER, PERIOD, GUST, FUEL = map(_slots, BLOCKS)
INITIAL = {axis: np.array([DECLARED[name].initial for name in names]) for axis, names in _NAMES.items()}


class Fires(NamedTuple):
    """N fires. A block has the shape (N, fields, ...), and `field` finds a field in it."""

    planes: np.ndarray  # float32, as are `fuels`
    numbers: np.ndarray  # float64, as are `periods` and `gusts`
    periods: np.ndarray
    gusts: np.ndarray
    fuels: np.ndarray
    fuel_beds: np.ndarray
    marks: np.ndarray  # these two are those of `front`
    span: np.ndarray

    @classmethod
    def allocate(cls, count: int, shape: tuple[int, int], new_planes: Callable[..., np.ndarray] = np.zeros) -> "Fires":
        """Room for fires, which `clear` gives their initial values."""
        return cls(
            new_planes((count, len(PLANE), *shape), np.float32),
            np.zeros((count, len(NUMBER))),
            np.zeros((count, len(PERIOD), 1)),
            np.zeros((count, len(GUST), GUSTS)),
            np.zeros((count, len(FUEL), FUEL_BEDS.shape[1]), np.float32),
            FUEL_BEDS,
            np.zeros((count, count_marks(*shape)), np.uint8),
            np.zeros((count, 2), np.int64),
        )

    @property
    def shape(self) -> tuple[int, int]:
        return self.planes.shape[2], self.planes.shape[3]

    def field(self, name: str) -> np.ndarray:
        """A view, for all the fires."""
        return getattr(self, BLOCKS[DECLARED[name].axis])[:, SLOTS[name]]

    def one(self, i: int) -> State:
        """Views of one fire's fields, without the batch's axis. Its numbers are arrays too, so they stay up to date."""
        return State(**{name: self.field(name)[i, ...] for name in DECLARED}, fuel_beds=self.fuel_beds)

    def with_periods(self, periods: int) -> "Fires":
        """The same fires, with room for at least this many periods of weather."""
        count, fields, present = self.periods.shape
        if periods <= present:
            return self
        unused = np.broadcast_to(INITIAL[Axis.PERIOD][:, None], (count, fields, periods - present))
        return self._replace(periods=np.ascontiguousarray(np.concatenate([self.periods, unused], 2)))

    def select(self, rows: list[int]) -> "Fires":
        """A copy of some of the fires."""
        return self._replace(**{name: getattr(self, name)[rows] for name in _OF_EACH_FIRE})

    def with_rows(self, rows: np.ndarray, other: "Fires") -> "Fires":
        """These fires, with `rows` overwritten by all of `other`."""
        fires = self.with_periods(other.periods.shape[2])
        other = other.with_periods(fires.periods.shape[2])
        for name in _OF_EACH_FIRE:
            getattr(fires, name)[rows] = getattr(other, name)
        return fires

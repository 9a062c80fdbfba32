"""A batch of fires under numba, with its actions checked. Both Gymnasium front ends are thin layers on it."""

import math

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from firegym import numba_step
from firegym.dealer import Dealer
from firegym.fires import Fires, gust_at
from firegym.lanes import LANES
from firegym.memory import Recycler
from firegym.numba_weather import spell_now
from firegym.scenario import Scenario
from firegym.task import CHANNELS

NO_OBSERVATIONS = np.zeros((0, 0, 0, 0), np.float32)


def _box(shape: tuple[int, ...]) -> spaces.Box:
    """From -1 to 1. A large one's bounds are read-only views: in full they would be larger than the fires."""
    if math.prod(shape) <= 2**16:
        return spaces.Box(-1, 1, shape, np.float32)
    box = spaces.Box(-1, 1, (1,) * len(shape), np.float32)
    box._shape = shape
    for name in ("low", "high", "bounded_below", "bounded_above"):
        setattr(box, name, np.broadcast_to(getattr(box, name), shape))
    return box


def observation_space(shape: tuple[int, int], *batch: int) -> spaces.Box:
    return _box((*batch, len(CHANNELS), *shape))


def action_space(shape: tuple[int, int], *batch: int) -> spaces.Box:
    return _box((*batch, *shape))


def wind_now(fires: Fires, i: int = 0) -> tuple[float, float]:
    """Midflame wind in m/s, towards east and north."""
    east, north = fires.winds[i, spell_now(fires, i), gust_at(fires.ticks[i])].tolist()
    return east, north


class Batch:
    def __init__(self, scenario: Scenario, count: int, threads: int = 1) -> None:
        self.scenario, self.dealer = scenario, Dealer(scenario, threads)
        self.fires = self.dealer.allocate(count)
        self.task = np.array(scenario.task)
        self.rewards, self.out = np.zeros(count), np.zeros(count, bool)
        self.all_rows = np.arange(count)
        self.observation_memory = Recycler((count, len(CHANNELS), *scenario.shape))
        self._requested = np.zeros(count)
        self._action_shape = (count, *scenario.shape)
        self._spare_columns = -scenario.shape[1] % LANES

    def checked(self, actions: ArrayLike, shape: tuple[int, ...]) -> np.ndarray:
        """Refuse bad actions before anything has changed, and make good ones ready for `step`."""
        actions = np.ascontiguousarray(actions, np.float32)
        if actions.shape != shape:
            raise ValueError(f"the action must have shape {shape}, got {actions.shape}")
        actions = actions.reshape(self._action_shape)
        if self._spare_columns:
            narrow, actions = actions, np.zeros((*actions.shape[:2], shape[-1] + self._spare_columns), np.float32)
            actions[..., : shape[-1]] = narrow
        elif not actions.flags.writeable:
            actions = actions.copy()  # numba would compile everything again for a read-only array
        if not numba_step.sum_requests(actions, self.task, self._requested):
            raise ValueError("the action holds NaN")
        return actions

    def step(self, actions: np.ndarray, rows: np.ndarray, observations: np.ndarray = NO_OBSERVATIONS) -> None:
        """One tick of `rows`, with the actions last `checked`. Fills in `rewards`, `out` and `observations`."""
        numba_step.step(
            tuple(self.fires), rows, actions, self._requested, self.task, self.rewards, self.out, observations
        )

    def observations(self) -> np.ndarray:
        """A read-only view, which the next step changes."""
        view = self.fires.maps()[:, : len(CHANNELS)]
        view.flags.writeable = False
        return view

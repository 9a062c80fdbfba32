"""The Gymnasium env: one fire."""

from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike

from firegym.aftermath import unattended_cost
from firegym.backends.numba.fires import NUMBER, SLOTS
from firegym.batch import Batch, action_space, observation_space
from firegym.core.reward import INFO_FLAGS, INFO_NUMBERS
from firegym.episodes.sampler import EpisodeSampler
from firegym.scenario import PlaysScenario, Scenario
from firegym.viewer import RENDER_FPS, RENDER_MODES, Viewer

_NUMBERS = [(key, SLOTS[name]) for key, name in INFO_NUMBERS.items()]
_FLAGS = [(name, SLOTS[name]) for name in INFO_FLAGS]


class FireEnv(PlaysScenario, gym.Env[np.ndarray, ArrayLike]):
    """Contain a wildfire with scarce retardant. The keyword arguments are the fields of `Scenario`.

    Attributes:
        risk: An agent's forecast (H, W), from 0 to 1. Set it to have it drawn. The physics never reads it.
    """

    metadata = {"render_modes": RENDER_MODES, "render_fps": RENDER_FPS}  # noqa: RUF012

    def __init__(self, render_mode: str | None = None, **arguments: Any) -> None:
        self._scenario = scenario = Scenario(**arguments)
        self.render_mode = render_mode
        self.risk: np.ndarray | None = None
        self.batch = Batch(EpisodeSampler(scenario), 1)
        self._shape = scenario.shape
        self._viewer = Viewer(render_mode)
        self._started = False
        self.observation_space, self.action_space = observation_space(scenario), action_space(scenario)

    def unattended_cost(self) -> float:
        """What the fire would go on to cost if nothing more were dropped. The episode is not changed."""
        return unattended_cost(self.batch.fires).item()

    def _number(self, name: str) -> float:
        return self.batch.fires.field(name).item()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self.batch.fires = self.batch.sampler.reset([self.np_random], options)
        self.risk, self._started = None, True
        return self.batch.observations(0).copy(), self._finish()

    def step(self, action: ArrayLike) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        if not self._started:
            raise gym.error.ResetNeeded("call reset() before step()")
        batch = self.batch
        observations = batch.observation_memory.empty()
        batch.step(batch.checked(action, self._shape), batch.all_rows, observations)
        number = batch.fires.numbers.item
        return observations[0], number(NUMBER.reward), number(NUMBER.terminated) > 0, False, self._finish()

    def _play(self, scenario: Scenario) -> None:
        self.batch.play(scenario)

    def _finish(self) -> dict[str, Any]:
        if self.render_mode == "human":
            self.render()
        info: dict[str, Any] = {}
        number = self.batch.fires.numbers.item
        for key, slot in _NUMBERS:
            info[key] = number(slot)
        for key, slot in _FLAGS:
            info[key] = number(slot) > 0
        return info

    def render(self) -> Any:
        frames = self._viewer.render(self.batch.fires, [self.risk])
        return frames[0] if frames else None

    def close(self) -> None:
        self._viewer.close()

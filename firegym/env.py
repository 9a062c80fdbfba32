"""The Gymnasium env: one fire."""

from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike

from firegym.backends.numba.fires import NUMBER, SLOTS
from firegym.batch import Batch, action_space, observation_space
from firegym.core.reward import as_info
from firegym.episodes.sampler import EpisodeSampler
from firegym.scenario import PlaysScenario, Scenario
from firegym.viewer import RENDER_FPS, RENDER_MODES, Viewer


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

    @property
    def tick_minutes(self) -> float:
        """The minutes of fire that one step of this episode stands for."""
        return float(self.batch.fires.field("tick_minutes")[0])

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self.batch.fires = self.batch.sampler.reset([self.np_random], options)
        self.risk, self._started = None, True
        return self.batch.observations(0).copy(), self._finish(self.batch.fires.numbers[0].tolist())

    def step(self, action: ArrayLike) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        if not self._started:
            raise gym.error.ResetNeeded("call reset() before step()")
        batch = self.batch
        observations = batch.observation_memory.empty()
        batch.step(batch.checked(action, self._shape), batch.all_rows, observations)
        numbers = batch.fires.numbers[0].tolist()
        return observations[0], numbers[NUMBER.reward], numbers[NUMBER.terminated] > 0, False, self._finish(numbers)

    def _play(self, scenario: Scenario) -> None:
        self.batch.play(scenario)

    def _finish(self, numbers: list[float]) -> dict[str, Any]:
        if self.render_mode == "human":
            self.render()
        return as_info(lambda name: numbers[SLOTS[name]])

    def render(self) -> Any:
        frames = self._viewer.render(self.batch.fires, [self.risk])
        return frames[0] if frames else None

    def close(self) -> None:
        self._viewer.close()

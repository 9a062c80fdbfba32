"""One fire and the agent on it, which can be stepped, edited and looked into."""

from typing import Any

import numpy as np

from firegym.env import FireEnv
from firegym.scenario import Scenario
from firegym_agents.playground.editing import Editor
from firegym_agents.scoring.watching import read_cells


class Sandbox:
    """The agent has always seen the map as it stands, so what its cells hold is what the next step will act on."""

    def __init__(self, scenario: Scenario, seed: int, agent: Any) -> None:
        self.scenario, self.seed = scenario, seed
        self._env = FireEnv(**vars(scenario))
        self._observation, _ = self._env.reset(seed=seed)
        self.fires = self._env.batch.fires
        self.fire = self.fires.one(0)
        self.editor = Editor(self.fires)
        self.cost, self.steps = 0.0, 0
        self.revision = 0  # rises whenever there is something new to draw
        self.use(agent)

    def use(self, agent: Any) -> None:
        """Hand the fire to an agent, whose memory starts empty."""
        self.agent, self._memory = agent, None
        self._decide()

    def edited(self) -> None:
        """Let the agent look again, after the editor has changed the fire."""
        self._observation = self._env.batch.observations(0).copy()
        self._decide()

    def step(self, lay_line: bool = True) -> None:
        action = self._action if lay_line else np.zeros(self.scenario.shape, np.float32)
        self._observation, reward, *_ = self._env.step(action)
        self.cost, self.steps, self._memory = self.cost - reward, self.steps + 1, self._next_memory
        self._decide()

    def unattended_cost(self) -> float:
        return self._env.unattended_cost()

    def _decide(self) -> None:
        self._action, self._next_memory = self.agent.predict(self._observation, self._memory, deterministic=True)
        self._readings: dict[str, np.ndarray] | None = None
        self.burning = bool(self.fire.heat.max() > 0)
        self.revision += 1

    @property
    def readings(self) -> dict[str, np.ndarray]:
        """What the agent's cells hold. Every agent has a request; risk and memory are there if it shows them."""
        if self._readings is None:
            self._readings = read_cells(self.agent, self._next_memory)
            if "request" not in self._readings:
                self._readings["request"] = np.clip(np.asarray(self._action, np.float32), 0, 1)
        return self._readings

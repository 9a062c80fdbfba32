"""The challenge: the user's drawing acts as an agent, and is scored beside the others on the same fire."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from firegym import CHANNELS
from firegym.core.suppression import FADE
from firegym.physics.rule import FULL_LINE
from firegym.scenario import Scenario
from firegym_agents.playground.editing import Cells
from firegym_agents.playground.sandbox import Sandbox

PLAYER = "you"
_ENOUGH = min(FULL_LINE + 0.02, 1.0)  # retardant; a little over what stops any fire


class Score(NamedTuple):
    name: str
    cost: float
    outcome: str


class Plan:
    """An agent that fills the cells drawn on it, oldest first, and tops them up as they fade."""

    def __init__(self, scenario: Scenario) -> None:
        self._scenario = scenario
        self._queue = np.zeros(0, np.intp)  # flat indices

    @property
    def cells(self) -> Cells:
        rows, cols = np.unravel_index(self._queue, self._scenario.shape)
        return rows, cols

    def draw(self, cells: Cells) -> None:
        drawn = np.ravel_multi_index(cells, self._scenario.shape)
        self._queue = np.concatenate([self._queue, drawn[~np.isin(drawn, self._queue)]])

    def erase(self, cells: Cells) -> None:
        self._queue = self._queue[~np.isin(self._queue, np.ravel_multi_index(cells, self._scenario.shape))]

    def predict(
        self, observation: np.ndarray, state: None = None, deterministic: bool = True
    ) -> tuple[np.ndarray, None]:
        rows, cols = self.cells
        planned, dose_rate = dict(zip(CHANNELS, observation[:, rows, cols], strict=False)), self._scenario.dose_rate
        savable = (planned["fuel"] > 0) & (planned["burned"] < 1)
        wanted = np.clip(_ENOUGH + FADE - planned["retardant"], 0, dose_rate) * savable
        left_for_each = self._scenario.supply - (np.cumsum(wanted) - wanted)
        action = np.zeros(self._scenario.shape, np.float32)
        action[rows, cols] = np.clip(left_for_each, 0, wanted) / max(dose_rate, 1e-9)
        return action, None


class Challenge:
    """`rivals` gives for each name a function that loads the agent. They play once the user's episode is over."""

    def __init__(self, scenario: Scenario, seed: int, limit: float, rivals: Mapping[str, Callable[[], Any]]) -> None:
        self.plan, self.limit = Plan(scenario), limit
        self.sandbox = Sandbox(scenario, seed, self.plan)
        self.scores: list[Score] = []  # cheapest first
        self.waiting = [PLAYER, *rivals]
        self._scoring = self._score(rivals)

    @property
    def over(self) -> bool:
        return self._is_over(self.sandbox)

    def keep_scoring(self) -> None:
        """Play one more tick for the rivals, so that the window stays alive while they take their turns."""
        next(self._scoring, None)

    def _is_over(self, sandbox: Sandbox) -> bool:
        return not sandbox.burning or sandbox.steps >= self.limit

    def _score(self, rivals: Mapping[str, Callable[[], Any]]) -> Iterator[None]:
        self._record(PLAYER, self.sandbox)
        for name, load in rivals.items():
            yield
            agent = load()
            if agent is None:
                self.waiting.remove(name)
                continue
            sandbox = Sandbox(self.sandbox.scenario, self.sandbox.seed, agent)
            while not self._is_over(sandbox):
                sandbox.step()
                yield
            self._record(name, sandbox)

    def _record(self, name: str, sandbox: Sandbox) -> None:
        fire = sandbox.fire
        outcome = "escaped" if fire.escaped else "contained" if fire.contained else "still burning"
        self.scores = sorted(
            [*self.scores, Score(name, sandbox.cost + sandbox.unattended_cost(), outcome)], key=lambda s: s.cost
        )
        self.waiting.remove(name)

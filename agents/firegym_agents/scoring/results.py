"""What a benchmark found, and how sure it is."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from firegym.scenario import Scenario
from firegym_agents.scoring.evaluation import Outcomes

CONFIDENCE, RESAMPLES, BOOTSTRAP_SEED = 0.95, 4000, 0


class Estimate(NamedTuple):
    """A mean over fires, and its 95% interval."""

    mean: float
    low: float
    high: float


def estimate(values: np.ndarray) -> Estimate:
    """The percentile bootstrap. Every call draws the same resamples, so no row depends on which others were run.

    SciPy's gives the same, but takes a second to import.
    """
    values = np.asarray(values, float)
    mean = float(values.mean())
    if (values == values[0]).all():
        return Estimate(mean, mean, mean)
    chance, at_once = np.random.default_rng(BOOTSTRAP_SEED), max(2**16 // len(values), 1)
    means = [
        values[chance.integers(len(values), size=(min(at_once, left), len(values)))].mean(1)
        for left in range(RESAMPLES, 0, -at_once)
    ]
    low, high = np.quantile(np.concatenate(means), [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2])
    return Estimate(mean, float(low), float(high))


@dataclass(frozen=True)
class Results:
    """Each agent's outcomes on the same fires. `firegym_agents.report` prints, saves and plots them."""

    env_id: str
    scenario: Scenario
    fires: list[int]
    outcomes: dict[str, Outcomes]
    reference: str
    max_episode_steps: int  # -1 for none

    def __post_init__(self) -> None:
        for name, outcomes in self.outcomes.items():
            if any(np.shape(values) != (len(self.fires),) for values in outcomes):
                raise ValueError(f"{name!r} did not return one outcome for each of the {len(self.fires)} fires")

    @property
    def arguments(self) -> dict[str, Any]:
        """Those of `gym.make` that the fires were played with."""
        return vars(self.scenario) | {"max_episode_steps": self.max_episode_steps}

    @cached_property
    def means(self) -> dict[str, dict[str, Estimate]]:
        """By agent, then by field of `Outcomes`."""
        return {
            name: {measure: estimate(values) for measure, values in outcomes._asdict().items()}
            for name, outcomes in self.outcomes.items()
        }

    @cached_property
    def differences(self) -> dict[str, dict[str, Estimate]]:
        """The same for each agent's outcome less the reference's on the same fire."""
        base = self.outcomes[self.reference]._asdict()
        return {
            name: {
                measure: estimate(np.subtract(values, base[measure], dtype=float))
                for measure, values in outcomes._asdict().items()
            }
            for name, outcomes in self.outcomes.items()
        }

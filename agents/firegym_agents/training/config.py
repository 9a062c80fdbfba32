"""The trainer's configuration, which is also its command line."""

from dataclasses import dataclass, field, is_dataclass, replace
from pathlib import Path
from typing import Any, Literal

import tyro

from firegym_agents.bounds import check_field
from firegym_agents.options import ScenarioOptions
from firegym_agents.policies.architecture import Architecture
from firegym_agents.training.ppo_settings import PpoSettings

# Of the other fields of `TrainConfig`, `ppo` is for PPO and the rest are for gradients.
_FOR_BOTH = {"method", "scenario", "seed", "device", "validation_fires", "out", "resume"}
# Fields that a run of 0.1.0 lacks, with the values that it was trained with.
_ADDED: dict[str, dict[str, Any]] = {"scenario": {"tick_minutes": None}, "ppo": {"alive": 0.0}}


@dataclass(frozen=True)
class LossWeights:
    """The loss of a fire is the logarithm of its training cost, plus the terms that shape the cells' state."""

    boundary: float = 1.0
    """Multiplies the env's cost of fire that reaches the boundary."""
    burned: float = 1.0
    """Multiplies the env's cost of the value burned."""
    stray_line: float = 0.5
    """The extra cost of retardant dropped where the policy's own risk is low, as a multiple of its usual cost."""
    flicker: float = 0.1
    """The mean squared change of a hidden channel in a tick."""
    forecast: float = 0.3
    """The cross-entropy of the risk channel against where the fire would go."""
    alive: float = 0.4
    """The cost of each cell's worth of heat that is left when the rollout ends, at the default reward weights."""
    future_ticks: float = 5.0
    """A fire that is left when the rollout ends is charged its last tick's burning this many times more."""


@dataclass(frozen=True)
class TrainConfig:
    """Train an NCA, by backpropagating through the fire or with PPO."""

    method: Literal["gradient", "ppo"] = "gradient"
    """The options that follow `resume` are for gradients, and those under ppo are for PPO."""
    scenario: tyro.conf.OmitArgPrefixes[ScenarioOptions] = field(default_factory=ScenarioOptions)
    seed: int = 0
    device: str = "auto"
    """A torch device; by default a GPU where there is one."""
    validation_fires: int = 64
    """Held-out fires on which the policy is scored for the learning curve."""
    out: Path | None = None
    """A new folder for the run; by default the next free one under runs/."""
    resume: Path | None = None
    """The folder of a run to continue, with the configuration that it was started with. --env and the scenario's
    files may be named again."""
    iterations: int = 500
    """Gradient steps."""
    batch: int = 8
    """Fires in each gradient step, over all processes."""
    ticks: int = 64
    """How long each fire is played and backpropagated through."""
    rate: float = 0.01
    """The peak learning rate."""
    curriculum: int = 150
    """Iterations over which the head start grows from half its length. The rollout takes twice as many to do so."""
    scarce_share: float = 0.0
    """The share of iterations, after the curriculum, with up to twice the head start and half the supply."""
    feedback: float = 0.5
    """The share of the gradient that flows back through the observation. All of it makes training chaotic."""
    forecast_ticks: int = 12
    """Risk forecasts that fire would arrive within this many ticks if nothing more were dropped."""
    interval: int = 50
    """Iterations between checkpoints."""
    network: Architecture = field(default_factory=Architecture)
    loss: LossWeights = field(default_factory=LossWeights)
    ppo: PpoSettings = field(default_factory=PpoSettings)

    def __post_init__(self) -> None:
        for name in ("out", "resume"):
            object.__setattr__(self, name, (folder := getattr(self, name)) and Path(folder))
        if self.method not in ("gradient", "ppo"):
            raise ValueError(f"method must be 'gradient' or 'ppo', got {self.method!r}")
        if not isinstance(self.scenario, ScenarioOptions):
            raise ValueError(f"scenario must be a ScenarioOptions, which takes an id as env, got {self.scenario!r}")
        for name in ("iterations", "batch", "ticks", "curriculum", "interval"):
            check_field(self, name, 1, whole=True)
        check_field(self, "forecast_ticks", 1, 10**4, whole=True)
        check_field(self, "validation_fires", 0, 10**6, whole=True)
        check_field(self, "seed", 0, 2**32 - 1, whole=True)
        check_field(self, "rate", 1e-9, 1)
        check_field(self, "scarce_share", 0, 1)
        check_field(self, "feedback", 0, 1)
        for name in vars(self.loss):
            check_field(self.loss, name, 0, 1e9, prefix="the loss weight ")

    def unused_options(self) -> list[str]:
        """The fields that were changed from their defaults, but belong to the other method."""
        defaults = vars(TrainConfig())
        changed = [name for name in defaults if name not in _FOR_BOTH and getattr(self, name) != defaults[name]]
        return [name for name in changed if (name == "ppo") != (self.method == "ppo")]


def stored_config(stored: dict[str, Any]) -> TrainConfig:
    """That in a checkpoint's notes."""
    filled = {part: fields | stored[part] for part, fields in _ADDED.items() if part in stored}
    return _restored(TrainConfig(), stored | filled)


def _restored(defaults: Any, stored: dict[str, Any]) -> Any:
    """Rebuild nested dataclasses from what `dataclasses.asdict` and JSON made of them, with every field."""
    known = vars(defaults).keys()
    if unknown := stored.keys() - known:
        raise ValueError(f"it has the unknown fields {sorted(unknown)}")
    if missing := known - stored.keys():
        raise ValueError(f"it lacks the fields {sorted(missing)}")
    nested = {
        name: _restored(default, stored[name]) for name, default in vars(defaults).items() if is_dataclass(default)
    }
    return replace(defaults, **stored | nested)

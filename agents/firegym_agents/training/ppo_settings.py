"""The settings of `firegym train --method ppo`."""

from dataclasses import dataclass, field
from typing import Literal

from firegym_agents.bounds import check_field
from firegym_agents.policies.architecture import Architecture


@dataclass(frozen=True)
class PpoSettings:
    """Used with --method ppo."""

    steps: int = 640_000
    """Env steps in all, rounded up to whole rollouts."""
    envs: int = 32
    """Fires played at once. One tick of them all is a minibatch."""
    rollout: int = 16
    """Ticks played between two rounds of learning."""
    epochs: int = 1
    """Passes over a rollout. Steps are cheap beside the network, so fresh ones beat a second pass."""
    rate: float = 0.001
    """The actor's learning rate, which falls over the second half of the run."""
    gamma: float = 0.98
    """The discount."""
    gae_lambda: float = 0.3
    """How far advantages trust what happened over what the critic expects."""
    exploration: float = 0.001
    """The weight of the bonus for entropy and for using the supply. Map credit has no bonus, and refuses it."""
    credit: Literal["cell", "map"] = "cell"
    """Give each cell its own ratio and the advantage of its surroundings, or the whole map one of each."""
    horizon: int = 64
    """Ticks after which a training fire is cut short, and the critic estimates the rest."""
    first_head_start: float = 0.375
    """The share of the scenario's head start with which training begins. It grows to the whole."""
    boundary: float = 0.02
    """The share of the env's boundary charge that training pays. In full, one escape drowns a rollout's credit."""
    retardant: float = 1.0
    """The share of the env's retardant charge that training pays."""
    alive: float = 0.3
    """The charge a tick for a cell beside flames, in burned cells. Without it, a fire's slow back is left to burn."""
    front: float = 10.0
    """The same for a cell of open front that moves one cell a tick. It makes the head come first."""
    interval: int = 100
    """Rollouts between checkpoints."""
    # Exploring picks single cells by chance. Only bids this far apart do the same when the policy is played.
    network: Architecture = field(default_factory=lambda: Architecture(top_bid=128.0))

    def __post_init__(self) -> None:
        for name, least in (("steps", 1), ("envs", 2), ("rollout", 2), ("epochs", 1), ("horizon", 2), ("interval", 1)):
            check_field(self, name, least, whole=True, prefix="PPO's ")
        for name in ("gamma", "gae_lambda", "exploration", "first_head_start", "boundary", "retardant", "alive"):
            check_field(self, name, 0, 1, prefix="PPO's ")
        check_field(self, "front", 0, 1e9, prefix="PPO's ")
        check_field(self, "rate", 1e-9, 1, prefix="PPO's ")
        if self.credit not in ("cell", "map"):
            raise ValueError(f"PPO's credit must be 'cell' or 'map', got {self.credit!r}")

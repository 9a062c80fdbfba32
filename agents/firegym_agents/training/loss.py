"""The loss of a rollout."""

from typing import NamedTuple

from torch import Tensor

from firegym import Scenario
from firegym_agents.training.config import LossWeights
from firegym_agents.training.rollout import Rollout


class Losses(NamedTuple):
    """One number for each fire. All but `total` are unweighted."""

    total: Tensor
    boundary: Tensor
    burned: Tensor
    retardant: Tensor
    stray_line: Tensor
    flicker: Tensor
    forecast: Tensor
    alive: Tensor
    ticks: Tensor  # that the fire was played for


def harm_in(scenario: Scenario) -> float:
    """What fire costs under its weights, as a multiple of its cost under the default ones."""
    return (scenario.burned_weight / Scenario.burned_weight + scenario.boundary_weight / Scenario.boundary_weight) / 2


def losses_of(rollout: Rollout, weights: LossWeights, harm: float) -> Losses:
    _, last_burned, dropped, heat, strayed, _, awake = rollout.series
    boundary, burned, retardant, _, _, flickers, _ = rollout.series.sum(2)
    stray_line, flicker, alive = (strayed * dropped).sum(1), flickers / heat.shape[1], heat[:, -1]
    # Within a rollout, slowing a fire scores almost as well as ending it, so what is left must be charged too.
    future = weights.alive * harm * alive + weights.future_ticks * last_burned[:, -1]
    cost = weights.boundary * boundary + weights.burned * burned + retardant + weights.stray_line * stray_line + future
    # The logarithm keeps the few hopeless fires from drowning the rest.
    # Dividing by the harm makes the loss the same in whatever unit the reward is.
    total = (cost / (harm or 1)).log1p() + weights.flicker * flicker + weights.forecast * rollout.forecast
    ticks = (awake > 0).sum(1).to(total.dtype)
    return Losses(total, boundary, burned, retardant, stray_line, flicker, rollout.forecast, alive, ticks)

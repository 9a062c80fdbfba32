"""The loss of a rollout."""

from typing import NamedTuple

from torch import Tensor

from firegym import Scenario
from firegym_agents.training.config import LossWeights
from firegym_agents.training.rollout import Rollout

# While the price is above zero, lowering all bids changes nothing, so a policy would never learn that less will do.
_OVERBID = 0.02  # the share by which each unit of the price makes retardant dearer


class Losses(NamedTuple):
    """One number for each fire. All but `total` are unweighted."""

    total: Tensor
    boundary: Tensor
    burned: Tensor
    retardant: Tensor
    front: Tensor
    forecast: Tensor
    alive: Tensor
    ticks: Tensor  # that the fire was played for


def harm_in(scenario: Scenario) -> float:
    """What fire costs under its weights, as a multiple of its cost under the default ones."""
    return (scenario.burned_weight / Scenario.burned_weight + scenario.boundary_weight / Scenario.boundary_weight) / 2


def losses_of(rollout: Rollout, weights: LossWeights, harm: float) -> Losses:
    _, _, dropped, heat, price, _, awake = rollout.series
    (boundary, burned, retardant, _, _, front, _), alive = rollout.series.sum(2), heat[:, -1]
    overbid = _OVERBID * (dropped.detach() * price).sum(1)
    # Within a rollout, slowing a fire scores almost as well as ending it, so what is left must be charged too.
    future = harm * (weights.front * front + weights.alive * alive)
    cost = weights.boundary * boundary + weights.burned * burned + retardant + overbid + future
    # The logarithm keeps the few hopeless fires from drowning the rest.
    # Dividing by the harm makes the loss the same in whatever unit the reward is.
    total = (cost / (harm or 1)).log1p() + weights.forecast * rollout.forecast
    return Losses(
        total, boundary, burned, retardant, front, rollout.forecast, alive, (awake > 0).sum(1).to(total.dtype)
    )

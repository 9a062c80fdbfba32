"""Play fires under the policy, and work out the loss."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from firegym import CHANNELS, Scenario, functional
from firegym.functional import State
from firegym_agents.policies.fire_policy import FIRST_MEMORY, REQUEST, RISK, HiddenState
from firegym_agents.policies.learned import LearnedPolicy
from firegym_agents.training.config import TrainConfig

_LONGEST_STORED = 80  # ticks; the backward pass of a longer rollout recomputes each tick instead of storing it
_FEEDBACK_PLANES = ("heat", "ember", "retardant")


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


def step(state: State, action: Tensor) -> State:
    """The policy reads values back anyway, so on a GPU too only the cells near heat are stepped."""
    return functional.step(state, action, None if action.is_cpu else "sparse")[0]


@torch.no_grad()
def would_burn(state: State, ticks: int) -> Tensor:
    """Where there would be fire within `ticks` if nothing more were dropped: what the risk channel forecasts."""
    nothing = torch.zeros_like(state.heat)
    for _ in range(ticks):
        state = step(state, nothing)
    return state.burned > 0


def _sums_by_fire(hidden: HiddenState, *values: Tensor) -> Tensor:
    rows = torch.stack(values)
    return rows.new_zeros(len(rows), hidden.layout.shape[0]).index_add(1, hidden.layout.grids, rows)


def _tick(
    policy: LearnedPolicy, state: State, before: HiddenState | None, feedback: float
) -> tuple[State, HiddenState, Tensor]:
    """Returns the next state, the hidden state, and for each fire the share of line that strayed and the flicker."""
    seen = {name: getattr(state, name).detach() for name in CHANNELS}
    if feedback and state.heat.requires_grad:
        seen |= {name: seen[name].lerp(getattr(state, name), feedback) for name in _FEEDBACK_PLANES}
    hidden = policy(list(seen.values()), before)
    assert hidden.previous is not None
    request, risk = policy.share(hidden.cells[:, REQUEST]), policy.share(hidden.cells[:, RISK].detach())
    change = (hidden.cells - hidden.previous)[:, FIRST_MEMORY:].square().sum(1)
    strayed, asked, flicker, awake = _sums_by_fire(hidden, request * (1 - risk), request, change, torch.ones_like(risk))
    means = torch.stack([strayed / (asked + 1e-6), flicker / (awake * (policy.channels - FIRST_MEMORY)).clamp(min=1)])
    return step(state, policy.action(hidden)), hidden, means


def _forecast_error(policy: LearnedPolicy, hidden: HiddenState, truth: Tensor) -> Tensor:
    labels = hidden.layout.take(truth[:, None])[:, 0].float()
    errors = F.binary_cross_entropy_with_logits(policy.logit(hidden.cells[:, RISK]), labels, reduction="none")
    error, awake = _sums_by_fire(hidden, errors, torch.ones_like(errors))
    return error / awake.clamp(min=1)


def _harm(state: State) -> Tensor:
    """What fire costs under each fire's weights, as a multiple of its cost under the default ones."""
    return (state.burned_weight / Scenario.burned_weight + state.boundary_weight / Scenario.boundary_weight) / 2


def rollout_losses(policy: LearnedPolicy, state: State, config: TrainConfig, forecast_at: int) -> Losses:
    """Play `config.ticks` ticks, and check the risk channel against the truth at tick `forecast_at`."""
    weights, hidden = config.loss, None
    forecast, costs, means, burning = torch.zeros_like(state.reward), [], [], []
    for tick in range(config.ticks):
        arguments = policy, state, hidden, config.feedback
        recompute = config.ticks > _LONGEST_STORED
        after, hidden, mean = checkpoint(_tick, *arguments, use_reentrant=False) if recompute else _tick(*arguments)
        if tick == forecast_at and weights.forecast:
            forecast = _forecast_error(policy, hidden, would_burn(state, config.forecast_ticks))
        state = after
        costs.append((state.boundary_cost, state.burned_cost, state.retardant_cost))
        means.append(mean)
        burning.append(hidden.layout.grids.bincount(minlength=len(forecast)) > 0)
        if not len(hidden.cells):
            break

    boundary, burned, retardant = (torch.stack(ticks) for ticks in zip(*costs, strict=True))
    strayed, flickers = torch.stack(means).unbind(1)
    stray_line, flicker, alive = (strayed * retardant).sum(0), flickers.sum(0) / config.ticks, state.heat.sum((1, 2))
    boundary, burned, retardant = boundary.sum(0), burned.sum(0), retardant.sum(0)
    # Within a rollout, slowing a fire scores almost as well as ending it, so what is left must be charged too.
    harm = _harm(state)
    future = weights.alive * harm * alive + weights.future_ticks * state.burned_cost
    cost = weights.boundary * boundary + weights.burned * burned + retardant + weights.stray_line * stray_line + future
    # The logarithm keeps the few hopeless fires from drowning the rest.
    # Dividing by the harm makes the loss the same in whatever unit the reward is.
    total = (cost / harm.where(harm > 0, 1)).log1p() + weights.flicker * flicker + weights.forecast * forecast
    return Losses(
        total, boundary, burned, retardant, stray_line, flicker, forecast, alive, torch.stack(burning).sum(0).float()
    )

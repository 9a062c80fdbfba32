"""Play fires under the policy, and price what happened."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from firegym.scenario import Scenario
from firegym.task import Report, Task
from firegym.torch_fires import TorchFires
from firegym.torch_numba import step_with_numba
from firegym.torch_step import step_near_heat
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


def step(fires: TorchFires, action: Tensor, task: Task) -> TorchFires:
    return (step_with_numba if action.is_cpu else step_near_heat)(fires, action, task)[0]


@torch.no_grad()
def would_burn(fires: TorchFires, task: Task, ticks: int) -> Tensor:
    """Where there would be fire within `ticks` if nothing more were dropped: what the risk channel forecasts."""
    nothing = torch.zeros_like(fires.heat)
    for _ in range(ticks):
        fires = step(fires, nothing, task)
    return fires.burned > 0


def _sums_by_fire(hidden: HiddenState, *values: Tensor) -> Tensor:
    rows = torch.stack(values)
    return rows.new_zeros(len(rows), hidden.layout.shape[0]).index_add(1, hidden.layout.grids, rows)


def _tick(
    policy: LearnedPolicy, fires: TorchFires, before: HiddenState | None, task: Task, feedback: float
) -> tuple[TorchFires, HiddenState, Tensor]:
    """Returns the next fires, the hidden state, and for each fire the share of line that strayed and the flicker."""
    seen = fires.detach()
    if feedback and fires.heat.requires_grad:
        planes = {name: getattr(seen, name).lerp(getattr(fires, name), feedback) for name in _FEEDBACK_PLANES}
        seen = seen._replace(**planes)
    hidden = policy([plane if n else plane.detach() for n, plane in enumerate(seen.channels())], before)
    assert hidden.previous is not None
    request, risk = policy.share(hidden.cells[:, REQUEST]), policy.share(hidden.cells[:, RISK].detach())
    change = (hidden.cells - hidden.previous)[:, FIRST_MEMORY:].square().sum(1)
    strayed, asked, flicker, awake = _sums_by_fire(hidden, request * (1 - risk), request, change, torch.ones_like(risk))
    means = torch.stack([strayed / (asked + 1e-6), flicker / (awake * (policy.channels - FIRST_MEMORY)).clamp(min=1)])
    return step(fires, policy.action(hidden), task), hidden, means


def _forecast_error(policy: LearnedPolicy, hidden: HiddenState, truth: Tensor) -> Tensor:
    labels = hidden.layout.take(truth[:, None])[:, 0].float()
    errors = F.binary_cross_entropy_with_logits(policy.logit(hidden.cells[:, RISK]), labels, reduction="none")
    error, awake = _sums_by_fire(hidden, errors, torch.ones_like(errors))
    return error / awake.clamp(min=1)


def _harm(task: Task) -> float:
    """What fire costs under this task's weights, as a multiple of its cost under the default ones."""
    return (task.burned_weight / Scenario.burned_weight + task.boundary_weight / Scenario.boundary_weight) / 2


def rollout_losses(
    policy: LearnedPolicy, fires: TorchFires, task: Task, config: TrainConfig, forecast_at: int
) -> Losses:
    """Play `config.ticks` ticks, and check the risk channel against the truth at tick `forecast_at`."""
    weights, hidden = config.loss, None
    forecast, reports, means, burning = torch.zeros_like(fires.reports[:, 0]), [], [], []
    for tick in range(config.ticks):
        arguments = policy, fires, hidden, task, config.feedback
        recompute = config.ticks > _LONGEST_STORED
        after, hidden, mean = checkpoint(_tick, *arguments, use_reentrant=False) if recompute else _tick(*arguments)
        if tick == forecast_at and weights.forecast:
            forecast = _forecast_error(policy, hidden, would_burn(fires, task, config.forecast_ticks))
        fires = after
        reports.append(fires.reports)
        means.append(mean)
        burning.append(hidden.layout.grids.bincount(minlength=len(forecast)) > 0)
        if not len(hidden.cells):
            break

    costs = Report(*torch.stack(reports).unbind(2))
    strayed, flickers = torch.stack(means).unbind(1)
    boundary, burned, retardant = costs.boundary_cost.sum(0), costs.burned_cost.sum(0), costs.retardant_cost.sum(0)
    stray_line, flicker, alive = (
        (strayed * costs.retardant_cost).sum(0),
        flickers.sum(0) / config.ticks,
        fires.heat.sum((1, 2)),
    )
    # Within a rollout, slowing a fire scores almost as well as ending it, so what is left must be priced too.
    harm = _harm(task)
    future = weights.alive * harm * alive + weights.future_ticks * costs.burned_cost[-1]
    price = weights.boundary * boundary + weights.burned * burned + retardant + weights.stray_line * stray_line + future
    # The logarithm keeps the few hopeless fires from drowning the rest.
    # Dividing by the harm makes the loss the same in whatever unit the reward is.
    total = (price / (harm or 1)).log1p() + weights.flicker * flicker + weights.forecast * forecast
    return Losses(
        total, boundary, burned, retardant, stray_line, flicker, forecast, alive, torch.stack(burning).sum(0).float()
    )

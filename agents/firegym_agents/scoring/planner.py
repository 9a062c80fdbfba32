"""A reference, not a policy: one fire's actions, optimised by gradient with the whole map and the future known."""

import math
from collections.abc import Callable, Sequence
from itertools import count
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from firegym import CHANNELS, functional
from firegym.core.suppression import granted_share, request
from firegym.functional import State
from firegym_agents.one_thread import one_torch_thread
from firegym_agents.policies.catalogue import load_policy
from firegym_agents.policies.fire_policy import FirePolicy
from firegym_agents.scoring.evaluation import Outcomes

_GUIDES = ("hand-tuned", "nca")
_PLANNED_TICKS, _SPARE_TICKS = 96, 12  # a plan may take a little longer than its guide did
_RATE = 0.1  # in the logarithm of a request
_LEAST_REQUEST = 1e-4  # of the largest request: cells that the guide passed over start here, and so can be raised
_ALIVE = 0.1  # what the gradient charges for a cell of heat at the plan's end


class _Plan(NamedTuple):
    cost: float  # with the aftermath, if the fire is alive at the end
    actions: Tensor  # (ticks, 1, H, W)
    end: State


def _play(state: State, act: Callable[[int, State], Tensor], ticks: float = math.inf) -> tuple[State, Tensor]:
    cost = torch.zeros_like(state.reward)
    for tick in count():
        state, reward = functional.step(state, act(tick, state))
        cost = cost - reward
        if state.terminated or state.truncated or tick + 1 >= ticks:
            break
    return state, cost


@torch.no_grad()
def _guided(state: State, guide: FirePolicy, opening: Sequence[Tensor] = ()) -> _Plan:
    """Play the `opening` actions, and let a policy finish."""
    actions, hidden = [], None

    def act(tick: int, now: State) -> Tensor:
        nonlocal hidden
        if tick >= len(opening):
            hidden = guide([getattr(now, name) for name in CHANNELS], hidden)
        actions.append(opening[tick] if hidden is None else guide.action(hidden))
        return actions[-1]

    end, cost = _play(state, act)
    return _Plan((cost + functional.unattended_cost(end)).item(), torch.stack(actions), end)


def _improve(state: State, best: _Plan, guide: FirePolicy, iterations: int) -> _Plan:
    """Descend on the first ticks' requests. Whatever they leave burning, the guide deals with."""
    actions = torch.cat([best.actions, best.actions[-1:].expand(_SPARE_TICKS, -1, -1, -1)])[:_PLANNED_TICKS]
    # Each request is restated as what was granted, so that those under the supply can grow as well as shrink.
    granted = actions * granted_share(request(actions, state.dose_rate).sum((2, 3), keepdim=True), state.supply)
    nearby = torch.nn.functional.max_pool2d(granted.amax(0), 3, 1, 1) > 10 * _LEAST_REQUEST
    logs = granted.clamp(min=_LEAST_REQUEST).log().requires_grad_()
    adam = torch.optim.Adam([logs], _RATE, betas=(0.7, 0.9), eps=1e-7)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(adam, iterations, _RATE / 20)
    for iteration in range(iterations):
        plan = (logs.exp() * nearby).unbind()
        end, cost = _play(state, lambda tick, _, plan=plan: plan[tick], len(plan))  # type: ignore[misc]
        if not end.heat.any():
            ticks = int(end.ticks - state.ticks)
            best = min(
                best,
                _Plan(cost.item(), torch.stack(plan[:ticks]).detach(), functional.detach(end)),
                key=lambda p: p.cost,
            )
        elif iteration % 20 == 19:
            best = min(best, _guided(state, guide, [a.detach() for a in plan]), key=lambda p: p.cost)
        adam.zero_grad()
        (cost + _ALIVE * end.heat.sum()).log().backward()
        adam.step()
        schedule.step()
        logs.data.clamp_(np.log(_LEAST_REQUEST), 0)
    return best


@one_torch_thread()
def plan(
    env_id: str,
    fire_numbers: Sequence[int],
    on_progress: Callable[[int], object] | None = None,
    iterations: int = 80,
    **arguments: Any,
) -> Outcomes:
    """The cheapest plan found for each numbered fire, starting from the better of the shipped agents' episodes."""
    guides, rows = [load_policy(name) for name in _GUIDES], []
    for number in fire_numbers:
        state = functional.reset(env_id, options={"fire": number}, **arguments)
        start = min((_guided(state, guide) for guide in guides), key=lambda p: p.cost)
        best = _improve(state, start, guides[-1], iterations)
        aftermath, length = functional.unattended_cost(best.end).double().numpy(), best.end.steps.long().numpy()
        rows.append(Outcomes.of(aftermath - best.cost, functional.info(best.end), length, aftermath))
        if on_progress:
            on_progress(1)
    return Outcomes(*map(np.concatenate, zip(*rows, strict=True)))

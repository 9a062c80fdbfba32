"""A reference, not a policy: one fire's actions, optimised by gradient with the whole map and the future known."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from firegym.dealer import Dealer
from firegym.scenario import registered_scenario
from firegym.task import Task, as_info, granted_share, request
from firegym.torch_fires import TorchFires
from firegym.torch_numba import step_with_numba
from firegym_agents.one_thread import one_torch_thread
from firegym_agents.policies.catalogue import load_policy
from firegym_agents.policies.fire_policy import FirePolicy
from firegym_agents.scoring.evaluation import Outcomes

_GUIDES = ("hand-tuned", "nca")
_PLANNED_TICKS, _SPARE_TICKS = 96, 12  # a plan may take a little longer than its guide did
_RATE = 0.1  # in the logarithm of a request
_LEAST_REQUEST = 1e-4  # of the largest request: cells that the guide passed over start here, and so can be raised
_ALIVE = 0.1  # what the gradient charges for a cell of heat at the plan's end


def _play(
    fires: TorchFires, task: Task, act: Callable[[int, TorchFires], Tensor], ticks: int
) -> tuple[TorchFires, Tensor]:
    cost = torch.zeros(())
    for tick in range(ticks):
        fires, reward, out = step_with_numba(fires, act(tick, fires), task)
        cost = cost - reward[0]
        if out.item():
            break
    return fires, cost


@torch.no_grad()
def _guided(fires: TorchFires, task: Task, guide: FirePolicy, limit: int, opening: Sequence[Tensor] = ()) -> "_Plan":
    """Play the `opening` actions, and let a policy finish."""
    actions, hidden = [], None

    def act(tick: int, now: TorchFires) -> Tensor:
        nonlocal hidden
        if tick >= len(opening):
            hidden = guide(now.channels(), hidden)
        actions.append(opening[tick] if hidden is None else guide.action(hidden))
        return actions[-1]

    end, cost = _play(fires, task, act, limit)
    return cost.item(), torch.stack(actions), end


_Plan = tuple[float, Tensor, TorchFires]  # its cost, its actions (ticks, 1, H, W) and where they lead


def _improve(fires: TorchFires, task: Task, best: _Plan, guide: FirePolicy, limit: int, iterations: int) -> _Plan:
    """Descend on the first ticks' requests. Whatever they leave burning, the guide deals with."""
    actions = torch.cat([best[1], best[1][-1:].expand(_SPARE_TICKS, -1, -1, -1)])[: min(_PLANNED_TICKS, limit)]
    # Each request is restated as what was granted, so that those under the supply can grow as well as shrink.
    granted = actions * granted_share(request(actions, task).sum((2, 3), keepdim=True), task)
    nearby = torch.nn.functional.max_pool2d(granted.amax(0), 3, 1, 1) > 10 * _LEAST_REQUEST
    logs = granted.clamp(min=_LEAST_REQUEST).log().requires_grad_()
    adam = torch.optim.Adam([logs], _RATE, betas=(0.7, 0.9), eps=1e-7)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(adam, iterations, _RATE / 20)
    for iteration in range(iterations):
        plan = (logs.exp() * nearby).unbind()
        end, cost = _play(fires, task, lambda tick, _, plan=plan: plan[tick], len(plan))  # type: ignore[misc]
        if not end.heat.any():
            ticks = int(end.ticks - fires.ticks)
            best = min(best, (cost.item(), torch.stack(plan[:ticks]).detach(), end.detach()), key=lambda p: p[0])
        elif iteration % 20 == 19:
            best = min(best, _guided(fires, task, guide, limit, [a.detach() for a in plan]), key=lambda p: p[0])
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
    scenario, limit = registered_scenario(env_id, **arguments)
    dealer, task, guides, rows = Dealer(scenario), scenario.task, [load_policy(name) for name in _GUIDES], []
    for number in fire_numbers:
        fires = TorchFires.from_numpy(dealer.numbered([number]), torch.device("cpu"))
        start = min((_guided(fires, task, guide, limit) for guide in guides), key=lambda p: p[0])
        cost, _, end = _improve(fires, task, start, guides[-1], limit, iterations)
        info = as_info(end.reports[0].tolist())
        rows.append((cost, info["contained"], info["burned"], info["retardant"]))
        if on_progress:
            on_progress(1)
    return Outcomes(*map(np.array, zip(*rows, strict=True)))

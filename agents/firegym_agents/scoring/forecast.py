"""How good a policy's risk channel is as a forecast, and whether its line follows it."""

from typing import Any, NamedTuple

import numpy as np
import torch

from firegym import CHANNELS, functional
from firegym_agents.one_thread import one_torch_thread
from firegym_agents.policies.agent import CellAgent
from firegym_agents.policies.fire_policy import RISK
from firegym_agents.policies.supply import slots_of
from firegym_agents.training.rollout import would_burn

_TICKS, _CHECK_EVERY = 48, 8
_DISTANCE = 6  # cells from heat within which forecasts are scored: the same cells, whatever the policy's reach


class ForecastQuality(NamedTuple):
    average_precision: float  # over unlit fuel near the fire
    base_rate: float  # the average precision of guessing
    lead_ticks: float  # the median time from a risk over one half to the cell's catching fire
    line_on_unlit: float  # the share of retardant that is dropped ahead of the flame
    risk_under_line: float  # the mean risk where it is dropped


def average_precision(scores: np.ndarray, truth: np.ndarray) -> float:
    _, level = np.unique(-scores, return_inverse=True)  # cells with equal scores count together
    hits = np.bincount(level, truth)
    return float((hits.cumsum() / np.bincount(level).cumsum() * hits).sum() / hits.sum())


@torch.no_grad()
@one_torch_thread()
def forecast_quality(
    agent: CellAgent, env_id: str = "FireLine-v0", fires: int = 64, horizon: int = 12, **arguments: Any
) -> ForecastQuality:
    """Play benchmark fires. The truth is whether fire would arrive within `horizon` ticks if no more were dropped."""
    now = functional.reset(env_id, fires, options={"fire": range(fires)}, **arguments)
    policy, hidden = agent.policy, None
    warned = torch.zeros_like(now.heat)  # for how many ticks in a row
    scores, truths, leads, line = [], [], [], now.heat.new_zeros(3)
    for tick in range(_TICKS):
        hidden = policy([getattr(now, name) for name in CHANNELS], hidden)
        risk = hidden.layout.put(policy.share(hidden.cells[:, RISK, None]))[:, 0]
        unlit = (now.burned == 0) & (now.burnable > 0)
        if tick % _CHECK_EVERY == 0:
            near = torch.nn.functional.max_pool2d(now.heat, 2 * _DISTANCE + 1, 1, _DISTANCE) > 0
            scores.append(risk[unlit & near])
            truths.append(would_burn(now, horizon)[unlit & near])
        warned = (warned + 1) * (risk > 0.5)
        after, _ = functional.step(now, policy.action(hidden, slots_of(now.supply, now.dose_rate)))
        if tick >= horizon:  # before that, warnings have had no time to run
            leads.append(warned[unlit & (after.burned > 0)])
        dose = (after.retardant - now.retardant).relu()
        line += torch.stack([dose.sum(), (dose * unlit).sum(), (dose * risk).sum()])
        now = after
    truth = torch.cat(truths).numpy()
    precision = average_precision(torch.cat(scores).numpy(), truth)
    return ForecastQuality(
        precision, float(truth.mean()), torch.cat(leads).median().item(), *(line[1:] / line[0]).tolist()
    )

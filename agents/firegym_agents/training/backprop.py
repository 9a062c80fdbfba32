"""The gradient of one iteration: its fires, their rollout and the backward pass."""

import math
from dataclasses import replace

import numpy as np
import torch

from firegym import Scenario, functional
from firegym.episodes.sampler import EpisodeSampler
from firegym_agents.policies.learned import LearnedPolicy
from firegym_agents.training.config import TrainConfig
from firegym_agents.training.loss import Losses, rollout_losses
from firegym_agents.training.processes import Processes

_HEAD_STARTS = (0.8, 1.3)  # of the scenario's, so that the policy meets small fires and ones that it cannot hold


class Trainer:
    """Computes gradients. Iteration n's fires follow from the seed and n alone, however the work is shared."""

    def __init__(self, config: TrainConfig, scenario: Scenario, policy: LearnedPolicy, processes: Processes) -> None:
        self.config, self.scenario, self.policy, self.processes = config, scenario, policy, processes
        if config.batch % processes.count:
            raise ValueError(f"a batch of {config.batch} cannot be shared equally by {processes.count} processes")
        EpisodeSampler(scenario).check_count(config.batch)

    def _episodes(self, seeds: np.ndarray, head_starts: np.ndarray, supply: float) -> functional.State:
        def start(head_start: int) -> functional.State:
            chosen, device = seeds[head_starts == head_start].tolist(), self.processes.device
            return functional.reset(
                self.scenario, len(chosen), seed=chosen, device=device, head_start=head_start, supply=supply
            )

        return functional.concatenate([start(head_start) for head_start in np.unique(head_starts).tolist()])

    def backward(self, iteration: int) -> dict[str, float]:
        """Set the policy's gradients to those of the mean loss over the whole batch, and return the mean losses."""
        config, weights = self.config, list(self.policy.parameters())
        chance = np.random.default_rng([config.seed, iteration])
        seeds = chance.integers(2**63, size=config.batch)
        grown = self.scenario.head_start * min(0.5 + 0.5 * iteration / config.curriculum, 1)
        head_starts = (grown * chance.uniform(*_HEAD_STARTS, config.batch)).astype(int)
        config = replace(config, ticks=math.ceil(config.ticks * min(0.5 + 0.25 * iteration / config.curriculum, 1)))
        forecast_at = int(chance.integers(config.ticks))
        supply = self.scenario.supply
        if config.scarce_share and iteration >= config.curriculum and chance.random() < config.scarce_share:
            head_starts = (head_starts * chance.uniform(1, 2)).astype(int)
            supply /= chance.uniform(1, 2)
        if config.network.update_rate < 1:
            torch.manual_seed(int(chance.integers(2**31)) + self.processes.rank)
        mine = slice(self.processes.rank, None, self.processes.count)

        rollout = rollout_losses(
            self.policy, self._episodes(seeds[mine], head_starts[mine], supply), config, forecast_at
        )
        own = torch.autograd.grad(rollout.total.sum(), weights, materialize_grads=True)
        sums = torch.cat([*(gradient.flatten() for gradient in own), torch.stack(rollout).detach().sum(1)])
        means = self.processes.sum(sums) / config.batch
        *gradients, losses = means.split([*(weight.numel() for weight in weights), len(Losses._fields)])
        for weight, gradient in zip(weights, gradients, strict=True):
            weight.grad = gradient.view_as(weight)
        return dict(zip(Losses._fields, losses.tolist(), strict=True))

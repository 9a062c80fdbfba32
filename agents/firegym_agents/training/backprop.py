"""The gradient of one iteration: its fires, their rollout and the backward pass."""

import math
from dataclasses import replace
from functools import cache

import numpy as np
import torch

from firegym.dealer import Dealer, draw_key
from firegym.scenario import Scenario
from firegym.torch_fires import TorchFires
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
        self._dealer = cache(lambda head_start: Dealer(replace(scenario, head_start=head_start)))
        self._dealer(0).check_count(config.batch)

    def _deal(self, keys: list[int], head_starts: np.ndarray) -> TorchFires:
        fires = self._dealer(0).allocate(len(keys))
        for head_start in np.unique(head_starts).tolist():
            rows = np.flatnonzero(head_starts == head_start)
            fires = self._dealer(head_start).deal(fires, rows, [keys[row] for row in rows])
        return TorchFires.from_numpy(fires, self.processes.device)

    def backward(self, iteration: int) -> dict[str, float]:
        """Set the policy's gradients to those of the mean loss over the whole batch, and return the mean losses."""
        config, weights = self.config, list(self.policy.parameters())
        chance = np.random.default_rng([config.seed, iteration])
        keys = [draw_key(chance) for _ in range(config.batch)]
        grown = self.scenario.head_start * min(0.5 + 0.5 * iteration / config.curriculum, 1)
        head_starts = (grown * chance.uniform(*_HEAD_STARTS, config.batch)).astype(int)
        config = replace(config, ticks=math.ceil(config.ticks * min(0.5 + 0.25 * iteration / config.curriculum, 1)))
        forecast_at = int(chance.integers(config.ticks))
        task = self.scenario.task
        if config.scarce_share and iteration >= config.curriculum and chance.random() < config.scarce_share:
            head_starts = (head_starts * chance.uniform(1, 2)).astype(int)
            task = task._replace(supply=task.supply / chance.uniform(1, 2))
        if config.network.update_rate < 1:
            torch.manual_seed(int(chance.integers(2**31)) + self.processes.rank)
        mine = slice(self.processes.rank, None, self.processes.count)

        rollout = rollout_losses(self.policy, self._deal(keys[mine], head_starts[mine]), task, config, forecast_at)
        own = torch.autograd.grad(rollout.total.sum(), weights, materialize_grads=True)
        sums = torch.cat([*(gradient.flatten() for gradient in own), torch.stack(rollout).detach().sum(1)])
        means = self.processes.sum(sums) / config.batch
        *gradients, losses = means.split([*(weight.numel() for weight in weights), len(Losses._fields)])
        for weight, gradient in zip(weights, gradients, strict=True):
            weight.grad = gradient.view_as(weight)
        return dict(zip(Losses._fields, losses.tolist(), strict=True))

"""Train the NCA by backpropagating through the fire, in one process or in many under `torchrun`."""

import copy
import math
from contextlib import closing
from dataclasses import asdict, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from firegym.dealer import Dealer, draw_key
from firegym.scenario import Scenario, registered_scenario
from firegym.torch_fires import TorchFires
from firegym_agents.checkpoint import CHECKPOINT_FILE, load_checkpoint
from firegym_agents.folders import new_folder
from firegym_agents.learned import LearnedPolicy
from firegym_agents.progress import progress_bar
from firegym_agents.training.config import TrainConfig
from firegym_agents.training.descent import Descent, average_into
from firegym_agents.training.loss import Losses, rollout_losses
from firegym_agents.training.processes import Processes, joined
from firegym_agents.training.run import Run, validation_points
from firegym_agents.training.soap import Soap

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


def _start(config: TrainConfig) -> tuple[LearnedPolicy, dict[str, Any], dict[str, Tensor]]:
    if config.resume:
        return load_checkpoint(config.resume / CHECKPOINT_FILE)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(config.seed)
        policy = LearnedPolicy(config.network)
    stored = asdict(replace(config, scenario=config.scenario.absolute(), out=None))
    return policy, {"env_id": config.scenario.env, "config": stored}, {}


def train_by_gradient(config: TrainConfig) -> Path | None:
    """Run to the end, and return the run's folder (None in all processes but the first)."""
    arguments = config.scenario.arguments()
    scenario, _ = registered_scenario(config.scenario.env, **arguments)
    with joined(config.device) as processes:
        policy, notes, memory = processes.from_first(lambda: _start(config))
        learner = copy.deepcopy(policy.to(processes.device))  # `policy` is the running average of its weights
        trainer = Trainer(config, scenario, learner, processes)
        descent = Descent(learner.parameters(), config.rate, config.iterations, Soap)
        if config.resume:
            descent.restore(memory, notes["iteration"])
        if processes.rank:
            for iteration in range(descent.iteration, config.iterations):
                trainer.backward(iteration)
                descent.step()
            return None

        run, env_steps = Run(config.resume or new_folder(config.out, "train"), notes), notes.get("env_steps", 0)
        validate_at = validation_points(config.iterations) if config.validation_fires else set()
        with closing(run), progress_bar() as bar:
            task = bar.add_task(str(run.folder), total=config.iterations, completed=descent.iteration)
            run.save(policy, descent.iteration, env_steps, descent.tensors())
            while descent.iteration < config.iterations:
                losses = trainer.backward(descent.iteration)
                length = descent.step()
                average_into(policy, learner, descent.iteration)
                env_steps += round(losses.pop("ticks") * config.batch)
                run.log(env_steps, {f"loss/{name}": loss for name, loss in losses.items()} | {"gradient": length})
                if descent.iteration in validate_at:
                    scores = run.validate(policy, env_steps, config.validation_fires, arguments)
                    summary = f"cost {scores['cost']:.2f}, {scores['contained']:.0%} contained"
                    bar.update(task, description=f"{run.folder}: {summary}")
                if descent.iteration % config.interval == 0 or descent.iteration == config.iterations:
                    run.save(policy, descent.iteration, env_steps, descent.tensors())
                bar.advance(task)
        run.plot()
        return run.folder

"""Train the NCA by backpropagating through the fire, in one process or in many under `torchrun`."""

import copy
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from firegym.scenario import check_unwrapped
from firegym_agents.policies.checkpoint import CHECKPOINT_FILE, load_checkpoint
from firegym_agents.policies.learned import LearnedPolicy
from firegym_agents.training.backprop import Trainer
from firegym_agents.training.config import TrainConfig
from firegym_agents.training.descent import Descent, average_into
from firegym_agents.training.processes import joined
from firegym_agents.training.run import Run
from firegym_agents.training.soap import Soap


def _start(config: TrainConfig) -> tuple[LearnedPolicy, dict[str, Any], dict[str, Tensor]]:
    if config.resume:
        return load_checkpoint(config.resume / CHECKPOINT_FILE)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(config.seed)
        return LearnedPolicy(config.network), {}, {}


def train_by_gradient(config: TrainConfig, folder: Path | None) -> None:
    """Run to the end. Only the first process is given the run's folder, and writes."""
    scenario, _ = config.scenario.checked()
    check_unwrapped(config.scenario.env)
    with joined(config.device) as processes:
        policy, notes, memory = processes.from_first(lambda: _start(config))
        learner = copy.deepcopy(policy.to(processes.device))  # `policy` is the running average of its weights
        trainer = Trainer(config, scenario, learner, processes)
        descent = Descent(learner.parameters(), config.rate, config.iterations, Soap)
        if config.resume:
            descent.restore(memory, notes["iteration"])
        if folder is None:
            for iteration in range(descent.iteration, config.iterations):
                trainer.backward(iteration)
                descent.step()
            return

        with Run(folder, config, config.iterations, notes) as run:
            run.save(policy, descent.tensors())
            while descent.iteration < config.iterations:
                losses = trainer.backward(descent.iteration)
                length = descent.step()
                average_into(policy, learner, descent.iteration)
                env_steps = round(losses.pop("ticks") * config.batch)
                figures = {f"loss/{name}": loss for name, loss in losses.items()} | {"gradient": length}
                run.advance(policy, env_steps, figures)
                if run.checkpoint_due(config.interval):
                    run.save(policy, descent.tensors())
        run.plot()

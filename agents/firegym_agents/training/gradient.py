"""Train the NCA by backpropagating through the fire, in one process or in many under `torchrun`."""

import copy
from contextlib import closing
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from firegym.scenario import registered_scenario
from firegym_agents.commands.folders import new_folder
from firegym_agents.policies.checkpoint import CHECKPOINT_FILE, load_checkpoint
from firegym_agents.policies.learned import LearnedPolicy
from firegym_agents.progress import progress_bar
from firegym_agents.training.backprop import Trainer
from firegym_agents.training.config import TrainConfig
from firegym_agents.training.descent import Descent, average_into
from firegym_agents.training.processes import joined
from firegym_agents.training.run import Run, validation_points
from firegym_agents.training.soap import Soap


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

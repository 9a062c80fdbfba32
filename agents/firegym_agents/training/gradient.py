"""Train the NCA by backpropagating through the fire, in one process or in many under `torchrun`."""

import copy
from pathlib import Path

from firegym_agents.training.backprop import Trainer
from firegym_agents.training.config import TrainConfig
from firegym_agents.training.descent import Descent, average_into
from firegym_agents.training.processes import joined
from firegym_agents.training.run import Run, starting_point
from firegym_agents.training.soap import Soap


def train_by_gradient(config: TrainConfig, folder: Path | None) -> None:
    """Run to the end. Only the first process is given the run's folder, and writes."""
    scenarios = [scenario for scenario, _ in config.scenarios()]
    with joined(config.device) as processes:
        policy, notes, memory = processes.from_first(lambda: starting_point(config, config.network))
        learner = copy.deepcopy(policy.to(processes.device))  # `policy` is the running average of its weights
        trainer = Trainer(config, scenarios, learner, processes)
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

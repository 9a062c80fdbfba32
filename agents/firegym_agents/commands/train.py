"""`firegym train`."""

import math
import os
import shlex
from dataclasses import dataclass, replace
from pathlib import Path

from firegym_agents.commands.folders import job_folder
from firegym_agents.options import ScenarioOptions
from firegym_agents.training.config import TrainConfig, restored

MAX_ROLLOUT = 2**31  # cells × ticks that one process keeps for learning, at 40 bytes or more each


def train(config: TrainConfig) -> Path | None:
    """Train or resume as `firegym train` does, and return the run's folder."""
    if config.resume:
        return _train_in(config.resume, _stored_config(config.resume, config))
    _check_options_apply(config)
    _check_rollout(config)
    if int(os.environ.get("RANK", 0)):  # of torchrun's processes, only the first writes
        return _dispatch(config)
    with job_folder(config.out, "train") as folder:
        return _train_in(folder, replace(config, out=folder))


def _check_options_apply(config: TrainConfig) -> None:
    names, defaults = list(vars(config)), TrainConfig()
    unused = names[names.index("resume") + 1 : names.index("ppo")] if config.method == "ppo" else ["ppo"]
    if given := [f"--{name.replace('_', '-')}" for name in unused if getattr(config, name) != getattr(defaults, name)]:
        raise ValueError(f"--method {config.method} does not use {', '.join(given)} (PPO's options are --ppo.*)")


def _check_rollout(config: TrainConfig) -> None:
    from firegym.scenario import registered_scenario

    shape = registered_scenario(config.scenario.env, **config.scenario.arguments())[0].shape
    if config.method == "ppo":
        fires, ticks, options = config.ppo.envs, config.ppo.rollout, "--ppo.envs, --ppo.rollout"
    else:
        fires, ticks, options = config.batch // int(os.environ.get("WORLD_SIZE", 1)), config.ticks, "--batch, --ticks"
    if fires * ticks * math.prod(shape) > MAX_ROLLOUT:
        raise ValueError(
            f"{fires} fires of {shape[0]}×{shape[1]} cells for {ticks} ticks exceed a rollout's limit of "
            f"{MAX_ROLLOUT:,} cells × ticks: lower {options} or --size"
        )


def _stored_config(folder: Path, asked: TrainConfig) -> TrainConfig:
    """The configuration with which the run in `folder` goes on."""
    from firegym_agents.policies.checkpoint import CHECKPOINT_FILE, CURVE_FILE, load_checkpoint

    if replace(asked, resume=None, device="auto") != type(asked)():
        raise ValueError("--resume continues with the run's own configuration; only --device can go with it")
    if not (path := folder / CHECKPOINT_FILE).is_file():
        raise ValueError(f"there is no run to resume in {folder}: it holds no {CHECKPOINT_FILE}")
    _, notes, memory = load_checkpoint(path)
    if not (memory and {"env_id", "config", "iteration", "env_steps", "history"} <= notes.keys()):
        raise ValueError(f"{path} holds a policy, but not the state of a training run")
    try:
        stored = restored(TrainConfig(), notes["config"])
    except (AttributeError, TypeError, ValueError) as error:
        raise ValueError(f"{path} has a configuration that this firegym cannot continue: {error}") from error
    is_ppo = stored.method == "ppo"
    if is_ppo and (missing := vars(stored.ppo).keys() - notes["config"].get("ppo", {}).keys()):
        raise ValueError(f"{path} has a configuration that this firegym cannot continue: it lacks {sorted(missing)}")
    trained = notes["env_steps"] >= stored.ppo.steps if is_ppo else notes["iteration"] >= stored.iterations
    if trained and (not notes["history"] or (folder / CURVE_FILE).exists()):  # the curve is written last
        raise ValueError(f"the run in {folder} has finished, so there is nothing to resume")
    return replace(stored, resume=folder, device=stored.device if asked.device == "auto" else asked.device)


def _train_in(folder: Path, config: TrainConfig) -> Path | None:
    from firegym_agents.policies.checkpoint import CHECKPOINT_FILE

    try:
        return _dispatch(config)
    except (KeyboardInterrupt, OSError) as error:
        if (folder / CHECKPOINT_FILE).exists():
            error.add_note(f"Continue with: firegym train --resume {shlex.quote(str(folder))}")
        raise


def _dispatch(config: TrainConfig) -> Path | None:
    if config.method == "ppo":
        from firegym_agents.sb3 import train_ppo

        return train_ppo(config)
    from firegym_agents.training.gradient import train_by_gradient

    return train_by_gradient(config)


@dataclass(frozen=True)
class Train(TrainConfig):
    """Train an NCA, by backpropagating through the fire or with PPO."""

    def run(self) -> None:
        if folder := train(self):
            command = ["firegym", "benchmark", "--agents", str(folder), *ScenarioOptions.of_run(folder).flags()]
            print(f"Wrote {folder}. Score it with: {shlex.join(command)}")

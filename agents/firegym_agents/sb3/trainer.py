"""`firegym train --method ppo`: SB3's own PPO on the NCA, with a curriculum, checkpoints and resume."""

import copy
import math
from pathlib import Path
from typing import Any

import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import ConstantSchedule

from firegym_agents.policies.checkpoint import CHECKPOINT_FILE, load_checkpoint
from firegym_agents.sb3.policy import NcaPolicy
from firegym_agents.sb3.ppo import nca_ppo
from firegym_agents.sb3.vec_env import FireVecEnv
from firegym_agents.training.config import TrainConfig
from firegym_agents.training.descent import Descent, average_into
from firegym_agents.training.processes import joined
from firegym_agents.training.run import Run

_CURRICULUM = 60_000  # env steps over which the head start grows
_HEAD_STARTS = (0.7, 1.3)  # of the grown one
_WARM_UP = 4  # rollouts


def _learn_from_one_rollout(model: PPO, env: FireVecEnv, config: TrainConfig, iteration: int, done: float) -> None:
    """`done` is the share of the run that lies behind."""
    settings, (scenario, _) = config.ppo, config.scenario.checked()
    chance, rollout_steps = np.random.default_rng([config.seed, iteration]), settings.envs * settings.rollout
    grown = np.interp(iteration * rollout_steps, (0, _CURRICULUM), (settings.first_head_start, 1))
    env.set_attr("head_start", int(scenario.head_start * grown * chance.uniform(*_HEAD_STARTS)))
    model.lr_schedule = ConstantSchedule(settings.rate * min((iteration + 1) / _WARM_UP, 1, 2.05 - 2 * done))
    if iteration % settings.interval == 0:
        # After a checkpoint everything random starts afresh, so a resumed run needs nothing but weights and moments.
        model.set_random_seed(int(chance.integers(2**31)))
        model.set_env(env, force_reset=True)
        model.learn(0, reset_num_timesteps=False)  # resets the envs
        # The first episodes are cut short by turns, so that each minibatch holds fires of every age.
        env.native.elapsed_steps = np.arange(settings.envs) * settings.horizon // settings.envs
    model.learn(rollout_steps, log_interval=None, reset_num_timesteps=False)  # type: ignore[arg-type]


def _train(config: TrainConfig, folder: Path, device: torch.device) -> None:
    settings, (scenario, arguments) = config.ppo, config.scenario.checked()
    for_training = {
        "boundary_weight": settings.boundary * scenario.boundary_weight,
        "retardant_weight": settings.retardant * scenario.retardant_weight,
        "max_episode_steps": settings.horizon,
    }
    env = FireVecEnv(config.scenario.env, settings.envs, **arguments | for_training)
    model = nca_ppo(env, settings, seed=config.seed, device=device)
    model.set_logger(Logger(None, []))
    policy, rollout_steps = model.policy, settings.envs * settings.rollout
    assert isinstance(policy, NcaPolicy)
    iterations = math.ceil(settings.steps / rollout_steps)
    # PPO takes the steps itself. This only packs the actor, the critic and their moments for checkpoints.
    descent = Descent(policy.parameters(), settings.rate, iterations, lambda *_: policy.optimizer)
    notes: dict[str, Any] = {}
    average = copy.deepcopy(policy.actor)  # of the actor's weights; it is what is validated and exported
    if config.resume:
        average, notes, memory = load_checkpoint(config.resume / CHECKPOINT_FILE)
        average.to(device)
        descent.restore(memory, notes["iteration"])

    with Run(folder, config, iterations, notes) as run:
        run.save(average, descent.tensors())
        for iteration in range(run.iteration, iterations):
            _learn_from_one_rollout(model, env, config, iteration, iteration / iterations)
            average_into(average, policy.actor, iteration + 1)
            reward = model.rollout_buffer.rewards.mean()
            run.advance(average, rollout_steps, {**model.logger.name_to_value, "rollout/mean_reward": reward})
            if run.checkpoint_due(settings.interval):
                run.save(average, descent.tensors())
    run.plot()


def train_ppo(config: TrainConfig, folder: Path | None) -> None:
    """Run to the end, or resume to it. The policy file in `folder` holds the actor alone."""
    with joined(config.device) as processes:
        if processes.count > 1 or folder is None:
            raise ValueError("PPO trains in one process; torchrun is for --method gradient")
        _train(config, folder, processes.device)

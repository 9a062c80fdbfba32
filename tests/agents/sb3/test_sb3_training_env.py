"""What the NCA's policy and buffer take from the env that they are trained on."""

import gymnasium as gym
import numpy as np
import pytest
import torch
from stable_baselines3 import A2C, PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecFrameStack, VecMonitor, VecNormalize

from firegym import Scenario
from firegym_agents.sb3 import FireVecEnv, NcaPolicy, nca_ppo
from firegym_agents.training.ppo_settings import PpoSettings

OTHER = {"supply": 6.0, "burned_weight": 0.05, "retardant_weight": 0.2}


def small_env(**arguments):
    return FireVecEnv(n_envs=2, size=16, **arguments)


@pytest.mark.parametrize("credit", ["cell", "map"])
def test_a_loaded_model_learns_as_one_that_was_made_for_the_env(credit, tmp_path):
    settings = PpoSettings(credit=credit, rollout=4)
    nca_ppo(small_env(), settings, seed=0).save(tmp_path / "model")
    loaded = PPO.load(tmp_path / "model", VecMonitor(small_env(**OTHER)))
    loaded.set_random_seed(1)
    loaded.learn(16)
    made = nca_ppo(small_env(**OTHER), settings, seed=0)
    made.set_random_seed(1)
    np.testing.assert_array_equal(loaded.policy.parameters_to_vector(), made.learn(16).policy.parameters_to_vector())
    loaded.save(tmp_path / "model")
    assert PPO.load(tmp_path / "model").policy.drops == made.policy.drops


def test_a_scenario_that_is_replaced_between_rollouts_counts_but_given_arguments_stay():
    env = make_vec_env("firegym:FireLine-v0", 2, env_kwargs={"size": 16})
    model = nca_ppo(env, n_steps=2, policy_kwargs={"drops": 3.0}).learn(4)
    for single in env.envs:
        single.unwrapped.scenario = Scenario(size=16, **OTHER)
    model.learn(4)
    assert model.rollout_buffer.scenario.retardant_weight == 0.2
    assert (model.policy.drops, model.policy.front_cost) == (3, 5)


@pytest.mark.parametrize(
    ("use", "wrapper"),
    [
        (lambda: nca_ppo(VecMonitor(VecNormalize(small_env()))), "VecNormalize"),
        (lambda: nca_ppo(VecNormalize(small_env(), norm_obs=False)), "VecNormalize"),
        (lambda: A2C(NcaPolicy, VecNormalize(small_env())).learn(2), "VecNormalize"),
        (lambda: A2C(NcaPolicy, VecFrameStack(small_env(), 2, "first")).learn(2), "VecFrameStack"),
    ],
)
def test_wrappers_that_change_what_the_planes_mean_are_refused(use, wrapper):
    with pytest.raises(ValueError, match=wrapper):
        use()


def test_further_planes_change_nothing():
    def with_a_plane_more(env):
        space = gym.spaces.Box(-1, 1, (11, 16, 16))
        return gym.wrappers.TransformObservation(env, lambda planes: np.concatenate([planes, planes[:1]]), space)

    def trained(wrapper):
        env = make_vec_env("firegym:FireLine-v0", 2, env_kwargs={"size": 16}, wrapper_class=wrapper)
        model = nca_ppo(env, n_steps=4, seed=0).learn(8)
        return model.policy.parameters_to_vector(), model.predict(env.reset())[0]

    np.testing.assert_equal(trained(with_a_plane_more), trained(None))


def bytes_held(thing, counted):
    """Of all arrays and tensors that can be reached from `thing`, with each storage counted once."""
    if isinstance(thing, torch.Tensor):
        counted[thing.untyped_storage().data_ptr()] = thing.untyped_storage().nbytes()
    elif isinstance(thing, np.ndarray):
        counted[id(thing)] = thing.nbytes if thing.base is None else bytes_held(thing.base, {})
    elif isinstance(thing, list | tuple):
        for part in thing:
            bytes_held(part, counted)
    elif type(thing).__module__.startswith("firegym"):
        bytes_held(list(vars(thing).values()), counted)
    return sum(counted.values())


def test_a_full_buffer_holds_far_less_than_the_observations_that_sb3s_would():
    env = FireVecEnv(n_envs=16)
    buffer = nca_ppo(env, seed=0).learn(1).rollout_buffer
    assert buffer.full and len(buffer.ticks) == buffer.buffer_size
    senses = sum(tick.percepts.senses.nbytes for tick in buffer.ticks)
    assert 0 < senses < bytes_held(buffer, {}) < buffer.buffer_size * env.reset().nbytes / 2

"""Promises that span the front ends, or that guard against a habit of a library."""

import copy
import pickle
from dataclasses import replace
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest
import stress_steps

import firegym
from firegym import Scenario, TorchEnv
from firegym.episodes.sampler import EpisodeSampler
from firegym_agents.sb3 import FireVecEnv

SHORT = {"size": 16, "supply": 1e3, "dose_rate": 1.0}
ALL_ON = np.ones((2, 16, 16), np.float32)
BATCHES = {
    "vector": lambda **arguments: gym.make_vec("FireLine-v0", 2, **SHORT | arguments),
    "torch": lambda **arguments: TorchEnv("FireLine-v0", 2, **SHORT | arguments),
    "torch with fixed shapes": lambda **arguments: TorchEnv("FireLine-v0", 2, fixed_shapes=True, **SHORT | arguments),
}

every_batch = pytest.mark.parametrize("make", BATCHES.values(), ids=BATCHES)
every_clone = pytest.mark.parametrize(
    "clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))], ids=["copy", "pickle"]
)


def assert_continue_alike(envs, twin):
    for _ in range(12):
        for ours, theirs in zip(envs.step(0.01 * ALL_ON)[:3], twin.step(0.01 * ALL_ON)[:3], strict=True):
            np.testing.assert_array_equal(ours, theirs)


@every_clone
@pytest.mark.parametrize("name", ["torch", "torch with fixed shapes"])
def test_a_copy_of_a_torch_env_continues_identically_through_resets(name, clone):
    envs = BATCHES[name](max_episode_steps=3)
    envs.reset(seed=0)
    envs.step(ALL_ON)
    assert_continue_alike(envs, clone(envs))


@every_clone
def test_a_copy_of_sb3s_batch_continues_identically_through_resets(clone):
    envs = FireVecEnv(n_envs=2, max_episode_steps=3, **SHORT)
    envs.reset()
    envs.step(ALL_ON)
    assert_continue_alike(envs, clone(envs))


@every_batch
def test_a_time_limit_never_terminates_costs_nothing_and_hides_no_fire_going_out(make):
    def ending(limit):
        envs, rewards = make(max_episode_steps=limit), []
        envs.reset(seed=0)
        while True:
            _, reward, terminated, truncated, _ = envs.step(ALL_ON)
            rewards.append(float(reward[0]))
            if terminated[0] or truncated[0]:
                return rewards, bool(terminated[0])

    rewards, terminated = ending(100)
    assert terminated
    assert ending(len(rewards)) == (rewards, True)
    assert ending(len(rewards) - 1) == (rewards[:-1], False)


@every_batch
def test_a_seeds_bits_above_32_count(make):
    low, high = make().reset(seed=[5, 5 + 2**32])[0]
    assert not np.array_equal(low, high)
    np.testing.assert_allclose(high, gym.make("FireLine-v0", **SHORT).reset(seed=5 + 2**32)[0], atol=1e-6)


@pytest.mark.parametrize("draw", [7, 2**63 + 7])
def test_no_draw_of_a_generator_starts_a_numbered_fire(draw):
    sampler = EpisodeSampler(Scenario(size=16))
    generators = [SimpleNamespace(bit_generator=SimpleNamespace(random_raw=lambda: draw))]
    assert not np.array_equal(sampler.reset(generators).planes, sampler.reset(generators, {"fire": 7}).planes)


@pytest.mark.parametrize("front_end", stress_steps.FRONT_ENDS)
def test_extreme_actions_and_arguments_stay_within_the_spaces(front_end, monkeypatch):
    monkeypatch.setattr(stress_steps, "CELLS_A_BATCH", 2**12)
    assert all(stress_steps.Case(front_end, seed, stress_steps.SMALL, extreme=0.5).play(8) for seed in range(5))


@every_batch
def test_a_new_scenario_changes_the_task_at_once_and_the_fires_from_the_next_episode(make):
    envs, twin = make(max_episode_steps=2, head_start=16), make(max_episode_steps=2, head_start=0, supply=0.5)
    envs.reset(seed=0)
    twin.reset(seed=0)
    envs.scenario = replace(envs.scenario, head_start=0)
    envs.supply = 0.5
    assert (envs.head_start, envs.scenario.supply) == (0, 0.5)
    np.testing.assert_allclose(envs.step(ALL_ON)[4]["retardant"], 0.5)
    twin.step(ALL_ON)
    envs.step(ALL_ON)
    twin.step(ALL_ON)
    assert_continue_alike(envs, twin)
    for name, bad, cause in [
        ("size", 17, "spaces cannot change"),
        ("supply", -1, "supply"),
        ("scenario", 3, "Scenario"),
    ]:
        with pytest.raises(ValueError, match=cause):
            setattr(envs, name, bad)


def test_the_supply_can_be_set_on_a_single_env_and_on_sb3s_batch():
    env, envs = gym.make("FireLine-v0", **SHORT), FireVecEnv(n_envs=2, **SHORT)
    env.reset(seed=0)
    envs.reset()
    env.unwrapped.scenario = replace(env.unwrapped.scenario, supply=0.25)
    envs.set_attr("supply", 0.5)
    assert env.step(ALL_ON[0])[4]["retardant"] == pytest.approx(0.25)
    env.set_wrapper_attr("supply", 1)
    assert env.step(ALL_ON[0])[4]["retardant"] == pytest.approx(1.25)
    assert [info["retardant"] for info in envs.step(ALL_ON)[3]] == pytest.approx(envs.get_attr("supply")) == [0.5, 0.5]


@every_batch
def test_further_planes_are_observed_after_the_usual_ones(make):
    envs, usual = make(extra_channels=["worth", "rate_factor"]), make()
    seen = [(env.reset(seed=0)[0], env.step(ALL_ON)[0]) for env in (envs, usual)]
    for more, fewer in zip(*seen, strict=True):
        np.testing.assert_array_equal(more[:, :10], fewer)
        np.testing.assert_allclose(more[:, 10] / (more[:, 10] + 4), fewer[:, firegym.CHANNELS.index("value")])
        assert (more[:, 11] == 1).all() and envs.single_observation_space.contains(np.asarray(more[0]))

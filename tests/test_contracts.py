"""Promises that span the front ends, or that guard against a habit of a library."""

import copy
import pickle
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest
import stress_steps
import torch

import firegym
from firegym import Scenario, TorchEnv
from firegym.dealer import Dealer
from firegym_agents.sb3 import FireVecEnv, nca_ppo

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
def test_no_draw_of_a_generator_deals_a_numbered_fire(draw):
    dealer, generator = (
        Dealer(Scenario(size=16)),
        SimpleNamespace(bit_generator=SimpleNamespace(random_raw=lambda: draw)),
    )
    assert not np.array_equal(dealer.start([generator]).planes, dealer.numbered([7]).planes)


def test_the_rollout_buffer_of_our_ppo_is_far_below_the_gigabytes_of_sb3s_default():
    buffer = nca_ppo(FireVecEnv(n_envs=16)).rollout_buffer
    held = sum(part.nbytes for part in vars(buffer).values() if isinstance(part, np.ndarray | torch.Tensor))
    assert 0 < held < 2**28


def test_a_cached_kernel_follows_a_change_in_another_file(tmp_path):
    package = tmp_path / "firegym"
    shutil.copytree(Path(firegym.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    (package / "outer.py").write_text(
        "from firegym.inner import inner\nfrom firegym.jit import kernel\n@kernel\ndef outer(): return inner()"
    )
    for answer in ("1", "22"):
        (package / "inner.py").write_text(f"from firegym.jit import compiled\n@compiled\ndef inner(): return {answer}")
        command = [sys.executable, "-c", "from firegym.outer import outer; print(outer())"]
        assert subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout.strip() == answer


@pytest.mark.parametrize("front_end", stress_steps.FRONT_ENDS)
def test_extreme_actions_and_arguments_stay_within_the_spaces(front_end, monkeypatch):
    monkeypatch.setattr(stress_steps, "CELLS_A_BATCH", 2**12)
    assert all(stress_steps.Case(front_end, seed, stress_steps.SMALL, extreme=0.5).play(8) for seed in range(5))

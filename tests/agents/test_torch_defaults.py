"""The agents give the same results whatever default dtype and device torch has been given."""

import subprocess
import sys
from contextlib import contextmanager

import gymnasium as gym
import numpy as np
import pytest
import torch
from stable_baselines3 import PPO

from firegym_agents import AGENTS, Architecture, ScenarioOptions, TrainConfig, load, train
from firegym_agents.nca import NCA, mlp
from firegym_agents.policies.checkpoint import load_checkpoint
from firegym_agents.sb3 import FireVecEnv, nca_ppo
from firegym_agents.training.ppo_settings import PpoSettings


@contextmanager
def in_float64():
    torch.set_default_dtype(torch.float64)
    try:
        yield
        assert torch.get_default_dtype() == torch.float64
    finally:
        torch.set_default_dtype(torch.float32)


other_defaults = pytest.mark.parametrize("defaults", [in_float64, lambda: torch.device("meta")], ids=["f64", "meta"])


@other_defaults
@pytest.mark.parametrize("name", AGENTS)
def test_load_and_predict(name, defaults):
    observation = gym.make("FireLine-v0", size=16).reset(seed=0)[0]

    def two_ticks():
        agent = load(name)
        action, state = agent.predict(observation, agent.predict(observation)[1], episode_start=False)
        return action, state, agent.read(state)

    usual = two_ticks()
    with defaults():
        np.testing.assert_equal(two_ticks(), usual)


@other_defaults
@pytest.mark.parametrize("credit", ["cell", "map"])
def test_the_sb3_policy(credit, defaults, tmp_path):
    def trained():
        env = FireVecEnv(n_envs=2, size=16)
        nca_ppo(env, PpoSettings(credit=credit, rollout=3), seed=0, device="cpu").learn(6).save(tmp_path / "model")
        model = PPO.load(tmp_path / "model", device="cpu")
        return model.policy.parameters_to_vector(), model.predict(env.reset())[0]

    usual = trained()
    with defaults():
        np.testing.assert_equal(trained(), usual)


@other_defaults
@pytest.mark.parametrize(
    "options",
    [
        {"iterations": 2, "batch": 1, "ticks": 4, "network": Architecture(depth=2)},
        {"method": "ppo", "ppo": PpoSettings(steps=8, envs=2, rollout=2)},
    ],
    ids=["gradient", "ppo"],
)
def test_train(options, defaults, tmp_path):
    def trained(folder):
        train(TrainConfig(scenario=ScenarioOptions(size=16), device="cpu", validation_fires=0, out=folder, **options))
        return load_checkpoint(folder / "checkpoint.safetensors")[2]

    usual = trained(tmp_path / "usual")
    with defaults():
        other = trained(tmp_path / "other")
    torch.testing.assert_close(other, usual, rtol=0, atol=0)


def test_a_general_automaton_follows_the_defaults_like_any_layer():
    with in_float64():
        assert NCA(mlp(12, 8, 3))(torch.rand(1, 3, 4, 4)).dtype == torch.float64


SET_BEFORE_THE_IMPORT = """
import sys, torch
torch.set_default_dtype(torch.float64)
torch.set_default_device("meta")
import firegym_agents.sb3
ours = [vars(module) for name, module in sys.modules.items() if name.startswith("firegym_agents")]
print({(it.dtype, it.device.type) for names in ours for it in names.values() if isinstance(it, torch.Tensor)})
"""


def test_defaults_that_are_set_before_the_import_reach_no_constant():
    printed = subprocess.run([sys.executable, "-c", SET_BEFORE_THE_IMPORT], capture_output=True, text=True, check=True)
    assert printed.stdout == "{(torch.float32, 'cpu')}\n"

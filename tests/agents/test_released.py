"""What 0.1.0 wrote still opens. `released/make.py` wrote the files, and the actions that 0.1.0 took from them."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from stable_baselines3 import PPO

from firegym_agents import ScenarioOptions, TrainConfig, load, train
from firegym_agents.policies.checkpoint import load_checkpoint
from firegym_agents.sb3 import FireVecEnv

RELEASED = Path(__file__).parent / "released"


def assert_acts_as_it_did(agent, name):
    with np.load(RELEASED / "actions.npz") as stored:
        observation, wanted = stored["observation"], stored[name]
    state = agent.predict(observation, deterministic=True)[1]
    assert wanted.any()
    asked = agent.predict(observation, state, deterministic=True)[0].clip(0)  # -1 and 0 both ask for nothing
    np.testing.assert_allclose(asked, wanted, rtol=1e-3, atol=1e-6)


@pytest.mark.parametrize("name", ["gradient-run", "ppo-run", "nca.safetensors", "ppo.safetensors", "hand-tuned.json"])
def test_a_stored_agent_acts_as_it_did(name):
    assert_acts_as_it_did(load(RELEASED / name), name)


def test_an_sb3_model_acts_as_it_did_and_learns_on_with_the_envs_weights():
    model = PPO.load(RELEASED / "model.zip", FireVecEnv(n_envs=2, size=16, retardant_weight=0.5), device="cpu")
    assert_acts_as_it_did(model, "model.zip")
    before = model.policy.parameters_to_vector()
    assert (model.learn(4).policy.parameters_to_vector() != before).any()
    assert model.rollout_buffer.scenario.retardant_weight == 0.5


@pytest.mark.parametrize("name", ["gradient-run", "ppo-run"])
def test_an_unfinished_run_goes_on_from_its_weights(name, tmp_path):
    folder = shutil.copytree(RELEASED / name, tmp_path / name)
    assert ScenarioOptions.of_run(folder) == ScenarioOptions(size=16)
    _, earlier, before = load_checkpoint(folder / "checkpoint.safetensors")
    _, notes, after = load_checkpoint(train(TrainConfig(resume=folder)) / "checkpoint.safetensors")
    assert (earlier["iteration"], notes["iteration"]) == (2, 3) and notes["history"][:-1] == earlier["history"]
    assert after["0.step"] == before["0.step"] + 1
    # One step is far shorter than the weights that the stored run had reached.
    moved = torch.cat([(after[key] - before[key]).flatten() for key in before if key.endswith(".weight")])
    assert 0 < moved.abs().max() < 0.05

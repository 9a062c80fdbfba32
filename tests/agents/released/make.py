"""Write the files of this folder. Run it in an empty folder, with firegym 0.1.0 installed."""

import shutil
from contextlib import suppress
from pathlib import Path
from unittest.mock import patch

import numpy as np

import firegym_agents
from firegym_agents import Architecture, ScenarioOptions, TrainConfig, load, train
from firegym_agents.sb3 import FireVecEnv, nca_ppo
from firegym_agents.training.ppo_settings import PpoSettings
from firegym_agents.training.run import Run

save = Run.save


def save_and_stop(run, policy, iteration, *rest):
    save(run, policy, iteration, *rest)
    if iteration == 2:
        raise KeyboardInterrupt


shared = {"scenario": ScenarioOptions(size=16), "device": "cpu", "validation_fires": 1}
network = Architecture(hidden=1, width=4, reach=2, burning_sleep=True, remember=False)
ppo = PpoSettings(steps=12, envs=2, rollout=2, interval=2, network=network)
gradient = {"iterations": 3, "batch": 1, "ticks": 4, "interval": 2, "network": Architecture(hidden=1, width=4)}
for name, options in {"gradient": gradient, "ppo": {"method": "ppo", "ppo": ppo}}.items():
    with patch.object(Run, "save", save_and_stop), suppress(KeyboardInterrupt):
        train(TrainConfig(out=Path(f"{name}-run"), **shared, **options))
for name in ("nca.safetensors", "ppo.safetensors", "hand-tuned.json"):
    shutil.copyfile(Path(firegym_agents.__file__).parent / "weights" / name, name)

env = FireVecEnv(n_envs=2, size=16, head_start=64)
model = nca_ppo(env, ppo, seed=0)
model.save("model.zip")

observation = env.reset()[0]
stored = ("gradient-run", "ppo-run", "nca.safetensors", "ppo.safetensors", "hand-tuned.json")
actions = {}
for name, agent in ({name: load(name) for name in stored} | {"model.zip": model}).items():
    state = agent.predict(observation, deterministic=True)[1]
    actions[name] = agent.predict(observation, state, deterministic=True)[0]
np.savez_compressed("actions.npz", observation=observation, **actions)

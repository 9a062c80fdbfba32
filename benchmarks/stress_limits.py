"""Play the largest map with `nca` in each front end, under a cap on memory. Linux only.

python benchmarks/stress_limits.py
"""

import multiprocessing
import resource
import time
from concurrent.futures import ProcessPoolExecutor

import gymnasium as gym
import numpy as np
import torch

from firegym import CHANNELS, TorchEnv
from firegym.scenario import MAX_SIDE
from firegym_agents import load

CAP = 16 * 2**30  # bytes of address space
FRONT_ENDS = {
    "gym.make": lambda: gym.make("FireLine-v0", size=MAX_SIDE, render_mode="rgb_array", disable_env_checker=True),
    "gym.make_vec": lambda: gym.make_vec("FireLine-v0", 1, size=MAX_SIDE, render_mode="rgb_array"),
    "TorchEnv": lambda: TorchEnv("FireLine-v0", 1, size=MAX_SIDE),
}


def play(name: str) -> str:
    resource.setrlimit(resource.RLIMIT_AS, (CAP, CAP))
    torch.set_num_threads(1)
    agent, state, seconds = load("nca"), None, {}

    def timed(part, call, *arguments, **options):
        start = time.process_time()
        result = call(*arguments, **options)
        seconds[part] = time.process_time() - start
        return result

    env = timed("make", FRONT_ENDS[name])
    observation, before = timed("reset", env.reset, seed=0)
    for _ in range(3):
        action, state = timed("predict", agent.predict, np.asarray(observation), state)
        observation, _, _, _, info = timed("step", env.step, action)
    assert info["burned"] > before["burned"] and info["retardant"] > 0
    assert observation.shape[-3:] == (len(CHANNELS), MAX_SIDE, MAX_SIDE)
    assert observation.min() >= -1 and observation.max() <= 1
    if hasattr(env, "render"):
        assert np.ptp(timed("render", env.render)) > 0
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    return f"{name}: {', '.join(f'{part} {spent:.2f} s' for part, spent in seconds.items())}; {peak:.1f} GiB at most"


if __name__ == "__main__":
    for name in FRONT_ENDS:
        with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as alone:
            print(alone.submit(play, name).result(), flush=True)

"""Time the agents and the trainers beside an earlier commit's, on every core. The two take turns.

    python benchmarks/agent_speed.py

Each side runs this file in a process of its own, with the earlier commit's weights. `predict` is given the same
observations on both sides, from episodes of that `nca`.
"""

import contextlib
import io
import json
import os
import statistics
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import gymnasium as gym
import numpy as np
import torch
import tyro
from safetensors import safe_open

import firegym_agents
from firegym_agents import ScenarioOptions, TrainConfig, load, train

ROOT = Path(__file__).resolve().parents[1]
WEIGHTS = Path("agents/firegym_agents/weights")
PLACES = {"64×64": ("FireLine-v0", 64), "Multi, 90×70": ("FireLineMulti-v0", (90, 70))}
Job = Callable[[Path], tuple[float, float]]  # given the earlier commit's folder: how many steps, in how many seconds


def record(earlier: Path) -> None:
    """64 fires in each place, at six moments."""
    agent = load(earlier / WEIGHTS / "nca.safetensors")
    for number, (env_id, size) in enumerate(PLACES.values()):
        envs, state, moments = gym.make_vec(env_id, 64, size=size), None, []
        observations, _ = envs.reset(seed=0)
        for tick in range(48):
            actions, state = agent.predict(observations, state)
            if tick % 8 == 0:
                moments.append((observations, state))
            observations = envs.step(actions)[0]
        np.savez(earlier / f"{number}.npz", *map(np.stack, zip(*moments, strict=True)))


@cache
def recorded(earlier: Path, place: int) -> tuple[np.ndarray, ...]:
    return tuple(np.load(earlier / f"{place}.npz").values())


def predict(earlier: Path, place: int, batched: bool) -> tuple[float, float]:
    agent, seconds = load(earlier / WEIGHTS / "nca.safetensors"), 0.0
    observations, states = recorded(earlier, place)
    for moment in zip(observations, states, strict=True):
        for given in [moment] if batched else zip(*moment, strict=True):
            observation, state = map(np.copy, given)  # as fresh in the cache as an env leaves them
            start = time.perf_counter()
            agent.predict(observation, state)
            seconds += time.perf_counter() - start
    return observations.shape[0] * observations.shape[1], seconds


def training(earlier: Path, place: int, **options: object) -> tuple[float, float]:
    """A whole run, with its first and last checkpoint."""
    env_id, size = list(PLACES.values())[place]
    scenario = ScenarioOptions(env_id, size=(size,) if isinstance(size, int) else size)
    if "steps" in options:
        network = load(earlier / WEIGHTS / "ppo.safetensors").policy.architecture
        options = {"method": "ppo", "ppo": type(TrainConfig().ppo)(**options, network=network)}
    else:
        network = replace(load(earlier / WEIGHTS / "nca.safetensors").policy.architecture, width=32)  # 0.1.0's default
        options |= {"network": network, "batch": 8}
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        train(TrainConfig(scenario=scenario, device="cpu", validation_fires=0, out=Path(folder), **options))
        seconds = time.perf_counter() - start
        with safe_open(Path(folder) / "policy.safetensors", "np") as file:
            return int(file.metadata()["env_steps"]), seconds


def benchmark_command(earlier: Path) -> tuple[float, float]:
    tuned, *trained = (
        str(earlier / WEIGHTS / name) for name in ("hand-tuned.json", "ppo.safetensors", "nca.safetensors")
    )
    with tempfile.TemporaryDirectory() as folder:
        words = [
            "benchmark",
            "--agents",
            "none",
            "spray",
            "hand",
            tuned,
            *trained,
            "--reference",
            tuned,
            "--out",
            folder,
        ]
        start = time.perf_counter()
        subprocess.run([sys.executable, "-m", "firegym_agents", *words], check=True, capture_output=True)
        return 1, time.perf_counter() - start


def scoring(earlier: Path) -> tuple[float, float]:
    """The command's work, without its imports and pictures."""
    agents = [*map(load, ["none", "spray", "hand", *(earlier / WEIGHTS).iterdir()])]
    start = time.perf_counter()
    for agent in agents:
        firegym_agents.evaluate(agent)
    return 1, time.perf_counter() - start


def population(earlier: Path, place: int) -> tuple[float, float]:
    env_id, size = list(PLACES.values())[place]
    policy = load(earlier / WEIGHTS / "nca.safetensors").policy
    weights = torch.nn.utils.parameters_to_vector(policy.parameters()).detach().numpy()
    weights = weights + np.random.default_rng(0).normal(0, 0.003, (32, len(weights)))
    start = time.perf_counter()
    outcomes = firegym_agents.evaluate_population(policy, weights, env_id, fires=8, size=size)
    return outcomes.length.sum(), time.perf_counter() - start


JOBS: dict[str, Job] = {
    f"{name}, {where}": partial(job, place=place)
    for name, job in {
        "`predict`, one observation": partial(predict, batched=False),
        "`predict`, a batch of 64": partial(predict, batched=True),
        "Gradient training": partial(training, iterations=32, curriculum=1),
        "PPO training": partial(training, steps=20_000),
        "A population of 32": population,
    }.items()
    for place, where in enumerate(PLACES)
} | {"`firegym benchmark`": benchmark_command, "Its scoring alone": scoring}


def serve(earlier: Path) -> None:
    for line in sys.stdin:
        job = JOBS[json.loads(line)]
        if getattr(job, "func", None) is population and not hasattr(firegym_agents, "evaluate_population"):
            steps, seconds = 0.0, 1.0
        else:
            with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
                steps, seconds = job(earlier)
        print(steps / seconds, flush=True)


def main(commit: str = "ed3f752", rounds: int = 3, only: str = "") -> None:
    """Args:
    rounds: The median counts. One more comes first, in which both sides compile.
    only: Time just the rows whose name holds this.
    """
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        earlier = Path(folder)
        archive = subprocess.run(["git", "archive", commit], cwd=ROOT, check=True, capture_output=True).stdout
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(earlier, filter="data")
        record(earlier)

        def start(root: Path) -> subprocess.Popen:
            paths = {"PYTHONPATH": f"{root}{os.pathsep}{root / 'agents'}", "FIREGYM_EARLIER": folder}
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
            return stack.enter_context(
                subprocess.Popen([sys.executable, __file__], cwd=root, env=os.environ | paths, **pipes)
            )

        def rate(side: subprocess.Popen, name: str) -> float:
            print(json.dumps(name), file=side.stdin, flush=True)
            return float(side.stdout.readline())

        sides = start(earlier), start(ROOT)
        print(f"| Steps a second | `{commit}` | Now | Ratio |\n|---|--:|--:|--:|")
        for name in (name for name in JOBS if only in name):
            _, *found = ([rate(side, name) for side in sides] for _ in range(rounds + 1))
            before, now = map(statistics.median, zip(*found, strict=True))
            shown = [f"{each:,.0f}" if each > 1 else f"{1 / each:.1f} s" if each else "" for each in (before, now)]
            print(f"| {name} | {' | '.join(shown)} | {f'{now / before:.1f}×' if before else ''} |", flush=True)


if __name__ == "__main__":
    if "FIREGYM_EARLIER" in os.environ:
        serve(Path(os.environ["FIREGYM_EARLIER"]))
    else:
        tyro.cli(main)

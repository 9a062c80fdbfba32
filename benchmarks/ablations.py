"""Train variants of the NCA on equal budgets, each on one core, and score them on benchmark fires.

python benchmarks/ablations.py
"""

import multiprocessing
import os
import statistics
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import torch
import tyro

from firegym_agents import evaluate, load
from firegym_agents.commands.train import train
from firegym_agents.policies.architecture import Architecture
from firegym_agents.training.config import TrainConfig

VARIANTS = {
    "The default: bids, two updates a tick, nothing kept between ticks": Architecture(),
    "Memory between ticks": Architecture(remember=True),
    "One update a tick": Architecture(updates=1),
    "Four updates a tick": Architecture(updates=4),
    "Plain requests in place of bids": Architecture(bids=False),
}


def score(network: Architecture, seed: int, iterations: int, fires: int) -> tuple[float, float, float]:
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as folder:
        budget = {
            "iterations": iterations,
            "curriculum": iterations // 3,
            "batch": 8,
            "rate": 0.003,
            "validation_fires": 0,
        }
        train(TrainConfig(network=network, seed=seed, device="cpu", out=Path(folder), **budget))
        outcomes = evaluate(load(folder), fires=fires)
    return outcomes.cost.mean(), statistics.median(outcomes.cost), outcomes.contained.mean()


def main(iterations: int = 450, seeds: int = 3, fires: int = 512, workers: int = 2) -> None:
    os.environ["NUMBA_NUM_THREADS"] = "1"
    with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn")) as pool:
        runs = [
            [pool.submit(score, net, seed, iterations, fires) for net in VARIANTS.values()] for seed in range(seeds)
        ]
        print("| Variant | Mean cost, by seed | Median | Contained |\n|---|--:|--:|--:|")
        for name, by_seed in zip(VARIANTS, zip(*runs, strict=True), strict=True):
            *costs, contained = zip(*(run.result() for run in by_seed), strict=True)
            cells = [", ".join(f"{cost:.2f}" for cost in each) for each in costs]
            print(f"| {name} | {' | '.join(cells)} | {statistics.mean(contained):.0%} |", flush=True)


if __name__ == "__main__":
    tyro.cli(main)

"""Profile the gradient trainer on the shipped NCA, at the default configuration.

python benchmarks/training.py
"""

import resource
import time
from collections import Counter

import torch

from firegym import Scenario
from firegym_agents.policies.architecture import Architecture
from firegym_agents.policies.catalogue import load_policy
from firegym_agents.policies.learned import LearnedPolicy
from firegym_agents.training.backprop import Trainer
from firegym_agents.training.config import TrainConfig
from firegym_agents.training.processes import Processes

CPU = torch.device("cpu")
LATE = 1000  # an iteration past the curriculum
KINDS = {
    "the fire, forward and backward": ("_Fused", "_FusedBackward"),
    "matrix products": ("aten::mm", "aten::addmm"),
    "gathering and copying cells": ("aten::index", "aten::gather", "aten::scatter", "aten::cat", "aten::copy_"),
}


def main() -> None:
    torch.set_num_threads(1)
    trainer = Trainer(TrainConfig(), Scenario(), load_policy("nca"), Processes(CPU))
    trainer.backward(LATE)
    start = time.perf_counter()
    steps = sum(trainer.backward(LATE + n)["ticks"] * trainer.config.batch for n in range(8))
    seconds = time.perf_counter() - start
    print(f"{steps / seconds:,.0f} trained env steps a second, {seconds / 8:.2f} s an iteration")

    long = Trainer(TrainConfig(ticks=256), Scenario(size=128), LearnedPolicy(Architecture()), Processes(CPU))
    long.backward(LATE)  # untrained, so that the fires stay large
    print(
        f"256 ticks at 128×128, batch 8: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.1f} GiB at most"
    )

    with torch.profiler.profile() as profile:
        trainer.backward(LATE)
    spent: Counter[str] = Counter()
    for event in profile.key_averages():
        kind = next((kind for kind, names in KINDS.items() if event.key.startswith(names)), "other small operations")
        spent[kind] += event.self_cpu_time_total
    print("Time inside torch:", ", ".join(f"{kind} {time / spent.total():.0%}" for kind, time in spent.most_common()))


if __name__ == "__main__":
    main()

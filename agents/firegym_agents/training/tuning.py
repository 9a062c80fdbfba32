"""Fit the hand rule's gains with CMA-ES, a black-box optimiser."""

import json
import warnings
from dataclasses import asdict, astuple
from pathlib import Path
from typing import Any

import numpy as np

from firegym.io.files import write_atomically
from firegym.scenario import registered_spec
from firegym_agents.policies.agent import CellAgent
from firegym_agents.policies.hand import Gains, HandPolicy
from firegym_agents.progress import progress_bar
from firegym_agents.scoring.evaluation import FIRST_VALIDATION_FIRE, evaluate, evaluate_population

_FIRST_TUNING_FIRE = 2 * FIRST_VALIDATION_FIRE


def _gains(logarithms: np.ndarray) -> Gains:
    return Gains(*(float(f"{gain:.4g}") for gain in np.exp(logarithms)))


def _mean_costs(candidates: list[Gains], env_id: str, fires: range, **arguments: Any) -> list[float]:
    if registered_spec(env_id).additional_wrappers:
        return [evaluate(CellAgent(HandPolicy(gains)), env_id, fires, **arguments).cost.mean() for gains in candidates]
    return (
        evaluate_population(HandPolicy(), [*map(astuple, candidates)], env_id, fires, **arguments).cost.mean(1).tolist()
    )


def tune(path: Path, env_id: str, generations: int, population: int, fires: int, seed: int, **arguments: Any) -> None:
    """Search the gains' logarithms from the hand-chosen ones. Each generation meets new fires, and rewrites `path`."""
    with warnings.catch_warnings(action="ignore"):
        import cma
    options = {"popsize": population, "seed": seed + 1, "verbose": -9, "CMA_diagonal": True}
    search = cma.CMAEvolutionStrategy(np.log(astuple(Gains())), 0.35, options)
    with progress_bar() as bar:
        task = bar.add_task("tuning", total=generations)
        for generation in range(generations):
            first, candidates = _FIRST_TUNING_FIRE + generation * fires, search.ask()
            costs = _mean_costs([*map(_gains, candidates)], env_id, range(first, first + fires), **arguments)
            search.tell(candidates, costs)
            write_atomically(path, (json.dumps(asdict(_gains(search.mean)), indent=2) + "\n").encode())
            bar.update(task, advance=1, description=f"tuning: median cost {np.median(costs):.2f}")

"""Fit a hand rule's gains with CMA-ES, a black-box optimiser."""

import warnings
from collections.abc import Sequence
from dataclasses import astuple
from pathlib import Path
from typing import Any

import numpy as np

from firegym.scenario import registered_spec
from firegym_agents.policies.rules import RULES, agent_with, write_gains
from firegym_agents.progress import progress_bar
from firegym_agents.scoring.evaluation import FIRST_VALIDATION_FIRE, evaluate, evaluate_population

_FIRST_TUNING_FIRE = 2 * FIRST_VALIDATION_FIRE
_SMALL_GAINS = ("need", "too_late", "early")  # shares of a cell, which take a fifth of the step that scores do


class _Space:
    """Where a rule's gains are searched: the local rule's by their logarithms, and the others' as they are."""

    def __init__(self, rule: str) -> None:
        self.kind, self.local, first = RULES[rule], rule == "hand", vars(RULES[rule]())
        self.scales = np.array([0.2 if name.startswith(_SMALL_GAINS) else 1 for name in first])
        self.start = np.log([*first.values()]) if self.local else [*first.values()] / self.scales

    def gains(self, point: np.ndarray) -> Any:
        return self.kind(*(float(f"{gain:.4g}") for gain in (np.exp(point) if self.local else point * self.scales)))

    def typical(self, costs: np.ndarray) -> np.ndarray:
        """Under a good rule one lost fire costs as much as fifty others. Their plain mean would be mostly luck."""
        return costs.mean(1) if self.local else np.sqrt(costs).mean(1) ** 2


def _costs(candidates: list[Any], env_id: str, fires: range, **arguments: Any) -> np.ndarray:
    if registered_spec(env_id).additional_wrappers:
        return np.array([evaluate(agent_with(gains), env_id, fires, **arguments).cost for gains in candidates])
    return evaluate_population(agent_with(candidates[0]), [*map(astuple, candidates)], env_id, fires, **arguments).cost


def tune(
    path: Path,
    rule: str,
    env_ids: Sequence[str],
    generations: int,
    population: int,
    fires: int,
    seed: int,
    **arguments: Any,
) -> None:
    """Search from the rule's default gains. Each generation meets new fires, and rewrites `path`."""
    with warnings.catch_warnings(action="ignore"):
        import cma
    space = _Space(rule)
    options = {"popsize": population, "seed": seed + 1, "verbose": -9, "CMA_diagonal": space.local}
    search = cma.CMAEvolutionStrategy(space.start, 0.35 if space.local else 0.5, options)
    with progress_bar() as bar:
        task = bar.add_task("tuning", total=generations)
        for generation in range(generations):
            first, points = _FIRST_TUNING_FIRE + generation * fires, search.ask()
            candidates, numbers = [*map(space.gains, points)], range(first, first + fires)
            each = [space.typical(_costs(candidates, env_id, numbers, **arguments)) for env_id in env_ids]
            costs = np.prod(each, 0) ** (1 / len(each))
            search.tell(points, costs.tolist())
            write_gains(path, space.gains(search.mean))
            bar.update(task, advance=1, description=f"tuning: median cost {np.median(costs):.2f}")

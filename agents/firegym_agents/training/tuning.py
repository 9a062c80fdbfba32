"""Fit the hand rule's gains with CMA-ES, a black-box optimiser."""

import json
import multiprocessing
import signal
import warnings
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict, astuple
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from firegym.backends.threads import available_threads
from firegym.io.files import write_atomically
from firegym_agents.mistakes import is_mistake
from firegym_agents.policies.agent import CellAgent
from firegym_agents.policies.hand import Gains, HandPolicy
from firegym_agents.progress import progress_bar
from firegym_agents.scoring.evaluation import FIRST_VALIDATION_FIRE, evaluate

_FIRST_TUNING_FIRE = 2 * FIRST_VALIDATION_FIRE


def _gains(logarithms: np.ndarray) -> Gains:
    return Gains(*(float(f"{gain:.4g}") for gain in np.exp(logarithms)))


def _mean_cost(logarithms: np.ndarray, env_id: str, fires: range, arguments: dict[str, Any]) -> float | str:
    """Or the message of a user's mistake, since an error leaves a worker without the traceback that marks it as one."""
    try:
        return float(evaluate(CellAgent(HandPolicy(_gains(logarithms))), env_id, fires, **arguments).cost.mean())
    except ValueError as error:
        if is_mistake(error):
            return str(error)
        raise


def tune(path: Path, env_id: str, generations: int, population: int, fires: int, seed: int, **arguments: Any) -> None:
    """Search the gains' logarithms from the hand-chosen ones. Each generation meets new fires, and rewrites `path`."""
    with warnings.catch_warnings(action="ignore"):
        import cma
    options = {"popsize": population, "seed": seed + 1, "verbose": -9, "CMA_diagonal": True}
    search = cma.CMAEvolutionStrategy(np.log(astuple(Gains())), 0.35, options)
    spawn = multiprocessing.get_context("spawn")
    # Ctrl-C reaches the workers too. It should end them at once, and with no traceback of their own.
    pool = ProcessPoolExecutor(
        min(available_threads(), population), spawn, signal.signal, (signal.SIGINT, signal.SIG_DFL)
    )
    with pool as workers, progress_bar() as bar:
        task = bar.add_task("tuning", total=generations)
        for generation in range(generations):
            first, candidates = _FIRST_TUNING_FIRE + generation * fires, search.ask()
            score = partial(_mean_cost, env_id=env_id, fires=range(first, first + fires), arguments=arguments)
            # `map` would cancel these at Ctrl-C, which makes Python 3.11's pool print a traceback as its workers end.
            costs: list[Any] = [job.result() for job in [workers.submit(score, candidate) for candidate in candidates]]
            if mistakes := [cost for cost in costs if isinstance(cost, str)]:
                raise ValueError(mistakes[0])
            search.tell(candidates, costs)
            write_atomically(path, (json.dumps(asdict(_gains(search.mean)), indent=2) + "\n").encode())
            bar.update(task, advance=1, description=f"tuning: median cost {np.median(costs):.2f}")

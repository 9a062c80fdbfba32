"""A benchmark's results as a table, JSON, plots and a GIF."""

import json
import math
import platform
from collections.abc import Mapping
from importlib.metadata import version
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from rich import box
from rich.table import Table
from rich.text import Text

from firegym.gif import write_gif
from firegym.io.files import write_atomically
from firegym.scenario import registered_scenario
from firegym_agents.scoring.results import BOOTSTRAP_SEED, CONFIDENCE, RESAMPLES, Estimate, Results
from firegym_agents.scoring.watching import side_by_side
from firegym_agents.versions import FIRE_SET_VERSION

# For each measure: its heading, its unit, and how it is printed.
_MEASURES = {
    "cost": ("cost", "mean of an episode", ".2f"),
    "contained": ("contained", "share of fires", ".0%"),
    "escaped": ("escaped", "share of fires", ".0%"),
    "burned": ("burned", "cells", ".0f"),
    "retardant": ("retardant", "cells' worth", ".0f"),
}
_IN_THE_TABLE = {key: measure for key, measure in _MEASURES.items() if key != "escaped"}  # 80 columns hold no more
_PACKAGES = ("firegym", "gymnasium", "numba", "numpy", "scipy", "stable-baselines3", "torch")


def _title(results: Results) -> str:
    """It names the settings that are not the id's own, since costs under other weights do not compare."""
    scenario, limit = registered_scenario(results.env_id)
    usual = vars(scenario) | {"max_episode_steps": -1 if limit == math.inf else limit}
    changed = [
        f", {name}={setting:g}" if isinstance(setting, Real) else f", given {name}"
        for name, setting in results.arguments.items()
        if name != "size" and setting != usual[name]
    ]
    height, width = results.scenario.shape
    count = len(results.fires)
    return f"{results.env_id}, {count} fire{'s' * (count > 1)} of {height}×{width} cells{''.join(changed)}"


def _cell(found: Estimate, form: str) -> Text:
    return Text.assemble(f"{found.mean:{form}}\n", (f"{found.low:{form}} to {found.high:{form}}", "dim"))


def table(results: Results) -> Table:
    """Means over the fires, each above its interval. Names are `Text`, so brackets in one are not read as markup."""
    caption = f"Under each mean: its {CONFIDENCE:.0%} bootstrap interval. Areas and retardant are in cells."
    shown = Table(title=Text(_title(results)), caption=caption, box=box.SIMPLE_HEAD, show_edge=False, padding=0)
    shown.add_column("agent", overflow="fold")
    for heading in [*(heading for heading, _, _ in _IN_THE_TABLE.values()), f"cost less\n{results.reference}"]:
        shown.add_column(Text(heading), justify="right", no_wrap=True)
    for name, means in results.means.items():
        difference = Text() if name == results.reference else _cell(results.differences[name]["cost"], "+.2f")
        shown.add_row(Text(name), *(_cell(means[key], form) for key, (_, _, form) in _IN_THE_TABLE.items()), difference)
    return shown


def as_json(results: Results, notes: Mapping[str, Any] | None = None) -> str:
    """Everything needed to check or repeat the run, with every fire's outcome."""
    agents = {
        name: {
            "mean": {measure: found._asdict() for measure, found in results.means[name].items()},
            "difference": {measure: found._asdict() for measure, found in results.differences[name].items()},
            "by_fire": {measure: np.asarray(values).tolist() for measure, values in outcomes._asdict().items()},
        }
        for name, outcomes in results.outcomes.items()
    }
    record = {
        "env_id": results.env_id,
        "scenario": results.arguments | {"size": results.scenario.shape},
        "fire_set_version": FIRE_SET_VERSION,
        "fires": results.fires,
        "reference": results.reference,
        "bootstrap": {"confidence": CONFIDENCE, "resamples": RESAMPLES, "seed": BOOTSTRAP_SEED},
        "versions": {"python": platform.python_version()} | {name: version(name) for name in _PACKAGES},
        **(notes or {}),
        "agents": agents,
    }
    # A function's own text holds its address, which would differ from run to run.
    return json.dumps(record, default=lambda thing: getattr(thing, "__qualname__", None) or str(thing)) + "\n"


def _bars(axes: Axes, estimates: Mapping[str, Estimate], title: str, unit: str) -> None:
    mean, low, high = np.array(list(estimates.values())).T
    colours = [f"C{row}" for row in range(len(mean))]
    axes.barh(list(estimates), mean, xerr=np.abs([mean - low, high - mean]), color=colours, capsize=3)
    axes.set(title=title, xlabel=unit, ylim=(len(mean) - 0.5, -0.5), axisbelow=True)
    axes.grid(axis="x", alpha=0.3)


@rc_context({"text.parse_math": False})  # a name may hold dollar signs
def plot(results: Results, folder: Path) -> None:
    """Write means.png, and costs.png with the paired differences and the whole distribution of cost."""
    height = 1.5 + 0.35 * max(len(results.outcomes), 5)
    figure = Figure(figsize=(12, height), layout="constrained")
    for axes, (measure, (heading, unit, _)) in zip(
        figure.subplots(1, len(_MEASURES), sharey=True), _MEASURES.items(), strict=True
    ):
        _bars(axes, {name: means[measure] for name, means in results.means.items()}, heading, unit)
    figure.suptitle(f"{_title(results)}, with {CONFIDENCE:.0%} intervals")
    figure.savefig(folder / "means.png", dpi=110)

    figure = Figure(figsize=(11, height + 0.5), layout="constrained")
    paired, spread = figure.subplots(1, 2)
    differences = {name: found["cost"] for name, found in results.differences.items()}
    _bars(paired, differences, f"cost less that of {results.reference}", "mean over the same fires")
    curves = [spread.ecdf(outcomes.cost) for outcomes in results.outcomes.values()]
    spread.set(title="cost, fire by fire", xlabel="cost", ylabel="share of fires that cost no more")
    spread.legend(curves, list(results.outcomes), loc="lower right")
    spread.grid(alpha=0.3)
    figure.suptitle(_title(results))
    figure.savefig(folder / "costs.png", dpi=110)


def typical_fire(results: Results) -> int:
    """The fire on which the reference's cost is the median. No other agent has a say in the choice."""
    return results.fires[np.argsort(results.outcomes[results.reference].cost, kind="stable")[len(results.fires) // 2]]


def save(
    results: Results,
    folder: str | Path,
    agents: Mapping[str, Any] | None = None,
    notes: Mapping[str, Any] | None = None,
) -> None:
    """Write results.json, the plots and, for those of `agents` that have `predict`, fire.gif."""
    folder, fire = Path(folder), typical_fire(results)
    shown = {name: agent for name, agent in (agents or {}).items() if hasattr(agent, "predict")}
    record = folder / "results.json"
    if record.exists():
        raise FileExistsError(f"{record} exists, and nothing is overwritten")
    folder.mkdir(parents=True, exist_ok=True)
    write_atomically(record, as_json(results, {**(notes or {}), "gif_fire": fire if shown else None}).encode())
    plot(results, folder)
    if shown:
        write_gif(folder / "fire.gif", side_by_side(results.env_id, shown, fire=fire, **results.arguments))

"""Draw the learning curves of docs/gradients-or-ppo.md from run folders.

    python docs/figures/learning_curves.py runs/gradient-* runs/ppo-* runs/evolution-*

Runs are grouped by their method. `ranked` is scored here, on the validation fires that the runs used.
"""

from pathlib import Path
from typing import Any

import numpy as np
import tyro
from matplotlib.figure import Figure

from firegym_agents import ScenarioOptions, evaluate, load
from firegym_agents.policies.checkpoint import POLICY_FILE, load_checkpoint
from firegym_agents.scoring.evaluation import FIRST_VALIDATION_FIRE
from firegym_agents.training.config import TrainConfig, stored_config

AXES = {"env_steps": ("env steps", 1), "cpu_seconds": ("minutes of one core", 60)}
History = list[dict[str, float]]


def column(history: History, name: str) -> np.ndarray:
    return np.array([point[name] for point in history]) / (AXES[name][1] if name in AXES else 1)


def read_runs(folders: list[Path]) -> tuple[dict[str, list[History]], TrainConfig]:
    methods: dict[str, list[History]] = {}
    configs: list[TrainConfig] = []
    for folder in folders:
        notes: dict[str, Any] = load_checkpoint(folder / POLICY_FILE)[1]
        if not notes.get("history"):
            raise SystemExit(f"{folder} has no validation scores")
        configs.append(stored_config(notes["config"]))
        methods.setdefault(configs[-1].method, []).append(notes["history"])
    if len({repr((config.scenario, config.validation_fires)) for config in configs}) != 1:
        raise SystemExit("give runs of one scenario, with the same number of validation fires")
    return methods, configs[0]


def draw(methods: dict[str, list[History]], target: float, out: Path) -> None:
    figure = Figure(figsize=(10, 3.8), layout="constrained")
    panels = figure.subplots(1, len(AXES), sharey=True)
    for axes, (name, (label, _)) in zip(panels, AXES.items(), strict=True):
        for index, (method, runs) in enumerate(methods.items()):
            for n, run in enumerate(runs):
                legend = None if n else f"{method}, {len(runs)} seed{'s' * (len(runs) > 1)}"
                axes.plot(column(run, name), column(run, "cost"), ".-", color=f"C{index}", lw=1, label=legend)
        axes.axhline(target, color="black", ls="--", lw=1, label="ranked")
        axes.set(xscale="log", yscale="log", xlabel=label)
        axes.grid(alpha=0.3)
    panels[0].set_ylabel("mean cost on validation fires")
    panels[0].set_yticks(ticks := [1, 2, 5, 10, 20, 50, 100], labels=ticks)
    panels[0].tick_params(which="minor", labelleft=False)
    panels[1].legend(loc="upper right")
    figure.savefig(out, dpi=100)


def main(
    folders: tyro.conf.Positional[list[Path]],
    out: Path = Path("docs/images/learning_curves.png"),
    env: str | None = None,
) -> None:
    """
    Args:
        env: The runs' "module:Name-v0", if they have one. A module that only a run names is not imported.
    """
    methods, config = read_runs(folders)
    scenario = ScenarioOptions.of_run(folders[0], **({"env": env} if env else {}))
    fires = range(FIRST_VALIDATION_FIRE, FIRST_VALIDATION_FIRE + config.validation_fires)
    reference = evaluate(load("ranked", scenario.checked()[0]), scenario.env, fires, **scenario.arguments())
    target = float(reference.cost.mean())
    draw(methods, target, out)
    print(f"ranked: cost {target:.2f}, {reference.contained.mean():.0%} contained")


if __name__ == "__main__":
    tyro.cli(main)

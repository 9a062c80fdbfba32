"""A training run's folder: its checkpoint, its policy, its TensorBoard log and its learning curve."""

import time
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from torch import Tensor

from firegym.io.files import replacing
from firegym_agents.policies.agent import CellAgent
from firegym_agents.policies.checkpoint import CHECKPOINT_FILE, CURVE_FILE, POLICY_FILE, save_checkpoint
from firegym_agents.policies.learned import LearnedPolicy
from firegym_agents.scoring.evaluation import FIRST_VALIDATION_FIRE, evaluate
from firegym_agents.training.board import Board


def validation_points(iterations: int) -> set[int]:
    """Closer together early on, where the curve is steep."""
    return {max(round(iterations * (n / 10) ** 1.5), 1) for n in range(1, 11)}


class Run:
    """Keeps the record of one run. `notes` hold its "env_id" and "config", and what an earlier `save` added."""

    def __init__(self, folder: Path, notes: dict[str, Any]) -> None:
        self.folder, self.notes = folder, notes
        self.history: list[dict[str, float]] = notes.get("history", [])
        self._started = time.monotonic() - notes.get("seconds", 0.0)
        self._cpu_started = time.process_time() - notes.get("cpu_seconds", 0.0)
        self._board = Board(folder, notes.get("env_steps", 0) + 1)
        self._begun = "iteration" in notes

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    @property
    def cpu_seconds(self) -> float:
        """Of training alone, over all threads. Unlike wall time, it hardly depends on what else the machine does."""
        return time.process_time() - self._cpu_started

    def log(self, env_steps: int, figures: dict[str, float]) -> None:
        self._board.log(env_steps, figures)
        self._begun = True

    def validate(
        self, policy: LearnedPolicy, env_steps: int, fires: int, arguments: dict[str, Any]
    ) -> dict[str, float]:
        """Score the policy on held-out fires, and add the point to the learning curve."""
        numbers = range(FIRST_VALIDATION_FIRE, FIRST_VALIDATION_FIRE + fires)
        trained_for = self.cpu_seconds
        outcomes = evaluate(CellAgent(policy), self.notes["env_id"], numbers, **arguments)
        self._cpu_started = time.process_time() - trained_for
        scores = {"cost": float(outcomes.cost.mean()), "contained": float(outcomes.contained.mean())}
        self.history.append({"env_steps": env_steps, "seconds": self.seconds, "cpu_seconds": trained_for, **scores})
        self.log(env_steps, {f"validation/{name}": score for name, score in scores.items()})
        return scores

    def save(self, policy: LearnedPolicy, iteration: int, env_steps: int, tensors: dict[str, Tensor]) -> None:
        """Write the policy by itself, then all that a resumed run needs. So the policy is never the older."""
        progress = {"iteration": iteration, "env_steps": env_steps, "seconds": self.seconds, "history": self.history}
        progress["cpu_seconds"] = self.cpu_seconds
        save_checkpoint(self.folder / POLICY_FILE, policy, self.notes | progress)
        save_checkpoint(self.folder / CHECKPOINT_FILE, policy, self.notes | progress, tensors)
        self._begun |= iteration > 0

    def close(self) -> None:
        """A new run that could not make its first iteration leaves nothing in the way of the next try."""
        if not self._begun:
            for path in (self.folder / CHECKPOINT_FILE, self.folder / POLICY_FILE, self._board.path):
                path.unlink(missing_ok=True)

    def plot(self) -> None:
        if not self.history:
            return
        figure = Figure(figsize=(9, 3.4), layout="constrained")
        labels = {"cost": "mean cost", "contained": "share contained"}
        for axes, (name, label) in zip(figure.subplots(1, 2), labels.items(), strict=True):
            axes.plot([point["env_steps"] for point in self.history], [point[name] for point in self.history], "o-")
            axes.set(xlabel="env steps", ylabel=label, ylim=(0, 1 if name == "contained" else None))
            axes.grid(alpha=0.3)
        figure.suptitle("Validation fires")
        with replacing(self.folder / CURVE_FILE) as file:
            figure.savefig(file, format="png", dpi=110)

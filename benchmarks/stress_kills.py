"""Kill training at random moments, and fill its disk. Each time it must load, resume and end as an unbroken run does.

    python benchmarks/stress_kills.py
    mkdir small && sudo mount -t tmpfs -o size=4m tmpfs small && python benchmarks/stress_kills.py --small-disk small

The jobs are forks of this process, so that the kills fall in training and not in imports. Linux only.
"""

import multiprocessing
import random
import shutil
import signal
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from multiprocessing.process import BaseProcess
from pathlib import Path

import torch
import tyro
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from firegym_agents import cli, load
from firegym_agents.policies.checkpoint import CHECKPOINT_FILE, CURVE_FILE, POLICY_FILE, load_checkpoint

TRAIN = "train --device cpu --size 16 --validation-fires 1"
METHODS = {
    "gradient": f"{TRAIN} --iterations 40 --interval 1 --batch 2 --ticks 4",
    "ppo": f"{TRAIN} --method ppo --ppo.steps 320 --ppo.interval 2 --ppo.envs 2 --ppo.rollout 4",
}
PATIENCE = 300  # seconds, after which a job counts as hung


def _job(arguments: list[str], log: Path) -> None:
    with log.open("w") as sys.stderr:
        sys.stdout = sys.stderr
        try:
            cli.main(arguments)
        except SystemExit as stop:
            print(stop.code)
            raise SystemExit(1) from None


def start(method: str, folder: Path, log: Path) -> BaseProcess:
    """Resume the run in `folder`, or begin it."""
    command = ["train", "--resume"] if (folder / CHECKPOINT_FILE).exists() else [*METHODS[method].split(), "--out"]
    job = multiprocessing.get_context("fork").Process(target=_job, args=([*command, str(folder)], log), daemon=True)
    job.start()
    return job


def exit_code(job: BaseProcess) -> int:
    job.join(PATIENCE)
    assert job.exitcode is not None, "the job hangs"
    return job.exitcode


def iteration(folder: Path) -> int:
    """Of the last checkpoint, once both of the run's files are seen to load."""
    load(folder)
    return load_checkpoint(folder / CHECKPOINT_FILE)[1]["iteration"]


def assert_same_end(folder: Path, unbroken: Path) -> None:
    """The same weights, optimiser's state and learning curve, and each step logged once."""

    def end(run: Path) -> tuple[object, ...]:
        _, notes, memory = load_checkpoint(run / CHECKPOINT_FILE)
        tensors = memory | load_checkpoint(run / POLICY_FILE)[0].state_dict()
        board = EventAccumulator(str(run)).Reload()
        return (
            {name: tensor.tolist() for name, tensor in tensors.items()},
            [(point["env_steps"], point["cost"]) for point in notes["history"]],
            {tag: [event.step for event in board.Scalars(tag)] for tag in board.Tags()["scalars"]},
            sorted(path.name for path in run.iterdir() if not path.name.startswith("events.")),
        )

    assert end(folder) == end(unbroken), f"{folder} ends differently from an unbroken run"


def kill_runs(method: str, kills: int, unbroken: Path, seconds: float, chance: random.Random) -> None:
    folder, log, moments = unbroken.with_name("killed"), unbroken.with_name("log"), Counter[str]()
    runs, reached = 0, []
    while moments.total() < kills or folder.exists():
        job = start(method, folder, log)
        if moments.total() < kills:
            job.join(chance.uniform(0, seconds / 2))
            job.kill()
        if exit_code(job) == -signal.SIGKILL:
            if not (folder / CHECKPOINT_FILE).exists():
                moments["before the first checkpoint"] += 1
                shutil.rmtree(folder, ignore_errors=True)
                continue
            moments["within a write" if any(folder.glob(".*.draft")) else "between writes"] += 1
            reached.append(iteration(folder))
            if not (folder / CURVE_FILE).exists():
                continue
        else:
            assert job.exitcode == 0, log.read_text()
        assert_same_end(folder, unbroken)
        shutil.rmtree(folder)
        runs += 1
    print(f"{method}: {kills} kills {dict(moments)} at iterations {reached}; {runs} runs ended as the unbroken one")


def fill_disk(method: str, disk: Path, unbroken: Path) -> None:
    with tempfile.TemporaryDirectory(dir=disk) as scratch:
        folder, ballast, log = Path(scratch, "run"), Path(scratch, "ballast"), unbroken.with_name("log")
        job = start(method, folder, log)
        while job.is_alive() and not ((folder / CHECKPOINT_FILE).exists() and iteration(folder) > 3):
            time.sleep(0.01)
        deadline = time.monotonic() + PATIENCE
        with ballast.open("wb", buffering=0) as file:
            while job.is_alive() and time.monotonic() < deadline:  # each checkpoint frees the last one's room
                with suppress(OSError):
                    file.write(bytes(2**22))
                time.sleep(0.001)
        assert exit_code(job) == 1, "the run did not stop"
        _bar, line = log.read_text().splitlines()
        assert "No space left" in line, line
        print(f"{method}: a full disk at iteration {iteration(folder)} gave: {line}")
        ballast.unlink()
        assert exit_code(start(method, folder, log)) == 0, log.read_text()
        assert_same_end(folder, unbroken)
        print(f"{method}: resumed, it ended as the unbroken run")


def main(kills: int = 10, small_disk: Path | None = None, seed: int = 0) -> None:
    """
    Args:
        kills: For each method.
        small_disk: A folder on a file system of at most 64 MiB, which is filled for a moment.
    """
    if small_disk and shutil.disk_usage(small_disk).total > 2**26:
        sys.exit(f"{small_disk} is on a disk of more than 64 MiB, which is not filled")
    torch.set_num_threads(1)
    chance = random.Random(seed)
    for method, command in METHODS.items():
        with tempfile.TemporaryDirectory() as scratch:
            unbroken = Path(scratch, "unbroken")
            cli.main([*command.split(), "--out", str(unbroken)])  # which also loads all that the forks need
            began = time.monotonic()
            assert exit_code(start(method, Path(scratch, "timed"), Path(scratch, "log"))) == 0
            kill_runs(method, kills, unbroken, time.monotonic() - began, chance)
            if small_disk:
                fill_disk(method, small_disk, unbroken)


if __name__ == "__main__":
    tyro.cli(main)

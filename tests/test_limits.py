"""Past a limit comes a refusal, before any memory is taken. `benchmarks/stress_limits.py` runs the largest map."""

import mmap
import sys
import tracemalloc
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from PIL import Image, ImageSequence

from firegym import Scenario, TorchEnv, Weather, gif
from firegym.episodes.sampler import EpisodeSampler
from firegym_agents.cli import main
from firegym_agents.sb3 import FireVecEnv

BATCHES = [gym.make_vec, TorchEnv, FireVecEnv]


@pytest.fixture
def little_memory():
    """256 MiB more than the process has now."""
    if sys.platform != "linux":
        pytest.skip("the cap is Linux's")
    import resource

    before, now = resource.getrlimit(resource.RLIMIT_AS), int(Path("/proc/self/statm").read_text().split()[0])
    resource.setrlimit(resource.RLIMIT_AS, (now * mmap.PAGESIZE + 2**28, before[1]))
    yield
    resource.setrlimit(resource.RLIMIT_AS, before)


@pytest.mark.parametrize("make", [gym.make, *BATCHES])
@pytest.mark.parametrize("size", [4097, (8, 4097), 10**30])
def test_a_map_past_the_limit(make, size, little_memory):
    with pytest.raises(ValueError, match="from 8 to 4096"):
        make("FireLine-v0", size=size)


@pytest.mark.parametrize("make", BATCHES)
@pytest.mark.parametrize(
    ("count", "arguments", "limit"),
    [
        (17, {"size": 4096}, "268,435,456 cells"),
        (np.int32(256), {"size": 4096}, "268,435,456 cells"),
        (10**400, {}, "268,435,456 cells"),
        (2**20 + 1, {"size": 8}, "1,048,576 in a batch"),
        (2**16, {"size": 8, "weather": {n: Weather(wind_from=n) for n in range(257)}}, "16,777,216 periods"),
    ],
    ids=["cells", "int32", "absurd", "envs", "weather"],
)
def test_a_batch_past_a_limit(make, count, arguments, limit, little_memory):
    with pytest.raises(ValueError, match=f"limit of {limit}"):
        make("FireLine-v0", count, **arguments)


@pytest.mark.parametrize(("count", "size"), [(16, 4096), (2**20, 16)])
def test_a_batch_at_the_limits_is_taken(count, size):
    assert EpisodeSampler(Scenario(size=size)).check_count(count) is None


@pytest.mark.parametrize(
    "command",
    [
        *(f"{command} --size 4097" for command in ("demo", "train", "benchmark", "tune", "watch --gif a.gif", "play")),
        "demo --size 4096",
        "train --size 4096",
        "train --batch 10000",
        "train --batch 2000000 --size 8 --ticks 1",
        "train --ticks 1000000000",
        "train --validation-fires 1000000000000",
        "train --method ppo --size 4096",
        "train --method ppo --ppo.rollout 1000000",
        "benchmark --fires 1000000000",
        "tune --population 1000000000",
        "tune --fires 1000000000",
    ],
)
def test_a_command_past_a_limit(command, tmp_path, monkeypatch, little_memory):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("firegym_agents.playground.has_display", lambda: True)
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)  # CUDA reserves far more addresses than the cap
    with pytest.raises(SystemExit, match=r"exceed .*limit of|must be a whole number"):
        main(command.split())
    assert not any(tmp_path.iterdir())


def test_a_gif_shows_every_frame_and_holds_none_in_memory(tmp_path):
    rng, frames = np.random.default_rng(0), [np.zeros((40, 50, 3), np.uint8)]
    for n in range(300):
        frames.append(frames[-1].copy())
        frames[-1][rng.integers(40, size=n % 3), rng.integers(50, size=n % 3)] = 255 * rng.integers(2, size=3)
    tracemalloc.start()
    gif.write_gif(tmp_path / "a.gif", iter(frames), fps=10)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    with Image.open(tmp_path / "a.gif") as film:
        shown = [(np.array(at.convert("RGB")), at.info["duration"]) for at in ImageSequence.Iterator(film)]
    np.testing.assert_array_equal([frame for frame, _ in shown], frames)
    assert [duration for _, duration in shown] == [100] * 300 + [1000] and peak < 300 * frames[0].nbytes
    with pytest.raises(ValueError, match="one shape"):
        gif.write_gif(tmp_path / "b.gif", [frames[0], frames[0][1:]])
    assert not (tmp_path / "b.gif").exists()

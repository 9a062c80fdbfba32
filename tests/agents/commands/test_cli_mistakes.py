"""Whatever goes wrong, a command says so in one line, exits with an error, and loses and leaves nothing."""

import os
import re
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import firegym
from firegym_agents import load
from firegym_agents.cli import main
from firegym_agents.policies.checkpoint import load_checkpoint, save_checkpoint
from firegym_agents.training.board import Board
from firegym_agents.training.run import Run

resource = pytest.importorskip("resource")

TRAIN = "train --device cpu --size 12 --validation-fires 0"
METHODS = {
    "gradient": f"{TRAIN} --iterations 4 --interval 2 --batch 1 --ticks 4",
    "ppo": f"{TRAIN} --method ppo --ppo.steps 16 --ppo.interval 2 --ppo.envs 2 --ppo.rollout 2",
}
TUNE = "tune --population 4 --fires 1"
WRITERS = ("demo", "train", "train --method ppo", "benchmark", "tune")
COMMANDS = (*WRITERS, "watch --gif a.gif", "play")
PLAYERS = ("benchmark --agents", "benchmark --reference", "watch --gif a.gif --agents", "play --agent")

every_method = pytest.mark.parametrize("method", METHODS)


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setattr("firegym_agents.playground.has_display", lambda: True)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folders = {method: tmp_path_factory.mktemp(method) for method in METHODS}
    for method, folder in folders.items():
        main([*METHODS[method].split(), "--out", str(folder)])
    return folders


def everything():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def fails(command, cause):
    with pytest.raises(SystemExit) as stopped:
        main(command.split())
    assert re.fullmatch(f"firegym: .*{cause}.*", stopped.value.code)


def refused(command, cause):
    before = everything()
    fails(command, cause)
    assert everything() == before


@contextmanager
def files_of_at_most(size):
    """Unlike permissions, this stops root too."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("train --rate nan", "rate must be"),
        ("train --network.updates 9", "at most 8"),
        ("train --device cuda:99", "not available"),
        ("train --device gpu --method ppo", "not available"),
        ("train --resume nowhere", "no run to resume"),
        ("train --method ppo --iterations 9 --network.width 8", "ppo does not use --iterations, --network"),
        ("train --ppo.steps 9", "gradient does not use --ppo"),
        ("train --method ppo --ppo.network.reach 1", "reach of at least 2"),
        ("train --method ppo --ppo.credit map --ppo.exploration 0.1", "map credit has no exploration"),
        ("train --method ppo --supply 0", "nothing to learn"),
        (f"train --seed {10**400}", "seed must be"),
        ("demo --fires 1000001", "fires must be"),
        ("demo --iterations 0", "iterations must be"),
        ("benchmark --fires 0", "fires must be"),
        ("benchmark --env nowhere:Gale-v0", "nowhere"),
        ("benchmark --env ./mine.py:Gale-v0", "module's name"),
        ("tune --population 3", "population must be"),
        ("watch", "no display"),
        ("watch --seed -1", "seed must be"),
        ("watch --gif a.gif --fire -1", "'fire' must be"),
        ("watch --gif missing/a.gif", "missing/a.gif: No such file"),
        ("play --seed -1", "seed must be"),
    ],
)
def test_a_bad_option(command, cause, capsys):
    refused(command, cause)
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("command", "named"),
    [
        ("", "demo"),
        ("trian", "trian"),
        ("train --rat 1", "--rat"),
        ("train --rate fast", "fast"),
        ("train --method a", "ppo"),
    ],
)
def test_what_cannot_be_parsed_gets_the_parsers_message(command, named, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(command.split())
    assert named in capsys.readouterr().err and everything() == {}


def test_play_with_no_display_points_to_watch(monkeypatch):
    monkeypatch.setattr("firegym_agents.playground.has_display", lambda: False)
    refused("play", "no display.*firegym watch")


@pytest.mark.parametrize(
    ("line", "error"),
    [("raise ValueError('mine')", ValueError), ("raise RuntimeError", RuntimeError), ("seen.reshape(7)", ValueError)],
)
def test_a_bug_in_a_policy_keeps_its_traceback(line, error, monkeypatch):
    Path("buggy.py").write_text(f"class Policy:\n    def predict(self, seen, *_, **__): {line}")
    monkeypatch.syspath_prepend(Path.cwd())
    monkeypatch.delitem(sys.modules, "buggy", raising=False)
    with pytest.raises(error):
        main("benchmark --agents buggy:Policy --size 8 --fires 1".split())


@pytest.mark.parametrize(
    ("target", "wrong", "error"),
    [
        ("agent._checked", lambda _: np.ones((0, 0, 0)), ValueError),
        ("compiled.with_whole_maps", lambda _: torch.ones(2) @ torch.ones(3), RuntimeError),
    ],
    ids=["numpy", "torch"],
)
def test_a_bug_of_our_own_keeps_its_traceback(target, wrong, error, monkeypatch):
    monkeypatch.setattr(f"firegym_agents.policies.{target}", wrong)
    with pytest.raises(error):
        main("benchmark --agents hand --reference hand --size 8 --fires 1".split())


@pytest.mark.parametrize(("option", "start"), [("--rate -1", "rate must be"), ("--ppo.envs 1", "PPO's envs must be")])
@pytest.mark.parametrize("utf8", [True, False])
def test_an_options_own_check_speaks_for_itself_on_any_terminal(option, start, utf8, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    with Path("screen").open("w", encoding="utf-8" if utf8 else "ascii") as screen, monkeypatch.context() as patch:
        patch.setattr(screen, "isatty", lambda: True)
        patch.setattr("sys.stdout", screen)
        with pytest.raises(SystemExit, match=rf"^firegym: {start}[\w .,-]* \(see --help\)$"):
            main(f"train {option}".split())


@pytest.mark.parametrize("command", COMMANDS)
def test_a_bad_scenario(command):
    refused(f"{command} --env Fireline", "no scenario.*FireLine-v0")
    refused(f"{command} --size 7", "size must be")
    refused(f"{command} --supply -1", "supply must be")
    refused(f"{command} --weather nowhere.csv", "nowhere.csv")


@pytest.mark.parametrize("command", COMMANDS)
def test_a_bad_raster(command):
    pytest.importorskip("rasterio")
    for name, side in (("grass.tif", 16), ("other.tif", 17)):
        codes = np.full((side, side), 102)
        firegym.save_arrival(name, codes, firegym.Landscape(codes))
    Path("empty.tif").touch()
    Path("cut.tif").write_bytes(Path("grass.tif").read_bytes()[:100])
    refused(f"{command} --landscape nowhere.tif", "nowhere.tif")
    refused(f"{command} --landscape empty.tif", "empty.tif is empty")
    refused(f"{command} --landscape cut.tif", "cut.tif: it is truncated")
    refused(f"{command} --landscape grass.tif --elevation other.tif", "other.tif does not line up")
    refused(f"{command} --landscape grass.tif --size 17", "does not fit")


@pytest.mark.parametrize("command", ["train", "train --method ppo", "benchmark", "watch --gif a.gif", TUNE])
def test_a_job_that_fails_at_its_first_fire_leaves_nothing(command, monkeypatch):
    rain = {"weather": firegym.Weather(dead_moisture=0.5), "size": 8}
    monkeypatch.setattr("firegym_agents.options.ScenarioOptions.arguments", lambda _: rain)
    refused(command, "no fire can be started")


@pytest.mark.parametrize("command", PLAYERS)
def test_a_bad_agent(command, finished):
    whole = finished["gradient"] / "policy.safetensors"
    Path("empty").touch()
    Path("cut").write_bytes(whole.read_bytes()[:-1])
    safetensors.torch.save_file({"weight": torch.ones(1)}, "foreign")
    policy = load_checkpoint(whole)[0]
    save_checkpoint(Path("wider"), policy, {"architecture": {"width": 33}})
    next(policy.parameters()).data[0] = torch.nan
    save_checkpoint(Path("nan"), policy, {})
    causes = {
        "nka": "no agent 'nka'.*nca",
        "empty": "truncated",
        "cut": "truncated",
        "foreign": "not a firegym checkpoint",
        "wider": "size mismatch",
        "nan": "not all finite",
    }
    for name, cause in causes.items():
        refused(f"{command} {name}", cause)


@pytest.mark.parametrize("command", WRITERS)
def test_a_bad_output_folder(command):
    Path("mine").mkdir()
    Path("used").mkdir()
    Path("used/file").write_text("kept")
    refused(f"{command} --out used", "used is not empty")
    refused(f"{command} --out used/file", "used/file: File exists")
    refused(f"{command} --out used/file/run", "Not a directory")
    with files_of_at_most(0):
        refused(f"{command} --out mine", "mine: File too large")
        refused(f"{command} --out new/deep", "new/deep: File too large")
        refused(command, r"runs/\w+-1: File too large")


def test_a_gif_that_does_not_fit_on_the_disk_is_not_left_in_part():
    command = "watch --agents spray --size 8 --supply 100 --gif"
    main(f"{command} whole.gif".split())
    with files_of_at_most(Path("whole.gif").stat().st_size // 2):
        refused(f"{command} a.gif", "a.gif: File too large")


def test_torch_running_out_of_memory(monkeypatch):
    monkeypatch.setattr("firegym_agents.policies.agent._checked", lambda _: torch.empty(2**60, dtype=torch.uint8))
    refused("benchmark --size 8", "out of memory")


def test_running_out_of_memory(monkeypatch):
    monkeypatch.setattr("firegym.backends.numba.fires.Fires.allocate", lambda *_: np.empty(2**60, np.uint8))
    refused("benchmark", "out of memory")


@every_method
def test_a_finished_or_foreign_run_is_not_resumed(method, finished):
    path = shutil.copytree(finished[method], Path("run")) / "checkpoint.safetensors"
    refused("train --resume run", "has finished")
    policy, notes, memory = load_checkpoint(path)
    notes |= {"iteration": 0, "env_steps": 0}
    for changes, tensors, cause in [
        ({}, {}, "not the state of a training run"),
        ({}, {"0.weight": torch.ones(1)}, "does not fit"),
        ({"config": {"momentum": 0.9}}, memory, "cannot continue.*momentum"),
        ({"config": notes["config"] | {"rate": -1}}, memory, "cannot continue.*rate"),
    ]:
        save_checkpoint(path, policy, notes | changes, tensors)
        refused("train --resume run", cause)
    path.write_bytes(path.read_bytes()[:-1])
    refused("train --resume run", "truncated")


def assert_same_run(folder, reference):
    ends = [load_checkpoint(Path(run, "checkpoint.safetensors"))[2] for run in (folder, reference)]
    torch.testing.assert_close(*ends, rtol=0, atol=0)
    ours, theirs = (EventAccumulator(str(run)).Reload() for run in (folder, reference))
    assert ours.Tags()["scalars"]
    for tag in theirs.Tags()["scalars"]:
        assert [event.step for event in ours.Scalars(tag)] == [event.step for event in theirs.Scalars(tag)]


@pytest.mark.filterwarnings("error::pytest.PytestUnhandledThreadExceptionWarning")
@every_method
@pytest.mark.parametrize(("owner", "name", "fatal_call"), [(Run, "save", 3), (Board, "log", 4)])
def test_a_run_that_fills_the_disk_resumes(method, owner, name, fatal_call, finished, monkeypatch):
    write, calls = getattr(owner, name), []

    def on_a_disk_that_fills(*arguments):
        calls.append(arguments)
        with files_of_at_most(10 if len(calls) == fatal_call else 2**30):
            write(*arguments)

    monkeypatch.setattr(owner, name, on_a_disk_that_fills)
    fails(f"{METHODS[method]} --out run", "run/.*: File too large. Continue with: firegym train --resume run$")
    assert not list(Path("run").glob(".*"))
    main("train --resume run".split())
    assert_same_run("run", finished[method])


def test_ctrl_c_says_how_to_go_on_and_the_last_file_is_still_written(monkeypatch, capsys):
    with monkeypatch.context() as patch, pytest.raises(SystemExit, match="130"):
        patch.setattr(Run, "plot", lambda _: signal.raise_signal(signal.SIGINT))
        main(f"{METHODS['gradient']} --validation-fires 1 --iterations 1".split())
    assert capsys.readouterr().err.endswith(
        "firegym: interrupted. Continue with: firegym train --resume runs/train-1\n"
    )
    main("train --resume runs/train-1".split())
    assert Path("runs/train-1/learning_curve.png").exists()


@pytest.mark.parametrize("command", ["demo", "train", "benchmark", "watch --gif a.gif"])
def test_ctrl_c_before_any_result_leaves_nothing(command, monkeypatch, capsys):
    monkeypatch.setattr("firegym_agents.fused.module.Fused.weights", lambda *_: signal.raise_signal(signal.SIGINT))
    with pytest.raises(SystemExit, match="130"):
        main(f"{command} --size 8 --supply 100".split())
    assert capsys.readouterr().err.endswith("firegym: interrupted\n")
    assert everything() == {}


def test_ctrl_c_ends_tune_and_keeps_the_gains_so_far():
    command = "-m firegym_agents tune --population 4 --fires 1 --size 8 --generations 100000 --out tuned".split()
    with subprocess.Popen([sys.executable, *command], stderr=subprocess.PIPE, text=True, process_group=0) as job:
        while not Path("tuned/gains.json").exists() and job.poll() is None:
            time.sleep(0.05)
        os.killpg(job.pid, signal.SIGINT)  # as a terminal does
        printed = job.communicate()[1]
    assert job.returncode == 130 and "Traceback" not in printed
    assert printed.endswith("firegym: interrupted. tuned/gains.json holds the gains so far\n")
    assert load("tuned/gains.json").policy.nca.rule.gains != load("hand").policy.nca.rule.gains

import json
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image
from shared_data import SHARED, needs_shared

from firegym import Landscape
from firegym_agents import evaluate, load
from firegym_agents.cli import main


@pytest.fixture(autouse=True)
def in_a_new_folder_with_no_display(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr("firegym.drawing.window.has_display", lambda: False)


def test_demo_trains_compares_and_films(tmp_path, capsys):
    main(["demo", "--iterations", "3", "--fires", "2", "--size", "16"])
    folder = tmp_path / "runs" / "train-1"
    assert "trained" in capsys.readouterr().out
    assert load(folder).policy.updates >= 1
    with Image.open(folder / "fire.gif") as gif:
        assert gif.n_frames > 10 and gif.width > 2 * gif.height


def test_watch_writes_a_gif_and_never_over_one(tmp_path):
    command = ["watch", "--agents", "hand", "--size", "16", "24", "--supply", "20", "--gif", "a.gif"]
    main(command)
    with Image.open("a.gif") as gif:
        assert gif.n_frames > 3
    before = (tmp_path / "a.gif").read_bytes()
    with pytest.raises(SystemExit, match="exists"):
        main([*command, "--seed", "1"])
    assert (tmp_path / "a.gif").read_bytes() == before


def test_tune_writes_gains_that_load():
    main(["tune", "--generations", "1", "--population", "4", "--fires", "1", "--size", "16", "--out", "tuned"])
    assert load("tuned/gains.json").policy.nca.rule.gains != load("hand").policy.nca.rule.gains


@needs_shared
def test_the_trained_agent_leads_on_a_real_landscape(tmp_path):
    landscape = str(SHARED / "landscapes/missoula/example_lcp.tif")
    main(["benchmark", "--landscape", landscape, "--size", "64", "--agents", "none", "hand", "nca", "--fires", "48"])
    agents = json.loads((tmp_path / "runs/benchmark-1/results.json").read_text())["agents"]
    none, hand, nca = (agents[name]["mean"]["cost"]["mean"] for name in ("none", "hand", "nca"))
    assert nca < hand < none


def test_demo_reads_its_landscape_once(monkeypatch):
    reads = []
    Path("land.tif").touch()
    monkeypatch.setattr("firegym.load_landscape", lambda path, **_: reads.append(path) or Landscape([[102] * 8] * 8))
    main("demo --iterations 1 --fires 1 --landscape land.tif --supply 100".split())
    assert len(reads) == 1


@pytest.mark.parametrize(("folder", "row"), [("my run", "my run"), ("nca", "./nca")])
def test_training_ends_with_the_command_that_scores_it_on_its_own_scenario(folder, row, tmp_path, capsys):
    main([*"train --iterations 1 --ticks 2 --validation-fires 0 --size 8 --supply 100 --out".split(), f"./{folder}"])
    main([*shlex.split(capsys.readouterr().out.split("with: firegym")[1]), "--fires", "1"])
    record = json.loads((tmp_path / "runs/benchmark-1/results.json").read_text())
    own = evaluate(load(Path(folder)), fires=1, size=8, supply=100)
    assert record["agents"][row]["by_fire"]["cost"] == own.cost.tolist()
    assert (record["scenario"]["supply"], record["scenario"]["size"]) == (100, [8, 8])


HELP = """
import contextlib, io, sys
from firegym_agents.cli import main
for command in "", "demo", "train", "benchmark", "watch", "play", "tune":
    with contextlib.redirect_stdout(io.StringIO()) as shown, contextlib.suppress(SystemExit):
        main([*command.split(), "--help"])
    assert "usage:" in shown.getvalue()
print({"firegym", "gymnasium", "numpy", "torch", "numba", "pygame", "scipy", "matplotlib"} & set(sys.modules))
"""


def test_help_loads_nothing_heavy():
    assert subprocess.run([sys.executable, "-c", HELP], capture_output=True, text=True, check=True).stdout == "set()\n"

"""A run finds its scenario again, trusts nothing that its checkpoint names, and is trained by one process at a time."""

import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from shared_data import SHARED, needs_shared

import firegym
from firegym_agents import ScenarioOptions
from firegym_agents.cli import main
from firegym_agents.policies.checkpoint import load_checkpoint, save_checkpoint
from firegym_agents.training.backprop import Trainer
from firegym_agents.training.stored_scenario import flags_to_repeat

TRAIN = "train --device cpu --size 12 --iterations 2 --interval 1 --batch 1 --ticks 2 --validation-fires 0 --out run"
WEATHER = "WS,WD\n18,270\n"
VRT = """<VRTDataset rasterXSize="16" rasterYSize="16"><GeoTransform>0,30,0,480,0,-30</GeoTransform>
<VRTRasterBand dataType="Int16" band="1"><SimpleSource><SourceFilename relativeToVRT="1">fuel.tif</SourceFilename>
</SimpleSource></VRTRasterBand></VRTDataset>"""


@pytest.fixture(autouse=True)
def in_a_project(tmp_path, monkeypatch):
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    Path("weather.csv").write_text(WEATHER)


@pytest.fixture
def interrupt(monkeypatch, capsys):
    """Starts a run, stops it half way, and returns the words of the command that it offers."""
    backward = Trainer.backward

    def stopping(self, iteration):
        if iteration:
            raise KeyboardInterrupt
        return backward(self, iteration)

    def start(flags=""):
        with monkeypatch.context() as patch, pytest.raises(SystemExit, match="130"):
            patch.setattr(Trainer, "backward", stopping)
            main(f"{TRAIN} {flags}".split())
        return shlex.split(capsys.readouterr().err.split("Continue with: firegym")[1])

    return start


@pytest.fixture
def rasters():
    pytest.importorskip("rasterio")
    land = firegym.Landscape(np.full((16, 16), 102))
    firegym.save_raster("fuel.tif", land.fuel, land)
    Path("virtual.tif").write_text(VRT)


@pytest.fixture
def module(monkeypatch):
    """Writes a scenario's module, and returns a function that makes it unknown, as it is in a new process."""
    Path("gale.py").write_text("import firegym\nfiregym.register_scenario('Gale-v0', supply=9.0)")
    monkeypatch.syspath_prepend(Path.cwd())

    def forget():
        sys.modules.pop("gale", None)
        gym.registry.pop("Gale-v0", None)

    yield forget
    forget()


def resumes(flags=""):
    main(f"train --resume run {flags}".split())
    return load_checkpoint(Path("run/checkpoint.safetensors"))[1]["iteration"] == 2


def refused(cause, flags=""):
    with pytest.raises(SystemExit, match=cause):
        resumes(flags)


def refused_everywhere(cause):
    refused(cause)
    with pytest.raises(ValueError, match=cause):
        ScenarioOptions.of_run("run")


def rewrite(change):
    for path in Path("run").glob("*.safetensors"):
        policy, notes, memory = load_checkpoint(path)
        change(notes)
        save_checkpoint(path, policy, notes, memory)


def test_a_stored_module_is_imported_only_when_it_is_named_again(interrupt, module, capsys):
    offered = interrupt("--env gale:Gale-v0")
    assert offered[-2:] == ["--env", "gale:Gale-v0"]
    module()
    refused_everywhere("name it again: --env gale:Gale-v0")
    refused("started on 'gale:Gale-v0'", "--env FireLineTown-v0")
    assert "gale" not in sys.modules
    assert ScenarioOptions.of_run("run", env="gale:Gale-v0").checked()[0].supply == 9
    module()
    assert resumes("--env gale:Gale-v0") and "--env gale:Gale-v0" in capsys.readouterr().out


def test_a_registered_id_needs_no_import_and_passes_on_no_module(interrupt, module, capsys):
    interrupt("--validation-fires 1")
    rewrite(lambda notes: notes["config"]["scenario"].update(env="gale:FireLine-v0"))
    rewrite(lambda notes: notes.update(env_id="gale:FireLine-v0"))
    assert ScenarioOptions.of_run("run").env == "FireLine-v0"
    assert resumes() and "gale" not in sys.modules and "gale" not in capsys.readouterr().out


@pytest.mark.parametrize(
    ("stored", "cause"),
    [
        ("/vsicurl/http://example.invalid/fuel.tif", "not on this machine"),
        ("https://example.invalid/fuel.tif", "not on this machine"),
        ("virtual.tif", "name it again: --landscape .*virtual.tif"),
        ("fuel.tif", "name it again: --landscape .*fuel.tif"),
    ],
)
def test_a_stored_raster_that_could_be_fetched_is_not_opened(stored, cause, interrupt, rasters, monkeypatch):
    interrupt()
    Path("fuel.tif.MSK").write_text(VRT)
    rewrite(lambda notes: notes["config"]["scenario"].update(landscape=stored))
    monkeypatch.setattr("rasterio.open", lambda *_, **__: pytest.fail("opened"))
    refused_everywhere(cause)


def test_such_a_raster_is_opened_when_it_is_named_again(interrupt, rasters):
    offered = interrupt("--landscape virtual.tif")
    assert offered[-2:] == ["--landscape", "virtual.tif"] and resumes("--landscape virtual.tif")


@needs_shared
@pytest.mark.parametrize(
    "name", ["missoula/example_lcp.tif", "salmon/test.lcp", "arlon/fuels.asc", "alberta/Forest.asc"]
)
def test_the_usual_formats_need_not_be_named_again(name):
    assert flags_to_repeat(ScenarioOptions(landscape=SHARED / "landscapes" / name)) == []


def test_a_moved_project_resumes(interrupt, rasters, tmp_path, monkeypatch):
    interrupt("--weather weather.csv --landscape fuel.tif")
    monkeypatch.chdir(tmp_path)
    monkeypatch.chdir(Path("project").rename("moved"))
    assert ScenarioOptions.of_run("run/policy.safetensors").weather == Path("weather.csv").resolve()
    assert resumes()


def test_a_run_that_moved_without_its_files_resumes(interrupt, tmp_path, monkeypatch):
    interrupt("--weather weather.csv")
    shutil.move("run", tmp_path)
    monkeypatch.chdir(tmp_path)
    assert resumes()


def test_a_changed_file_is_refused_and_the_original_is_taken_from_anywhere(interrupt):
    interrupt("--weather weather.csv")
    shutil.copy("weather.csv", "original.csv")
    Path("weather.csv").write_text(WEATHER.replace("270", "90"))
    refused_everywhere("weather.csv has changed")
    refused("weather.csv differs", "--weather weather.csv")
    refused("started with no --value", "--value original.csv")
    refused("own configuration", "--weather original.csv --supply 3")
    assert resumes("--weather original.csv") and ScenarioOptions.of_run("run").weather.name == "original.csv"


def test_a_run_with_no_record_of_its_files_resumes_once_they_are_named(interrupt):
    interrupt("--weather weather.csv")
    rewrite(lambda notes: notes.pop("files"))
    Path("weather.csv").rename("elsewhere.csv")
    refused("not on this machine: name it with --weather")
    assert resumes("--weather elsewhere.csv")


def test_a_configuration_that_lacks_a_field_is_refused(interrupt):
    interrupt()
    rewrite(lambda notes: notes["config"]["loss"].pop("alive"))
    refused("cannot continue.*lacks.*alive")


def test_a_run_is_not_resumed_while_it_trains(interrupt, monkeypatch):
    interrupt()
    backward, tries = Trainer.backward, []

    def with_a_rival(self, iteration):
        tries.append(iteration)
        if len(tries) == 1:
            refused("another process is training in run")
        return backward(self, iteration)

    monkeypatch.setattr(Trainer, "backward", with_a_rival)
    assert resumes() and tries == [1]


HOLD = """
import pathlib
from firegym_agents.commands.folders import locked
with locked(pathlib.Path("run")):
    input("locked\\n")
"""


def test_the_lock_dies_with_its_process(interrupt):
    interrupt()
    with subprocess.Popen([sys.executable, "-c", HOLD], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline().strip() == b"locked"
        refused("another process")
        holder.kill()
    assert resumes()

"""What an installed copy depends on: the wheel's contents, the declared dependencies and numba's cache."""

import ast
import os
import re
import shutil
import subprocess
import sys
import tomllib
import zipfile
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PACKAGES = [ROOT / "firegym", ROOT / "agents" / "firegym_agents"]

KERNEL = """
from firegym.jit import kernel
from firegym.task import shown_value

@kernel
def shown(value):
    return shown_value(value)

print(shown(4.0), "cached" if shown.stats.cache_hits else "compiled")
"""


def test_the_wheel_holds_the_two_packages_and_nothing_else(tmp_path):
    wheel = pytest.importorskip("hatchling.builders.wheel")
    (built,) = wheel.WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    with zipfile.ZipFile(built) as archive:
        held = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert "firegym_agents/weights/nca.safetensors" in held
    assert held == {
        path.relative_to(package.parent).as_posix()
        for package in PACKAGES
        for path in package.rglob("[!.]*.*")
        if "__pycache__" not in path.parts
    }


def imported_modules():
    for path in (path for package in PACKAGES for path in package.rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield node.module


def test_the_dependencies_are_exactly_what_is_imported():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    requirements = project["dependencies"] + project["optional-dependencies"]["geo"]
    declared = {re.match(r"[\w-]+", requirement)[0] for requirement in requirements}
    modules = {name.partition(".")[0] for name in imported_modules()}
    modules -= {*sys.stdlib_module_names, *(package.name for package in PACKAGES)}
    distributions = packages_distributions()
    used = {distributions[module][0].lower().replace("_", "-") for module in modules}
    assert used == declared


@pytest.fixture
def run_kernel(tmp_path):
    """Run a small kernel on a copy of the package in `tmp_path`, with a home folder that cannot be made."""
    shutil.copytree(ROOT / "firegym", tmp_path / "firegym", ignore=shutil.ignore_patterns("__pycache__"))
    script = tmp_path / "script.py"
    script.write_text(KERNEL)
    env = os.environ | {"HOME": str(script), "XDG_CACHE_HOME": str(script), "NUMBA_CACHE_DIR": ""}
    return lambda: subprocess.run([sys.executable, script], env=env, capture_output=True, text=True, check=True)


def test_a_kernel_is_cached_until_a_file_that_it_calls_changes(run_kernel, tmp_path):
    assert [run_kernel().stdout for _ in range(2)] == ["0.5 compiled\n", "0.5 cached\n"]
    task = tmp_path / "firegym" / "task.py"
    task.write_bytes(task.read_bytes().replace(b"(value + 4)", b"(value + 12)"))
    assert run_kernel().stdout == "0.25 compiled\n"


def test_every_module_imports_and_a_kernel_runs_where_no_cache_can_be_written(run_kernel, tmp_path):
    modules = [path.relative_to(tmp_path).with_suffix("") for path in tmp_path.glob("firegym/**/[!_]*.py")]
    (tmp_path / "script.py").write_text("".join(f"import {'.'.join(module.parts)}\n" for module in modules) + KERNEL)
    for path in list(tmp_path.rglob("*.py")):
        path.with_name("__pycache__").touch()  # a file in the folder's place stops even root
    done = run_kernel()
    assert done.stdout.endswith("0.5 compiled\n")
    assert "NUMBA_CACHE_DIR" in done.stderr

"""The `firegym` command."""

import io
import re
import sys
from collections.abc import Sequence
from contextlib import redirect_stderr
from itertools import takewhile

import tyro

from firegym_agents.commands.benchmark import Benchmark
from firegym_agents.commands.demo import Demo
from firegym_agents.commands.train import Train
from firegym_agents.commands.tune import Tune
from firegym_agents.commands.watch import Play, Watch

Command = Demo | Train | Benchmark | Watch | Play | Tune


def _parsed(arguments: Sequence[str] | None) -> Command:
    panel = io.StringIO()
    try:
        with redirect_stderr(panel):
            description = "Contain wildfires with neural cellular automata."
            return tyro.cli(Command, prog="firegym", description=description, args=arguments)
    except SystemExit as stop:
        if not stop.code:
            raise
        raise ValueError(f"{_complaint(panel.getvalue())} (see --help)") from None


def _complaint(panel: str) -> str:
    """The first paragraph under the title of tyro's error panel, without its colours, frame and class names."""
    lines = [line.strip("│ ") for line in re.sub(r"\x1b\[[\d;]*m", "", panel).splitlines()]
    text = [line if line.strip("─-") else "" for line in lines[1:]]
    paragraph = takewhile(bool, text if text[0] else text[1:])
    return re.sub(r"^Error parsing (?!--)\S+: ", "", " ".join(paragraph)).removesuffix(".")


def _one_line(cause: object, error: BaseException) -> str:
    return "firegym: " + " ".join(". ".join([str(cause), *getattr(error, "__notes__", ())]).split())


def main(arguments: Sequence[str] | None = None) -> None:
    try:
        _parsed(arguments).run()
    except OSError as error:
        sys.exit(_one_line(f"{error.filename}: {error.strerror}" if error.filename else error, error))
    except MemoryError as error:
        sys.exit(_one_line(f"out of memory: {error}".rstrip(": "), error))
    except (ValueError, ModuleNotFoundError, RuntimeError) as error:
        sys.exit(_one_line(error, error))
    except KeyboardInterrupt as error:
        print(_one_line("interrupted", error), file=sys.stderr)
        sys.exit(130)

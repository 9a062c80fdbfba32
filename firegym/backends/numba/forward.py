"""Emit the code that runs a stage on one fire."""

from collections.abc import Callable
from typing import Any

from numba.core import cgutils

from firegym.backends.numba.loops import Fire, Pointers, Reader, Run, for_each, take_front
from firegym.backends.numba.vectors import LANES, Sum, load, store
from firegym.core.stages import AXIS_OF, Each, NearHeat, Stage, When, flattened


def emit(fire: Fire, stage: Stage, targets: Pointers) -> None:
    """Read the fire's fields, and write the changed ones to `targets`, which may be the fields themselves."""
    for part in flattened(stage):
        after = fire.having(part.writes, targets)
        if not isinstance(part, Each):  # it may leave some or all of a field as it was
            for name in part.writes:
                if name in part.reads and targets[name] is not fire.fields[name]:
                    cgutils.raw_memcpy(fire.builder, targets[name], fire.fields[name], fire.size_of(name), 4)
        if isinstance(part, Each | NearHeat):
            _emit_rule(fire, part, targets)
        elif isinstance(part, When):
            with fire.builder.if_then(fire.is_set(part.flag)):
                emit(after, part.body, targets)
        fire = after


def stored_and_summed(stage: Each | NearHeat) -> tuple[list[str], list[str]]:
    stored = [name for name in stage.writes if AXIS_OF[name] is stage.axis]
    return stored, [name for name in stage.writes if name not in stored]


def _emit_rule(fire: Fire, stage: Each | NearHeat, targets: Pointers) -> None:
    builder, reader, (stored, summed) = fire.builder, Reader(fire, stage), stored_and_summed(stage)
    sums = {name: Sum(builder) for name in summed}

    def apply(run: Run, keep: Callable[[str, Any], None]) -> None:
        _, _, changes = reader.trace(run)
        for name, change in changes.items():
            if name in sums:
                sums[name].add(change.value, run.mask())
            else:
                keep(name, change.value)

    def write(run: Run) -> Callable[[str, Any], None]:
        return lambda name, value: store(builder, targets[name], run.at, value, run.mask())

    if isinstance(stage, Each):
        for_each(fire, stage.axis, lambda run: apply(run, write(run)))
    else:
        # Neighbours must read the old values, so the new ones wait until all runs are done.
        front = take_front(fire)
        waiting = front.allocate(len(stored))

        def place(number: Any, name: str) -> Any:
            return front.place(number, stored.index(name), len(stored))

        def work_out(number: Any, run: Run) -> None:
            apply(run, lambda name, value: store(builder, waiting, place(number, name), value))

        def write_back(number: Any, run: Run) -> None:
            for name in stored:
                write(run)(name, load(builder, waiting, place(number, name), LANES))

        front.for_each(work_out, with_neighbours=True)
        front.for_each(write_back, with_neighbours=False)
        if targets is fire.fields:
            front.mark_again()
        fire.free(waiting)
        fire.free(front.runs)
    for name, total in sums.items():
        builder.store(total.total(targets[name].type.pointee), targets[name])

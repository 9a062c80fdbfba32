"""The loops in which compiled code visits a fire's cells, and what a rule sees on each visit."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.core import cgutils

from firegym.backends.numba import front
from firegym.backends.numba.tracing import Trace, Traced
from firegym.backends.numba.vectors import (
    DOUBLE,
    FLOAT,
    INDEX,
    LANES,
    cast,
    entries,
    gather,
    lanes_within,
    load,
    splat,
)
from firegym.core.stages import AXIS_OF, Each, NearHeat, View
from firegym.core.state import INDEX_OF, Axis

Pointers = Mapping[str, Any]
Offset = tuple[int, int]  # rows and columns from a cell to its neighbour
OWN = (0, 0)
AROUND = [(down, right) for down in (-1, 0, 1) for right in (-1, 0, 1)]

# Several registers' worth at once keep the processor busy through a long chain of operations.
_WIDE = 4 * LANES


class Fire(NamedTuple):
    """One fire of a batch, as code that is being compiled knows it."""

    context: Any
    builder: Any
    fields: Pointers
    sizes: Mapping[Axis, Any]
    height: Any
    width: Any
    marks: Any  # these two are those of `front`
    span: Any

    def call(self, function: Callable[..., Any], returns: Any, *arguments: Any) -> Any:
        """Call a Python function of pointers and whole numbers."""
        kinds = {ir.IntType(8): types.uint8, INDEX: types.intp, FLOAT: types.float32}
        given = [types.CPointer(kinds[a.type.pointee]) if a.type.is_pointer else types.intp for a in arguments]
        return self.context.compile_internal(self.builder, function, returns(*given), arguments)

    def find_heat(self) -> None:
        self.call(front.mark_all, types.void, self.marks, self.span, self.fields["heat"], self.height, self.width)

    def allocate(self, element: Any, count: Any) -> Any:
        size = self.builder.mul(count, INDEX(self.context.get_abi_sizeof(element)))
        memory = self.context.nrt.allocate(self.builder, self.builder.add(size, INDEX(1)))
        return self.builder.bitcast(memory, element.as_pointer())

    def free(self, memory: Any) -> None:
        self.context.nrt.free(self.builder, self.builder.bitcast(memory, cgutils.voidptr_t))

    def having(self, names: Iterable[str], fields: Pointers) -> "Fire":
        """With these fields in place of its own."""
        return self if fields is self.fields else self._replace(fields={**self.fields, **{n: fields[n] for n in names}})

    def is_set(self, flag: str) -> Any:
        number = self.builder.load(self.fields[flag])
        return self.builder.fcmp_ordered("!=", number, number.type(0))

    def size_of(self, name: str) -> Any:
        return INDEX(1) if AXIS_OF[name] is Axis.FIRE else self.sizes[AXIS_OF[name]]


class Run(NamedTuple):
    """Entries that lie side by side on an axis. Where `inside` is None, they and their neighbours all exist."""

    vector: Any
    at: Any
    inside: Callable[[Offset], Any] | None = None

    def mask(self, offset: Offset = OWN) -> Any:
        return self.inside and self.inside(offset)

    def shifted(self, fire: Fire, offset: Offset) -> Any:
        builder = fire.builder
        return builder.add(self.at, builder.add(builder.mul(fire.width, INDEX(offset[0])), INDEX(offset[1])))


def for_each(fire: Fire, axis: Axis, visit: Callable[[Run], None]) -> None:
    """Cells and fuels are worked out in float32, and the rest in float64."""
    builder = fire.builder
    if axis is Axis.FIRE:
        return visit(Run(ir.VectorType(DOUBLE, 1), INDEX(0)))
    size, done = fire.sizes[axis], INDEX(0)
    if axis is Axis.CELL:
        done = builder.sub(size, builder.urem(size, INDEX(_WIDE)))
        with cgutils.for_range_slice(builder, INDEX(0), done, INDEX(_WIDE)) as (at, _):
            visit(Run(ir.VectorType(FLOAT, _WIDE), at))
    with cgutils.for_range_slice(builder, done, size, INDEX(LANES)) as (at, _):
        element = FLOAT if axis in (Axis.CELL, Axis.FUEL) else DOUBLE
        visit(Run(ir.VectorType(element, LANES), at, lambda _: lanes_within(builder, at, size, LANES)))


class Front(NamedTuple):
    """The runs near heat."""

    fire: Fire
    runs: Any
    count: Any

    def for_each(self, visit: Callable[[Any, Run], None], with_neighbours: bool) -> None:
        """Call `visit(number, run)`. Its code is emitted twice: most runs lie inland, and need no masks."""
        fire, builder, vector = self.fire, self.fire.builder, ir.VectorType(FLOAT, LANES)
        with cgutils.for_range(builder, self.count) as loop:
            listed = builder.load(builder.gep(self.runs, [loop.index]))
            row, col = builder.udiv(listed, INDEX(front.ROW)), builder.urem(listed, INDEX(front.ROW))
            at = builder.add(builder.mul(row, fire.width), col)

            def exists(place: Any, step: int, size: Any) -> Any:
                return builder.icmp_unsigned("<", builder.add(place, INDEX(step)), size)

            def inside(offset: Offset) -> Any:
                own, other = (
                    lanes_within(builder, builder.add(col, INDEX(step)), fire.width, LANES) for step in (0, offset[1])
                )
                return builder.and_(
                    builder.and_(own, other), splat(builder, exists(row, offset[0], fire.height), LANES)
                )

            reach = int(with_neighbours)
            rows = builder.and_(exists(row, -reach, fire.height), exists(row, reach, fire.height))
            cols = builder.and_(exists(col, -reach, fire.width), exists(col, LANES - 1 + reach, fire.width))
            with builder.if_else(builder.and_(rows, cols), likely=True) as (inland, at_edge):
                with inland:
                    visit(loop.index, Run(vector, at))
                with at_edge:
                    visit(loop.index, Run(vector, at, inside))

    def allocate(self, slots: int) -> Any:
        """Memory for some vectors a run."""
        return self.fire.allocate(FLOAT, self.place(self.count, 0, slots))

    def place(self, number: Any, slot: int, slots: int) -> Any:
        builder = self.fire.builder
        return builder.add(builder.mul(number, INDEX(slots * LANES)), INDEX(slot * LANES))

    def mark_again(self) -> None:
        fire, heat = self.fire, self.fire.fields["heat"]
        fire.call(front.mark_runs, types.void, fire.marks, fire.span, heat, self.runs, self.count, fire.width)


def take_front(fire: Fire) -> Front:
    """Its `runs` must be freed."""
    builder = fire.builder
    first, last = (builder.load(builder.gep(fire.span, [INDEX(n)])) for n in (0, 1))
    marked = builder.select(builder.icmp_signed(">", last, first), builder.sub(last, first), INDEX(0))
    runs, words = fire.allocate(INDEX, builder.add(marked, INDEX(16))), builder.bitcast(fire.marks, INDEX.as_pointer())
    count = fire.call(front.take_runs, types.intp, fire.marks, words, fire.span, fire.height, fire.width, runs)
    return Front(fire, runs, count)


class Reader:
    """Runs a stage's rule. Make it before a loop: what is the same for all runs is loaded once."""

    def __init__(self, fire: Fire, stage: Each | NearHeat) -> None:
        self.fire, self.stage = fire, stage
        self.numbers: dict[str, Any] = {}
        builder = fire.builder
        for name in stage.reads:
            axis = AXIS_OF[name]
            if axis is Axis.FIRE:
                self.numbers[name] = builder.load(fire.fields[name])
            elif axis is not stage.axis and INDEX_OF.get(axis) in self.numbers:
                self.numbers[name] = builder.load(self.entry(name, fire.fields))

    def entry(self, name: str, fields: Pointers) -> Any:
        """Where one of `numbers` lies, in these fields."""
        fire, axis = self.fire, AXIS_OF[name]
        if axis is Axis.FIRE:
            return fields[name]
        index = splat(fire.builder, self.numbers[INDEX_OF[axis]], 1)
        return entries(fire.builder, fields[name], fire.sizes[axis], index)[0]

    def trace(self, run: Run) -> tuple[Trace, dict[tuple[str, Offset], Traced], dict[str, Traced]]:
        """Return the trace, what the rule read and where, and what it returned."""
        stage, trace = self.stage, Trace(self.fire.builder, run.vector)
        read: dict[tuple[str, Offset], Traced] = {}

        def view(names: tuple[str, ...], offset: Offset = OWN) -> View:
            for name in names:
                if (name, offset) not in read:
                    read[name, offset] = Traced(trace, self._load(name, run, offset, read))
            return View({name: read[name, offset] for name in names})

        if isinstance(stage, NearHeat):
            changes = stage.rule(view(stage.own), [stage.show(view(stage.shown, offset)) for offset in AROUND])
        else:
            changes = stage.rule(view(stage.reads))
        return trace, read, {name: trace.lift(change) for name, change in changes.items()}

    def _load(self, name: str, run: Run, offset: Offset, read: Mapping[tuple[str, Offset], Traced]) -> Any:
        fire, builder, axis, vector = self.fire, self.fire.builder, AXIS_OF[name], run.vector
        if name == "on_edge":
            inland = run.inside and builder.and_(run.mask((-1, -1)), run.mask((1, 1)))
            return builder.select(inland, vector(0.0), vector(1.0)) if inland else vector(0.0)
        if name in self.numbers:
            return splat(builder, cast(builder, self.numbers[name], vector.element), vector.count)
        if axis is self.stage.axis:
            found = load(builder, fire.fields[name], run.shifted(fire, offset), vector.count, run.mask(offset))
        else:
            indices = read[INDEX_OF[axis], offset].value
            found = gather(builder, entries(builder, fire.fields[name], fire.sizes[axis], indices))
        return cast(builder, found, vector.element)

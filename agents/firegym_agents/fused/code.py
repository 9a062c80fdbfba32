"""Small things that all the emitted code needs."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from llvmlite import ir
from numba.core import cgutils

from firegym.backends.numba.tracing import call_llvm, suffix
from firegym.backends.numba.vectors import FLOAT, INDEX, INT, LANES

BLOCK = 2 * LANES  # cells in a slot: with six rows of a matrix, their sums fill the registers of AVX2


def call(builder: Any, name: str, body: Callable[..., None], *arguments: Any) -> None:
    """Call a function that `body(builder, *arguments)` emits once. Many small functions compile faster than one."""
    if not (function := builder.module.globals.get(name)):
        kind = ir.FunctionType(ir.VoidType(), [argument.type for argument in arguments])
        function = ir.Function(builder.module, kind, name)
        function.linkage = "internal"
        function.attributes.add("noinline")
        inside = ir.IRBuilder(function.append_basic_block())
        body(inside, *function.args)
        inside.ret_void()
    builder.call(function, arguments)


@contextmanager
def loop(builder: Any, start: Any, stop: Any, step: int = 1) -> Iterator[Any]:
    """It is never unrolled, which would cost seconds of compiling."""
    start, stop = (INDEX(end) if isinstance(end, int) else end for end in (start, stop))
    with cgutils.for_range_slice(builder, start, stop, INDEX(step)) as (counter, _):
        yield counter
        last = builder.block
    module = builder.module
    if "rolled" not in module.namedmetadata:
        hints = [module.add_metadata([ir.MetaDataString(module, "llvm.loop.unroll.disable")])]
        itself = ir.MDValue(module, hints, name=str(len(module.metadata)))
        itself.operands = _Once((itself, *hints))
        module.add_named_metadata("rolled", itself)
    last.terminator.set_metadata("llvm.loop", module.namedmetadata["rolled"].operands[0])


class _Once(tuple):
    """LLVM wants a loop's hints to begin with themselves, which llvmlite could not hash."""

    __hash__ = object.__hash__


def at(builder: Any, start: Any, *terms: Any) -> Any:
    """`start` moved on by the sum of the terms. Each is a number, or a tuple of factors."""
    for term in terms:
        first, *others = (INDEX(f) if isinstance(f, int) else f for f in (term if isinstance(term, tuple) else [term]))
        for other in others:
            first = builder.mul(first, other)
        start = builder.gep(start, [first])
    return start


def constants(builder: Any, numbers: Sequence[int]) -> Any:
    kind = ir.ArrayType(INDEX, len(numbers))
    table = cgutils.global_constant(builder.module, builder.module.get_unique_name("table"), kind(list(numbers)))
    return builder.gep(table, [INT(0), INT(0)])


def scratch(builder: Any, floats: int) -> Any:
    memory = cgutils.alloca_once(builder, FLOAT, size=max(floats, 1))
    memory.align = 64
    return memory


def add_lanes(builder: Any, address: Any, vector: Any) -> None:
    """Add the sum of a vector's lanes to a number in memory."""
    total = call_llvm(builder, f"llvm.vector.reduce.fadd.{suffix(vector.type)}", FLOAT, builder.load(address), vector)
    total.fastmath.add("reassoc")
    builder.store(total, address)

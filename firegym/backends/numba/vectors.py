"""Move vectors between registers and memory, in code that is being compiled."""

from functools import reduce
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.errors import TypingError
from numba.extending import intrinsic

from firegym.backends.numba.tracing import call_llvm, suffix

LANES = 8  # cells in a run: float32 numbers in a 256-bit register
FLOAT, DOUBLE, INDEX, INT = ir.FloatType(), ir.DoubleType(), cgutils.intp_t, cgutils.int32_t


def require(array: Any, dtype: Any = types.float32) -> None:
    """Nothing is checked once the code runs, so anything else would be read as garbage."""
    if not (isinstance(array, types.Array) and array.dtype == dtype and array.layout == "C"):
        raise TypingError(f"firegym's kernels need a contiguous array of {dtype} here, got {array}")


def splat(builder: Any, number: Any, lanes: int) -> Any:
    first = builder.insert_element(ir.VectorType(number.type, lanes)(None), number, INT(0))
    return builder.shuffle_vector(first, first, ir.VectorType(INT, lanes)(0))


def _shuffled(builder: Any, a: Any, b: Any, lanes: range) -> Any:
    return builder.shuffle_vector(a, b, ir.VectorType(INT, len(lanes))([INT(lane) for lane in lanes]))


def joined(builder: Any, vectors: list[Any]) -> Any:
    """A power of two of them, end to end."""
    if len(vectors) == 1:
        return vectors[0]
    first, second = (joined(builder, half) for half in (vectors[: len(vectors) // 2], vectors[len(vectors) // 2 :]))
    return _shuffled(builder, first, second, range(2 * first.type.count))


def split(builder: Any, vector: Any) -> list[Any]:
    """Into runs."""
    return [_shuffled(builder, vector, vector, range(n, n + LANES)) for n in range(0, vector.type.count, LANES)]


def cast(builder: Any, value: Any, element: Any) -> Any:
    """A number or a vector in this precision."""
    kind = ir.VectorType(element, value.type.count) if isinstance(value.type, ir.VectorType) else element
    return value if value.type == kind else (builder.fpext if element == DOUBLE else builder.fptrunc)(value, kind)


def lanes_within(builder: Any, first: Any, end: Any, lanes: int) -> Any:
    """The mask of the lanes for which 0 <= first + lane < end."""
    counted = ir.VectorType(INT, lanes)([INT(lane) for lane in range(lanes)])
    first, end = (splat(builder, builder.trunc(number, INT), lanes) for number in (first, end))
    return builder.icmp_unsigned("<", builder.add(first, counted), end)


def load(builder: Any, start: Any, at: Any, lanes: int, mask: Any = None) -> Any:
    """Lanes outside the mask are zero, and their memory is not touched."""
    vector = ir.VectorType(start.type.pointee, lanes)
    address = builder.bitcast(builder.gep(start, [at]), vector.as_pointer())
    if mask is None:
        return builder.load(address, align=4)
    return call_llvm(builder, f"llvm.masked.load.{suffix(vector)}.p0", vector, address, INT(4), mask, vector(0.0))


def store(builder: Any, start: Any, at: Any, value: Any, mask: Any = None) -> None:
    value = cast(builder, value, start.type.pointee)
    address = builder.bitcast(builder.gep(start, [at]), value.type.as_pointer())
    if mask is None:
        builder.store(value, address, align=4)
    else:
        call_llvm(builder, f"llvm.masked.store.{suffix(value.type)}.p0", ir.VoidType(), value, address, INT(4), mask)


def entries(builder: Any, start: Any, size: Any, indices: Any) -> list[Any]:
    """The address of the entry that each lane's index, a float, points to. One out of range points to the last."""
    ints = ir.VectorType(INT, indices.type.count)
    whole = builder.fptosi(indices, ints)
    last = splat(builder, builder.trunc(builder.sub(size, INDEX(1)), INT), ints.count)
    whole = builder.select(builder.icmp_unsigned("<", whole, last), whole, last)
    lanes = (builder.zext(builder.extract_element(whole, INT(lane)), INDEX) for lane in range(ints.count))
    return [builder.gep(start, [lane]) for lane in lanes]


def gather(builder: Any, addresses: list[Any]) -> Any:
    found = ir.VectorType(addresses[0].type.pointee, len(addresses))(None)
    for lane, address in enumerate(addresses):
        found = builder.insert_element(found, builder.load(address), INT(lane))
    return found


def add_at(builder: Any, address: Any, value: Any) -> None:
    builder.store(builder.fadd(builder.load(address), value), address)


class Sum:
    """A total over the lanes of many vectors, or their `largest`, which is at least 0.

    It is kept in float64, so that large maps lose no precision.
    """

    def __init__(self, builder: Any, largest: bool = False) -> None:
        self.builder, self.largest, kind = builder, largest, ir.VectorType(DOUBLE, LANES)
        self.slot = cgutils.alloca_once(builder, kind)
        builder.store(kind(0.0), self.slot)

    def _join(self, a: Any, b: Any) -> Any:
        builder = self.builder
        return builder.select(builder.fcmp_ordered(">", b, a), b, a) if self.largest else builder.fadd(a, b)

    def add(self, value: Any, mask: Any) -> None:
        builder, zeros = self.builder, value.type(0.0)
        value = value if mask is None else builder.select(mask, value, zeros)
        parts = split(builder, joined(builder, [value, *[zeros] * (LANES - 1)]) if value.type.count == 1 else value)
        builder.store(self._join(builder.load(self.slot), cast(builder, reduce(self._join, parts), DOUBLE)), self.slot)

    def total(self, element: Any) -> Any:
        builder, lanes = self.builder, self.builder.load(self.slot)
        return cast(
            builder, reduce(self._join, (builder.extract_element(lanes, INT(n)) for n in range(LANES))), element
        )


@intrinsic
def copy_floats(typing: Any, source: Any, target: Any, past_cache: Any) -> Any:
    """Copy one array to another of its size. With `past_cache`, the target is written without first being read."""
    require(source)
    require(target)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        origin, goal = (context.make_array(signature.args[n])(context, builder, values[n]) for n in (0, 1))
        misfit = builder.or_(builder.ptrtoint(goal.data, INDEX), builder.mul(goal.nitems, INDEX(4)))
        aligned = builder.icmp_unsigned("==", builder.urem(misfit, INDEX(4 * LANES)), INDEX(0))
        with builder.if_else(builder.and_(values[2], aligned)) as (streamed, plain):
            with streamed, cgutils.for_range_slice(builder, INDEX(0), goal.nitems, INDEX(LANES)) as (at, _):
                value = load(builder, origin.data, at, LANES)
                address = builder.bitcast(builder.gep(goal.data, [at]), value.type.as_pointer())
                hint = builder.module.add_metadata([INT(1)])
                builder.store(value, address, align=4 * LANES).set_metadata("nontemporal", hint)
            with plain:
                cgutils.raw_memcpy(builder, goal.data, origin.data, goal.nitems, 4)

    return types.void(source, target, types.boolean), emit

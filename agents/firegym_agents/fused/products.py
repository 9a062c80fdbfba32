"""A linear layer on a block of cells, and its derivative."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils

from firegym.backends.numba.tracing import call_llvm, suffix
from firegym.backends.numba.vectors import FLOAT, INDEX, INT, LANES, load, splat, store
from firegym_agents.fused.code import BLOCK, add_lanes, at, call, loop, scratch
from firegym_agents.fused.schedule import Product

_START = INDEX(0)
Matrix = tuple[Any, int, int]  # where it begins, and the steps from row to row and from column to column


def _multiply(
    builder: Any, out: Matrix, left: Matrix, right: Matrix, sizes: tuple[int, int, int], begin: Callable[[Any], Any]
) -> None:
    """out = begin + left @ right, with `sizes` its rows, the terms of a sum and its columns, which are one vector."""
    rows, terms, lanes = sizes
    vector, together = ir.VectorType(FLOAT, lanes), 4 if rows % 6 and rows % 4 == 0 else 6
    whole = rows - rows % together
    for first, last, count in ((0, whole, together), (whole, rows, rows - whole)):
        if first == last:
            continue
        with loop(builder, first, last, count) as top:
            numbers = [builder.add(top, INDEX(n)) for n in range(count)]
            sums = [cgutils.alloca_once_value(builder, begin(row)) for row in numbers]
            with loop(builder, 0, terms) as term:
                given = load(builder, at(builder, right[0], (term, right[1])), _START, lanes)
                factors = at(builder, left[0], (top, left[1]), (term, left[2]))
                for n, total in enumerate(sums):
                    factor = splat(builder, builder.load(at(builder, factors, n * left[1])), lanes)
                    name = f"llvm.fmuladd.{suffix(vector)}"
                    builder.store(call_llvm(builder, name, vector, factor, given, builder.load(total)), total)
            for row, total in zip(numbers, sums, strict=True):
                store(builder, at(builder, out[0], (row, out[1])), _START, builder.load(total))


def _layer(builder: Any, out: Any, matrix: Matrix, given: Any, rows: int, terms: int, bias: Any = None) -> None:
    def body(builder: Any, out: Any, weight: Any, given: Any, bias: Any = None) -> None:
        def begin(row: Any) -> Any:
            return splat(builder, FLOAT(0) if bias is None else builder.load(at(builder, bias, row)), BLOCK)

        _multiply(builder, (out, BLOCK, 1), (weight, *matrix[1:]), (given, BLOCK, 1), (rows, terms, BLOCK), begin)

    name = f"layer.{rows}.{terms}.{matrix[1]}.{matrix[2]}.{bias is None}"
    call(builder, name, body, out, matrix[0], given, *[bias] * (bias is not None))


def forward(builder: Any, step: Product, slots: Any, weights: Any) -> None:
    inputs, outputs = (at(builder, slots, BLOCK * numbers.start) for numbers in (step.inputs, step.outputs))
    matrix = at(builder, weights, step.weight), len(step.inputs), 1
    bias = None if step.bias is None else at(builder, weights, step.bias)
    _layer(builder, outputs, matrix, inputs, len(step.outputs), len(step.inputs), bias)


def backward(builder: Any, step: Product, slots: Any, owed: Any, weights: Any, gradients: Any) -> None:
    """`owed` holds each slot's gradient. The weights' are added to `gradients`."""
    rows, columns = len(step.outputs), len(step.inputs)
    after = at(builder, owed, BLOCK * step.outputs.start)
    if step.differentiable:
        transposed = at(builder, weights, step.weight), 1, columns
        _layer(builder, at(builder, owed, BLOCK * step.inputs.start), transposed, after, columns, rows)
    if step.bias is not None:
        with loop(builder, 0, rows) as row:
            given = load(builder, at(builder, after, (row, BLOCK)), _START, BLOCK)
            add_lanes(builder, at(builder, gradients, step.bias, row), given)
    for first in range(0, columns, BLOCK):
        lanes = min(columns - first, BLOCK)

        def body(builder: Any, out: Any, after: Any, inputs: Any, lanes: int = lanes) -> None:
            by_cell = scratch(builder, BLOCK * BLOCK)
            call(builder, "transpose", _transpose, by_cell, inputs)

            def begin(row: Any) -> Any:
                return load(builder, at(builder, out, (row, columns)), _START, lanes)

            _multiply(builder, (out, columns, 1), (after, BLOCK, 1), (by_cell, BLOCK, 1), (rows, BLOCK, lanes), begin)

        out, inputs = (
            at(builder, gradients, step.weight + first),
            at(builder, slots, BLOCK * (step.inputs.start + first)),
        )
        call(builder, f"outer.{rows}.{columns}.{lanes}", body, out, after, inputs)


# Shuffles that swap single numbers, pairs and halves between two vectors, and how many rows apart those two are.
_SWAPS = (
    (1, [0, 8, 2, 10, 4, 12, 6, 14], [1, 9, 3, 11, 5, 13, 7, 15]),
    (2, [0, 1, 8, 9, 4, 5, 12, 13], [2, 3, 10, 11, 6, 7, 14, 15]),
    (4, [0, 1, 2, 3, 8, 9, 10, 11], [4, 5, 6, 7, 12, 13, 14, 15]),
)


def _transpose(builder: Any, out: Any, given: Any) -> None:
    """A square of `BLOCK` slots. There must be that many, even where fewer count."""
    with loop(builder, 0, BLOCK, LANES) as top, loop(builder, 0, BLOCK, LANES) as left:
        rows = [load(builder, at(builder, given, (top, BLOCK), left), INDEX(n * BLOCK), LANES) for n in range(LANES)]
        for apart, *orders in _SWAPS:
            for n in (n for n in range(LANES) if not n & apart):
                masks = [ir.VectorType(INT, LANES)([INT(lane) for lane in order]) for order in orders]
                rows[n], rows[n + apart] = [builder.shuffle_vector(rows[n], rows[n + apart], mask) for mask in masks]
        for n, row in enumerate(rows):
            store(builder, at(builder, out, (left, BLOCK), top), INDEX(n * BLOCK), row)

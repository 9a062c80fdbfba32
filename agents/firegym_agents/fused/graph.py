"""What one cell computes, number by number."""

import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from firegym.physics import ops

# Where a number lies, as a row of `FoundCells.index`: with one of the 3×3 awake cells, or in one of a grid's 3×3.
AT_CELLS, ON_GRID, OF_MAP = 0, 9, -1
OWN_CELL, OWN_SQUARE = AT_CELLS + 4, ON_GRID + 4

# The portable operations, whose derivatives the numba back end knows.
OPERATIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(operator, name) for name in ("add", "sub", "mul", "truediv", "neg", "abs")},
    **{name: getattr(ops, name) for name in ("larger", "smaller", "positive", "sqrt", "exp", "log")},
    "spread": lambda number: number,
    "detach": lambda number: type(number)(number.trace, number.value),
}


class Column(NamedTuple):
    """One channel of one of a kernel's arrays."""

    array: int
    channel: int


class Node:
    """A number that each cell has, or each map.

    Its `phase` is the first pass that can work it out. Even passes run once for a map, and odd ones over its cells.
    """

    __slots__ = ("detail", "differentiable", "inputs", "operation", "phase")

    def __init__(self, operation: str, inputs: Sequence["Node | float"], phase: int, detail: Any = None) -> None:
        self.operation, self.inputs, self.phase, self.detail = operation, inputs, phase, detail
        self.differentiable: bool = operation in ("read", "product") or (
            operation != "detach" and any(isinstance(node, Node) and node.differentiable for node in inputs)
        )


Number = Node | float


def read(column: Column, place: int) -> Node:
    return Node("read", (), int(place != OF_MAP), (column, place))


def _phase(inputs: Sequence[Number]) -> int:
    phases = [node.phase for node in inputs if isinstance(node, Node)] or [0]
    return max(phases) | any(phase % 2 for phase in phases)


def apply(operation: str, *inputs: Number) -> Number:
    """Zeros and ones drop out, so that a filter's empty taps and a blank state cost nothing."""
    first, last = inputs[0], inputs[-1]
    if operation == "mul" and 0 in inputs:
        return 0.0
    if (operation, last) in (("add", 0), ("sub", 0), ("mul", 1), ("detach", 0)):
        return first
    if (operation, first) in (("add", 0), ("mul", 1)):
        return last
    return Node(operation, inputs, _phase(inputs))


def spread(number: Number) -> Node:
    """The same number in every cell."""
    if isinstance(number, Node) and number.phase % 2:
        return number
    return Node("spread", (number,), _phase([number]) | 1)


def neighbour(number: Number, which: int) -> Number:
    """What one of the cell's 3×3 holds, or zero if that one sleeps."""
    if number == 0 or AT_CELLS + which == OWN_CELL:
        return number
    node = spread(number)
    if node.operation == "read" and node.detail[1] == OWN_CELL:
        return read(node.detail[0], AT_CELLS + which)
    return Node("neighbour", (node,), node.phase + 2, AT_CELLS + which)


def total(number: Number) -> Node:
    """The sum over a map's awake cells."""
    node = spread(number)
    return Node("total", (node,), node.phase + 1)


def product(inputs: Sequence[Number], rows: int, weight: int, bias: int | None) -> list[Number]:
    """A linear layer's outputs. `weight` and `bias` say where those begin among all the weights."""
    if bias is None and all(number == 0 for number in inputs):
        return [0.0] * rows
    whole = Node("product", inputs, _phase(inputs), (rows, weight, bias))
    return [Node("row", (whole,), whole.phase, row) for row in range(rows)]

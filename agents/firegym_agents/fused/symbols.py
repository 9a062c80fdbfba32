"""Stand-ins for tensors and for a layout of cells. They record what is done with them as a graph.

A stand-in has the shape of the real thing for one cell of one map. So a function must reach other cells only through
its layout. To let it use another of torch's functions, add a method of that name to `Symbols`.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial, reduce
from typing import Any

import numpy as np
from torch import Tensor

from firegym_agents.fused import graph
from firegym_agents.fused.graph import OF_MAP, ON_GRID, OWN_CELL, OWN_SQUARE, Column, Node

WEIGHTS = 0  # the first of a kernel's arrays


def _numbers(thing: Any) -> np.ndarray:
    if isinstance(thing, Symbols):
        return thing.numbers
    return np.array(thing.tolist() if isinstance(thing, Tensor) else float(thing), object)


def _each(function: Callable[..., Any], *things: Any) -> "Symbols":
    return Symbols(np.frompyfunc(function, len(things), 1)(*map(_numbers, things)))


def _operation(name: str, swapped: bool = False) -> Callable[..., "Symbols"]:
    return lambda *things: _each(partial(graph.apply, name), *(things[::-1] if swapped else things))


class Symbols:
    def __init__(self, numbers: Any) -> None:
        self.numbers = np.asarray(numbers, object)

    @classmethod
    def reading(cls, array: int, shape: Sequence[int], place: int, first: int = 0) -> "Symbols":
        nodes = [graph.read(Column(array, first + channel), place) for channel in range(math.prod(shape))]
        return Symbols(np.array(nodes, object).reshape(shape))

    @classmethod
    def __torch_function__(cls, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return getattr(Symbols, function.__name__)(*args, **kwargs or {})

    add = __add__ = __radd__ = _operation("add")
    mul = __mul__ = __rmul__ = _operation("mul")
    __sub__, __rsub__ = _operation("sub"), _operation("sub", swapped=True)
    __truediv__, __rtruediv__ = _operation("truediv"), _operation("truediv", swapped=True)
    __neg__, abs, detach = _operation("neg"), _operation("abs"), _operation("detach")
    sqrt, exp, log = _operation("sqrt"), _operation("exp"), _operation("log")

    def relu(self, inplace: bool = False) -> "Symbols":
        return _operation("positive")(self)

    relu_ = relu

    def clamp(self, min: Any = None, max: Any = None) -> "Symbols":
        raised = self if min is None else _operation("larger")(self, min)
        return raised if max is None else _operation("smaller")(raised, max)

    def square(self) -> "Symbols":
        return self * self

    def sigmoid(self) -> "Symbols":
        return 1 / (1 + (-self).exp())

    def tanh(self) -> "Symbols":
        return 2 * (2 * self).sigmoid() - 1

    def log1p(self) -> "Symbols":
        return (1 + self).log()

    def softplus(self) -> "Symbols":
        return self.relu() + (-self.abs()).exp().log1p()

    def lerp(self, end: "Symbols", weight: float) -> "Symbols":
        return self + weight * (end - self)

    def addcmul(self, first: "Symbols", second: "Symbols", value: float = 1) -> "Symbols":
        return self - first * second if value == -1 else self + value * first * second

    def sum(self, dim: int) -> "Symbols":
        return reduce(Symbols.add, self.unbind(dim), Symbols(np.full(np.delete(self.numbers.shape, dim), 0.0)))

    def matmul(self: Any, other: "Symbols") -> "Symbols":
        return (Symbols(_numbers(self)[:, :, None]) * other).sum(1)

    def linear(self, weight: "Weights", bias: "Weights | None" = None) -> "Symbols":
        [inputs], (rows, columns) = self.numbers.tolist(), weight.shape
        if len(inputs) != columns or (bias and bias.shape != (rows,)):
            raise ValueError(f"a layer of shape {weight.shape} does not fit {len(inputs)} inputs, or its bias")
        return Symbols([graph.product(inputs, rows, weight.first, bias.first if bias else None)])

    def zeros_like(self) -> "Symbols":
        return Symbols(np.full(self.numbers.shape, 0.0))

    def ones_like(self) -> "Symbols":
        return self.zeros_like() + 1

    def __getitem__(self, index: Any) -> "Symbols":
        return Symbols(self.numbers[index])

    def __iter__(self) -> Iterator["Symbols"]:
        return map(Symbols, self.numbers)

    def unbind(self, dim: int = 0) -> list["Symbols"]:
        return list(Symbols(np.moveaxis(self.numbers, dim, 0)))

    def stack(self: Any, dim: int = 0) -> "Symbols":
        return Symbols(np.stack([part.numbers for part in self], dim))

    def cat(self: Any, dim: int = 0) -> "Symbols":
        return Symbols(np.concatenate([part.numbers for part in self], dim))

    def flatten(self, start: int, end: int) -> "Symbols":
        return Symbols(self.numbers.reshape(*self.numbers.shape[:start], -1, *self.numbers.shape[end + 1 :]))

    def unflatten(self, dim: int, sizes: Sequence[int]) -> "Symbols":
        return Symbols(self.numbers.reshape(*self.numbers.shape[:dim], *sizes, *self.numbers.shape[dim + 1 :]))

    def contiguous(self) -> "Symbols":
        return self

    @property
    def T(self) -> "Symbols":
        return Symbols(self.numbers.T)


class Weights(Symbols):
    """A parameter, which begins at `first` among all the weights. A kernel reads its values at every call."""

    def __init__(self, first: int, shape: Sequence[int]) -> None:
        self.first, self.shape = first, tuple(shape)

    @cached_property
    def numbers(self) -> np.ndarray:  # type: ignore[override]
        return Symbols.reading(WEIGHTS, self.shape, OF_MAP, self.first).numbers


class TracedCells:
    """Has the methods of `AwakeCells`. Only a function's arguments can be read as grids, and only results be put."""

    def take(self, planes: Symbols) -> Symbols:
        return planes[:, :, 0, 0]

    def put(self, cells: Symbols) -> Symbols:
        return _each(lambda number: Node("put", (graph.spread(number),), 0), cells)[:, :, None, None]

    def around(self, plane: Symbols) -> Symbols:
        column, place = plane.numbers.item().detail
        assert place == OWN_SQUARE
        return Symbols([[graph.read(column, ON_GRID + which)] for which in range(9)])

    def blank(self, channels: int) -> Symbols:
        return Symbols(np.full((1, channels), 0.0))

    def filter(self, cells: Symbols, filters: Tensor) -> list[Symbols]:
        around = Symbols([[graph.neighbour(number, which) for number in cells.numbers[0]] for which in range(9)])
        return [view[None] for view in Symbols.matmul(filters.flatten(1), around)]

    def grid_sum(self, cells: Symbols) -> Symbols:
        return _each(graph.total, cells)

    def spread(self, grids: Symbols) -> Symbols:
        return _each(graph.spread, grids)

    def grid_mean(self, cells: Symbols) -> Symbols:
        return self.spread(self.grid_sum(cells) / self.grid_sum(cells[:, :1].ones_like()))


def argument(array: int, shape: Sequence[int]) -> Symbols:
    """For cells (M,) or (M, C), for grids (B, H, W) or (B, C, H, W), or for a number of each map, ()."""
    if not shape:
        return Symbols.reading(array, (1,), OF_MAP)
    if len(shape) <= 2:
        return Symbols.reading(array, (1, *shape[1:]), OWN_CELL)
    return Symbols.reading(array, (1, *shape[1:-2], 1, 1), OWN_SQUARE)

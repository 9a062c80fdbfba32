"""One traced function: its kernels, and the arrays that they are handed."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from firegym.backends.threads import in_parts
from firegym_agents.fused.cells import FoundCells, with_whole_maps
from firegym_agents.fused.code import BLOCK
from firegym_agents.fused.graph import OF_MAP, OWN_CELL, OWN_SQUARE
from firegym_agents.fused.kernels import WORDS, Pass, over_maps
from firegym_agents.fused.schedule import KEPT_CELLS, KEPT_MAPS, schedule
from firegym_agents.fused.symbols import WEIGHTS, Symbols, TracedCells, argument

FIRST_ARGUMENT = 3  # after the weights and the two kept arrays
_CELLS_FOR_A_THREAD = 600  # with fewer, waking a thread takes longer than the work that it does
Shape = tuple[int, ...]
Kind = tuple[int, Shape]  # an array's place, and the shape of its channels


def kind_of(shape: Sequence[int]) -> Kind:
    """Of an argument: cells (M,) or (M, C), or grids (B, H, W) or (B, C, H, W). () stands for a number of each map."""
    if not shape:
        return OF_MAP, ()
    return (OWN_CELL, tuple(shape[1:])) if len(shape) <= 2 else (OWN_SQUARE, tuple(shape[1:-2]))


class Program:
    """`function(layout, *arguments)` for arguments of these shapes. It returns a tuple of cells, grids or maps (B, …).

    The arrays are, in order: the weights, what phases keep for cells and for maps, the arguments and the results.
    Those of cells are (M, C), and lie channel by channel.
    """

    def __init__(self, function: Callable[..., Sequence[Symbols]], weights: int, shapes: Sequence[Shape]) -> None:
        given = [argument(array, shape) for array, shape in enumerate(shapes, FIRST_ARGUMENT)]
        results = [result.numbers for result in function(TracedCells(), *given)]
        self._first_result = FIRST_ARGUMENT + len(shapes)
        self._phases, (cells, maps), places = schedule([list(result.flat) for result in results], self._first_result)
        self._kinds: list[Kind] = [(OF_MAP, (weights,)), (OWN_CELL, (cells,)), (OF_MAP, (maps,)), *map(kind_of, shapes)]
        for place, result in zip(places, results, strict=True):
            self._kinds.append((place, result.shape[1:-2] if place == OWN_SQUARE else result.shape[1:]))
        self.channels = [math.prod(channels) for _, channels in self._kinds]
        reads = [move for phase in self._phases for move in phase.reads]
        self.owed = {move.column.array for move in reads if move.differentiable}

    @cached_property
    def passes(self) -> tuple[Pass, Pass]:
        """Forward and backward."""
        return Pass.of(self._phases, len(self._kinds), False), Pass.of(self._phases, len(self._kinds), True)

    def _shape(self, array: int, layout: FoundCells) -> Shape:
        (place, channels), (maps, height, width) = self._kinds[array], layout.shape
        if place == OWN_SQUARE:
            return maps, *channels, height, width
        return layout.count if place == OWN_CELL else maps, *channels

    def _new(self, array: int, layout: FoundCells) -> np.ndarray:
        if self._kinds[array][0] == OWN_CELL:
            return np.empty(self._shape(array, layout), np.float32, "F")
        return np.zeros(self._shape(array, layout), np.float32)

    def _checked(self, array: int, given: np.ndarray, layout: FoundCells) -> np.ndarray:
        """The kernels check nothing. One row of weights may serve all maps."""
        shape = self._shape(array, layout)
        if given.shape != shape and (array != WEIGHTS or given.shape != shape[1:]):
            raise ValueError(f"expected an array of shape {shape} for these cells, got {given.shape}")
        if self._kinds[array][0] == OWN_SQUARE:
            return with_whole_maps(given)
        return np.asarray(given, np.float32, "F" if self._kinds[array][0] == OWN_CELL else "C")

    def _table(self, arrays: Sequence[np.ndarray | None], layout: FoundCells) -> list[int]:
        words: list[int] = []
        squares = layout.shape[1] * layout.shape[2]
        for array, (place, _), channels in zip(arrays, self._kinds, self.channels, strict=True):
            if array is None:
                words += 0, 0, 0, 0
            elif place == OWN_CELL:
                words += array.ctypes.data, layout.count, 0, 1
            elif place == OF_MAP:
                words += array.ctypes.data, 1, channels * (array.size > channels), 0
            else:
                words += array.ctypes.data, squares, array.strides[0] // 4, 0
        return words

    def _run(self, kernel: Callable[..., None], layout: FoundCells, words: list[int], threads: int) -> None:
        """The last kept array of cells in the table is scratch, if it has no address. Each thread gets its own."""
        starts, kept = layout.starts, len(words) - WORDS * (len(self._kinds) - KEPT_CELLS)

        def run(first: int, end: int) -> None:
            table = np.array(words, np.int64)
            if not words[kept]:
                most = layout.count if end == 1 == layout.shape[0] else np.diff(starts).max(initial=0)
                scratch = np.zeros(self.channels[KEPT_CELLS] * most + 2 * BLOCK, np.float32)
                table[kept], table[kept + 1] = scratch.ctypes.data + 4 * BLOCK, -1
            kernel(first, end, starts, layout.index, table)

        if (threads := min(threads, len(starts) - 1, layout.count // _CELLS_FOR_A_THREAD)) <= 1:
            return run(0, len(starts) - 1)
        # Each thread takes whole maps, and about as many cells as the others.
        middles = (starts[:-1] + starts[1:]) / 2
        cuts = [0, *middles.searchsorted(np.arange(1, threads) * layout.count / threads).tolist(), len(middles)]
        in_parts(lambda part: run(cuts[part.start], cuts[part.stop]), threads, threads)

    def forward(
        self, layout: FoundCells, weights: np.ndarray, arguments: Sequence[np.ndarray], threads: int, keep: bool = False
    ) -> tuple[list[np.ndarray], Any]:
        """Returns the results and, with `keep`, what the backward pass needs."""
        kept = self._new(KEPT_CELLS, layout) if keep else None
        arrays = [self._checked(WEIGHTS, weights, layout), kept, self._new(KEPT_MAPS, layout)]
        arrays += [self._checked(array, given, layout) for array, given in enumerate(arguments, FIRST_ARGUMENT)]
        results = [self._new(array, layout) for array in range(self._first_result, len(self._kinds))]
        words = self._table([*arrays, *results], layout)
        if keep:  # map by map, so that one map's lie together
            words[WORDS * KEPT_CELLS + 1 : WORDS * (KEPT_CELLS + 1)] = -1, 0, self.channels[KEPT_CELLS]
        self._run(self.passes[0].within(over_maps), layout, words, threads)
        return results, (arrays, words)

    def backward(self, layout: FoundCells, kept: Any, after: Sequence[np.ndarray], threads: int) -> np.ndarray:
        """The gradient of the weights, a row for each map."""
        if self.owed - {WEIGHTS, KEPT_CELLS, KEPT_MAPS}:
            raise ValueError("only the weights get gradients here, so the function must detach its arguments")
        found = [self._new(WEIGHTS, layout), None, self._new(KEPT_MAPS, layout)]
        after = [self._checked(array, given, layout) for array, given in enumerate(after, self._first_result)]
        table = self._table([*found, *[None] * (self._first_result - FIRST_ARGUMENT), *after], layout)
        self._run(self.passes[1].within(over_maps), layout, kept[1] + table, threads)
        return found[WEIGHTS]  # type: ignore[return-value]


class Differentiable(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, program: Program, layout: FoundCells, threads: int, *given: Tensor) -> tuple[Tensor, ...]:
        weights, *arguments = (tensor.numpy(force=True) for tensor in given)
        results, ctx.kept = program.forward(layout, weights, arguments, threads, keep=any(ctx.needs_input_grad))
        ctx.call = program, layout, threads
        ctx.save_for_backward(*given)  # so that torch refuses if one has changed
        return tuple(map(torch.from_numpy, results))

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        (program, layout, threads), (_, *arguments) = ctx.call, ctx.saved_tensors
        by_map = program.backward(layout, ctx.kept, [gradient.numpy() for gradient in gradients], threads)
        # The maps' rows are summed in their order, so the threads have no say in the result.
        return None, None, None, torch.from_numpy(by_map.sum(0)), *[None] * len(arguments)

"""Find the awake cells and their neighbours, as the kernels want them."""

from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from firegym.backends.numba.jit import compiled, floats_at, kernel
from firegym_agents.fused.code import BLOCK
from firegym_agents.fused.graph import ON_GRID, OWN_CELL, OWN_SQUARE
from firegym_agents.perception import AwakeCells

ROWS = 2 * ON_GRID  # of an index


@compiled
def _around_heat(heat: np.ndarray, width: int) -> tuple[int, int, int, int]:
    """The first row and column that have any, and the ones after the last."""
    top, bottom, left, right, hot = len(heat), 0, width, 0, np.zeros(width, np.int32)
    for row in range(len(heat) // width):
        found = np.int32(0)
        for col in range(width):
            bit = np.int32(heat[np.uintp(row * width + col)] != 0)
            found, hot[col] = np.int32(found | bit), hot[col] | bit
        if found:
            top, bottom = min(top, row), row + 1
    for col in range(width):
        if hot[col]:
            left, right = min(left, col), col + 1
    return top, bottom, left, right


@compiled
def _widened(marks: np.ndarray, reach: int, step: int) -> np.ndarray:
    wider = np.zeros(len(marks), np.uint8)
    for shift in range(2 * reach + 1):
        for at in range(len(marks) - 2 * reach * step):
            wider[np.uintp(at + reach * step)] |= marks[np.uintp(at + shift * step)]
    return wider


@compiled
def find(heat: np.ndarray, fuel: np.ndarray, burned: np.ndarray, width: int, reach: int, asleep: float) -> np.ndarray:
    """One flat map's cells with fuel, that are within `reach` of heat and less burned than `asleep`.

    Each has a column: the numbers of its 3×3 among the awake cells, then their places in the map, with -1 for none.
    `BLOCK` unused columns follow.
    """
    height, (top, bottom, left, right) = len(heat) // width, _around_heat(heat, width)
    margin = 2 * reach  # of the box that all this works in
    side, count = max(right - left, 0) + 2 * margin, 0
    near = np.zeros((max(bottom - top, 0) + 2 * margin) * side, np.uint8)
    corner = (margin - top) * side + margin - left
    for row in range(top, bottom):
        for col in range(left, right):
            near[np.uintp(corner + row * side + col)] = heat[np.uintp(row * width + col)] != 0
    near = _widened(_widened(near, reach, 1), reach, side)

    numbers, listed = np.full(len(near), -1, np.int32), np.empty((3, len(near)), np.int32)
    for row in range(max(top - reach, 0), min(bottom + reach, height) if bottom else 0):
        for col in range(max(left - reach, 0), min(right + reach, width)):
            at, square = np.uintp(corner + row * side + col), np.uintp(row * width + col)
            if near[at] and fuel[square] != 0 and burned[square] < asleep:
                numbers[at], listed[0, count], listed[1, count], listed[2, count] = count, at, square, col
                count += 1
    index = np.empty((ROWS, count + BLOCK), np.int32)
    for which in range(9):
        down, across = which // 3 - 1, which % 3 - 1
        for cell in range(count):
            index[which, cell] = numbers[np.uintp(listed[0, cell] + down * side + across)]
        for cell in range(count):
            place, beside = listed[1, cell] + down * width + across, listed[2, cell] + across
            inside = (place >= 0) & (place < len(heat)) & (beside >= 0) & (beside < width)
            index[ON_GRID + which, cell] = place if inside else -1
    return index


@kernel
def _find_all(starts: np.ndarray, sizes: tuple[int, ...], asleep: float) -> np.ndarray:
    address, by_map, heat, fuel, burned, size, width, reach = sizes
    found = []
    for i in range(len(starts) - 1):
        planes = floats_at(address + i * by_map, (max(heat, fuel, burned) + 1) * size).reshape(-1, size)
        found.append(find(planes[heat], planes[fuel], planes[burned], width, reach, asleep))
        starts[i + 1] = starts[i] + found[i].shape[1] - BLOCK
    index = np.empty((ROWS, starts[-1] + BLOCK), np.int32)
    for i in range(len(found)):
        for row in range(ROWS):
            source, target = found[i][row], index[row, starts[i] :]
            for cell in range(len(source) - BLOCK):
                target[cell] = source[cell]
    return index


@compiled
def carry(squares: np.ndarray, cells: np.ndarray, first: int, *to: Any) -> None:
    """Copy the channels (C, M) of one map's cells that two layouts share. The map's begin at column `first`."""
    new_squares, new_cells, new_first = to
    old = new = 0
    while old < len(squares) and new < len(new_squares):
        here, there = squares[old], new_squares[new]
        if here == there:
            for channel in range(len(cells)):
                new_cells[channel, np.uintp(new_first + new)] = cells[channel, np.uintp(first + old)]
        old, new = old + (here <= there), new + (there <= here)


@kernel
def _carry_all(starts: np.ndarray, squares: np.ndarray, cells: np.ndarray, *to: np.ndarray) -> None:
    new_starts, new_squares, new_cells = to
    for i in range(len(starts) - 1):
        old, new = squares[starts[i] : starts[i + 1]], new_squares[new_starts[i] : new_starts[i + 1]]
        carry(old, cells, starts[i], new, new_cells, new_starts[i])


def with_whole_maps(grids: np.ndarray) -> np.ndarray:
    """In float32, with each map's planes in one piece. A view of an env's state already is."""
    if grids.dtype == np.float32 and (not len(grids) or grids[0].flags.c_contiguous):
        return grids
    return np.ascontiguousarray(grids, np.float32)


class FoundCells(AwakeCells):
    """What `find` gives for a batch, side by side in `index`. Map i has the columns from `starts[i]` on.

    What torch needs is made from those when it is asked for.
    """

    def __init__(self, shape: tuple[int, ...], starts: np.ndarray, index: np.ndarray) -> None:
        self.shape, self.starts, self.index, self.count = torch.Size(shape), starts, index, index.shape[1] - BLOCK

    @classmethod
    def of(cls, grids: np.ndarray, planes: tuple[int, int, int], reach: int, asleep: float) -> "FoundCells":
        """`planes` says which of (B, C, H, W) are the heat, the fuel and what has burned."""
        grids = with_whole_maps(grids)
        (maps, _, height, width), starts = grids.shape, np.zeros(len(grids) + 1, np.int64)
        sizes = grids.ctypes.data, grids.strides[0], *planes, height * width, width, reach
        return cls((maps, height, width), starts, _find_all(starts, sizes, asleep))

    def carried(self, earlier: "FoundCells", cells: np.ndarray) -> np.ndarray:
        """`inherit` for arrays."""
        if earlier.shape != self.shape or len(cells) != earlier.count:
            raise ValueError("the earlier cells do not fit these maps")
        given, new = np.ascontiguousarray(cells.T), np.zeros((cells.shape[1], self.count), cells.dtype)
        _carry_all(earlier.starts, earlier.index[OWN_SQUARE], given, self.starts, self.index[OWN_SQUARE], new)
        return new.T

    def inherit(self, earlier: AwakeCells, cells: Tensor) -> Tensor:
        if isinstance(earlier, FoundCells) and not cells.requires_grad:
            return torch.from_numpy(self.carried(earlier, cells.numpy()))
        return super().inherit(earlier, cells)

    @cached_property
    def grids(self) -> Tensor:  # type: ignore[override]
        return torch.from_numpy(np.repeat(np.arange(self.shape[0]), np.diff(self.starts)))

    @cached_property
    def indices(self) -> Tensor:  # type: ignore[override]
        return self.grids * (self.shape[1] * self.shape[2]) + torch.from_numpy(self.index[OWN_SQUARE, : self.count])

    @cached_property
    def _neighbourhoods(self) -> tuple[Tensor, Tensor]:  # type: ignore[override]
        squares = torch.from_numpy(self.index[ON_GRID:, : self.count])
        return self.grids * (self.shape[1] * self.shape[2]) + squares.clamp(min=0), squares >= 0

    @cached_property
    def _neighbours(self) -> Tensor:
        numbers = self.index[:ON_GRID, : self.count]
        firsts = np.arange(self.count, dtype=np.int32) - numbers[OWN_CELL]
        return torch.from_numpy(np.where(numbers < 0, self.count, numbers + firsts))

"""How the cells of an automaton see their neighbours: every cell of a grid, or only the awake ones.

All layouts keep channels last, so that a cell's rule is a plain matrix product.
"""

from functools import cached_property
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from firegym.backends.torch.neighbours import neighbourhoods, pick
from firegym_agents.torch_defaults import FLOAT32_CPU

_SOBEL = torch.tensor([[-1.0, 0.0, 1.0], [-2.0, 0.0, 2.0], [-1.0, 0.0, 1.0]], **FLOAT32_CPU) / 8
_LAPLACIAN = torch.tensor([[1.0, 1.0, 1.0], [1.0, -8.0, 1.0], [1.0, 1.0, 1.0]], **FLOAT32_CPU) / 8

# Slope towards the right, slope towards the top, and the neighbours' mean less the cell's own value.
FILTERS = torch.stack([_SOBEL, -_SOBEL.T, _LAPLACIAN])
CENTRE = 4  # the cell itself, in its 3×3 taken row by row


class AllCells:
    """Every cell of a batch of grids, as (B, H, W, C). Beyond the edge lie zeros, or the far side with `wrap`."""

    def __init__(self, wrap: bool = False) -> None:
        self.wrap = wrap

    def take(self, planes: Tensor) -> Tensor:
        return planes.permute(0, 2, 3, 1).contiguous()

    def put(self, cells: Tensor) -> Tensor:
        return cells.permute(0, 3, 1, 2)

    def filter(self, cells: Tensor, filters: Tensor) -> list[Tensor]:
        return self.filter_planes(self.put(cells), filters)

    def filter_planes(self, planes: Tensor, filters: Tensor) -> list[Tensor]:
        channels, reach = planes.shape[1], filters.shape[-1] // 2
        if self.wrap:
            planes, reach = F.pad(planes, [reach] * 4, mode="circular"), 0
        planes = planes.contiguous(memory_format=torch.channels_last)
        # One depthwise convolution a filter is several times faster on a CPU than one with a channel multiplier.
        return [
            F.conv2d(planes, kernel.expand(channels, 1, -1, -1), padding=reach, groups=channels).permute(0, 2, 3, 1)
            for kernel in filters
        ]

    def grid_mean(self, cells: Tensor) -> Tensor:
        return cells.mean((1, 2), keepdim=True).expand_as(cells)


class AwakeCells:
    """Only the M cells of a mask (B, H, W), as (M, C). All others hold zero. Filters are 3×3."""

    def __init__(self, awake: Tensor) -> None:
        self.shape = awake.shape
        self._neighbourhoods = neighbourhoods(awake)
        self.indices = self._neighbourhoods[0][CENTRE]
        self.grids = self.indices // (self.shape[1] * self.shape[2])

    @cached_property
    def _rows(self) -> Tensor:
        """Each cell's row among the awake ones. Row M, which is kept zero, stands for every other cell."""
        count, device = len(self.indices), self.indices.device
        rows = torch.full([self.shape.numel()], count, dtype=torch.int32, device=device)
        return rows.scatter_(0, self.indices, torch.arange(count, dtype=torch.int32, device=device))

    @cached_property
    def _neighbours(self) -> Tensor:
        around, inside = self._neighbourhoods
        return pick(self._rows, around).masked_fill_(~inside, len(self.indices))

    def blank(self, channels: int) -> Tensor:
        return self.indices.new_zeros(len(self.indices), channels, dtype=torch.float32)

    def take(self, planes: Tensor) -> Tensor:
        return planes.permute(0, 2, 3, 1).flatten(0, 2).index_select(0, self.indices)

    def put(self, cells: Tensor) -> Tensor:
        grids = cells.new_zeros(self.shape.numel(), cells.shape[1]).index_copy_(0, self.indices, cells)
        return grids.view(*self.shape, cells.shape[1]).permute(0, 3, 1, 2)

    def inherit(self, earlier: "AwakeCells", cells: Tensor) -> Tensor:
        """What `take(earlier.put(cells))` gives, without filling whole grids."""
        return F.pad(cells, [0, 0, 0, 1]).index_select(0, pick(earlier._rows, self.indices).long())

    def around(self, plane: Tensor) -> Tensor:
        """Each awake cell's 3×3 of a plane (B, H, W), as (9, M)."""
        around, inside = self._neighbourhoods
        return pick(plane, around) * inside

    def filter(self, cells: Tensor, filters: Tensor) -> list[Tensor]:
        return list(_FilterAwake.apply(cells, self._neighbours, filters.flatten(1)))

    def grid_sum(self, cells: Tensor) -> Tensor:
        """(M, ...) to (B, ...)."""
        return cells.new_zeros(self.shape[0], *cells.shape[1:]).index_add(0, self.grids, cells)

    def spread(self, grids: Tensor) -> Tensor:
        """(B, ...) to (M, ...): each cell gets its grid's."""
        return grids.index_select(0, self.grids)

    def grid_mean(self, cells: Tensor) -> Tensor:
        return self.spread(self.grid_sum(cells) / self.grid_sum(torch.ones_like(cells[:, :1])).clamp(min=1))


class MaskedCells(AwakeCells):
    """`AwakeCells` in fixed shapes and with nothing read back, as a GPU needs.

    M counts every cell. What sleeping ones hold is left out wherever it could reach another cell, a sum or a grid.
    """

    def __init__(self, awake: Tensor) -> None:
        self.shape, self.awake = awake.shape, awake

    def _masked(self, cells: Tensor) -> Tensor:
        """As (B, H, W, ...)."""
        return cells.unflatten(0, self.shape).where(self.awake.view(*self.shape, *[1] * (cells.ndim - 1)), 0)

    def blank(self, channels: int) -> Tensor:
        return self.awake.new_zeros(self.awake.numel(), channels, dtype=torch.float32)

    def take(self, planes: Tensor) -> Tensor:
        return planes.permute(0, 2, 3, 1).flatten(0, 2)

    def put(self, cells: Tensor) -> Tensor:
        return self._masked(cells).permute(0, 3, 1, 2)

    def inherit(self, earlier: AwakeCells, cells: Tensor) -> Tensor:
        return self.take(earlier.put(cells))

    def around(self, plane: Tensor) -> Tensor:
        (_, height, width), padded = self.shape, F.pad(plane, [1, 1, 1, 1])
        return torch.stack([padded[:, n // 3 :, n % 3 :][:, :height, :width] for n in range(9)]).flatten(1)

    def filter(self, cells: Tensor, filters: Tensor) -> list[Tensor]:
        return [view.flatten(0, 2) for view in AllCells().filter_planes(self.put(cells), filters)]

    def grid_sum(self, cells: Tensor) -> Tensor:
        return self._masked(cells).sum((1, 2))

    def spread(self, grids: Tensor) -> Tensor:
        return grids[:, None].expand(-1, self.shape[1] * self.shape[2], *grids.shape[1:]).flatten(0, 1)


class _FilterAwake(torch.autograd.Function):
    """Being neighbours is mutual, so the backward pass is a gather too, which is much faster than a scatter."""

    @staticmethod
    def forward(ctx: Any, cells: Tensor, neighbours: Tensor, weights: Tensor) -> tuple[Tensor, ...]:
        ctx.save_for_backward(neighbours, weights)
        return _weigh_neighbours(cells, neighbours, weights).unbind()

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, None, None]:
        neighbours, weights = ctx.saved_tensors
        count, channels = gradients[0].shape
        stacked = F.pad(torch.stack(gradients), [0, 0, 0, 1]).flatten(1)
        owed = (weights.flip(1).T @ stacked).view(9 * (count + 1), channels)
        rows = neighbours + (count + 1) * torch.arange(9, dtype=neighbours.dtype, device=neighbours.device)[:, None]
        return owed.index_select(0, rows.flatten()).view(9, count, channels).sum(0), None, None


def _weigh_neighbours(cells: Tensor, neighbours: Tensor, weights: Tensor) -> Tensor:
    around = F.pad(cells, [0, 0, 0, 1]).index_select(0, neighbours.flatten())
    return (weights @ around.view(9, cells.numel())).view(len(weights), *cells.shape)


def turned(views: list[Tensor], heading: tuple[Tensor, Tensor] | None) -> list[Tensor]:
    """Restate the two slopes of `FILTERS` as along and across each cell's heading, a unit vector (right, up)."""
    if heading is None:
        return views
    (right, up), (to_right, to_top, *others) = heading, views
    return [torch.addcmul(to_right * right, to_top, up), torch.addcmul(to_top * right, to_right, up, value=-1), *others]

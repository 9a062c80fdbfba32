"""The 3×3 neighbourhoods of scattered cells in a batch of grids, for torch."""

from functools import lru_cache

import torch
import torch.nn.functional as F
from torch import Tensor


def most_around(grids: Tensor) -> Tensor:
    """The largest value in each cell's 3×3 of (..., H, W), with zeros beyond the edge. Far faster than max pooling."""
    padded = F.pad(grids, [1, 1, 1, 1])
    rows = torch.maximum(torch.maximum(padded[..., :-2, :], padded[..., 1:-1, :]), padded[..., 2:, :])
    return torch.maximum(torch.maximum(rows[..., :-2], rows[..., 1:-1]), rows[..., 2:])


@lru_cache(maxsize=8)
def _steps(width: int, device: torch.device) -> tuple[Tensor, Tensor]:
    """For each of 16 ways to touch the edges, which neighbours exist and how far off they are in a flat grid."""
    with torch.inference_mode(False):
        steps = torch.arange(-1, 2, device="cpu")
        rows, cols = torch.cartesian_prod(steps, steps).T[..., None]
        top, bottom, left, right = (torch.arange(16, device="cpu") & bit > 0 for bit in (1, 2, 4, 8))
        inside = ~((rows < 0) & top | (rows > 0) & bottom | (cols < 0) & left | (cols > 0) & right)
        return inside.to(device), ((rows * width + cols) * inside).to(device)


@lru_cache(maxsize=8)
def _edges_touched(height: int, width: int, device: torch.device) -> Tensor:
    with torch.inference_mode(False):
        row, col = torch.arange(height, device=device)[:, None], torch.arange(width, device=device)
        return ((row == 0) + 2 * (row == height - 1) + 4 * (col == 0) + 8 * (col == width - 1)).flatten()


def neighbourhoods(mask: Tensor) -> tuple[Tensor, Tensor]:
    """For the M cells of `mask` (B, H, W): flat indices (9, M) of their 3×3, row by row, and which lie on the grid."""
    _, height, width = mask.shape
    cells = mask.flatten().nonzero()[:, 0]
    edges = _edges_touched(height, width, mask.device).index_select(0, cells % (height * width)).expand(9, -1)
    inside, steps = _steps(width, mask.device)
    return cells + steps.gather(1, edges), inside.gather(1, edges)


def pick(grids: Tensor, indices: Tensor) -> Tensor:
    """The values at flat `indices`, in their shape."""
    return grids.reshape(-1).index_select(0, indices.reshape(-1)).view(indices.shape)

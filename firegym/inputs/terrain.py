"""Slope from elevation that may have gaps."""

import numpy as np


def horn_slope(surround: np.ndarray, cell_size: float) -> np.ndarray:
    """Return rise over run towards east and north, float32 (2, H, W), by Horn's (1981) method, as LANDFIRE does.

    `surround` is (H + 2, W + 2): elevation in metres with a border of one cell, and NaN wherever it is unknown.
    """
    towards_east = _rise_per_cell(surround)
    towards_south = _rise_per_cell(surround.T).T
    slope = np.empty((2, *towards_east.shape), np.float32)
    np.divide(towards_east, cell_size, out=slope[0])
    np.divide(towards_south, -cell_size, out=slope[1])
    return slope


def _rise_per_cell(surround: np.ndarray) -> np.ndarray:
    # Horn's kernel is a weighted mean of the six steps between side-by-side cells of a 3×3 block. Averaging only the
    # steps that are known keeps it exact on a plane, at the map's edge and beside a gap alike.
    steps = surround[:, 1:] - surround[:, :-1]
    unknown = np.isnan(steps)
    steps[unknown] = 0
    return _horn_sum(steps) / np.maximum(_horn_sum((~unknown).view(np.uint8)), 1)


def _horn_sum(steps: np.ndarray) -> np.ndarray:
    pairs = steps[:, 1:] + steps[:, :-1]
    return pairs[:-2] + 2 * pairs[1:-1] + pairs[2:]


def fill_gaps(elevation: np.ndarray) -> np.ndarray:
    """Return elevation with each NaN replaced by the nearest known height."""
    from scipy.ndimage import distance_transform_edt  # slow to import, and most maps have no gaps

    gaps = np.isnan(elevation)
    if gaps.all():
        return np.zeros_like(elevation)
    rows, cols = distance_transform_edt(gaps, return_distances=False, return_indices=True)
    return elevation[rows, cols]

"""Choose where a fire starts, and light it."""

import numpy as np

from firegym.chance import Stream, uniform
from firegym.fires import BURNED, EMBER, HEAT, RATE
from firegym.jit import compiled
from firegym.lanes import LANES


@compiled
def ignite(cells: np.ndarray, row: int, col: int) -> None:
    for channel in (EMBER, BURNED, HEAT):
        cells[channel, row + 1, col + LANES] = 1


@compiled
def _reaches_edge(cells: np.ndarray, height: int, width: int, row: int, col: int) -> bool:
    """Whether burnable cells join this one to the map's edge. If so, a fire there never dies unattended."""
    seen = np.zeros((height, width), np.bool_)
    stack, count = np.empty(height * width, np.int32), 1
    stack[0] = row * width + col
    seen[row, col] = True
    while count:
        count -= 1
        row, col = divmod(stack[count], width)
        if cells[RATE, row + 1, col + LANES] > 0:
            if row == 0 or col == 0 or row == height - 1 or col == width - 1:
                return True
            for r, c in ((row - 1, col), (row + 1, col), (row, col - 1), (row, col + 1)):
                if not seen[r, c]:
                    seen[r, c], stack[count] = True, r * width + c
                    count += 1
    return False


@compiled
def pick_ignition(
    stream: Stream, cells: np.ndarray, height: int, width: int, row: float, col: float, scatter: float
) -> tuple[int, int]:
    """The liveliest of a few cells near a place, given as shares of the map. (-1, -1) if its fire would die."""
    best, best_row, best_col = 0.0, 0, 0
    for _ in range(4):
        r = min(max(int(height * (row + uniform(stream, -scatter, scatter))), 2), height - 3)
        c = min(max(int(width * (col + uniform(stream, -scatter, scatter))), 2), width - 3)
        nearby = 0.0
        for y in range(r - 1, r + 4):
            for x in range(c + LANES - 2, c + LANES + 3):
                nearby += cells[RATE, y, x]
        if nearby > best and cells[RATE, r + 1, c + LANES] > 0:
            best, best_row, best_col = nearby, r, c
    return (best_row, best_col) if best > 0 and _reaches_edge(cells, height, width, best_row, best_col) else (-1, -1)

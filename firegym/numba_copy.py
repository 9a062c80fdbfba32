"""Copy maps into and out of a fire's planes, which have margins."""

import numpy as np

from firegym.jit import compiled
from firegym.lanes import LANES, load, store, stream
from firegym.memory import STREAMED_BYTES


@compiled
def copy_in(source: np.ndarray, plane: np.ndarray) -> None:
    """Copy a map in between a plane's margins."""
    (height, width), stride = source.shape, plane.shape[1]
    for row in range(height):
        for col in range(0, width, LANES):
            start = min(col, width - LANES)
            store(plane, (row + 1) * stride + LANES + start, load(source, row * width + start))


@compiled
def copy_out(plane: np.ndarray, out: np.ndarray) -> None:
    """Copy a map out from between its margins."""
    (height, width), stride = out.shape, plane.shape[1]
    for row in range(height):
        for col in range(0, width, LANES):
            start = min(col, width - LANES)
            store(out, row * width + start, load(plane, (row + 1) * stride + LANES + start))


@compiled
def streams(observations: np.ndarray) -> bool:
    """Whether observations are too large for the cache, and laid out so that they can be written past it."""
    return (
        observations.nbytes > STREAMED_BYTES
        and observations.ctypes.data % 32 == 0
        and observations.shape[3] % LANES == 0
    )


@compiled
def stream_out(cells: np.ndarray, out: np.ndarray) -> None:
    (channels, height, width), (_, rows, stride) = out.shape, cells.shape
    for channel in range(channels):
        for row in range(height):
            source, target = (channel * rows + row + 1) * stride + LANES, (channel * height + row) * width
            for col in range(0, width, LANES):
                stream(out, target + col, load(cells, source + col))

"""Memory for observations, which are the largest thing that a step writes."""

import math
import weakref
from collections import deque

import numpy as np

_CACHE_BYTES = 2**22  # more than this does not stay in a core's cache
_HEAP_BYTES = 2**20  # more than this, malloc may hand back to the system at every step


class Recycler:
    """Hands out uninitialised float32 arrays of one shape, and reuses a large one's memory once nothing refers to it.

    The system clears all memory that is new to a process, which takes as long as the rest of a step.
    """

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.shape, self._size = shape, math.prod(shape)
        self.large = 4 * self._size > _CACHE_BYTES
        self._spare: deque[np.ndarray] = deque(maxlen=1)

    def empty(self) -> np.ndarray:
        if 4 * self._size <= _HEAP_BYTES:
            return np.empty(self.shape, np.float32)
        try:
            block = self._spare.pop()
        except IndexError:  # not asked first, since another thread could take it in between
            block = np.empty(self._size + 16, np.float32)
        # NumPy makes a view refer straight to the array that owns the memory, but does not look through a memoryview.
        # So every view of `lease` keeps `lease` itself alive.
        lease = np.asarray(block.data)
        weakref.finalize(lease, self._spare.append, block)
        skip = -lease.ctypes.data % 64 // 4  # to the start of a cache line
        return lease[skip : skip + self._size].reshape(self.shape)

    def __reduce__(self) -> tuple[type, tuple[tuple[int, ...]]]:
        return Recycler, (self.shape,)

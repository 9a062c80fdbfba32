"""Fires that a search plays again, because they were lost.

One lost fire costs as much as fifty held ones. Counted in full it would decide a generation by itself, and counted as
one more fire it would teach too little. So it is counted as one, in several generations.
"""

import numpy as np
from numpy.typing import ArrayLike


class Retries:
    """`fires` has a row for each: the number of its scenario, its seed or number, and its last generation."""

    def __init__(self, generations: int, most: int) -> None:
        self.generations, self.most, self.fires = generations, most, np.zeros((0, 3), np.int64)

    def due(self, generation: int) -> np.ndarray:
        """The scenarios and seeds (2, N) of the newest fires that are to be played in this generation."""
        self.fires = self.fires[self.fires[:, 2] >= generation][-self.most :]
        return self.fires[:, :2].T

    def add(self, generation: int, scenarios: ArrayLike, seeds: np.ndarray) -> None:
        lost = np.stack(np.broadcast_arrays(scenarios, seeds, generation + self.generations), 1)
        self.fires = np.concatenate([self.fires, lost])

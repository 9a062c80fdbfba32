"""A policy's tick on whole maps as one compiled call: waking the cells, what they sense, and their updates."""

from functools import lru_cache
from typing import Any

import numpy as np
from torch import Tensor

from firegym import CHANNELS
from firegym.backends.memory import Recycler
from firegym.backends.numba.jit import floats_at, keep_alive
from firegym.backends.threads import for_each
from firegym_agents.fused.cells import find, with_whole_maps
from firegym_agents.fused.code import BLOCK
from firegym_agents.fused.kernels import WORDS, enter
from firegym_agents.fused.module import Fused
from firegym_agents.fused.program import FIRST_ARGUMENT
from firegym_agents.fused.schedule import KEPT_CELLS, KEPT_MAPS
from firegym_agents.fused.symbols import WEIGHTS
from firegym_agents.perception import AwakeCells
from firegym_agents.policies.fire_policy import WAKING_PLANES, FirePolicy, HiddenState

_SEEN, _BEFORE, _ACTION, _AFTER, _ARRAYS = range(FIRST_ARGUMENT, FIRST_ARGUMENT + 5)
_HEAT, _FUEL, _BURNED, _PLANES = *WAKING_PLANES, len(CHANNELS)
_MAPS_A_TURN = 4  # at least: waking a thread takes as long as one map does
_emitted: Any = None  # `_tick`: each copy of the kernel has its own
_memory = lru_cache(maxsize=4)(Recycler)


def _tick(policy: FirePolicy, layout: AwakeCells, observations: Tensor, before: Tensor) -> tuple[Tensor, Tensor]:
    _, senses, heading = policy.look_at(layout, observations.unbind(1))
    cells = policy.update(layout, layout.take(before), senses, heading)
    return policy.action(HiddenState(layout, cells)), layout.put(cells)


def _on_maps(
    rows: np.ndarray, weights: np.ndarray, sizes: tuple[int, ...], asleep: float, actions: np.ndarray, after: np.ndarray
) -> None:
    seen, by_seen, before, by_before, kept_cells, kept_maps, reach = sizes
    table, (_, height, width) = np.zeros((_ARRAYS, WORDS), np.int64), actions.shape
    size = height * width
    for i in rows:
        planes = floats_at(seen + 4 * i * by_seen, _PLANES * size).reshape(-1, size)
        index = find(planes[_HEAT], planes[_FUEL], planes[_BURNED], width, reach, asleep)
        count = index.shape[1] - BLOCK
        kept = np.empty(kept_maps + kept_cells * count, np.float32)
        kept[:kept_maps].fill(0)
        actions[i].reshape(-1).fill(0)
        after[i].reshape(-1).fill(0)
        enter(table, WEIGHTS, weights[i % len(weights)].ctypes.data, 1)
        enter(table, KEPT_MAPS, kept.ctypes.data, 1)
        enter(table, KEPT_CELLS, kept[kept_maps:].ctypes.data, count)
        enter(table, _SEEN, planes.ctypes.data, size)
        enter(table, _BEFORE, before + 4 * i * by_before, size if by_before else 0)
        enter(table, _ACTION, actions[i].ctypes.data, size)
        enter(table, _AFTER, after[i].ctypes.data, size)
        _emitted(0, 0, count, index, table)
        keep_alive(kept)


class FusedTick:
    def __init__(self, fused: Fused) -> None:
        policy: Any = fused.module
        program = fused.program(_tick, [(1, len(CHANNELS), 0, 0), (1, policy.channels, 0, 0)])
        self.kernel, self.channels, self.asleep_from = (
            program.passes[0].within(_on_maps),
            policy.channels,
            policy.asleep_from,
        )
        self.sizes = program.channels[KEPT_CELLS], program.channels[KEPT_MAPS], policy.reach

    def __call__(
        self,
        observations: np.ndarray,
        before: np.ndarray | None,
        weights: np.ndarray,
        rows: np.ndarray,
        threads: int = 1,
    ) -> tuple[np.ndarray, np.ndarray]:
        """The actions and the states of the maps in `rows`; those of the others hold anything.

        `weights` are (1 or maps, weights), in float32. Nothing is checked.
        """
        maps, _, height, width = observations.shape
        shape, seen = (maps, self.channels, height, width), with_whole_maps(observations)
        given = np.zeros((height, width), np.float32) if before is None else np.ascontiguousarray(before, np.float32)
        by_before = 0 if before is None else self.channels * height * width
        sizes = seen.ctypes.data, seen.strides[0] // 4, given.ctypes.data, by_before, *self.sizes
        results = _memory((maps, height, width)).empty(), _memory(shape).empty()
        if threads == 1 or len(rows) < 2 * _MAPS_A_TURN:
            self.kernel(rows, weights, sizes, self.asleep_from, *results)
        else:
            turns = np.array_split(rows, min(len(rows) // _MAPS_A_TURN, 4 * threads))
            for_each(lambda turn: self.kernel(turn, weights, sizes, self.asleep_from, *results), turns, threads)
        return results

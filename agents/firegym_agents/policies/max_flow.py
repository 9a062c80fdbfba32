"""A minimum cut by Dinic's algorithm. SciPy's cannot be called from a kernel, and takes only whole capacities."""

from typing import NamedTuple

import numpy as np

from firegym.backends.numba.jit import compiled, inlined

SOURCE, SINK, FIRST_NODE = range(3)
UNCUTTABLE = 1e9
_FULL = 1e-6  # an arc with less room is saturated


class Network(NamedTuple):
    """Each node's arcs form a linked list. Arc `a ^ 1` is the reverse of arc `a`."""

    first: np.ndarray  # by node, with the number of arcs after the last
    following: np.ndarray
    target: np.ndarray
    room: np.ndarray


@compiled
def new_network(nodes: int, most_arcs: int) -> Network:
    first = np.full(nodes + 1, -1, np.int32)
    first[-1] = 0
    return Network(first, np.empty(2 * most_arcs, np.int32), np.empty(2 * most_arcs, np.int32), np.empty(2 * most_arcs))


@inlined
def connect(network: Network, start: int, end: int, capacity: float) -> None:
    first, following, target, room = network
    arc = first[-1]
    following[arc], target[arc], room[arc] = first[start], end, capacity
    following[arc + 1], target[arc + 1], room[arc + 1] = first[end], start, 0
    first[start], first[end], first[-1] = arc, arc + 1, arc + 2


@compiled
def source_side(network: Network) -> np.ndarray:
    """Saturate the network. Returns each node's distance from the source after that, or -1 beyond the cut."""
    first, following, target, room = network
    level, queue, path = np.empty_like(first), np.empty_like(first), np.empty_like(first)
    while True:
        level.fill(-1)
        level[SOURCE], queue[0], taken, queued = 0, SOURCE, 0, 1
        while taken < queued:
            node, taken = queue[taken], taken + 1
            arc = first[node] if node != SINK else -1
            while arc >= 0:
                if room[arc] > _FULL and level[target[arc]] < 0:
                    level[target[arc]], queue[queued], queued = level[node] + 1, target[arc], queued + 1
                arc = following[arc]
        if level[SINK] < 0:
            return level

        # The sink is entered from any level. That takes a fraction of the rounds, since every cell has an arc to it.
        untried, depth = first.copy(), 0
        while True:
            node = target[path[depth - 1]] if depth else SOURCE
            if node == SINK:
                narrowest = 0
                for n in range(depth):
                    narrowest = n if room[path[n]] < room[path[narrowest]] else narrowest
                flow = room[path[narrowest]]
                for n in range(depth):
                    room[path[n]] -= flow
                    room[path[n] ^ 1] += flow
                depth = narrowest
                continue
            arc = untried[node]
            while arc >= 0 and not (
                room[arc] > _FULL and (target[arc] == SINK or level[target[arc]] == level[node] + 1)
            ):
                arc = following[arc]
            untried[node] = arc
            if arc >= 0:
                path[depth], depth = arc, depth + 1
            elif depth:
                level[node], depth = -1, depth - 1
            else:
                break

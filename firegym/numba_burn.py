"""The cell rule under numba: in place, and only on the runs of eight cells that lie near heat."""

import numpy as np

from firegym.fires import BURNED, EDGE, EMBER, FUEL, HEAT, PUSH_EAST, PUSH_NORTH, RATE, RETARDANT, WORTH, Fires
from firegym.jit import compiled, inlined
from firegym.lanes import LANES, as_bits, load, spread_over_lanes, store, total
from firegym.rule import Cell, fuel_left, show, spread


@inlined
def _mark_around(near: np.ndarray, run: int, runs_in_row: int, hot_lanes: int) -> None:
    for row in (run - runs_in_row, run, run + runs_in_row):
        near[np.uintp(row - 1)] |= hot_lanes & 1
        near[np.uintp(row)] = 1
        near[np.uintp(row + 1)] |= hot_lanes >> (LANES - 1)


@compiled
def find_heat(fires: Fires, i: int) -> None:
    """Search the whole map for heat, after something other than the rule has changed it."""
    cells, near = fires.planes[i], fires.near_heat[i]
    _, rows, stride = cells.shape
    near[:] = 0
    for run in range(rows * stride // LANES):
        hot_lanes = as_bits(load(cells, HEAT * rows * stride + run * LANES) > 0)
        if hot_lanes:
            _mark_around(near, run, stride // LANES, hot_lanes)
    fires.near_span[i, 0], fires.near_span[i, 1] = 0, len(near) - 1


@compiled
def take_front(fires: Fires, i: int) -> np.ndarray:
    """List the runs near heat, and clear their marks."""
    near = fires.near_heat[i]
    words = near.view(np.uint64)
    first, last = fires.near_span[i, 0] // 8, fires.near_span[i, 1] // 8
    runs, count = np.empty((last - first + 1) * 8, np.int64), 0
    for word in range(first, last + 1):
        if words[word]:
            for run in range(word * 8, word * 8 + 8):
                runs[np.uintp(count)] = run
                count += near[np.uintp(run)]
            words[word] = 0
    return runs[:count]


@inlined
def _cell(cells: np.ndarray, plane: int, at: int) -> Cell:
    return show(
        load(cells, BURNED * plane + at),
        load(cells, HEAT * plane + at),
        load(cells, RETARDANT * plane + at),
        load(cells, RATE * plane + at),
    )


@compiled
def burn(fires: Fires, i: int, runs: np.ndarray) -> tuple[float, float, float, float]:
    """Apply the cell rule to `runs`. Return the cells, value and boundary that burned, and the heat that is left."""
    cells, near = fires.planes[i], fires.near_heat[i]
    _, rows, stride = cells.shape
    plane = rows * stride
    pending = np.empty(2 * LANES * len(runs), np.float32)  # neighbours must read the old values
    for n in range(len(runs)):
        at = runs[n] * LANES
        above, below = at - stride, at + stride
        around = (
            *(_cell(cells, plane, above - 1), _cell(cells, plane, above), _cell(cells, plane, above + 1)),
            *(_cell(cells, plane, at - 1), _cell(cells, plane, at), _cell(cells, plane, at + 1)),
            *(_cell(cells, plane, below - 1), _cell(cells, plane, below), _cell(cells, plane, below + 1)),
        )
        east, north = load(cells, PUSH_EAST * plane + at), load(cells, PUSH_NORTH * plane + at)
        ember, burned, heat = spread(
            around, load(cells, EMBER * plane + at), load(cells, RATE * plane + at), east, north
        )
        store(cells, EMBER * plane + at, ember)
        store(pending, 2 * n * LANES, burned)
        store(pending, (2 * n + 1) * LANES, heat)

    area = value = boundary = all_heat = spread_over_lanes(0.0)
    for n in range(len(runs)):
        at = runs[n] * LANES
        burned, heat = load(pending, 2 * n * LANES), load(pending, (2 * n + 1) * LANES)
        newly = burned - load(cells, BURNED * plane + at)
        area, all_heat = area + newly, all_heat + heat
        value = value + newly * load(cells, WORTH * plane + at)
        boundary = boundary + newly * load(cells, EDGE * plane + at)
        store(cells, BURNED * plane + at, burned)
        store(cells, HEAT * plane + at, heat)
        store(cells, FUEL * plane + at, fuel_left(burned, heat, load(cells, RATE * plane + at)))
        hot_lanes = as_bits(heat > 0)
        if hot_lanes:
            _mark_around(near, runs[n], stride // LANES, hot_lanes)
    if len(runs):
        reach = stride // LANES + 1
        fires.near_span[i, 0], fires.near_span[i, 1] = max(runs[0] - reach, 0), min(runs[-1] + reach, len(near) - 1)
    return total(area), total(value), total(boundary), total(all_heat)

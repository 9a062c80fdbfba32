"""The numba runner on arrays that must not change, and its backward pass: what torch calls on a CPU.

Each fire is copied into the planes of a scratch `Fires`, which stay in cache.
"""

from typing import Any

import numpy as np

from firegym.adjoint import pullback
from firegym.fires import (
    BURNED,
    EDGE,
    EMBER,
    FUEL,
    FUEL_ROW,
    HEAT,
    MOISTURE,
    PUSH_EAST,
    PUSH_NORTH,
    RATE,
    RETARDANT,
    SLOPE_EAST,
    SLOPE_NORTH,
    VALUE,
    WETNESS,
    WORTH,
    Fires,
)
from firegym.jit import compiled, inlined, kernel
from firegym.lanes import LANES, load, spread_over_lanes, store, stream, total
from firegym.numba_burn import burn, find_heat, take_front
from firegym.numba_copy import copy_in, copy_out, streams
from firegym.numba_step import as_task, drop, total_request
from firegym.numba_weather import apply_weather
from firegym.ops import Field
from firegym.rule import SPEED_LIMIT, fuel_left, show, spread, treat
from firegym.task import Task, granted_share, request, shown_value

# The planes of each tuple of arrays (N, H, W) below, in order.
_STATE = (EMBER, BURNED, HEAT, RETARDANT)
_INPUTS = (*_STATE, RATE, PUSH_EAST, PUSH_NORTH, WORTH)
_GROUND = (FUEL_ROW, WETNESS, SLOPE_EAST, SLOPE_NORTH)
_ELLIPSE = (MOISTURE, RATE, PUSH_EAST, PUSH_NORTH)
Arrays = tuple[np.ndarray, ...]


def _spread_flat(*fields: Field) -> tuple[Field, ...]:
    return spread(tuple(show(*fields[k:36:9]) for k in range(9)), fields[36], fields[31], fields[37], fields[38])


def _limits(supply: Field, dose_rate: Field) -> Task:
    return Task(supply, dose_rate, 0, 0, 0)


_spread_back = pullback(_spread_flat)
_treat_back = pullback(lambda retardant, asked, share: (treat(retardant, asked * share),))
_request_back = pullback(lambda action, dose_rate: (request(action, _limits(0, dose_rate)),))
_share_back = pullback(lambda requested, supply: (granted_share(requested, _limits(supply, 0)),))


@compiled
def _take_in(fires: Fires, inputs: Arrays, i: int) -> np.ndarray:
    """Copy a fire into the scratch planes, and list the runs near its heat."""
    for n in range(len(_INPUTS)):
        copy_in(inputs[n][i], fires.planes[0, _INPUTS[n]])
    find_heat(fires, 0)
    return take_front(fires, 0)


@kernel
def forward(
    scratch: tuple[Any, ...],
    rows: np.ndarray,
    inputs: Arrays,
    actions: np.ndarray,
    numbers: np.ndarray,
    outputs: Arrays,
    sums: np.ndarray,
) -> None:
    """One tick. `sums` gets the last five arguments of `settle` for each fire. Actions are whole lanes wide."""
    fires, task = Fires(*scratch), as_task(numbers)
    for i in rows:
        runs, requested = _take_in(fires, inputs, i), total_request(actions[i], task)
        share = granted_share(requested, task)
        drop(fires.planes[0], actions[i], task, share)
        sums[i, 0], sums[i, 1], sums[i, 2], sums[i, 4] = burn(fires, 0, runs)
        sums[i, 3] = requested * share
        for n in range(len(_STATE)):
            copy_out(fires.planes[0, _STATE[n]], outputs[n][i])


@inlined
def _nine(cells: np.ndarray, at: int, stride: int) -> tuple[Field, ...]:
    above, below = at - stride, at + stride
    return (
        *(load(cells, above - 1), load(cells, above), load(cells, above + 1)),
        *(load(cells, at - 1), load(cells, at), load(cells, at + 1)),
        *(load(cells, below - 1), load(cells, below), load(cells, below + 1)),
    )


@compiled
def _burn_back(cells: np.ndarray, runs: np.ndarray, owed: np.ndarray, sums: np.ndarray) -> None:
    """Turn `owed`, laid out as `cells` is, from gradients of the state after `burn` into those of the state before."""
    _, rows, stride = cells.shape
    plane, zero = rows * stride, spread_over_lanes(0.0)
    after, handed = np.empty((len(runs), 3, LANES), np.float32), np.empty((len(runs), 27, LANES), np.float32)
    for n in range(len(runs)):
        at = runs[n] * LANES
        newly = sums[0] + sums[1] * load(cells, WORTH * plane + at) + sums[2] * load(cells, EDGE * plane + at)
        store(after, 3 * n * LANES, load(owed, EMBER * plane + at))
        store(after, (3 * n + 1) * LANES, load(owed, BURNED * plane + at) + newly)
        store(after, (3 * n + 2) * LANES, load(owed, HEAT * plane + at) + sums[4])
        store(owed, EMBER * plane + at, zero)
        store(owed, BURNED * plane + at, 0 - newly)
        store(owed, HEAT * plane + at, zero)
    for n in range(len(runs)):
        at = runs[n] * LANES
        fields = (
            *_nine(cells, BURNED * plane + at, stride),
            *_nine(cells, HEAT * plane + at, stride),
            *_nine(cells, RETARDANT * plane + at, stride),
            *_nine(cells, RATE * plane + at, stride),
            load(cells, EMBER * plane + at),
            load(cells, PUSH_EAST * plane + at),
            load(cells, PUSH_NORTH * plane + at),
        )
        start = 3 * n * LANES
        back = _spread_back(fields, (load(after, start), load(after, start + LANES), load(after, start + 2 * LANES)))
        for k in range(27):
            store(handed, (27 * n + k) * LANES, back[k])
        store(owed, EMBER * plane + at, back[36])
    # One neighbour at a time: adding to overlapping cells in quick succession would stall the processor.
    for k in range(27):
        shift = _STATE[1 + k // 9] * plane + (k // 3 % 3 - 1) * stride + k % 3 - 1
        for n in range(len(runs)):
            at = runs[n] * LANES + shift
            store(owed, at, load(owed, at) + load(handed, (27 * n + k) * LANES))


@compiled
def _drop_back(
    retardant: np.ndarray, owed: np.ndarray, action: np.ndarray, task: Task, dropped: float, to_action: np.ndarray
) -> None:
    """Likewise for `drop`, given the retardant before it and the gradient of the amount `dropped`."""
    (height, width), stride = action.shape, retardant.shape[1]
    requested = total_request(action, task)
    share = granted_share(requested, task)
    to_share = spread_over_lanes(dropped * requested / LANES)
    for row in range(height):
        for col in range(0, width, LANES):
            at, asked = (row + 1) * stride + LANES + col, request(load(action, row * width + col), task)
            back = _treat_back((load(retardant, at), asked, spread_over_lanes(share)), (load(owed, at),))
            store(owed, at, back[0])
            store(to_action, row * width + col, back[1])
            to_share = to_share + back[2]
    arguments = spread_over_lanes(requested), spread_over_lanes(task.supply)
    to_requested = _share_back(arguments, (spread_over_lanes(total(to_share)),))[0] + dropped * share
    for at in range(0, action.size, LANES):
        to_asked = load(to_action, at) + to_requested
        store(to_action, at, _request_back((load(action, at), spread_over_lanes(task.dose_rate)), (to_asked,))[0])


@kernel
def backward(
    scratch: tuple[Any, ...],
    rows: np.ndarray,
    inputs: Arrays,
    actions: np.ndarray,
    numbers: np.ndarray,
    to_outputs: Arrays,
    to_sums: np.ndarray,
    to_inputs: Arrays,
    to_actions: np.ndarray,
) -> None:
    """Hand the gradients of `forward`'s outputs and sums back to its state and actions."""
    fires, task = Fires(*scratch), as_task(numbers)
    cells = fires.planes[0]
    owed = np.zeros((max(_STATE) + 2, *cells.shape[1:]), np.float32)
    for i in rows:
        runs = _take_in(fires, inputs, i)
        drop(cells, actions[i], task, granted_share(total_request(actions[i], task), task))
        for n in range(len(_STATE)):
            copy_in(to_outputs[n][i], owed[_STATE[n]])
        _burn_back(cells, runs, owed, to_sums[i])
        copy_in(inputs[3][i], cells[RETARDANT])
        _drop_back(cells[RETARDANT], owed[RETARDANT], actions[i], task, to_sums[i, 3], to_actions[i])
        for n in range(len(_STATE)):
            copy_out(owed[_STATE[n]], to_inputs[n][i])


@kernel
def ellipses(
    cells: np.ndarray, rows: np.ndarray, ground: Arrays, tables: np.ndarray, winds: np.ndarray, outputs: Arrays
) -> None:
    """Apply one fuel table and wind to each of `rows`."""
    for k, i in enumerate(rows):
        for n in range(len(_GROUND)):
            copy_in(ground[n][i], cells[_GROUND[n]])
        apply_weather(cells, tables[k], winds[k], SPEED_LIMIT)
        for n in range(len(_ELLIPSE)):
            copy_out(cells[_ELLIPSE[n]], outputs[n][i])


@kernel
def observe(rows: np.ndarray, planes: Arrays, observations: np.ndarray) -> None:
    """`planes` are the channels in order, with the worth for the value. What stands for the fuel is not read."""
    _, channels, height, width = observations.shape
    size, streaming = height * width, streams(observations)
    for i in rows:
        burned, heat, rate = planes[BURNED][i], planes[HEAT][i], planes[RATE][i]
        for channel in range(channels):
            plane = planes[channel][i]
            for start in range(0, size, LANES):
                at = min(start, size - LANES)
                if channel == FUEL:
                    seen = fuel_left(load(burned, at), load(heat, at), load(rate, at))
                else:
                    seen = shown_value(load(plane, at)) if channel == VALUE else load(plane, at)
                if streaming:
                    stream(observations, (i * channels + channel) * size + at, seen)
                else:
                    store(observations, (i * channels + channel) * size + at, seen)

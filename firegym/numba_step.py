"""One tick of the task under numba: drop the retardant, burn, settle the reward, and observe."""

from typing import Any

import numpy as np

from firegym.fires import RETARDANT, Fires, gust_at
from firegym.jit import compiled, kernel
from firegym.lanes import LANES, load, spread_over_lanes, store, total
from firegym.numba_burn import burn, find_heat, take_front
from firegym.numba_copy import copy_out, stream_out, streams
from firegym.numba_weather import apply_weather_now, spell_now
from firegym.rule import treat
from firegym.task import Report, Task, granted_share, request, settle


@compiled
def as_task(numbers: np.ndarray) -> Task:
    return Task(numbers[0], numbers[1], numbers[2], numbers[3], numbers[4])


@compiled
def advance(fires: Fires, i: int, task: Task, dropped: float) -> tuple[float, bool]:
    """Let one fire burn for a tick. Return the reward and whether the fire is out."""
    area, value, boundary, heat = burn(fires, i, take_front(fires, i))
    row = fires.reports[i]
    before = Report(row[0], row[1], row[2], row[3], row[4], row[5], row[6])
    report, reward, out = settle(before, task, area, value, boundary, dropped, heat)
    row[0], row[1], row[2], row[3], row[4], row[5], row[6] = report

    weather = spell_now(fires, i), gust_at(fires.ticks[i])
    fires.ticks[i] += 1
    if weather != (spell_now(fires, i), gust_at(fires.ticks[i])):
        apply_weather_now(fires, i)
    return reward, out


@compiled
def drop(cells: np.ndarray, action: np.ndarray, task: Task, share: float) -> None:
    _, rows, stride = cells.shape
    height, width = action.shape
    for row in range(height):
        start = (RETARDANT * rows + row + 1) * stride + LANES
        for col in range(0, width, LANES):
            dose = request(load(action, row * width + col), task) * share
            store(cells, start + col, treat(load(cells, start + col), dose))


@compiled
def total_request(action: np.ndarray, task: Task) -> float:
    """The action's rows are whole lanes wide. The float32 sums are kept short, so that large maps lose no precision."""
    requested = 0.0
    for start in range(0, action.size, 64 * LANES):
        part = spread_over_lanes(0.0)
        for at in range(start, min(start + 64 * LANES, action.size), LANES):
            part = part + request(load(action, at), task)
        requested += total(part)
    return requested


@kernel
def sum_requests(actions: np.ndarray, numbers: np.ndarray, requested: np.ndarray) -> bool:
    """Add up each fire's requests, and say whether they are free of NaN."""
    task = as_task(numbers)
    clean = True
    for i in range(len(actions)):
        requested[i] = total_request(actions[i], task)
        clean &= requested[i] == requested[i]
    return clean


@kernel
def step(
    state: tuple[Any, ...],
    rows: np.ndarray,
    actions: np.ndarray,
    requested: np.ndarray,
    numbers: np.ndarray,
    rewards: np.ndarray,
    out: np.ndarray,
    observations: np.ndarray,
) -> None:
    """One tick of the fires in `rows`. Observations are copied too, while in cache, unless that array is empty."""
    fires, task = Fires(*state), as_task(numbers)
    for i in rows:
        share = granted_share(requested[i], task)
        drop(fires.planes[i], actions[i], task, share)
        rewards[i], out[i] = advance(fires, i, task, requested[i] * share)
        if streams(observations):
            stream_out(fires.planes[i], observations[i])
        else:
            for channel in range(observations.shape[1]):
                copy_out(fires.planes[i, channel], observations[i, channel])


@kernel
def refresh(state: tuple[Any, ...], i: int) -> None:
    """Bring what follows from a fire's planes and weather up to date, after they were edited."""
    apply_weather_now(Fires(*state), i)
    find_heat(Fires(*state), i)

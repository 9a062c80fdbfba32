"""Play numbered fires, which no seed deals, so that every agent meets the same ones and none has trained on them."""

import threading
from collections.abc import Callable, Sequence, Sized
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from firegym.batch import Batch
from firegym.scenario import check_number, registered_scenario
from firegym.task import as_info
from firegym.threads import available_threads, in_parts
from firegym_agents.one_thread import one_torch_thread
from firegym_agents.policies.agent import Agent, CellAgent

# The benchmark's fires are numbered from 0. Choices between models are made on those from here on.
FIRST_VALIDATION_FIRE = 2**32
_CELLS_AT_ONCE = 2**17


class Outcomes(NamedTuple):
    """One number for each fire."""

    cost: np.ndarray
    contained: np.ndarray
    burned: np.ndarray  # cells
    retardant: np.ndarray  # cells' worth


def fire_numbers(fires: int | Sequence[int]) -> list[int]:
    """The numbers of the first `fires` fires, or those given, checked."""
    if not isinstance(fires, Sized):
        check_number("fires", fires, 1, 10**6, whole=True)
        return list(range(fires))
    if not len(fires):
        raise ValueError(f"there must be at least one fire to play, got {fires!r}")
    for number in fires:
        check_number("a fire's number", number, 0, 2**62, whole=True)
    return [int(number) for number in fires]


def evaluate(
    agent: Agent,
    env_id: str = "FireLine-v0",
    fires: int | Sequence[int] = 128,
    on_progress: Callable[[int], object] | None = None,
    **arguments: Any,
) -> Outcomes:
    """Play the first `fires` benchmark fires, or those with the given numbers. `arguments` go to the scenario."""
    if not hasattr(agent, "predict"):
        raise ValueError(f"the agent must be an object with `predict` (`load` takes a name or a path), got {agent!r}")
    scenario, limit = registered_scenario(env_id, **arguments)
    numbers = fire_numbers(fires)
    at_once = max(_CELLS_AT_ONCE // (scenario.shape[0] * scenario.shape[1]), 1)
    batches = [numbers[start : start + at_once] for start in range(0, len(numbers), at_once)]
    stopped = threading.Event()  # so that Ctrl-C, or an error in one thread, ends the others too

    def play(share: slice) -> list[Outcomes]:
        played = []
        for batch in batches[share]:
            if stopped.is_set():
                break
            played.append(_play(agent, Batch(scenario, len(batch)), batch, limit))
            if on_progress:
                on_progress(len(batch))
        return played

    # Only our own agents that draw no random numbers are known to be safe in several threads.
    if isinstance(agent, CellAgent) and agent.policy.nca.update_rate == 1:
        with one_torch_thread():
            try:
                shares = in_parts(play, len(batches), available_threads())
            finally:
                stopped.set()
    else:
        shares = [play(slice(None))]
    return Outcomes(*map(np.concatenate, zip(*chain(*shares), strict=True)))


def _play(agent: Agent, batch: Batch, numbers: Sequence[int], limit: int) -> Outcomes:
    batch.fires = batch.dealer.numbered(numbers)
    cost, actions = np.zeros(len(numbers)), np.zeros((len(numbers), *batch.scenario.shape), np.float32)
    running, shown, state = batch.all_rows, batch.all_rows, None
    for tick in range(limit):
        starts = np.full(len(shown), tick == 0)
        seen = batch.observations()
        if len(shown) < len(seen) or not isinstance(agent, CellAgent):  # other agents may keep or alter what they see
            seen = seen[shown]
        answer = agent.predict(seen, state, starts, deterministic=True)
        if not (isinstance(answer, tuple | list) and len(answer) == 2):
            raise ValueError(f"`predict` must return the pair (action, state), got {type(answer).__name__}")
        action, state = answer
        if np.shape(action) != (len(shown), *batch.scenario.shape):
            raise ValueError(
                f"`predict` was given {len(shown)} observations and returned an action of shape {np.shape(action)}"
            )
        actions[shown] = action
        batch.step(batch.checked(actions, actions.shape), running)
        cost[running] -= batch.rewards[running]
        still = ~batch.out[running]
        if not still.any():
            break
        running = running[still]
        if isinstance(agent, CellAgent) and not still.all():  # other agents' state cannot be taken apart
            shown, state = running, state[still]
    info = as_info(batch.fires.reports.T)
    return Outcomes(cost, info["contained"], info["burned"], info["retardant"])

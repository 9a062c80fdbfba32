"""Play numbered fires, which no seed gives, so that every agent meets the same ones and none has trained on them."""

import threading
from collections.abc import Callable, Mapping, Sequence, Sized
from contextlib import closing
from itertools import chain, count
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, SyncVectorEnv

from firegym.backends.threads import available_threads, in_parts
from firegym.checks import check_number
from firegym.scenario import registered_scenario, registered_spec
from firegym_agents.one_thread import one_torch_thread
from firegym_agents.policies.agent import Agent, CellAgent

# The benchmark's fires are numbered from 0. Choices between models are made on those from here on.
FIRST_VALIDATION_FIRE = 2**32
_CELLS_AT_ONCE = 2**17


class Outcomes(NamedTuple):
    """One number for each fire."""

    cost: np.ndarray  # minus the episode's return, plus `aftermath`
    contained: np.ndarray
    burned: np.ndarray  # cells, at the episode's end
    retardant: np.ndarray  # cells' worth
    escaped: np.ndarray  # within the episode
    length: np.ndarray  # steps
    aftermath: np.ndarray  # what a fire that is alive at the time limit goes on to cost unattended

    @classmethod
    def of(cls, returns: np.ndarray, info: Mapping[str, Any], length: np.ndarray, aftermath: np.ndarray) -> "Outcomes":
        shown = {name: np.asarray(info[name]) for name in cls._fields if name in info}
        return cls(cost=aftermath - returns, length=length, aftermath=aftermath, **shown)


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
    """Play the first `fires` benchmark fires, or those with the given numbers. `arguments` go to `gym.make`.

    An id that is registered with wrappers is played through them, one fire at a time.
    """
    if not hasattr(agent, "predict"):
        raise ValueError(f"the agent must be an object with `predict` (`load` takes a name or a path), got {agent!r}")
    scenario, _ = registered_scenario(env_id, **arguments)
    numbers = fire_numbers(fires)
    wrapped = bool(registered_spec(env_id).additional_wrappers)
    at_once = 1 if wrapped else max(_CELLS_AT_ONCE // (scenario.shape[0] * scenario.shape[1]), 1)
    batches = [numbers[start : start + at_once] for start in range(0, len(numbers), at_once)]
    stopped = threading.Event()  # so that Ctrl-C, or an error in one thread, ends the others too

    def make(fires: int) -> Any:
        if wrapped:
            return SyncVectorEnv([lambda: gym.make(env_id, **arguments)])
        native: dict[str, Any] = {
            "autoreset_mode": AutoresetMode.DISABLED,
            "ended_wait": True,
            "copy": False,
            "num_threads": 1,
        }
        return gym.make_vec(env_id, fires, **native | arguments)

    def play(share: slice) -> list[Outcomes]:
        played = []
        for batch in batches[share]:
            if stopped.is_set():
                break
            with closing(make(len(batch))) as envs:
                played.append(_play(agent, envs, batch))
            if on_progress:
                on_progress(len(batch))
        return played

    # Only our own agents that draw no random numbers are known to be safe in several threads.
    if isinstance(agent, CellAgent) and agent.policy.nca.update_rate == 1 and not wrapped:
        with one_torch_thread():
            try:
                shares = in_parts(play, len(batches), available_threads())
            finally:
                stopped.set()
    else:
        shares = [play(slice(None))]
    return Outcomes(*map(np.concatenate, zip(*chain(*shares), strict=True)))


def _play(agent: Agent, envs: Any, numbers: Sequence[int]) -> Outcomes:
    # The seed is for wrappers that draw numbers of their own.
    observations, info = envs.reset(seed=numbers[0], options={"fire": numbers if len(numbers) > 1 else numbers[0]})
    returns, actions = np.zeros(len(numbers)), np.zeros(envs.action_space.shape, envs.action_space.dtype)
    shown, state = np.arange(len(numbers)), None
    running, length = np.ones(len(numbers), bool), np.zeros(len(numbers), int)
    for tick in count():
        # Other agents may keep or alter what they see.
        seen = observations if len(shown) == len(numbers) and isinstance(agent, CellAgent) else observations[shown]
        answer = agent.predict(seen, state, np.full(len(shown), tick == 0), deterministic=True)
        if not (isinstance(answer, tuple | list) and len(answer) == 2):
            raise ValueError(f"`predict` must return the pair (action, state), got {type(answer).__name__}")
        action, state = answer
        if np.shape(action) != (len(shown), *actions.shape[1:]):
            raise ValueError(
                f"`predict` was given {len(shown)} observations and returned an action of shape {np.shape(action)}"
            )
        actions[shown] = action
        observations, rewards, terminated, truncated, info = envs.step(actions)
        returns, length = returns + rewards, length + running
        running = ~(terminated | truncated)
        if not running.any():
            break
        if isinstance(agent, CellAgent) and not running[shown].all():  # other agents' state cannot be taken apart
            shown, state = shown[running[shown]], state[running[shown]]
    return Outcomes.of(returns, info, length, np.array(envs.call("unattended_cost")))

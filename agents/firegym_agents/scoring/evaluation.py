"""Play numbered fires, which no seed gives, so that every agent meets the same ones and none has trained on them."""

import math
from collections.abc import Callable, Mapping, Sequence, Sized
from contextlib import closing
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from numpy.typing import ArrayLike

from firegym.backends.threads import available_threads, for_each
from firegym.checks import check_number
from firegym.scenario import check_unwrapped, registered_scenario, registered_spec
from firegym_agents.fused.module import fuse
from firegym_agents.policies.agent import Agent, CellAgent, UniformAgent
from firegym_agents.policies.fire_policy import FirePolicy
from firegym_agents.policies.fused_tick import FusedTick

# The benchmark's fires are numbered from 0. Choices between models are made on those from here on.
FIRST_VALIDATION_FIRE = 2**32
_CELLS_AT_ONCE = 2**16

Actor = Callable[[np.ndarray, np.ndarray], np.ndarray]  # from a batch's observations, and which of its fires go on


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
    numbers, fused = fire_numbers(fires), fuse(agent.policy) if type(agent) is CellAgent else None
    if fused and not registered_spec(env_id).additional_wrappers:
        tick, weights = fused.made(FusedTick), fused.weights()[None]
        return _play_all(lambda _: _fused(tick, weights), True, numbers, env_id, on_progress, arguments)
    in_threads = type(agent) is UniformAgent  # of no other agent is it known that this is safe
    return _play_all(lambda _: _through_predict(agent), in_threads, numbers, env_id, on_progress, arguments)


def evaluate_population(
    policy: FirePolicy,
    weights: ArrayLike,
    env_id: str = "FireLine-v0",
    fires: int | Sequence[int] = 8,
    **arguments: Any,
) -> Outcomes:
    """Play the same fires with each row of `weights` in place of the policy's own. Outcomes are (rows, fires).

    A row lists the parameters as `torch.nn.utils.parameters_to_vector` does.
    """
    check_unwrapped(env_id)
    if not (fused := fuse(policy)):
        raise ValueError("a population needs a policy that can be fused: one of firegym's own, in float32 on a CPU")
    rows, numbers, tick = np.array(weights, np.float32), fire_numbers(fires), fused.made(FusedTick)
    if rows.ndim != 2 or rows.shape[1] != len(fused.weights()) or not len(rows) or not np.isfinite(rows).all():
        raise ValueError(f"weights must be finite, of shape (members, {len(fused.weights())}), got {rows.shape}")

    def actor(episodes: range) -> Actor:
        return _fused(tick, rows[np.array(episodes) // len(numbers)])

    outcomes = _play_all(actor, True, numbers * len(rows), env_id, None, arguments)
    return Outcomes(*(outcome.reshape(len(rows), -1) for outcome in outcomes))


def _fused(tick: FusedTick, weights: np.ndarray) -> Actor:
    state = None

    def act(observations: np.ndarray, running: np.ndarray) -> np.ndarray:
        nonlocal state
        actions, state = tick(observations, state, weights, running.nonzero()[0])
        actions[~running] = 0
        return actions

    return act


def _through_predict(agent: Agent) -> Actor:
    state, first = None, True

    def act(observations: np.ndarray, running: np.ndarray) -> np.ndarray:
        nonlocal state, first
        # Other agents may keep or alter what they see.
        seen = observations if type(agent) in (CellAgent, UniformAgent) else observations.copy()
        answer, first = agent.predict(seen, state, np.full(len(seen), first), deterministic=True), False
        if not (isinstance(answer, tuple | list) and len(answer) == 2):
            raise ValueError(f"`predict` must return the pair (action, state), got {type(answer).__name__}")
        action, state = answer
        return action

    return act


def _play_all(
    actor: Callable[[range], Actor],
    in_threads: bool,
    numbers: list[int],
    env_id: str,
    on_progress: Callable[[int], object] | None,
    arguments: dict[str, Any],
) -> Outcomes:
    """`actor` is told which of the episodes it is to play."""
    scenario, _ = registered_scenario(env_id, **arguments)
    wrapped = bool(registered_spec(env_id).additional_wrappers)
    threads = available_threads() if in_threads and not wrapped else 1
    at_once = 1 if wrapped else max(min(_CELLS_AT_ONCE // math.prod(scenario.shape), -(-len(numbers) // threads)), 1)
    native: dict[str, Any] = {
        "autoreset_mode": AutoresetMode.DISABLED,
        "ended_wait": True,
        "copy": False,
        "num_threads": 1,
    }

    def play(start: int) -> Outcomes:
        episodes = range(start, min(start + at_once, len(numbers)))
        if wrapped:
            envs: Any = SyncVectorEnv([lambda: gym.make(env_id, **arguments)])
        else:
            envs = gym.make_vec(env_id, len(episodes), **native | arguments)
        with closing(envs):
            outcomes = _play(actor(episodes), envs, numbers[start : episodes.stop])
        if on_progress:
            on_progress(len(episodes))
        return outcomes

    played = for_each(play, range(0, len(numbers), at_once), threads)
    return Outcomes(*map(np.concatenate, zip(*played, strict=True)))


def _play(act: Actor, envs: Any, numbers: Sequence[int]) -> Outcomes:
    # The seed is for wrappers that draw numbers of their own.
    observations, info = envs.reset(seed=numbers[0], options={"fire": numbers if len(numbers) > 1 else numbers[0]})
    returns, running, length = np.zeros(len(numbers)), np.ones(len(numbers), bool), np.zeros(len(numbers), int)
    while np.count_nonzero(running):
        actions = np.asarray(act(observations, running), envs.action_space.dtype)
        if actions.shape != envs.action_space.shape:
            raise ValueError(
                f"`predict` was given {len(numbers)} observations and returned an action of shape {actions.shape}"
            )
        observations, rewards, terminated, truncated, info = envs.step(actions)
        returns, length = returns + rewards, length + running
        running = ~(terminated | truncated)
    return Outcomes.of(returns, info, length, np.array(envs.call("unattended_cost")))

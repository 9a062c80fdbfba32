"""Agents, behind Stable-Baselines3's `predict`."""

from typing import Any, Protocol

import numpy as np
import torch
from numpy.typing import ArrayLike

from firegym import CHANNELS
from firegym.backends.threads import available_threads
from firegym_agents.fused.module import fuse
from firegym_agents.policies.fire_policy import FIRST_MEMORY, REQUEST, RISK, FirePolicy
from firegym_agents.policies.fused_tick import FusedTick
from firegym_agents.policies.observation import by_name


class Agent(Protocol):
    """Anything with this method can be evaluated and watched, a Stable-Baselines3 model included."""

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = False
    ) -> tuple[np.ndarray, Any]: ...


def _checked(observation: ArrayLike) -> np.ndarray:
    planes = np.asarray(observation, np.float32)
    if planes.ndim not in (3, 4) or planes.shape[-3] < len(CHANNELS) or not planes.size:
        raise ValueError(
            f"an observation has shape ({len(CHANNELS)} or more, H, W), or (N, ...) for a batch, got {planes.shape}"
        )
    return planes


def _around_heat(heat: np.ndarray, margin: int) -> list[slice]:
    """The rows and the columns within `margin` of any heat in a batch (N, H, W)."""
    hot, spans = (heat != 0).any(0), []
    for axis in (1, 0):
        lines = np.flatnonzero(hot.any(axis))
        spans.append(slice(max(lines[0] - margin, 0), lines[-1] + margin + 1) if len(lines) else slice(0, 1))
    return spans


class UniformAgent:
    """Asks for the same in every cell."""

    def __init__(self, request: float) -> None:
        self.request = request

    def predict(
        self, observation: ArrayLike, state: Any = None, episode_start: Any = None, deterministic: bool = False
    ) -> tuple[np.ndarray, None]:
        return np.full(_checked(observation)[..., 0, :, :].shape, self.request, np.float32), None

    def read(self, state: None) -> dict[str, np.ndarray]:
        return {}


class CellAgent:
    """Runs a `FirePolicy`. Its state is every cell's channels: (C, H, W), or (N, C, H, W) for a batch."""

    def __init__(self, policy: FirePolicy) -> None:
        self.policy = policy

    def predict(
        self,
        observation: ArrayLike,
        state: np.ndarray | None = None,
        episode_start: ArrayLike | None = None,
        deterministic: bool = False,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the action and the next state. `episode_start` marks the envs whose cells should forget.

        Only a policy with stochastic updates is ever random, and `deterministic` fixes its draws.
        """
        planes = _checked(observation)
        shape = (*planes.shape[:-3], self.policy.channels, *planes.shape[-2:])
        if state is not None and np.shape(state) != shape:
            raise ValueError(f"the state must have shape {shape} for this observation, got {np.shape(state)}")
        batch, grids = planes.reshape(-1, *planes.shape[-3:]), (-1, *shape[-3:])
        before = None if state is None else np.asarray(state, np.float32).reshape(grids)
        if before is not None and episode_start is not None and np.count_nonzero(episode_start):
            before = before * np.logical_not(episode_start).reshape(-1, 1, 1, 1)
        if fused := fuse(self.policy):
            tick, rows = fused.made(FusedTick), np.arange(len(batch))
            action, after = tick(batch, before, fused.weights()[None], rows, available_threads())
        else:
            before = np.zeros(shape, np.float32).reshape(grids) if before is None else before
            action, after = self._in_torch(batch, before, deterministic)
        return action.reshape(*shape[:-3], *shape[-2:]), after.reshape(shape)

    @torch.inference_mode()
    def _in_torch(self, batch: np.ndarray, state: np.ndarray, deterministic: bool) -> tuple[np.ndarray, np.ndarray]:
        # Everything else sleeps, so a small fire on a large map costs little more than on a small one.
        near: Any = (..., *_around_heat(by_name(batch.swapaxes(0, 1))["heat"], self.policy.reach + 1))
        device = self.policy.nca.filters.device
        seen = torch.from_numpy(batch.swapaxes(0, 1)[near].copy()).to(device).unbind()
        before = torch.from_numpy(state[near].copy()).to(device)
        if deterministic and self.policy.nca.update_rate < 1:
            with torch.random.fork_rng():
                torch.manual_seed(0)
                hidden = self.policy(seen, before)
        else:
            hidden = self.policy(seen, before)
        action, state = np.zeros(state[:, 0].shape, np.float32), np.zeros(state.shape, np.float32)
        action[near] = self.policy.action(hidden).cpu().numpy()
        state[near] = hidden.layout.put(hidden.cells).cpu().numpy()
        return action, state

    def read(self, state: np.ndarray) -> dict[str, np.ndarray]:
        """A state's planes by name: "risk" and "request" from 0 to 1, then "memory 1" and so on."""
        planes = np.moveaxis(state, -3, 0)
        awake = np.ascontiguousarray(planes).any(0)
        named = {"risk": planes[RISK], "request": planes[REQUEST]}
        shares = {
            name: self.policy.share(torch.tensor(plane, device="cpu")).numpy() * awake for name, plane in named.items()
        }
        return shares | {f"memory {n}": plane for n, plane in enumerate(planes[FIRST_MEMORY:], 1)}

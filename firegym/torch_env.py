"""The tensor front end: a differentiable batch on any device."""

import copy
import warnings
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from torch import Tensor

from firegym.batch import action_space, observation_space
from firegym.dealer import Dealer, draw_key, seed_generators
from firegym.fires import Fires
from firegym.memory import Recycler
from firegym.scenario import registered_scenario, time_limit
from firegym.task import CHANNELS, Task, as_info
from firegym.threads import checked_threads
from firegym.torch_fires import TorchFires
from firegym.torch_numba import observe_with_numba, step_with_numba
from firegym.torch_spares import Spares
from firegym.torch_step import step_everywhere, step_near_heat

_CELLS_WORTH_COMPILING = 2**17  # below this, half a minute of compiling is not won back soon


def checked_device(name: str | torch.device) -> torch.device:
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = str(error).splitlines()[0].split(". ")[0]
        raise ValueError(f"device {str(name)!r} is not available: {cause}") from error


def _pinned(shape: tuple[int, ...], _: object) -> np.ndarray:
    """Uninitialised float32 memory that a GPU can read directly."""
    return torch.empty(shape, dtype=torch.float32, pin_memory=True).numpy()


def step_and_restart(
    fires: TorchFires, spares: TorchFires, rows: Tensor, ended: Tensor, action: Tensor, task: Task
) -> tuple[TorchFires, Tensor, Tensor, Tensor]:
    """A whole step with fixed shapes: the next fires, their observations, the rewards and which fires are out."""
    fires, reward, out = step_everywhere(fires, action.nan_to_num(0.0), task)
    pairs = zip(spares.select(rows), fires, strict=True)
    fires = TorchFires(*(new.where(ended.view(-1, *[1] * (new.ndim - 1)), old) for new, old in pairs))
    return fires, fires.observe(), reward, out


@cache
def _compiled_step() -> Callable[..., Any]:
    """`torch.compile` fails only at a call where there is no compiler. The step then runs as it is."""
    step = torch.compile(step_and_restart, dynamic=False)

    def call(*arguments: Any) -> Any:
        nonlocal step
        try:
            return step(*arguments)
        except torch._dynamo.exc.ShortenTraceback as error:  # what the compiler's back end raises
            warnings.warn(f"TorchEnv runs uncompiled, and slower: {str(error).splitlines()[0]}", stacklevel=3)
            step = step_and_restart
            return step(*arguments)

    return call


class TorchEnv:
    """The episodes of `gym.make_vec` as tensors. An env that has ended is reset by the next step, which ignores its
    action. Gradients flow from rewards and observations to earlier actions, and stop at a reset and at `detach`.

    Args:
        env_id: A registered scenario. Further keyword arguments replace fields of its `Scenario`.
        max_episode_steps: By default the scenario's time limit; -1 for none.
        compile: Compile the step: with numba on a CPU, and with `torch.compile` for fixed shapes. By default, wherever
            it pays. Second derivatives and `torch.func` need False.
        fixed_shapes: Step every cell and read nothing back. By default everywhere but on the CPU.
        num_threads: For dealing episodes. By default, the cores that the process may use.
    """

    def __init__(
        self,
        env_id: str = "FireLine-v0",
        num_envs: int = 1,
        device: str | torch.device = "cpu",
        max_episode_steps: int | None = None,
        compile: bool | None = None,
        fixed_shapes: bool | None = None,
        num_threads: int | None = None,
        **arguments: Any,
    ) -> None:
        self.scenario, limit = registered_scenario(env_id, **arguments)
        self.num_envs, self.device = num_envs, checked_device(device)
        self._limit = time_limit(limit if max_episode_steps is None else max_episode_steps)
        self._dealer, self._task, shape = (
            Dealer(self.scenario, checked_threads(num_threads)),
            self.scenario.task,
            self.scenario.shape,
        )
        self._dealer.check_count(num_envs)
        self._fixed_shapes = self.device.type != "cpu" if fixed_shapes is None else fixed_shapes
        pays = not self._fixed_shapes or num_envs * shape[0] * shape[1] >= _CELLS_WORTH_COMPILING
        self._compile = pays if compile is None else compile
        self._generators = [np.random.default_rng() for _ in range(num_envs)]
        self._fires: TorchFires | None = None
        self._spares: Spares | None = None
        self._memory = Recycler((num_envs, len(CHANNELS), *shape))
        self.single_observation_space, self.single_action_space = observation_space(shape), action_space(shape)

    @property
    def fires(self) -> TorchFires:
        """The state, for use with the pure functions of `firegym.torch_step`."""
        if self._fires is None:
            raise gym.error.ResetNeeded("call reset() first")
        return self._fires

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Tensor, dict[str, Tensor]]:
        generators = list(self._generators)
        if self._spares:  # put back the episodes that were dealt ahead and never played
            generators = copy.deepcopy(generators)
            for generator, unplayed in zip(generators, self._spares.unplayed(), strict=True):
                generator.bit_generator.advance(-unplayed)  # type: ignore[attr-defined]
        seed_generators(seed, generators, range(self.num_envs))
        self._fires = TorchFires.from_numpy(self._dealer.start(generators, options), self.device)
        self._generators = generators
        self._steps = torch.zeros(self.num_envs, dtype=torch.int64, device=self.device)
        self._ended = torch.zeros_like(self._steps, dtype=torch.bool)
        self._spares = Spares(self._fires, self._deal) if self._fixed_shapes else None
        return self._fires.observe(), as_info(self._fires.reports.clone().unbind(1))

    def step(self, action: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor, dict[str, Tensor]]:
        fires, ended = self.fires, self._ended
        action = torch.as_tensor(action, dtype=fires.heat.dtype, device=self.device)
        if action.shape != fires.heat.shape:
            raise ValueError(f"the action must have shape {tuple(fires.heat.shape)}, got {tuple(action.shape)}")
        if self.device.type == "cpu" and action.detach().max().isnan():
            raise ValueError("the action holds NaN")

        if self._spares:
            step = _compiled_step() if self._compile else step_and_restart
            spares = self._spares.fires
            fires = fires.with_spells(spares.spell_starts.shape[1])
            fires, observations, reward, out = step(fires, spares, self._spares.take(ended), ended, action, self._task)
            self._spares.in_graph |= reward.requires_grad
            if self.device.type != "cpu":  # refusing NaN here would mean waiting for the device
                reward = reward.masked_fill(action.detach().amax((1, 2)).isnan(), torch.nan)
        else:
            by_numba = self._compile and self.device.type == "cpu"
            fires, reward, out = (step_with_numba if by_numba else step_near_heat)(fires, action, self._task)
            if len(rows := ended.nonzero()[:, 0]):
                fires = fires.with_rows(rows, self._deal(rows.cpu().numpy()))
            observations = observe_with_numba(fires, self._memory) if by_numba else fires.observe()

        self._fires, self._steps = fires, (self._steps + 1).masked_fill(ended, 0)
        terminated, truncated = out & ~ended, self._steps >= self._limit
        self._ended = terminated | truncated
        if self._spares:
            self._spares.note_ended(self._ended)
        return (
            observations,
            reward.masked_fill(ended, 0),
            terminated,
            truncated,
            as_info(fires.reports.clone().unbind(1)),
        )

    def detach(self) -> None:
        """Cut the state from the graph, as is needed after a backward pass."""
        self._fires = self.fires.detach()

    def close(self) -> None:
        self._fires = self._spares = None
        self._memory = Recycler(self._memory.shape)

    def _deal(self, rows: np.ndarray) -> TorchFires:
        fires = Fires.allocate(len(rows), self._dealer.shape, _pinned if self.device.type == "cuda" else np.empty)
        keys = [draw_key(self._generators[row]) for row in rows]
        return TorchFires.from_numpy(self._dealer.deal(fires, np.arange(len(rows)), keys), self.device)

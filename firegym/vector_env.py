"""The Gymnasium vector env: a native batch that matches `SyncVectorEnv` step for step."""

from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from numpy.typing import ArrayLike

from firegym.batch import NO_OBSERVATIONS, Batch, action_space, observation_space
from firegym.dealer import draw_key, seed_generators
from firegym.scenario import Scenario, time_limit
from firegym.task import Report, as_info
from firegym.threads import checked_threads, in_parts, threads_worth_waking
from firegym.viewer import RENDER_FPS, RENDER_MODES, Viewer

_MASK_KEYS = tuple(f"_{name}" for name in Report._fields)


class FireVectorEnv(VectorEnv):
    """`num_envs` fires of one `Scenario`, whose fields are the further keyword arguments.

    Args:
        max_episode_steps: The time limit; None or -1 for none.
        autoreset_mode: Any of Gymnasium's three.
        copy: If False, observations are a read-only view of the state, which the next step changes.
        num_threads: By default, the cores that the process may use.

    Attributes:
        elapsed_steps: Of each env's episode. It is truncated when they reach the time limit.
    """

    metadata = {"render_modes": RENDER_MODES, "render_fps": RENDER_FPS, "autoreset_mode": AutoresetMode.NEXT_STEP}  # noqa: RUF012

    def __init__(
        self,
        num_envs: int = 1,
        max_episode_steps: int | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        copy: bool = True,
        num_threads: int | None = None,
        render_mode: str | None = None,
        **arguments: Any,
    ) -> None:
        self._viewer = Viewer(render_mode)  # first, since Gymnasium may close an env that was refused
        self.scenario = Scenario(**arguments)
        self.num_envs, self.copy, self.render_mode = num_envs, copy, render_mode
        self.autoreset_mode = AutoresetMode(autoreset_mode)
        self.metadata = self.metadata | {"autoreset_mode": self.autoreset_mode}
        self._limit = time_limit(max_episode_steps)
        threads = checked_threads(num_threads)

        shape = self.scenario.shape
        self.batch = Batch(self.scenario, num_envs, threads)
        self._threads = threads_worth_waking(num_envs * shape[0] * shape[1], threads)
        self._generators = [np.random.default_rng() for _ in range(num_envs)]
        self.elapsed_steps, self._ended = np.zeros(num_envs, np.int64), np.zeros(num_envs, bool)
        self._started = np.zeros(num_envs, bool)
        self._plain_step = False  # every env has started and none has ended, which spares most steps their checks
        self.single_observation_space, self.single_action_space = observation_space(shape), action_space(shape)
        self.observation_space = observation_space(shape, num_envs)
        self.action_space = action_space(shape, num_envs)

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        options = dict(options or {})  # wrappers read the caller's mask afterwards
        mask = options.pop("reset_mask", np.ones(self.num_envs, bool))
        if not (isinstance(mask, np.ndarray) and mask.dtype == bool and mask.shape == (self.num_envs,) and mask.any()):
            raise ValueError(f"reset_mask must be a bool array of shape ({self.num_envs},) with a True, got {mask!r}")
        rows = np.flatnonzero(mask)
        seed_generators(seed, self._generators, rows)
        fresh = self.batch.dealer.start([self._generators[row] for row in rows], options)
        self.batch.fires = fresh if mask.all() else self.batch.fires.with_rows(rows, fresh)
        self.elapsed_steps[rows], self._ended[rows], self._started[rows] = 0, False, True
        self._plain_step = False
        observations = self.batch.observations()
        return observations.copy() if self.copy else observations, self._finish(mask)

    def step(self, actions: ArrayLike) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        batch, ended = self.batch, self._ended
        running = batch.all_rows if self._plain_step else self._running()
        checked = batch.checked(actions, self.action_space.shape or ())
        observations = batch.observation_memory.empty() if self.copy else NO_OBSERVATIONS

        in_parts(lambda part: batch.step(checked, running[part], observations), len(running), self._threads)
        self.elapsed_steps += 1
        if len(running) < self.num_envs:
            batch.rewards[ended], batch.out[ended] = 0, False
            self._restart(ended, observations)
        terminated, truncated = batch.out.copy(), self.elapsed_steps >= self._limit
        self._ended = terminated | truncated
        self._plain_step = not np.count_nonzero(self._ended)

        final = {}
        if self.autoreset_mode is AutoresetMode.SAME_STEP and not self._plain_step:
            ended, self._ended = self._ended, np.zeros(self.num_envs, bool)
            last = np.full(self.num_envs, None, object)
            for row in np.flatnonzero(ended):
                last[row] = batch.observations()[row].copy()
            final = {
                "final_obs": last,
                "_final_obs": ended,
                "final_info": self._infos(ended),
                "_final_info": ended.copy(),
            }
            self._restart(ended, observations)
        infos = self._finish() | final
        return observations if self.copy else batch.observations(), batch.rewards.copy(), terminated, truncated, infos

    def _running(self) -> np.ndarray:
        ended = self._ended
        if not self._started.all():
            raise gym.error.ResetNeeded("call reset() before step()")
        if self.autoreset_mode is AutoresetMode.DISABLED and ended.any():
            raise gym.error.ResetNeeded(f"envs {np.flatnonzero(ended).tolist()} have ended; reset them with reset_mask")
        return np.flatnonzero(~ended)

    def _restart(self, mask: np.ndarray, observations: np.ndarray) -> None:
        batch, rows = self.batch, np.flatnonzero(mask)
        batch.fires = batch.dealer.deal(batch.fires, rows, [draw_key(self._generators[row]) for row in rows])
        self.elapsed_steps[rows] = 0
        if self.copy:
            states = batch.observations()
            for row in rows:
                observations[row] = states[row]

    def _infos(self, mask: np.ndarray | None) -> dict[str, Any]:
        """Of the envs in `mask`, or of all."""
        reports = self.batch.fires.reports.T.copy()
        if mask is None:
            mask = self._started
        else:
            reports *= mask
        infos = as_info(reports)
        for key in _MASK_KEYS:
            infos[key] = mask.copy()
        return infos

    def _finish(self, mask: np.ndarray | None = None) -> dict[str, Any]:
        if self.render_mode == "human":
            self.render()
        return self._infos(mask)

    def render(self) -> Any:
        return self._viewer.render(self.batch.fires)

    def close_extras(self, **kwargs: Any) -> None:
        self._viewer.close()

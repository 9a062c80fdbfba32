"""SOAP (Vyas and others, 2024): Adam, run in the eigenbasis of each weight matrix's gradient covariances.

The layers of an NCA are so small that the eigenvectors cost nothing beside a rollout, and its inputs are so
correlated that plain Adam needs many times the iterations.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.optim.optimizer import ParamsT

from firegym_agents.torch_defaults import FLOAT32_CPU

_MOMENTUM = 0.9
_MEMORY = 0.98  # of the covariances and of Adam's squares
_STEPS_A_BASIS = 5
_SIDES, _USED = ("left", "right"), ("mean", "squares", "left_basis", "right_basis")


class Soap(torch.optim.Optimizer):
    def __init__(self, parameters: ParamsT, lr: float) -> None:
        super().__init__(parameters, {"lr": lr, "pace": 1.0})  # a group's pace multiplies its rate

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weight in group["params"]:
                if weight.grad is not None:
                    direction = _direction(weight.grad.reshape(len(weight), -1), self.state[weight])
                    weight.sub_(direction.view_as(weight), alpha=group["lr"] * group["pace"])


def _direction(gradient: Tensor, state: dict[str, Tensor]) -> Tensor:
    if not state:
        state.update(
            step=torch.zeros((), **FLOAT32_CPU), mean=torch.zeros_like(gradient), squares=torch.zeros_like(gradient)
        )
        for side, size in zip(_SIDES, gradient.shape, strict=True):
            state[side], state[f"{side}_basis"] = gradient.new_zeros(size, size), gradient.new_zeros(size, size)
    step = int(state["step"].add_(1))
    # On matrices this small, NumPy's calls take a third of the time of torch's.
    view: Callable[[Tensor], Any] = Tensor.numpy if gradient.is_cpu else lambda tensor: tensor
    given, mean, squares, left, right = map(view, [gradient, *(state[name] for name in _USED)])
    for side, covariance in zip(_SIDES, (given @ given.T, given.T @ given), strict=True):
        _move_towards(view(state[side]), covariance, _MEMORY)
        if step < 2 * _STEPS_A_BASIS or step % _STEPS_A_BASIS == 0:
            state[f"{side}_basis"].copy_(torch.linalg.eigh(state[side].cpu().double()).eigenvectors)
    _move_towards(mean, given, _MOMENTUM)
    _move_towards(squares, (left.T @ given @ right) ** 2, _MEMORY)
    spread = ((squares / (1 - _MEMORY**step)) ** 0.5 + 1e-6) * (1 - _MOMENTUM**step)
    return torch.as_tensor(left @ (left.T @ mean @ right / spread).clip(-1, 1) @ right.T, device=gradient.device)


def _move_towards(average: Any, latest: Any, memory: float) -> None:
    average += (1 - memory) * (latest - average)

"""SOAP (Vyas and others, 2024): Adam, run in the eigenbasis of each weight matrix's gradient covariances.

The layers of an NCA are so small that the eigenvectors cost nothing beside a rollout, and its inputs are so
correlated that plain Adam needs many times the iterations.
"""

import torch
from torch import Tensor
from torch.optim.optimizer import ParamsT

from firegym_agents.torch_defaults import FLOAT32_CPU

_MOMENTUM = 0.9
_MEMORY = 0.98  # of the covariances and of Adam's squares
_STEPS_A_BASIS = 5


class Soap(torch.optim.Optimizer):
    def __init__(self, parameters: ParamsT, lr: float) -> None:
        super().__init__(parameters, {"lr": lr, "pace": 1.0})  # a group's pace multiplies its rate

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weight in group["params"]:
                if weight.grad is not None:
                    direction = _direction(weight.grad.reshape(len(weight), -1), self.state[weight])
                    weight -= group["lr"] * group["pace"] * direction.view_as(weight)


def _direction(gradient: Tensor, state: dict[str, Tensor]) -> Tensor:
    covariances = {"left": gradient @ gradient.T, "right": gradient.T @ gradient}
    if not state:
        state.update(
            step=torch.zeros((), **FLOAT32_CPU), mean=torch.zeros_like(gradient), squares=torch.zeros_like(gradient)
        )
        state.update({side: torch.zeros_like(covariance) for side, covariance in covariances.items()})
    state["step"] += 1
    step = int(state["step"])
    for side, covariance in covariances.items():
        state[side].lerp_(covariance, 1 - _MEMORY)
        if step < 2 * _STEPS_A_BASIS or step % _STEPS_A_BASIS == 0:
            basis = torch.linalg.eigh(state[side].cpu().double()).eigenvectors
            state[f"{side}_basis"] = basis.to(gradient).contiguous()
    left, right = state["left_basis"], state["right_basis"]
    mean = state["mean"].lerp_(gradient, 1 - _MOMENTUM) / (1 - _MOMENTUM**step)
    squares = state["squares"].lerp_((left.T @ gradient @ right).square(), 1 - _MEMORY) / (1 - _MEMORY**step)
    return left @ (left.T @ mean @ right / (squares.sqrt() + 1e-6)).clamp(-1, 1) @ right.T

"""Gradient descent that suits long rollouts of a cellular automaton."""

import math
from collections.abc import Callable, Iterable

import torch
from torch import Tensor, nn

Optimiser = Callable[[list[Tensor], float], torch.optim.Optimizer]


def adam(parameters: list[Tensor], rate: float) -> torch.optim.Optimizer:
    return torch.optim.Adam(parameters, rate, betas=(0.9, 0.99))


def normalise_gradients(weights: list[Tensor]) -> float:
    """Scale the gradients to unit length, or drop them if it is zero or not finite. Returns the length."""
    gradients = [weight.grad for weight in weights if weight.grad is not None]
    length = float(torch.nn.utils.get_total_norm(gradients))
    for weight in weights:
        weight.grad = weight.grad.div_(length) if weight.grad is not None and 0 < length < math.inf else None
    return length


@torch.no_grad()
def average_into(average: nn.Module, learner: nn.Module, iteration: int) -> None:
    """An average over about the last twentieth of the run so far is much steadier than the latest weights."""
    for mean, weight in zip(average.parameters(), learner.parameters(), strict=True):
        mean.lerp_(weight, 20 / (20 + iteration))


class Descent:
    """Steps on gradients scaled to unit length, with a rate that warms up and then falls along a cosine.

    The length of a gradient through a rollout varies by orders of magnitude between batches. Its direction is
    what carries information.
    """

    def __init__(self, parameters: Iterable[Tensor], rate: float, iterations: int, optimiser: Optimiser = adam) -> None:
        self.parameters, self.rate, self.iterations, self.iteration = list(parameters), rate, iterations, 0
        self.optimiser = optimiser(self.parameters, rate)

    def step(self) -> float:
        """Apply and clear the gradients, and return their length. Non-finite ones never reach the weights."""
        length = normalise_gradients(self.parameters)
        if 0 < length < math.inf:
            self.optimiser.param_groups[0]["lr"] = self.rate * self._schedule()
            self.optimiser.step()
        self.optimiser.zero_grad()
        self.iteration += 1
        return length

    def _schedule(self) -> float:
        """The one-cycle share of the peak rate."""
        steps = max(self.iterations, 100)
        peak_at = 0.03 * steps - 1
        if self.iteration <= peak_at:
            return 1 - 0.96 * (1 + math.cos(math.pi * self.iteration / peak_at)) / 2
        return 0.02 + 0.98 * (1 + math.cos(math.pi * (self.iteration - peak_at) / (steps - 1 - peak_at))) / 2

    def tensors(self) -> dict[str, Tensor]:
        """The weights and the optimiser's memory of each, for a checkpoint."""
        states = [self.optimiser.state.get(weight, {}) | {"weight": weight} for weight in self.parameters]
        return {f"{index}.{name}": tensor for index, state in enumerate(states) for name, tensor in state.items()}

    def restore(self, tensors: dict[str, Tensor], iteration: int) -> None:
        shapes = {key: tensor.shape for key, tensor in tensors.items() if key.endswith(".weight")}
        if shapes != {f"{index}.weight": weight.shape for index, weight in enumerate(self.parameters)}:
            raise ValueError("the checkpoint's training state does not fit the network of its configuration")
        states: dict[int, dict[str, Tensor]] = {}
        for key, tensor in tensors.items():
            number, name = key.split(".")
            states.setdefault(int(number), {})[name] = tensor
        for index, weight in enumerate(self.parameters):
            weight.detach().copy_(states[index].pop("weight"))
        states = {index: state for index, state in states.items() if state}
        self.optimiser.load_state_dict(self.optimiser.state_dict() | {"state": states})
        self.iteration = iteration

"""The trained policy: a small network as the NCA's rule."""

import torch
from torch import Tensor, nn

from firegym_agents.nca import NCA
from firegym_agents.perception import FILTERS, AwakeCells
from firegym_agents.policies.architecture import Architecture
from firegym_agents.policies.fire_policy import FIRST_MEMORY, SENSES, FirePolicy
from firegym_agents.torch_defaults import FLOAT32_CPU

_SHARPNESS = 8.0  # turns a channel's range, -1 to 1, into logits
_RESTING_LOGIT = -3.0
_HALF_WAY = {"heat": 0.15, "ember": 0.15, "rate": 0.25}


class _Rule(nn.Module):
    def __init__(self, percepts: int, width: int, depth: int, channels: int) -> None:
        super().__init__()
        self.first = nn.Linear(percepts, width, bias=False, **FLOAT32_CPU)
        self.middle = nn.ModuleList(nn.Linear(width, width, **FLOAT32_CPU) for _ in range(depth - 1))
        self.last = nn.Linear(width, channels, bias=False, **FLOAT32_CPU)
        self.last.weight.data *= 0.1

    def forward(self, percepts: Tensor, observed: Tensor) -> Tensor:
        units = (self.first(percepts) + observed).relu_()
        for layer in self.middle:
            units = units + layer(units).relu_()
        return self.last(units)


class LearnedPolicy(FirePolicy):
    def __init__(self, architecture: Architecture) -> None:
        a = self.architecture = architecture
        channels = FIRST_MEMORY + a.hidden
        rule = _Rule((4 + a.mix) * channels, a.width, a.depth, channels)
        nca = NCA(rule, FILTERS, update_rate=a.update_rate, mix=a.mix)
        super().__init__(nca, channels, a.reach, a.updates, a.burning_sleep)
        # The observation does not change within a tick, so its part of the first layer is worked out once.
        self.observe = nn.Sequential(
            nn.Linear(4 * len(SENSES), a.width, **FLOAT32_CPU),
            nn.ReLU(inplace=True),
            nn.Linear(a.width, a.width, **FLOAT32_CPU),
        )

    def update(self, layout: AwakeCells, cells: Tensor, senses: Tensor, heading: tuple[Tensor, Tensor]) -> Tensor:
        observed = self.observe(3 * senses.flatten(0, 1).T)
        cells = cells if self.architecture.remember else torch.zeros_like(cells)
        for _ in range(self.updates):
            cells = self.nca.update(layout, cells, (), observed, heading=heading)
            observed = observed if self.architecture.observe_always else torch.zeros_like(observed)
        return cells.tanh()  # memory cannot overflow, however long the episode

    def sense(self, name: str, around: Tensor) -> Tensor:
        # The first traces of heat and ember say the most, and rates differ a hundredfold, so these are stretched.
        return around / (around + _HALF_WAY[name]) if name in _HALF_WAY else around

    def logit(self, written: Tensor) -> Tensor:
        return _SHARPNESS * written + _RESTING_LOGIT

    def share(self, written: Tensor) -> Tensor:
        return self.logit(written).sigmoid()

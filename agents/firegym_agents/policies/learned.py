"""The trained policy: a small network as the NCA's rule."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from firegym_agents.nca import NCA
from firegym_agents.perception import FILTERS, AwakeCells
from firegym_agents.policies.architecture import Architecture
from firegym_agents.policies.fire_policy import FIRST_MEMORY, REQUEST, SENSES, FirePolicy, Percepts
from firegym_agents.policies.front_senses import FRONT_SENSES, front_senses
from firegym_agents.policies.market import HIGHEST_BID, clear
from firegym_agents.torch_defaults import FLOAT32_CPU

BID = FIRST_MEMORY  # in a policy that bids, whose memory begins one channel later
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
        channels = FIRST_MEMORY + a.bids + a.hidden
        rule = _Rule((4 + a.mix) * channels, a.width, a.depth, channels)
        nca = NCA(rule, FILTERS, update_rate=a.update_rate, mix=a.mix)
        super().__init__(nca, channels, a.reach, a.updates, a.burning_sleep, a.bids)
        # The observation does not change within a tick, so its part of the first layer is worked out once.
        self.observe = nn.Sequential(
            nn.Linear(4 * len(SENSES) + a.front_senses * FRONT_SENSES, a.width, **FLOAT32_CPU),
            nn.ReLU(inplace=True),
            nn.Linear(a.width, a.width, **FLOAT32_CPU),
        )

    def update(self, percepts: Percepts, cells: Tensor) -> Tensor:
        layout, senses, heading, front = percepts
        sensed = 3 * senses.flatten(0, 1)
        observed = self.observe((torch.cat([sensed, torch.stack(front)]) if front else sensed).T)
        cells = cells if self.architecture.remember else torch.zeros_like(cells)
        for _ in range(self.updates):
            cells = self.nca.update(layout, cells, (), observed, heading=heading)
            observed = observed if self.architecture.observe_always else torch.zeros_like(observed)
        return cells.tanh()  # memory cannot overflow, however long the episode

    def look(self, layout: AwakeCells, around: Mapping[str, Tensor]) -> Percepts:
        percepts = super().look(layout, around)
        return percepts._replace(front=front_senses(around)) if self.architecture.front_senses else percepts

    def bid(self, written: Tensor) -> Tensor:
        return HIGHEST_BID * written

    def requests(self, layout: AwakeCells, cells: Tensor, slots: Tensor) -> Tensor:
        return self.auction(layout, cells, slots)[0] if self.bids else super().requests(layout, cells, slots)

    def auction(self, layout: AwakeCells, cells: Tensor, slots: Tensor) -> tuple[Tensor, Tensor]:
        """The requests, and each map's price."""
        return clear(layout, self.bid(cells[:, BID]), (4 * cells[:, REQUEST] + 2).sigmoid(), slots)

    def sense(self, name: str, around: Tensor) -> Tensor:
        # The first traces of heat and ember say the most, and rates differ a hundredfold, so these are stretched.
        return around / (around + _HALF_WAY[name]) if name in _HALF_WAY else around

    def logit(self, written: Tensor) -> Tensor:
        return _SHARPNESS * written + _RESTING_LOGIT

    def share(self, written: Tensor) -> Tensor:
        return self.logit(written).sigmoid()

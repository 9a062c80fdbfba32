"""The critic: what the fire will go on to cost through each cell of its front."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn

from firegym_agents.perception import FILTERS, turned
from firegym_agents.policies.fire_policy import SENSES, Percepts
from firegym_agents.torch_defaults import FLOAT32_CPU

_HALF_EXPOSED = 0.3  # the heat, summed over a 3×3
_WIDTH, _MESSAGES = 32, 8


def exposure(percepts: Percepts) -> Tensor:
    """How hard flames press on each awake cell: from 0, with none in its 3×3, towards 1."""
    views = percepts.of("heat")
    heat = (9 * views.own + 8 * views.laplacian).relu()
    return heat / (heat + _HALF_EXPOSED)


class FrontCritic(nn.Module):
    """Gives a value for each awake cell, and their sum is the map's. Unlike the actor, it sees the whole fire.

    A cell of the front costs at most `front_cost`. Without a bound, a critic that closes episodes while fires still
    grow learns that every fire is worth more than the last, and its values run away.
    """

    filters: Tensor

    def __init__(self, front_cost: float) -> None:
        super().__init__()
        self.front_cost = front_cost
        self.register_buffer("filters", FILTERS.clone(), persistent=False)
        linear: Callable[[int, int], nn.Linear] = partial(nn.Linear, **FLOAT32_CPU)
        self.observe = linear(4 * len(SENSES), _WIDTH)
        self.tell, self.hear = linear(_WIDTH, _MESSAGES), linear(4 * _MESSAGES, _WIDTH)
        self.overview = nn.Sequential(linear(_WIDTH, _WIDTH), nn.ReLU(), linear(_WIDTH, _WIDTH))
        self.price = linear(_WIDTH, 1)  # gives the cost's logit; the name is a key in stored models

    def forward(self, percepts: Percepts) -> Tensor:
        layout, exposed = percepts.layout, exposure(percepts)
        units = self.observe(3 * percepts.senses.flatten(0, 1).T).relu_()
        told = self.tell(units)
        heard = torch.cat([told, *turned(layout.filter(told, self.filters), percepts.heading)], 1)

        front = exposed.nonzero()[:, 0]
        grids, weights = layout.grids[front], exposed[front]
        units = units.index_select(0, front) + self.hear(heard.index_select(0, front)).relu_()
        whole = units.new_zeros(layout.shape[0], _WIDTH).index_add(0, grids, units * weights[:, None])
        units = (units + self.overview((0.2 * whole).log1p()).index_select(0, grids)).relu_()
        costs = self.front_cost * weights * (self.price(units)[:, 0] - 3).sigmoid()  # it starts well below the bound
        return torch.zeros_like(exposed).index_copy(0, front, -costs)

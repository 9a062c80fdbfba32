"""The critic: what the fire will go on to cost through each cell of its front."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn

from firegym_agents.perception import FILTERS, turned
from firegym_agents.policies.fire_policy import Percepts
from firegym_agents.policies.learned import as_inputs, inputs_of
from firegym_agents.torch_defaults import FLOAT32_CPU

_HALF_EXPOSED = 0.3  # the heat, summed over a 3×3
_WIDTH, _MESSAGES = 32, 8


def exposure(percepts: Percepts) -> Tensor:
    """How hard flames press on each awake cell: from 0, with none in its 3×3, towards 1."""
    views = percepts.of("heat")
    heat = (9 * views.own + 8 * views.laplacian).relu()
    return heat / (heat + _HALF_EXPOSED)


class FrontCritic(nn.Module):
    """Gives each awake cell's cost as a share of a bound. Unlike the actor, it sees the whole fire.

    Without a bound, a critic that closes episodes while fires still grow learns that every fire is worth more than
    the last, and its values run away.
    """

    filters: Tensor

    def __init__(self, front_senses: bool) -> None:
        super().__init__()
        self.register_buffer("filters", FILTERS.clone(), persistent=False)
        linear: Callable[[int, int], nn.Linear] = partial(nn.Linear, **FLOAT32_CPU)
        self.observe = linear(inputs_of(front_senses), _WIDTH)
        self.tell, self.hear = linear(_WIDTH, _MESSAGES), linear(4 * _MESSAGES, _WIDTH)
        self.overview = nn.Sequential(linear(_WIDTH, _WIDTH), nn.ReLU(), linear(_WIDTH, _WIDTH))
        self.price = linear(_WIDTH, 1)  # gives the cost's logit; the name is a key in stored models

    def forward(self, percepts: Percepts) -> Tensor:
        layout, exposed = percepts.layout, exposure(percepts)
        units = self.observe(as_inputs(percepts)).relu_()
        told = self.tell(units)
        heard = torch.cat([told, *turned(layout.filter(told, self.filters), percepts.heading)], 1)
        units = units + self.hear(heard).relu_()
        whole = layout.grid_sum(units * exposed[:, None])
        units = (units + layout.spread(self.overview((0.2 * whole).log1p()))).relu_()
        return exposed * (self.price(units)[:, 0] - 3).sigmoid()  # it starts well below the bound

"""The fire policy: an NCA whose cells wake near heat, look along the wind, and write risk, memory and a request."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from firegym.backends.torch.neighbours import most_around
from firegym.physics.rule import FULL_FLAME
from firegym_agents.nca import NCA
from firegym_agents.perception import CENTRE, AwakeCells, turned
from firegym_agents.policies.observation import by_name

RISK, REQUEST, FIRST_MEMORY = 0, 1, 2  # channels of a cell's state
_SENSED_PLANES = ("fuel", "heat", "moisture", "ember", "retardant", "rate", "value")
SENSES = (*_SENSED_PLANES, "eccentricity")  # in the order of the trained weights
MAX_UPDATES = 8  # a tick, counting those that pass the waking signal on


class Views(NamedTuple):
    """The four numbers that a cell perceives of one quantity. The slopes are along and across the push."""

    own: Tensor
    along: Tensor
    across: Tensor
    laplacian: Tensor


class Percepts(NamedTuple):
    """What the awake cells sense in a tick."""

    layout: AwakeCells
    senses: Tensor  # (Views, SENSES, M)
    heading: tuple[Tensor, Tensor]  # the push's direction, east and north, each (M, 1)

    def of(self, sense: str) -> Views:
        return Views(*self.senses[:, SENSES.index(sense)])


class HiddenState(NamedTuple):
    """The channels of the awake cells after a tick: risk, request and memory."""

    layout: AwakeCells
    cells: Tensor  # (M, channels)
    previous: Tensor | None = None  # the same cells before the tick


class FirePolicy(nn.Module):
    """What the hand-weighted and the trained policies share. They differ in the rule and in how it is read out.

    Args:
        reach: Cells with fuel are awake within this distance of heat. Sleeping cells forget, and ask for nothing.
        updates: Updates of the NCA in a tick.
        burning_sleep: Cells that burn in earnest, where retardant does little, sleep too.
    """

    def __init__(self, nca: NCA, channels: int, reach: int, updates: int, burning_sleep: bool = False) -> None:
        super().__init__()
        if reach < 1 or updates < 1 or reach + updates > MAX_UPDATES:
            raise ValueError(
                f"reach and updates must be positive and sum to at most {MAX_UPDATES}, got {reach}, {updates}"
            )
        self.nca, self.channels, self.reach, self.updates = nca, channels, reach, updates
        self.burning_sleep = burning_sleep

    @property
    def planes_read(self) -> tuple[str, ...]:
        """The planes of the observation that it needs."""
        return (*_SENSED_PLANES, "push_east", "push_north", *(["burned"] if self.burning_sleep else []))

    def update(self, layout: AwakeCells, cells: Tensor, senses: Tensor, heading: tuple[Tensor, Tensor]) -> Tensor:
        """One tick's updates of `cells`, given the parts of `Percepts`."""
        raise NotImplementedError

    def sense(self, name: str, around: Tensor) -> Tensor:
        """How a cell scales one plane of the observation, before it compares its neighbours."""
        return around

    def share(self, written: Tensor) -> Tensor:
        """The risk or the request, from 0 to 1, that a value in its channel stands for."""
        return written

    def perceive(self, planes: Sequence[Tensor]) -> Percepts:
        """Find the awake cells in the observation's planes, each (B, H, W), and what they sense."""
        seen = by_name(planes)
        near = seen["heat"].bool()
        for _ in range(self.reach):
            near = most_around(near)
        near &= seen["fuel"].bool()
        layout = AwakeCells(near & (seen["burned"] < FULL_FLAME) if self.burning_sleep else near)

        east, north = layout.around(seen["push_east"]), layout.around(seen["push_north"])
        eccentricity = (east * east + north * north).sqrt()
        length = eccentricity[CENTRE] + 1e-6
        heading = (east[CENTRE] + 1e-6) / length, north[CENTRE] / length  # east, where nothing pushes
        sensed = [*(self.sense(name, layout.around(seen[name])) for name in _SENSED_PLANES), eccentricity]
        filters = torch.cat(
            [torch.eye(9, dtype=east.dtype, device=east.device)[CENTRE, None], self.nca.filters.flatten(1)]
        )
        own, *views = torch.stack([filters @ around for around in sensed], 1)
        senses = torch.stack([own, *turned(views, heading)])
        return Percepts(layout, senses, (heading[0][:, None], heading[1][:, None]))

    def forward(self, planes: Sequence[Tensor], before: HiddenState | Tensor | None = None) -> HiddenState:
        """One tick, from the observation's planes and the last tick's hidden state or its grids (B, C, H, W)."""
        layout, senses, heading = self.perceive(planes)
        if before is None:
            cells = senses.new_zeros(len(layout.indices), self.channels)
        elif isinstance(before, HiddenState):
            cells = layout.inherit(before.layout, before.cells)
        else:
            cells = layout.take(before)
        return HiddenState(layout, self.update(layout, cells, senses, heading), cells)

    def action(self, hidden: HiddenState) -> Tensor:
        return hidden.layout.put(self.share(hidden.cells[:, REQUEST : REQUEST + 1]))[:, 0]

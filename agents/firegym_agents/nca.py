"""A neural cellular automaton: one small rule, copied into every cell. It knows nothing about fire."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from firegym_agents.perception import FILTERS, AllCells, AwakeCells, turned


def mlp(percepts: int, width: int, channels: int, depth: int = 1) -> nn.Sequential:
    """The usual rule. Its last layer starts at zero, so an untrained automaton changes nothing."""
    layers: list[nn.Module] = []
    for fan_in in [percepts] + [width] * (depth - 1):
        layers += [nn.Linear(fan_in, width), nn.ReLU(inplace=True)]
    last = nn.Linear(width, channels, bias=False)
    nn.init.zeros_(last.weight)
    return nn.Sequential(*layers, last)


class NCA(nn.Module):
    """Perceive the neighbourhood, pass it through `rule`, and add the answer to the cell's state.

    The rule reads the state's channels, then each filter's view of them, then the same for the inputs.

    Args:
        rule: maps (..., percepts) to the change of state (..., channels).
        filters: fixed kernels, (K, side, side). By default `FILTERS`, in torch's default dtype and device.
        update_rate: the chance that a cell takes part in an update. Below 1 the update is stochastic.
        wrap: join opposite edges of the grid.
        mix: also show every cell its grid's mean state. The automaton is then no longer local.
    """

    filters: Tensor

    def __init__(
        self,
        rule: nn.Module,
        filters: Tensor | None = None,
        update_rate: float = 1.0,
        wrap: bool = False,
        mix: bool = False,
    ) -> None:
        super().__init__()
        self.rule, self.update_rate, self.wrap, self.mix = rule, update_rate, wrap, mix
        filters = FILTERS.to(torch.get_default_device(), torch.get_default_dtype()) if filters is None else filters
        self.register_buffer("filters", filters.clone(), persistent=False)

    def forward(
        self, state: Tensor, inputs: Tensor | None = None, *, updates: int = 1, awake: Tensor | None = None
    ) -> Tensor:
        """Update `state` (B, C, H, W), given read-only `inputs` (B, I, H, W). Cells not `awake` (B, H, W) hold zero."""
        layout = AllCells(self.wrap)
        cells = layout.take(state if awake is None else state * awake[:, None])
        sensed = [] if inputs is None else [layout.take(inputs), *layout.filter_planes(inputs, self.filters)]
        for _ in range(updates):
            cells = self.update(layout, cells, sensed)
            cells = cells if awake is None else cells * awake[..., None]
        return layout.put(cells)

    def update(
        self,
        layout: AllCells | AwakeCells,
        cells: Tensor,
        sensed: Sequence[Tensor] = (),
        *given: Tensor,
        heading: tuple[Tensor, Tensor] | None = None,
    ) -> Tensor:
        """One update of `cells`. `sensed` joins their percepts, and `given` are further arguments of the rule."""
        percepts = [cells, *turned(layout.filter(cells, self.filters), heading), *sensed]
        if self.mix:
            percepts.append(layout.grid_mean(cells))
        change = self.rule(torch.cat(percepts, -1), *given)
        if self.update_rate < 1:
            change = change * (torch.rand_like(change[..., :1]) < self.update_rate)
        return cells + change

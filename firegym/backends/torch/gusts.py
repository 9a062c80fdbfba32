"""Work out the ellipses only for the fires whose wind changes, without asking a device which those are.

In one period of weather the wind changes by the clock. So a step can say whose will change some steps later, and the
host has heard that by the time it is needed. Naming a fire whose wind stays does no harm.
"""

from collections.abc import Callable

import torch
from torch import Tensor

from firegym.backends.torch.backend import Fields
from firegym.backends.torch.dense import Dense
from firegym.core.state import State
from firegym.core.weather import SHAPE, ticks_to_gust
from firegym.physics.rothermel import FuelBed

_READ = ("heat", *(name for name in SHAPE.reads if name not in FuelBed._fields))


def gust_is_due(state: State, ticks: int) -> Tensor:
    return (ticks_to_gust(state.gusts_ended, state.gust_ticks, state.ticks) - ticks).abs() < 0.5


def ellipses(fields: Fields, rows: Tensor) -> Fields:
    chosen = fields | {name: fields[name].index_select(0, rows) for name in _READ}
    changed = Dense().run(SHAPE, chosen)
    return {name: changed[name] for name in SHAPE.writes}


@torch.no_grad()
def follow_gusts(
    state: State, observations: Tensor, channels: tuple[str, ...], rows: Tensor, find: Callable[..., Fields]
) -> None:
    """In place, so nothing else may have seen these tensors yet."""
    for name, field in find({name: getattr(state, name) for name in (*_READ, "fuel_beds")}, rows).items():
        getattr(state, name).data.index_copy_(0, rows, field)
        for place in (place for place, channel in enumerate(channels) if channel == name):
            observations.data[:, place].index_copy_(0, rows, field)

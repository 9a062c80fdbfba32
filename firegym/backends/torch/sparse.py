"""Run stages in plain torch, but only on the cells near heat and the fires whose weather has changed."""

import torch
from torch import Tensor

from firegym.backends.torch.dense import Dense, Fields, read
from firegym.backends.torch.neighbours import most_around, neighbourhoods, pick
from firegym.core.stages import AXIS_OF, NearHeat, View, When
from firegym.core.state import Axis


class Sparse(Dense):
    def when(self, stage: When, fields: Fields) -> Fields:
        flags = fields[stage.flag]
        rows = flags.nonzero()[:, 0]
        if len(rows) in (0, len(flags)):
            return super().when(stage, fields) if len(rows) else {}
        chosen = {name: fields[name].index_select(0, rows) for name in ("heat", *stage.reads) if name in fields}
        changed = super().when(stage, fields | chosen)
        return {name: fields[name].index_copy(0, rows, changed[name]) for name in stage.writes}

    def near_heat(self, stage: NearHeat, fields: Fields) -> Fields:
        heat = fields["heat"]
        indices, inside = neighbourhoods(most_around(heat.bool()))
        cells = indices[len(indices) // 2]
        owners = cells // heat.shape[1:].numel()

        def at(name: str, places: Tensor) -> Tensor:
            if name == "on_edge":
                return (~inside.all(0)).to(heat.dtype)
            return (
                pick(fields[name], owners)
                if AXIS_OF[name] is Axis.FIRE
                else pick(read(fields, name, Axis.CELL), places)
            )

        shown = stage.show(View({name: at(name, indices) * inside for name in stage.shown}))
        around = [shown._make(one) for one in zip(*(part.unbind() for part in shown), strict=True)]
        changes = stage.rule(View({name: at(name, cells) for name in stage.own}), around)
        return {
            name: torch.zeros_like(fields[name]).index_add(0, owners, change.to(heat.dtype))
            if AXIS_OF[name] is Axis.FIRE
            else fields[name].reshape(-1).scatter(0, cells, change.to(heat.dtype)).view_as(heat)
            for name, change in changes.items()
        }

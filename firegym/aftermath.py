"""What a fire that is still alive goes on to cost. Scoring charges it at the time limit, so stalling does not pay."""

from typing import Any

import numpy as np

from firegym.backends.numba import in_place
from firegym.backends.numba.fires import Fires
from firegym.backends.numba.jit import kernel
from firegym.batch import leave_alone
from firegym.core.reward import SETTLE

_TICKS_A_LOOK = 16
_SPENT = 0.75  # a cold cell that has burned this far can no longer raise a full flame

_settle = in_place.program(SETTLE)


@kernel
def _charge(arrays: tuple[Any, ...]) -> None:
    _settle(Fires(*arrays), 0, None)


def unattended_cost(fires: Fires) -> np.ndarray:
    """For each fire, with nothing more dropped. `fires` is not changed."""
    costs = np.zeros(len(fires.planes))
    for row in np.flatnonzero(fires.field("heat").any((1, 2))).tolist():
        costs[row] = _burn_out(fires.select([row]))
    return costs


def _burn_out(fires: Fires) -> float:
    """Play on while a line could still put it out. After that it burns all that is joined to it, however slowly."""
    from scipy.ndimage import label  # slow to import

    fire, cost = fires.one(0), 0.0
    in_place.refresh(tuple(fires), 0)
    while fire.heat.any() and (fire.retardant * fire.burnable * (1 - fire.burned)).any():
        cost += leave_alone(fires, _TICKS_A_LOOK)

    # Fuel counts if the driest weather to come lets it burn.
    to_come = slice(int(fire.period), np.isinf(fire.period_end).argmax() + 1)
    for moisture in (fire.dead_moisture, fire.live_moisture):
        moisture[:] = moisture[to_come].min()
    in_place.refresh(tuple(fires), 0)
    flames = fire.heat > 0
    patches, count = label(((fire.head_rate > 0) & (fire.burned < _SPENT)) | flames)
    lit = np.bincount(patches[flames], minlength=count + 1) > 0
    lost = (1 - fire.burned.astype(float)) * (lit[patches] & (fire.head_rate > 0))
    fire.worth_burned[...], fire.boundary_burned[...] = (lost * fire.worth).sum(), lost.sum() - lost[1:-1, 1:-1].sum()
    fire.dropped[...] = 0
    _charge(tuple(fires))
    return float(cost - fire.reward)

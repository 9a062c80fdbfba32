"""Retardant from one supply, which the whole map shares.

The rest of the tick needs two things of suppression: the `retardant` plane, and how much was `dropped`.
"""

from firegym.core.stages import Changes, Each, InOrder, View
from firegym.core.state import Axis
from firegym.physics.ops import Field, larger, positive, smaller

FADE = 1 / 512  # retardant lost in a tick; a fixed amount reaches exactly zero, and never a slow denormal


def request(action: Field, dose_rate: Field) -> Field:
    """The retardant that a cell asks for."""
    return smaller(larger(action, 0.0), 1.0) * dose_rate


def granted_share(requested: Field, supply: Field) -> Field:
    """The share of its request that every cell gets, given the sum of all requests."""
    return supply / larger(requested, supply + 1e-12)


def ask(cell: View) -> Changes:
    return {"requested": request(cell.action, cell.dose_rate)}


def ration(fire: View) -> Changes:
    granted = granted_share(fire.requested, fire.supply)
    return {"granted": granted, "dropped": fire.requested * granted}


def drop(cell: View) -> Changes:
    dose = request(cell.action, cell.dose_rate) * cell.granted
    return {"retardant": smaller(positive(cell.retardant - FADE) + dose, 1.0)}


SHARED_SUPPLY = InOrder(Each(Axis.CELL, ask), Each(Axis.FIRE, ration), Each(Axis.CELL, drop))

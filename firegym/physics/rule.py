"""The cell rule: one tick of one cell, from its 3×3 neighbourhood. Lengths are in cells and times in ticks."""

from collections.abc import Sequence
from typing import NamedTuple

from firegym.physics.ops import Field, larger, positive, smaller, sqrt, where

IGNITION = 0.2  # the ember at which a cell starts to burn
ARRIVED = 0.68  # a cell's ember as a steady front passes its centre
SPEED_LIMIT = 0.75  # cells a tick; past 1 - IGNITION a cell would overtake the neighbour that lights it
FULL_FLAME = 0.25  # the heat from which a cell spreads fire at the whole rate
BURN_OUT = 1 / 6  # heat lost in a tick by a cell with nothing left to light
FULL_LINE = 0.9  # the retardant that stops any fire


class Cell(NamedTuple):
    """What a cell shows its neighbours. All are shares, from 0 to 1."""

    burned: Field  # of its area, what the fire has reached
    heat: Field  # of its area, what is in flames
    open: Field  # how freely fire enters: 0 for rock, water and full line
    catching: Field  # how much it keeps its neighbours' flames alive


def show(burned: Field, heat: Field, retardant: Field, rate: Field) -> Cell:
    is_open = where(rate > 0, positive(1 - retardant * (1 / FULL_LINE)), 0.0)
    return Cell(burned, heat, is_open, smaller(is_open, 10 - 10 * burned))


def _most(a: Field, b: Field, c: Field, d: Field) -> Field:
    return larger(larger(a, b), larger(c, d))


def _lead(other: Cell, cell: Cell) -> Field:
    """How much further the fire has come in a neighbour. It counts only while one of the two is in flames."""
    return positive(smaller(other.burned, larger(other.heat, cell.heat) * (1 / FULL_FLAME)) - cell.burned)


def spread(
    around: Sequence[Cell], ember: Field, rate: Field, push_east: Field, push_north: Field
) -> tuple[Field, Field, Field]:
    """Return a cell's next ember, burned and heat. `around` lists the 3×3 row by row, from the north-west."""
    nw, n, ne, w, cell, e, sw, s, se = around
    # A corner is reached past one of the two sides next to it, so a diagonal barrier holds.
    to_nw, to_ne = larger(n.open, w.open), larger(n.open, e.open)
    to_sw, to_se = larger(s.open, w.open), larger(s.open, e.open)
    alight = smaller(cell.burned * (1 / FULL_FLAME), 1.0)
    entry = cell.open + 0.8 * alight * (1 - cell.open)  # retardant does little on a burning cell
    north, south = _lead(n, cell) * entry, _lead(s, cell) * entry
    west, east = _lead(w, cell) * entry, _lead(e, cell) * entry
    north_west, north_east = _lead(nw, cell) * smaller(to_nw, entry), _lead(ne, cell) * smaller(to_ne, entry)
    south_west, south_east = _lead(sw, cell) * smaller(to_sw, entry), _lead(se, cell) * smaller(to_se, entry)

    # The front faces along the Sobel gradient. It moves as the point of the ellipse that faces the same way.
    rising, falling = south_west - north_east, north_west - south_east
    face_east, face_north = 2 * (west - east) + rising + falling, 2 * (south - north) + rising - falling
    eccentricity2 = push_east * push_east + push_north * push_north
    roundness = 1 - eccentricity2  # (breadth / length)²
    pushed = push_east * face_east + push_north * face_north
    unit = 1 / sqrt(roundness * (face_east * face_east + face_north * face_north) + pushed * pushed + 1e-5)
    go_east = push_east + (roundness * face_east + pushed * push_east) * unit
    go_north = push_north + (roundness * face_north + pushed * push_north) * unit

    # Ember flows in from the side and the corner that lie against that motion. These inflows sum to the front's
    # speed along any line across it, so the rule has no gain to calibrate.
    eastward, northward = go_east > 0, go_north > 0
    corner = where(northward, where(eastward, south_west, south_east), where(eastward, north_west, north_east))
    diagonal = smaller(abs(go_east), abs(go_north))
    inflow = (
        (abs(go_east) - diagonal) * where(eastward, west, east)
        + (abs(go_north) - diagonal) * where(northward, south, north)
        + diagonal * corner
    )

    # Fronts that meet cancel in the gradient, but still close at the backing rate. A lit cell also burns on by
    # itself, which finishes it and lets a weak flame grow.
    eccentricity = sqrt(eccentricity2 + 1e-20)  # which has a gradient in a calm too
    hottest = larger(_most(n.heat, s.heat, w.heat, e.heat), _most(nw.heat, ne.heat, sw.heat, se.heat))
    backing = (1 - eccentricity) * _most(north, south, west, east)
    by_itself = sqrt(roundness) * cell.heat * entry * (0.53 - 0.5 * hottest)
    # The further a front faces from the head, the weaker its flames and the less retardant stops it.
    weakness = eccentricity - pushed * unit  # 0 at the head, e on a flank and 2e at the back
    passed = positive(1 - 2 * weakness * (1 - cell.open) * (1 - alight))
    ember = smaller(ember + passed * rate / (1 + eccentricity) * larger(inflow, larger(backing, by_itself)), 1.0)
    burned = larger(1 - (1 - ember) * (1 / (1 - IGNITION)), cell.burned)

    # Flames last while a neighbour is still catching, however slow the fuel. Retardant there starves them.
    corners = _most(
        smaller(nw.catching, to_nw),
        smaller(ne.catching, to_ne),
        smaller(sw.catching, to_sw),
        smaller(se.catching, to_se),
    )
    fed = larger(_most(n.catching, s.catching, w.catching, e.catching), corners)
    fed = smaller(fed, larger(hottest, cell.heat) * (1 / FULL_FLAME))
    heat = smaller(positive(cell.heat + (burned - cell.burned) - BURN_OUT * (1 - fed)), burned)
    return ember, burned, heat


def fuel_left(burned: Field, heat: Field, rate: Field) -> Field:
    """The share of a cell that is unburnt or still in flames."""
    return where(rate > 0, smaller(1 - burned + heat, 1.0), 0.0)

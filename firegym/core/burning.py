"""The cell rule as a stage."""

from collections.abc import Sequence

from firegym.core.stages import Changes, NearHeat, View
from firegym.physics import rule
from firegym.physics.ops import where


def show(cell: View) -> rule.Cell:
    return rule.show(cell.burned, cell.heat, cell.retardant, cell.head_rate, cell.burnable)


def burn(cell: View, around: Sequence[rule.Cell]) -> Changes:
    ellipse = rule.lay_on_slope(cell.push_east, cell.push_north, cell.slope_east, cell.slope_north)
    ember, burned, heat = rule.spread(around, cell.ember, ellipse, cell.dt, cell.cooling)
    newly = burned - cell.burned
    return {
        "ember": ember,
        "burned": burned,
        "heat": heat,
        "fuel": rule.fuel_left(burned, heat, cell.burnable),
        "area_burned": newly,
        "worth_burned": newly * cell.worth,
        "boundary_burned": newly * cell.on_edge,
        "heat_left": heat,
    }


def burn_and_time(cell: View, around: Sequence[rule.Cell]) -> Changes:
    """Also note the minute at which the front passes the cell's centre."""
    changes = burn(cell, around)
    before, after = cell.ember, changes["ember"]
    minute = cell.tick_minutes * (cell.ticks + cell.progress + cell.dt * (rule.ARRIVED - before) / (after - before))
    return {**changes, "arrival": where((before <= rule.ARRIVED) & (after > rule.ARRIVED), minute, cell.arrival)}


BURN, BURN_AND_TIME = NearHeat(show, burn), NearHeat(show, burn_and_time)

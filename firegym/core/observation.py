"""What the agent sees: a selection of the state's planes."""

from collections.abc import Sequence

from firegym.core.stages import Changes, Each, View
from firegym.core.state import CHANNELS, Axis, names_on
from firegym.physics.ops import Field, larger, where
from firegym.physics.rule import fuel_left


def channels_with(extra: Sequence[str]) -> tuple[str, ...]:
    """The usual planes always come first, so a policy that reads them works on any observation."""
    choices = [name for name in names_on(Axis.CELL) if name not in CHANNELS]
    if not isinstance(extra, tuple | list) or not all(name in choices for name in extra):
        raise ValueError(f"extra_channels must be a list of names from {', '.join(choices)}, got {extra!r}")
    return (*CHANNELS, *extra)


def show_ground(cell: View) -> Changes:
    """The value is 0.2 for ordinary wildland, and always below 1. Fuel that is only too damp for now can burn."""
    burnable = (cell.fuel_row > 0) & (cell.wetness < 1) & (cell.rate_factor > 0)
    fuel = where(burnable, fuel_left(cell.burned, cell.heat, 1.0), 0.0)
    return {"value": cell.worth / (cell.worth + 4), "burnable": burnable, "fuel": fuel}


def worth_of(value: Field) -> Field:
    """The worth that is observed as this value."""
    return 4 * value / larger(1 - value, 1e-7)


SHOW_GROUND = Each(Axis.CELL, show_ground)

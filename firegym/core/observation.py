"""What the agent sees: a selection of the state's planes."""

from collections.abc import Sequence

from firegym.core.stages import Changes, Each, View
from firegym.core.state import CHANNELS, Axis, names_on
from firegym.physics.ops import Field, larger


def channels_with(extra: Sequence[str]) -> tuple[str, ...]:
    """The usual planes always come first, so a policy that reads them works on any observation."""
    choices = [name for name in names_on(Axis.CELL) if name not in CHANNELS]
    if not isinstance(extra, tuple | list) or not all(name in choices for name in extra):
        raise ValueError(f"extra_channels must be a list of names from {', '.join(choices)}, got {extra!r}")
    return (*CHANNELS, *extra)


def show_value(cell: View) -> Changes:
    """0.2 for ordinary wildland, and always below 1."""
    return {"value": cell.worth / (cell.worth + 4)}


def worth_of(value: Field) -> Field:
    """The inverse of `show_value`."""
    return 4 * value / larger(1 - value, 1e-7)


SHOW_VALUE = Each(Axis.CELL, show_value)

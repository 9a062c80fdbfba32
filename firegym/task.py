"""The task, for every front end: what the agent sees, what it may drop, what that costs and when it is over."""

from collections.abc import Iterable
from typing import NamedTuple

from firegym.ops import Field, larger, portable, smaller

CHANNELS = ("fuel", "heat", "moisture", "burned", "retardant", "ember", "push_east", "push_north", "rate", "value")

# A fire that gets out grows again beyond the map, however narrow the gap. So the first boundary cell to burn is charged
# as this many more. Otherwise it would pay to pinch the head to a point and let it leave.
ESCAPE = 50.0


class Task(NamedTuple):
    """The numbers of a scenario that every tick needs. `firegym.Scenario` says what they mean."""

    supply: float
    dose_rate: float
    burned_weight: float
    retardant_weight: float
    boundary_weight: float


class Report(NamedTuple):
    """The `info` of a tick."""

    burned: Field  # cells so far, the head start included
    retardant: Field  # cells' worth so far
    burned_cost: Field  # this tick's reward is minus the sum of the three costs
    retardant_cost: Field
    boundary_cost: Field
    escaped: Field  # the boundary burned so far, up to one cell
    contained: Field


def as_info(report: Iterable[Field]) -> dict[str, Field]:
    """A report that was stored as plain numbers, by name and with its two flags as booleans."""
    info = dict(zip(Report._fields, report, strict=True))
    info["escaped"], info["contained"] = info["escaped"] > 0, info["contained"] > 0
    return info


@portable
def shown_value(value: Field) -> Field:
    """The value at stake as it is observed: 0.2 for ordinary wildland, and always below 1."""
    return value / (value + 4)


def true_value(shown: Field) -> Field:
    """The inverse of `shown_value`."""
    return 4 * shown / larger(1 - shown, 1e-7)


@portable
def request(action: Field, task: Task) -> Field:
    """The retardant that each cell asks for."""
    return smaller(larger(action, 0.0), 1.0) * task.dose_rate


@portable
def granted_share(requested: Field, task: Task) -> Field:
    """The share of its request that every cell gets, given the sum of all requests."""
    return task.supply / larger(requested, task.supply + 1e-12)


@portable
def settle(
    before: Report, task: Task, cells: Field, value: Field, boundary: Field, dropped: Field, heat: Field
) -> tuple[Report, Field, Field]:
    """Return a tick's report, its reward and whether the episode is over.

    The arguments are sums over the map: the cells, the value and the boundary cells that burned in this tick, the
    retardant dropped in it, and the heat that is left.
    """
    out = heat == 0
    escaped = smaller(before.escaped + boundary, 1.0)
    report = Report(
        before.burned + cells,
        before.retardant + dropped,
        task.burned_weight * value,
        task.retardant_weight * dropped,
        task.boundary_weight * (boundary + ESCAPE * (escaped - before.escaped)),
        escaped,
        out & (escaped == 0),
    )
    return report, 0 - report.burned_cost - report.retardant_cost - report.boundary_cost, out

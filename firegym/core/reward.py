"""What a tick costs, and when an episode is over."""

from collections.abc import Callable

from firegym.core.stages import Changes, Each, View
from firegym.core.state import Axis
from firegym.physics.ops import Field, smaller

# A fire that gets out grows again beyond the map, however narrow the gap. So the first boundary cell to burn is charged
# as this many more. Otherwise it would pay to pinch the head to a point and let it leave.
ESCAPE = 50.0

# The keys of `info`, and the fields of the state that they show.
INFO = {
    "burned": "total_burned",
    "retardant": "total_retardant",
    "burned_cost": "burned_cost",
    "retardant_cost": "retardant_cost",
    "boundary_cost": "boundary_cost",
    "escaped": "escaped",
    "contained": "contained",
}


def as_info(read: Callable[[str], Field]) -> dict[str, Field]:
    """`read` gives a field of the state by its name. The two flags become booleans."""
    info = {key: read(name) for key, name in INFO.items()}
    info["escaped"], info["contained"] = info["escaped"] > 0, info["contained"] > 0
    return info


def settle(fire: View) -> Changes:
    escaped = smaller(fire.escaped + fire.boundary_burned, 1.0)
    burned_cost = fire.burned_weight * fire.worth_burned
    retardant_cost = fire.retardant_weight * fire.dropped
    boundary_cost = fire.boundary_weight * (fire.boundary_burned + ESCAPE * (escaped - fire.escaped))
    out = fire.heat_left == 0
    return {
        "burned_cost": burned_cost,
        "retardant_cost": retardant_cost,
        "boundary_cost": boundary_cost,
        "reward": 0 - burned_cost - retardant_cost - boundary_cost,
        "total_burned": fire.total_burned + fire.area_burned,
        "total_retardant": fire.total_retardant + fire.dropped,
        "escaped": escaped,
        "contained": out & (escaped == 0),
        "terminated": out,
    }


SETTLE = Each(Axis.FIRE, settle)

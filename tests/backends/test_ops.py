"""Every portable operation on every back end: its values against NumPy's, and its gradients against torch's."""

import inspect
from itertools import islice

import numpy as np
import pytest
import torch
from numba import njit
from numba.core.errors import TypingError

from firegym import functional
from firegym.backends.numba.fires import Fires
from firegym.backends.numba.in_place import program
from firegym.backends.numba.vectors import copy_floats
from firegym.backends.torch.compiled import Compiled
from firegym.backends.torch.dense import Dense
from firegym.backends.torch.sparse import Sparse
from firegym.core.stages import DIFFERENTIABLE, Each, InOrder
from firegym.core.state import Axis, names_on
from firegym.physics import ops

SHAPE = (9, 11)  # three wide vectors and part of a narrow one
PAIRS = np.array([(x, y) for x in (-2, -0.5, 0, 0.25, 1, 3, 9) for y in (0.25, 1, 3, 7.5)], np.float32)
OPERATIONS = {
    "sums": lambda o, x, y: (x + y) + (x + 2) * 3 + (2 + y) * 5,
    "differences": lambda o, x, y: (x - y) + (x - 2) * 3 + (2 - y) * 5,
    "products": lambda o, x, y: x * y + x * 2 + 3 * y,
    "quotients": lambda o, x, y: x / y + x / 2 + 3 / y,
    "negation": lambda o, x, y: -x,
    "abs": lambda o, x, y: abs(x),
    "comparisons": lambda o, x, y: sum(
        o.where(test, y * 2**n, 0.0)
        for n, test in enumerate((x < y, x <= y, x > y, x >= y, x == y, 1 < x))  # noqa: SIM300
    ),
    "logic": lambda o, x, y: ((x > 0) & (y > 1)) | ~(x > -1),
    "larger": lambda o, x, y: o.larger(x, y) + 3 * o.larger(x, 1) + 5 * o.larger(1.0, x),
    "smaller": lambda o, x, y: o.smaller(x, y) + 3 * o.smaller(x, 1) + 5 * o.smaller(1.0, x),
    "positive": lambda o, x, y: o.positive(x),
    "where": lambda o, x, y: o.where(x > y, x, y * y) + 3 * o.where(x > 0, 7, y) + 5 * o.where(x > 1, y, 2.0),
    **{name: lambda o, x, y, name=name: getattr(o, name)(x) * y for name in ("floor", "exp", "sin", "cos")},
    **{name: lambda o, x, y, name=name: getattr(o, name)(y) * x for name in ("sqrt", "log")},
}


class NumPy:
    larger, smaller, where, floor, sqrt = np.maximum, np.minimum, staticmethod(np.where), np.floor, np.sqrt
    exp, log, sin, cos, positive = np.exp, np.log, np.sin, np.cos, staticmethod(lambda x: np.maximum(x, 0))


def stage_for(axis, names):
    """Each operation writes one field, from the first two."""
    x, y, *targets = (name for name in names_on(axis) if name in DIFFERENTIABLE)
    targets = dict(zip(names, targets, strict=False))
    assert len(targets) == len(names)

    def rule(view):
        return {target: OPERATIONS[name](ops, getattr(view, x), getattr(view, y)) for name, target in targets.items()}

    return axis, Each(axis, rule), (x, y), targets


STAGES = [
    stage_for(Axis.FIRE, list(OPERATIONS)),
    *(stage_for(Axis.CELL, list(islice(OPERATIONS, start, start + 9))) for start in (0, 9)),
]
every_stage = pytest.mark.parametrize(("axis", "stage", "inputs", "targets"), STAGES, ids=["fires", "cells", "more"])


def arguments(axis):
    shape = (len(PAIRS),) if axis is Axis.FIRE else (len(PAIRS), *SHAPE)
    return [np.resize(column, shape) for column in PAIRS.T]


def run_in_place(stage, given, count):
    run, fires = program(stage), Fires.allocate(count, given["heat"].shape[1:] if "heat" in given else SHAPE)

    @njit
    def run_all(arrays):
        for i in range(count):
            run(Fires(*arrays), i, None)

    for name, values in given.items():
        fires.field(name)[:] = values
    run_all(tuple(fires))
    return fires


def test_no_operation_is_left_out():
    functions = {name for name, _ in inspect.getmembers(ops, inspect.isfunction) if not name.startswith("_")}
    assert functions <= OPERATIONS.keys()


@every_stage
def test_in_place(axis, stage, inputs, targets):
    x, y = arguments(axis)
    fires = run_in_place(stage, dict(zip(inputs, (x, y), strict=True)), len(PAIRS))
    for name, target in targets.items():
        np.testing.assert_allclose(fires.field(target), OPERATIONS[name](NumPy, x, y), rtol=2e-6, err_msg=name)


@every_stage
@pytest.mark.parametrize("backend", [Compiled(), Sparse(), Dense()], ids=lambda backend: type(backend).__name__)
def test_on_tensors_with_gradients_and_their_ties(backend, axis, stage, inputs, targets):
    state = functional.reset(num_envs=len(PAIRS), seed=0, size=SHAPE)
    leaves = [torch.tensor(values, requires_grad=True) for values in arguments(axis)]
    found = backend.run(stage, state._asdict() | dict(zip(inputs, leaves, strict=True)))
    for name, target in targets.items():
        expected = OPERATIONS[name](NumPy, *arguments(axis))
        np.testing.assert_allclose(found[target].detach(), expected, rtol=2e-6, err_msg=name)
        if name != "logic":
            ours, torchs = (
                torch.autograd.grad(result.sum(), leaves, retain_graph=True, materialize_grads=True)
                for result in (found[target], OPERATIONS[name](ops, *leaves))
            )
            torch.testing.assert_close(ours, torchs, msg=name)


@pytest.fixture(scope="module")
def exp_and_log():
    stage = Each(Axis.CELL, lambda cell: {"fuel": ops.exp(cell.heat), "ember": ops.log(cell.heat)})
    x = np.array([np.linspace(-87, 87, 40_000), np.geomspace(1e-37, 1e38, 40_000), np.linspace(0.5, 2, 40_000)], "f")
    x[0, 0], x[2, 0] = 0, 1
    fires = run_in_place(stage, {"heat": x.reshape(3, 200, 200)}, 3)
    return x.astype(float), fires.field("fuel").reshape(3, -1), fires.field("ember").reshape(3, -1)


def test_exp_is_accurate_over_its_range(exp_and_log):
    x, exps, _ = (values[0] for values in exp_and_log)
    assert (abs(exps / np.exp(x) - 1) < 3e-7 + 1e-7 * abs(x)).all()  # rounding x itself costs 6e-8 |x|
    assert exps[0] == 1


def test_log_is_accurate_over_the_normal_floats(exp_and_log):
    x, _, logs = (values[1:] for values in exp_and_log)
    np.testing.assert_allclose(logs, np.log(x), rtol=4e-7, atol=1e-9)
    assert logs[1, 0] == 0


def test_a_rule_cannot_branch_or_write_what_is_not_its_own():
    with pytest.raises(TypeError, match="use `where`"):
        Each(Axis.CELL, lambda cell: {"heat": cell.heat if cell.heat > 0 else cell.ember})
    with pytest.raises(ValueError, match="each fire cannot write 'heat'"):
        Each(Axis.FIRE, lambda fire: {"heat": fire.supply})
    with pytest.raises(AttributeError, match="no field 'haet'"):
        Each(Axis.CELL, lambda cell: {"heat": cell.haet})


@pytest.mark.parametrize("dtype", [np.float64, np.int32])
def test_loads_and_stores_refuse_any_dtype_but_float32(dtype):
    run, fires, floats = program(InOrder()), Fires.allocate(1, SHAPE), np.zeros((1, *SHAPE), np.float32)
    on_fires = njit(lambda arrays, action: run(Fires(*arrays), 0, action))
    copy = njit(lambda source, target: copy_floats(source, target, False))
    for mistake in (
        lambda: on_fires(tuple(fires._replace(planes=fires.planes.astype(dtype))), floats),
        lambda: on_fires(tuple(fires), floats.astype(dtype)),
        lambda: copy(floats, floats.astype(dtype)),
    ):
        with pytest.raises(TypingError, match="contiguous array of float32"):
            mistake()
    state = functional.reset(seed=0, size=SHAPE)
    with pytest.raises(ValueError, match=r"needs ember as torch\.float32"):
        functional.step(state._replace(ember=torch.from_numpy(floats.astype(dtype))), floats)

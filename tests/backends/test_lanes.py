import numpy as np

from firegym import ops
from firegym.jit import kernel
from firegym.lanes import LANES, as_bits, load, look_up, store, total


@kernel
def exp_and_log(x, exps, logs):
    for at in range(0, len(x), LANES):
        store(exps, at, ops.exp(load(x, at)))
        store(logs, at, ops.log(load(x, at)))


@kernel
def every_operation(a, b, table, out):
    x, y = load(a, 0), load(b, 0)
    store(out, 0, (2 - x) * y / (y + 0.5))
    store(out, LANES, ops.larger(x, y))
    store(out, 2 * LANES, ops.smaller(x, 1))
    store(out, 3 * LANES, ops.positive(x))
    store(out, 4 * LANES, ops.where(x > y, 7, ops.sqrt(abs(x))))
    store(out, 5 * LANES, look_up(table, 3, y))
    return total(y), as_bits(x > 0)


def on_lanes(x):
    x = x.astype(np.float32)
    exps, logs = np.empty_like(x), np.empty_like(x)
    exp_and_log(x, exps, logs)
    return x.astype(float), exps, logs


def test_exp_is_accurate_over_its_range():
    x, exps, _ = on_lanes(np.linspace(-87, 87, 80_000))
    assert (abs(exps / np.exp(x) - 1) < 3e-7 + 1e-7 * abs(x)).all()  # rounding x itself costs 6e-8 |x|


def test_log_is_accurate_over_the_normal_floats():
    x, _, logs = on_lanes(np.concatenate([np.geomspace(1e-37, 1e38, 40_000), np.linspace(0.5, 2, 40_000)]))
    np.testing.assert_allclose(logs, np.log(x), rtol=4e-7, atol=1e-9)


def test_exp_of_zero_and_log_of_one_are_exact():
    _, exps, logs = on_lanes(np.arange(LANES))
    assert (exps[0], logs[1]) == (1, 0)


def test_operations_agree_with_numpy_and_pass_nan_on():
    x = np.array([-2, -0.5, 0, 0.25, 1, 9, np.nan, 4], np.float32)
    y = np.array([3, 0, 1, 7, 2, 5, 4, 4], np.float32)
    table, out = np.arange(16, dtype=np.float32) ** 2, np.empty((6, LANES), np.float32)
    assert every_operation(x, y, table, out) == (26, 0b10111000)
    expected = [
        (2 - x) * y / (y + 0.5),
        np.maximum(x, y),
        np.minimum(x, 1),
        np.maximum(x, 0),
        np.where(x > y, 7, np.sqrt(abs(x))),
        (y + 3) ** 2,
    ]
    np.testing.assert_allclose(out, expected, rtol=1e-6)

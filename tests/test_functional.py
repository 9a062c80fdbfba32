"""The pure step, on each of its back ends."""

import gymnasium as gym
import numpy as np
import pytest
import torch

from firegym import Scenario, Weather, functional

SIZE = (20, 27)
SERIES = {0: Weather(2.0, 250, 0.05, 0.5), 40: Weather(2.6, 300, 0.07, 0.8)}
INPUTS = ["wind_speed", "wind_from", "dead_moisture", "live_moisture", "rate_factor", "wetness", "supply"]

every_backend = pytest.mark.parametrize("backend", ["numba", "sparse", "dense"])


def start(**arguments):
    return functional.reset("FireLine-v0", 2, seed=1, **{"size": SIZE, "supply": 15} | arguments)


def some_action(state):
    return 0.05 + 0.3 * torch.rand(state.heat.shape, generator=torch.Generator().manual_seed(0))


def in_float64(state):
    return functional.State(*(field.double() for field in state))


@every_backend
def test_it_plays_the_envs_episodes_and_changes_nothing_that_it_is_given(backend):
    arguments = {"size": SIZE, "weather": SERIES, "max_episode_steps": 30, "extra_channels": ["slope_east"]}
    envs, state = (
        gym.make_vec("FireLineTown-v0", 2, **arguments),
        functional.reset("FireLineTown-v0", 2, seed=3, **arguments),
    )
    first, action = envs.reset(seed=3)[0], some_action(state)
    np.testing.assert_array_equal(functional.observe(state, ["slope_east"]), first)
    for _ in range(30):
        before, kept = state, [field.clone() for field in state]
        state, reward = functional.step(state, action, backend)
        observations, rewards, terminated, truncated, infos = envs.step(action.numpy())
        torch.testing.assert_close(list(before), kept, rtol=0, atol=0)
        np.testing.assert_allclose(functional.observe(state, ["slope_east"]), observations, atol=1e-3)
        np.testing.assert_allclose([reward, functional.info(state)["burned"]], [rewards, infos["burned"]], rtol=1e-3)
        np.testing.assert_array_equal([state.terminated, state.truncated], [terminated, truncated])
    assert truncated.all() and state.period.any()


def outcome(state, backend, **fields):
    """It depends on the rewards, and on the last observation. The weather changes on the way."""
    state, total = functional.replace(state, backend, **fields), 0
    for _ in range(24):
        state, reward = functional.step(state, some_action(state), backend)
        total = total + reward.sum()
    return total + 1e-3 * functional.observe(state).square().sum()


@pytest.fixture(scope="module")
def gradients():
    state, found = start(weather=SERIES, head_start=16), {}
    for backend in ("numba", "sparse", "dense"):
        leaves = {name: getattr(state, name).clone().requires_grad_() for name in INPUTS}
        found[backend] = dict(
            zip(INPUTS, torch.autograd.grad(outcome(state, backend, **leaves), [*leaves.values()]), strict=True)
        )
    return state, found


@pytest.mark.parametrize("name", INPUTS)
def test_gradients_reach_the_inputs_alike_in_every_backend_and_as_finite_differences_say(name, gradients):
    state, found = gradients
    gradient = found["numba"][name]
    assert gradient.norm() > 0
    for other in ("sparse", "dense"):
        assert (found[other][name] - gradient).norm() < 2e-3 * gradient.norm()
    state = in_float64(state)
    # Wetness is at its bound of 0 in most cells, but the formulas go on smoothly past it.
    nudge, value = 1e-7 * gradient.double() / gradient.abs().max(), getattr(state, name)
    change = outcome(state, None, **{name: value + nudge}) - outcome(state, None, **{name: value - nudge})
    assert change.item() / 2 == pytest.approx((gradient * nudge).sum().item(), rel=0.01)


@every_backend
def test_gradients_are_finite_in_a_calm_and_in_rain(backend):
    state = start()
    leaves = {"wind_speed": torch.zeros(2), "dead_moisture": torch.tensor([0.06, 0.5]), "slope_east": torch.zeros(2)}
    leaves = {name: leaf.requires_grad_() for name, leaf in leaves.items()}
    total = outcome(state, backend, **leaves, slope_north=0.0)
    assert all(gradient.isfinite().all() for gradient in torch.autograd.grad(total, [*leaves.values()]))


def test_a_replaced_input_acts_at_once():
    state = start()
    halved = functional.replace(state, rate_factor=torch.tensor([0.5, 1.0]))
    torch.testing.assert_close(halved.rate, state.rate * torch.tensor([0.5, 1.0]).view(2, 1, 1))
    northerly = functional.replace(state, wind_from=0.0, wind_speed=5.0, gust_veer=0.0)
    assert (northerly.push_north < -0.9).all()


def test_the_inputs_are_kept():
    state = functional.reset(Scenario(size=16, weather=SERIES), seed=0)
    kept = torch.cat([state.period_end, state.wind_speed, state.wind_from, state.dead_moisture, state.live_moisture])
    np.testing.assert_allclose(kept.T, [[40, 2, 250, 0.05, 0.5], [np.inf, 2.6, 300, 0.07, 0.8]], rtol=1e-6)


def test_batches_are_taken_apart_and_joined_whatever_their_weather():
    parts = [start(), start(weather=SERIES)]
    joined, action = functional.concatenate(parts), some_action(parts[0])
    for _ in range(20):
        joined, _ = functional.step(joined, torch.cat([action, action]))
        parts = [functional.step(part, action)[0] for part in parts]
    for rows, part in zip(([0, 1], [2, 3]), parts, strict=True):
        assert torch.equal(functional.observe(functional.select(joined, torch.tensor(rows))), functional.observe(part))


@every_backend
def test_a_cold_map_stays_cold(backend):
    state = start()
    after, _ = functional.step(functional.replace(state, heat=0.0), some_action(state), backend)
    assert after.terminated.all() and torch.allclose(after.burned, state.burned, atol=1e-6)


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (lambda state: functional.step(state, np.zeros(SIZE)), "shape"),
        (lambda state: functional.step(state, np.full((2, *SIZE), np.nan)), "NaN"),
        (lambda state: functional.step(state, state.heat, "jax"), "one of numba"),
        (lambda state: functional.step(in_float64(state), state.heat, "numba"), "float32"),
        (lambda state: functional.step(state._replace(ember=state.ember[:1]), state.heat), "needs ember"),
        (lambda state: functional.replace(state, rate=1.0), "not an input.*rate_factor"),
        (lambda state: functional.replace(state, wind_speed=[1.0, 2.0, 3.0]), r"here \(2, 1\), got \(3, 1\)"),
        (lambda state: functional.replace(state, cell_size=torch.ones(2, requires_grad=True)), "no gradient"),
        (lambda state: functional.observe(state, ["wind"]), "extra_channels"),
    ],
)
def test_mistakes_are_named(mistake, cause):
    with pytest.raises(ValueError, match=cause):
        mistake(start())

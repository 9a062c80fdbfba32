"""Weather pauses a fire and never ends it. The fire at a given minute depends on neither the tick's length, nor cells
that it cannot reach, nor weather that has not come.
"""

from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter, label, zoom

from firegym import CHANNELS, Landscape, Weather, functional, simulate
from firegym_agents import evaluate, load

BURNED, HEAT = CHANNELS.index("burned"), CHANNELS.index("heat")
GRASS, DRY, DAMP = Landscape(np.full((64, 64), 102)), Weather(1), Weather(1, dead_moisture=0.2)
SIDE, MIDDLE = 40, (20, 20)

examples = settings(max_examples=25, derandomize=True, deadline=None, database=None)
seeds = st.integers(0, 2**32)


def some_map(rng, fuels=(102, 102, 104, 122, 165, 181, 99)):
    fuel = zoom(rng.choice(fuels, (SIDE // 4, SIDE // 4)), 4, order=0)
    fuel[16:24, 16:24] = 102
    return Landscape(fuel, 300 * gaussian_filter(rng.normal(0, 1, fuel.shape), 4))


def some_series(rng, minutes=240):
    """It starts dry, and has calms, gales and nights."""
    starts = [0, *rng.uniform(10, minutes, rng.integers(1, 7))]
    moistures = [0.06, *rng.choice([0.04, 0.08, 0.12, 0.3], len(starts) - 1)]
    return {
        start: Weather(rng.uniform(0, 4), rng.uniform(0, 360), dead)
        for start, dead in zip(starts, moistures, strict=True)
    }


def unattended(land, weather, ignition, steps, seed=0, **arguments):
    """The env after these steps, and all that it returned."""
    env = gym.make(
        "FireLine-v0", landscape=land, weather=weather, **{"gusts": 0, "head_start": 0} | arguments
    ).unwrapped
    first = env.reset(seed=seed, options=ignition and {"ignition": ignition})
    return env, [first, *(env.step(np.zeros(env.action_space.shape, np.float32)) for _ in range(steps))]


def burnt(results):
    """Where the front has passed the centre."""
    return results[-1][0][BURNED] > 0.6


def iou(a, b):
    return (a & b).sum() / (a | b).sum()


def cells(land, weather, ignition, minutes):
    return np.isfinite(simulate(land, weather, ignition, minutes))


@examples
@given(seeds, st.sampled_from([1, 7, 48, 240]))
def test_the_env_and_simulate_agree_at_equal_minutes_whatever_the_tick(seed, steps):
    rng = np.random.default_rng(seed)
    land, weather = some_map(rng), some_series(rng)
    env, results = unattended(land, weather, MIDDLE, steps, tick_minutes=240 / steps)
    assert env.minutes == pytest.approx(240)
    ours, simulated = burnt(results), cells(land, weather, MIDDLE, 240)
    assert (ours ^ simulated).sum() <= 0.05 * simulated.sum() + 3
    assert -sum(result[1] for result in results[1:]) >= 0.01 * (results[-1][-1]["burned"] - 1) - 1e-5


@examples
@given(seeds)
def test_gusts_blow_at_the_same_minutes_whatever_the_tick(seed):
    rng = np.random.default_rng(seed)
    land, weather = some_map(rng), some_series(rng)
    fine, coarse = (
        burnt(unattended(land, weather, MIDDLE, n, seed, tick_minutes=180 / n, gusts=3)[1]) for n in (90, 4)
    )
    assert (fine ^ coarse).sum() <= 0.05 * fine.sum() + 3


@examples
@given(seeds, st.floats(1, 5000), st.floats(1, 100))
def test_a_pause_only_delays_the_fire(seed, pause, at):
    rng = np.random.default_rng(seed)
    land, dry = some_map(rng), Weather(rng.uniform(0, 4), rng.uniform(0, 360))
    steady = simulate(land, dry, MIDDLE, 200)
    paused = simulate(land, {0: dry, at: replace(dry, dead_moisture=0.6), at + pause: dry}, MIDDLE, 200 + pause)
    assert not ((paused > at + 1e-2) & (paused < at + pause - 1e-2)).any()
    assert iou(np.isfinite(paused), np.isfinite(steady)) > 0.97


@examples
@given(seeds, st.sampled_from([0, 5, 32]), st.integers(1, 60), st.sampled_from([None, 0.5, 10.0]))
def test_weather_that_an_episode_does_not_reach_has_no_say(seed, head_start, steps, tick):
    rng = np.random.default_rng(seed)
    land, weather = some_map(rng), some_series(rng)
    arguments = {"seed": seed, "head_start": head_start, "gusts": 1, "tick_minutes": tick}
    env, results = unattended(land, weather, MIDDLE, steps, **arguments)
    reached = {start: period for start, period in weather.items() if start <= env.minutes}
    for other in (reached, reached | {env.minutes * 1.0001: Weather(9, 0, 0.03)}):
        np.testing.assert_equal(unattended(land, other, MIDDLE, steps, **arguments)[1], results)


@examples
@given(seeds, st.sampled_from([4, 181, 99]))
def test_cells_that_the_fire_cannot_reach_have_no_say(seed, beyond):
    rng = np.random.default_rng(seed)
    land, weather = some_map(rng), some_series(rng)
    fuel = land.fuel.copy()
    fuel[:, 28:30] = 99
    maps = [land.replace(fuel=np.where(np.arange(SIDE) >= 30, other, fuel)) for other in (fuel, beyond)]
    np.testing.assert_array_equal(*(simulate(land, weather, MIDDLE, 300) for land in maps))
    (_, ours), (_, theirs) = (unattended(land, weather, MIDDLE, 40, seed, head_start=32, gusts=1) for land in maps)
    np.testing.assert_array_equal(ours[-1][0][BURNED], theirs[-1][0][BURNED])


@examples
@given(seeds, st.floats(0, 40), st.floats(0, 360))
def test_every_cell_that_is_joined_to_a_fire_burns_in_the_end(seed, wind, bearing):
    rng = np.random.default_rng(seed)
    fuel = rng.choice([102, 102, 4, 165, 99, 99], (15, 15))
    fuel[7, 7] = 102
    patches, _ = label(fuel != 99)
    land = Landscape(fuel, rng.normal(0, 5, fuel.shape))
    np.testing.assert_array_equal(cells(land, Weather(wind, bearing), (7, 7), 1e7), patches == patches[7, 7])


@examples
@given(seeds)
def test_weather_alone_never_earns_contained(seed):
    rng = np.random.default_rng(seed)
    weather = some_series(rng, 60) | {61: Weather(dead_moisture=0.9)}
    _, results = unattended(Landscape(np.full((SIDE, SIDE), 102)), weather, None, 100, seed, tick_minutes=3.0)
    assert not any(info["contained"] for *_, info in results)
    assert results[-1][0][HEAT].any() or burnt(results).all()


def test_a_fire_that_waits_for_the_morning_can_be_put_out():
    env, _ = unattended(GRASS, {0: DRY, 30: DAMP}, (32, 32), 20, tick_minutes=2.0, supply=1e4)
    assert any(env.step(np.ones((64, 64)))[4]["contained"] for _ in range(20))


def test_a_night_is_the_same_in_one_row_or_in_ten():
    land = GRASS.replace(fuel=np.where(np.arange(64) >= 50, 181, GRASS.fuel))
    nights = [
        {60: DAMP},
        *({60 * n: replace(DAMP, wind_from=270 + change * n) for n in range(1, 11)} for change in (0, 1e-6)),
    ]
    one, ten, nearly = (cells(land, {0: DRY, **night, 660: DRY}, (32, 10), 1000) for night in nights)
    assert one.sum() > 500 and iou(one, ten) == 1 and iou(one, nearly) > 0.99


def test_flames_that_wait_for_ever_beside_fast_fuel_do_not_hold_simulate_up():
    fuel = np.array([[104, 1, 99], [99, 99, 104]])  # FM1 is too damp, and the far GR4 touches only at a corner
    arrival = simulate(Landscape(fuel[::-1]), {0: Weather(3, dead_moisture=0.13), 5e6: Weather(3)}, (1, 0), 1e7)
    assert arrival[1, 1] == pytest.approx(5e6, abs=10) and np.isinf(arrival[0]).all()
    beside = simulate(Landscape([[104, 1], [99, 104]]).replace(wetness=[[0, 1], [0, 0]]), DRY, (0, 0), 1e7)
    assert np.isfinite(beside).sum() == 1


def test_no_cell_is_held_at_a_speed_limit():
    fuel = np.full((128, 256), 181)
    fuel[64] = 102
    cases = [
        (Landscape(fuel), Weather(2), (64, 20), 20),
        (Landscape(np.full((60, 400), 102)), {0: Weather(0.5), 60: Weather(5)}, (30, 5), 50),
    ]
    for land, weather, ignition, steps in cases:
        env, results = unattended(land, weather, ignition, steps, tick_minutes=None if steps == 50 else 30.0)
        assert iou(burnt(results), cells(land, weather, ignition, env.minutes)) > 0.95
        assert np.ptp(np.nonzero(burnt(results))[1]) > 2 * steps
        assert env.observation_space.contains(results[-1][0])


def test_a_gale_is_dearer_than_a_breeze_only_if_the_tick_is_fixed():
    def ratio(**arguments):
        breeze, gale = (
            unattended(GRASS, Weather(wind), (32, 5), 30, **arguments)[1][-1][-1]["burned"] for wind in (1, 3.5)
        )
        return gale / breeze

    assert 0.7 < ratio() < 1.3 and ratio(tick_minutes=2.0) > 5


def day_and_night(start_hour):
    """Hourly, with damp calm nights and dry breezy afternoons."""
    afternoon = {hour: (1 - np.cos((start_hour + hour - 3) * np.pi / 12)) / 2 for hour in range(72)}
    return {60 * hour: Weather(0.5 + 2 * share, 270, 0.22 - 0.17 * share) for hour, share in afternoon.items()}


@pytest.mark.parametrize(
    ("fuel", "weather"),
    [
        (102, day_and_night(5)),
        (102, {0: DAMP, 240: Weather(1.7)}),
        (165, {0: Weather(0.3, dead_moisture=0.23), 600: Weather(3.3, dead_moisture=0.04)}),
    ],
    ids=["a day", "a humid dawn", "a later gale"],
)
def test_a_fire_lit_at_dawn_is_worth_fighting(fuel, weather):
    arguments = {"landscape": Landscape(np.full((64, 64), fuel)), "weather": weather}
    start = gym.make_vec("FireLine-v0", 4, **arguments).reset(seed=0)[1]["burned"]
    idle, fought = (evaluate(load(name), fires=4, **arguments) for name in ("none", "nca"))
    assert (start > 25).all() and (start < 200).all() and (idle.burned > 800).all()
    assert fought.contained.mean() >= 0.5


@pytest.mark.parametrize("backend", ["numba", "sparse", "dense"])
def test_split_ticks_are_the_same_in_every_backend_with_their_gradients(backend):
    rng = np.random.default_rng(3)
    arguments = {
        "landscape": some_map(rng),
        "weather": some_series(rng, 90),
        "tick_minutes": 15.0,
        "head_start": 2,
        "supply": 30,
    }
    envs, state = gym.make_vec("FireLine-v0", 3, **arguments), functional.reset("FireLine-v0", 3, seed=0, **arguments)
    envs.reset(seed=0)
    action, wind = torch.full((3, SIDE, SIDE), 0.2), state.wind_speed.clone().requires_grad_()

    def burned(state, backend, check=lambda *_: None):
        for _ in range(6):
            state, reward = functional.step(state, action, backend)
            check(reward.detach(), envs.step(action.numpy())[1] if check is assert_close else None)
        return state.total_burned.sum()

    def assert_close(ours, theirs):
        np.testing.assert_allclose(ours, theirs, rtol=2e-3, atol=1e-5)

    assert state.too_fast.all()
    (gradient,) = torch.autograd.grad(
        burned(functional.replace(state, backend, wind_speed=wind), backend, assert_close), wind
    )
    exact = functional.State(*(field.double() for field in state))
    nudge = 1e-7 * gradient.double() / gradient.norm()
    more, less = (
        burned(functional.replace(exact, wind_speed=exact.wind_speed + sign * nudge), None) for sign in (1, -1)
    )
    assert (more - less).item() / 2e-7 == pytest.approx(gradient.norm().item(), rel=0.01)


def test_generated_maps_in_steady_weather_take_whole_ticks_and_a_broken_promise_shows():
    envs = gym.make_vec("FireLineWindShift-v0", 64, size=32, gusts=4, copy=False)
    envs.reset(seed=0)
    for _ in range(100):
        envs.step(np.zeros(envs.action_space.shape, np.float32))
        assert envs.scenario.whole_ticks and not envs.batch.fires.field("too_fast").any()
    state = functional.replace(functional.reset(num_envs=2, seed=0, size=16), rate_factor=torch.tensor([1.0, 20.0]))
    assert functional.step(state, state.heat, "dense", whole_ticks=True)[1].isnan().tolist() == [False, True]


def test_all_five_classes_of_moisture_count_and_are_tied_by_default():
    land, tied = Landscape(np.full((9, 9), 4)), Weather(2, 270, 0.06, 0.6)
    stated = replace(tied, moisture_10h=0.07, moisture_100h=0.08, woody_moisture=0.9)
    usual = simulate(land, tied, (4, 0), 1e3)
    np.testing.assert_allclose(simulate(land, stated, (4, 0), 1e3), usual, rtol=1e-5)
    for name, wetter in [("moisture_10h", 0.2), ("moisture_100h", 0.5), ("woody_moisture", 1.5)]:
        assert simulate(land, replace(tied, **{name: wetter}), (4, 0), 1e3)[4, 8] > 1.001 * usual[4, 8]
        with pytest.raises(ValueError, match=f"{name} is a fraction"):
            Weather(**{name: 12})

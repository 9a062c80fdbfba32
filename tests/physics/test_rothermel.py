import numpy as np
import pytest
from shared_data import SHARED, needs_shared
from spread_measures import behave_ellipse, calm_rates, conditions

from firegym import Weather
from firegym.physics.fuel_models import CODES, PARAMETERS
from firegym.physics.rothermel import FUEL_ROWS, moisture_damping


def fuels(dead=0.06, live=0.6):
    return calm_rates(Weather(0, 0, dead, live))[1:]


@needs_shared
def test_head_rates_agree_with_behave_for_every_model():
    rows = np.genfromtxt(SHARED / "reference/spread_rates.csv", delimiter=",", names=True, dtype=None, encoding="ascii")
    assert set(rows["fuel_model"]) == set(CODES)
    for row in rows:
        rate = behave_ellipse(*conditions(row)).head_rate
        assert rate == pytest.approx(row["head_m_min"], rel=0.005), row


def test_short_grass_agrees_with_the_equations_for_a_single_class_of_fuel():
    savr, load, moisture = 3500, 0.034, 0.06  # Anderson's model 1, which is 1 ft deep
    packing = load / 32
    relative = packing / (3.348 * savr**-0.8189)
    power, wet = 133 * savr**-0.7913, moisture / 0.12
    velocity = savr**1.5 / (495 + 0.0594 * savr**1.5) * relative**power * np.exp(power * (1 - relative))
    intensity = velocity * load * 0.9445 * 8000 * (1 - 2.59 * wet + 5.11 * wet**2 - 3.52 * wet**3) * 0.4174
    flux = np.exp((0.792 + 0.681 * savr**0.5) * (packing + 0.1)) / (192 + 0.2595 * savr)
    feet_a_minute = intensity * flux / (load * np.exp(-138 / savr) * (250 + 1116 * moisture))
    assert fuels()[0] == pytest.approx(feet_a_minute * 0.3048, rel=1e-3)


def test_damping_is_rothermels_cubic_and_ends_at_exactly_zero():
    wet = np.linspace(0, 1, 21)
    np.testing.assert_allclose(moisture_damping(wet), 1 - 2.59 * wet + 5.11 * wet**2 - 3.52 * wet**3, atol=1e-12)
    assert moisture_damping(1.0) == 0


def test_wetter_fuel_is_never_faster():
    by_dead = np.array([fuels(dead=dead) for dead in np.arange(0, 0.45, 0.01)])
    by_live = np.array([fuels(live=live) for live in np.arange(0.3, 2.95, 0.1)])
    assert (np.diff(by_dead, axis=0) <= 0).all()
    assert (np.diff(by_live, axis=0) <= 0).all()
    assert (by_dead[6] > 0).all()


@pytest.mark.parametrize("dead", [0.13, 0.21, 0.26, 0.41])
def test_nothing_spreads_past_the_moisture_of_extinction(dead):
    too_wet = PARAMETERS["dead_extinction_moisture"] < dead
    assert (fuels(dead, live=0.3)[too_wet] < 1e-12).all()


@pytest.mark.parametrize(("dead", "live"), [(0, 0), (0, 3), (0.99, 0), (0.99, 3)])
def test_the_rates_are_finite_at_the_ends_of_what_weather_allows(dead, live):
    rates = calm_rates(Weather(0, 0, dead, live))
    assert rates.shape == (54,) and np.isfinite(rates).all() and (rates >= 0).all()


def test_non_fuel_has_no_rate():
    assert not calm_rates(Weather(0, 0, 0.03, 0.3))[FUEL_ROWS[[0, 91, 92, 93, 98, 99]].astype(int)].any()

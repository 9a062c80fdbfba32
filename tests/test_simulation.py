from itertools import product

import numpy as np
import pytest
from shared_data import SHARED, needs_shared
from spread_measures import (
    behave_ellipse,
    behave_rows,
    conditions,
    line_fire_rate,
    plane,
    point_fire,
    real_fires,
    reference_ellipse,
    vermont_rates,
)

from firegym import Landscape, Weather, simulate
from firegym.physics.fuel_models import CODES, PARAMETERS

GRASS = Landscape(np.full((41, 61), 102))
WEST_WIND, RAIN = Weather(2, 270), Weather(2, 270, dead_moisture=0.5)


@needs_shared
def test_line_fires_agree_with_behave():
    for row in behave_rows(SHARED):
        assert line_fire_rate(*conditions(row)) == pytest.approx(row["head_m_min"], rel=0.02), row


@needs_shared
def test_point_fires_agree_with_behave():
    for row in behave_rows(SHARED)[::5]:
        ellipse = reference_ellipse(row)
        assert behave_ellipse(*conditions(row))[:2] == pytest.approx(ellipse[:2], rel=0.005), row
        head, fires = point_fire(*conditions(row), ellipse=ellipse)
        assert head == pytest.approx(1, abs=0.02), row
        assert fires.iou >= 0.85 or row["midflame_m_s"] > 5, row


@needs_shared
def test_vermont_agrees_with_flammap():
    fuel, ours, flammap = vermont_rates(SHARED, samples=400)
    woody = np.isin(fuel, CODES[PARAMETERS["load_woody_ton_ac"] > 0])
    assert woody.sum() > 30
    for cells in (woody, ~woody):
        assert np.median(abs(ours / flammap - 1)[cells]) < 0.05


@needs_shared
def test_fires_on_real_terrain_agree_with_the_exact_front():
    overlaps = [fires.iou for fires in real_fires(SHARED).values()]
    assert len(overlaps) == 12
    assert np.median(overlaps) >= 0.93
    assert min(overlaps) >= 0.80


def test_line_fires_run_at_rothermels_rate_in_every_fuel():
    for fuel in CODES:
        expected = behave_ellipse(fuel, WEST_WIND, 0.3).head_rate
        assert line_fire_rate(fuel, WEST_WIND, 0.3) == pytest.approx(expected, rel=0.015), fuel


@pytest.mark.parametrize("wind", [0, 1, 2, 3, 4])
@pytest.mark.parametrize("fuel", [181, 102, 4])
def test_a_point_fire_is_behaves_ellipse_in_any_direction(fuel, wind):
    for bearing in (0, 10, 67.5, 120, 135, 202.5, 250, 305):
        head, fires = point_fire(fuel, Weather(wind, bearing))
        assert head == pytest.approx(1, abs=0.1), bearing
        assert fires.iou >= 0.85, bearing


@pytest.mark.parametrize(("wind", "least"), [(6, 0.88), (8, 0.78)])
def test_a_long_fire_keeps_its_shape_in_any_direction(wind, least):
    assert min(point_fire(102, Weather(wind, bearing))[1].iou for bearing in range(0, 360, 7)) >= least


def test_rates_hold_along_the_slope():
    weather, steep = Weather(0), plane(np.full((81, 32), 102), 1.0)
    arrival = simulate(steep, weather, [(row, 0) for row in range(81)], 1e4)[40]
    on_the_map = 20 * 30 / (arrival[30] - arrival[10])
    assert on_the_map == pytest.approx(behave_ellipse(102, weather, 1.0).head_rate / 2**0.5, rel=0.015)


def test_a_fire_does_not_feel_the_window_that_it_is_worked_out_in(monkeypatch):
    rng = np.random.default_rng(0)
    land = Landscape(rng.choice([102, 102, 122, 165, 99], (150, 330)), rng.normal(0, 3, (150, 330)))
    weather = {0: Weather(3, 270), 400: Weather(4, 140), 700: RAIN, 900: Weather(3, 20)}
    windowed = simulate(land.replace(fuel=np.where(np.arange(330) == 60, 102, land.fuel)), weather, (75, 60), 1500)
    monkeypatch.setattr("firegym.simulation._MARGIN", 400)
    whole = simulate(land.replace(fuel=np.where(np.arange(330) == 60, 102, land.fuel)), weather, (75, 60), 1500)
    assert np.isfinite(whole[:, 170:]).any()
    np.testing.assert_array_equal(windowed, whole)


def test_wind_and_slope_add_as_vectors():
    for uphill, wind in product((0, 110, 225), (0, 2)):
        head, fires = point_fire(102, Weather(wind, 300), 0.5, uphill)
        assert head == pytest.approx(1, abs=0.1)
        assert fires.iou >= 0.85


def test_arrival_times_start_at_the_ignitions_and_end_at_the_limit():
    arrival = simulate(GRASS, WEST_WIND, [(10, 5), (30, 5)], 60)
    assert (arrival.shape, arrival.dtype) == ((41, 61), np.float32)
    assert np.argwhere(arrival == 0).tolist() == [[10, 5], [30, 5]]
    assert 55 < arrival[np.isfinite(arrival)].max() <= 60
    assert np.isposinf(arrival[:, -1]).all()
    assert np.isfinite(simulate(GRASS, WEST_WIND, (10, 5), 0)).sum() == 1


def test_the_fire_goes_on_past_the_edge_until_all_fuel_is_burnt():
    fuel = np.full((9, 13), 102)
    fuel[4, 3:9] = 99
    np.testing.assert_array_equal(np.isfinite(simulate(Landscape(fuel), WEST_WIND, (0, 0), 1e5)), fuel == 102)


def test_times_scale_with_the_size_of_a_cell():
    fine = simulate(Landscape(GRASS.fuel, cell_size=10), WEST_WIND, (20, 10), 30)
    np.testing.assert_allclose(3 * fine, simulate(GRASS, WEST_WIND, (20, 10), 90), rtol=1e-4)


def test_wet_ground_slows_the_fire_and_soaked_ground_stops_it():
    def minutes(wetness):
        layer = np.zeros(GRASS.shape)
        layer[:, 20:24] = wetness
        return simulate(Landscape(GRASS.fuel, wetness=layer), WEST_WIND, (20, 10), 1000)[20, 30]

    assert minutes(0) < minutes(0.7) < minutes(1) == np.inf


def test_a_series_of_the_same_weather_is_steady_weather():
    steady = simulate(GRASS, WEST_WIND, (20, 10), 1e4)
    series = simulate(GRASS, dict.fromkeys((0, 7.5, 20, 21, 1e5), WEST_WIND), (20, 10), 1e4)
    np.testing.assert_array_equal(series, steady)


def test_the_fire_follows_a_wind_that_turns():
    steady = simulate(GRASS, WEST_WIND, (30, 10), 120)
    turning = simulate(GRASS, {0: WEST_WIND, 60: Weather(2, 180)}, (30, 10), 120)
    np.testing.assert_allclose(turning[steady < 55], steady[steady < 55], rtol=0.02)
    (rows, cols), (steady_rows, steady_cols) = np.nonzero(np.isfinite(turning)), np.nonzero(np.isfinite(steady))
    assert rows.min() < steady_rows.min() - 5
    assert cols.max() < steady_cols.max() - 5


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"landscape": "fuels.asc"}, "must be a Landscape"),
        ({"landscape": Landscape(np.full((41, 61), 98))}, r"no fuel at the ignition \(20, 10\)"),
        ({"weather": 2.0}, "must be a Weather"),
        ({"weather": {5: WEST_WIND}}, "minute 0"),
        ({"ignition": (41, 0)}, "outside the map"),
        ({"ignition": (-1, 0)}, "outside the map"),
        ({"ignition": (2.5, 3)}, "whole cells"),
        ({"ignition": []}, "whole cells"),
        ({"ignition": [(1, 2), (3,)]}, "ignition"),
        ({"minutes": -1}, "minutes"),
        ({"minutes": np.nan}, "minutes"),
        ({"minutes": np.inf}, "minutes"),
    ],
)
def test_bad_input_is_refused_with_its_cause(change, cause):
    with pytest.raises(ValueError, match=cause):
        simulate(**{"landscape": GRASS, "weather": WEST_WIND, "ignition": (20, 10), "minutes": 10} | change)

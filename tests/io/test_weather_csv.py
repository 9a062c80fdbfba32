from dataclasses import FrozenInstanceError, astuple

import numpy as np
import pytest
from shared_data import SHARED, needs_shared

from firegym.inputs.weather import Weather, weather_periods
from firegym.io.weather_csv import load_weather

CLEAN = "Site,datetime,WS,WD\nA,2025-03-18 23:00,18.9,270\nA,2025-03-18 23:30,9,99.5\nA,2025-03-19 01:00,0,360\n"
CLEAN_PERIODS = [[0, 2.1, 270, 0.06, 0.6], [30, 1, 99.5, 0.06, 0.6], [120, 0, 0, 0.06, 0.6]]


def rows(weather):
    return np.array([[start, *astuple(period)[:4]] for start, period in weather_periods(weather).items()])


@pytest.fixture
def periods_of(tmp_path):
    def read(text, **options):
        (tmp_path / "Weather.csv").write_bytes(text.encode())
        return rows(load_weather(tmp_path / "Weather.csv", **options))

    return read


def test_weather_is_frozen_and_holds_plain_floats():
    weather = Weather(np.float32(3), -90)
    assert astuple(weather) == (3, 270, 0.06, 0.6, None, None, None)
    assert {type(field) for field in astuple(Weather(*np.float32([3, 90, 0.1, 1, 0.1, 0.1, 1])))} == {float}
    with pytest.raises(FrozenInstanceError):
        weather.wind_speed = 1


@pytest.mark.parametrize(
    ("field", "bad", "message"),
    [
        ("wind_speed", -1, "m/s"),
        ("wind_speed", 120, "m/s"),
        ("wind_speed", np.nan, "finite"),
        ("wind_from", "west", "number"),
        ("wind_from", np.inf, "finite"),
        ("dead_moisture", 6, "percent"),
        ("dead_moisture", -0.1, "fraction"),
        ("live_moisture", 60, "percent"),
        ("live_moisture", None, "number"),
    ],
)
def test_impossible_weather_is_refused(field, bad, message):
    with pytest.raises(ValueError, match=f"{field}.*{message}"):
        Weather(**{field: bad})


def test_periods_are_sorted_rows():
    assert rows(Weather()).tolist() == [[0, 2, 270, 0.06, 0.6]]
    periods = rows({90.5: Weather(4, 180), 0: Weather()})
    assert periods.dtype == np.float64
    assert periods.tolist() == [[0, 2, 270, 0.06, 0.6], [90.5, 4, 180, 0.06, 0.6]]


@pytest.mark.parametrize(
    ("series", "message"),
    [
        ({}, "empty"),
        ({10: Weather()}, "start at minute 0"),
        ({-5: Weather(), 0: Weather()}, "start at minute 0"),
        ({0: Weather(), np.nan: Weather()}, "finite"),
        ({"wind_speed": 3}, "minute: Weather"),
        ({0: (2, 270)}, "must be a Weather"),
        ([Weather()], "mapping"),
        ("Weather.csv", "load_weather"),
    ],
)
def test_a_bad_series_is_refused(series, message):
    with pytest.raises(ValueError, match=message):
        weather_periods(series)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , ").lower(),
        CLEAN.replace("\n", ",,\n,,,,,\n"),
        CLEAN.replace("datetime", "Date Time").replace(" ", ","),
        "Station 12, March\n\n" + CLEAN,
        CLEAN.replace("2025-03-18", "18/03/25").replace("2025-03-19", "19/03/25"),
        CLEAN.replace("2025-03-18", "11/11/13").replace("2025-03-19", "11/12/13"),
        CLEAN.replace("2025-03-18", "11.11.2013").replace("2025-03-19", "12.11.2013"),
    ],
)
def test_a_csv_reads_the_same_however_it_was_saved(periods_of, text):
    np.testing.assert_allclose(periods_of(text), CLEAN_PERIODS)


@pytest.mark.parametrize("text", ["WS,WD\n1,0\n2,0\n", "datetime,WS,WD\n15/07/13 13:00,1,0\n15/07/13 13:00,2,0\n"])
def test_rows_without_times_of_their_own_are_an_hour_apart(periods_of, text):
    assert periods_of(text)[:, 0].tolist() == [0, 60]


def test_options_override_the_file(periods_of):
    options = {"wind_unit": "mph", "wind_adjustment": 1, "minutes_per_row": 10, "dead_moisture": 0.1}
    periods = periods_of("WS,WD,m_1h,m_lherb\n10,0,3,30\n0,0,3,30\n", **options)
    np.testing.assert_allclose(periods, [[0, 4.4704, 0, 0.1, 0.3], [10, 0, 0, 0.1, 0.3]])


@pytest.mark.parametrize(
    ("columns", "cells", "moisture"),
    [
        ("m_1h,m_lherb", "4,75", [0.04, 0.75]),
        ("M 1h (%),M Lherb", "4,75", [0.04, 0.75]),
        ("FireScenario", "3", [0.09, 0.9]),
        ("FFMC", "85", [0.163, 0.6]),
        ("FFMC", "92", [0.087, 0.6]),  # as C2F-W's notes on its vilo100 instance give it
        ("FFMC,m_1h", "85,5", [0.05, 0.6]),
    ],
)
def test_moisture_columns(periods_of, columns, cells, moisture):
    np.testing.assert_allclose(periods_of(f"WS,WD,{columns}\n9,0,{cells}")[0, 3:], moisture, atol=1e-3)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no header"),
        ("speed,direction\n1,2\n", "WS"),
        ("WS,WD\n", "no rows"),
        ("WS,WD,WS\n1,2,3\n", "repeats"),
        ("WS,WD\n1,2\n,2\n", "line 3: WS"),
        ("WS,WD\n-9999,2\n", "line 2: WS"),
        ("WS,WD\n1,999\n", "line 2: WD"),
        ("WS,WD\n18,9,270\n", "line 2 has 3 fields"),
        ("WS,WD,m_1h\n1,2,0.06\n", "m_1h .*percent"),
        ("WS,WD,FireScenario\n1,2,7\n", "FireScenario"),
        (CLEAN.replace("23:30", "23:00"), "line 3: .* not after"),
        (CLEAN.replace("2025-03-18 23:30", "noon"), "line 3: cannot read the time 'noon'"),
    ],
)
def test_a_bad_csv_names_the_file_and_the_cause(periods_of, text, message):
    with pytest.raises(ValueError, match=f"Weather.csv: .*{message}"):
        periods_of(text)


@pytest.mark.parametrize("option", [{"wind_unit": "kph"}, {"wind_adjustment": 40}, {"minutes_per_row": 0}])
def test_bad_options_are_named(periods_of, option):
    with pytest.raises(ValueError, match=next(iter(option))):
        periods_of(CLEAN, **option)


@needs_shared
@pytest.mark.parametrize(
    ("name", "hours", "first"),
    [
        ("alberta/Weather.csv", 7, [21 / 9, 225, 0.1025, 0.6]),
        ("arlon/Weather.csv", 5, [22.7 / 9, 99.54, 0.06, 0.6]),
        ("vilopriu/Weather.csv", 14, [2, 270, 0.06, 0.6]),
        ("vilopriu/Weather_direct.csv", 7, [26 / 9, 321, 0.03, 0.3]),
        ("vilopriu/Weather_scenario.csv", 7, [26 / 9, 321, 0.03, 0.3]),
    ],
)
def test_real_weather_files(name, hours, first):
    periods = rows(load_weather(SHARED / "landscapes" / name))
    assert periods[:, 0].tolist() == list(range(0, 60 * hours, 60))
    np.testing.assert_allclose(periods[0, 1:], first, atol=1e-4)

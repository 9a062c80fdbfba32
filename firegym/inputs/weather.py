"""The weather that drives a fire: one steady state, or a series of them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real

MAX_WIND_SPEED = 40.0  # m/s at midflame height: beyond a hurricane, so more is a mistake of units
MAX_LIVE_MOISTURE = 3.0  # fresh foliage holds up to three times its dry weight in water
_TIES = {
    "moisture_10h": ("dead_moisture", 0.01),
    "moisture_100h": ("dead_moisture", 0.02),
    "woody_moisture": ("live_moisture", 0.3),
}


@dataclass(frozen=True)
class Weather:
    """Wind and fuel moisture, the same over the whole map.

    Attributes:
        wind_speed: Midflame wind in m/s.
        wind_from: Degrees from true north that the wind blows from (270 is a west wind), kept in [0, 360).
        dead_moisture: Of 1-hour dead fuel. Like all moistures, a fraction of dry weight.
        live_moisture: Of herb.
        moisture_10h, moisture_100h: Of coarser dead fuel. By default 0.01 and 0.02 above `dead_moisture`.
        woody_moisture: Of live woody fuel. By default 0.3 above `live_moisture`.
    """

    wind_speed: float = 2.0
    wind_from: float = 270.0
    dead_moisture: float = 0.06
    live_moisture: float = 0.6
    moisture_10h: float | None = None
    moisture_100h: float | None = None
    woody_moisture: float | None = None

    def __post_init__(self) -> None:
        given = [name for name, number in vars(self).items() if number is not None or name not in _TIES]
        for name in given:
            object.__setattr__(self, name, _finite(name, getattr(self, name)))
        # Twice, because a tiny negative bearing rounds up to 360.0 the first time.
        object.__setattr__(self, "wind_from", self.wind_from % 360 % 360)
        if not 0 <= self.wind_speed <= MAX_WIND_SPEED:
            raise ValueError(
                f"wind_speed is the midflame wind in m/s, from 0 to {MAX_WIND_SPEED:g}, got {self.wind_speed:g}"
            )
        for name in given:
            moisture = getattr(self, name)
            if name in ("dead_moisture", "moisture_10h", "moisture_100h") and not 0 <= moisture < 1:
                raise ValueError(
                    f"{name} is a fraction from 0 to below 1, not a percentage (0.06 for 6%), got {moisture:g}"
                )
            if name in ("live_moisture", "woody_moisture") and not 0 <= moisture <= MAX_LIVE_MOISTURE:
                raise ValueError(
                    f"{name} is a fraction from 0 to {MAX_LIVE_MOISTURE:g}, not a percentage (0.6 for 60%), "
                    f"got {moisture:g}"
                )

    def excess(self, name: str) -> float:
        """How far one of the three further classes of moisture lies above the one that it is tied to."""
        stated, (base, usual) = getattr(self, name), _TIES[name]
        return usual if stated is None else stated - getattr(self, base)


# Mapping is invariant in its key, so whole minutes need their own entry.
WeatherSeries = Mapping[float, Weather] | Mapping[int, Weather]
"""`{minute: Weather}`: each holds until the next begins, and the last holds for ever."""


def weather_periods(weather: Weather | WeatherSeries) -> dict[float, Weather]:
    """Return steady or changing weather as a checked series, in order of time and starting at minute 0."""
    series = {0: weather} if isinstance(weather, Weather) else weather
    if not isinstance(series, Mapping):
        raise ValueError(
            f"weather must be a Weather or a mapping {{minute: Weather}}, got {type(weather).__name__} "
            "(load_weather reads a CSV file)"
        )
    if not series:
        raise ValueError("the weather series is empty: it needs at least {0: Weather(...)}")
    periods = {}
    for minute, period in series.items():
        start = _finite("each key of a weather series {minute: Weather}", minute)
        if not isinstance(period, Weather):
            raise ValueError(f"the weather at minute {start:g} must be a Weather, got {period!r}")
        periods[start] = period
    starts = sorted(periods)
    if starts[0] != 0:
        raise ValueError(f"a weather series must start at minute 0, but its first minute is {starts[0]:g}")
    return {start: periods[start] for start in starts}


def _finite(name: str, number: object) -> float:
    if isinstance(number, bool) or not isinstance(number, Real) or not math.isfinite(number):
        raise ValueError(f"{name} must be a finite number, got {number!r}")
    return float(number)

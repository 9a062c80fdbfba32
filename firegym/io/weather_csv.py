"""Read a weather series from a CSV file in the layouts that Cell2Fire and C2F-W use."""

import csv
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import product
from os import PathLike
from pathlib import Path

from firegym.inputs.weather import Weather
from firegym.io.timestamps import elapsed_minutes

_METRES_PER_SECOND = {"km/h": 1 / 3.6, "m/s": 1.0, "mph": 0.44704, "knots": 1852 / 3600}
# Scott and Burgan's (2005) moisture scenarios D1L1 to D4L4, as (1-hour dead, herb).
_SCENARIO_MOISTURE = {1: (0.03, 0.3), 2: (0.06, 0.6), 3: (0.09, 0.9), 4: (0.12, 1.2)}

Row = dict[str, str]  # by the _key of each column


def load_weather(
    path: str | PathLike[str],
    *,
    wind_adjustment: float = 0.4,
    wind_unit: str = "km/h",
    minutes_per_row: float | None = None,
    dead_moisture: float | None = None,
    live_moisture: float | None = None,
) -> dict[float, Weather]:
    """Read a series `{minute: Weather}`, counted from the file's first row.

    Args:
        path: A CSV file with the columns `WS` (open wind) and `WD` (the bearing that it blows from). Times come from
            `datetime`, and moisture from `m_1h` and `m_lherb` (percent), else `FireScenario` (1 to 4), else `FFMC`.
        wind_adjustment: Midflame wind as a share of open wind: about 0.4 over unsheltered grass and shrubs, and 0.1
            to 0.3 under a canopy. Use 1 if `WS` is already midflame wind.
        wind_unit: The unit of `WS`: "km/h", "m/s", "mph" or "knots".
        minutes_per_row: Space the rows evenly, whatever their timestamps. Without it, a file with no timestamps, or
            with a single one repeated, has rows an hour apart.
        dead_moisture, live_moisture: Fractions to use for every row, in place of the file's or `Weather`'s defaults.
    """
    if wind_unit not in _METRES_PER_SECOND:
        raise ValueError(f"wind_unit must be one of {', '.join(_METRES_PER_SECOND)}, got {wind_unit!r}")
    if not 0 < wind_adjustment <= 1:
        raise ValueError(f"wind_adjustment is a share of the open wind, above 0 and at most 1, got {wind_adjustment}")
    if minutes_per_row is not None and not 0 < minutes_per_row < math.inf:
        raise ValueError(f"minutes_per_row must be positive, got {minutes_per_row}")
    given = {"dead_moisture": dead_moisture, "live_moisture": live_moisture}
    fixed = {name: fraction for name, fraction in given.items() if fraction is not None}
    to_midflame = _METRES_PER_SECOND[wind_unit] * wind_adjustment

    try:
        rows = dict(_rows(Path(path).read_text(encoding="utf-8-sig", errors="replace").split("\n")))
        if not rows:
            raise ValueError("there are no rows of weather below the header")
        periods = [_weather(line, row, to_midflame, fixed) for line, row in rows.items()]
        stamps = {line: _stamp(row) for line, row in rows.items()}
        if minutes_per_row is None and len(set(stamps.values())) > 1:
            return dict(zip(elapsed_minutes(stamps), periods, strict=True))
    except (ValueError, csv.Error) as error:
        raise ValueError(f"{path}: {error}") from None
    return {index * (minutes_per_row or 60.0): period for index, period in enumerate(periods)}


def _rows(lines: list[str]) -> Iterator[tuple[int, Row]]:
    """Yield each row with its line number. Titles may stand above the header, and blank rows anywhere."""
    for (titles, text), delimiter in product(enumerate(lines), ",;\t"):
        header = [_key(name) for name in next(csv.reader([text], delimiter=delimiter, skipinitialspace=True))]
        if "ws" in header and "wd" in header:
            reader = csv.reader(lines[titles + 1 :], delimiter=delimiter, skipinitialspace=True)
            break
    else:
        raise ValueError("found no header with the columns WS (open wind) and WD (its bearing) in this UTF-8 text")
    if repeated := sorted({name for name in header if name and header.count(name) > 1}):
        raise ValueError(f"the header repeats the columns {', '.join(repeated)}")
    while not header[-1]:
        header.pop()
    for cells in reader:
        line, cells = titles + 1 + reader.line_num, [cell.strip() for cell in cells]
        if not any(cells):
            continue
        if len(cells) < len(header) or any(cells[len(header) :]):
            raise ValueError(f"line {line} has {len(cells)} fields but the header has {len(header)}")
        yield line, dict(zip(header, cells, strict=False))


def _key(column: str) -> str:
    """Return one perioding for m_1h, M 1h and m1h (%)."""
    return re.sub(r"\(%\)|[\W_]", "", column.lower())


def _stamp(row: Row) -> str:
    return row.get("datetime") or row.get("timestamp") or f"{row.get('date', '')} {row.get('time', '')}".strip()


def _weather(line: int, row: Row, to_midflame: float, fixed: dict[str, float]) -> Weather:
    try:
        moisture = {} if len(fixed) == 2 else _moisture(row)
        return Weather(_number(row, "WS", 0, 300) * to_midflame, _number(row, "WD", 0, 360), **(moisture | fixed))
    except ValueError as error:
        raise ValueError(f"line {line}: {error}") from None


def _moisture(row: Row) -> dict[str, float]:
    """Return what the row says of moisture, as fractions. A more direct column overrides a less direct one."""
    moisture = {}
    if "ffmc" in row:
        code = _number(row, "FFMC", 0, 101)
        # Equation 1 of Van Wagner and Pickett (1985). Rain takes it to 250%, far past any extinction.
        moisture["dead_moisture"] = min(1.472 * (101 - code) / (59.5 + code), 0.99)
    if "firescenario" in row:
        scenario = _number(row, "FireScenario", 1, 4)
        if not scenario.is_integer():
            raise ValueError(f"FireScenario must be 1, 2, 3 or 4, got {scenario:g}")
        moisture["dead_moisture"], moisture["live_moisture"] = _SCENARIO_MOISTURE[int(scenario)]
    # The lower bounds catch fractions written where percentages belong.
    if "m1h" in row:
        moisture["dead_moisture"] = _number(row, "m_1h", 1, 99, " (percent)") / 100
    if "mlherb" in row:
        moisture["live_moisture"] = _number(row, "m_lherb", 5, 300, " (percent)") / 100
    return moisture


def _number(row: Row, column: str, least: float, most: float, unit: str = "") -> float:
    text = row[_key(column)]
    with suppress(ValueError):
        number = float(text.replace(",", "."))  # no column reaches 1,000, so a comma can only be a decimal one
        if least <= number <= most:
            return number
    raise ValueError(f"{column} must be a number from {least:g} to {most:g}{unit}, got {text!r}")

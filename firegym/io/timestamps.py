"""Read a column of timestamps whose format is not stated."""

from contextlib import suppress
from datetime import datetime
from itertools import pairwise, product

_DATE_ORDERS = ("%d/%m/%y", "%m/%d/%y", "%d/%m/%Y", "%m/%d/%Y", "%Y/%m/%d")
_CLOCKS = (" %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")


def elapsed_minutes(stamps: dict[int, str]) -> list[float]:
    """Return the minutes from the first of `{line number: timestamp}` to each, reading all in one format."""
    advice = "write times like 2025-03-18 11:15, or pass minutes_per_row="
    layouts = [None, *(date + clock for date, clock in product(_DATE_ORDERS, _CLOCKS))]
    readings = [_times(list(stamps.values()), layout) for layout in layouts]
    lines = list(stamps)
    complete = [times for times in readings if len(times) == len(lines)]
    if not complete:
        line = lines[max(map(len, readings))]
        raise ValueError(f"line {line}: cannot read the time {stamps[line]!r}; {advice}")
    # 11/11/13 23:00 is followed by 11/12/13 0:00 an hour later or a month later. Weather records have no such gaps.
    times = min(complete, key=lambda times: max(times) - min(times))
    for line, (earlier, later) in zip(lines[1:], pairwise(times), strict=True):
        if later <= earlier:
            raise ValueError(f"line {line}: the time {stamps[line]!r} is not after that of the row above; {advice}")
    return [(time - times[0]).total_seconds() / 60 for time in times]


def _times(stamps: list[str], layout: str | None) -> list[datetime]:
    """Return the timestamps up to the first that does not fit `layout` (None for ISO 8601)."""
    times: list[datetime] = []
    with suppress(ValueError):
        for stamp in stamps:
            slashed = stamp.replace(".", "/").replace("-", "/")
            time = datetime.fromisoformat(stamp) if layout is None else datetime.strptime(slashed, layout)
            if times and bool(time.tzinfo) != bool(times[0].tzinfo):
                break
            times.append(time)
    return times

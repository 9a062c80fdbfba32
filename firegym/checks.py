"""Refuse a number that is out of range, in words that name it."""

import math
from numbers import Integral, Real
from typing import Any


def check_number(name: str, number: Any, low: float, high: float = math.inf, whole: bool = False) -> None:
    kind: Any = Integral if whole else Real
    if isinstance(number, bool) or not isinstance(number, kind) or not low <= number <= high:
        least, most = (f"{bound:,}" if isinstance(bound, int) else f"{bound:g}" for bound in (low, high))
        bounds = f"from {least} to {most}" if high < math.inf else f"of at least {least}"
        raise ValueError(f"{name} must be a {'whole ' if whole else ''}number {bounds}, got {number!r}")

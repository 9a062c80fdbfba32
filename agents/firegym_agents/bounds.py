"""The range check of the option classes."""

import math
from typing import Any


def check_field(
    options: Any, name: str, low: float, high: float = math.inf, whole: bool = False, prefix: str = ""
) -> None:
    """Check a dataclass's field. A plainly good one imports nothing: Gymnasium would double the time of `--help`."""
    number, default = getattr(options, name), getattr(type(options), name)
    if type(number) is not type(default) or not low <= number <= high:
        from firegym.checks import check_number

        check_number(prefix + name, number, low, high, whole)

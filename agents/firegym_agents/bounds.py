"""The range check of the option classes. They import nothing of `firegym`, since Gymnasium would double the time
that `--help` takes.
"""

import math
from typing import Any


def check_number(name: str, number: Any, low: float, high: float = math.inf, whole: bool = False) -> None:
    """Pass at once what is plainly in range, and leave the rest to the env's own check, which words the refusal."""
    if type(number) not in ((int,) if whole else (int, float)) or not low <= number <= high:
        from firegym import scenario

        scenario.check_number(name, number, low, high, whole)

"""What episodes came to."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np


class Outcomes(NamedTuple):
    """One number for each fire."""

    cost: np.ndarray  # minus the episode's return, plus `aftermath`
    contained: np.ndarray
    burned: np.ndarray  # cells, at the episode's end
    retardant: np.ndarray  # cells' worth
    escaped: np.ndarray  # within the episode
    length: np.ndarray  # steps
    aftermath: np.ndarray  # what a fire that is alive at the time limit goes on to cost unattended

    @classmethod
    def of(cls, returns: np.ndarray, info: Mapping[str, Any], length: np.ndarray, aftermath: np.ndarray) -> "Outcomes":
        shown = {name: np.asarray(info[name]) for name in cls._fields if name in info}
        return cls(cost=aftermath - returns, length=length, aftermath=aftermath, **shown)

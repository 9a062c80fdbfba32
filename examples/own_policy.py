"""Write a policy, and benchmark it against shipped ones. The command line takes it too:

PYTHONPATH=examples firegym benchmark --agents own_policy:Ring nca
"""

import numpy as np
from rich import print
from scipy.ndimage import maximum_filter

from firegym import CHANNELS
from firegym_agents import load, report
from firegym_agents.benchmark import benchmark


class Ring:
    """Drop on the unlit fuel that touches the fire."""

    def predict(self, observation, state=None, episode_start=None, deterministic=False):
        planes = dict(zip(CHANNELS, np.moveaxis(observation, -3, 0), strict=True))  # of one observation or a batch
        touching = maximum_filter(planes["heat"], size=3, axes=(-2, -1)) > 0
        wanted = touching & (planes["burned"] == 0) & (planes["fuel"] > 0) & (planes["retardant"] < 0.9)
        return wanted.astype(np.float32), state


if __name__ == "__main__":
    results = benchmark({"ring": Ring(), "none": load("none"), "nca": load("nca")}, fires=8)
    print(report.table(results))

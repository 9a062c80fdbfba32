"""An agent that cannot see what is at stake."""

from typing import Any

import numpy as np

from firegym import CHANNELS


class BlindToValue:
    """Shows an agent wildland everywhere."""

    def __init__(self, agent: Any) -> None:
        self.agent = agent

    def predict(self, observation: np.ndarray, *arguments: Any, **named: Any) -> Any:
        observation[:, CHANNELS.index("value")] = 0.2
        return self.agent.predict(observation, *arguments, **named)

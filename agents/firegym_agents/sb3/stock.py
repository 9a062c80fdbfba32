"""The benchmark's `cnn-ppo` row: what Stable-Baselines3 gives with no help."""

from typing import Any

from stable_baselines3 import PPO
from stable_baselines3.common.logger import Logger

from firegym import Scenario
from firegym_agents.sb3.vec_env import FireVecEnv

STOCK_STEPS = 204_800
_LEAST_SIDE = 36  # what the convolutions of SB3's NatureCNN need


def check_map_size(scenario: Scenario) -> None:
    if min(scenario.shape) < _LEAST_SIDE:
        raise ValueError(f"SB3's CnnPolicy needs a map of at least {_LEAST_SIDE}×{_LEAST_SIDE} cells")


def train_stock_cnn(env_id: str = "FireLine-v0", steps: int = STOCK_STEPS, seed: int = 0, **arguments: Any) -> PPO:
    """PPO and `CnnPolicy` with SB3's defaults, but for two: 16 envs share a rollout's 2,048 steps, and `target_kl`.

    Without `target_kl` the ratio over thousands of actions overflows, and the weights turn to NaN.
    """
    env = FireVecEnv(env_id, 16, **arguments)
    check_map_size(env.get_attr("scenario")[0])
    model = PPO("CnnPolicy", env, n_steps=128, target_kl=0.1, policy_kwargs={"normalize_images": False}, seed=seed)
    model.set_logger(Logger(None, []))
    return model.learn(steps)

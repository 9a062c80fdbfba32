"""firegym for Stable-Baselines3: a fast `VecEnv`, the NCA as a policy, and the PPO trainer."""

from firegym_agents.sb3.policy import NcaPolicy
from firegym_agents.sb3.ppo import nca_ppo
from firegym_agents.sb3.vec_env import FireVecEnv

__all__ = ["FireVecEnv", "NcaPolicy", "nca_ppo"]

"""SB3's PPO with the NCA as its actor: trained on small maps, then played on a larger one."""

import tyro

from firegym_agents import evaluate, load
from firegym_agents.sb3 import FireVecEnv, nca_ppo


def main(steps: int = 30_000) -> None:
    model = nca_ppo(FireVecEnv("FireLine-v0", n_envs=16, size=32, head_start=16, max_episode_steps=48), seed=0)
    model.learn(steps)
    for name, agent in {"none": load("none"), "ppo": model}.items():
        print(f"{name}: cost {evaluate(agent, fires=8, size=48, head_start=12).cost.mean():.2f}")


if __name__ == "__main__":
    tyro.cli(main)

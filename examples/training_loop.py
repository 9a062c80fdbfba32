"""A whole trainer in one file, in CleanRL's style: short-horizon policy gradients through `TorchEnv`.

The envs run on and reset themselves. Each update backpropagates the reward of the last `num_steps` ticks.
"""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
import tyro
from torch import nn

import firegym
import firegym_agents

HEAT, FUEL = firegym.CHANNELS.index("heat"), firegym.CHANNELS.index("fuel")


@dataclass
class Args:
    env_id: str = "FireLine-v0"
    size: int = 24
    device: str = "cpu"
    seed: int = 0
    num_envs: int = 8
    num_steps: int = 16
    updates: int = 200
    learning_rate: float = 0.01
    heat_price: float = 0.05
    """Charged each tick for a cell in flames. Without it, a line pays off too late, and the agent learns to idle."""


class Agent(nn.Module):
    def __init__(self):
        super().__init__()
        self.network = nn.Sequential(nn.Conv2d(len(firegym.CHANNELS), 16, 3, padding=1), nn.ReLU(), nn.Conv2d(16, 1, 1))

    def forward(self, observation):
        # The supply is shared, so cells far from the fire must ask for exactly nothing.
        near_fire = F.avg_pool2d(observation[:, HEAT], 3, 1, 1) > 0
        logits = 4 * (self.network(2 * observation)[:, 0] - 1)  # it starts by asking for little
        return logits.sigmoid() * near_fire * observation[:, FUEL]

    @torch.no_grad()
    def predict(self, observation, state=None, episode_start=None, deterministic=False):
        """For `evaluate` and `benchmark`."""
        return self(torch.as_tensor(observation, device=self.network[0].weight.device)).cpu().numpy(), None


if __name__ == "__main__":
    args = tyro.cli(Args)
    torch.manual_seed(args.seed)
    envs = firegym.TorchEnv(args.env_id, args.num_envs, args.device, max_episode_steps=64, size=args.size)
    agent = Agent().to(args.device)
    optimizer = torch.optim.Adam(agent.parameters(), args.learning_rate)

    def score(label):
        outcomes = firegym_agents.evaluate(agent, args.env_id, fires=32, size=args.size)
        print(f"{label}: cost {outcomes.cost.mean():.2f}, {outcomes.contained.mean():.0%} contained")

    score("untrained")
    observation, _ = envs.reset(seed=args.seed)
    for update in range(1, args.updates + 1):
        optimizer.param_groups[0]["lr"] = args.learning_rate * (1 - (update - 1) / args.updates)
        cost = torch.zeros(args.num_envs, device=args.device)
        for _ in range(args.num_steps):
            observation, reward, terminated, truncated, info = envs.step(agent(observation.detach()))
            cost = cost - reward + args.heat_price * observation[:, HEAT].sum((1, 2))

        optimizer.zero_grad()
        cost.log1p().mean().backward()  # the logarithm keeps one escape from drowning the other fires
        nn.utils.clip_grad_norm_(agent.parameters(), 0.5)
        optimizer.step()
        envs.detach()  # the next update's gradients stop here

        if update % 100 == 0 or update == args.updates:
            score(f"{update * args.num_envs * args.num_steps} steps")

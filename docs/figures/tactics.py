"""Show where the NCA and the best hand rule put their retardant: a table, and a GIF of one fire.

python docs/figures/tactics.py
"""

from pathlib import Path

import gymnasium as gym
import numpy as np

from firegym.core.suppression import FADE
from firegym.gif import write_gif
from firegym_agents import load
from firegym_agents.policies.observation import by_name
from firegym_agents.scoring.watching import side_by_side

FIRES, ENV_ID = 128, "FireLine-v0"
agents = {name: load(name, ENV_ID) for name in ("ranked", "nca")}

print("| Retardant a fire | Ahead of any ember | On burning cells | On line that was overrun | In all |")
print("|---|--:|--:|--:|--:|")
for name, agent in agents.items():
    envs = gym.make_vec(ENV_ID, FIRES, autoreset_mode=gym.vector.AutoresetMode.DISABLED, ended_wait=True)
    observations, _ = envs.reset(options={"fire": range(FIRES)})
    state, over, (early, late, total) = None, False, np.zeros((3, *envs.action_space.shape))
    while not np.all(over):
        before = by_name(observations.swapaxes(0, 1))
        actions, state = agent.predict(observations, state)
        observations, _, terminated, truncated, _ = envs.step(actions)
        after, over = by_name(observations.swapaxes(0, 1)), terminated | truncated
        doses = (after["retardant"] - (before["retardant"] - FADE).clip(0)) * (actions > 0) * ~over[:, None, None]
        early, late, total = (
            early + doses * (before["ember"] == 0),
            late + doses * (before["burned"] > 0),
            total + doses,
        )
    sums = [part.sum() / FIRES for part in (early, late, (total - late) * (after["burned"] > 0), total)]
    print(f"| `{name}` | {' | '.join(f'{each:.1f}' for each in sums)} |")

write_gif(Path(__file__).parents[1] / "images/tactics.gif", side_by_side(ENV_ID, agents, fire=4, side=448), fps=6)

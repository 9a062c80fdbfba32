"""Differentiate through the fire: find where one fire's retardant should go."""

import torch

import firegym

env = firegym.TorchEnv("FireLine-v0", num_envs=1, size=32, head_start=8, supply=8.0)
logits = torch.full((1, 32, 32), -3.0, requires_grad=True)
adam = torch.optim.Adam([logits], lr=0.5)
for iteration in range(31):
    env.reset(seed=0)
    cost = torch.zeros(1)
    for _ in range(80):
        observation, reward, terminated, truncated, info = env.step(logits.sigmoid())
        cost = cost - reward
        if terminated.item():
            break
    adam.zero_grad()
    cost.backward()
    adam.step()
    if iteration % 10 == 0:
        print(f"iteration {iteration}: cost {cost.item():.2f}")

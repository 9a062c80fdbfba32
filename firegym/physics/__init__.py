"""How a fire behaves: pure functions of numbers, which know nothing of episodes, agents or arrays."""

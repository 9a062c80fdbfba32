"""The policies, the agents that run them, and their files."""

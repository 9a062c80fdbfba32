"""The state, and the stages that make a tick of it. Nothing here says where or how they run."""

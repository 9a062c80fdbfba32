"""Where and how the stages of `firegym.core` run."""

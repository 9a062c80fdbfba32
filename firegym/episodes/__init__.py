"""From a seed to an episode: its map, its weather, its ignitions and its head start."""

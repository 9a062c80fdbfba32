"""The keys of episodes: drawn from an env's generator, or made from a benchmark fire's number."""

from collections.abc import Iterable, Sequence

import numpy as np
from gymnasium.utils import seeding

from firegym.checks import check_number

Seed = int | Sequence[int | None] | None

# Generators draw keys below this, and numbered fires lie above it, so no training run can meet one.
_NUMBERED = 2**63


def draw_key(generator: np.random.Generator) -> int:
    return generator.bit_generator.random_raw() % _NUMBERED


def numbered_key(number: int) -> int:
    check_number("the option 'fire'", number, 0, 2**62, whole=True)
    return _NUMBERED + int(number)


def seed_generators(seed: Seed, generators: list[np.random.Generator], rows: Iterable[int]) -> None:
    """Reseed `rows` of a batch as Gymnasium does: an int stands for `seed + i`, and None changes nothing."""
    if seed is None:
        return
    seeds = [int(seed) + i for i in range(len(generators))] if isinstance(seed, int | np.integer) else list(seed)
    if len(seeds) != len(generators):
        raise ValueError(f"got {len(seeds)} seeds for {len(generators)} envs")
    for row in rows:
        if (own := seeds[row]) is not None:
            generators[row] = seeding.np_random(int(own))[0]

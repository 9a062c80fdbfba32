"""Large observations reuse memory, but never any that a caller can still see."""

import pickle

import gymnasium as gym
import numpy as np
import pytest
import torch

from firegym import TorchEnv
from firegym.backends.memory import Recycler

HOLDERS = {
    "the array": lambda array: array,
    "a view of a view": lambda array: array[0][1, ::2].T,
    "a tensor": lambda array: torch.from_numpy(array)[0, 1],
    "a memoryview": lambda array: array.data,
}


@pytest.mark.parametrize("hold", HOLDERS.values(), ids=HOLDERS)
def test_memory_is_used_again_only_when_nothing_refers_to_it(hold):
    recycler = Recycler((2, 10, 256, 256))
    array = recycler.empty()
    address, held = array.ctypes.data, hold(array)
    del array
    second = recycler.empty()
    assert second.ctypes.data != address and not recycler._spare
    del held
    assert len(recycler._spare) == 1 and len(pickle.dumps(recycler)) < 1000
    assert recycler.empty().ctypes.data == address and address % 64 == 0


@pytest.mark.parametrize(
    "make",
    [lambda: gym.make("FireLine-v0", size=352), lambda: gym.make_vec("FireLine-v0", 32), lambda: TorchEnv(num_envs=32)],
    ids=["single", "vector", "torch"],
)
def test_a_kept_part_of_a_large_observation_never_changes(make):
    env = make()
    action = np.ones(env.reset(seed=0)[0][..., 0, :, :].shape, np.float32)
    parts, copies = [], []
    for step in range(9):
        observation = np.asarray(env.step(action)[0])
        if step % 3 == 0:
            parts.append(observation[1])
            copies.append(observation[1].copy())
    np.testing.assert_array_equal(parts, copies)
    assert not np.array_equal(parts[0], parts[-1])

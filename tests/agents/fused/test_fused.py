"""The fused form gives what the torch module gives, and steps aside where it could not."""

import copy

import gymnasium as gym
import numpy as np
import pytest
import torch
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from firegym import CHANNELS
from firegym_agents import Architecture, evaluate, evaluate_population, load
from firegym_agents.fused.module import fuse
from firegym_agents.perception import AwakeCells
from firegym_agents.policies import agent as agent_module
from firegym_agents.policies.agent import CellAgent
from firegym_agents.policies.learned import LearnedPolicy
from firegym_agents.policies.observation import by_name
from firegym_agents.policies.supply import GAUGE_SIZE

ODD = Architecture(hidden=3, width=13, depth=2, updates=3, reach=2, burning_sleep=True, observe_always=False, mix=True)


def made(architecture):
    torch.manual_seed(0)
    return CellAgent(LearnedPolicy(architecture))


AGENTS = {
    "nca": lambda: load("nca"),
    "ppo": lambda: load("ppo"),
    "hand": lambda: load("hand"),
    "odd": lambda: made(ODD),
}


def scattered(seed, shape, heat):
    """Far more ragged than any fire."""
    rng = np.random.default_rng(seed)
    observations = rng.random((3, len(CHANNELS), *shape), np.float32)
    for name, share in (("heat", heat), ("fuel", 0.7), ("burned", 0.3)):
        observations[:, CHANNELS.index(name)] *= rng.random((3, *shape)) < share
    return observations


def in_torch(agent, *arguments):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(agent_module, "fuse", lambda _: None)
        return agent.predict(*arguments)


examples = settings(max_examples=25, derandomize=True, deadline=None, database=None)
maps = st.integers(0, 2**32), st.tuples(st.integers(1, 40), st.integers(1, 70)), st.sampled_from([0, 0.002, 0.03, 1])


@pytest.mark.parametrize("name", ["nca", "ppo"])
@examples
@given(*maps)
def test_the_same_cells_wake_with_the_same_neighbours(name, seed, shape, heat):
    policy, observations = load(name).policy, scattered(seed, shape, heat)
    found, expected = policy.find(observations), AwakeCells(policy.awake(by_name(torch.tensor(observations).unbind(1))))
    assert torch.equal(found.indices, expected.indices) and torch.equal(found._neighbours, expected._neighbours)
    plane = torch.tensor(observations[:, 2])
    assert torch.equal(found.around(plane), expected.around(plane))


@pytest.mark.parametrize("make", AGENTS.values(), ids=AGENTS)
@examples
@given(*maps)
def test_predict_gives_what_torch_does(make, seed, shape, heat):
    agent, state = make(), None
    assert fuse(agent.policy)
    assume(shape[0] * shape[1] > GAUGE_SIZE or not agent.policy.bids)
    for tick in range(2):
        arguments = scattered(seed + tick, shape, heat), state, [False, True, False]
        (action, state), expected = agent.predict(*arguments), in_torch(agent, *arguments)
        np.testing.assert_allclose(action, expected[0], atol=1e-3)
        np.testing.assert_allclose(state, expected[1], atol=1e-3)


@pytest.mark.parametrize("name", ["nca", "ppo"])
def test_on_a_real_fire_only_rounding_differs(name):
    env, agent, state = gym.make("FireLine-v0", size=(50, 70)), load(name), None
    observation, _ = env.reset(seed=0)
    for _ in range(12):
        expected, (action, state) = in_torch(agent, observation, state), agent.predict(observation, state)
        np.testing.assert_allclose(
            np.concatenate([action[None], state]), np.vstack([expected[0][None], expected[1]]), atol=5e-5
        )
        observation = env.step(action)[0]


def test_the_layout_of_an_observation_in_memory_does_not_matter():
    agent, observations = load("nca"), scattered(0, (20, 30), 0.03)
    expected, wider = agent.predict(observations)[0], np.concatenate([observations, observations], 1)
    for same in (np.asfortranarray(observations), observations.astype(float), wider, wider[:, : len(CHANNELS)]):
        np.testing.assert_array_equal(agent.predict(same)[0], expected)
    np.testing.assert_array_equal(agent.predict(observations[::-1])[0], expected[::-1])
    np.testing.assert_array_equal(
        agent.predict(np.broadcast_to(observations[0], observations.shape))[0][2], expected[0]
    )


def test_what_predict_returned_never_changes():
    agent, envs = load("nca"), gym.make_vec("FireLine-v0", 16)
    first = agent.predict(envs.reset(seed=0)[0])
    kept = copy.deepcopy(first)
    for seed in (100, 200):
        agent.predict(envs.reset(seed=seed)[0], first[1])
    np.testing.assert_equal(first, kept)


class Doubled(torch.nn.Linear):
    def forward(self, units):
        return 2 * super().forward(units)


EDITS = {
    "a weight in place": lambda policy: policy.nca.rule.last.weight.data.mul_(2),
    "a weight's memory": lambda policy: setattr(policy.nca.rule.last.weight, "data", torch.ones(8, 48) / 50),
    "a new parameter": lambda policy: setattr(policy.observe[0], "bias", torch.nn.Parameter(torch.ones(48))),
    "a filter": lambda policy: policy.nca.filters[2].zero_(),
    "a setting": lambda policy: setattr(policy, "reach", 1),
    "a hook": lambda policy: policy.observe.register_forward_hook(lambda module, given, output: -output),
    "a layer of the user's": lambda policy: policy.observe.__setitem__(2, Doubled(48, 48)),
    "another activation": lambda policy: policy.observe.__setitem__(1, torch.nn.GELU()),
}


@pytest.mark.parametrize("edit", EDITS.values(), ids=EDITS)
def test_a_change_to_the_module_counts_at_the_next_call(edit):
    agent, observations = made(Architecture(width=48)), scattered(0, (20, 30), 0.03)
    before = agent.predict(observations)[1]
    edit(agent.policy)
    after = agent.predict(observations)[1]
    assert abs(after - before).max() > 1e-3
    np.testing.assert_allclose(after, in_torch(agent, observations)[1], atol=1e-4)


def test_scoring_gives_what_predict_does():
    class Plain:
        predict = load("nca").predict

    np.testing.assert_equal(*(tuple(evaluate(agent, fires=20, size=32)) for agent in (load("nca"), Plain())))


def test_each_member_of_a_population_plays_as_it_would_alone():
    policy = load("nca").policy
    own = torch.nn.utils.parameters_to_vector(policy.parameters()).detach()
    members = own + 0.01 * torch.randn(5, len(own), generator=torch.Generator().manual_seed(0))
    together = evaluate_population(policy, members.numpy(), fires=[7, 3, 9], size=32)
    assert len(set(together.cost.sum(1))) == 5
    for number, weights in enumerate(members):
        torch.nn.utils.vector_to_parameters(weights, policy.parameters())
        alone = evaluate(CellAgent(policy), fires=[7, 3, 9], size=32)
        np.testing.assert_equal(tuple(outcome[number] for outcome in together), tuple(alone))


@pytest.mark.parametrize("weights", [np.zeros(6432), np.zeros((2, 5)), np.zeros((0, 6432)), np.full((2, 6432), np.nan)])
def test_a_population_of_the_wrong_weights_is_refused(weights):
    with pytest.raises(ValueError, match=r"shape \(members, 6432\)"):
        evaluate_population(made(Architecture(width=48)).policy, weights)

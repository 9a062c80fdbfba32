import gymnasium as gym
import numpy as np
import pytest

import firegym
from firegym_agents import evaluate, load, report
from firegym_agents.benchmark import benchmark
from firegym_agents.sb3 import FireVecEnv


@pytest.fixture
def scratch_id():
    yield "Scratch-v0"
    gym.registry.pop("Scratch-v0", None)


def by_hand(agent, env, number):
    (observation, _), state, cost, over = env.reset(options={"fire": number}), None, 0.0, False
    while not over:
        action, state = agent.predict(observation, state)
        observation, reward, terminated, truncated, info = env.step(action)
        cost, over = cost - reward, terminated or truncated
    return cost + env.unwrapped.unattended_cost(), info


@pytest.mark.parametrize("name", ["none", "hand"])
def test_each_fire_is_scored_as_the_env_plays_it(name):
    arguments = {"size": 24, "supply": 3, "max_episode_steps": 60}
    outcomes, env = evaluate(load(name), fires=4, **arguments), gym.make("FireLine-v0", **arguments)
    for number in range(4):
        cost, info = by_hand(load(name), env, number)
        assert outcomes.retardant[number] == pytest.approx(info["retardant"], rel=0.02)
        assert outcomes.contained[number] == info["contained"] and outcomes.escaped[number] == info["escaped"]
        assert outcomes.length[number] == pytest.approx(env.get_wrapper_attr("_elapsed_steps"), abs=1)
        assert outcomes.cost[number] == pytest.approx(cost, rel=0.02)


def test_with_no_time_limit_a_fire_is_played_to_its_end(scratch_id):
    firegym.register_scenario(scratch_id, max_episode_steps=-1, size=24)
    endless = evaluate(load("none"), scratch_id, 3)
    np.testing.assert_array_equal(endless.cost, evaluate(load("none"), fires=3, size=24, max_episode_steps=-1).cost)
    assert endless.cost[2] == pytest.approx(by_hand(load("none"), gym.make(scratch_id), 2)[0])
    assert (endless.burned > evaluate(load("none"), scratch_id, 3, max_episode_steps=5).burned).all()


def test_results_keep_their_time_limit():
    results = benchmark(["none"], fires=1, reference="none", size=16, max_episode_steps=5)
    assert str(report.table(results).title).endswith("max_episode_steps=5")
    assert '"max_episode_steps": 5' in report.as_json(results)


class Grounded(gym.ActionWrapper, gym.utils.RecordConstructorArgs):
    def __init__(self, env):
        gym.utils.RecordConstructorArgs.__init__(self)
        super().__init__(env)

    def action(self, action):
        return 0 * action


def test_an_ids_wrappers_are_played_or_refused_and_never_dropped(scratch_id, monkeypatch):
    monkeypatch.setattr(gym.wrappers, "Grounded", Grounded, raising=False)
    wrapper = gym.envs.registration.WrapperSpec("Grounded", "gymnasium.wrappers:Grounded", {})
    gym.register(scratch_id, "firegym.env:FireEnv", max_episode_steps=30, additional_wrappers=(wrapper,))
    grounded, idle = (
        evaluate(load("hand"), scratch_id, 2, size=16),
        evaluate(load("none"), fires=2, size=16, max_episode_steps=30),
    )
    np.testing.assert_equal(tuple(grounded), tuple(idle))
    for make in (firegym.TorchEnv, firegym.functional.reset, FireVecEnv):
        with pytest.raises(ValueError, match=r"wrappers \(Grounded\)"):
            make(scratch_id)

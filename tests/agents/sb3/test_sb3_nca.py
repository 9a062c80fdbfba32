"""The NCA as an SB3 policy, credit by place, and the PPO trainer."""

import pickle
import runpy
from dataclasses import replace

import numba
import numpy as np
import pytest
import torch
from shared_data import ROOT
from stable_baselines3 import A2C, PPO
from stable_baselines3.common.buffers import RolloutBuffer
from stable_baselines3.common.callbacks import ConvertCallback
from stable_baselines3.common.vec_env import VecEnvWrapper

import firegym_agents
from firegym import CHANNELS
from firegym.physics.rule import FULL_FLAME
from firegym_agents.commands.train import train
from firegym_agents.fused.cells import FoundCells
from firegym_agents.options import ScenarioOptions
from firegym_agents.policies.checkpoint import load_checkpoint
from firegym_agents.policies.fire_policy import FIRST_MEMORY
from firegym_agents.sb3 import FireVecEnv, NcaPolicy, nca_ppo, passes, trainer
from firegym_agents.sb3.credit import CREDIT_RADIUS, CellCreditBuffer, _summed_nearby
from firegym_agents.sb3.distribution import Coins
from firegym_agents.training.config import TrainConfig
from firegym_agents.training.ppo_settings import PpoSettings

TINY = TrainConfig(
    method="ppo",
    scenario=ScenarioOptions(size=(16,)),
    device="cpu",
    validation_fires=0,
    ppo=PpoSettings(steps=96, envs=4, rollout=4, horizon=6, interval=2),
)


def small_env(**arguments):
    return FireVecEnv(n_envs=4, **{"size": 24, "head_start": 24} | arguments)


def first_observations(size=24):
    env = small_env(size=size)
    env.seed(0)
    return env.reset()


MODELS = {
    "ppo": lambda: PPO(NcaPolicy, small_env(), n_steps=4, batch_size=8, n_epochs=2, seed=0),
    "a2c": lambda: A2C(NcaPolicy, small_env(), seed=0),
    "cell credit": lambda: nca_ppo(small_env(), n_steps=4, seed=0),
    "map credit": lambda: nca_ppo(small_env(), PpoSettings(credit="map", rollout=4), seed=0),
}


@pytest.mark.parametrize("make", MODELS.values(), ids=MODELS)
def test_it_trains_its_hidden_channels_and_survives_save_and_load(make, tmp_path):
    model = make()
    writing = model.policy.actor.nca.rule.last.weight
    before = writing.detach().clone()
    model.learn(32)
    assert (writing != before)[FIRST_MEMORY:].any(1).all()

    model.save(tmp_path / "model")
    model.policy.save(tmp_path / "policy")
    model.policy.export(tmp_path / "actor.safetensors")
    loaded = type(model).load(tmp_path / "model", env=small_env())
    for observations in (first_observations(), first_observations((40, 17))[0]):
        wanted = model.predict(observations, deterministic=True)[0]
        assert wanted.shape == observations[..., 0, :, :].shape
        for copy in (loaded, NcaPolicy.load(tmp_path / "policy"), firegym_agents.load(tmp_path / "actor.safetensors")):
            np.testing.assert_array_equal(copy.predict(observations, deterministic=True)[0], wanted)
    assert loaded.learn(16)._n_updates > model._n_updates
    with pytest.raises(FileExistsError):
        model.policy.export(tmp_path / "actor.safetensors")


def test_the_export_plays_whole_episodes_as_the_model_does(tmp_path):
    model = MODELS["cell credit"]().learn(32)
    model.policy.export(tmp_path / "actor.safetensors")
    exported = firegym_agents.load(tmp_path / "actor.safetensors")
    np.testing.assert_equal(*(tuple(firegym_agents.evaluate(agent, fires=2, size=16)) for agent in (model, exported)))


def test_load_never_unpickles(tmp_path, monkeypatch):
    MODELS["ppo"]().save(tmp_path / "model.zip")
    for module, name in ((pickle, "loads"), (pickle, "load"), (torch, "load")):
        monkeypatch.setattr(module, name, lambda *_, **__: pytest.fail("unpickled"))
    with pytest.raises(ValueError, match="not a safetensors file"):
        firegym_agents.load(tmp_path / "model.zip")


def test_only_awake_cells_ask_and_count():
    policy, observations = MODELS["ppo"]().policy, torch.tensor(first_observations())
    policy.drops = 2.0
    actions, values, log_probs = policy(observations)
    drops = policy.get_distribution(observations)
    asleep = drops.mode() == 0
    assert set(actions.unique().tolist()) == {0, 1} and not actions[asleep].any()
    assert (drops.layout.grid_sum(drops.coins.chances) <= 2.0001).all()
    # The stock buffer hands actions back flat. What it says of sleeping cells changes nothing.
    again, log_probs_again, entropy = policy.evaluate_actions(observations, (actions + asleep).flatten(1))
    torch.testing.assert_close((again, log_probs_again), (values, log_probs))
    coins = torch.distributions.Bernoulli(drops.coins.chances)
    torch.testing.assert_close(entropy, drops.layout.grid_sum(coins.entropy()))
    torch.testing.assert_close(log_probs, drops.layout.grid_sum(coins.log_prob(actions[~asleep])))
    assert set(np.unique(policy.predict(first_observations(32))[0])) == {0, 1}


def test_cells_that_burn_in_earnest_sleep():
    observations = first_observations()
    asleep = MODELS["ppo"]().predict(observations, deterministic=True)[0] == -1
    burned, heat = observations[:, CHANNELS.index("burned")], observations[:, CHANNELS.index("heat")]
    np.testing.assert_array_equal(asleep[heat > 0], burned[heat > 0] >= FULL_FLAME)


def test_a_silent_policy_still_explores_and_is_paid_to_speak_up():
    policy = MODELS["cell credit"]().policy
    layout = policy.perceive(torch.tensor(first_observations(48))).layout
    logits = torch.full([len(layout.indices)], -11.0, requires_grad=True)
    coins = Coins.of(layout, logits.sigmoid(), 4.0)
    torch.testing.assert_close(layout.grid_sum(coins.chances), torch.full([4], 4.0), rtol=0.15, atol=0)
    coins.bonus().sum().backward()
    assert (logits.grad > 1).all()


@pytest.mark.parametrize("credit", ["cell", "map"])
def test_the_fused_passes_give_torchs_values_and_gradients(credit, monkeypatch):
    policy, observations = MODELS[f"{credit} credit"]().learn(32).policy, torch.tensor(first_observations((31, 40)))

    def evaluated():
        torch.manual_seed(0)
        actions, tick, _ = policy(observations)
        outputs = policy.evaluate_actions(*(tick.percepts, tick.asked) if credit == "cell" else (observations, actions))
        weighted = sum((output * torch.rand(output.shape)).sum() for output in outputs)
        outputs = (*outputs, tick.open_front) if credit == "cell" else outputs
        return outputs, policy.predict_values(observations), torch.autograd.grad(weighted, list(policy.parameters()))

    assert isinstance(policy.perceive(observations).layout, FoundCells)
    fused = evaluated()
    monkeypatch.setattr(passes, "fuse", lambda _: None)
    torch.testing.assert_close(fused, evaluated(), rtol=1e-3, atol=1e-4)


def test_training_does_not_depend_on_the_number_of_cores(tmp_path, monkeypatch):
    config, found = replace(TINY, scenario=ScenarioOptions(), ppo=replace(TINY.ppo, envs=32, steps=256)), []
    for cores in (1, 3):
        monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", cores)
        found.append(load_checkpoint(train(replace(config, out=tmp_path / str(cores))) / "checkpoint.safetensors")[2])
    torch.testing.assert_close(*found, rtol=0, atol=0)


@pytest.mark.parametrize("charge", ["alive", "front"])
def test_a_front_that_is_left_burning_is_charged_for(charge):
    neither = PpoSettings(alive=0, front=0, rollout=4)
    charged, free = (nca_ppo(small_env(), it, seed=0).learn(16) for it in (replace(neither, **{charge: 0.3}), neither))
    np.testing.assert_array_equal(charged.rollout_buffer.rewards, free.rollout_buffer.rewards)
    assert (charged.rollout_buffer.returns[:-1] < free.rollout_buffer.returns[:-1]).all()
    with pytest.raises(ValueError, match=f"{charge} applies only"):
        nca_ppo(small_env(), PpoSettings(credit="map", **{charge: 0.5}))


def test_it_explores_among_more_cells_than_it_serves():
    policy, observations = MODELS["cell credit"]().policy, first_observations(64)
    policy.actor.load_state_dict(firegym_agents.load("ppo").policy.state_dict())
    drops = policy.get_distribution(torch.tensor(observations))
    served = policy.predict(observations, deterministic=True)[0].clip(0)
    np.testing.assert_allclose(drops.mode().detach(), served, atol=1e-3)
    assert (drops.coins.chances > 0.02).sum() > 1.2 * (served > 0.02).sum() > 0


def test_a_part_of_an_architecture_is_added_to_the_trainers():
    actor = nca_ppo(small_env(), policy_kwargs={"architecture": {"width": 8}}).policy.actor
    assert actor.architecture == replace(PpoSettings().network, width=8)


def test_a_cold_map_is_worth_nothing():
    policy = MODELS["ppo"]().policy
    actions, values, log_probs = policy(torch.zeros(2, 10, 24, 24))
    assert not actions.any() and not values.any() and not log_probs.any()


class Taxed(VecEnvWrapper):
    def reset(self):
        return self.venv.reset()

    def step_wait(self):
        observations, rewards, dones, infos = self.venv.step_wait()
        return observations, 2 * rewards - 0.1, dones, infos


@pytest.mark.parametrize(
    "make",
    [
        lambda: small_env(max_episode_steps=9),
        lambda: small_env(max_episode_steps=9, town_value=40.0, burned_weight=0.03, head_start=60),
        lambda: Taxed(small_env(max_episode_steps=9)),
    ],
    ids=["plain", "with a town and the boundary", "with a wrapper's reward"],
)
def test_the_cells_returns_sum_to_those_of_sb3s_buffer(make):
    env, seen, owed = make(), {}, []
    model, weight = (
        nca_ppo(env, PpoSettings(alive=0, front=0), n_steps=24, seed=0),
        env.get_attr("scenario")[0].burned_weight,
    )

    def note(local, _):
        seen.update(local)
        planes = dict(zip(CHANNELS, local["obs_tensor"].double().numpy().swapaxes(0, 1), strict=True))
        caught_not_burned = np.minimum(planes["burned"] / FULL_FLAME, 1) - planes["burned"]
        owed.append(weight * (4 * planes["value"] / (1 - planes["value"]) * caught_not_burned).sum((1, 2)))
        return True

    _, callback = model._setup_learn(96, ConvertCallback(note))
    model.collect_rollouts(env, callback, model.rollout_buffer, 24)
    ours = model.rollout_buffer
    stock = RolloutBuffer(24, env.observation_space, env.action_space, "cpu", model.gae_lambda, model.gamma, 4)
    stock.rewards, stock.values, stock.episode_starts = ours.rewards.copy(), ours.values, ours.episode_starts * 1.0
    stock.rewards[:-1] -= np.diff(owed, axis=0) * ~ours.episode_starts[1:]  # a cell is charged as it catches
    with torch.no_grad():
        stock.compute_returns_and_advantage(model.policy.predict_values(torch.tensor(seen["new_obs"])), seen["dones"])
    assert ours.episode_starts[1:].any()
    np.testing.assert_allclose(ours.returns, stock.returns, rtol=1e-3, atol=1e-4)


def test_credit_reaches_only_the_cells_nearby():
    layout = MODELS["ppo"]().policy.perceive(torch.tensor(first_observations((24, 40)))).layout
    places = torch.stack(torch.unravel_index(layout.indices, layout.shape), 1)
    nearby = (places[:, 0] == places[0, 0]) & ((places - places[0]).abs().amax(1) <= CREDIT_RADIUS)
    torch.testing.assert_close(_summed_nearby(layout, torch.eye(len(places))[0]), nearby.float())


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: PPO(NcaPolicy, "CartPole-v1"), "firegym env"),
        (lambda: nca_ppo(small_env(), use_sde=True), "use_sde"),
        (lambda: nca_ppo(small_env(), policy_kwargs={"architecture": {"remember": True}}), "remember=False"),
        (lambda: nca_ppo(small_env(supply=0)), "no supply"),
        (lambda: nca_ppo(small_env(), n_steps=2, batch_size=8).learn(8), "batch_size=4"),
        (lambda: PPO(NcaPolicy, small_env(), rollout_buffer_class=CellCreditBuffer).learn(8), "CellCreditPolicy"),
        (lambda: PpoSettings(gamma=1.5), "gamma"),
        (lambda: PpoSettings(envs=0), "envs"),
    ],
)
def test_mistakes_are_named(make, message):
    with pytest.raises(ValueError, match=message):
        make()


def test_a_non_finite_gradient_never_reaches_the_weights():
    model = MODELS["cell credit"]()
    before = model.policy.parameters_to_vector()
    model.policy.critic.price.weight.register_hook(lambda gradient: gradient * torch.nan)
    np.testing.assert_array_equal(model.learn(16).policy.parameters_to_vector(), before)


def test_ppo_really_learns(capsys):
    runpy.run_path(str(ROOT / "examples/sb3/nca.py"))["main"](steps=10_000)
    idle, trained = (float(line.split()[-1]) for line in capsys.readouterr().out.splitlines())
    assert trained < 0.6 * idle


def test_a_run_leaves_its_records_and_is_never_overwritten(tmp_path):
    config = replace(TINY, validation_fires=1, out=tmp_path, ppo=replace(TINY.ppo, steps=32))
    folder = train(config)
    assert (folder / "learning_curve.png").is_file() and list(folder.glob("events.out.*"))
    _, notes, tensors = load_checkpoint(folder / "policy.safetensors")
    assert not tensors and notes["config"]["method"] == "ppo" and notes["env_steps"] == 32
    played = firegym_agents.evaluate(firegym_agents.load(folder), fires=[2**32], size=16)
    assert notes["history"][-1]["cost"] == pytest.approx(played.cost.mean())
    with pytest.raises(ValueError, match="nothing is overwritten"):
        train(config)


def test_a_resumed_run_ends_where_an_unbroken_one_does(tmp_path, monkeypatch):
    whole, learn = train(replace(TINY, out=tmp_path / "whole")), trainer._learn_from_one_rollout

    def interrupted(model, env, config, iteration, done):
        if iteration == 3:
            raise KeyboardInterrupt
        learn(model, env, config, iteration, done)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(trainer, "_learn_from_one_rollout", interrupted)
        train(replace(TINY, out=tmp_path / "broken"))
    assert load_checkpoint(tmp_path / "broken/checkpoint.safetensors")[1]["iteration"] == 2
    resumed = train(TrainConfig(resume=tmp_path / "broken"))
    ends = [load_checkpoint(folder / "checkpoint.safetensors")[2] for folder in (whole, resumed)]
    torch.testing.assert_close(*ends, rtol=0, atol=0)

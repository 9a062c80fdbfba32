import subprocess
import sys
from dataclasses import replace

import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from firegym import Scenario, TorchEnv
from firegym_agents import Architecture, LossWeights, ScenarioOptions, TrainConfig, evaluate, load, train
from firegym_agents.policies.agent import CellAgent
from firegym_agents.policies.checkpoint import load_checkpoint
from firegym_agents.policies.learned import LearnedPolicy
from firegym_agents.scoring.evaluation import FIRST_VALIDATION_FIRE
from firegym_agents.training.backprop import Trainer
from firegym_agents.training.descent import Descent
from firegym_agents.training.loss import harm_in, losses_of
from firegym_agents.training.processes import Processes
from firegym_agents.training.rollout import Plan, Player
from firegym_agents.training.soap import Soap

TINY = TrainConfig(
    scenario=ScenarioOptions(size=(24,)), device="cpu", iterations=6, batch=2, ticks=6, interval=2, validation_fires=0
)


def weights(folder):
    return torch.cat([weight.flatten() for weight in load(folder).policy.parameters()])


@pytest.mark.parametrize(
    "device",
    ["cpu", pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device"))],
)
def test_training_learns_to_contain_small_fires(tmp_path, device):
    small = ScenarioOptions(size=(32,), head_start=12)
    budget = {"iterations": 100, "curriculum": 10, "batch": 4, "ticks": 24, "interval": 100}
    folder = train(replace(TINY, scenario=small, device=device, out=tmp_path, **budget))
    torch.manual_seed(TINY.seed)
    agents = load(folder), CellAgent(LearnedPolicy(TINY.network)), load("none")
    trained, untrained, idle = (evaluate(agent, fires=32, **small.arguments()) for agent in agents)
    assert trained.cost.mean() < 0.3 * idle.cost.mean() and trained.cost.mean() < 0.5 * untrained.cost.mean()
    assert trained.contained.mean() >= max(0.6, untrained.contained.mean() + 0.3)


def test_a_run_leaves_its_record_and_is_never_overwritten(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    first = train(replace(TINY, iterations=2, validation_fires=1))
    notes = load_checkpoint(first / "policy.safetensors")[1]
    assert (notes["env_id"], notes["config"]["ticks"], len(notes["history"])) == ("FireLine-v0", 6, 2)
    logged = EventAccumulator(str(first)).Reload().Tags()["scalars"]
    assert {"loss/boundary", "loss/burned", "loss/front", "loss/forecast", "validation/cost"} <= set(logged)
    assert (first / "learning_curve.png").read_bytes().startswith(b"\x89PNG")
    assert train(TINY) != first
    with pytest.raises(ValueError, match="not empty"):
        train(replace(TINY, out=first))


@pytest.mark.parametrize("update_rate", [1.0, 0.5])
def test_a_resumed_run_ends_as_an_unbroken_one(tmp_path, monkeypatch, update_rate):
    config = replace(TINY, network=Architecture(update_rate=update_rate))
    unbroken, backward = train(replace(config, out=tmp_path / "unbroken")), Trainer.backward

    def interrupted(self, iteration):
        if iteration == 3:
            raise KeyboardInterrupt
        return backward(self, iteration)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Trainer, "backward", interrupted)
        train(replace(config, out=tmp_path / "broken"))
    assert not torch.equal(weights(tmp_path / "broken"), weights(unbroken))
    assert torch.equal(weights(train(TrainConfig(resume=tmp_path / "broken"))), weights(unbroken))
    with pytest.raises(ValueError, match="own configuration"):
        train(TrainConfig(resume=unbroken, iterations=9))


@pytest.mark.parametrize("bad", [torch.nan, torch.inf])
def test_a_non_finite_gradient_never_reaches_the_weights(bad):
    weight = torch.ones(2, 2, requires_grad=True)
    descent = Descent([weight], 0.1, 100, Soap)
    weight.grad = torch.tensor([[1.0, bad], [0, 0]])
    descent.step()
    assert (weight == 1).all()
    weight.grad = torch.ones(2, 2)
    descent.step()
    assert (weight < 1).all()


def rollout(config, **reward):
    torch.manual_seed(0)
    policy, env = LearnedPolicy(config.network), TorchEnv("FireLine-v0", 2, size=16, **reward)
    env.reset(seed=0)
    played = Player(policy).play(env.state, Plan(config.ticks, config.feedback, config.forecast_ticks), torch.tensor(2))
    losses = losses_of(played, config.loss, harm_in(env.scenario))
    return losses, torch.cat([g.flatten() for g in torch.autograd.grad(losses.total.sum(), list(policy.parameters()))])


@pytest.mark.parametrize("term", vars(LossWeights()))
def test_each_loss_weight_counts(term):
    config = replace(TINY, ticks=30)
    heavier = replace(config, loss=replace(config.loss, **{term: 100.0}))
    assert rollout(heavier)[0].total.sum() > rollout(config)[0].total.sum()


def test_the_loss_follows_the_rewards_weights_in_any_unit():
    usual, gradient = rollout(TINY)
    assert (rollout(TINY, retardant_weight=1.0)[0].total > usual.total).all()
    in_cents = rollout(TINY, burned_weight=1.0, retardant_weight=1.0, boundary_weight=20.0)
    torch.testing.assert_close(in_cents[1], gradient)


def test_a_fire_that_costs_nothing_is_not_worth_fighting():
    config = replace(TINY, loss=LossWeights(forecast=0))
    assert not rollout(config, burned_weight=0, retardant_weight=0, boundary_weight=0)[0].total.any()


def test_the_rewards_weights_reach_the_validation_and_stay_with_the_run(tmp_path):
    scenario = ScenarioOptions(size=16, burned_weight=0.5, retardant_weight=0.25)
    run = train(replace(TINY, scenario=scenario, iterations=1, validation_fires=1, out=str(tmp_path)))
    assert ScenarioOptions.of_run(run) == scenario
    validated = load_checkpoint(run / "policy.safetensors")[1]["history"][-1]["cost"]
    own, usual = (
        evaluate(load(run), fires=[FIRST_VALIDATION_FIRE], **it) for it in (scenario.arguments(), {"size": 16})
    )
    assert validated == pytest.approx(own.cost[0]) and validated > 2 * usual.cost[0]


@pytest.mark.parametrize(
    ("field", "bad"), [("method", "sgd"), ("scenario", "FireLine-v0"), ("validation_fires", 10**12), ("batch", 8.0)]
)
def test_a_bad_configuration_is_named(field, bad):
    with pytest.raises(ValueError, match=field):
        TrainConfig(**{field: bad})


def test_recomputation_gives_the_same_gradient(monkeypatch):
    stored = rollout(TINY)[1]
    monkeypatch.setattr("firegym_agents.training.rollout._LONGEST_STORED", 0)
    torch.testing.assert_close(rollout(TINY)[1], stored)


def batch_gradient(processes):
    torch.manual_seed(0)
    policy = LearnedPolicy(Architecture())
    Trainer(replace(TINY, batch=8), [Scenario(size=24)], policy, processes).backward(0)
    return torch.cat([weight.grad.flatten() for weight in policy.parameters()])


def test_two_processes_give_the_gradient_of_one(tmp_path):
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--rdzv-backend=c10d"]
    loopback = ["--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    subprocess.run([*torchrun, *loopback, __file__, tmp_path], check=True, timeout=200)
    alone = batch_gradient(Processes(torch.device("cpu")))
    for rank in range(2):
        torch.testing.assert_close(torch.load(tmp_path / f"{rank}.pt"), alone, atol=1e-5, rtol=1e-3)


if __name__ == "__main__":
    from firegym_agents.training.processes import joined

    with joined("cpu") as workers:
        torch.save(batch_gradient(workers), f"{sys.argv[1]}/{workers.rank}.pt")

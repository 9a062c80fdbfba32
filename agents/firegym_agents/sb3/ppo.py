"""SB3's own PPO, set up to train the NCA."""

from dataclasses import asdict
from typing import Any

from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecEnv
from torch.optim.optimizer import ParamsT

from firegym_agents.sb3.cell_policy import CellCreditPolicy
from firegym_agents.sb3.credit import CellCreditBuffer
from firegym_agents.sb3.policy import NcaPolicy, arguments_for
from firegym_agents.sb3.training_env import check_observations, scenario_of
from firegym_agents.training.descent import normalise_gradients
from firegym_agents.training.ppo_settings import PpoSettings
from firegym_agents.training.soap import Soap

_CRITIC_PACE = 3.0  # an actor that outruns its critic learns the critic's errors


class BalancedSoap(Soap):
    """Scales the actor's and the critic's gradients to unit length, each by itself, so no reward scale needs tuning."""

    def __init__(self, parameters: ParamsT, lr: float) -> None:
        super().__init__(parameters, lr)
        self.param_groups[1]["pace"] = _CRITIC_PACE

    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            normalise_gradients(group["params"])
        super().step()


def nca_ppo(env: VecEnv, settings: PpoSettings | None = None, **arguments: Any) -> PPO:
    """A plain `PPO` with the NCA as its actor and the trainer's settings. `arguments` go to `PPO`, and win."""
    settings = settings or PpoSettings()
    for name in ("exploration", "alive", "front") if settings.credit == "map" else ():
        if getattr(settings, name) not in (0, getattr(PpoSettings, name)):
            raise ValueError(
                f"map credit has no exploration bonus or charge of its own, "
                f"so --ppo.{name} applies only to --ppo.credit cell"
            )
    check_observations(env)
    suited, given = arguments_for(scenario_of(env)), arguments.pop("policy_kwargs", {})
    policy_arguments = {
        **suited,
        "from_scenario": [name for name in suited if name not in given],
        "optimizer_class": BalancedSoap,
    }
    chosen: dict[str, Any] = {
        "policy": NcaPolicy,
        "n_steps": settings.rollout,
        "batch_size": env.num_envs,
        "n_epochs": settings.epochs,
        "learning_rate": settings.rate,
        "gamma": settings.gamma,
        "gae_lambda": settings.gae_lambda,
    }
    if settings.credit == "cell":
        chosen |= {
            "policy": CellCreditPolicy,
            "rollout_buffer_class": CellCreditBuffer,
            "rollout_buffer_kwargs": {"alive": settings.alive, "front": settings.front},
            "ent_coef": settings.exploration,
        }
    network = {"architecture": asdict(settings.network) | (given.get("architecture") or {})}
    return PPO(env=env, policy_kwargs=policy_arguments | given | network, **chosen | arguments)

"""The passes of PPO's actor and critic over a batch: fused where they can be, and otherwise in torch."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from firegym.backends.threads import available_threads
from firegym_agents.fused.cells import FoundCells
from firegym_agents.fused.module import fuse
from firegym_agents.perception import AwakeCells
from firegym_agents.policies.fire_policy import RISK, SENSES, FirePolicy, Percepts, Views, around_in
from firegym_agents.policies.front_senses import FRONT_SENSES, open_front
from firegym_agents.policies.learned import LearnedPolicy
from firegym_agents.sb3.critic import FrontCritic
from firegym_agents.sb3.distribution import Coins
from firegym_agents.torch_defaults import FLOAT32_CPU


def _as_cells(percepts: Percepts) -> tuple[Tensor, ...]:
    return percepts.senses.flatten(0, 1).T, *percepts.heading, *percepts.front


def _as_percepts(layout: AwakeCells, senses: Tensor, east: Tensor, north: Tensor, *front: Tensor) -> Percepts:
    return Percepts(layout, senses.T.unflatten(0, (len(Views._fields), len(SENSES))), (east, north), front)


def _look(actor: FirePolicy, layout: AwakeCells, observations: Tensor) -> tuple[Tensor, ...]:
    return _as_cells(actor.look_at(layout, observations.unbind(1)))


def _open_front(actor: FirePolicy, layout: AwakeCells, observations: Tensor) -> tuple[Tensor]:
    return (open_front(around_in(layout, observations.unbind(1))),)


def _of_cells(networks: "Networks", layout: AwakeCells, *cells: Tensor, function: Callable[..., Any]) -> Any:
    given, sensed = [part.detach() for part in cells], 3 + networks.actor.architecture.front_senses * FRONT_SENSES
    percepts = _as_percepts(layout, *given[:sensed])
    return function(networks, percepts, *given[sensed:], settings=networks.settings.unbind())


class Networks(nn.Module):
    """The actor and the critic as one module, so that one fused call serves both."""

    def __init__(self, actor: LearnedPolicy, critic: FrontCritic) -> None:
        super().__init__()
        self.actor, self.critic = actor, critic
        # As weights and not as constants, so that one kernel serves every scenario.
        self.settings = nn.Parameter(torch.zeros(2, **FLOAT32_CPU), requires_grad=False)

    def perceive(self, observations: Tensor) -> Percepts:
        if observations.requires_grad or not observations.is_cpu or not (fused := fuse(self.actor)):
            return self.actor.perceive(observations.unbind(1))
        layout = self.actor.find(observations.numpy())
        with torch.no_grad():
            return _as_percepts(layout, *fused(_look, layout, observations, threads=available_threads()))

    @torch.no_grad()
    def open_front(self, layout: AwakeCells, observations: Tensor) -> Tensor:
        if isinstance(layout, FoundCells) and (fused := fuse(self.actor)):
            return fused(_open_front, layout, observations, threads=available_threads())[0]
        return _open_front(self.actor, layout, observations)[0]

    def run(
        self, function: Callable[..., Any], percepts: Percepts, *cells: Tensor, settings: tuple[float, float]
    ) -> tuple[Tensor, ...]:
        """`function(self, percepts, *cells, settings=...)`. The settings are `NcaPolicy`'s `drops` and `front_cost`."""
        if not (isinstance(percepts.layout, FoundCells) and (fused := fuse(self))):
            return function(self, percepts, *cells, settings=percepts.senses.new_tensor(settings))
        self.settings.numpy()[:] = settings
        given = *_as_cells(percepts), *cells
        return fused(_of_cells, percepts.layout, *given, threads=available_threads(), function=function)

    def values(self, percepts: Percepts, settings: Any) -> tuple[Tensor]:
        """One for each cell. Their sum is the map's."""
        return (-settings[1] * self.critic(percepts),)

    def assess(self, percepts: Percepts, settings: Any) -> tuple[Tensor, ...]:
        """For each cell: its value, the logit of its risk, and its `Coins`. The cells begin the tick blank."""
        layout, actor = percepts.layout, self.actor
        cells = actor.update(percepts, layout.blank(actor.channels))
        coins = Coins.of(layout, actor.requests(layout, cells, settings[0], softened=True), settings[0])
        requests = actor.requests(layout, cells, settings[0])
        return *self.values(percepts, settings), actor.logit(cells[:, RISK]), *coins._replace(requests=requests)

"""How the NCA explores: each awake cell asks for a full dose, or for nothing."""

from typing import Any, Self

import torch
from stable_baselines3.common.distributions import Distribution
from torch import Tensor

from firegym.backends.torch.neighbours import pick
from firegym_agents.perception import AwakeCells

_LEAST_ASKING = 0.07  # the share of the awake cells that should ask, while that is fewer than `drops`
_SILENCE, _SHORTFALL = 0.05, 15.0  # weights beside the entropy's


def at_cells(layout: AwakeCells, plane: Tensor) -> Tensor:
    """(B, H, W) or (B, H·W) to (M,)."""
    return pick(plane, layout.indices)


def sum_by_grid(layout: AwakeCells, cells: Tensor) -> Tensor:
    """(M, ...) to (B, ...)."""
    return cells.new_zeros(layout.shape[0], *cells.shape[1:]).index_add(0, layout.grids, cells)


def _short_of_certain(chances: Tensor) -> Tensor:
    return chances.clamp(1e-7, 1 - 1e-6)


class CellDrops(Distribution):
    """A coin for each awake cell, weighted by its request. Sleeping cells add nothing to a log-probability.

    Chances are scaled down in proportion until `drops` cells of a map are expected to ask, as the env scales
    requests down to its supply. Where too few would ask, the odds are raised by that shortfall, so exploring never
    stops. A cell thus gains only what others lose, and PPO learns a ranking.
    """

    def __init__(self, drops: float) -> None:
        super().__init__()
        self.drops = drops

    def proba_distribution_net(self, *args: Any, **kwargs: Any) -> Any:
        raise TypeError("CellDrops has no layers of its own: the NCA writes the requests")

    def proba_distribution(self, layout: AwakeCells, requests: Tensor) -> Self:
        self.layout, self.requests = layout, requests
        asked, awake = sum_by_grid(layout, torch.stack([requests, torch.ones_like(requests)], 1)).unbind(1)
        granted = self.drops / asked.clamp(min=self.drops)
        chances = _short_of_certain(requests * granted.index_select(0, layout.grids))
        wanted = (_LEAST_ASKING * awake).clamp(max=self.drops)
        self.shortfall = (wanted / (asked + 1e-9)).clamp(min=1).index_select(0, layout.grids)
        odds = self.shortfall * chances / (1 - chances)
        self.chances = _short_of_certain(odds / (1 + odds))
        return self

    def cell_log_prob(self, asked: Tensor) -> Tensor:
        """For each awake cell, given whether it asked."""
        return torch.where(asked > 0.5, self.chances, 1 - self.chances).log()

    def cell_entropy(self) -> Tensor:
        return -(self.chances * self.chances.log() + (1 - self.chances) * (-self.chances).log1p())

    def cell_bonus(self) -> Tensor:
        """What PPO is paid in the entropy's place.

        Entropy alone lets cells fall silent for good, since its gradient vanishes with the chance. A policy then stops
        the head of a fire, and leaves the back burning and the supply unused. Both further terms keep their pull.
        """
        return self.cell_entropy() + _SILENCE * self.chances.log() - _SHORTFALL * self.shortfall.log().square()

    def log_prob(self, actions: Tensor) -> Tensor:
        return sum_by_grid(self.layout, self.cell_log_prob(at_cells(self.layout, actions)))

    def entropy(self) -> Tensor:
        return sum_by_grid(self.layout, self.cell_entropy())

    def sample(self) -> Tensor:
        return self.layout.put(torch.bernoulli(self.chances)[:, None])[:, 0]

    def mode(self) -> Tensor:
        """The deterministic action is the requests themselves, which the env turns into the coins' mean dose."""
        return self.layout.put(self.requests[:, None])[:, 0]

    def actions_from_params(self, layout: AwakeCells, requests: Tensor, deterministic: bool = False) -> Tensor:
        return self.proba_distribution(layout, requests).get_actions(deterministic)

    def log_prob_from_params(self, layout: AwakeCells, requests: Tensor) -> tuple[Tensor, Tensor]:
        actions = self.actions_from_params(layout, requests)
        return actions, self.log_prob(actions)

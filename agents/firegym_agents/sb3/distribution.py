"""How the NCA explores: each awake cell asks for a full dose, or for nothing."""

from typing import Any, NamedTuple, Self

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


def has_asked(actions: Tensor) -> Tensor:
    return (actions > 0.5).to(actions.dtype)


def _short_of_certain(chances: Tensor) -> Tensor:
    return chances.clamp(1e-7, 1 - 1e-6)


class Coins(NamedTuple):
    """A coin for each awake cell, weighted by its request.

    Chances are scaled down in proportion until `drops` cells of a map are expected to ask, as the env scales
    requests down to its supply. Where too few would ask, the odds are raised by that shortfall, so exploring never
    stops. A cell thus gains only what others lose, and PPO learns a ranking.
    """

    requests: Tensor
    chances: Tensor
    shortfall: Tensor

    @classmethod
    def of(cls, layout: AwakeCells, requests: Tensor, drops: Any) -> "Coins":
        asked, awake = layout.grid_sum(torch.stack([requests, torch.ones_like(requests)], 1)).unbind(1)
        chances = _short_of_certain(requests * layout.spread(drops / asked.clamp(min=drops)))
        wanted = (_LEAST_ASKING * awake).clamp(max=drops)
        shortfall = layout.spread((wanted / (asked + 1e-9)).clamp(min=1))
        odds = shortfall * chances / (1 - chances)
        return cls(requests, _short_of_certain(odds / (1 + odds)), shortfall)

    def log_prob(self, asked: Tensor) -> Tensor:
        """`asked` is 1 for the cells that did, and otherwise 0."""
        return (asked * self.chances + (1 - asked) * (1 - self.chances)).log()

    def entropy(self) -> Tensor:
        return -(self.chances * self.chances.log() + (1 - self.chances) * (-self.chances).log1p())

    def bonus(self) -> Tensor:
        """What PPO is paid in the entropy's place.

        Entropy alone lets cells fall silent for good, since its gradient vanishes with the chance. A policy then stops
        the head of a fire, and leaves the back burning and the supply unused. Both further terms keep their pull.
        """
        return self.entropy() + _SILENCE * self.chances.log() - _SHORTFALL * self.shortfall.log().square()


class CellDrops(Distribution):
    """The `Coins` of a batch of maps, for SB3. Sleeping cells add nothing to a log-probability."""

    def proba_distribution_net(self, *args: Any, **kwargs: Any) -> Any:
        raise TypeError("CellDrops has no layers of its own: the NCA writes the requests")

    def proba_distribution(self, layout: AwakeCells, coins: Coins) -> Self:
        self.layout, self.coins = layout, coins
        return self

    def log_prob(self, actions: Tensor) -> Tensor:
        return self.layout.grid_sum(self.coins.log_prob(has_asked(at_cells(self.layout, actions))))

    def entropy(self) -> Tensor:
        return self.layout.grid_sum(self.coins.entropy())

    def sample(self) -> Tensor:
        return self.layout.put(torch.bernoulli(self.coins.chances)[:, None])[:, 0]

    def mode(self) -> Tensor:
        """The deterministic action is the requests themselves, which the env turns into the coins' mean dose."""
        return self.layout.put(self.coins.requests[:, None])[:, 0]

    def actions_from_params(self, layout: AwakeCells, coins: Coins, deterministic: bool = False) -> Tensor:
        return self.proba_distribution(layout, coins).get_actions(deterministic)

    def log_prob_from_params(self, layout: AwakeCells, coins: Coins) -> tuple[Tensor, Tensor]:
        actions = self.actions_from_params(layout, coins)
        return actions, self.log_prob(actions)

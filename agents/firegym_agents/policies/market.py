"""Hand the supply to the cells that bid most. The rule is fixed, and has no weights.

A cell names an amount and a bid, and gets `amount × sigmoid(bid - price)`. The price is one number for the map, at
which these sum to the supply, or zero if they sum to less.
"""

from typing import Any

from torch import Tensor

from firegym_agents.perception import AwakeCells

HIGHEST_BID = 16.0
_HIGHEST_PRICE, _HALVINGS = HIGHEST_BID + 5, 6  # at that price no cell gets anything
_FAINTEST = 0.01  # taken off every request, so that a cell far below the price asks for exactly nothing


def _asked(above_price: Tensor) -> Tensor:
    return ((1 + _FAINTEST) * above_price.sigmoid() - _FAINTEST).relu()


def clear(layout: AwakeCells, bids: Tensor, amounts: Tensor, slots: Tensor) -> tuple[Tensor, Tensor]:
    """The cells' requests (M,) and the prices (B,). `slots` are the full requests that each map's supply fills."""
    slots, fixed, held = slots.detach(), bids.detach(), amounts.detach()
    price: Any = _HIGHEST_PRICE / 2
    for halving in range(_HALVINGS):
        excess = layout.grid_sum(held * _asked(fixed - (layout.spread(price) if halving else price))) - slots
        price = price + _HIGHEST_PRICE / 2 ** (halving + 2) * (1e3 * excess).clamp(-1, 1)
    # One step of Newton's method ends the search. Its gradient is that of the exact price.
    asked = _asked(bids - layout.spread(price))
    each = (asked + (1e4 * asked).clamp(max=_FAINTEST)) * (1 - asked) / (1 + _FAINTEST)
    slope = layout.grid_sum(amounts * each).detach() + 2e-3
    price = (price + (layout.grid_sum(amounts * asked) - slots) / slope).relu()
    return amounts * _asked(bids - layout.spread(price)), price

"""Hand the supply to the cells that bid most. The rule is fixed, and has no weights.

A cell names an amount and a bid, and gets `amount × sigmoid(bid - price)`. The price is one number for the map, at
which these sum to the supply, or zero if they sum to less.
"""

import math
from typing import Any

from torch import Tensor

from firegym_agents.perception import AwakeCells

_OUT_OF_REACH, _NEAR_ENOUGH = 5.0, 0.4  # at this far above every bid no cell gets anything; the bisection's last step
_FAINTEST = 0.01  # taken off every request, so that a cell far below the price asks for exactly nothing


def _asked(above_price: Tensor) -> Tensor:
    return ((1 + _FAINTEST) * above_price.sigmoid() - _FAINTEST).relu()


def clear(layout: AwakeCells, bids: Tensor, amounts: Tensor, slots: Tensor, top_bid: float) -> tuple[Tensor, Tensor]:
    """The cells' requests (M,) and the prices (B,). `slots` are the full requests that each map's supply fills."""
    slots, fixed, held = slots.detach(), bids.detach(), amounts.detach()
    highest = top_bid + _OUT_OF_REACH
    price: Any = highest / 2
    for halving in range(math.ceil(math.log2(highest / _NEAR_ENOUGH))):
        excess = layout.grid_sum(held * _asked(fixed - (layout.spread(price) if halving else price))) - slots
        price = price + highest / 2 ** (halving + 2) * (1e3 * excess).clamp(-1, 1)
    # One step of Newton's method ends the search. Its gradient is that of the exact price.
    asked = _asked(bids - layout.spread(price))
    each = (asked + (1e4 * asked).clamp(max=_FAINTEST)) * (1 - asked) / (1 + _FAINTEST)
    slope = layout.grid_sum(amounts * each).detach() + 2e-3
    price = (price + (layout.grid_sum(amounts * asked) - slots) / slope).relu()
    return amounts * _asked(bids - layout.spread(price)), price

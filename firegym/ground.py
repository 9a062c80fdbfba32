"""Fill a fire's ground planes: from a landscape, or with generated patches of fuel, hills, lakes, rock and a hamlet."""

import math

import numpy as np

from firegym.chance import Stream, below, uniform
from firegym.fires import FUEL_ROW, SLOPE_EAST, SLOPE_NORTH, WETNESS, WORTH
from firegym.jit import compiled, inlined
from firegym.lanes import LANES, load, spread_over_lanes, store
from firegym.ops import Field, positive, smaller, where
from firegym.rothermel import FUEL_ROWS

CELL_SIZE = 30.0  # m
_HAMLET_VALUE = 8.0  # against 1 for wildland
_WAVES = 8  # in each random field


@compiled
def copy_ground(
    cells: np.ndarray,
    height: int,
    width: int,
    top: int,
    left: int,
    fuel: np.ndarray,
    wetness: np.ndarray,
    slope: np.ndarray,
    value: np.ndarray,
) -> None:
    """Fill the ground planes from a window of a landscape's layers."""
    for row in range(height):
        for col in range(width):
            r, c, y, x = np.uintp(row + 1), np.uintp(col + LANES), np.uintp(top + row), np.uintp(left + col)
            cells[FUEL_ROW, r, c] = FUEL_ROWS[np.uintp(fuel[y, x])]
            cells[WETNESS, r, c] = 1 if fuel[y, x] == 98 else wetness[y, x]  # 98 is open water
            cells[SLOPE_EAST, r, c], cells[SLOPE_NORTH, r, c] = slope[0, y, x], slope[1, y, x]
            cells[WORTH, r, c] = value[y, x]


@compiled
def _waves(stream: Stream, shortest: float, longest: float, height: int, width: int) -> tuple[np.ndarray, np.ndarray]:
    """A smooth random field of unit variance, as a sum of plane waves with lengths in cells.

    A plane wave is two products of a wave down the rows and a wave across the columns. Returns those factors.
    """
    down, across = np.empty((height, 2 * _WAVES), np.float32), np.empty((2 * _WAVES, width), np.float32)
    for wave in range(_WAVES):
        number = 2 * math.pi / (shortest * (longest / shortest) ** uniform(stream, 0.0, 1.0))
        bearing, phase = uniform(stream, 0.0, 2 * math.pi), uniform(stream, 0.0, 2 * math.pi)
        row_turn, col_turn = number * math.sin(bearing), number * math.cos(bearing)
        point, turn = complex(math.cos(phase), math.sin(phase)), complex(math.cos(row_turn), math.sin(row_turn))
        for row in range(height):
            down[row, 2 * wave], down[row, 2 * wave + 1] = point.real, -point.imag
            point *= turn
        point, turn = complex(math.sqrt(2 / _WAVES), 0.0), complex(math.cos(col_turn), math.sin(col_turn))
        for col in range(width):
            across[2 * wave, col], across[2 * wave + 1, col] = point.real, point.imag
            point *= turn
    return down, across


@compiled
def _field(stream: Stream, shortest: float, longest: float, height: int, width: int) -> np.ndarray:
    down, across = _waves(stream, shortest, longest, height, width)
    field = np.empty((height, width), np.float32)
    for row in range(height):
        for col in range(0, width, LANES):
            value = spread_over_lanes(0.0)
            for term in range(2 * _WAVES):
                value = value + load(across, term * width + col) * down[row, term]
            store(field, row * width + col, value)
    return field


@compiled
def _similar_fuel(stream: Stream, rates: np.ndarray, main: int, slowest: float, fastest: float) -> int:
    """A fuel whose head rate is between these multiples of the main fuel's, or else the main fuel."""
    for _ in range(40):
        fuel = below(stream, len(rates))
        if slowest * rates[main] <= rates[fuel] <= fastest * rates[main]:
            return fuel
    return main


@inlined
def _above(field: Field, level: float, then: float, otherwise: Field) -> Field:
    return where(field > level, then, otherwise)


@compiled
def build_town(cells: np.ndarray, height: int, width: int, row: float, col: float, radius: float, value: float) -> None:
    for r in range(max(int(row - radius), 0), min(int(row + radius) + 1, height)):
        for c in range(max(int(col - radius), 0), min(int(col + radius) + 1, width)):
            if (r - row) ** 2 + (c - col) ** 2 <= radius**2 and cells[FUEL_ROW, r + 1, c + LANES] > 0:
                cells[WORTH, r + 1, c + LANES] = value


@compiled
def generate(stream: Stream, cells: np.ndarray, height: int, width: int, table: np.ndarray, wind: float) -> None:
    """Fill the ground planes. Fuels differ a hundredfold in speed, so the mix is chosen by rate in this weather."""
    rates = np.empty(table.shape[1])
    for fuel in range(len(rates)):
        rates[fuel] = table[0, fuel] * (1 + math.exp(table[1, fuel]) * wind ** table[2, fuel])
    main = 1 + below(stream, len(rates) - 1)
    second, third = _similar_fuel(stream, rates, main, 0.6, 1.0), _similar_fuel(stream, rates, main, 0.8, 1.3)
    slow = _similar_fuel(stream, rates, main, 0.15, 0.5)

    _, rows, stride = cells.shape
    plane, wide = rows * stride, stride - LANES
    hills = _field(stream, 24.0, 96.0, height + 2, stride)
    cover, lowland = _field(stream, 14.0, 60.0, height, wide), _field(stream, 18.0, 80.0, height, wide)
    relief = uniform(stream, 0.1, 0.9)  # gives typical slopes from 3% to 30%
    shore, crag = uniform(stream, 1.5, 2.3), uniform(stream, 1.5, 2.3)  # each covers from 1% to 7% of the map
    for row in range(height):
        for col in range(0, wide, LANES):
            at, hill = (row + 1) * stride + LANES + col, (row + 1) * stride + col + 1
            patch, low = load(cover, row * wide + col), load(lowland, row * wide + col)
            kind = _above(patch, 0.7, third, _above(patch, -0.3, main, _above(patch, -1.1, second, slow)))
            store(cells, FUEL_ROW * plane + at, _above(low, shore, 0, _above(0 - low, crag, 0, kind)))
            damp_banks = smaller(positive(low - (shore - 0.5)), 0.5)
            store(cells, WETNESS * plane + at, _above(low, shore, 1, damp_banks))
            store(cells, SLOPE_EAST * plane + at, (load(hills, hill + 1) - load(hills, hill - 1)) * relief)
            store(cells, SLOPE_NORTH * plane + at, (load(hills, hill - stride) - load(hills, hill + stride)) * relief)
            store(cells, WORTH * plane + at, spread_over_lanes(1.0))
        for channel in range(WORTH, len(cells)):
            for col in range(LANES + width, stride):
                cells[channel, row + 1, col] = 0
    build_town(cells, height, width, uniform(stream, 0.0, height), uniform(stream, 0.0, width), 2.5, _HAMLET_VALUE)

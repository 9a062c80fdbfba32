"""Keep track of the runs of eight cells that lie near heat, so that a tick's work follows the fire.

There is a mark for each run, in rows with a margin all round. `span` holds the first and the last that may be set. A
listed run is its row times `ROW` plus its first column. These functions take pointers, and check no bounds.
"""

from typing import Any

from firegym.backends.numba.jit import inlined
from firegym.backends.numba.vectors import LANES

ROW = 2**16


@inlined
def _marks_in_row(width: int) -> int:
    return (width + LANES - 1) // LANES + 2


def count_marks(height: int, width: int) -> int:
    """In whole 64-bit words."""
    return ((height + 2) * _marks_in_row(width) // 8 + 1) * 8


@inlined
def _mark_if_hot(marks: Any, span: Any, heat: Any, row: int, col: int, width: int) -> None:
    at, last, hot = row * width + col, min(LANES, width - col) - 1, False
    for lane in range(LANES):
        hot |= heat[at + min(lane, last)] > 0
    if hot:
        stride = _marks_in_row(width)
        own, west, east = (row + 1) * stride + col // LANES + 1, heat[at] > 0, heat[at + last] > 0
        for step in range(-1, 2):
            marks[own + step * stride - 1] |= west
            marks[own + step * stride] = 1
            marks[own + step * stride + 1] |= east
        span[0], span[1] = min(span[0], own - stride - 1), max(span[1], own + stride + 1)


def mark_all(marks: Any, span: Any, heat: Any, height: int, width: int) -> None:
    """Search the whole map for heat."""
    for row in range(height):
        hot = False
        for col in range(width):
            hot |= heat[row * width + col] > 0
        for col in range(0, width if hot else 0, LANES):
            _mark_if_hot(marks, span, heat, row, col, width)


def mark_runs(marks: Any, span: Any, heat: Any, runs: Any, count: int, width: int) -> None:
    for n in range(count):
        _mark_if_hot(marks, span, heat, runs[n] // ROW, runs[n] % ROW, width)


def take_runs(marks: Any, words: Any, span: Any, height: int, width: int, runs: Any) -> int:
    """List the marked runs, clear their marks, and return how many there are. `words` are the marks, eight at once."""
    stride, count = _marks_in_row(width), 0
    for word in range(span[0] // 8, span[1] // 8 + 1):
        if words[word]:
            row, place = divmod(word * 8, stride)
            for mark in range(word * 8, word * 8 + 8):
                runs[count] = (row - 1) * ROW + (place - 1) * LANES
                count += marks[mark] & (row >= 1) & (row <= height) & (place >= 1) & (place < stride - 1)
                place += 1
                if place == stride:
                    row, place = row + 1, 0
            words[word] = 0
    span[0], span[1] = span[1], 0
    return count

"""Move numbers between a block's slots and the arrays.

Awake cells lie in stretches along the rows, and so do their neighbours. So a block's lanes fall into a few segments,
each of which is one piece of an array, and is moved as a vector.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import groupby
from typing import Any, Literal, NamedTuple

from llvmlite import ir
from numba.core import cgutils

from firegym.backends.numba.tracing import call_llvm
from firegym.backends.numba.vectors import FLOAT, INDEX, INT, lanes_within, load, splat, store
from firegym_agents.fused.code import BLOCK, add_lanes, at, call, constants, loop
from firegym_agents.fused.graph import OF_MAP, OWN_CELL, Column
from firegym_agents.fused.schedule import Move

# "get" gives zeros where there is no cell. "set" adds only to a map's total. "add" is the derivative of "get", and adds
# zeros to as many as `BLOCK` floats on either side, which must exist and belong to no other thread.
Kind = Literal["get", "set", "add"]
_START, _ZEROS, _BITS = INDEX(0), ir.VectorType(FLOAT, BLOCK)(0.0), ir.IntType(BLOCK)


class Block(NamedTuple):
    """Up to `BLOCK` cells of one map."""

    first: Any  # among the map's
    cells: Any
    index: Any  # the map's part of `FoundCells.index`
    stride: Any  # from one of its rows to the next
    numbers: Mapping[Column, int]  # each column's place in a list of their addresses


def move(builder: Any, kind: Kind, moves: Sequence[Move], slots: Any, columns: Any, block: Block) -> None:
    for place, group in groupby(sorted(moves, key=lambda move: move.place), lambda move: move.place):
        pairs = [number for move in group for number in (BLOCK * move.slot, block.numbers[move.column])]
        shared = slots, columns, constants(builder, pairs), INDEX(len(pairs))
        if place == OF_MAP:
            call(builder, f"{kind}.map", partial(_of_map, kind), *shared, block.cells)
            continue
        whole = builder.icmp_signed("==", block.cells, INDEX(BLOCK)) if place == OWN_CELL else cgutils.false_bit
        with builder.if_else(whole) as (in_a_row, in_segments):
            with in_a_row:
                call(builder, f"{kind}.row", partial(_segment, kind, None), *shared, block.first)
            with in_segments:
                row = at(builder, block.index, (block.stride, place), block.first)
                call(builder, f"{kind}.segments", partial(_segments, kind), *shared, block.cells, row)


def repeat_first(builder: Any, slots: Any, moves: Sequence[Move], cells: Any) -> None:
    """Lanes past a map's last cell take a real cell's values, so that they make no NaN of their own."""

    def body(builder: Any, slots: Any, listed: Any, length: Any, cells: Any) -> None:
        real = lanes_within(builder, _START, cells, BLOCK)
        with loop(builder, 0, length) as n:
            slot = at(builder, slots, builder.load(at(builder, listed, n)))
            first = splat(builder, builder.load(slot), BLOCK)
            store(builder, slot, _START, builder.select(real, load(builder, slot, _START, BLOCK), first))

    if moves:
        with builder.if_then(builder.icmp_signed("<", cells, INDEX(BLOCK))):
            listed = constants(builder, [BLOCK * move.slot for move in moves])
            call(builder, "repeat", body, slots, listed, INDEX(len(moves)), cells)


@contextmanager
def _each_pair(builder: Any, slots: Any, columns: Any, pairs: Any, length: Any) -> Iterator[tuple[Any, Any]]:
    with loop(builder, 0, length, 2) as n:
        slot, column = (builder.load(at(builder, pairs, n, half)) for half in (0, 1))
        yield at(builder, slots, slot), builder.load(at(builder, columns, column))


def _of_map(kind: Kind, builder: Any, slots: Any, columns: Any, pairs: Any, length: Any, cells: Any) -> None:
    real = lanes_within(builder, _START, cells, BLOCK)
    with _each_pair(builder, slots, columns, pairs, length) as (slot, column):
        if kind == "get":
            store(builder, slot, _START, builder.select(real, splat(builder, builder.load(column), BLOCK), _ZEROS))
        else:
            add_lanes(builder, column, builder.select(real, load(builder, slot, _START, BLOCK), _ZEROS))


def _segment(kind: Kind, mask: Any, builder: Any, *arguments: Any, joins: bool = False) -> None:
    """The last argument is where in the columns lane 0 would lie. A "get" that `joins` keeps the other lanes."""
    *listed, offset = arguments
    with _each_pair(builder, *listed) as (slot, column):
        held = load(builder, slot, _START, BLOCK)
        if kind == "get":
            found = load(builder, column, offset, BLOCK, mask)
            store(builder, slot, _START, builder.select(mask, found, held) if joins else found)
        elif kind == "set":
            store(builder, column, offset, held, mask)
        else:
            held = held if mask is None else builder.select(mask, held, _ZEROS)
            store(builder, column, offset, builder.fadd(load(builder, column, offset, BLOCK), held))


def _segments(kind: Kind, builder: Any, *arguments: Any) -> None:
    *listed, cells, row = arguments
    ints = ir.VectorType(INT, BLOCK)
    wanted = load(builder, row, _START, BLOCK)
    offsets = builder.sub(wanted, ints([INT(lane) for lane in range(BLOCK)]))
    exists = builder.and_(lanes_within(builder, _START, cells, BLOCK), builder.icmp_signed(">=", wanted, ints(0)))
    left = cgutils.alloca_once_value(builder, builder.bitcast(exists, _BITS))

    def next_segment(joins: bool) -> None:
        lanes = builder.load(left)
        lane = builder.urem(call_llvm(builder, f"llvm.cttz.i{BLOCK}", _BITS, lanes, cgutils.false_bit), _BITS(BLOCK))
        offset = builder.sub(builder.load(at(builder, row, builder.zext(lane, INDEX))), builder.zext(lane, INT))
        mask = builder.and_(exists, builder.icmp_signed("==", offsets, splat(builder, offset, BLOCK)))
        _segment(kind, mask, builder, *listed, builder.sext(offset, INDEX), joins=joins)
        builder.store(builder.and_(lanes, builder.not_(builder.bitcast(mask, _BITS))), left)

    if kind == "get":
        next_segment(joins=False)
    test, again, done = (builder.append_basic_block() for _ in range(3))
    builder.branch(test)
    builder.position_at_end(test)
    builder.cbranch(builder.icmp_unsigned("!=", builder.load(left), _BITS(0)), again, done)
    builder.position_at_end(again)
    next_segment(joins=True)
    builder.branch(test)
    builder.position_at_end(done)

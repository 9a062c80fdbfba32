"""Cut a graph into phases. A phase takes a block of a map's cells at a time, and works in numbered slots of scratch.

It reads what it needs, runs stretches of plain arithmetic with matrix products between them, and writes its results.
A phase ends where cells need their neighbours' results, or a sum over the map.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from firegym_agents.fused.graph import OF_MAP, OWN_CELL, OWN_SQUARE, Column, Node, Number, spread

KEPT_CELLS, KEPT_MAPS = 1, 2  # the arrays in which a phase leaves numbers for later ones


class Move(NamedTuple):
    slot: int
    column: Column
    place: int
    differentiable: bool


class Product(NamedTuple):
    inputs: range  # slots
    outputs: range
    weight: int
    bias: int | None
    differentiable: bool  # any of its inputs


# ("load", slot, differentiable), ("constant", number), ("store", slot, line, differentiable) or (operation, *lines).
Arithmetic = list[tuple[Any, ...]]


class Phase(NamedTuple):
    per_map: bool
    reads: list[Move]
    steps: list[Arithmetic | Product]
    writes: list[Move]
    slots: int


class Schedule(NamedTuple):
    phases: list[Phase]
    kept: tuple[int, int]  # channels of KEPT_CELLS and KEPT_MAPS
    places: list[int]  # of each result


def _place(number: Number) -> int:
    if isinstance(number, Node) and number.operation == "put":
        return OWN_SQUARE
    return OF_MAP if isinstance(number, Node) and number.phase % 2 == 0 else OWN_CELL


def schedule(results: Sequence[Sequence[Number]], first_array: int) -> Schedule:
    """`results` are the channels of the arrays from `first_array` on."""
    planner, places = _Planner(), [_place(channels[0]) for channels in results]
    for array, (channels, place) in enumerate(zip(results, places, strict=True), first_array):
        for channel, number in enumerate(channels):
            assert _place(number) == place, "a result mixes the numbers of cells, grids and maps"
            node: Any = spread(number) if place == OWN_CELL else number
            node = node.inputs[0] if place == OWN_SQUARE else node
            planner.wanted[node.phase].append((node, Column(array, channel), place))
    # Backwards, since a phase asks earlier ones to keep what it needs.
    phases = [planner.plan(phase) for phase in range(max(planner.wanted), -1, -1) if phase in planner.wanted]
    return Schedule(phases[::-1], (len(planner.kept[KEPT_CELLS]), len(planner.kept[KEPT_MAPS])), places)


class _Planner:
    def __init__(self) -> None:
        self.wanted: dict[int, list[tuple[Node, Column, int]]] = defaultdict(list)
        self.kept: dict[int, dict[Node, Column]] = {KEPT_CELLS: {}, KEPT_MAPS: {}}

    def plan(self, phase: int) -> Phase:
        self.phase, self.slots = phase, 0
        self.reads: dict[tuple[Column, int], Move] = {}
        self.products: dict[Node, range] = {}
        self.steps: list[Arithmetic | Product] = []
        self.used: set[int] = set()  # the slots that gradients come back to
        wanted = self.wanted[phase]
        slots = self._stored([node for node, _, _ in wanted])
        writes = [Move(slot, *to, node.differentiable) for slot, (node, *to) in zip(slots, wanted, strict=True)]  # type: ignore[arg-type,call-arg]
        reads = [move._replace(differentiable=move.slot in self.used) for move in self.reads.values()]
        return Phase(phase % 2 == 0, reads, self.steps, writes, self.slots)

    def _new(self, count: int) -> range:
        self.slots += count
        return range(self.slots - count, self.slots)

    def _keep(self, node: Node, place: int) -> Column:
        array = KEPT_MAPS if place == OF_MAP else KEPT_CELLS
        if node not in (kept := self.kept[array]):
            kept[node] = Column(array, len(kept))
            self.wanted[node.phase].append((node, kept[node], place))
        return kept[node]

    def _source(self, node: Any) -> tuple[Column, int] | None:
        """Where the number is read from, unless this phase works it out."""
        if node.operation == "read":
            return node.detail
        if node.operation == "neighbour":
            return self._keep(node.inputs[0], OWN_CELL), node.detail
        if node.operation == "total":
            return self._keep(node.inputs[0], OF_MAP), OF_MAP
        if node.phase < self.phase and node.operation != "detach":
            return self._keep(node, _place(node)), _place(node)
        return None

    def _slot(self, node: Any) -> int | None:
        """Where the number lies, if no arithmetic is needed for it."""
        if source := self._source(node):
            if source not in self.reads:
                self.reads[source] = Move(self._new(1)[0], *source, False)
            return self.reads[source].slot
        if node.operation != "row":
            return None
        if (whole := node.inputs[0]) not in self.products:
            (rows, *weights), inputs = whole.detail, self._stored(whole.inputs)
            self.products[whole] = self._new(rows)
            differentiable = any(isinstance(given, Node) and given.differentiable for given in whole.inputs)
            self.steps.append(Product(inputs, self.products[whole], *weights, differentiable))  # type: ignore[call-arg]
        return self.products[whole][node.detail]

    def _stored(self, numbers: Sequence[Number]) -> range:
        """Add the steps that put these numbers into a row of slots."""
        code: Arithmetic = []
        lines: dict[tuple[Number, bool], int] = {}

        def line(number: Number, live: bool) -> int:
            """A gradient comes back only along a `live` path."""
            live = live and isinstance(number, Node) and number.differentiable
            if (number, live) not in lines:
                if not isinstance(number, Node):
                    code.append(("constant", number))
                elif (slot := self._slot(number)) is not None:
                    code.append(("load", slot, live))
                    self.used |= {slot} if live else set()
                else:
                    code.append((number.operation, *[line(given, live) for given in number.inputs]))
                lines[number, live] = len(code) - 1
            return lines[number, live]

        slots = self._new(len(numbers))
        for slot, number in zip(slots, numbers, strict=True):
            code.append(("store", slot, line(number, True), isinstance(number, Node) and number.differentiable))
        self.steps.append(code)
        return slots

"""Turn seeds and reset options into episodes, the same ones for every front end."""

from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from typing import Any

import numpy as np
from gymnasium.utils import seeding

from firegym.deal import Recipe, deal
from firegym.fires import Fires
from firegym.ground import CELL_SIZE
from firegym.inputs.landscape import Landscape
from firegym.inputs.weather import on_grid, weather_spells
from firegym.rothermel import fuel_table
from firegym.scenario import Scenario, check_fits, check_number
from firegym.threads import in_parts, threads_worth_waking

MAX_CELLS = 2**28  # over a whole batch; the planes then take about 20 GB
MAX_ENVS = 2**20  # the smallest takes 13 kB
MAX_SPELLS = 2**24  # of weather, over a whole batch; each takes 1.3 kB

# Seeded generators draw keys below this, and numbered fires lie above it, so no training run can meet one.
_NUMBERED = 2**63
_STEPS_A_DEAL = 8  # at least this many steps could be made in the time that one deal takes
_NO_CELLS = np.zeros((0, 2), np.int64)


def draw_key(generator: np.random.Generator) -> int:
    return generator.bit_generator.random_raw() % _NUMBERED


def seed_generators(seed: int | Sequence[int | None] | None, generators: list[np.random.Generator], rows: Any) -> None:
    """Reseed `rows` of a batch as Gymnasium does: an int stands for `seed + i`, and None changes nothing."""
    if seed is None:
        return
    seeds = [int(seed) + i for i in range(len(generators))] if isinstance(seed, int | np.integer) else list(seed)
    if len(seeds) != len(generators):
        raise ValueError(f"got {len(seeds)} seeds for {len(generators)} envs")
    for row in rows:
        if (own := seeds[row]) is not None:
            generators[row] = seeding.np_random(int(own))[0]


def ignition_cells(ignition: Any, shape: tuple[int, int]) -> np.ndarray:
    """One (row, col) or several, as an array (count, 2)."""
    try:
        cells = np.atleast_2d(ignition)
    except ValueError:
        cells = np.zeros(0)  # ragged, which the next check reports
    if cells.dtype.kind not in "iu" or cells.ndim != 2 or cells.shape[1] != 2 or not len(cells):
        raise ValueError(f"ignition must be a (row, col) in whole cells, or a list of them, got {ignition!r}")
    if (cells < 0).any() or (cells >= shape).any():
        raise ValueError(f"ignition {ignition!r} lies outside the map of {shape[0]}×{shape[1]} cells")
    return np.ascontiguousarray(cells, np.int64)


@cache
def _generated_weather() -> tuple[np.ndarray, np.ndarray]:
    moistures = [(dead, live) for dead in (0.04, 0.06, 0.08) for live in (0.3, 0.6, 0.9)]
    return np.zeros((0, 5)), np.stack([fuel_table(*moisture) for moisture in moistures])


def _given_weather(weather: Any) -> tuple[np.ndarray, np.ndarray]:
    spells = weather_spells(weather)
    return spells, _fuel_tables(spells[:, 3:].tobytes())


@lru_cache(maxsize=2)
def _fuel_tables(moistures: bytes) -> np.ndarray:
    """A year of hourly weather takes seconds, and the trainers make many dealers for it."""
    return np.stack([fuel_table(dead, live) for dead, live in np.frombuffer(moistures).reshape(-1, 2).tolist()])


@lru_cache(maxsize=2)
def _ground(landscape: Landscape | None) -> tuple[tuple[Any, ...], bool]:
    """The recipe's first fields, and whether they hold values at stake of their own."""
    if landscape is None:
        blank = Landscape([[0]])
        return (blank.fuel[:0], blank.wetness, blank.slope, blank.value, CELL_SIZE), False
    layers = landscape.fuel, landscape.wetness, landscape.slope, landscape.value, landscape.cell_size
    return layers, bool((landscape.value != 1).any())


class Dealer:
    """Deals the episodes of one scenario into `Fires`."""

    def __init__(self, scenario: Scenario, threads: int = 1) -> None:
        self.scenario, self.shape, self.threads = scenario, scenario.shape, threads
        given = scenario.weather is not None and not callable(scenario.weather)
        self._weather = _given_weather(scenario.weather) if given else _generated_weather()

    def check_count(self, count: int) -> None:
        check_number("num_envs", count, 1, whole=True)
        count, spells = int(count), len(self._weather[0])  # a NumPy integer could overflow
        if count * self.shape[0] * self.shape[1] > MAX_CELLS:
            raise ValueError(f"{count} envs of {self.shape[0]}×{self.shape[1]} exceed the limit of {MAX_CELLS:,} cells")
        if count > MAX_ENVS:
            raise ValueError(f"{count} envs exceed the limit of {MAX_ENVS:,} in a batch")
        if count * spells > MAX_SPELLS:
            raise ValueError(
                f"{count} envs with {spells} spells of weather each exceed the limit of {MAX_SPELLS:,} spells: "
                "cut the series to the hours that a fire lasts"
            )

    def allocate(self, count: int) -> Fires:
        self.check_count(count)
        return Fires.allocate(count, self.shape)

    def start(self, generators: Sequence[np.random.Generator], options: Mapping[str, Any] | None = None) -> Fires:
        """New fires, one for each generator, as `reset(options=...)` asks for them."""
        options = dict(options or {})
        ignition, numbers = options.pop("ignition", None), options.pop("fire", None)
        if options:
            raise ValueError(f"unknown reset options {sorted(options)}; the options are 'ignition' and 'fire'")
        cells = _NO_CELLS if ignition is None else ignition_cells(ignition, self.shape)
        if numbers is None:
            return self._new([draw_key(generator) for generator in generators], cells)
        if np.ndim(numbers) == 0:
            numbers = [numbers] * len(generators)
        if len(numbers) != len(generators):
            raise ValueError(f"got {len(numbers)} fire numbers for {len(generators)} envs")
        return self.numbered(numbers, cells)

    def numbered(self, numbers: Sequence[int], ignition: np.ndarray = _NO_CELLS) -> Fires:
        """The benchmark fires with these numbers."""
        for number in numbers:
            check_number("the option 'fire'", number, 0, 2**62, whole=True)
        return self._new([_NUMBERED + int(number) for number in numbers], ignition)

    def _new(self, keys: Sequence[int], ignition: np.ndarray) -> Fires:
        return self.deal(self.allocate(len(keys)), np.arange(len(keys)), keys, ignition)

    def deal(self, fires: Fires, rows: np.ndarray, keys: Sequence[int], ignition: np.ndarray = _NO_CELLS) -> Fires:
        """Start the episodes with these keys in `rows`. Returns `fires`, grown if the weather needed more room."""
        numbers = np.array(keys, np.uint64)
        if callable(self.scenario.landscape) or callable(self.scenario.weather):
            for n, key in enumerate(keys):
                fires = self._cook(fires, rows[n : n + 1], numbers[n : n + 1], self._recipe(ignition, key))
            return fires
        return self._cook(fires, rows, numbers, self._recipe(ignition))

    def _recipe(self, ignition: np.ndarray, key: int | None = None) -> Recipe:
        scenario, weather = self.scenario, self._weather
        landscape = scenario.landscape
        if key is not None:
            generator = np.random.default_rng(key)
            if callable(landscape):
                landscape = landscape(generator, self.shape)
                if not isinstance(landscape, Landscape):
                    raise ValueError(f"the landscape function must return a Landscape, got {type(landscape).__name__}")
                check_fits(self.shape, landscape)
            if callable(scenario.weather):
                weather = _given_weather(scenario.weather(generator))
        if isinstance(landscape, Landscape) and landscape.true_north:
            weather = on_grid(weather[0], landscape.true_north), weather[1]
        ground, has_values = _ground(landscape)
        counts = int(scenario.ignitions), int(scenario.head_start)
        numbers = float(scenario.gusts), float(scenario.wind_turn), 0.0 if has_values else float(scenario.town_value)
        return Recipe._make((*ground, *weather, ignition, *counts, *numbers))

    def _cook(self, fires: Fires, rows: np.ndarray, keys: np.ndarray, recipe: Recipe) -> Fires:
        fires = fires.with_spells(len(recipe.spells))
        state, ingredients = tuple(fires), tuple(recipe)
        threads = threads_worth_waking(_STEPS_A_DEAL * len(rows) * self.shape[0] * self.shape[1], self.threads)
        if all(in_parts(lambda part: deal(state, rows[part], keys[part], ingredients), len(rows), threads)):
            return fires
        if len(recipe.ignition_cells):
            raise ValueError(
                f"nothing burns at the ignition {recipe.ignition_cells.tolist()}: no fuel, or it is too wet"
            )
        raise ValueError(
            "no fire can be dealt: the fuel is too wet in this weather, or no burnable ground reaches the map's edge"
        )

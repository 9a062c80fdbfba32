"""Measure fires from `firegym.simulate` against Behave, FlamMap and a level-set solver. The tests use these too."""

import math
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from firegym import Landscape, Weather, load_landscape, simulate
from firegym.physics.fuel_models import CODES
from firegym.physics.rothermel import FUEL_BEDS, FUEL_ROWS, FuelBed, Moisture, calm_rate

CELL = 30.0  # m
HEAD_RUN = 60  # cells that a point fire's head travels
CHAIN_AN_HOUR = 20.1168 / 60  # m/min


class Ellipse(NamedTuple):
    """A fire on even ground, with its ignition at the rear focus."""

    head_rate: float  # m/min
    length_to_breadth: float
    bearing: float  # degrees, where the head goes

    def arrival(self, south: np.ndarray, east: np.ndarray) -> np.ndarray:
        """Minutes to reach the points that lie this many cells from the ignition."""
        eccentricity, angle = math.sqrt(1 - self.length_to_breadth**-2), math.radians(self.bearing)
        ahead = east * math.sin(angle) - south * math.cos(angle)
        return (np.hypot(south, east) - eccentricity * ahead) / (1 - eccentricity) * CELL / self.head_rate


class Comparison(NamedTuple):
    """Arrival times of two fires at the same moment, inf where they have not come."""

    ours: np.ndarray
    reference: np.ndarray

    @property
    def iou(self) -> float:
        ours, reference = np.isfinite(self.ours), np.isfinite(self.reference)
        return float((ours & reference).sum() / (ours | reference).sum())

    @property
    def area_ratio(self) -> float:
        return float(np.isfinite(self.ours).sum() / np.isfinite(self.reference).sum())


def read_table(path: Path) -> np.ndarray:
    return np.genfromtxt(path, delimiter=",", names=True, dtype=None, encoding="ascii")


def plane(fuel: np.ndarray, slope: float = 0.0, uphill: float = 90.0) -> Landscape:
    """Ground that rises by `slope` (rise over run) towards the bearing `uphill`."""
    row, col = np.indices(fuel.shape)
    along = col * math.sin(math.radians(uphill)) - row * math.cos(math.radians(uphill))
    return Landscape(fuel, slope * CELL * along, CELL)


@cache
def calm_rates(dead: float, live: float) -> np.ndarray:
    """In m/min, for each fuel row."""
    moisture = torch.tensor([dead, dead + 0.01, dead + 0.02, live, live + 0.3], dtype=torch.float64)
    return calm_rate(FuelBed(*torch.tensor(FUEL_BEDS).double()), Moisture(*moisture)).numpy()


def behave_ellipse(fuel: int, weather: Weather, slope: float = 0.0, uphill: float = 90.0) -> Ellipse:
    """Behave's ellipse in float64, from the fuel table and without any of the cell rule's code."""
    bed = FuelBed(*FUEL_BEDS[:, int(FUEL_ROWS[fuel])].tolist())
    log_gain, power, slope_gain = bed.log_wind_gain, bed.wind_power, bed.slope_gain
    calm = calm_rates(weather.dead_moisture, weather.live_moisture)[int(FUEL_ROWS[fuel])]
    by_wind = -math.exp(log_gain) * weather.wind_speed**power * np.exp(1j * math.radians(weather.wind_from))
    boost = by_wind + slope_gain * slope**2 * np.exp(1j * math.radians(uphill))
    wind = (abs(boost) / math.exp(log_gain)) ** (1 / power)
    length_to_breadth = 0.936 * math.exp(0.2566 * wind) + 0.461 * math.exp(-0.1548 * wind) - 0.397
    return Ellipse(calm * (1 + abs(boost)), min(max(length_to_breadth, 1), 8), math.degrees(np.angle(boost)))


def line_fire_rate(fuel: int, weather: Weather, slope: float) -> float:
    """The m/min of a straight front that runs east and uphill, between 10 and 30 cells from where it was lit."""
    land = plane(np.full((81, 32), fuel), slope)
    arrival = simulate(land, weather, [(row, 0) for row in range(81)], minutes=1e7)[40]
    return float(20 * CELL / (arrival[30] - arrival[10]))


def point_fire(
    fuel: int,
    weather: Weather,
    slope: float = 0.0,
    uphill: float = 90.0,
    *,
    ellipse: Ellipse | None = None,
    distant_fuel: int | None = None,
) -> tuple[float, Comparison]:
    """Burn for as long as the ellipse's head needs to go HEAD_RUN cells. Return our head rate over its, and both fires.

    `distant_fuel` goes in a corner that the fire does not reach. If it is fast, the ticks are short.
    """
    ellipse = ellipse or behave_ellipse(fuel, weather, slope, uphill)
    middle = HEAD_RUN + 12
    fuels = np.full((2 * middle + 1,) * 2, fuel)
    fuels[:2, :2] = distant_fuel or fuel
    minutes = HEAD_RUN * CELL / ellipse.head_rate
    ours = simulate(plane(fuels, slope, uphill), weather, (middle, middle), minutes)
    south, east = np.indices(fuels.shape) - middle
    reference = ellipse.arrival(south, east)

    # The head is the furthest point of the front. Each burnt cell says how far the front has come by the end.
    angle, burnt = math.radians(ellipse.bearing), np.isfinite(ours)
    ahead = (east * math.sin(angle) - south * math.cos(angle))[burnt]
    front = ahead > ahead.max() - 1
    head = (ahead[front] * minutes / ours[burnt][front]).max() if ahead.max() > 1 else 0.0
    return float(head / HEAD_RUN), Comparison(ours, np.where(reference <= minutes, reference, np.inf))


def behave_rows(shared: Path) -> np.ndarray:
    """The rows of Behave's table that a `Weather` can state. It cannot state the moisture set A82."""
    rows = read_table(shared / "reference/spread_rates.csv")
    return rows[rows["moisture"] != "A82"]


def conditions(row: np.void) -> tuple[int, Weather, float]:
    """The fuel, weather and slope of a row of Behave's table."""
    weather = Weather(float(row["midflame_m_s"]), 270, row["m1h_pct"] / 100, row["herb_pct"] / 100)
    return int(row["fuel_model"]), weather, row["slope_pct"] / 100


def vermont_rates(shared: Path, samples: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The fuel, our head rate and FlamMap's in m/min, for a seeded sample of the cells that burn.

    Each of ours is a line fire on a plane with that cell's fuel and slope. FlamMap had 6/8/10% dead, 75% herb and
    60% woody moisture. The `Weather` with the same 1-hour and herb moisture has 6/7/8% and 105% woody.
    """
    import rasterio

    folder = shared / "landscapes/vermont"
    land = load_landscape(folder / "LC22_F40_230.tif", elevation=folder / "LC20_Elev_220.tif")
    with rasterio.open(shared / "reference/flammap_vermont_ch_per_h.tif") as raster:
        flammap = raster.read(1, masked=True).filled(0).ravel() * CHAIN_AN_HOUR
    fuel, slope = land.fuel.ravel(), np.hypot(*land.slope).ravel()
    cells = np.random.default_rng(0).choice(np.flatnonzero(np.isin(fuel, CODES) & (flammap > 0)), samples, False)
    weather = Weather(0, 0, 0.06, 0.75)
    return fuel[cells], np.array([line_fire_rate(fuel[c], weather, float(slope[c])) for c in cells]), flammap[cells]


def real_fires(shared: Path) -> dict[str, Comparison]:
    """The eight point fires on real terrain, by landscape and number."""
    comparisons = {}
    with np.load(shared / "reference/fires.npz") as references:
        for fire in read_table(shared / "reference/fires.csv"):
            land = load_landscape(shared / "landscapes" / fire["landscape"])
            window = land.window(fire["row0"], fire["col0"], (fire["size"], fire["size"]))
            wind_from = (fire["wind_from"] - window.true_north) % 360  # the references count from the grid's north
            weather = Weather(fire["wind_speed"], wind_from, fire["dead_moisture"], fire["live_moisture"])
            ours = simulate(window, weather, (fire["ignition_row"], fire["ignition_col"]), fire["minutes"])
            name = f"{fire['fire']} ({Path(fire['landscape']).parent})"
            comparisons[name] = Comparison(ours, references[fire["fire"]])
    return comparisons

"""Bring a landscape and a town to protect, train on them, play one fire, and save what burned as a GeoTIFF.

    python examples/own_landscape.py --landscape example_lcp.tif --latitude 46.69 --longitude -114.18 --iterations 500

With no arguments it makes up a landscape, and trains for a few seconds.
"""

from pathlib import Path

import gymnasium as gym
import numpy as np
import rasterio
import tyro

import firegym
from firegym_agents import ScenarioOptions, TrainConfig, evaluate, load, train

SIDE = 32


def made_up_landscape(path: Path) -> Path:
    """Grass and shrubs on LANDFIRE's grid."""
    fuel = np.random.default_rng(0).choice(np.int16([102, 122]), (200, 200))
    corner = rasterio.Affine(30, 0, -1_390_000, 0, -30, 2_769_500)
    with rasterio.open(path, "w", "GTiff", 200, 200, 1, "EPSG:5070", corner, "int16") as raster:
        raster.write(fuel, 1)
    return path


def west_wind(rng: np.random.Generator) -> firegym.Weather:
    return firegym.Weather(wind_speed=rng.uniform(1, 2.5), wind_from=rng.uniform(250, 290))


def main(landscape: Path | None = None, latitude: float = 46.69, longitude: float = -114.18, iterations: int = 150):
    whole = firegym.load_landscape(landscape or made_up_landscape(Path("made-up.tif")))
    row, col = firegym.locate(whole, latitude=latitude, longitude=longitude)

    # Fires start just upwind of the map's middle, so the map is cut with the town in its eastern half.
    land = whole.window(row - SIDE // 2, col - SIDE * 3 // 4, (SIDE, SIDE))
    rows, cols = np.indices(land.shape)
    town = np.hypot(rows - SIDE // 2, cols - SIDE * 3 // 4) < 3
    # Fuel maps mark towns as non-burnable, and what cannot burn is never at stake.
    land = land.replace(value=np.where(town, 40, 1), fuel=np.where(town, 122, land.fuel))
    firegym.register_scenario("OurTown-v0", landscape=land, weather=west_wind, head_start=16)

    budget = {"iterations": iterations, "curriculum": iterations // 6 + 1}
    run = train(TrainConfig(scenario=ScenarioOptions(env="OurTown-v0"), validation_fires=0, **budget))

    env = gym.make("OurTown-v0")  # with no size, the map is all of `land`
    for name, agent in {"unattended": load("none"), "defended": load(run)}.items():
        print(f"{name}: cost {evaluate(agent, 'OurTown-v0', fires=8).cost.mean():.2f} over 8 fires")
        observation, _ = env.reset(seed=0)
        state, over = None, False
        while not over:
            action, state = agent.predict(observation, state)
            observation, _, terminated, truncated, _ = env.step(action)
            over = terminated or truncated
        burned = observation[firegym.CHANNELS.index("burned")]
        firegym.save_raster(run / f"{name}.tif", burned, land, name="share burned")
        print(f"  in {run / name}.tif, {burned[town].mean():.0%} of the town has burned")


if __name__ == "__main__":
    tyro.cli(main)

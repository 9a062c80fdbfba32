"""Score the trained agents away from where they were trained, and a risk channel as a forecast.

python benchmarks/agents.py --landscapes ../shared/landscapes
"""

from pathlib import Path
from typing import Any

import tyro

from firegym import load_landscape
from firegym_agents import load
from firegym_agents.benchmark import benchmark
from firegym_agents.scoring.forecast import forecast_quality


def main(landscapes: Path | None = None, fires: int = 128, agent: str = "nca") -> None:
    """Args:
    landscapes: The folder that holds missoula, vermont and vilopriu.
    """
    places: dict[str, dict[str, Any]] = {
        f"`{env_id}`": {"env_id": env_id} for env_id in ("FireLineWindShift-v0", "FireLineTown-v0", "FireLineMulti-v0")
    }
    places["256×256"] = {"size": 256, "fires": fires // 2}
    if landscapes:
        layers = {
            "Missoula": ("missoula/example_lcp.tif", None),
            "Vermont": ("vermont/LC22_F40_230.tif", landscapes / "vermont/LC20_Elev_220.tif"),
            "Vilopriu": ("vilopriu/fuels.asc", landscapes / "vilopriu/elevation.asc"),
        }
        for name, (fuel, elevation) in layers.items():
            places[name] = {"landscape": load_landscape(landscapes / fuel, elevation=elevation), "size": 64}

    print(f"| Fires | `none` | `hand-tuned` | `ppo` | `{agent}` | `{agent}` less `hand-tuned` (95% interval) |")
    print("|---|--:|--:|--:|--:|--:|")
    for name, arguments in places.items():
        results = benchmark(["none", "hand-tuned", "ppo", agent], **{"fires": fires} | arguments)
        cells = [
            f"{means['cost'].mean:.2f} ({outcomes.contained.mean():.0%})"
            for means, outcomes in zip(results.means.values(), results.outcomes.values(), strict=True)
        ]
        mean, low, high = results.differences[agent]["cost"]
        print(f"| {name} | {' | '.join(cells)} | {mean:.2f} ({low:.2f} to {high:.2f}) |", flush=True)

    print("\n| Agent | Average precision | By guessing | Lead, ticks | Line ahead of the flame | Risk under the line |")
    print("|---|--:|--:|--:|--:|--:|")
    for name in ("hand", "hand-tuned", agent):
        precision, base, lead, ahead, risk = forecast_quality(load(name))
        print(f"| `{name}` | {precision:.2f} | {base:.2f} | {lead:.0f} | {ahead:.0%} | {risk:.2f} |")


if __name__ == "__main__":
    tyro.cli(main)

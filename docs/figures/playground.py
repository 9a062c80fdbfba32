"""Make the pictures of docs/playground.md. It needs no display.

python docs/figures/playground.py
"""

import math
import os
from pathlib import Path

import numpy as np
import tyro
from PIL import Image

import firegym_agents
from firegym.drawing.marks import to_array
from firegym_agents.playground.app import App
from firegym_agents.playground.state import Playground
from firegym_agents.scoring.watching import side_by_side

FOLDER = Path(__file__).resolve().parents[1] / "images" / "playground"
ENV_ID = "FireLine-v0"


def save(name: str, image: np.ndarray) -> None:
    small = Image.fromarray(image).quantize(method=Image.Quantize.MAXCOVERAGE, kmeans=2, dither=Image.Dither.NONE)
    small.save(FOLDER / f"{name}.png", optimize=True)


def screenshot(name: str, state: Playground) -> None:
    state.running, state.message = False, ""
    app = App(state)
    save(name, to_array(app.window.get_surface()))
    app.close()


def after(ticks: int, agent: str, seed: int, rule_on: bool = True) -> Playground:
    """A playground some ticks in, inspecting the cell that asks for most."""
    state = Playground(ENV_ID, agent, seed)
    state.rule_on = rule_on
    for _ in range(ticks):
        state.single_step()
    state.find_fire()
    return state


def circle_the_fire(state: Playground, margin: int) -> None:
    """Draw a ring around the burn, from its downwind side outwards both ways."""
    burned = np.argwhere(state.sandbox.fire.burned > 0)
    downwind = math.radians(state.sandbox.editor.wind[1] + 180)

    def beyond(turn: float) -> tuple[int, int]:
        heading = np.array([-math.cos(downwind + turn), math.sin(downwind + turn)])
        row, col = burned[(burned @ heading).argmax()] + heading * margin * (1.5 + 0.5 * math.cos(turn))
        return round(row), round(col)

    for turn in np.arange(12) * math.pi / 12:
        for side in (1, -1):
            state.paint([beyond(side * turn), beyond(side * (turn + math.pi / 12))])


def main(agent: str = "nca", seed: int = 0) -> None:
    """Write docs/images/playground/.

    Args:
        agent: The trained agent to show.
        seed: The fire. The page's commands name the default.
    """
    os.environ["SDL_VIDEODRIVER"] = "dummy"
    FOLDER.mkdir(parents=True, exist_ok=True)
    screenshot("overview", after(25, agent, seed))

    state = after(5, "hand", seed, rule_on=False)
    state.camera.look_at(state.inspected, 15)
    screenshot("cell", state)

    state = after(15, agent, seed)
    state.choose_view("memory 1")
    state.camera.look_at(state.inspected, 40)
    screenshot("memory", state)

    agents = {name: firegym_agents.load(name) for name in ("none", "hand", agent)}
    *_, last = side_by_side(ENV_ID, agents, seed=seed)
    save("agents", last)

    state = Playground(ENV_ID, agent, seed)
    state.toggle_challenge()
    circle_the_fire(state, 4)
    state.running = True
    while state.challenge and state.challenge.waiting:
        state.advance(1)
    screenshot("challenge", state)


if __name__ == "__main__":
    tyro.cli(main)

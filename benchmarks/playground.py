"""The playground's frame rate with an agent running, at 128×128 and at 600×600.

    python benchmarks/playground.py

Frames are not capped at 60 a second here. With no display they are drawn all the same, but never sent to a screen.
"""

import os
import time

import numpy as np
import pygame
import torch
import tyro

from firegym.drawing.window import has_display
from firegym_agents.playground.app import FPS, App
from firegym_agents.playground.state import Playground


def frame_seconds(agent: str, size: int, speed: int, whole_map: bool, frames: int) -> np.ndarray:
    """The time that each frame takes. Every fire runs to its end or its time limit, and then the next starts."""
    state = Playground("FireLine-v0", agent, 0, size=size)
    state.speed = speed
    app = App(state)
    app.frame(1)  # loads the compiled code
    seconds = np.empty(frames)
    for frame in range(frames):
        if not state.sandbox.burning or state.sandbox.steps >= state.step_limit:
            state.new_seed()
        if whole_map:
            state.camera.fit()
        pygame.event.post(pygame.Event(pygame.MOUSEMOTION, pos=state.camera.area.move(frame % 200, 0).center))
        start = time.perf_counter()
        app.frame(1 / FPS)
        seconds[frame] = time.perf_counter() - start
    app.close()
    return seconds


def main(agent: str = "nca", frames: int = 600, threads: int = 1) -> None:
    """Print a table of frame rates.

    Args:
        agent: A shipped agent or a checkpoint.
        frames: How many are timed for each row.
        threads: For torch.
    """
    torch.set_num_threads(threads)
    if not has_display():
        os.environ["SDL_VIDEODRIVER"] = "dummy"
    print("| Map | On screen | Ticks | Frames/s | 99th percentile frame |\n|---|---|---|---|---|")
    for size, whole_map in ((128, True), (600, False), (600, True)):
        for speed, ticks in ((FPS // 6, "every sixth frame, as it opens"), (FPS, "every frame")):
            seconds = frame_seconds(agent, size, speed, whole_map, frames)
            shown, slow = "all" if whole_map else "zoomed in", 1000 * np.percentile(seconds, 99)
            print(f"| {size}×{size} | {shown} | {ticks} | {1 / seconds.mean():.0f} | {slow:.1f} ms |", flush=True)
    print(f"\nagent {agent}, video driver {pygame.display.get_driver()}")


if __name__ == "__main__":
    tyro.cli(main)

"""The middle of the window: the map with what is marked on it, the legend and the totals."""

import math
from functools import lru_cache

import numpy as np
import pygame

from firegym.drawing.colours import ACCENT, BACKGROUND, FAINT_TEXT, PALETTE, PANEL, RAISED, TEXT
from firegym.drawing.frame import TOTALS_HEIGHT, draw_outcome, draw_totals
from firegym.drawing.marks import draw_badge, lettering, to_surface, write
from firegym_agents.playground.camera import Camera
from firegym_agents.playground.challenge import Challenge
from firegym_agents.playground.editing import stroke
from firegym_agents.playground.state import Playground
from firegym_agents.playground.views import COMPOSITE, ramp_of, shades, sized_picture

LEGEND_HEIGHT = 28
_GRID_FROM = 18  # pixels a cell
_LEGEND = {
    "fuel": PALETTE.light_fuel,
    "heat": PALETTE.high_heat,
    "risk": PALETTE.risk,
    "line": PALETTE.line,
    "burned": PALETTE.burned,
    "town": PALETTE.town,
    "water": PALETTE.water,
    "rock": PALETTE.rock,
}
_BRUSH_COLOURS = {"heat": PALETTE.high_heat, "water": (130, 180, 255), "fuel": (150, 230, 160), "line": PALETTE.line}


def draw_map_panel(surface: pygame.Surface, panel: pygame.Rect, state: Playground) -> None:
    """All that a recording holds."""
    camera, sandbox = state.camera, state.sandbox
    camera.place(pygame.Rect(panel.topleft, (panel.width, panel.height - LEGEND_HEIGHT - TOTALS_HEIGHT)))
    surface.set_clip(camera.area)
    _draw_map(surface, state)
    if state.challenge:
        _draw_plan(surface, camera, state.challenge)
    draw_outcome(surface, camera.area, sandbox.fire)
    surface.set_clip(None)
    legend = pygame.Rect(camera.area.bottomleft, (panel.width, LEGEND_HEIGHT))
    _draw_legend(surface, legend, state.view)
    draw_totals(surface, pygame.Rect(legend.bottomleft, (panel.width, TOTALS_HEIGHT)), sandbox.fire, sandbox.cost)


def draw_pointers(surface: pygame.Surface, state: Playground, mouse: tuple[int, int]) -> None:
    """What is for the user's eyes only: the 3×3 window, the brush and the notices."""
    camera, (row, col) = state.camera, state.inspected
    surface.set_clip(camera.area)
    over = state.challenge is not None and state.challenge.over
    if not over:
        if camera.shows(mouse):
            _draw_brush(surface, camera, state)
        window = camera.rect(row - 1, col - 1, 3, 3)
        pygame.draw.rect(surface, BACKGROUND, window.inflate(6, 6), 1)
        pygame.draw.rect(surface, TEXT, window.inflate(4, 4), 2)
        if camera.cell_pixels >= _GRID_FROM:
            pygame.draw.rect(surface, TEXT, camera.rect(row, col), 1)

    notices = []
    if over:
        notices.append("challenge over: the scores are on the right")
    elif state.challenge and state.challenge.limit < math.inf:
        notices.append(f"challenge: {state.challenge.limit - state.sandbox.steps} ticks left")
    elif not state.sandbox.burning:
        notices.append("no fire: paint heat, or reset")
    notices += ["paused"] * (not state.running and not over) + ["● recording"] * state.capture.recording
    for n, notice in enumerate(notices):
        draw_badge(surface, notice, TEXT, topleft=(camera.area.left + 8, camera.area.top + 8 + 28 * n))
    if state.message:
        letters = lettering(state.message, 13, ACCENT, wrap=camera.area.width - 48)
        place = letters.get_rect(midbottom=(camera.area.centerx, camera.area.bottom - 16))
        pygame.draw.rect(surface, BACKGROUND, place.inflate(20, 12), border_radius=6)
        surface.blit(letters, place)
    surface.set_clip(None)


def _draw_map(surface: pygame.Surface, state: Playground) -> None:
    camera = state.camera
    rows, cols = camera.visible()
    place = camera.rect(rows.start, cols.start, rows.stop - rows.start, cols.stop - cols.start)
    if not place.contains(camera.area):
        surface.fill(BACKGROUND, camera.area)
    surface.blit(sized_picture(state.sandbox, state.view, rows, cols, place.size), place)
    if camera.cell_pixels >= _GRID_FROM:
        lines = [(camera.rect(0, col).left, place.top, 1, place.height) for col in range(cols.start, cols.stop)]
        lines += [(place.left, camera.rect(row, 0).top, place.width, 1) for row in range(rows.start, rows.stop)]
        for line in lines:
            surface.fill((210, 210, 210), camera.area.clip(line), pygame.BLEND_RGB_MULT)


def _draw_plan(surface: pygame.Surface, camera: Camera, challenge: Challenge) -> None:
    """A dot on each cell that the user wants line on."""
    rows, cols = camera.visible()
    planned = np.zeros(camera.shape, bool)
    planned[challenge.plan.cells] = True
    side = max(round(camera.cell_pixels * 0.4), 2)
    corners = (np.argwhere(planned[rows, cols])[:, ::-1] + 0.5) * camera.cell_pixels - side / 2
    dot = pygame.Surface((side, side), 0, surface)
    dot.fill(TEXT)
    surface.fblits((dot, corner) for corner in (corners + camera.rect(rows.start, cols.start).topleft).tolist())


@lru_cache(maxsize=16)
def _brush_outline(radius: int) -> np.ndarray:
    """The cell sides around a dab, as pairs of (x, y) in cells from the corner of its middle cell."""
    dab = np.zeros((2 * radius + 3,) * 2, bool)
    middle = (radius + 1, radius + 1)
    dab[stroke(middle, middle, radius, (len(dab), len(dab)))] = True
    sides = [[(x + 1, y), (x + 1, y + 1)] for y, x in np.argwhere(np.diff(dab, axis=1))]
    sides += [[(x, y + 1), (x + 1, y + 1)] for y, x in np.argwhere(np.diff(dab, axis=0))]
    return np.array(sides) - middle


def _draw_brush(surface: pygame.Surface, camera: Camera, state: Playground) -> None:
    sides = (_brush_outline(state.radius) * camera.cell_pixels + camera.rect(*state.inspected).topleft).tolist()
    for colour, width in ((BACKGROUND, 4), (_BRUSH_COLOURS[state.brush], 2)):
        for start, end in sides:
            pygame.draw.line(surface, colour, start, end, width)


def _draw_legend(surface: pygame.Surface, bar: pygame.Rect, view: str) -> None:
    surface.fill(PANEL, bar)
    left, y = bar.left + 12, bar.centery + 3
    if view == COMPOSITE:
        gap = min((bar.width - 24 - sum(16 + lettering(name, 12).width for name in _LEGEND)) // (len(_LEGEND) - 1), 24)
        for name, colour in _LEGEND.items():
            pygame.draw.rect(surface, colour, (left, y - 6, 12, 12), border_radius=3)
            pygame.draw.rect(surface, RAISED, (left - 1, y - 7, 14, 14), 1, border_radius=4)
            left = write(surface, name, 12, FAINT_TEXT, midleft=(left + 16, y)).right + gap
        return
    ramp = ramp_of(view)
    left = write(surface, view, 12, bold=True, midleft=(left, y)).right + 12
    left = write(surface, f"{ramp.low:g}", 12, FAINT_TEXT, midleft=(left, y)).right + 6
    place = surface.blit(pygame.transform.scale(to_surface(shades(ramp)[None]), (140, 12)), (left, y - 6))
    pygame.draw.rect(surface, RAISED, place.inflate(2, 2), 1)
    write(surface, f"1     {ramp.meaning}", 12, FAINT_TEXT, midleft=(place.right + 6, y))

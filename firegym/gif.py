"""Write frames as an animated GIF."""

from collections.abc import Iterable
from itertools import chain, pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import GifImagePlugin, Image

from firegym.io.files import replacing

_UNCHANGED = 255  # the place in each frame's palette that is transparent


def write_gif(path: str | Path, frames: Iterable[NDArray[np.uint8]], fps: float = 20) -> None:
    """Write RGB frames of one shape (H, W, 3) as a looping GIF that rests for a second on the last one.

    Each frame is written as it comes, and holds only the pixels that have changed.
    """
    with replacing(Path(path)) as file:  # first, so that a bad path is found before the frames are made
        shown = None
        for frame, following in pairwise(chain(map(np.array, frames), [None])):
            assert frame is not None
            if frame.dtype != np.uint8 or frame.shape != (*(frame if shown is None else shown).shape[:2], 3):
                raise ValueError(f"frames must be uint8, of one shape (H, W, 3), got {frame.dtype} {frame.shape}")
            image, corner = _changes(frame, shown)
            if shown is None:
                file.writelines(GifImagePlugin.getheader(image.copy(), info={"loop": 0})[0])
            how = {"transparency": _UNCHANGED, "disposal": 1, "include_color_table": True}
            milliseconds = 1000 if following is None else 1000 / fps
            file.writelines(GifImagePlugin.getdata(image, corner, duration=milliseconds, **how))
            shown = frame
        if shown is None:
            raise ValueError("a GIF needs at least one frame")
        file.write(b";")  # the format's end


def _changes(frame: np.ndarray, shown: np.ndarray | None) -> tuple[Image.Image, tuple[int, int]]:
    """The box around the pixels that differ, in a palette of their own, and where its top left corner lies."""
    differs = np.ones(frame.size, bool) if shown is None else frame != shown
    differs.flat[0] |= not differs.any()
    pixels = np.flatnonzero(differs) // 3
    rows, cols = np.divmod(pixels[np.diff(pixels, prepend=-1) > 0], frame.shape[1])
    colours = Image.fromarray(frame[rows, cols][None]).quantize(_UNCHANGED, Image.Quantize.FASTOCTREE)
    top, left = int(rows[0]), int(cols.min())
    places = np.full((rows[-1] + 1 - top, cols.max() + 1 - left), _UNCHANGED, np.uint8)
    places[rows - top, cols - left] = np.asarray(colours)[0]
    image = Image.fromarray(places)
    image.putpalette(bytes(colours.getpalette() or ()).ljust(3 * 256, b"\0"))
    return image, (left, top)

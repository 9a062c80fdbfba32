"""Write frames as an animated GIF."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from firegym.io.files import replacing

_MOST_PIXELS = 2**29  # over all frames, which Pillow holds at once: about 1 GB


def write_gif(path: str | Path, frames: Iterable[NDArray[np.uint8]], fps: float = 20) -> None:
    """Write RGB frames of shape (H, W, 3) as a looping GIF that rests for a second on the last one.

    A film too long for memory keeps its pace and its last frame, and shows only every second frame, or fourth, or so.
    """
    with replacing(Path(path)) as file:  # first, so that a bad path is found before the frames are made
        images: list[Image.Image] = []
        stride, left_out = 1, None
        for number, frame in enumerate(frames):
            left_out = frame if number % stride else None
            if left_out is None:
                if len(images) * frame[..., 0].size > _MOST_PIXELS and len(images) % 2 == 0:
                    images, stride = images[::2], 2 * stride
                images.append(_quantised(frame))
        if left_out is not None:
            images.append(_quantised(left_out))
        if not images:
            raise ValueError("a GIF needs at least one frame")
        milliseconds = [1000 * stride / fps] * (len(images) - 1) + [1000]
        images[0].save(file, format="GIF", save_all=True, append_images=images[1:], duration=milliseconds, loop=0)


def _quantised(frame: NDArray[np.uint8]) -> Image.Image:
    return Image.fromarray(frame).quantize(method=Image.Quantize.FASTOCTREE)

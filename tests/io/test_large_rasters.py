"""The limit on a raster's size, and windows of rasters past it, in a process whose memory is capped."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import rasterio

from firegym import load_landscape
from firegym.inputs.landscape import MAX_SIDE

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs RLIMIT_AS and /proc")

SIDE = 60_000  # 7 GB as int16
CAP_BYTES = 2 * 2**30
LITTLE_BYTES = 20e6


def capped(path, window=None):
    """The landscape's shape and the cells of grass in it, or the error; and how many bytes were read."""
    command = [sys.executable, __file__, str(path), json.dumps(window)]
    one_thread = os.environ | {"OPENBLAS_NUM_THREADS": "1"}  # each thread's buffers count against the cap
    return json.loads(subprocess.run(command, capture_output=True, check=True, env=one_thread).stdout)


def sparse_tif(path, side, grass=None, **layout):
    transform = rasterio.Affine(30, 0, 0, 0, -30, 3e6)
    with rasterio.open(
        path, "w", "GTiff", side, side, 1, "EPSG:5070", transform, "int16", sparse_ok=True, **layout
    ) as tif:
        if grass:
            row, col, (height, width) = grass
            tif.write(np.full((height, width), 102, np.int16), 1, window=((row, row + height), (col, col + width)))
    return path


def huge_ascii(path):
    """Twenty rows, and then a hole in the file where the rest would be."""
    header = f"ncols {SIDE}\nnrows {SIDE}\nxllcorner 0\nyllcorner 0\ncellsize 30\n"
    path.write_text(header + ("102 " * SIDE + "\n") * 20)
    os.truncate(path, 4 * SIDE**2)
    return path


def test_4096_a_side_loads(tmp_path):
    path = sparse_tif(tmp_path / "a.tif", 4096, (0, 0, (4096, 4096)), tiled=True, compress="deflate")
    assert capped(path)[0] == [4096, 4096, 4096**2]


@pytest.mark.parametrize("name", ["huge.tif", "huge.asc"])
def test_a_huge_raster_is_refused_from_its_header_and_read_in_windows(tmp_path, name):
    path, window = tmp_path / name, (40_000 if name == "huge.tif" else 2, 50_000, (12, 24))
    sparse_tif(path, SIDE, window, tiled=True) if name == "huge.tif" else huge_ascii(path)
    error, read = capped(path)
    assert f"past the limit of {MAX_SIDE}" in error and "window=" in error and read < LITTLE_BYTES
    found, read = capped(path, window)
    assert found == [12, 24, 12 * 24] and read < LITTLE_BYTES


def test_a_huge_raster_in_one_block_is_refused(tmp_path):
    path = sparse_tif(tmp_path / "a.tif", SIDE, blockysize=SIDE, compress="deflate")
    assert "TILED=YES" in capped(path, (0, 0, (8, 8)))[0]


def bytes_read():
    return int(Path("/proc/self/io").read_text().split()[1])


if __name__ == "__main__":
    import resource

    resource.setrlimit(resource.RLIMIT_AS, (CAP_BYTES, CAP_BYTES))
    before = bytes_read()
    try:
        land = load_landscape(sys.argv[1], window=json.loads(sys.argv[2]))
        outcome = [*land.shape, int((land.fuel == 102).sum())]
    except ValueError as error:
        outcome = str(error)
    print(json.dumps([outcome, bytes_read() - before]))

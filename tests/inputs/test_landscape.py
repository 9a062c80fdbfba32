import copy
import pickle

import numpy as np
import pytest
from scipy import ndimage

from firegym.inputs.landscape import MAX_SIDE, Georeference, Landscape

SHAPE = (12, 17)
GRASS = np.full(SHAPE, 102)
ROWS, COLS = np.indices(SHAPE)
PLANE = 2000 + 30 * (0.1 * COLS - 0.25 * ROWS)  # rises 0.1 towards east and 0.25 towards north on 30 m cells
HILLS = np.random.default_rng(0).uniform(500, 560, SHAPE)


def test_defaults_are_flat_dry_ordinary_wildland():
    land = Landscape([[1, 102, 98], [0, 91, 204]])
    assert (land.shape, land.cell_size, land.fuel.dtype) == ((2, 3), 30.0, np.int16)
    assert land.fuel.tolist() == [[1, 102, 98], [0, 91, 204]]
    for layer, level in [(land.elevation, 0), (land.value, 1), (land.wetness, 0), (land.slope, 0)]:
        assert layer.dtype == np.float32
        assert (layer == level).all()


def test_inputs_are_copied():
    fuel, layer = GRASS.astype(np.int16), np.full(SHAPE, 0.5, np.float32)
    land = Landscape(fuel, layer, 30, layer, layer)
    fuel[:], layer[:] = 0, 0
    assert (land.fuel == 102).all()
    assert (np.stack([land.elevation, land.value, land.wetness]) == 0.5).all()


@pytest.mark.parametrize("clone", [copy.deepcopy, copy.copy, lambda land: pickle.loads(pickle.dumps(land))])
def test_copies_are_equal_and_immutable(clone):
    original = Landscape(GRASS, HILLS, 10).window(1, 2, (5, 6))
    land = clone(original)
    np.testing.assert_array_equal(land.slope, original.slope)
    with pytest.raises(AttributeError, match="immutable"):
        land.cell_size = 5
    for layer in (land.fuel, land.elevation, land.value, land.wetness, land.slope):
        assert not layer.flags.writeable


def test_layers_are_contiguous_whatever_the_input():
    layer = np.asfortranarray(HILLS / 1000)
    land = Landscape(np.asfortranarray(GRASS), layer, 30, layer, layer)
    assert all(grid.flags.c_contiguous for grid in (land.fuel, land.elevation, land.value, land.wetness, land.slope))


def test_slope_of_a_plane_is_exact_up_to_the_edges():
    east, north = Landscape(GRASS, PLANE).slope
    np.testing.assert_allclose(east, 0.1, atol=1e-6)
    np.testing.assert_allclose(north, 0.25, atol=1e-6)


def test_slope_is_horns():
    east, north = Landscape(GRASS, HILLS, cell_size=20).slope[:, 1:-1, 1:-1]
    np.testing.assert_allclose(east, ndimage.sobel(HILLS, 1)[1:-1, 1:-1] / (8 * 20), atol=1e-5)
    np.testing.assert_allclose(north, -ndimage.sobel(HILLS, 0)[1:-1, 1:-1] / (8 * 20), atol=1e-5)


def test_a_single_row_has_slope_along_it_only():
    assert Landscape([[1, 1, 1]], [[0, 15, 30]]).slope.tolist() == [[[0.5] * 3], [[0] * 3]]


@pytest.mark.parametrize("mark", [np.nan, np.inf, -9999, 32767, np.finfo(np.float32).min, np.ma.masked])
def test_gaps_in_elevation_make_no_cliffs(mark):
    gap = ((abs(ROWS - 6) < 3) & (abs(COLS - 8) < 3)) | (ROWS + COLS < 3)
    elevation = np.ma.array(PLANE, copy=True)
    elevation[gap] = mark
    land = Landscape(GRASS, elevation)
    np.testing.assert_allclose(land.slope[:, ~gap].T - [0.1, 0.25], 0, atol=1e-6)
    assert np.abs(land.slope).max() < 0.2501
    assert np.abs(land.elevation - PLANE).max() < 30
    assert (land.fuel == 102).all()


def test_elevation_that_is_all_nodata_is_flat():
    land = Landscape(GRASS, np.full(SHAPE, np.nan))
    assert not land.elevation.any()
    assert not land.slope.any()


@pytest.mark.parametrize(
    "fuel", [[[102, np.nan]], [[102, -9999]], [[102, 32767]], np.ma.array([[102, 255]], np.uint8, mask=[[0, 1]])]
)
def test_nodata_is_non_fuel(fuel):
    assert Landscape(fuel).fuel.tolist() == [[102, 0]]
    assert Landscape(fuel, fuel_map={102: 1}).fuel.tolist() == [[1, 0]]


def test_fuel_map_takes_numbers_names_and_none():
    fuel_map = {1: "tu1", 31: 102, 101: None, 70000: "FM4", 5: "NB8", 6: 0, 7: "GR1"}
    land = Landscape([[1, 31, 101, 70000, 5, 6, 0]], fuel_map=fuel_map)
    assert land.fuel.tolist() == [[161, 102, 0, 4, 98, 0, 0]]


def test_window_keeps_every_layer_the_slope_and_the_place():
    land = Landscape(GRASS + ROWS % 3, HILLS, 10, HILLS, HILLS / 1000, georeference=Georeference(None, 50, 900, 10, 10))
    part = land.window(2, 3, (8, 9)).window(1, 1, (4, 5))
    for name in ("fuel", "elevation", "value", "wetness", "slope"):
        np.testing.assert_array_equal(getattr(part, name), getattr(land, name)[..., 3:7, 4:9])
    assert (part.cell_size, part.georeference) == (10, Georeference(None, 90, 870, 10, 10))


@pytest.mark.parametrize(
    "window", [(-1, 0, (2, 2)), (11, 0, (2, 2)), (0, 16, (2, 2)), (0, 0, (0, 2)), (0.5, 0, (2, 2))]
)
def test_a_window_must_fit(window):
    with pytest.raises(ValueError, match="window"):
        Landscape(GRASS).window(*window)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"fuel": [[102, 14, 300, -1]]}, "unknown fuel codes -1, 14, 300"),
        ({"fuel": [[102.5]]}, "unknown fuel codes 102.5"),
        ({"fuel": [[65536 + 102]]}, "unknown fuel codes 65638"),
        ({"fuel": [1, 2]}, "2-D"),
        ({"fuel": [[]]}, "at least one cell"),
        ({"fuel": [[1, 2], [1]]}, "differ in length"),
        ({"fuel": "fuels.asc"}, "load_landscape"),
        ({"fuel": np.broadcast_to(1, (10**5, 10**5))}, f"at most {MAX_SIDE}"),
        ({"elevation": HILLS.T}, r"elevation has shape \(17, 12\)"),
        ({"cell_size": 0}, "cell_size"),
        ({"cell_size": np.nan}, "cell_size"),
        ({"cell_size": "30"}, "cell_size"),
        ({"value": -HILLS}, "value must be"),
        ({"value": HILLS * 0 + 3e38}, "value must be"),
        ({"value": HILLS * np.inf}, "value must be"),
        ({"value": HILLS * np.nan}, "value .* NaN"),
        ({"wetness": HILLS}, "wetness .* from 0 to 1"),
        ({"fuel_map": {1: 1}}, "lacks the codes 102"),
        ({"fuel_map": {102: "grass"}}, "no fuel model"),
        ({"fuel_map": {102: 110}}, "no fuel model"),
        ({"fuel_map": {"102": 1}}, "keys of fuel_map"),
    ],
)
def test_bad_input_names_its_cause(arguments, message):
    with pytest.raises(ValueError, match=message):
        Landscape(**{"fuel": GRASS} | arguments)


def test_replacing_a_layer_keeps_the_rest_the_slope_and_the_place():
    place = Georeference(None, 50, 900, 10, 10, true_north=-14)
    part = Landscape(GRASS, HILLS, 10, wetness=HILLS / 1000, georeference=place).window(1, 1, (3, 4))
    town = part.replace(value=np.full((3, 4), 40))
    assert (town.value == 40).all() and (part.value == 1).all()
    assert (town.georeference, town.true_north) == (part.georeference, -14)
    for name in ("fuel", "elevation", "wetness", "slope"):
        np.testing.assert_array_equal(getattr(town, name), getattr(part, name))
    with pytest.raises(ValueError, match="new fuel has shape"):
        part.replace(fuel=GRASS)


def test_a_town_that_cannot_burn_is_pointed_out():
    with pytest.warns(UserWarning, match="cannot burn"):
        Landscape([[102, 91, 91, 102]], value=[[1, 40, 40, 40]])

"""The example automata, each run from its command line in the --quick form."""

import importlib
import json
import runpy
import sys

import numpy as np
import pytest
import torch
from PIL import Image
from scipy import ndimage
from scipy.sparse.csgraph import shortest_path
from shared_data import ROOT

SCRIPTS = ROOT / "examples" / "automata"


@pytest.fixture(autouse=True)
def scripts_on_path(monkeypatch):
    """Also undo what a script does to the process: its seed and its thread count."""
    monkeypatch.syspath_prepend(SCRIPTS)
    threads = torch.get_num_threads()
    with torch.random.fork_rng(devices=[]):
        yield
    torch.set_num_threads(threads)


@pytest.fixture
def quick(monkeypatch, tmp_path):
    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, "--quick", "--out", str(tmp_path), *map(str, arguments)])
        runpy.run_path(str(SCRIPTS / f"{name}.py"), run_name="__main__")
        with Image.open(tmp_path / f"{name}.gif") as gif:
            assert gif.n_frames > 1
        return json.loads((tmp_path / f"{name}.json").read_text())

    return run


def test_life_is_exact_both_written_and_learned(quick):
    figures = quick("life", "--radius", 5)
    assert figures["written"] == figures["learned"] == {"neighbourhoods_right": 512, "glider_shift": [1, 1]}
    assert figures["alive_at_the_end"]["written"] == figures["alive_at_the_end"]["learned"] > 0


def test_the_life_checks_catch_other_rules():
    life = importlib.import_module("life")
    assert life.neighbourhoods_right(life.written(birth=(3, 4))) == 512 - 70  # ways to place 4 of 8 neighbours
    assert life.glider_shift(life.written(birth=(3, 4))) is None


def test_a_larger_neighbourhood_counts_every_cell_in_its_square():
    life = importlib.import_module("life")
    board = life.soup(1, 20, 0.4)
    cells = board[0, 0].numpy().astype(int)
    around = ndimage.convolve(cells, np.ones((5, 5), int), mode="wrap") - cells
    expected = np.where(cells, (around >= 6) & (around <= 11), (around >= 8) & (around <= 9))
    assert np.array_equal(life.play(life.written(2, (8, 9), (6, 11)), board)[0, 0], expected)


def test_continuous_patterns_neither_die_nor_saturate_nor_freeze(quick):
    figures = quick("continuous")
    assert 0.1 < figures["lowest_mean"] < figures["highest_mean"] < 0.4
    assert figures["final_spread"] > 0.2
    assert figures["final_share_between_extremes"] > 0.25
    assert figures["final_movement"] > 0.02


def test_the_continuous_figures_show_a_rule_that_dies(quick):
    assert quick("continuous", "--tolerance", 0.002, "--ticks", 100)["lowest_mean"] < 0.01


def test_an_organism_grows_persists_and_regrows(quick):
    error = {stage: each["mean"] for stage, each in quick("growing")["squared_error"].items()}
    assert error["grown"] < error["seed"] / 10
    assert error["after_10_horizons"] < error["seed"] / 5
    assert error["regrown"] < error["wounded"] / 2


def test_a_hollow_image_keeps_its_shape_and_is_seeded_on_its_body(tmp_path):
    growing = importlib.import_module("growing")
    image = Image.new("RGBA", (120, 60), (0, 0, 255, 255))
    image.paste((255, 255, 255, 0), (20, 20, 100, 40))
    image.save(tmp_path / "ring.png")
    target = growing.fit_target(growing.open_image(tmp_path / "ring.png"), 16)
    assert target.sum((1, 2)).tolist() == [0, 0, 12 * 6 - 8 * 2, 12 * 6 - 8 * 2]
    assert target[3][growing.seeds(1, target)[0, 3] > 0].tolist() == [1]


def test_a_texture_is_learned_and_carries_to_a_larger_canvas(quick):
    pytest.importorskip("huggingface_hub", reason="VGG-16 comes with the `texture` extra")
    loss = quick("texture")["feature_loss"]
    assert loss["training"] < 0.7 * loss["blank"]
    assert loss["same_canvas"] < 1  # no flat colour can miss by less than the target's variance
    assert loss["double_canvas"] < min(2 * loss["training"], 0.7 * loss["blank"])


def test_unseen_mazes_are_solved_given_enough_updates(quick):
    solved = quick("maze")["solved_by_size_and_updates"]
    assert solved["9"]["60"] > 0.7
    assert solved["9"]["5"] < solved["9"]["60"] / 2


@pytest.mark.parametrize("loops", [0, 4])
def test_a_marked_path_holds_exactly_the_cells_on_a_shortest_route(loops):
    mazes, paths = importlib.import_module("labyrinths").Mazes(loops, seed=0).draw(30, 11)
    for maze, path in zip(mazes[:, 0].numpy(), paths[:, 0].numpy(), strict=True):
        roads = np.argwhere(maze < 1)
        assert len(roads) == 25 + 24 + loops  # rooms, the doors of a spanning tree, and the extra doors
        adjacent = np.abs(roads[:, None] - roads).sum(2) == 1
        via = shortest_path(adjacent, indices=np.flatnonzero(maze[maze < 1] == -1)).sum(0)
        assert np.array_equal(path[maze < 1], via == via.min())
        assert path.sum() == via.min() + 1


def test_test_mazes_never_repeat_the_walls_of_earlier_ones():
    source = importlib.import_module("labyrinths").Mazes(0, seed=0)
    earlier, later = source.draw(40, 7)[0] == 1, source.draw(20, 7, unseen=True)[0] == 1
    assert not (earlier == later[:, None]).flatten(2).all(2).any()
    with pytest.raises(ValueError, match="too few different mazes"):
        source.draw(200, 7, unseen=True)  # nine rooms have 192 spanning trees


@pytest.mark.parametrize("name", ["growing", "texture"])
@pytest.mark.parametrize("file", ["missing.png", "words.png"])
def test_an_unreadable_image_is_named(quick, tmp_path, name, file):
    (tmp_path / "words.png").write_text("not a picture")
    with pytest.raises(SystemExit, match=f"cannot read .*{file} as an image"):
        quick(name, "--image", tmp_path / file)


@pytest.mark.parametrize(("name", "complaint"), [("growing", "nothing to grow"), ("texture", "one flat colour")])
def test_an_empty_image_is_refused(quick, tmp_path, name, complaint):
    Image.new("RGBA", (8, 8)).save(tmp_path / "empty.png")
    with pytest.raises(SystemExit, match=complaint):
        quick(name, "--image", tmp_path / "empty.png")


def test_texture_names_the_extra_that_it_lacks(quick, monkeypatch):
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    with pytest.raises(SystemExit, match=r"\[texture\]"):
        quick("texture")


@pytest.mark.parametrize(
    ("command", "complaint"),
    [
        ("maze --size 10", "must be odd"),
        ("growing --iterations 0", "--iterations must be at least 1"),
        ("life --radius 2", "--birth must be a range within 0 to 24"),
    ],
)
def test_bad_options_are_explained(quick, capsys, command, complaint):
    with pytest.raises(SystemExit) as stop:
        quick(*command.split())
    assert complaint in f"{stop.value} {capsys.readouterr().err}"

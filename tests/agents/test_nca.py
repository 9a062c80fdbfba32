import pytest
import torch

from firegym_agents.nca import NCA, mlp
from firegym_agents.perception import FILTERS, AllCells, AwakeCells, turned


def random_nca(channels=3, **options):
    torch.manual_seed(0)
    rule = mlp((4 + options.get("mix", False)) * channels, 8, channels)
    torch.nn.init.normal_(rule[-1].weight)
    return NCA(rule, **options)


def test_an_untrained_automaton_changes_nothing():
    state = torch.rand(2, 3, 5, 6)
    assert torch.equal(NCA(mlp(12, 8, 3))(state, updates=2), state)


def test_news_travels_one_cell_an_update():
    nca, state = random_nca(), torch.rand(1, 3, 11, 11)
    changed = state.clone()
    changed[0, :, 5, 5] += 1
    rows, cols = (nca(state, updates=2) != nca(changed, updates=2)).any(1)[0].nonzero().T
    assert (rows.min(), rows.max(), cols.min(), cols.max()) == (3, 7, 3, 7)


def test_awake_cells_give_what_a_masked_grid_gives():
    nca, state, awake = random_nca(), torch.rand(2, 3, 7, 9, requires_grad=True), torch.rand(2, 7, 9) < 0.6
    layout = AwakeCells(awake)
    sparse = layout.put(nca.update(layout, nca.update(layout, layout.take(state))))
    dense = nca(state, updates=2, awake=awake)
    torch.testing.assert_close(sparse, dense)
    torch.testing.assert_close(*(torch.autograd.grad(result.square().sum(), state) for result in (sparse, dense)))


def test_cells_that_wake_start_from_zero():
    torch.manual_seed(0)
    earlier, later = AwakeCells(torch.rand(2, 5, 5) < 0.5), AwakeCells(torch.rand(2, 5, 5) < 0.5)
    cells = torch.rand(len(earlier.indices), 2)
    assert torch.equal(later.inherit(earlier, cells), later.take(earlier.put(cells)))


def test_a_stochastic_update_changes_its_share_of_the_cells():
    state = torch.rand(1, 3, 64, 64)
    assert (random_nca(update_rate=0.25)(state) != state).any(1).float().mean() == pytest.approx(0.25, abs=0.03)


def test_slopes_are_restated_along_the_heading():
    rising_to_the_top = -torch.arange(5.0).view(1, 1, 5, 1).expand(1, 1, 5, 5)
    views = AllCells().filter_planes(rising_to_the_top, FILTERS)
    along, across, _ = turned(views, (torch.tensor(0.0), torch.tensor(1.0)))
    assert (along[0, 2, 2].item(), across[0, 2, 2].item()) == (1, 0)

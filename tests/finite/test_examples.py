"""The examples tell the stories that the guide says they do."""

import pytest

import randset as rs
from examples import diagnostic_network, occupancy_grid


def test_the_grid_tells_unseen_cells_from_disputed_ones(tmp_path):
    pytest.importorskip("matplotlib")
    grid = occupancy_grid.main(tmp_path / "grid.png")

    def within(box):
        return grid[occupancy_grid.inside(occupancy_grid.X, occupancy_grid.Y, [box])]

    assert (within((6, 4.6, 7.6, 5.6)).mass(grid.frame) == 1).all()
    assert within((5.4, 1.9, 5.5, 2.6)).conflict.min() > 0.5
    assert within((1, 1, 2, 2)).belief("free").min() > 0.9
    assert (tmp_path / "grid.png").stat().st_size


def test_the_clues_point_to_the_starter():
    faults = diagnostic_network.main()
    clues = dict(diagnostic_network.CLUES.values())
    expected = rs.combine(*diagnostic_network.network()).condition(clues)
    for part, masses in faults.items():
        assert masses.belief == pytest.approx(expected.belief({part: False}))
    assert faults["starter"].belief > 0.9 > 0.1 > faults["battery"].plausibility

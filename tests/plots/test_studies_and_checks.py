"""Plots of belief studies and model checks, and legends that keep clear of the data."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import randset as rs

Figure = pytest.importorskip("matplotlib.figure").Figure
MODEL, DATA = rs.models.LocationScale(), rs.Intervals([0, 1, 1, 2, 4], [1, 2, 2, 3, np.inf])


def new_axes():
    return Figure(figsize=(9, 5), layout="constrained").add_subplot()


@pytest.fixture(scope="module")
def study():
    truths = [{"mu": 0}, {"mu": 1}]
    return rs.belief_study(rs.models.Location(), truths, [1, 4], None, "mu > 0", 6, 1, 1, draws=100)


def test_the_singh_plot_is_the_law_of_the_wrong_belief(study):
    ax = rs.plots.validity(study.query("n == 4 and true_mu == 0"), ax=new_axes())
    own = study.beliefs.query("n == 4 and true_mu == 0 and method == 'consonant'")
    assert_allclose(ax.lines[-1].get_xdata()[1:-1], np.sort(1 - own["belief"]))


def test_power_runs_along_the_truth(study):
    ax = rs.plots.power(study, ax=new_axes())
    own = study.query("n == 1 and method == 'consonant'")
    shares = own["false_confidence"].iloc[0], own["power"].iloc[1]
    assert_allclose(ax.lines[-1].get_data(), [[0, 1], shares])
    with pytest.raises(ValueError, match="x must be"):
        rs.plots.power(study, "sigma")


def test_no_legend_lies_on_any_axes_or_off_the_page(study):
    check, sets = rs.goodness_of_fit(MODEL, DATA, 19, 1), rs.sample(MODEL, DATA, 100, 1)
    for draw in (
        lambda ax: rs.plots.validity(study, ax=ax),
        lambda ax: rs.plots.quantiles(check, ax=ax),
        lambda ax: rs.plots.residuals(check, ax=ax),
        lambda ax: rs.plots.belief_curves(sets, "mu", ax=ax),
        lambda ax: rs.plots.sets(sets, assertion="mu > 2", ax=ax),
    ):
        figure = draw(new_axes()).figure
        figure.draw_without_rendering()
        (box,) = (ax.get_legend().get_window_extent() for ax in figure.axes if ax.get_legend())
        assert not any(box.overlaps(ax.bbox) for ax in figure.axes if ax.get_visible())
        assert all(figure.bbox.contains(*corner) for corner in box.corners())

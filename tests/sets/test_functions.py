"""Names that look like expressions, products that are 0 log 0, and functions with jumps."""

import numpy as np
import pytest
import shapely
from scipy import special

import randset as rs
from randset.expressions import parse_expression

intervals = rs.RandomSet.from_intervals


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("log(dose) + 1", 11),
        ("2*log( dose )", 20),
        ("log(dose + 0)", 0),
        ("I(speed**2) - I(speed ^ 2) + `I(speed  ** 2)`", 100),
        ("C(site)[T.b] / 2 + dose:site", 10_500),
        ("max(dose - 1, 0)", 7),
        ("3 * dose - 1", 2),
    ],
)
def test_a_known_name_wins_over_an_expression(text, value):
    names = ["dose", "log(dose)", "I(speed ** 2)", "C(site)[T.b]", "dose:site", "dose - 1"]
    assert parse_expression(text, names).evaluate([1, 10, 100, 1000, 10_000, 7]) == value


@pytest.mark.parametrize(
    ("text", "low"),
    [
        ("x*log(x)", -1 / np.e),
        ("log2(x)*x", -1 / np.e / np.log(2)),
        ("x**2*log(2*x)", -0.125 / np.e),
        ("sqrt(x)*log(x)", -2 / np.e),
        ("x*log(2*x)", -0.5 / np.e),
        ("(0.5 - x)*log(0.5 - x)", -1 / np.e),
        ("x*log(x) + (1 - x)*log1p(-x)", -np.log(2)),
        ("x**x - 1", np.exp(-1 / np.e) - 1),
    ],
)
def test_zero_times_its_logarithm_is_zero(text, low):
    np.testing.assert_allclose(intervals([[0, 0.5]]).bounds(text), [[low, 0]], atol=1e-8)


def test_the_entropy_of_counts_with_a_zero():
    sets = rs.sample(rs.models.Categorical(), [5, 3, 0], 30, rng=1)
    ends = sets.bounds("-(p0*log(p0) + p1*log(p1) + p2*log(p2))", tolerance=1e-6)
    at_corners = [special.entr(one.vertices.clip(0)).sum(axis=1) for one in sets.batch]
    np.testing.assert_allclose(ends[:, 0], list(map(min, at_corners)), atol=1e-5)  # it is concave
    assert (ends[:, 1] >= list(map(max, at_corners))).all() and ends.max() < np.log(3) + 1e-5


@pytest.mark.parametrize("text", ["sin(x)/x", "(x + 1)**2 - x**2 - 2*x"])
def test_a_bound_that_stops_short_says_so(text):
    with pytest.warns(rs.ToleranceWarning, match="stopped short"):
        low, high = intervals([[0, np.inf]]).bounds(text)[0]
    assert low <= 1 <= high


@pytest.mark.parametrize(
    ("text", "function"),
    [
        ("hypot(x, y)", np.hypot),
        ("atan2(y, x)", lambda x, y: np.arctan2(y, x)),
        ("gamma(abs(x) + 0.2) + y", lambda x, y: special.gamma(abs(x) + 0.2) + y),
        ("sign(x) * floor(3*y)", lambda x, y: np.sign(x) * np.floor(3 * y)),
        (
            "where(x > 0 and y <= 0.3, sqrt(x), y)",
            lambda x, y: np.where((x > 0) & (y <= 0.3), abs(x) ** 0.5, y),
        ),
    ],
)
def test_bounds_hold_a_grid_and_little_more(text, function, tmp_path):
    corners = np.random.default_rng(0).uniform(-2, 1, (12, 2))
    sets = rs.RandomSet.from_shapely(shapely.box(*corners.T, *corners.T + 1.0))
    sets.map(u=text, v="x").save(tmp_path / "sets")
    unit = np.stack(np.meshgrid(*[np.linspace(0, 1, 301)] * 2), axis=-1).reshape(-1, 2)
    values = np.array([function(*(corner + unit).T) for corner in corners])
    excess = (rs.load(tmp_path / "sets").bounds("u") - np.c_[values.min(1), values.max(1)]) * [
        -1,
        1,
    ]
    assert excess.min() > -1e-12 and excess.max() < 0.1
    at_points = parse_expression(text, ["x", "y"]).evaluate(corners)
    np.testing.assert_allclose(at_points, values[:, 0], atol=1e-14)


@pytest.mark.parametrize(
    ("name", "points"),
    [
        ("ndtri", [1e-300, 1e-20, 0.01, 0.0999, 0.1001, 0.3, 0.5, 0.5 + 1e-12, 0.95, 1 - 1e-15]),
        ("lgamma", [1e-300, 0.5, 1, 1.5, 2, 20, 169.9, 170.1, 1e5, 1e300]),
    ],
)
def test_the_kernel_has_every_digit(name, points):
    expected = {"ndtri": special.ndtri, "lgamma": special.gammaln}[name](points)
    found = intervals(np.c_[points, points]).bounds(f"{name}(x)")
    np.testing.assert_allclose(found, np.c_[expected, expected], rtol=1e-14)

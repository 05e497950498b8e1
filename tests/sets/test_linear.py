"""Boolean combinations of linear comparisons are decided exactly."""

import itertools

import numpy as np
import pytest
from scipy.optimize import linprog

from randset import RandomSet, geometry
from tests.sets.shapes import (
    NAMES,
    SQUARE,
    TRIANGLE,
    as_polyhedra,
    bounds,
    box,
    hulls,
    intervals,
    polygon,
    polyhedron,
    verdicts,
)

INF = np.inf


def feasible_signs(normals, offsets, forms):
    """By HiGHS: the patterns of signs that linear forms (slopes, then constant) take on a set."""
    dim, found = normals.shape[1], []
    for signs in itertools.product((-1, 0, 1), repeat=len(forms)):
        signed, is_zero = forms * np.where(signs, signs, 1)[:, None], np.equal(signs, 0)
        strict, equal = signed[~is_zero], signed[is_zero]
        result = linprog(
            [0] * dim + [-1],
            np.vstack(
                [np.pad(normals, [(0, 0), (0, 1)]), np.c_[-strict[:, :-1], np.ones(len(strict))]]
            ),
            np.r_[offsets, strict[:, -1]],
            np.pad(equal[:, :-1], [(0, 0), (0, 1)]),
            -equal[:, -1],
            bounds=[(None, None)] * dim + [(None, 1)],
        )
        if result.status == 0 and -result.fun > 1e-7:
            found.append(signs)
    return found


def random_formula(rng, texts, depth):
    """Text, and the same statement as a function of the forms' signs."""
    if depth == 0:
        i, op = rng.integers(len(texts)), str(rng.choice(["<", "<=", ">", ">=", "==", "!="]))
        allowed = {"<": [-1], "<=": [-1, 0], ">": [1], ">=": [0, 1], "==": [0], "!=": [-1, 1]}[op]
        return f"{texts[i]} {op} 0", lambda signs: signs[i] in allowed
    (a, f), (b, g) = (random_formula(rng, texts, rng.integers(depth)) for _ in range(2))
    return [
        (f"({a}) and ({b})", lambda s: f(s) and g(s)),
        (f"({a}) or ({b})", lambda s: f(s) or g(s)),
        (f"not (({a}) and ({b}))", lambda s: not (f(s) and g(s))),
    ][rng.integers(3)]


def check_against_highs(seed):
    # Small whole numbers make touching, flat, single-point and unbounded sets common.
    rng = np.random.default_rng(seed)
    dim = 1 + seed % 4
    normals = rng.integers(-2, 3, (rng.integers(1, 4 * dim + 1), dim))
    offsets = normals @ rng.integers(-1, 2, dim) + rng.integers(0, 3, len(normals))
    forms = rng.integers(-2, 3, (3, dim + 1))
    patterns = feasible_signs(normals, offsets, forms)
    scale = float(rng.choice([1, 0.1, 1e-9, 3e7]))
    batch = polyhedron(normals, offsets * scale)
    texts = [
        " + ".join(
            [*(f"{w}*{x}" for w, x in zip(form[:-1], NAMES, strict=False)), f"{form[-1]}*{scale}"]
        )
        for form in forms
    ]
    for _ in range(12):
        text, truth = random_formula(rng, texts, 3)
        values = {truth(signs) for signs in patterns}
        expected = "both" if len(values) == 2 else "in" if True in values else "out"
        assert verdicts(batch, text) == verdicts(as_polyhedra(batch), text) == [expected], text


@pytest.mark.parametrize("seed", range(40))
def test_formulas_agree_with_highs(seed):
    check_against_highs(seed)


@pytest.mark.long
def test_many_formulas_agree_with_highs():
    for seed in range(40, 800):
        check_against_highs(seed)


@pytest.mark.parametrize("form", [lambda batch: batch, as_polyhedra])
@pytest.mark.parametrize(
    ("batch", "text", "expected"),
    [
        (TRIANGLE, "x > 0.6 and y > 0.6", "out"),
        (TRIANGLE, "x <= 0.5 or y <= 0.5", "in"),
        (TRIANGLE, "x < 0.5 or y < 0.5", "both"),
        (TRIANGLE, "x >= 0.5 and y >= 0.5", "both"),
        (TRIANGLE, "x >= 0.5 and y > 0.5", "out"),
        (SQUARE, "x + y >= 2 and x < 1", "out"),
        (SQUARE, "x != y or x + y >= 0", "in"),
        (SQUARE, "abs(x - 0.5) + abs(y - 0.5) <= 1", "in"),
        (SQUARE, "abs(x - 0.5) + abs(y - 0.5) < 1", "both"),
        (SQUARE, "max(x, y) - min(x, y) == abs(x - y)", "in"),
        (intervals([0, 1]), "x <= 1", "in"),
        (intervals([0, 1]), "x < 1", "both"),
        (intervals([0, 1]), "x > 1", "out"),
        (intervals([0, 1]), "x < 0.5 or x > 0.5", "both"),
        (intervals([0.1, 0.7]), "0.1 <= x <= 0.7", "in"),
        (intervals([0, 0.1]), "x + 0.2 <= 0.3 and x <= 0.3 / 3", "in"),
        (intervals([0.3, 0.3]), "x == 0.3", "in"),
        (intervals([0.1, 0.1]), "3*x == 0.3", "in"),
        (intervals([-INF, INF]), "x < 0 or x >= 0", "in"),
        (intervals([-INF, INF]), "-inf < x < inf", "in"),
        (polygon((0.1, 0.9), (0.7, 0.3)), "x + y == 1", "in"),
        (polygon((0, 0), origin=(0.1, 0.2)), "x + y > 0.3", "out"),
    ],
)
def test_sets_are_decided_as_a_whole(form, batch, text, expected):
    assert verdicts(form(batch), text) == [expected]
    opposite = {"in": "out", "out": "in", "both": "both"}[expected]
    assert verdicts(form(batch), f"not ({text})") == [opposite]


def test_an_interval_is_compared_as_finely_as_floats_allow():
    for end in (1.0, 0.3, 1e6, 1e-20):
        sets = intervals([end / 3, end], [0.9 * end, end], [-1e15, end])
        assert verdicts(sets, f"x <= {end!r}") == ["in"] * 3
        assert verdicts(sets, f"x <= {float(np.nextafter(end, 0))!r}") == ["both"] * 3


@pytest.mark.parametrize("form", [lambda batch: batch, as_polyhedra])
def test_tiny_sets_far_from_zero(form):
    tiny = form(polygon((0, 0), (1e-9, 0), (0, 1e-9), origin=(1e6, 1e6)))
    for text, expected in {
        "x >= 1e6": "in",
        "x > 1e6": "both",
        "x > 1e6 + 3e-10": "both",
        "x < 1e6 + 1.3e-9": "in",
        "x > 1e6 + 7e-10 and y > 1e6 + 7e-10": "out",
        "x - y > 1.3e-9": "out",
        "x - y > 0.7e-9": "both",
        "(x - 1e6) * (y - 1e6) < 0.4e-18": "in",
        "(x - 1e6) * (y - 1e6) < 0.15e-18": "both",
    }.items():
        assert verdicts(tiny, text) == [expected], text
    np.testing.assert_allclose(bounds(tiny, "x - y"), [[-1e-9, 1e-9]], rtol=1e-12)


@pytest.mark.parametrize("offset", [0, 1e6])
def test_an_intersection_lies_in_each_parent(offset):
    rng = np.random.default_rng(1)
    shapes, parents = hulls(rng.normal(size=(8, 6, 2)) + offset)
    others = hulls(rng.normal(size=(400, 5, 2)) + offset)[1]
    for i, shape in enumerate(shapes):
        parts = geometry.intersect(parents.take([i] * 400), others)
        corners = np.array(shape.normalize().exterior.coords).tolist()  # clockwise
        text = " and ".join(
            f"{x1 - x0!r} * (y - {y0!r}) <= {y1 - y0!r} * (x - {x0!r})"
            for (x0, y0), (x1, y1) in itertools.pairwise(corners)
        )
        expected = np.where(parts.is_empty, "empty", "in").tolist()
        assert verdicts(parts, shape) == verdicts(parts, text) == expected


def test_the_first_pass_agrees_with_the_search():
    rng = np.random.default_rng(3)
    angles = rng.uniform(0, 2 * np.pi, (300, 11))
    circles = np.stack([np.cos(angles), np.sin(angles)], axis=-1) * rng.random((300, 1, 1))
    polygons = hulls(circles + rng.normal(size=(300, 1, 2)) / 2)[1]
    for _ in range(30):
        text, _ = random_formula(rng, ["x - 0.1", "y - 2*x", "0.3 - x - y"], 3)
        for batch, words in [
            (polygons, text),
            (polygons.linear_map([[1, 0]]), text.replace("y", "x")),
        ]:
            assert verdicts(batch, words) == verdicts(as_polyhedra(batch), words), words


def test_many_kinks_in_many_dimensions():
    cube = box([-1] * 12, [1] * 12)
    norm = " + ".join(f"abs({name})" for name in NAMES)
    assert bounds(cube, norm).tolist() == [[0, 12]]
    assert verdicts(cube, f"{norm} <= 12") == ["in"]
    assert verdicts(cube, f"{norm} < 12") == ["both"]
    assert verdicts(cube, f"max({', '.join(NAMES)}) >= ({' + '.join(NAMES)}) / 12") == ["in"]


def test_projections_lines_and_unions():
    strip = polyhedron([[1, -1, 0], [-1, 1, 0]], [1, 0])
    assert verdicts(strip, "0 <= x - y <= 1") == ["in"]
    assert verdicts(strip, "x > 5 and y < 4") == ["out"]
    shadow = strip.linear_map([[1, 0, 1], [0, 1, 1]])
    assert verdicts(shadow, "x < 0 or y >= -1") == ["in"]
    unions = geometry.Batch(intervals([0, 1], [2, 3], [0, 3]).pieces, np.array([0, 2, 2, 3]))
    assert verdicts(unions, "1 < x < 2") == ["out", "empty", "both"]
    assert bounds(unions, "2*x").tolist() == [[0, 6], [INF, -INF], [0, 6]]
    assert bounds(unions, "abs(x - 1.5)").tolist() == [[0.5, 1.5], [INF, -INF], [0, 1.5]]


@pytest.mark.parametrize(
    ("batch", "text", "expected"),
    [
        (box([1, 0], [2, 1]), "x / y", [1, INF]),
        (box([0, 0], [2, 1]), "x / y", [0, INF]),
        (box([1, -1], [2, 1]), "x / y", [-INF, INF]),
        (box([1, -1], [2, 1]), "abs(x / y)", [1, INF]),
        (box([1, 1], [2, INF]), "-x / y", [-2, 0]),
        (polyhedron([[1, -3], [-1, 2]], [0, 0]), "x / y", [2, 3]),
        (polyhedron([[1, -3], [-1, 2], [0, -1]], [1, 0, -1]), "x / y", [2, 4]),
        (polyhedron([[1, -3], [-1, 2], [0, -1]], [-1, 0, -1]), "x / y", [2, 3]),
        (polygon((0, 0), (3, 1), (2, 1)), "x / y", [2, 3]),
        (polygon((0, 0), (3, 1), (2, 1)), "(x - y) / (x + y)", [1 / 3, 1 / 2]),
    ],
)
def test_ratios_are_exact(batch, text, expected):
    for sets in (batch, as_polyhedra(batch)):
        np.testing.assert_allclose(bounds(sets, text), [expected], rtol=1e-13, atol=1e-15)


def test_ratio_assertions_on_a_cone_that_touches_zero():
    cone = polyhedron([[1, -3], [-1, 2]], [0, 0])
    assert verdicts(cone, "2 <= x / y <= 3") == verdicts(cone, "x / y > 1.9") == ["in"]
    assert verdicts(cone, "x / y < 3") == ["both"]
    assert verdicts(cone, "x / y > 2.5 and x < 2.5*y") == ["out"]
    assert verdicts(intervals([0, 0]), "1 / x > 0") == ["undecided"]


def test_ratios_match_the_vertices_of_random_polygons():
    points = np.random.default_rng(2).uniform(0.1, 2, (300, 6, 2))
    batch, values = hulls(points)[1], (points[..., 0] - 1) / points[..., 1]
    for sets in (batch, as_polyhedra(batch)):
        expected = np.column_stack([values.min(axis=1), values.max(axis=1)])
        np.testing.assert_allclose(bounds(sets, "(x - 1) / y"), expected, rtol=1e-10)


@pytest.mark.parametrize("c", ["0.3", "(1/3)", "pi", "0.30000000000000004", "sqrt(2e9)"])
def test_a_constant_cancels_itself(c):
    sets = RandomSet.from_intervals([[-1, 0], [-1, 1e6]])
    for text in (
        f"max(x, {c}) >= {c}",
        f"max(3*x, 3*{c})/3 >= {c}",
        f"max(x, {c}) + 0.1 >= {c} + 0.1",
    ):
        assert sets.masses(text).belief == 1
        assert sets.masses(text.replace(">=", ">")).belief == 0
    assert RandomSet.from_intervals([[0, 0]]).masses(f"x + {c} == {c}").belief == 1

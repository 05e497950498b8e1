"""Each cell of an array is the mass function that it would be alone."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest

import randset as rs
from benchmarks.finite_peers import random_masses
from randset.finite import limits
from randset.finite.combination import RULES
from randset.finite.measures import ENTROPIES

SETS, FRAME = ["a", "b", ("a", "b")], ["a", "b"]


def random_array(rng, shape, size=4, count=6, with_empty=False):
    """An array in which a third of the masses are zero, and its cells as built one at a time."""
    frame = [f"e{k}" for k in range(size)]
    sets = [*[frozenset()] * with_empty, *random_masses(rng, frame, count)]
    masses = rng.random((*shape, len(sets))) + 0.05
    masses[..., 1 + with_empty :] *= rng.random(masses[..., 1 + with_empty :].shape) < 0.67
    cells = np.empty(shape, object)
    for place in np.ndindex(*shape):
        given = dict(zip(sets, masses[place], strict=True))
        cells[place] = rs.MassFunction(given, frame, normalize=True)
    return rs.MassArray(masses, sets, frame, normalize=True), cells


def assert_same(found, expected, tolerance=1e-11):
    assert found.frame == expected.frame
    for labels in found.to_dict().keys() | expected.to_dict().keys():
        assert found[labels] == pytest.approx(expected[labels], abs=tolerance), labels
    assert found.conflict == pytest.approx(expected.conflict, abs=tolerance)


def assert_cells(array, expected):
    assert array.shape == expected.shape
    for place in np.ndindex(*array.shape):
        assert_same(array[place], expected[place])


def each(function, *cells):
    return np.frompyfunc(function, len(cells), 1)(*cells)


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize(("size", "with_empty"), [(2, False), (4, False), (4, True), (70, True)])
def test_rules_broadcast(rule, size, with_empty):
    rng = np.random.default_rng(size)
    arrays, cells = zip(
        *(
            random_array(rng, s, size, 4, with_empty or rule == "bold")
            for s in [(2, 1), (3,), (1,)]
        ),
        strict=True,
    )
    for count in (1, 2, 3):
        expected = each(lambda *sources: rs.combine(*sources, rule=rule), *cells[:count])
        assert_cells(rs.combine(*arrays[:count], rule=rule), expected)
    one = cells[2][0]
    expected = each(lambda m: rs.combine(one, one, m, rule=rule), cells[1])
    assert_cells(rs.combine(one, one, arrays[1], rule=rule), expected)


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("depth", [1, 2, 5, 7])
def test_combination_along_an_axis(rule, depth):
    array, cells = random_array(np.random.default_rng(depth), (2, depth), 3, 4, rule == "bold")
    found = array.combine(-1, rule)
    for row in range(2):
        assert_same(found[row], rs.combine(*cells[row], rule=rule))
    assert_same(array[0].combine(None, rule), found[0])


@pytest.mark.parametrize("rule", ["dempster", "pcr5", "yager"])
def test_cells_past_the_first_block(rule):
    rng = np.random.default_rng(0)
    a, b = (rs.MassArray(rng.dirichlet([1, 1, 1], 1100), SETS) for _ in range(2))
    both = rs.combine(a, b, rule=rule)
    for cell in (0, 511, 512, 1099):
        assert_same(both[cell], rs.combine(a[cell], b[cell], rule=rule))


def test_long_axes_do_not_underflow_or_depend_on_order():
    yes, no = [0.9, 0, 0.1], [0, 0.9, 0.1]
    masses = np.array([[yes] * 5000 + [no] * 5001, [[0, 0, 1]] * 10_000 + [yes]])
    for order in (slice(None), np.random.default_rng(0).permutation(10_001)):
        found = rs.MassArray(masses[:, order], SETS).combine(axis=1)
        assert found.belief("a") == pytest.approx([1 / 11, 0.9])
        assert found.conflict.tolist() == pytest.approx([1, 0])
        assert not found.total_conflict.any()


A = {"e0", "e2"}
ACTIONS = {"up": [1, 2, 3, 4], "down": [4, 3, 2, 1.5], "flat": [2.4] * 4}
QUESTIONS = {
    "masses": lambda m: [getattr(m.masses(A), k) for k in ("disbelief", "plausibility", "empty")],
    "belief": lambda m: [m.belief(A), m.plausibility(A), m.commonality(A), m.mass(m.frame)],
    "contour": lambda m: list(m.contour().values()),
    "pignistic": lambda m: [m.pignistic(A), *m.pignistic().values()],
    "transform": lambda m: list(m.plausibility_transform().values()),
    "expectation": lambda m: list(m.expectation([3, -1, 0, 7])),
    "entropy": lambda m: [m.nonspecificity(), *map(m.entropy, ENTROPIES)],
    "distance": lambda m: [m.jousselme_distance(rs.MassFunction({"e1": 0.5, ("e0", "e1"): 0.5}))],
    "set functions": lambda m: [
        value
        for to in (m.to_belief, m.to_plausibility, m.to_commonality)
        for value in to(every_subset=True).values()
    ],
}


@pytest.mark.parametrize("name", QUESTIONS)
@pytest.mark.parametrize("with_empty", [False, True])
def test_questions(name, with_empty):
    array, cells = random_array(np.random.default_rng(1), (3, 2), with_empty=with_empty)
    found = np.array(QUESTIONS[name](array))
    for place in np.ndindex(3, 2):
        assert found[:, *place] == pytest.approx(QUESTIONS[name](cells[place]), abs=1e-12)
    assert np.shape(QUESTIONS[name](array[:0]))[1:] == (0, 2)


@pytest.mark.parametrize("criterion", ["lower", "upper", "hurwicz", "pignistic"])
def test_decisions(criterion):
    array, cells = random_array(np.random.default_rng(2), (4, 3))
    table = array.decision_table(ACTIONS, optimism=0.3)
    labels, actions = (array.decide(a, criterion, optimism=0.3) for a in (None, ACTIONS))
    naming = {label: np.eye(4)[k] for k, label in enumerate(array.frame)}
    for place in np.ndindex(4, 3):
        own = cells[place].decision_table(ACTIONS, optimism=0.3)
        assert table.xs(place, level=[0, 1]).to_numpy() == pytest.approx(own.to_numpy())
        assert own[criterion][actions[place]] == pytest.approx(own[criterion].max())
        assert labels[place] == cells[place].decide(naming, criterion, optimism=0.3)


OTHER = rs.MassFunction({"e1": 0.3, ("e0", "e1", "e2", "e3"): 0.7})
OPERATIONS = {
    "condition": lambda m: m.condition(A),
    "normalize": lambda m: m.normalize(),
    "discount": lambda m: m.discount(0.3),
    "contextual": lambda m: m.discount({"e0": 0.3, ("e1", "e2"): 0.1, "e3": 0}),
    "simplify": lambda m: m.simplify(3),
    "decombine": lambda m: rs.combine(m, OTHER).decombine(OTHER),
    "belief": lambda m: type(m).from_belief(m.to_belief(), m.frame),
    "plausibility": lambda m: type(m).from_plausibility(m.to_plausibility(), m.frame),
    "commonality": lambda m: type(m).from_commonality(m.to_commonality(), m.frame),
    "weights": lambda m: type(m).from_weights(m.to_weights(), m.frame),
    "possibility": lambda m: type(m).from_possibility(m.contour(), normalize=True),
    "likelihoods": lambda m: type(m).from_likelihoods(m.contour()),
    "coarsen": lambda m: m.coarsen({"low": ["e0", "e1"], "high": ["e2", "e3"]}),
    "joint": lambda m: rs.joint(m.named("x"), OTHER.named("y")).project("y", "x"),
    "embed": lambda m: m.named("x").decondition({"z": 1}, {"z": [0, 1]}),
    "marginal": lambda m: rs.marginal([m.named("x"), OTHER.named("x"), m.named("y")], "x"),
}


@pytest.mark.parametrize("name", OPERATIONS)
def test_operations(name):
    array, cells = random_array(np.random.default_rng(3), (3, 2), with_empty=True)
    found = OPERATIONS[name](array)
    assert_cells(found, each(OPERATIONS[name], cells))
    assert OPERATIONS[name](array[:0]).shape == (0, 2)
    before = array.to_numpy()
    found[...] = found[0, 0]
    assert (array.to_numpy() == before).all()


def test_rates_broadcast():
    array, cells = random_array(np.random.default_rng(4), (3,))
    rates = np.array([[0], [0.4], [1]])
    assert_cells(array.discount(rates), each(rs.MassFunction.discount, cells, rates))
    by_context = each(lambda m, rate: m.discount({"e1": rate}), cells, rates)
    assert_cells(array.discount({"e1": rates}), by_context)


def test_total_conflict_in_one_cell():
    a = rs.MassArray([[1, 0, 0], [0.5, 0, 0.5], [1, 1e-200, 0]], SETS)
    b = rs.MassArray([[0, 1, 0], [0, 0.5, 0.5], [0, 1, 0]], SETS)
    with pytest.warns(rs.TotalConflictWarning, match="in cell 0\\.") as caught:
        both = rs.combine(a, b)
    assert caught[0].filename == __file__
    assert both.total_conflict.tolist() == [True, False, False]
    assert both.conflict.tolist() == [1, 0.25, 1]
    assert both.belief("b") == pytest.approx([0, 1 / 3, 1])
    assert both.masses("b").empty.tolist() == [1, 0, 0]
    with pytest.warns(rs.TotalConflictWarning, match="no answer"):
        assert both.pignistic("a") == pytest.approx([np.nan, 0.5, 0], nan_ok=True)
    with pytest.warns(rs.TotalConflictWarning):
        assert both.decide().tolist() == [None, "a", "b"]
    with pytest.warns(rs.TotalConflictWarning):
        assert rs.combine(a[:1], b[:1]).normalize().mass(()).tolist() == [1]
    both[both.total_conflict] = rs.MassFunction.vacuous(FRAME)
    assert rs.combine(both, both).pignistic("a") == pytest.approx([0.5, 0.5, 0])


KEYS = [
    1,
    (-1, 2),
    (..., 0),
    (None, slice(None, None, -2)),
    ([0, 1], slice(None), [1, 0]),
    np.array([[True, False, True], [False, False, True]]),
    (slice(0, 0),),
]


@pytest.mark.parametrize("key", KEYS, ids=str)
def test_indexing_and_assignment_follow_numpy(key):
    array, cells = random_array(np.random.default_rng(5), (2, 3, 2))
    assert_cells(array[key], cells[key])
    kept, value = copy.copy(array), rs.combine(OTHER, rs.MassFunction({("e0", "e3"): 1}))
    expected = cells.copy()
    array[key], expected[key] = value, each(lambda _: value, cells)[key]
    assert_cells(array, expected)
    assert_cells(kept, cells)
    array[key] = kept[key]
    assert_cells(array, cells)


def test_shapes():
    array, cells = random_array(np.random.default_rng(6), (2, 3))
    assert (len(array), array.ndim, array.size) == (2, 2, 6)
    assert_cells(array.reshape(-1, 2), cells.reshape(-1, 2))
    assert_cells(array.transpose(), cells.T)
    assert_cells(rs.MassArray.stack(array, axis=1), cells.T)
    assert_cells(rs.MassArray.stack(cells[0]), cells[0])
    assert_cells(rs.MassArray.full((4, 3), array[0]), np.broadcast_to(cells[0], (4, 3)))
    assert_cells(pickle.loads(pickle.dumps(array)), cells)
    assert_cells(rs.MassArray(array.to_dict(), frame=array.frame), cells)
    assert_cells(rs.MassArray(array.to_numpy(), array.focal_sets, array.frame), cells)
    assert rs.MassArray([0.2, 0.3, 0.5], SETS).belief("a") == 0.2
    assert rs.MassArray.vacuous(FRAME, (2, 2)).plausibility("a").tolist() == [[1, 1], [1, 1]]


def test_masses_of_any_layout_are_copied():
    masses = np.random.default_rng(7).dirichlet([1, 1, 1], (4, 600))
    for given in (masses, np.asfortranarray(masses), masses[::-1, ::2], masses.astype(np.float32)):
        assert rs.MassArray(given, SETS).to_numpy() == pytest.approx(given, abs=1e-6)
    array = rs.MassArray(masses, SETS)
    masses[:] = 0
    assert array.plausibility("a").all()
    assert rs.MassArray([[1, 2, 1]], ["a", "b", ["a"]], normalize=True).mass("a") == 0.5
    assert rs.MassArray([[0.9, 0.1, 1 - 0.9 - 0.1]], SETS).mass(FRAME) == 0


def test_memory_that_is_used_again_belongs_to_no_living_array():
    def fused(chance):
        masses = np.tile([chance, 0, 1 - chance], (200_000, 1))
        return rs.combine(rs.MassArray(masses, SETS), rs.MassArray(masses, SETS))

    kept = fused(0.5)
    for chance in (0.1, 0.2):
        assert np.allclose(fused(chance).belief("a"), 1 - (1 - chance) ** 2)
    assert (kept.belief("a") == 0.75).all() and not kept.conflict.any()


def test_pandas_in_and_out():
    index = pd.Index(["p", "q"], name="case")
    table = pd.DataFrame({("a",): [0.5, 0], ("a", "b"): [0.5, 0.25], ("b",): [0, 0.75]}, index)
    array = rs.MassArray(table)
    assert array.belief("b").tolist() == [0, 0.75]
    assert rs.MassArray(table, SETS).belief("b").tolist() == [0, 0.75]
    assert rs.MassArray(table.loc["q"], SETS).belief("b") == 0.75
    again = rs.MassArray(rs.combine(array, array[0]).discount(0.1)[::-1].to_pandas())
    assert again.index.equals(index[::-1])
    assert array.decision_table({"go": [0, 1]}).loc[("q", "go"), "lower"] == 0.75
    assert rs.MassArray(table.set_axis(list("xyz"), axis=1), SETS).mass("b").tolist() == [0.5, 0.25]
    with pytest.raises(ValueError, match="'b' of masses is not at its place"):
        rs.MassArray(table.set_axis(["b", "a", "either"], axis=1), SETS)
    swapped = pd.Series([0.1, 0.2], index[::-1])
    for call in (
        lambda: rs.combine(array, again),
        lambda: array.discount(swapped),
        lambda: array[swapped > 0.15],
        lambda: rs.MassArray({"a": swapped, "b": 1 - swapped[::-1]}),
    ):
        with pytest.raises(ValueError, match="different pandas indexes"):
            call()


INDEXES = [
    None,
    pd.Index(["p", "q"], name="case"),
    pd.Index([(1, 2), (3,)], tupleize_cols=False),
    pd.date_range("2020-03-29", periods=2, tz="Europe/Paris"),
    pd.MultiIndex.from_arrays([[0.5, np.nan], pd.to_timedelta([1, 2], "s")], names=["x", 1]),
]


@pytest.mark.parametrize("index", INDEXES)
def test_saving(index, tmp_path):
    array = random_array(np.random.default_rng(9), (2, 3))[0].named("x")
    if index is not None:
        array = rs.MassArray(array[:, 0].to_pandas().set_axis(index), frame=array.variables)
    for source in (array.condition(A), array[0], array[:0]):
        source.save(tmp_path / "saved")
        loaded = rs.load(tmp_path / "saved")
        assert (type(loaded), loaded.variables) == (type(source), source.variables)
        assert np.array_equal(loaded.conflict, source.conflict)
        assert np.all(loaded.jousselme_distance(source) == 0)
    array.save(tmp_path / "saved")
    pd.testing.assert_frame_equal(
        rs.load(tmp_path / "saved").to_pandas(), array.to_pandas(), check_freq=False
    )


def test_display():
    array = rs.MassArray({"<a>": np.linspace(0, 1, 11), "b": np.linspace(1, 0, 11)})
    assert repr(array).splitlines()[:3] == [
        "MassArray of shape (11,) on {<a>, b}: 2 focal sets",
        "  focal set  cell 0  cell 1  cell 2  cell 3  cell 4  …",
        "  {<a>}      0       0.1     0.2     0.3     0.4     …",
    ]
    assert "<a>" not in array._repr_html_()
    assert "belief=array(" in repr(array.masses("b"))


def test_memory_is_refused_before_it_is_taken(monkeypatch):
    column = rs.MassArray.vacuous(FRAME, (100_000, 1))
    with pytest.raises(ValueError, match="10,000,000,000 cells would take more than 2 GB"):
        rs.combine(column, column.transpose())
    array = random_array(np.random.default_rng(8), (20,), size=30, count=10)[0]
    monkeypatch.setattr(limits, "MAX_BYTES", 4000)
    with pytest.raises(ValueError, match="each of 20 cells would take more than 2 GB"):
        rs.combine(array, array)


GOOD = rs.MassArray([[[0.5, 0.5, 0], [0, 0, 1]]], SETS)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: rs.MassArray([[[1, 0, 0], [0.5, 0.4, 0]]], SETS), r"0.9 in cell \(0, 1\).*norma"),
        (lambda: rs.MassArray([[1, 0, 0], [1.5, -0.5, 0]], SETS), "negative in cell 1: -0.5"),
        (lambda: rs.MassArray(np.array([[1, 0, np.nan]]), SETS), "NaN or infinite in cell 0"),
        (lambda: rs.MassArray(np.array([[1, 0, np.inf]]), SETS, normalize=True), "infinite"),
        (lambda: rs.MassArray([[0, 0, 0]], SETS, normalize=True), "not 0 in cell 0$"),
        (lambda: rs.MassArray([[0.5, 0.5]], SETS), "last axis must hold 3"),
        (lambda: rs.MassArray([[0.5, 0.5]]), "needs focal_sets"),
        (lambda: rs.MassArray([[0.5, 0.5]], {"a", "b"}), "must be a list"),
        (lambda: rs.MassArray([["x"]], ["a"]), "must be numbers"),
        (lambda: rs.MassArray({"a": [1]}, FRAME), "frame="),
        (lambda: rs.MassArray([[1]], ["c"], FRAME), "'c', which is not in the frame"),
        (lambda: rs.combine(GOOD, GOOD[:, [0, 0, 0]]), r"\(1, 2\) and \(1, 3\).*broadcast"),
        (lambda: rs.combine(GOOD, rule="cautious"), r"source 0 has none in cell \(0, 0\)"),
        (lambda: GOOD.combine(rule="bold"), "empty set"),
        (lambda: GOOD.combine(axis=2), "axis"),
        (lambda: GOOD[:0].combine(), "no sources"),
        (lambda: GOOD.discount([0.1, 1.1]), "between 0 and 1, and is not in cell 1"),
        (lambda: GOOD["a"], r"mass\('a'\)"),
        (lambda: np.asarray(GOOD), "to_numpy"),
        (lambda: GOOD.decide(criterion="best"), "criterion must be"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()

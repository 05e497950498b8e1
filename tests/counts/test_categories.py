"""Both kinds of categorical sets against rejection, closed forms and a peer's figures."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import randset as rs
from randset.geometry import Batch, contains
from randset.models import Categorical
from randset.sets import Polyhedral
from tests.support import REFERENCE, Z, assert_same_law, assert_share, same_law

KINDS = ["simplex", "ordered"]
DRAWS = 20_000


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("counts", [[2, 1, 1], [0, 2, 0, 1], [3, 0], [1, 1, 1, 1], [1, 0, 0, 2, 1]])
def test_agrees_with_rejection(kind, counts):
    drawn = rs.sample(Categorical(kind), counts, 8000, rng=1).batch
    kept = rs.sample(Categorical(kind), counts, 2000, rng=2, method="rejection").batch
    directions = np.random.default_rng(3).normal(size=(3, len(counts)))
    for direction in directions:
        ours, theirs = (sets.support([direction, -direction]) for sets in (drawn, kept))
        assert_same_law(ours[:, 0], theirs[:, 0])
        assert_same_law(ours.sum(axis=1), theirs.sum(axis=1), "widths:")


def test_one_kind_does_not_pass_for_the_other():
    drawn = rs.sample(Categorical("ordered"), [2, 1, 1], 8000, rng=1)
    kept = rs.sample(Categorical(), [2, 1, 1], 2000, rng=2, method="rejection")
    assert not same_law(drawn.bounds("p0")[:, 0], kept.bounds("p0")[:, 0])


@pytest.mark.parametrize("counts", [[4, 3, 2], [0, 7, 1, 0, 30], [1e12, 3, 5e4, 0], [2] * 20])
def test_simplex_ends_have_beta_laws(counts):
    box = rs.sample(Categorical(), counts, 8000, rng=4).batch.box()
    for k, seen in enumerate(counts):
        rest = sum(counts) - seen
        assert_same_law(box[:, k, 1], stats.beta(seen + 1, rest).cdf)
        if seen:
            assert_same_law(box[:, k, 0], stats.beta(seen, rest + len(counts) - 1).cdf)
        else:
            assert (box[:, k, 0] == 0).all()


def test_ordered_cumulative_sums_are_binomial_sets():
    low, high = rs.sample(Categorical("ordered"), [2, 0, 3, 1e12], 8000, rng=5).bounds("p0+p1+p2").T
    assert_same_law(low, stats.beta(5, 1e12 + 1).cdf)
    assert_same_law(high, stats.beta(6, 1e12).cdf)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("counts", [[4, 3, 0, 2], [1, 1, 2, 1]])
def test_a_point_is_as_plausible_as_it_makes_the_data_likely(kind, counts):
    point = np.array([0.4, 0.3, 0.1, 0.2])
    hits = contains(rs.sample(Categorical(kind), counts, DRAWS, rng=6).batch, point)
    assert_share(hits, stats.multinomial.pmf(counts, sum(counts), point))


def test_agrees_with_dempsterpolytope():
    for case, rows in pd.read_csv(REFERENCE / "dempsterpolytope.csv").groupby("case"):
        counts = [50] * 10 if case == "K10_50each" else [int(n) for n in case.split("_")]
        sets = rs.sample(Categorical(), counts, 50_000, rng=7)
        for row in rows.itertuples():
            masses = sets.masses(
                re.sub(r"theta(\d+)", lambda m: f"p{int(m[1]) - 1}", row.assertion)
            )
            ours = masses.belief, masses.disbelief, masses.dont_know
            allowed = 4 * np.array([row.p_se, row.q_se, row.r_se]) + Z * masses.se + 1e-4
            assert (np.abs(np.subtract(ours, (row.p, row.q, row.r))) <= allowed).all(), row


def test_association_is_decided_exactly():
    sets = rs.sample(Categorical(), [[3, 2], [2, 3]], 2000, rng=8)
    reach = sets.batch.pieces.log_support([[1, -1, -1, 1], [-1, 1, 1, -1]])
    masses = sets.masses("p0*p3 > p1*p2")
    assert (masses.disbelief, masses.belief) == pytest.approx((reach < 0).mean(axis=0))
    assert masses.undecided == 0


@pytest.mark.parametrize("kind", KINDS)
def test_one_rng_gives_one_result(kind):
    one, two = (rs.sample(Categorical(kind), [3, 0, 9], 30_001, rng=9, workers=n) for n in (1, 2))
    assert np.array_equal(one.batch.box(), two.batch.box())


@pytest.mark.parametrize("kind", KINDS)
def test_the_sets_serve_every_question(kind, tmp_path):
    sets = rs.sample(Categorical(kind), [4, 0, 2], 300, rng=10)
    assert contains(sets.batch, sets.select(*sets.names, rule="centroid")).all()
    assert np.allclose(sets[0].vertices.sum(axis=1), 1)
    assert np.allclose(sets.project("p0", "p2").bounds("p0 - p2"), sets.bounds("p0 - p2"))
    assert sets.masses("p1 >= 0").belief == 1
    sets.save(tmp_path / "sets.npz")
    loaded = rs.load(tmp_path / "sets.npz")
    assert np.array_equal(loaded.bounds("p0 + 2*p2"), sets.bounds("p0 + 2*p2"))


@pytest.mark.parametrize("kind", KINDS)
def test_dempsters_rule_adds_the_counts(kind):
    parts = [rs.sample(Categorical(kind), c, 1500, rng=sum(c)) for c in ([2, 1, 0], [1, 1, 2])]
    ours = rs.combine(*parts).expectation("p0")
    whole = rs.sample(Categorical(kind), [3, 2, 2], DRAWS, rng=11).expectation("p0")
    assert (np.abs(np.subtract(ours, whole)) < Z * np.hypot(ours.se, whole.se)).all()


@pytest.mark.parametrize("kind", KINDS)
def test_a_category_is_as_plausible_as_the_upper_mean_of_its_probability(kind):
    model, counts = Categorical(kind), [3, 0, 2, 1]
    sets = rs.sample(model, counts, 8000, rng=12)
    new = model.predict(sets, rng=13)
    assert not new.batch.is_empty.any()
    for k, upper in enumerate(sets.batch.box()[..., 1].mean(axis=0)):
        assert_share(contains(new.batch, [k]), upper)
    general = sets.derive(Polyhedral(Batch(sets.batch.pieces.as_polyhedra())))
    assert np.array_equal(model.predict(general, rng=13).batch.origins, new.batch.origins)


def test_simulate():
    counts = Categorical().simulate({"p0": 0.2, "p1": 0.0, "p2": 0.8}, 1e12, rng=1)
    assert counts / 1e12 == pytest.approx([0.2, 0, 0.8], abs=Z * 0.4e-6)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Categorical("nominal"), "kind must be"),
        (lambda: rs.sample(Categorical(), [3]), "2 to 1,000 categories, not 1"),
        (lambda: rs.sample(Categorical(), np.ones(1001)), "not 1,001"),
        (lambda: rs.sample(Categorical(), np.ones(1000), 10**6), "draws is limited"),
        (lambda: rs.sample(Categorical(), [0, 0]), "all zero"),
        (lambda: rs.sample(Categorical(), [1, -2]), "data is negative in row 1"),
        (lambda: rs.sample(Categorical(), [0.2, 0.8]), "not a whole number in row 0"),
        (lambda: Categorical().simulate({"p0": 0.5, "p1": 0.6}, 5), "sum to one"),
        (lambda: Categorical().simulate({"a": 0.5, "b": 0.5}, 5), "keys"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize(
    ("model", "truth"),
    [
        (Categorical(), {"p0": 0.5, "p1": 0.3, "p2": 0.2}),
        (rs.models.Binomial(1), {"p": 0.3}),
        (rs.models.Poisson(), {"rate": 0.5}),
    ],
    ids=repr,
)
def test_coverage_studies_take_counts_as_they_are(model, truth):
    table = rs.coverage_study(model, truth, 200, None, replicates=100, draws=400, rng=1, workers=1)
    assert set(table["parameter"]) == set(truth)
    assert (table["coverage"] > 0.95 - Z * np.sqrt(0.95 * 0.05 / 100)).all()

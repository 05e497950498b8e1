"""Conversions, decombination, entropies and limits, against definitions and known values."""

import tracemalloc
from itertools import combinations

import numpy as np
import pytest
from scipy import optimize, stats

import randset as rs
from benchmarks.finite_peers import random_masses
from randset.finite import limits, mixture_finite
from randset.finite.measures import ENTROPIES
from tests.finite.test_mass_array import assert_same


def random_function(seed, size, count, empty=0.0):
    frame = [f"e{k}" for k in range(size)]
    masses = random_masses(np.random.default_rng([seed, size]), frame, count)
    return rs.MassFunction({**masses, (): empty}, frame, normalize=True)


@pytest.mark.parametrize(("size", "count"), [(1, 1), (3, 7), (7, 60), (100, 6)])
@pytest.mark.parametrize("empty", [0, 0.25])
def test_conversions_go_there_and_back(size, count, empty):
    m = random_function(0, size, count, empty)
    for name in ("belief", "plausibility", "commonality"):
        for every_subset in {False, size < 10}:
            values = getattr(m, f"to_{name}")(every_subset=every_subset)
            assert values == pytest.approx({labels: getattr(m, name)(labels) for labels in values})
            assert_same(getattr(rs.MassFunction, f"from_{name}")(values, m.frame), m)
    for kind in ["conjunctive", "disjunctive"][: 1 + bool(empty)]:
        assert_same(rs.MassFunction.from_weights(m.to_weights(kind), m.frame, kind), m)


def test_weights_of_a_product_of_simple_supports():
    frame, weights = list("abcd"), {("a",): 0.3, ("a", "b"): 0.5, ("c", "d"): 0.9}
    parts = [rs.MassFunction({s: 1 - w, tuple(frame): w}, frame) for s, w in weights.items()]
    assert rs.combine(*parts, rule="conjunctive").to_weights() == pytest.approx(weights)
    assert rs.MassFunction.vacuous(frame).to_weights() == {}
    assert rs.MassFunction.from_weights({}, frame).to_dict() == {tuple(frame): 1}


@pytest.mark.parametrize("rule", ["dempster", "conjunctive", "disjunctive"])
@pytest.mark.parametrize(("size", "count"), [(2, 3), (5, 9), (80, 4)])
def test_decombination_undoes_combination(rule, size, count):
    a, b = (random_function(seed, size, count, 0.2 * (rule != "dempster")) for seed in (1, 2))
    back = rs.combine(a, b, rule=rule).decombine(b, rule)
    assert back.to_dict() == pytest.approx(a.to_dict())
    with pytest.raises(ValueError, match="no part of this combination"):
        rs.MassFunction({() if rule == "disjunctive" else a.frame: 1}, a.frame).decombine(b, rule)


def test_the_bold_rule_is_idempotent_and_averaging_is_linear():
    a, b = (random_function(seed, 5, 8, 0.1) for seed in (3, 4))
    assert_same(rs.combine(a, a, rule="bold"), a)
    for found, share in (
        (rs.combine(a, b, rule="average"), 0.5),
        (mixture_finite([a, b], [1, 3]), 0.25),
    ):
        for labels, belief in found.to_belief().items():
            assert belief == pytest.approx(
                share * a.belief(labels) + (1 - share) * b.belief(labels)
            )


def test_one_context_of_the_whole_frame_is_plain_discounting():
    m = random_function(5, 4, 6)
    assert_same(m.discount({m.frame: 0.3}), m.discount(0.3))


def test_possibilities_are_the_contour_of_nested_sets():
    levels = np.random.default_rng(0).integers(0, 9, 150)
    m = rs.MassFunction.from_possibility(levels, range(150), normalize=True)
    assert list(m.contour().values()) == pytest.approx(levels / levels.max())
    assert all(set(a) < set(b) or set(b) < set(a) for a, b in combinations(m.to_dict(), 2))


def test_the_plausibility_transform_turns_dempster_into_bayes():
    a, b = (random_function(seed, 5, 8) for seed in (6, 7))
    pa, pb, both = (list(m.plausibility_transform().values()) for m in (a, b, rs.combine(a, b)))
    assert both == pytest.approx(np.multiply(pa, pb) / np.dot(pa, pb))


@pytest.mark.parametrize("kind", ENTROPIES)
def test_the_entropy_of_a_probability_is_shannons(kind):
    chances = [0.5, 0.3, 0.2, 0]
    m = rs.MassFunction(dict(enumerate(chances)))
    assert m.entropy(kind) == pytest.approx(stats.entropy(chances, base=2))


def test_entropies_follow_their_definitions():
    m = random_function(8, 5, 9)
    masses = {frozenset(labels): mass for labels, mass in m.to_dict().items()}
    for kind, chance in {
        "yager": m.plausibility,
        "hohle": m.belief,
        "nguyen": m.mass,
        "discord": m.pignistic,
        "strife": lambda a: sum(w * len(a & b) / len(a) for b, w in masses.items()),
    }.items():
        expected = -sum(mass * np.log2(chance(labels)) for labels, mass in masses.items())
        assert m.entropy(kind) == pytest.approx(expected), kind
    shannon = stats.entropy(list(m.plausibility_transform().values()), base=2)
    assert m.entropy("jirousek_shenoy") == pytest.approx(shannon + m.nonspecificity())


@pytest.mark.parametrize("seed", range(4))
def test_aggregate_uncertainty_is_the_largest_compatible_entropy(seed):
    m = rs.combine(random_function(seed, 4, 5), random_function(seed + 9, 4, 4))
    beliefs = m.to_belief()
    rows = [[label in labels for label in m.frame] for labels in beliefs if labels != m.frame]
    best = optimize.minimize(
        lambda p: p @ np.log2(p),
        np.array(list(m.pignistic().values())),
        bounds=[(1e-12, 1)] * 4,
        constraints=[
            optimize.LinearConstraint(rows, [beliefs[k] for k in beliefs if k != m.frame]),
            optimize.LinearConstraint(np.ones(4), 1, 1),
        ],
        tol=1e-12,
    )
    assert m.entropy("aggregate") == pytest.approx(-best.fun, abs=1e-6)


def test_masses_from_a_paper_or_from_counts():
    rounded = {"a": 0.3333, "b": 0.3333, ("a", "b"): 0.3333}
    with pytest.raises(ValueError, match="not 0.9999.*normalize=True"):
        rs.MassFunction(rounded)
    assert rs.MassFunction(rounded, normalize=True)["a"] == pytest.approx(1 / 3)
    assert rs.MassFunction({"a": np.int64(3), "b": 1}, normalize=True)["a"] == 0.75
    assert rs.MassFunction.from_membership(np.eye(2), [3, 1], [7, 8], normalize=True)[8] == 0.25


def test_remembered_frames_keep_the_types_of_their_labels():
    for frame in ([1, 0], [True, False], [1.0, 0.0], [(1,), (0,)], [(1.0,), (0.0,)]):
        assert repr(rs.MassFunction({frozenset(frame): 1}, frame).frame) == repr(tuple(frame))
        assert repr(rs.MassFunction({frozenset(frame): 1}).frame) == repr(tuple(frame[::-1]))


def test_two_gigabytes_are_refused_before_they_are_taken(monkeypatch):
    members = np.random.default_rng(0).random((2, 200, 6400)) < 0.5
    a, b = (rs.MassFunction.from_membership(m, [0.005] * 200, range(6400)) for m in members)
    monkeypatch.setattr(limits, "MAX_BYTES", 16_000_000)
    tracemalloc.start()
    with pytest.raises(ValueError, match="more than 2 GB.*20,000 subsets.*6,400 labels"):
        rs.combine(a, b)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < limits.MAX_BYTES / 8


@pytest.mark.parametrize("size", [40, 130])
def test_a_tally_that_grows_loses_nothing(size):
    rng = np.random.default_rng(size)
    a, b = members = rng.random((2, 160, size)) < np.where(np.arange(size) % (size // 16), 0, 0.7)
    found = rs.combine(
        *(rs.MassFunction.from_membership(m, [1 / 160] * 160, range(size)) for m in members),
        rule="conjunctive",
    )
    counts = np.unique(
        np.packbits(a[:, None] & b, axis=2).reshape(160**2, -1), axis=0, return_counts=True
    )[1]
    assert len(counts) > 4096
    assert sorted(found.to_dict().values()) == pytest.approx(np.sort(counts) / 160**2)


AB = rs.MassFunction({"a": 0.5, "b": 0.5})


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: AB.to_weights(), "whole frame.*discount"),
        (lambda: AB.to_weights("disjunctive"), "empty set"),
        (lambda: AB.to_weights("both"), "kind must be"),
        (lambda: AB.decombine(AB), "other has none"),
        (lambda: AB.entropy("shannon"), "kind must be one of"),
        (lambda: AB.discount([0.1, 0.2]), "MassArray"),
        (lambda: AB.discount({"c": 0.1}), "'c', which is not in the frame"),
        (lambda: rs.combine(AB, rule="bold"), "source 0 has none"),
        (lambda: mixture_finite([AB, AB], [1]), "2 sources"),
        (lambda: rs.MassFunction.vacuous(range(21)).to_belief(every_subset=True), "up to 20"),
        (lambda: rs.MassFunction.vacuous(range(21)).entropy("aggregate"), "up to 20"),
        (lambda: rs.MassFunction.from_plausibility({"a": 0.3, "b": 0.3}), "not a plausibility"),
        (lambda: rs.MassFunction.from_commonality({"a": 0.2, ("a", "b"): 0.5}), "negative mass"),
        (lambda: rs.MassFunction.from_weights({"a": 2}, ["a", "b"]), "negative mass"),
        (lambda: rs.MassFunction.from_weights({"a": 0}, ["a", "b"]), "not a possible weight"),
        (lambda: rs.MassFunction.from_possibility({"a": 0.5}), "normalize=True"),
        (lambda: rs.MassFunction.from_possibility([1, 0.5]), "needs a frame"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()

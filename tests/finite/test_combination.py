"""The rules against their definitions, on every path that the frame's size can choose."""

import math
from collections import defaultdict
from itertools import product

import numpy as np
import pytest

from benchmarks.finite_peers import random_masses
from randset.finite import MassFunction, combine_finite, limits

PAIRWISE = ["dempster", "conjunctive", "disjunctive", "yager", "dubois_prade", "pcr5", "pcr6"]


def by_definition(sources, frame, rule):
    result, conflict = defaultdict(float), 0.0
    for choice in product(*(source.items() for source in sources)):
        sets, masses = zip(*choice, strict=True)
        meet, union, mass = frozenset.intersection(*sets), frozenset.union(*sets), math.prod(masses)
        conflict += mass * (not meet and rule != "disjunctive")
        if rule == "disjunctive" or (rule == "dubois_prade" and not meet):
            result[union] += mass
        elif meet or rule == "conjunctive":
            result[meet] += mass
        elif rule == "yager":
            result[frozenset(frame)] += mass
        elif rule in ("pcr5", "pcr6"):
            total = math.prod if rule == "pcr5" else sum
            claims = {one: total(m for s, m in choice if s == one) for one in sets}
            for labels, claim in claims.items():
                result[labels] += mass * claim / sum(claims.values())
    return {labels: mass / sum(result.values()) for labels, mass in result.items()}, conflict


def as_sets(m):
    return {frozenset(labels): mass for labels, mass in m.to_dict().items()}


def widened(masses, frame, copies):
    """The same evidence with each label split in many, so that conflicts survive."""
    wide = {label: [f"{label}.{k}" for k in range(copies)] for label in frame}
    spread = {frozenset(x for label in s for x in wide[label]): m for s, m in masses.items()}
    return spread, [x for label in frame for x in wide[label]]


@pytest.mark.parametrize("rule", PAIRWISE)
@pytest.mark.parametrize(
    ("size", "copies", "counts"),
    [
        (1, 1, (1, 1)),
        (3, 1, (7, 7)),
        (6, 1, (50, 40)),
        (8, 1, (20, 20)),
        (4, 16, (9, 6)),
        (5, 13, (9, 6)),
        (5, 60, (8, 8)),
        (4, 1, (5,)),
        (4, 1, (6, 7, 8)),
        (4, 40, (5, 4, 5, 3)),
    ],
)
def test_rules_follow_their_definitions(rule, size, copies, counts):
    rng, labels = np.random.default_rng([size, *counts]), list("abcdefgh"[:size])
    sources, (frame, *_) = zip(
        *(widened(random_masses(rng, labels, n), labels, copies) for n in counts), strict=True
    )
    expected, conflict = by_definition(sources, frame, rule)
    found = combine_finite([MassFunction(source, frame) for source in sources], rule)
    assert as_sets(found) == pytest.approx(expected, rel=1e-11, abs=0)
    assert found.conflict == pytest.approx(conflict, abs=1e-13)


def test_zadehs_example():
    doctors = [
        MassFunction({"flu": 0.99, "tumour": 0.01}),
        MassFunction({"cold": 0.99, "tumour": 0.01}),
    ]
    result = combine_finite(doctors, "dempster")
    assert result.to_dict() == {("tumour",): 1.0}
    assert result.conflict == pytest.approx(0.9999)
    assert combine_finite(doctors, "yager")["flu", "cold", "tumour"] == pytest.approx(0.9999)
    assert combine_finite(doctors, "dubois_prade")["flu", "cold"] == pytest.approx(0.9801)
    assert combine_finite(doctors, "pcr5")["flu"] == pytest.approx(0.9801 / 2 + 0.0099 * 0.99)


def test_a_certain_source_conditions_and_a_vacuous_one_changes_nothing():
    m = MassFunction({"a": 0.2, ("a", "b"): 0.3, ("b", "c"): 0.4, "c": 0.1})
    result = combine_finite([m, MassFunction({("b", "c"): 1})], "dempster")
    assert result.to_dict() == pytest.approx({("b",): 0.375, ("b", "c"): 0.5, ("c",): 0.125})
    assert result.to_dict() == m.condition({"b", "c"}).to_dict()
    for rule in set(PAIRWISE) - {"disjunctive"}:
        same = combine_finite([m, MassFunction.vacuous(m.frame)], rule)
        assert same.to_dict() == pytest.approx(m.to_dict())


def test_total_conflict():
    sources = [MassFunction({"a": 1}), MassFunction({"b": 1})]
    with pytest.raises(ValueError, match="total conflict"):
        combine_finite(sources, "dempster")
    empty = combine_finite(sources, "conjunctive")
    assert (empty.masses("a").empty, empty.conflict) == (1, 1)
    with pytest.raises(ValueError, match="total conflict"):
        empty.pignistic()


@pytest.mark.parametrize("tiny", [1e-20, 1e-200])
def test_nearly_total_conflict_keeps_its_digits(tiny):
    a = MassFunction({"a": 1, "c": tiny, "d": tiny})
    b = MassFunction({"b": 1, "c": tiny, "d": 3 * tiny})
    assert combine_finite([a, b], "dempster").to_dict() == pytest.approx(
        {("c",): 0.25, ("d",): 0.75}
    )


def test_a_long_run_of_sources_does_not_depend_on_their_order():
    yes, no = (MassFunction({label: 0.9, ("a", "b"): 0.1}) for label in "ab")
    result = combine_finite([yes] * 500 + [no] * 501, "dempster")
    assert result.to_dict() == pytest.approx({("a",): 1 / 11, ("b",): 10 / 11})


def simple_supports(doubts, frame):
    parts = [MassFunction({s: 1 - w, tuple(frame): w}, frame) for s, w in doubts.items()]
    return combine_finite(parts, "conjunctive")


@pytest.mark.parametrize("size", [4, 9, 30, 200])
def test_the_cautious_rule_takes_the_least_weights(size):
    rng, frame = np.random.default_rng(size), [f"e{k}" for k in range(size)]
    sets = list(random_masses(rng, frame, 10))[1:]
    a, b = ({s: rng.uniform(0.2, 0.9) for s in part} for part in (sets[:6], sets[3:]))
    least = {s: min(a.get(s, 1), b.get(s, 1)) for s in sets}
    found = combine_finite([simple_supports(a, frame), simple_supports(b, frame)], "cautious")
    assert as_sets(found) == pytest.approx(as_sets(simple_supports(least, frame)), abs=1e-11)


@pytest.mark.parametrize(("size", "count"), [(3, 5), (8, 40), (12, 200), (70, 8)])
def test_the_cautious_rule_is_idempotent(size, count):
    frame = [f"e{k}" for k in range(size)]
    m = MassFunction(random_masses(np.random.default_rng(size), frame, count))
    assert as_sets(combine_finite([m, m, m], "cautious")) == pytest.approx(as_sets(m), abs=1e-10)


def test_the_cautious_rule_needs_some_ignorance():
    with pytest.raises(ValueError, match="source 1 has none: discount"):
        combine_finite([MassFunction({("a", "b"): 1}), MassFunction({"a": 1})], "cautious")


def test_stated_frames_must_hold_the_same_labels_in_any_order():
    a = MassFunction({"x": 0.5, ("x", "y"): 0.5}, frame=["x", "y", "z"])
    b = MassFunction({("y", "z"): 1}, frame=["z", "y", "x"])
    assert combine_finite([a, b], "dempster").to_dict() == {("y",): 1}
    with pytest.raises(ValueError, match="source 0 lacks {w}"):
        combine_finite([a, MassFunction({"w": 1})], "dempster")


def test_limits_name_the_way_out(monkeypatch):
    rng, frame = np.random.default_rng(1), [f"e{k}" for k in range(40)]
    m = MassFunction(random_masses(rng, frame, 60))
    monkeypatch.setattr(limits, "MAX_FOCAL_SETS", 1000)
    with pytest.raises(ValueError, match="more than 1,000 focal sets.*simplify"):
        combine_finite([m, m], "dempster")
    assert len(combine_finite([m.simplify(30)] * 2, "dempster")) <= 900
    monkeypatch.setattr(limits, "MAX_PAIRS", 1000)
    with pytest.raises(ValueError, match="3,600 pairs.*simplify"):
        combine_finite([m, m], "disjunctive")
    with pytest.raises(ValueError, match="two sources at a time"):
        combine_finite([m] * 9, "pcr5")


def test_bad_arguments():
    m = MassFunction({"a": 1})
    with pytest.raises(ValueError, match="rule must be one of.*pcr5"):
        combine_finite([m, m], "murphy")
    with pytest.raises(TypeError, match="mass functions"):
        combine_finite([m, {"a": 1}], "dempster")

"""Named variables, changes of frame, and elimination against the full product and against Bayes."""

import math
from itertools import product

import numpy as np
import pytest

import randset as rs
from tests.finite.test_mass_array import assert_same

XY = {"x": ["a", "b"], "y": [0, 1, 2]}


def random_source(rng, variables, names, count=3):
    frame = {name: rng.permutation(variables[name]).tolist() for name in names}
    members = rng.random((count, math.prod(map(len, frame.values())))) < 0.6
    members[0] = True
    return rs.MassFunction.from_membership(members, rng.dirichlet(np.ones(count)), frame)


def by_definition(sources, variables, wanted):
    """Sets of whole assignments, intersected and then projected."""
    worlds = [dict(zip(variables, w, strict=True)) for w in product(*variables.values())]

    def label(world, names):
        return world[names[0]] if len(names) == 1 else tuple(world[name] for name in names)

    found = {}
    for choice in product(*(source.to_dict().items() for source in sources)):
        pairs = list(zip(sources, choice, strict=True))
        left = [w for w in worlds if all(label(w, s.names) in held for s, (held, _) in pairs)]
        key = frozenset(label(world, wanted) for world in left)
        found[key] = found.get(key, 0) + math.prod(mass for _, mass in choice)
    return found


@pytest.mark.parametrize("seed", range(20))
def test_elimination_equals_the_full_product(seed):
    rng = np.random.default_rng(seed)
    variables = {name: list(range(rng.integers(1, 4))) for name in "vwxyz"}
    scopes = [rng.permutation(list(variables))[: rng.integers(1, 4)].tolist() for _ in range(4)]
    sources = [random_source(rng, variables, names) for names in scopes]
    spoken = sorted({name for names in scopes for name in names})
    wanted = rng.permutation(spoken)[: rng.integers(1, 3)].tolist()
    for rule in ("dempster", "yager", "conjunctive"):
        found = rs.marginal(sources, *wanted, rule=rule)
        assert_same(found, rs.combine(*sources, rule=rule).project(*wanted))
    as_sets = {frozenset(labels): mass for labels, mass in found.to_dict().items()}
    assert as_sets == pytest.approx(by_definition(sources, variables, wanted))


def probability(chances, name):
    return rs.MassFunction(dict(enumerate(chances)), {name: range(len(chances))})


@pytest.mark.parametrize("seed", range(5))
def test_probabilities_give_ordinary_bayes(seed):
    """The loop a → b → d ← c ← a, with d observed."""
    rng = np.random.default_rng(seed)
    a, b, c, d = (rng.dirichlet(np.ones(n), s) for n, s in [(3, ()), (2, 3), (2, 3), (2, (2, 2))])
    link = rs.MassFunction.from_conditionals
    sources = [
        probability(a, "a"),
        link({k: probability(b[k], "b") for k in range(3)}, "a"),
        link({k: probability(c[k], "c") for k in range(3)}, "a"),
        link({k: probability(d[k], "d") for k in np.ndindex(2, 2)}, {"b": [0, 1], "c": [0, 1]}),
        probability([0, 1], "d"),
    ]
    for name in "abc":
        joint = np.einsum(f"a,ab,ac,bc->{name}", a, b, c, d[..., 1])
        found = rs.marginal(sources, name)
        assert found.to_dict() == pytest.approx(
            {(k,): p for k, p in enumerate(joint / joint.sum())}
        )
        assert found.conflict == pytest.approx(1 - joint.sum())


def equal(k, mass):
    frame = {f"x{k}": [0, 1], f"x{k + 1}": [0, 1]}
    return rs.MassFunction({((0, 0), (1, 1)): mass, tuple(np.ndindex(2, 2)): 1 - mass}, frame)


def test_a_long_chain():
    sources = [probability([1, 0], "x0"), *(equal(k, 0.99) for k in range(99))]
    assert rs.marginal(sources, "x99").belief(0) == pytest.approx(0.99**99)
    with pytest.raises(ValueError, match="100 variables.*marginal"):
        rs.combine(*sources)


def test_a_mass_that_underflows_half_way_along_a_chain_still_counts():
    sources = [equal(k, 1) for k in range(40)]
    sources += [probability([1, 1e-30][:: 1 if k < 20 else -1], f"x{k}") for k in range(40)]
    assert rs.marginal(sources, "x40").belief(0) == pytest.approx(0.5)
    arrays = [rs.MassArray.full(2, source) for source in sources]
    assert rs.marginal(arrays, "x40").belief(0) == pytest.approx([0.5, 0.5])


def test_conflict_among_eliminated_variables_counts():
    apart = [probability([1, 0], "x"), probability([0, 1], "x"), probability([0.5, 0.5], "y")]
    with pytest.raises(ValueError, match="total conflict"):
        rs.marginal(apart, "y")


def test_a_network_that_is_too_dense_is_refused():
    pairs = [(f"x{i}", f"x{j}") for i in range(24) for j in range(i)]
    sources = [rs.MassFunction.vacuous(dict.fromkeys(pair, (0, 1))) for pair in pairs]
    with pytest.raises(ValueError, match="too closely linked"):
        rs.marginal(sources, "x0")


def test_ways_to_write_a_set():
    m = rs.MassFunction({("a", 0): 0.5, (("a", 1), ("b", 1)): 0.3, lambda x: x == "b": 0.2}, XY)
    assert m.frame == tuple(product(*XY.values())) and m.names == ("x", "y")
    assert m["a", 0] == m[rs.singleton(("a", 0))] == m[{"y": 0, "x": "a"}] == 0.5
    assert m[{"y": 1}] == m[lambda y: y == 1] == m[lambda **v: v["y"] == 1] == 0.3
    assert m.belief({"y": [0, 1]}) == m.belief({"y": lambda y: y < 2}) == 0.8
    assert m.expectation(lambda y: y) == pytest.approx((0.3, 0.7))
    assert rs.MassFunction(m.to_dict(), m.variables).to_dict() == m.to_dict()
    assert repr(m).startswith("MassFunction on x {a, b} × y {0, 1, 2}: 3 focal sets\n  0.5")


def test_a_tuple_as_one_label():
    squares = rs.MassFunction({(0, 1): 0.75, ((0, 1), (1, 1)): 0.25}, [(0, 1), (1, 1)])
    assert squares.belief((0, 1)) == 0.75
    both_ways = rs.MassFunction({(0, 1): 0.75, rs.singleton((0, 1)): 0.25}, [0, 1, (0, 1)])
    assert both_ways.to_dict() == {(0, 1): 0.75, ((0, 1),): 0.25}


def test_joint_extension_and_projection():
    rng = np.random.default_rng(0)
    x, y = (random_source(rng, XY, [name]).normalize().discount(0) for name in XY)
    both = rs.joint(x, y)
    assert_same(both.project("y"), y)
    assert both.belief({"x": "a", "y": [0, 1]}) == pytest.approx(x.belief("a") * y.belief([0, 1]))
    assert_same(x.extend(y.variables).project("x"), x)
    assert x.extend({"y": [0], **x.variables}).names == ("y", "x")
    assert_same(rs.combine(x.extend(y.variables), y), both)
    assert both.rename(x="y", y="x").variables == {"y": x.frame, "x": y.frame}
    assert_same(rs.combine(x, rs.MassFunction({"a": 1})), x.condition("a"))


def test_refining_coarsening_and_mapping():
    m = rs.MassFunction({"bird": 0.5, "fish": 0.2, ("bird", "fish"): 0.3})
    parts = {"bird": ["owl", "emu"], "fish": ["cod"]}
    fine = m.refine(parts)
    assert fine.to_dict() == {("owl", "emu"): 0.5, ("owl", "emu", "cod"): 0.3, ("cod",): 0.2}
    assert_same(fine.coarsen(parts), m)
    flies = fine.map({"owl": True, "emu": False, "cod": False})
    assert flies.to_dict() == {(False, True): 0.8, (False,): 0.2}
    total = rs.MassFunction({lambda y: y > 0: 1}, XY).map(lambda x, y: y * (x == "a"), range(4))
    assert total.to_dict() == {(0, 1, 2): 1}


def test_the_generalised_bayes_theorem_by_two_routes():
    rng = np.random.default_rng(1)
    conditionals = {k: random_source(rng, XY, ["y"]).normalize() for k in "pqr"}
    link = rs.MassFunction.from_conditionals(conditionals, given="cause")
    assert link.project("cause").to_dict() == pytest.approx({("p", "q", "r"): 1})
    for cause, m in conditionals.items():
        back = link.condition({"cause": cause}).project("y")
        assert back.jousselme_distance(m) < 1e-7
    likelihoods = {cause: m.plausibility(2) for cause, m in conditionals.items()}
    found = rs.MassFunction.from_likelihoods(likelihoods)
    assert_same(found, link.condition({"y": 2}).project("cause"))
    posterior = rs.combine(found, rs.MassFunction(dict.fromkeys("pqr", 1), normalize=True))
    assert posterior["p"] == pytest.approx(likelihoods["p"] / sum(likelihoods.values()))


X, PLAIN = rs.MassFunction({"a": 1}, {"x": ["a", "b"]}), rs.MassFunction({"c": 0.5, "d": 0.5})
BOTH = rs.MassFunction.vacuous(XY)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: rs.joint(X, X), "two sources have a variable 'x'"),
        (lambda: rs.joint(*(PLAIN.named(f"x{k}") for k in range(20))), "more than 2 GB"),
        (lambda: rs.joint(X, PLAIN), "source 1 has none: name its variable"),
        (lambda: rs.combine(X, PLAIN), "source 1 is on {c, d}"),
        (lambda: rs.combine(X, PLAIN.named("x")), "'x' has the labels {c, d} in source 1"),
        (lambda: rs.marginal([X], "z"), "'z', which is not among the variables {x}"),
        (lambda: rs.marginal(X, "x"), "list of sources"),
        (lambda: rs.marginal([X], "x", rule="pcr5"), "rule must be one of"),
        (lambda: PLAIN.project("x"), "named variables"),
        (lambda: BOTH.project("x", "x"), "twice"),
        (lambda: BOTH.rename(x="y"), "one name"),
        (lambda: BOTH.belief(lambda z: True), "from the variables {x, y}"),
        (lambda: BOTH.belief(lambda x: x), "true or false, not 'a'"),
        (lambda: BOTH.belief({"x": "z"}), "'z', which is not in the frame {a, b}"),
        (lambda: BOTH.belief(("a", 7)), r"\('a', 7\), which is not in the frame"),
        (lambda: rs.MassFunction({lambda x: True: 1}), "needs a frame"),
        (lambda: rs.MassFunction({"a": 1}, {"x": "ab"}), "list of labels"),
        (lambda: PLAIN.refine({"c": [1, 2], "d": [2]}), "2 twice"),
        (lambda: PLAIN.refine({"c": [1, 2]}), "no image for {d}"),
        (lambda: PLAIN.coarsen({"all": "c"}), "no group for {d}"),
        (lambda: rs.MassFunction.from_conditionals({0: PLAIN}, "p"), "named variables"),
        (lambda: rs.MassFunction.from_conditionals({0: X}, "x"), "also given"),
        (lambda: rs.MassFunction.from_conditionals({0: X, (0, 1): X}, {"p": [0, 1]}), "two mass"),
        (lambda: rs.MassFunction.from_likelihoods({"a": 1.2}), "between 0 and 1"),
        (lambda: rs.MassFunction.from_likelihoods({"a": 0, "b": 0}), "all zero"),
        (lambda: rs.MassFunction.from_likelihoods([0.5] * 40, range(40)), "from_possibility"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()

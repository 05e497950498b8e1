"""Every kind of random set meets every operation, or the error says why that has no meaning."""

import json
import pickle
import re
from functools import partial

import matplotlib.pyplot as plt
import numpy as np
import pytest
import shapely

import randset as rs
from randset.assertions import quote
from randset.cli import main
from randset.geometry import Batch
from tests.product.catalogue import FINITE, KINDS, MODELS, finite, intervals, random_set, sampled

FINITE_RULES = (
    "dempster",
    "conjunctive",
    "disjunctive",
    "yager",
    "dubois_prade",
    "pcr5",
    "cautious",
)


class Subject:
    """A random set, with an assertion and a point that are near its middle."""

    def __init__(self, sets, folder):
        self.sets, self.folder, self.name = sets, folder, sets.names[0]
        box = sets.batch.box()[~sets.batch.is_empty]
        self.point = np.array([middle(ends[np.isfinite(ends)]) for ends in box.transpose(1, 0, 2)])
        self.x, self.y = quote(sets.names[0]), quote(sets.names[-1])
        self.below = f"{self.x} <= {self.point[0]}"
        self.plane = sets.names[:2]


def middle(ends):
    return float(f"{np.quantile(ends, [0.3, 0.7]).mean():.15g}") if len(ends) else 0.0


def check_masses(sets, assertion, **options):
    masses = sets.masses(assertion, **options)
    assert masses.belief + masses.disbelief + masses.dont_know + masses.empty == pytest.approx(1)
    assert min(masses.belief, masses.disbelief, masses.dont_know, masses.se) >= 0
    if isinstance(assertion, str):
        assert sets.masses(f"not ({assertion})").disbelief == pytest.approx(masses.belief)
    return masses


def ordered(pair):
    low, high = pair
    assert np.all(low <= high)


def numbers(values):
    assert not np.isnan(np.asarray(values, dtype=float)).any()


def curved(s):
    """A monotone function changes no mass, but for what it leaves undecided."""
    plain = check_masses(s.sets, s.below)
    bent = check_masses(s.sets, f"({s.x} - {s.point[0]})**3 + {s.x} <= {s.point[0]}")
    assert plain.belief - bent.undecided - 0.01 <= bent.belief <= plain.belief + 0.01


def region(s):
    check_masses(s.sets, shapely.Point(*np.resize(s.point, 2)).buffer(1), on=s.plane)


def pignistic(s):
    masses = s.sets.normalize().masses(s.below)
    assert masses.belief - 1e-9 <= s.sets.pignistic(s.below) <= masses.plausibility + 1e-9


def select(rule, s):
    sets = s.sets.normalize()
    names = s.plane[: 1 if isinstance(rule, rs.rules.Beta) else 2]
    points = sets.select(*names, rule=rule(len(names)) if rule is extreme else rule, rng=1)
    for values, name in zip(points.T, names, strict=True):
        low, high = sets.bounds(name).T
        # A curved set is covered to about 1e-3 of its size before the condition.
        room = (
            1e-6
            if isinstance(sets.batch, Batch)
            else 5e-3 * np.maximum(high - low, np.median(high - low))
        )
        assert ((values >= low - room) & (values <= high + room)).all()


def extreme(dim):
    return rs.rules.Extreme(np.ones(dim))


def interval(s):
    (low, high), outer = s.sets.interval(s.name), s.sets.outer_interval(s.name)
    assert outer[0] - 1e-9 <= low <= high <= outer[1] + 1e-9


def combine(rule, s):
    other = rs.RandomSet.from_intervals(
        [[s.point[0], s.point[0] + 50], [s.point[0] - 50, s.point[0] + 50]], name=s.name
    )
    check_masses(rs.combine(s.sets, other, rule=rule, draws=400), s.below)


def condition(s):
    assert s.sets.condition(s.below).masses(s.below).belief == pytest.approx(1)


def coarsen(s):
    coarse = s.sets.coarsen({"low": s.below, "high": f"not {s.below}"})
    assert coarse.masses({"low"}).belief == pytest.approx(s.sets.masses(s.below).belief)


def rename(s):
    renamed = s.sets.rename({s.name: "new"})
    assert repr(renamed.masses(f"new <= {s.point[0]}")) == repr(s.sets.masses(s.below))


def take(s):
    whole, odd = s.sets.bounds(s.name), np.arange(len(s.sets)) % 2 == 0
    for index in (slice(None, None, -2), odd, [0, 0, -1]):
        np.testing.assert_allclose(s.sets[index].bounds(s.name), whole[index], rtol=1e-3, atol=1e-3)


def resample(s):
    drawn, exact = check_masses(s.sets.resample(300, rng=1), s.below), s.sets.masses(s.below)
    assert abs(drawn.belief - exact.belief) <= 5 * np.sqrt(0.25 / 300)


def linear_map(s):
    """Twice the first parameter, by one matrix for all sets and by one for each."""
    row = 2 * np.eye(1, len(s.sets.names))
    for matrix in (row, np.tile(row, (len(s.sets), 1, 1))):
        masses = s.sets.linear_map(matrix, ["z"]).masses(f"z <= {2 * s.point[0] + 1e-6}")
        assert masses.belief == pytest.approx(s.sets.masses(f"{s.below} + 5e-7").belief)


def contour(s):
    found, counted = s.sets.contour([s.point]), s.sets[:].contour([s.point])
    assert 0 <= counted[0] <= s.sets.masses(f"{s.x} == {s.point[0]}").plausibility + 1e-9
    assert abs(found[0] - counted[0]) <= 6 * np.hypot(found.se[0], counted.se[0]) + 1e-9
    assert s.sets.commonality([s.point]) == pytest.approx(found[0])


def commonality(s):
    sets, (low, high) = s.sets.project(s.name), s.point[0] + np.array([0, 0.01])
    assert sets.commonality(f"{low} <= {s.x} <= {high}") <= sets.commonality([low, high]) + 1e-9


def discount(s):
    doubted, masses = check_masses(s.sets.discount(0.2), s.below), s.sets.masses(s.below)
    assert doubted.belief == pytest.approx(0.8 * masses.belief)


def same_answers(s, copy):
    assert copy.names == s.sets.names and repr(copy.masses(s.below)) == repr(s.sets.masses(s.below))
    np.testing.assert_array_equal(copy.bounds(s.name), s.sets.bounds(s.name))


def save(s):
    s.sets.save(s.folder / "sets")
    same_answers(s, rs.load(s.folder / "sets"))


def command_line(s):
    s.sets.save(s.folder / "sets")
    assert not main(["ask", str(s.folder / "sets"), "--assert", s.below, "--json"])
    answer = json.loads(s.output().out)
    assert answer["assertions"][s.below]["belief"] == pytest.approx(s.sets.masses(s.below).belief)


def plot(draw):
    def operation(s):
        try:
            assert draw(s).has_data()
        finally:
            plt.close("all")

    return operation


OPERATIONS = {
    "repr": lambda s: (repr(s.sets), s.sets._repr_html_()),
    "vertices": lambda s: numbers(s.sets.normalize()[0].vertices),
    "bounds": lambda s: ordered(s.sets.normalize().bounds(f"{s.x} + 2*{s.y}").T),
    "curved bounds": lambda s: ordered(s.sets.normalize().bounds(f"sin({s.x}) * {s.y}").T),
    "masses": lambda s: check_masses(s.sets, f"{s.below} and {s.y} > {s.point[-1]}"),
    "curved masses": curved,
    "region": region,
    "cdf": lambda s: ordered(s.sets.cdf(s.name, s.point[:1])),
    "quantile": lambda s: ordered(s.sets.quantile(s.name, 0.3)),
    "expectation": lambda s: ordered(s.sets.expectation(s.name)),
    "contour": contour,
    "commonality": commonality,
    "pignistic": pignistic,
    "diameters": lambda s: numbers(s.sets.diameters()),
    "volumes": lambda s: numbers(s.sets.volumes()),
    "decisions": lambda s: numbers(s.sets.decision_table({"act": s.x, "wait": "0"})["lower"]),
    "interval": interval,
    "summary": lambda s: numbers(s.sets.summary()),
    "compare rules": lambda s: s.sets.compare_rules(s.name, rng=1),
    "export": lambda s: (
        numbers(s.sets.normalize().to_pandas(s.name, rng=1)),
        numbers(s.sets.to_arviz(s.name, rng=1)[s.name]),
    ),
    "to shapely": lambda s: s.sets.project(*s.plane).to_shapely(clip=(-99, -99, 99, 99)),
    **{
        f"select {name}": partial(select, name)
        for name in (
            "max_dispersion",
            "random_vertex",
            "coordinate_ends",
            "midpoint",
            "centroid",
            "uniform",
        )
    },
    "select by a function": lambda s: numbers(
        s.sets.normalize().select(s.name, rule=lambda one, rng: one.box[:, 0])
    ),
    "select over a plane": lambda s: numbers(
        s.sets.normalize().select(s.name, rule="coordinate_ends", over=s.plane, rng=1)
    ),
    "select extreme": partial(select, extreme),
    "select beta": partial(select, rs.rules.Beta(0.5)),
    **{f"combine {rule}": partial(combine, rule) for rule in FINITE_RULES[:4]},
    "joint": lambda s: check_masses(
        rs.joint(s.sets, intervals("other"), rng=1), f"{s.x} + other < 3"
    ),
    "map": lambda s: check_masses(s.sets.map(z=f"exp({s.x} / 10) + {s.y}"), "z > 2"),
    "condition": condition,
    "condition on a curve": lambda s: check_masses(
        s.sets.condition(f"({s.x} - {s.point[0]})**3 <= 1e-3"), s.below
    ),
    "discount": discount,
    "rename": rename,
    "take": take,
    "resample": resample,
    "linear map": linear_map,
    "with intervals": lambda s: check_masses(
        s.sets.with_intervals(np.tile([0, 1], (len(s.sets), 1)), "z"), "z < 2"
    ),
    "coarsen": coarsen,
    "save": save,
    "send to a worker": lambda s: same_answers(s, pickle.loads(pickle.dumps(s.sets))),
    "command line": command_line,
    "plot sets": plot(lambda s: rs.plots.sets(s.sets, *s.plane, assertion=s.below, count=20)),
    "plot curves": plot(lambda s: rs.plots.belief_curves(s.sets, s.name)),
    "plot contour": plot(lambda s: rs.plots.contour(s.sets, *s.plane, points=12)),
    "plot selection": plot(lambda s: rs.plots.selection(s.sets, *s.plane, count=20, rng=1)),
}

UNBOUNDED_CURVES = "unbounded log-odds|(separated|discounted),? (on a curve|and mapped)"
UNBOUNDED = f"separated|(curved, |mapped, )?discounted|{UNBOUNDED_CURVES}"
CURVED_SIDES = "(?!points|mapped to a number).*(curve|mapped|log-odds).*"
#: Polyhedra under a change of parameters, whose vertices have images.
IMAGES = "mapped to a plane|(separated|discounted) and mapped"
#: (kinds, operations, the reason that the error gives), each a regular expression.
NO_MEANING = [
    (f"(?!curved, predicted|{IMAGES})({CURVED_SIDES})", "select random_vertex", "curved"),
    (UNBOUNDED, "pignistic|decisions|plot selection", "unbounded"),
    (UNBOUNDED, "select (max_dispersion|random_vertex|centroid|uniform)", "unbounded"),
    (f"(?!unbounded log-odds)({UNBOUNDED})", "select beta", "unbounded"),
    (f"(?!unbounded log-odds|discounted, on a curve)({UNBOUNDED})", "select midpoint", "unbounded"),
    ("separated", "select extreme", "either infinity"),
    # These have a meaning, but no method that takes bounded time.
    (UNBOUNDED_CURVES, "volumes|select extreme", "curved and set .* is unbounded"),
    ("separated on a curve|discounted, on a curve", "select by a function", "unbounded"),
    ("mapped(,.*| to a solid)", "pignistic|decisions|diameters|volumes", "in [34] dimensions"),
]


@pytest.mark.parametrize("operation", OPERATIONS)
@pytest.mark.parametrize("kind", KINDS)
def test_pair(kind, operation, tmp_path, capsys):
    subject = Subject(random_set(kind), tmp_path)
    subject.output = capsys.readouterr
    on_a_line = [(".*", "region|to shapely", "two")] * (len(subject.sets.names) == 1)
    for kinds, operations, reason in NO_MEANING + on_a_line:
        if re.fullmatch(kinds, kind) and re.fullmatch(operations, operation):
            with pytest.raises(ValueError, match=reason):
                OPERATIONS[operation](subject)
            return
    OPERATIONS[operation](subject)


def combine_finite(rule, m, _):
    other = finite("own").discount(0.1)
    both = rs.combine(m.discount(0.1), other, rule=rule)
    assert sum(both.to_dict().values()) == pytest.approx(1)
    assert both.jousselme_distance(rs.combine(other, m.discount(0.1), rule=rule)) < 1e-6


def ask_finite(m, folder):
    m.save(folder / "masses")
    assert rs.load(folder / "masses").to_dict() == m.to_dict()
    return main(["ask", str(folder / "masses"), "--assert", "a,b"]) == 0


A = {"a", "b"}
#: Each gives True, or makes its own assertions.
FINITE_OPERATIONS = {
    "repr": lambda m, _: "a" in repr(m),
    "masses": lambda m, _: m.masses(A).belief == m.belief(A) <= m.plausibility(A),
    "contour": lambda m, _: m.contour()["a"] == pytest.approx(m.commonality({"a"})),
    "pignistic": lambda m, _: m.belief(A) <= m.pignistic(A) <= m.normalize().plausibility(A),
    "expectation": lambda m, _: ordered(m.expectation(range(len(m.frame)))),
    "decisions": lambda m, _: numbers(m.decision_table({"act": range(len(m.frame))})),
    "beliefs": lambda m, _: m.to_belief()[tuple(m.frame)] == pytest.approx(1 - m[()]),
    "condition": lambda m, _: m.condition(A).belief(A) == pytest.approx(1),
    "discount": lambda m, _: m.discount(0.2).belief(A) == pytest.approx(0.8 * m.belief(A)),
    "simplify": lambda m, _: m.normalize().simplify(1).belief(A) <= m.normalize().belief(A),
    "send to a worker": lambda m, _: pickle.loads(pickle.dumps(m)).to_dict() == m.to_dict(),
    "save and ask": ask_finite,
    **{f"combine {rule}": partial(combine_finite, rule) for rule in FINITE_RULES},
}
#: What needs numbers where a frame has labels, and the advice that the error gives.
NOT_FINITE = {
    "combine with a random set": (lambda m: rs.combine(m, intervals()), "coarsen"),
    "joint": (lambda m: rs.joint(m, intervals()), "MassFunction, not a RandomSet"),
    "plot": (lambda m: rs.plots.sets(m), "must be a RandomSet"),
    "predict": (lambda m: MODELS["poisson"].model.predict(m), "must be a RandomSet"),
}


@pytest.mark.parametrize("operation", FINITE_OPERATIONS)
@pytest.mark.parametrize("kind", FINITE)
def test_finite_pair(kind, operation, tmp_path):
    if kind == "wide" and operation.startswith("combine"):
        with pytest.raises(ValueError, match="frame"):
            FINITE_OPERATIONS[operation](finite(kind), tmp_path)
        return
    assert FINITE_OPERATIONS[operation](finite(kind), tmp_path) in (True, None)


@pytest.mark.parametrize(("operation", "reason"), NOT_FINITE.values(), ids=NOT_FINITE)
def test_what_a_finite_frame_cannot_do_says_why(operation, reason):
    with pytest.raises((TypeError, ValueError), match=reason):
        operation(finite("own"))


@pytest.mark.parametrize("rule", FINITE_RULES[4:])
def test_a_rule_of_finite_frames_says_so(rule):
    with pytest.raises(ValueError, match="coarsen"):
        rs.combine(intervals(), intervals(), rule=rule)


@pytest.mark.parametrize("name", [name for name in MODELS if name != "pivotal"])
def test_every_model_predicts_from_curved_sets(name):
    """A curved condition that says what a flat one says gives the same prediction."""
    case, s = MODELS[name], Subject(sampled(name)[:60], None)
    cut = s.point[0] + 1e-3
    conditions = f"{s.x} <= {cut}", f"({s.x} - {cut})**3 + {s.x} <= {cut}"
    flat, bent = (case.model.predict(s.sets.condition(c), case.X_new, rng=1) for c in conditions)
    ends = [new.bounds(new.names[0], tolerance=1e-3) for new in (flat, bent)]
    np.testing.assert_allclose(*ends, rtol=0.02, atol=0.02)


@pytest.mark.parametrize("name", MODELS)
def test_every_model_predicts(name):
    case = MODELS[name]
    if name == "pivotal":
        with pytest.raises(ValueError, match="no meaning"):
            case.model.predict(sampled(name))
        return
    new = case.model.predict(sampled(name), case.X_new, rng=1)
    assert len(new) == len(sampled(name))
    check_masses(new, f"{new.names[0]} > 0.5")


@pytest.mark.parametrize("name", MODELS)
def test_every_model_joins_a_study(name):
    case = MODELS[name]
    n = None if name in ("binomial", "poisson") else 8
    study = rs.coverage_study(
        case.model, case.truth, n, case.resolution, replicates=3, draws=200, rng=1, workers=1
    )
    assert set(study["parameter"]) == set(case.truth) and (study["replicates"] > 0).all(), study[
        "note"
    ]

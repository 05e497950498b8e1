"""Every operation on finite frames, on more and more focal sets, cells and variables."""

from collections.abc import Callable
from functools import cache, partial

import numpy as np

import randset as rs
from benchmarks.scaling.growth import Job, Series
from benchmarks.scaling.questions import saving

FRAME, HALF = range(100), set(range(50))


@cache
def random_masses(count: int) -> rs.MassFunction:
    members = np.random.default_rng(count).random((count, len(FRAME))) < 0.4
    members[0] = True
    return rs.MassFunction.from_membership(members, np.full(count, 1 / count), FRAME)


def applying(operation: Callable[[rs.MassFunction], object], count: int) -> Job:
    return partial(operation, random_masses(count))


OPERATIONS: dict[str, Callable[[rs.MassFunction], object]] = {
    "`to_dict` and back": lambda m: rs.MassFunction(m.to_dict(), FRAME),
    "`masses`, `belief`, `plausibility`, `commonality`": lambda m: (
        m.masses(HALF),
        m.mass(rs.singleton(0)),
        m.belief(HALF),
        m.plausibility(HALF),
        m.commonality({0, 1}),
    ),
    "`contour`, `pignistic`": lambda m: (m.contour(), m.pignistic()),
    "`expectation`, `decision_table`": lambda m: (
        m.expectation(FRAME),
        m.decision_table({"up": FRAME, "down": FRAME[::-1]}),
    ),
    "`condition`, `discount`, `normalize`, `simplify`": lambda m: (
        m.condition(HALF).discount(0.1).normalize().simplify(10)
    ),
    "`combine` with 20 sets, by five rules": lambda m: [
        rs.combine(m, random_masses(20), rs.MassFunction.vacuous(FRAME), rule=rule)
        for rule in ("dempster", "conjunctive", "disjunctive", "yager", "pcr5")
    ],
    "`decide`, `nonspecificity`, `entropy`, `plausibility_transform`": lambda m: (
        m.decide(),
        m.nonspecificity(),
        m.entropy("deng"),
        m.plausibility_transform(),
    ),
    "`named`, `extend`, `rename`, `decondition`, `project`": lambda m: (
        m.named("x").extend({"y": [0, 1]}).rename(y="z").decondition({"z": 1}).project("x")
    ),
    "`refine`, `map`, `coarsen`": lambda m: (
        m.refine({k: [k, k + 100] for k in FRAME})
        .map(lambda k: k % 100)
        .coarsen({0: HALF, 1: FRAME})
    ),
    "`save`, `load`": saving,
}
#: These compare each focal set with every other.
PAIRWISE: dict[str, Callable[[rs.MassFunction], object]] = {
    "`jousselme_distance`": lambda m: m.jousselme_distance(random_masses(20)),
    "`to_belief`, `from_belief`": lambda m: rs.MassFunction.from_belief(m.to_belief(), FRAME),
}
JOBS = {
    **{name: Series(partial(applying, call), 1000) for name, call in OPERATIONS.items()},
    **{name: Series(partial(applying, call), 100, power=2) for name, call in PAIRWISE.items()},
}


def random_cells(count: int) -> rs.MassArray:
    masses = np.random.default_rng(count).dirichlet(np.ones(4), count)
    return rs.MassArray(masses, ["a", "b", ("a", "c"), ("a", "b", "c")])


def on_cells(operation: Callable[[rs.MassArray], object], count: int) -> Job:
    return partial(operation, random_cells(count))


def chain(count: int) -> list[rs.MassFunction]:
    """Binary variables, each of which is probably equal to the one before."""
    sources = [rs.MassFunction({0: 0.6, (0, 1): 0.4}, {"x0": [0, 1]})]
    for k in range(1, count):
        frame = {f"x{k - 1}": [0, 1], f"x{k}": [0, 1]}
        sources.append(rs.MassFunction({((0, 0), (1, 1)): 1}, frame).discount(0.01))
    return sources


ARRAY_OPERATIONS: dict[str, Callable[[rs.MassArray], object]] = {
    "`to_numpy`, `to_dict`, `to_pandas` and back": lambda a: (
        rs.MassArray(a.to_numpy(), a.focal_sets),
        rs.MassArray(a.to_dict()),
        rs.MassArray(a.to_pandas()),
    ),
    "`vacuous`, `stack`, `transpose`, `reshape`": lambda a: (
        rs.MassArray.stack([a, rs.MassArray.vacuous(a.frame, a.shape)]).transpose().reshape(-1)
    ),
    "`combine`, by five rules": lambda a: [
        rs.combine(a, a, rule=rule) for rule in ("dempster", "yager", "pcr6", "cautious", "average")
    ],
    "`combine` along the axis": lambda a: a.combine(),
    "`discount`, `condition`, `simplify`, `decide`": lambda a: (
        a.discount(a.belief("a")).condition(["a", "b"]).simplify(2).decide()
    ),
    "`decombine`": lambda a: rs.combine(a.discount(0.1), a[0]).decombine(a[0]),
    "to plausibilities, commonalities and weights, and back": lambda a: (
        a.from_plausibility(a.to_plausibility()),
        a.from_commonality(a.to_commonality()),
        a.from_weights(a.to_weights(), a.frame),
    ),
    "`from_possibility`, `from_likelihoods`, `from_conditionals`": lambda a: (
        a.from_possibility(a.contour(), normalize=True),
        a.from_likelihoods(a.contour()),
        a.from_conditionals({0: a.named("y"), 1: a[0].named("y")}, "x"),
    ),
    "`save`, `load`": saving,
}
ARRAY_JOBS = {
    name: Series(partial(on_cells, call), 10_000) for name, call in ARRAY_OPERATIONS.items()
}
ARRAY_JOBS["`marginal` of a chain, by variables"] = Series(
    lambda count: partial(rs.marginal, chain(count), f"x{count - 1}"), 100
)

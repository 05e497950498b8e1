"""Every operation of a `MassFunction`, on more and more focal sets."""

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

"""`RandomSet`, the library's one object. Its methods document; the modules beside it compute."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from randset import _files, geometry
from randset._checks import as_floats, in_order
from randset._typing import Floats, Seed
from randset.belief import (
    display,
    membership,
    pignistic,
    questions,
    selection,
    sources,
    tables,
    transform,
)
from randset.belief.weighted import WeightedSets
from randset.expressions import AssertionLike
from randset.geometry.tolerances import TOLERANCE
from randset.montecarlo.results import Estimate, Estimates, Masses, Range
from randset.rules import DEFAULT, RuleLike

if TYPE_CHECKING:
    import pandas as pd

    from randset.finite import MassFunction

Names = Sequence[str] | None


class RandomSet(WeightedSets):
    """A weighted collection of subsets of a space of named parameters.

    It comes from `randset.sample`, from your own sets (`from_intervals`, `from_shapely`,
    `from_halfspaces`), or from other random sets. Every answer has a Monte Carlo standard error,
    ``se``, which is zero for your own sets.

    Some sets may be empty, as after the conjunctive rule. `masses`, `contour` and `commonality`
    count their mass as it is. Whatever describes a value (CDFs, quantiles, intervals,
    expectations, pignistic probabilities) is conditional on the set not being empty.

    Attributes:
        names: the parameters, in the order of the sets' coordinates.
        batch: the closed sets themselves, in flat arrays.
        weighting: their `Weights`, which also know how the sets were drawn.
        domain: where the parameters can be at all.
        conflict: the mass that `randset.combine` or `condition` found impossible, with its ``se``.

    >>> sets = RandomSet.from_intervals([[0, 2], [1, 4], [3, 5]], weights=[0.5, 0.25, 0.25])
    >>> sets.masses("x <= 2")
    Masses(belief=0.5, disbelief=0.25, dont_know=0.25)
    """

    # Your own sets

    @classmethod
    def from_intervals(
        cls,
        bounds: ArrayLike,
        weights: ArrayLike | None = None,
        name: str = "x",
        domain: sources.DomainLike = None,
    ) -> RandomSet:
        """Closed intervals, one (low, high) row each. The ends may be equal or infinite.

        ``weights`` sum to one, and are equal by default. ``domain`` is the (low, high) of what is
        possible at all, on which `discount` and Yager's rule fall back.

        >>> RandomSet.from_intervals([[0, 1]]).masses("x <= 1").belief
        1.0
        """
        return cls(*sources.assemble(sources.intervals(bounds), (name,), weights, domain))

    @classmethod
    def from_shapely(
        cls,
        geometries: Any,
        weights: ArrayLike | None = None,
        names: Sequence[str] = ("x", "y"),
        domain: sources.DomainLike = None,
    ) -> RandomSet:
        """Closed sets in the plane: points, lines and polygons, with any parts and holes.

        ``domain`` gives (low, high) for each name, as a list or a dict.

        >>> from shapely import box
        >>> RandomSet.from_shapely([box(0, 0, 2, 2), box(1, 1, 3, 3)]).masses("x + y <= 4")
        Masses(belief=0.5, disbelief=0, dont_know=0.5)
        """
        return cls(*sources.assemble(geometry.from_shapely(geometries), names, weights, domain))

    @classmethod
    def from_halfspaces(
        cls,
        normals: Any,
        offsets: Any,
        weights: ArrayLike | None = None,
        names: Names = None,
        domain: sources.DomainLike = None,
    ) -> RandomSet:
        """Closed polyhedra: set i is ``{x : normals[i] @ x <= offsets[i]}``, maybe unbounded.

        One matrix of ``normals`` may serve all sets. The names default to ``x0``, ``x1``, ...

        >>> sets = RandomSet.from_halfspaces([[-1, 0], [0, -1], [1, 1]], [[0, 0, 1], [0, 0, 3]])
        >>> sets.expectation("x0")
        Range(lower=0, upper=2)
        """
        if names is not None:
            normals = in_order(normals, names, "normals")
        return cls(*sources.assemble(sources.halfspaces(normals, offsets), names, weights, domain))

    # The sets

    def __getitem__(self, index: Any) -> Any:
        """One set, with ``vertices`` and ``rays``; a slice, mask or list gives a random set."""
        if isinstance(index, int | np.integer):
            return self.batch[int(index)]
        if isinstance(index, str):
            raise TypeError(f"sets are indexed by number: use project({index!r}), bounds or select")
        rows = np.arange(len(self))[index]
        if rows.ndim != 1:
            raise IndexError("a random set has one axis: index it by a number, slice, mask or list")
        return self.take(rows)

    def diameters(self) -> Floats:
        """The greatest distance between two points of each set."""
        return questions.diameters(self)

    def volumes(self) -> Floats:
        """The length, area or volume of each set; zero if it is flatter than the domain."""
        dim = int(geometry.dimensions(self.domain.as_batch())[0])
        return geometry.volumes(self.closures.outer_cover("volumes"), dim)

    def to_shapely(self, clip: Sequence[float] | None = None) -> NDArray[Any]:
        """An array of geometries, for two parameters. Unbounded sets need a box to ``clip`` to.

        >>> sets = RandomSet.from_halfspaces([[-1, 0]], [[0]])
        >>> sets.to_shapely(clip=(-1, -1, 2, 2))[0].area
        6.0
        """
        if len(self.names) != 2:
            raise ValueError(f"to_shapely needs two parameters, not {self.names}: project first")
        window = (
            None if clip is None or np.size(clip) != 4 else as_floats(clip, "clip").reshape(2, 2).T
        )
        return geometry.to_shapely(self.closures.outer_cover("to_shapely", window), clip)

    # Belief and plausibility

    def masses(
        self, assertion: AssertionLike, *, on: Names = None, tolerance: float = TOLERANCE
    ) -> Masses:
        """The belief, disbelief and don't-know mass of an assertion, decided for each set whole.

        The assertion is a string over the names, or a shapely geometry in the plane of the two
        parameters ``on``. Linear ones are decided exactly. A set that a non-linear one leaves
        undecided at ``tolerance`` counts as don't-know, and is reported as ``undecided``.

        >>> RandomSet.from_intervals([[0, 1], [2, 3]]).masses("x < 0.5 or x**2 > 3")
        Masses(belief=0.5, disbelief=0, dont_know=0.5)
        """
        return questions.masses(self, assertion, on, tolerance)

    def cdf(self, expression: str, x: ArrayLike) -> Range:
        """The belief and the plausibility that ``expression <= x``, for a number or an array.

        >>> RandomSet.from_intervals([[0, 2], [1, 4]]).cdf("x", 2)
        Range(lower=0.5, upper=1)
        """
        return questions.cdf(self, expression, x)

    def quantile(self, expression: str, q: ArrayLike) -> Range:
        """The ``q`` quantile of the expression's lower ends, and that of its upper ends.

        >>> RandomSet.from_intervals([[0, 2], [1, 4]]).quantile("x", 0.75)
        Range(lower=1, upper=4)
        """
        return questions.quantile(self, expression, q)

    def expectation(self, expression: str) -> Range:
        """The mean of the expression's lower ends, and that of its upper ends.

        >>> RandomSet.from_intervals([[0, 2], [1, 4]]).expectation("x")
        Range(lower=0.5, upper=3)
        """
        return questions.expectation(self, expression)

    def outer_interval(self, expression: str, level: float = 0.95) -> Range:
        """The interval that holds those of all selection rules, with equal tails.

        It runs from a quantile of the lower ends to a quantile of the upper ends.
        """
        return questions.outer_interval(self, expression, level)

    def contour(self, points: ArrayLike) -> Estimates:
        """Each point's plausibility: the probability that the set contains it.

        The last axis of ``points`` runs over the names; with one name it may be left out.
        A dict, a Series or a DataFrame goes by its labels.

        >>> RandomSet.from_intervals([[0, 2], [1, 4]]).contour([0.5, 2, 5])
        array([0.5, 1. , 0. ])
        """
        return membership.contour(self, points)

    def commonality(self, region: Any, *, on: Names = None) -> Estimate:
        """The probability that the set contains all of a region.

        The region is an array of points, a shapely geometry, or a linear assertion.

        >>> RandomSet.from_intervals([[0, 2], [1, 4]]).commonality("1 <= x <= 3")
        0.5
        """
        return membership.commonality(self if on is None else self.project(*on), region)

    def pignistic(self, assertion: AssertionLike, *, on: Names = None, rng: Seed = 0) -> Estimate:
        """The probability of an assertion when each set's mass is spread evenly over it.

        It comes from volumes where they are exact, and otherwise from random points.

        >>> RandomSet.from_intervals([[0, 2], [1, 5]]).pignistic("x <= 2")
        0.625
        """
        return pignistic.probability(self, assertion, on, rng)

    def decision_table(
        self,
        actions: Mapping[str, str],
        *,
        optimism: float = 0.5,
        criteria: Sequence[str] = tables.CRITERIA,
        rng: Seed = 0,
    ) -> pd.DataFrame:
        """Each action's expected utility, given as an expression, under several criteria.

        The criteria are the ``lower`` and ``upper`` expectation, ``hurwicz`` (which gives the
        upper the weight ``optimism``), and ``pignistic``. Each has a column, and one for its error.

        >>> sets = RandomSet.from_intervals([[0, 2], [1, 5]])
        >>> table = sets.decision_table({"sell": "x", "keep": "1.5"})
        >>> table[["lower", "hurwicz"]].idxmax().to_dict()
        {'lower': 'keep', 'hurwicz': 'sell'}
        """
        return tables.decision_table(self, actions, optimism, criteria, rng)

    # One point from each set

    def select(
        self, *expressions: str, rule: RuleLike = DEFAULT, over: Names = None, rng: Seed = None
    ) -> Floats:
        """Ordinary draws: a point of each set, (sets, expressions), aligned with `weights`.

        The rule selects in the space of the expressions (by default all parameters), or in that
        of the parameters ``over``, where the expressions are then evaluated.
        """
        return selection.select(self, *expressions, rule=rule, over=over, rng=rng)

    def interval(
        self,
        expression: str,
        level: float = 0.95,
        rule: RuleLike = DEFAULT,
        over: Names = None,
        rng: Seed = None,
    ) -> Range:
        """The equal-tailed interval (low, high) of the points that ``rule`` selects.

        >>> low, high = RandomSet.from_intervals([[0, 2], [1, 4]]).interval("x", 0.9)
        >>> low, high
        (0.0, 4.0)
        """
        return selection.interval(self, expression, level, rule, over, rng)

    def compare_rules(
        self,
        *expressions: str,
        rules: Any = None,
        level: float = 0.95,
        over: Names = None,
        rng: Seed = None,
    ) -> pd.DataFrame:
        """Several rules' intervals on the same sets, with their distances from each other.

        There is a row for each parameter and rule, and one for the outer interval. By default
        every built-in rule is tried, and ``note`` says why any has no answer.
        """
        return selection.compare_rules(
            self, *expressions, rules=rules, level=level, over=over, rng=rng
        )

    def summary(
        self,
        *expressions: str,
        level: float = 0.95,
        rule: RuleLike = DEFAULT,
        over: Names = None,
        rng: Seed = None,
    ) -> pd.DataFrame:
        """A row for each parameter, or for each of ``expressions``.

        The columns are the ``median`` and the interval (``low``, ``high``) under ``rule``; the
        outer interval (``outer_low``, ``outer_high``); each estimate's standard error, such as
        ``low_se``; and ``ess`` and ``r_hat``, the worse of the lower and the upper end's.
        """
        return tables.summary(self.normalize(), expressions, level, rule, over, rng)

    def to_pandas(
        self, *expressions: str, rule: RuleLike = DEFAULT, over: Names = None, rng: Seed = None
    ) -> pd.DataFrame:
        """`select` as a table, indexed by chain and draw, with a ``weight`` column if they vary.

        Empty sets are left out.
        """
        sets = self.normalize()
        points = sets.select(*expressions, rule=rule, over=over, rng=rng)
        return tables.to_pandas(
            points, selection.Target(self, expressions, over).texts, sets.weighting
        )

    def to_arviz(
        self, *expressions: str, rule: RuleLike = DEFAULT, over: Names = None, rng: Seed = None
    ) -> dict[str, Floats]:
        """`select` as arrays (chain, draw) by name, the form that ArviZ takes.

        ArviZ 1 takes it as ``arviz.from_dict({"posterior": sets.to_arviz()})``. It has no weights,
        so sets with unequal ones are resampled. Longer chains are cut to the shortest.
        """
        generator = np.random.default_rng(rng)
        sets = self.normalize()
        if sets.weighting.unequal is not None:
            sets = sets.resample(max(len(sets), tables.ARVIZ_DRAWS), generator)
        points = sets.select(*expressions, rule=rule, over=over, rng=generator)
        return tables.to_chains(
            points, selection.Target(self, expressions, over).texts, sets.weighting
        )

    # New random sets from old

    def project(self, *names: str) -> RandomSet:
        """The sets' shadows on some of the parameters, in the order given."""
        return transform.project(self, names)

    def rename(self, names: Mapping[str, str] | None = None, /, **more: str) -> RandomSet:
        """The same sets with new names, each given as ``old="new"`` or in a dict.

        >>> RandomSet.from_intervals([[0, 1]]).rename(x="length").names
        ('length',)
        """
        return transform.rename(self, {**(names or {}), **more})

    def map(self, *expressions: str | Mapping[str, str], **named: str) -> RandomSet:
        """The image of each set under expressions, each given as ``name="expression"``.

        An expression without a name is called by its own text.

        >>> RandomSet.from_intervals([[-1, 2]]).map(y="1 - 3*x").bounds("y")
        array([[-5.,  4.]])
        """
        return transform.map_through(self, (*expressions, named))

    def linear_map(
        self, matrix: ArrayLike, names: Sequence[str], shift: ArrayLike | None = None
    ) -> RandomSet:
        """The images under ``matrix @ x + shift``, which may be shared or given for each set."""
        return transform.linear_map(self, matrix, names, shift)

    def with_intervals(self, bounds: ArrayLike, name: str) -> RandomSet:
        """One (low, high) interval in place of each set, with the same weights and errors."""
        return RandomSet(sources.intervals(bounds), (name,), self.weighting)

    def condition(
        self, assertion: AssertionLike, *, on: Names = None, tolerance: float = TOLERANCE
    ) -> RandomSet:
        """Dempster's conditioning: each set's part within the assertion, given that it has one.

        The result's ``conflict`` is the mass that was dropped.

        >>> given = RandomSet.from_intervals([[0, 2], [1, 4]]).condition("x >= 3")
        >>> given.bounds("x"), given.conflict
        (array([[3., 4.]]), 0.5)
        """
        return transform.condition(self, assertion, on, tolerance)

    def discount(self, rate: float) -> RandomSet:
        """Doubt the source: move the share ``rate`` of every mass to the whole domain.

        >>> RandomSet.from_intervals([[0, 1]]).discount(0.1).masses("x < 2")
        Masses(belief=0.9, disbelief=0, dont_know=0.1)
        """
        return transform.discount(self, rate)

    def resample(self, draws: int, rng: Seed = None) -> RandomSet:
        """That many sets, drawn by weight. Standard errors then include this draw."""
        return transform.resample(self, draws, rng)

    def coarsen(self, labels: Mapping[Any, Any], *, on: Names = None) -> MassFunction:
        """A mass function on the labels: each set goes to the labels whose assertion it meets.

        The assertions must cover every set between them.

        >>> sets = RandomSet.from_intervals([[0, 1], [1, 3]])
        >>> sets.coarsen({"low": "x < 2", "high": "x >= 2"}).masses({"low"}).belief
        0.5
        """
        return questions.coarsen(self, labels, on)

    # Keeping and showing

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the sets to a file that `randset.load` reads."""
        _files.save(self, path)

    def __repr__(self) -> str:
        return display.as_text(self)

    def _repr_html_(self) -> str:
        return display.as_html(self)

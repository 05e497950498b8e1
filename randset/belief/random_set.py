"""`RandomSet`, the library's one object. Its methods document; the modules beside it compute."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from randset._typing import Floats, Seed
from randset.belief import (
    boundary,
    display,
    questions,
    sources,
    transform,
)
from randset.belief.domain import Domain
from randset.belief.results import Estimate, Range
from randset.belief.weights import Weights

if TYPE_CHECKING:
    pass

Names = Sequence[str] | None


class RandomSet:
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
    """

    def __init__(
        self,
        batch: Any,
        names: Sequence[str],
        weights: Weights,
        domain: Domain | None = None,
        inner: Any = None,
        conflict: float = 0.0,
    ) -> None:
        self.batch = batch
        self.names = sources.as_names(names, batch.dim)
        self.weighting = weights
        self.domain = Domain.whole(batch.dim) if domain is None else domain
        self.conflict = Estimate(conflict, getattr(conflict, "se", 0.0))
        self._inner = inner  # a batch, a function that gives it, or None to trim on first use
        if len(weights) != len(batch):
            raise ValueError(f"there are {len(weights)} weights for {len(batch)} sets")
        if self.domain.dim != batch.dim:
            raise ValueError(f"domain has {self.domain.dim} parameters, and the sets {batch.dim}")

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

        """
        return cls(*sources.assemble(sources.intervals(bounds), (name,), weights, domain))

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
        return cls(*sources.assemble(sources.halfspaces(normals, offsets), names, weights, domain))

    # The sets

    @property
    def weights(self) -> Floats:
        """The probability of each set."""
        return self.weighting.values

    @property
    def inner(self) -> Any:
        """The sets without their points on an open face of the domain, such as sigma = 0.

        Masses and meetings are decided on these; bounds and selection use `batch`.
        """
        if self._inner is None:
            self._inner = boundary.trim(self.batch, self.domain)
        elif callable(self._inner):
            self._inner = self._inner()
        return self._inner

    def __len__(self) -> int:
        return len(self.weighting)

    def __getitem__(self, index: Any) -> Any:
        """One set, with ``vertices`` and ``rays``; a slice, mask or list gives a random set."""
        if isinstance(index, int | np.integer):
            return self.batch[index]
        return transform.take(self, np.arange(len(self))[index])

    def bounds(self, expression: str) -> Floats:
        """The least and greatest value of a parameter or an expression on each set: (sets, 2).

        Linear expressions are exact. Others are enclosed, to within ``tolerance`` of their range
        on the set. An empty set gives (inf, -inf).

        """
        return questions.bounds(self, expression)

    # Belief and plausibility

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

    # One point from each set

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

    def linear_map(
        self, matrix: ArrayLike, names: Sequence[str], shift: ArrayLike | None = None
    ) -> RandomSet:
        """The images under ``matrix @ x + shift``, which may be shared or given for each set."""
        return transform.linear_map(self, matrix, names, shift)

    def with_intervals(self, bounds: ArrayLike, name: str) -> RandomSet:
        """One (low, high) interval in place of each set, with the same weights and errors."""
        return RandomSet(sources.intervals(bounds), (name,), self.weighting)

    def discount(self, rate: float) -> RandomSet:
        """Doubt the source: move the share ``rate`` of every mass to the whole domain."""
        return transform.discount(self, rate)

    def normalize(self) -> RandomSet:
        """The random set given that it is not empty. Sets without weight are dropped too."""
        return transform.normalize(self)

    def resample(self, draws: int, rng: Seed = None) -> RandomSet:
        """That many sets, drawn by weight. Standard errors then include this draw."""
        return transform.resample(self, draws, rng)

    def derive(
        self,
        operation: Callable[[Any], Any],
        names: Names = None,
        weights: Weights | None = None,
        domain: Domain | None = None,
    ) -> RandomSet:
        """The random set whose batch is ``operation(batch)``, with open boundaries carried along.

        Without new ``names`` the domain is kept too.
        """
        batch = operation(self.batch)
        return RandomSet(
            batch,
            self.names if names is None else names,
            self.weighting if weights is None else weights,
            self.domain if names is None and domain is None else domain,
            lambda: batch if self.inner is self.batch else operation(self.inner),
            self.conflict,
        )

    # Keeping and showing

    def check(self) -> None:
        """Raise ``ValueError`` if the parts are inconsistent, as those of a damaged file may be."""
        for part in (self.batch, self.weighting, self.domain, self.inner):
            part.check()
        if (len(self.inner), self.inner.dim) != (len(self), len(self.names)):
            raise ValueError("the inner sets do not match the sets")

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_inner": self.inner}  # a function cannot go to another process

    def __repr__(self) -> str:
        return display.as_text(self)

    def _repr_html_(self) -> str:
        return display.as_html(self)

"""Yes/no and ordered outcomes, as a noise value that falls between thresholds."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from copy import copy
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from randset._checks import as_counts, as_floats, as_integer, as_vector, per_row, refuse_rows
from randset._typing import Floats, Ints, Seed
from randset.belief import Domain, RandomSet
from randset.geometry import Batch, FocalSet
from randset.models.base import NewRows, observe_as_they_are, ready_for_noise
from randset.models.design import Regression, outcome_names
from randset.models.images import set_or_sets, solutions
from randset.models.laws import Law
from randset.models.variates import binomial_counts

MAX_CATEGORIES = 100

LINKS = {"logit": "logistic", "probit": "normal", "cloglog": "gumbel_l"}


class Thresholds(NamedTuple):
    """Each row's noise lies in (low θ, high θ]; a row of NaN sets no limit. ``order θ >= 0``."""

    names: tuple[str, ...]
    low: Floats
    high: Floats
    counts: Floats
    order: Floats

    @property
    def domain(self) -> Domain:
        return Domain.whole(len(self.names)).cut(-self.order, np.zeros(len(self.order)))


class Thresholded(Regression):
    """A regression whose outcome says between which thresholds the noise fell."""

    def _set_link(self, link: str) -> None:
        if not isinstance(link, str) or link not in LINKS:
            raise ValueError(f"link must be one of {', '.join(LINKS)}, not {link!r}")
        self.link, self.law = link, Law(LINKS[link])

    @property
    def _equation(self) -> str:
        kind = "binary" if self._takes_intercept else "ordinal"
        return f"{kind} regression with the {self.link} link"

    @abstractmethod
    def thresholds(self, data: ArrayLike) -> Thresholds:
        """What ``data`` say about each observation's noise."""

    observe = observe_as_they_are

    def inverse_image(self, data: ArrayLike, u: ArrayLike) -> FocalSet | RandomSet:
        """The parameters under which the noise ``u`` gives ``data``.

        Parameters
        ----------
        data : array_like
            The outcome of each row of `X`.
        u : array_like, shape (trials,) or (draws, trials)
            One noise value for each trial. A row with several takes its successes' noise first.

        Returns
        -------
        FocalSet or RandomSet
            One set for a vector, and a `RandomSet` for a matrix, as in `Linear.inverse_image`.
        """
        limits = self.thresholds(data)
        return set_or_sets(
            partial(self.images, limits), u, limits.counts.sum(), limits.names, limits.domain
        )

    def images(self, limits: Thresholds, noise: Floats) -> Batch:
        """`inverse_image` for each row of ``noise``."""
        rows = np.repeat(np.arange(len(limits.counts)), limits.counts.astype(np.int64))
        columns = np.concatenate([limits.low[rows], -limits.high[rows], -limits.order])
        upper = np.concatenate([noise, -noise, np.zeros((len(noise), len(limits.order)))], axis=1)
        real = ~np.isnan(columns).any(axis=1)
        return solutions(columns[real], np.full(real.sum(), -np.inf), upper[:, real])

    def _outcomes(self, data: ArrayLike) -> Floats:
        outcomes = as_counts(as_vector(data, "data"), "data")
        self.design(len(outcomes))
        return outcomes

    def _count_below(self, sets: RandomSet, limits: Floats, rng: Seed) -> RandomSet:
        """How many of the k functions in ``limits`` (1, k, dim) a new noise value exceeds."""
        if len(limits) > 1:
            raise ValueError("X_new must be one row: several outcomes' joint sets are not convex")
        sets, rng = ready_for_noise(sets, rng)
        noise = self.law.draw((len(sets), 1, 1), rng)
        ends = np.stack([-sets.batch.support(-limits[0]), sets.batch.support(limits[0])], axis=2)
        return sets.with_intervals((noise > ends[..., ::-1]).sum(axis=1), *outcome_names(1))

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {', '.join(self.names)}; link {self.link!r}>"


class Binary(Thresholded):
    """Yes/no regression: success when U <= x·β, so P(success) = F(x·β).

    The data are 0 or 1 for each row of ``X``, or each row's successes out of its ``trials``.
    Separated data give unbounded sets.

    Parameters
    ----------
    X : array_like or DataFrame, shape (rows, coefficients)
        The design, used as given: an intercept needs a column of ones.
    link : {"logit", "probit", "cloglog"}, default "logit"
        The link, whose inverse is F.
    trials : int or array_like, optional
        The number of trials, one for all rows or one for each. By default 1.
    names : list of str, optional
        The coefficients' names. By default a DataFrame's columns, or else ``b0``, ``b1``, ...

    Examples
    --------
    >>> Binary([[1, 0.5], [1, 1.0]], trials=[20, 25])
    <Binary: b0, b1; link 'logit'>
    """

    def __init__(
        self,
        X: ArrayLike,
        link: str = "logit",
        trials: ArrayLike | None = None,
        names: Sequence[str] | None = None,
    ) -> None:
        self._set_design(X, names)
        self._match_rows(trials=trials)
        self._set_link(link)
        self.trials = per_row(
            as_counts(1 if trials is None else trials, "trials"), len(self.X), "trials"
        )
        if not self.trials.any() or not self.columns:
            raise ValueError("trials are all zero, or X has no columns: there are no data")

    def thresholds(self, data: ArrayLike) -> Thresholds:
        """A row for the successes and a row for the failures at each row of `X`."""
        successes = self._outcomes(data)
        refuse_rows(successes > self.trials, "data", "has more successes than trials", successes)
        unlimited = np.full_like(self.X, np.nan)
        low, high = (
            np.stack(pair, axis=1).reshape(-1, len(self.names))
            for pair in ((unlimited, self.X), (self.X, unlimited))
        )
        counts = np.stack([successes, self.trials - successes], axis=1).ravel()
        return Thresholds(self.names, low, high, counts, low[:0])

    def simulate(self, truth: Mapping[str, float], n: int | None = None, rng: Seed = None) -> Ints:
        """Draw the successes at each row of `X`.

        Parameters
        ----------
        truth : dict
            Each parameter's value, by name.
        n : int, optional
            If given, it must be the number of rows of `X`.
        rng : int or numpy.random.Generator, optional
            The source of the noise.

        Returns
        -------
        numpy.ndarray of int, shape (rows,)
            Each row's number of successes.
        """
        chances = self.law.distribution.cdf(self.design(n) @ self._values(truth))
        return binomial_counts(self.trials, chances, np.random.default_rng(rng))

    def predict(self, sets: RandomSet, X_new: NewRows = None, rng: Seed = None) -> RandomSet:
        """The random set of one new trial's outcome.

        Parameters
        ----------
        sets : RandomSet
            Sets over this model's parameters, such as `sample` gives.
        X_new : array_like, DataFrame or dict
            One row of the design, or the formula's columns for a model from a formula.
        rng : int or numpy.random.Generator, optional
            The source of the noise.

        Returns
        -------
        RandomSet
            Named ``y``. Each set is 0, 1, or the interval between them, which means either.
        """
        failures = self._count_below(self._own(sets), self._new_rows(X_new)[:, None], rng)
        return failures.map(y="1 - y")


class Ordinal(Thresholded):
    """Ordered outcomes 0, 1, ...: P(Y <= k) = F(cut_k − x·β).

    The data are the outcomes, or an ordered pandas categorical. A category that was never
    observed has no least width; if it is the first or the last, its cut is unbounded on the
    outer side.

    Parameters
    ----------
    X : array_like or DataFrame, shape (observations, coefficients)
        The design, with no intercept: the cuts ``cut0``, ``cut1``, ... take its place.
    link : {"logit", "probit", "cloglog"}, default "logit"
        The link, whose inverse is F.
    categories : int, optional
        The number of categories. By default a categorical's own, or else the largest outcome is
        the last category.
    names : list of str, optional
        The coefficients' names. By default a DataFrame's columns, or else ``b0``, ``b1``, ...

    Examples
    --------
    >>> Ordinal([[0.1], [0.7], [1.3]], categories=3)
    <Ordinal: b0, cut0, cut1; link 'logit'>
    """

    _takes_intercept = False

    def __init__(
        self,
        X: ArrayLike,
        link: str = "logit",
        categories: int | None = None,
        names: Sequence[str] | None = None,
    ) -> None:
        self.categories = (
            None
            if categories is None
            else as_integer(categories, "categories", least=2, most=MAX_CATEGORIES)
        )
        self._set_design(X, names, _cuts(self.categories or 0))
        self._set_link(link)

    def thresholds(self, data: ArrayLike) -> Thresholds:
        """Outcome k puts the noise between cut k − 1 and cut k, less x·β."""
        given = self.categories
        labelled: Any = getattr(data, "cat", data)
        if getattr(labelled, "ordered", False):  # a pandas categorical
            refuse_rows(np.asarray(labelled.codes) < 0, "data", "is missing")
            given, data = given or max(len(labelled.categories), 2), labelled.codes
        outcomes, most = self._outcomes(data), min(given or MAX_CATEGORIES, MAX_CATEGORIES)
        why = "" if most == given else f" (the limit is {most} categories)"
        refuse_rows(
            outcomes >= most, "data", f"is not among the outcomes 0 to {most - 1}{why}", outcomes
        )
        categories = given or max(int(outcomes.max()) + 1, 2)
        cuts = np.eye(categories - 1)
        padded = np.pad(cuts, ((1, 1), (0, 0)), constant_values=np.nan)
        low, high = (
            np.hstack([-self.X, padded[outcomes.astype(np.int64) + step]]) for step in (0, 1)
        )
        order = np.pad(np.diff(cuts, axis=0), ((0, 0), (len(self.columns), 0)))
        return Thresholds(self._names(categories), low, high, np.ones(len(outcomes)), order)

    def simulate(self, truth: Mapping[str, float], n: int | None = None, rng: Seed = None) -> Ints:
        """Draw an outcome for each row of `X`.

        Parameters
        ----------
        truth : dict
            Each parameter's value, by name.
        n : int, optional
            If given, it must be the number of rows of `X`.
        rng : int or numpy.random.Generator, optional
            The source of the noise.

        Returns
        -------
        numpy.ndarray of int, shape (rows,)
            The categories, counted from 0.
        """
        values, X = self.sized_for(truth)._values(truth), self.design(n)
        cuts = as_floats(values[X.shape[1] :], "truth")
        if (np.diff(cuts) < 0).any():
            raise ValueError(f"truth's cuts must increase, not be {cuts}")
        latent = X @ values[: X.shape[1]] + self.law.draw(len(X), np.random.default_rng(rng))
        return np.searchsorted(cuts, latent)

    def predict(self, sets: RandomSet, X_new: NewRows = None, rng: Seed = None) -> RandomSet:
        """The random set of a new outcome.

        Parameters
        ----------
        sets : RandomSet
            Sets over this model's parameters, such as `sample` gives.
        X_new : array_like, DataFrame or dict
            One row of the design, or the formula's columns for a model from a formula.
        rng : int or numpy.random.Generator, optional
            The source of the noise.

        Returns
        -------
        RandomSet
            Named ``y``. Each set runs from the lowest to the highest possible category.
        """
        categories = self.categories or max(
            sum(name in sets.names for name in _cuts(MAX_CATEGORIES)) + 1, 2
        )
        rows, cuts = self._new_rows(X_new), np.eye(categories - 1)
        limits = np.array([np.hstack([np.tile(-row, (len(cuts), 1)), cuts]) for row in rows])
        return self._count_below(self._own(sets, self._names(categories)), limits, rng)

    def sized_for(self, truth: Mapping[str, float]) -> Self:
        """The model with one more category than ``truth`` has cuts."""
        sized = copy(self)
        sized.categories = self.categories or max(len(truth) - len(self.columns) + 1, 2)
        sized.names = self._names(sized.categories)
        return sized

    def _names(self, categories: int) -> tuple[str, ...]:
        return (*self.columns, *_cuts(categories))


def _cuts(categories: int) -> tuple[str, ...]:
    return tuple(f"cut{k}" for k in range(categories - 1))

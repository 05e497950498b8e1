"""Location, location-scale and linear models: Y = X β + σ U, or log Y = X β + σ U."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from randset._checks import as_integer, as_positive, per_row, refuse_rows
from randset._typing import Floats, Seed
from randset.belief import Domain, RandomSet
from randset.data import Intervals, IntervalsLike, as_intervals
from randset.geometry import Batch, FocalSet
from randset.models.base import NewRows, ready_for_noise
from randset.models.design import Regression, outcome_names
from randset.models.distributions import Distribution
from randset.models.images import set_or_sets, solutions
from randset.models.laws import Law


class Linear(Regression):
    """Regression, Y = X β + σ U, with parameters ``b0``, ``b1``, ..., ``sigma``.

    Parameters
    ----------
    X : array_like or DataFrame, shape (observations, coefficients)
        The design, used as given: an intercept needs a column of ones.
    error : str or scipy distribution, default "normal"
        The law of U: ``"normal"``, ``"logistic"``, ``"laplace"``, ``"cauchy"``, ``"gumbel_l"``,
        ``"gumbel_r"``, or a continuous scipy distribution such as ``scipy.stats.t(4)``.
    log : bool, default False
        Whether the equation is for log Y. The normal law then gives log-normal regression,
        ``"gumbel_l"`` Weibull and ``"logistic"`` log-logistic.
    scale : float or array_like, optional
        σ where that is known, one for all rows or one for each. There is then no ``sigma``.
    names : list of str, optional
        The coefficients' names. By default a DataFrame's columns, or else ``b0``, ``b1``, ...

    Examples
    --------
    >>> Linear([[1, 0], [1, 1], [1, 2]], names=["intercept", "slope"])
    <Linear: intercept, slope, sigma; error 'normal'>
    """

    def __init__(
        self,
        X: ArrayLike,
        error: str | Distribution = "normal",
        log: bool = False,
        scale: ArrayLike | None = None,
        names: Sequence[str] | None = None,
    ) -> None:
        if not isinstance(log, bool | np.bool_):
            raise TypeError(f"log must be True or False, not {log!r}")
        self._set_design(X, names, ("sigma",) if scale is None else ())
        self.law, self.log = Law(error), bool(log)
        self.scale = None if scale is None else as_positive(scale, "scale")
        self._match_rows(scale=scale)

    @property
    def _equation(self) -> str:
        return f"linear model{' of logarithms' * self.log} with {self.law.description} errors"

    @property
    def domain(self) -> Domain | None:
        """Where the parameters may lie: σ is positive."""
        if self.scale is not None:
            return None
        is_sigma = np.arange(len(self.names)) == len(self.columns)
        return Domain.box(
            np.where(is_sigma, 0, -np.inf), np.full(len(is_sigma), np.inf), open=is_sigma
        )

    def checked(self, data: IntervalsLike) -> Intervals:
        """``data`` as `Intervals`, once it is known to suit this model."""
        scales_differ = self.scale is not None and np.unique(self.scale).size > 1
        data = as_intervals(data, in_order=scales_differ or bool((self.X[1:] != self.X[0]).any()))
        self.design(len(data))
        if self.scale is not None:
            per_row(self.scale, len(data), "scale")
        if self.log:
            refuse_rows(
                data.upper <= 0, "upper", "is not positive, which log=True needs,", data.upper
            )
        return data

    def transformed(self, ends: Floats) -> Floats:
        """Ends on the equation's scale. Under ``log`` a lower end of zero or less sets no limit."""
        with np.errstate(divide="ignore"):
            return np.log(np.maximum(ends, 0)) if self.log else ends

    def simulate(
        self, truth: Mapping[str, float], n: int | None = None, rng: Seed = None
    ) -> Floats:
        """Draw responses from the model, before any rounding.

        Parameters
        ----------
        truth : dict
            Each parameter's value, by name.
        n : int, optional
            The number of observations, for a model that has no design to fix it.
        rng : int or numpy.random.Generator, optional
            The source of the noise.

        Returns
        -------
        numpy.ndarray, shape (observations,)
            The responses, not their logarithms.
        """
        values, X = self._values(truth), self.design(None if n is None else as_integer(n, "n"))
        scale = (
            as_positive(values[-1], "sigma")
            if self.scale is None
            else per_row(self.scale, len(X), "scale")
        )
        outcomes = X @ values[: X.shape[1]] + scale * self.law.draw(
            len(X), np.random.default_rng(rng)
        )
        return np.exp(outcomes) if self.log else outcomes

    def inverse_image(self, data: IntervalsLike, u: ArrayLike) -> FocalSet | RandomSet:
        """Q(A, u): the parameters under which the noise ``u`` gives ``data`` (Hannig 2013, 2.1).

        Parameters
        ----------
        data : Intervals, scipy.stats.CensoredData or pandas intervals
            The observations.
        u : array_like, shape (observations,) or (draws, observations)
            One noise value for each observation; a row with a count takes that many in turn.

        Returns
        -------
        FocalSet or RandomSet
            For a vector, one set, with ``vertices``, ``rays`` and ``is_empty``. For a matrix, a
            `RandomSet`, in which the empty sets stay.

        Examples
        --------
        >>> Location().inverse_image(Intervals([0, 1], [2, 3]), u=[0.0, 0.5]).vertices.ravel()
        array([0.5, 2. ])
        """
        data = self.checked(data)
        return set_or_sets(
            partial(self.images, data), u, data.counts.sum(), self.names, self.domain
        )

    def images(self, data: Intervals, noise: Floats) -> Batch:
        """`inverse_image` of checked data, for each row of ``noise``."""
        rows = np.repeat(np.arange(len(data)), data.counts.astype(np.int64))
        X = self.design(len(data))[rows]
        lower, upper = self.transformed(data.lower[rows]), self.transformed(data.upper[rows])
        if self.scale is not None:
            shift = per_row(self.scale, len(data), "scale")[rows] * noise
            return solutions(X, lower - shift, upper - shift)
        columns = np.concatenate(
            [np.broadcast_to(X, (*noise.shape, X.shape[1])), noise[..., None]], axis=2
        )
        return solutions(columns, lower, upper, last_is_scale=True)

    def predict(self, sets: RandomSet, X_new: NewRows = None, rng: Seed = None) -> RandomSet:
        """The random set of a new, unrounded response.

        Parameters
        ----------
        sets : RandomSet
            Sets over this model's parameters, such as `sample` gives.
        X_new : array_like, DataFrame or dict, optional
            One row of the design, or several. A model from a formula takes the formula's columns,
            and a model without covariates takes none.
        rng : int or numpy.random.Generator, optional
            The source of the noise.

        Returns
        -------
        RandomSet
            Named ``y``. Several rows give ``y0``, ``y1``, ..., each with its own noise.

        Examples
        --------
        >>> import randset as rs
        >>> model = Linear([[1, 0], [1, 1], [1, 2], [1, 3]])
        >>> sets = rs.sample(model, rs.rounded([0.9, 2.1, 2.9, 4.2], 0.1), draws=1000, rng=1)
        >>> model.predict(sets, [1, 4], rng=2).names
        ('y',)
        """
        sets, rng = ready_for_noise(self._own(sets), rng)
        rows = self._new_rows(X_new)
        noise = self.law.draw((len(sets), len(rows)), rng)
        names, matrix = outcome_names(len(rows)), np.broadcast_to(rows, (len(sets), *rows.shape))
        if self.scale is None:
            outcomes = sets.linear_map(np.concatenate([matrix, noise[..., None]], axis=2), names)
        elif np.ptp(self.scale):
            raise ValueError(
                "scale differs by row: predict from a model with the new observation's scale"
            )
        else:
            outcomes = sets.linear_map(rows, names, shift=self.scale.flat[0] * noise)
        return outcomes.map(**{name: f"exp({name})" for name in names}) if self.log else outcomes

    def __repr__(self) -> str:
        notes = "; of logarithms" * self.log + "; known scale" * (self.scale is not None)
        return f"<{type(self).__name__}: {', '.join(self.names)}; error {self.law!r}{notes}>"


class _OneSample(Linear):
    """A regression on the constant, for any number of observations."""

    def design(self, n: int | None = None) -> Floats:
        """A column of ``n`` ones."""
        return np.broadcast_to(1.0, (as_integer(n, "n"), 1))

    def _new_rows(self, X_new: NewRows) -> Floats:
        if X_new is not None:
            raise TypeError(
                f"X_new has no meaning for {type(self).__name__}, which has no covariates"
            )
        return self.X


class Location(_OneSample):
    """Y = μ + ``scale`` × U, with the one parameter ``mu``.

    Parameters
    ----------
    error : str or scipy distribution, default "normal"
        The law of U, as for `Linear`.
    scale : float or array_like, default 1.0
        The known scale, one for all observations or one for each.
    log : bool, default False
        Whether the equation is for log Y.

    Examples
    --------
    >>> Location("cauchy", scale=0.5)
    <Location: mu; error 'cauchy'; known scale>
    """

    def __init__(
        self, error: str | Distribution = "normal", scale: ArrayLike = 1.0, log: bool = False
    ) -> None:
        if scale is None:
            raise TypeError("scale must be a number: for an unknown scale use LocationScale")
        super().__init__([[1.0]], error, log, scale, names=["mu"])


class LocationScale(_OneSample):
    """Y = μ + σ U, with the parameters ``mu`` and ``sigma``.

    Parameters
    ----------
    error : str or scipy distribution, default "normal"
        The law of U, as for `Linear`.
    log : bool, default False
        Whether the equation is for log Y.

    Examples
    --------
    >>> LocationScale("gumbel_l", log=True)  # Weibull
    <LocationScale: mu, sigma; error 'gumbel_l'; of logarithms>
    """

    def __init__(self, error: str | Distribution = "normal", log: bool = False) -> None:
        super().__init__([[1.0]], error, log, names=["mu"])

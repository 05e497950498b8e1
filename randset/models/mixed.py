"""Normal mixed models: Y = X β + Σ σ_factor Z[level] + σ U, for nested or crossed factors."""

from __future__ import annotations

import warnings
from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import partial
from statistics import NormalDist
from typing import TYPE_CHECKING, Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from randset._checks import as_floats, as_integer, as_positive, per_row, refuse_rows
from randset._typing import Floats, Ints, Seed
from randset.belief import Domain, RandomSet
from randset.data import Intervals, IntervalsLike, as_intervals
from randset.expressions import quote
from randset.geometry import Batch, FocalSet
from randset.models.base import NewRows, ready_for_noise
from randset.models.design import Regression, outcome_names
from randset.models.formula import Formula
from randset.models.images import set_or_sets, solutions
from randset.models.labels import coded_labels
from randset.models.quantities import ContinuousModel, numbered, paired

if TYPE_CHECKING:
    import pandas as pd

MAX_PARAMETERS = 64
Labels: TypeAlias = "ArrayLike | Iterable[Hashable]"


class Mixed(Regression, ContinuousModel):
    """Regression with normal random intercepts, one for each level of each factor.

    The parameters are the coefficients, named as in `Linear`, then ``sigma_NAME`` for each
    factor, then ``sigma``. A factor's σ may be zero, so ``"sigma_NAME <= 0"`` has a plausibility
    of its own.

    Parameters
    ----------
    X : array_like or DataFrame, shape (observations, coefficients)
        The design of the fixed effects, used as given: an intercept needs a column of ones.
    groups : dict or DataFrame
        Each factor's labels, one for each row of ``X``, by the factor's name. Rows with equal
        labels share an effect, so a factor that is nested in another needs labels that differ
        between the outer levels: tuples such as ``(lab, day)`` serve.
    names : list of str, optional
        The coefficients' names. By default a DataFrame's columns, or else ``b0``, ``b1``, ...
    scale : float or array_like, optional
        σ where that is known, one for all rows or one for each, such as the standard errors in a
        meta-analysis. There is then no ``sigma``.

    Examples
    --------
    >>> Mixed(np.ones(4), groups={"batch": ["A", "A", "B", "B"]})
    <Mixed: b0, sigma_batch, sigma; 2 levels of batch>
    >>> Mixed(np.ones(3), groups={"lab": ["A", "B", "C"]}, scale=[0.2, 0.1, 0.4])
    <Mixed: b0, sigma_lab; 3 levels of lab; known scale>
    """

    def __init__(
        self,
        X: ArrayLike,
        groups: Mapping[str, Labels] | pd.DataFrame,
        names: Sequence[str] | None = None,
        scale: ArrayLike | None = None,
    ) -> None:
        if not hasattr(groups, "keys") or not all(
            isinstance(key, str) for key, _ in groups.items()
        ):
            raise TypeError("groups must be a dict of labels by name, such as {'batch': labels}")
        if not len(groups.keys()):
            raise ValueError("groups is empty: without a factor, use Linear")
        components = [f"sigma_{factor}" for factor in groups]
        self._set_design(X, names, [*components, "sigma"] if scale is None else components)
        self._match_rows(scale=scale)
        self.scale = (
            None if scale is None else per_row(as_positive(scale, "scale"), len(self.X), "scale")
        )
        if len(self.names) > MAX_PARAMETERS:
            raise ValueError(
                f"X and groups give {len(self.names)} parameters, and the limit is {MAX_PARAMETERS}"
            )
        self._match_rows(**{f"groups[{factor!r}]": groups[factor] for factor in groups})
        coded = {
            factor: coded_labels(groups[factor], f"groups[{factor!r}]", len(self.X))
            for factor in groups
        }
        #: Each factor's distinct labels, in the order in which they first appear.
        self.levels = {factor: levels for factor, (_, levels) in coded.items()}
        #: For each factor and row, the place of its label in `levels`.
        self.codes: Ints = np.array([codes for codes, _ in coded.values()], dtype=np.int64)

    @classmethod
    def from_formula(cls, formula: str | Formula, frame: pd.DataFrame, **options: Any) -> Self:
        """The model with the fixed effects ``formula``, and the factors ``groups=[columns]``.

        Parameters
        ----------
        formula : str
            The fixed effects, such as ``"~ dose"``. This needs the ``formula`` extra.
        frame : DataFrame
            The columns, with a row for each observation.
        **options
            ``groups`` lists the factors' columns. An entry ``"lab:day"`` is the factor ``lab_day``,
            with a level for each pair of labels: an interaction, or days nested in labs.
            ``scale`` may name a column too.

        Returns
        -------
        Mixed
        """
        groups = options.pop("groups", None)
        if isinstance(scale := options.get("scale"), str):
            if scale not in frame:
                raise ValueError(f"scale names {scale!r}, but the columns are {list(frame)}")
            options["scale"] = frame[scale]
        if isinstance(groups, str):
            groups = [groups]
        if not isinstance(groups, Sequence):
            return super().from_formula(formula, frame, groups=groups, **options)
        labels = groups_from_columns(frame, groups)
        model = super().from_formula(formula, frame, groups=labels, **options)
        check_interactions(model, frame, groups)
        return model

    @property
    def domain(self) -> Domain:
        """Where the parameters may lie: σ is positive, and no factor's σ is negative."""
        place = np.arange(len(self.names))
        lower = np.where(place < len(self.columns), -np.inf, 0)
        return Domain.box(
            lower, np.full(len(place), np.inf), open=place == len(self.columns) + len(self.levels)
        )

    def checked(self, data: IntervalsLike) -> Intervals:
        """``data`` as `Intervals`, once it is known to suit this model."""
        data = as_intervals(data, in_order=True)
        self.design(len(data))
        return data

    def simulate(
        self, truth: Mapping[str, float], n: int | None = None, rng: Seed = None
    ) -> Floats:
        """Draw responses with fresh effects, before any rounding.

        Parameters
        ----------
        truth : dict
            Each parameter's value, by name.
        n : int, optional
            The number of observations, which must be the number of rows of ``X``.
        rng : int or numpy.random.Generator, optional
            The source of the effects and the noise.

        Returns
        -------
        numpy.ndarray, shape (observations,)
        """
        values, X = self._values(truth), self.design(None if n is None else as_integer(n, "n"))
        fixed, generator = X.shape[1], np.random.default_rng(rng)
        outcomes = X @ values[:fixed]
        for (factor, levels), codes, scale in zip(
            self.levels.items(), self.codes, values[fixed : fixed + len(self.levels)], strict=True
        ):
            refuse_rows(scale < 0, f"sigma_{factor}", "is negative", scale)
            outcomes += scale * generator.standard_normal(len(levels))[codes]
        sigma = as_positive(values[-1], "sigma") if self.scale is None else self.scale
        return outcomes + sigma * generator.standard_normal(len(X))

    def inverse_image(
        self, data: IntervalsLike, u: ArrayLike, z: Mapping[str, ArrayLike]
    ) -> FocalSet | RandomSet:
        """Q(A, u): the parameters under which the noise ``u`` and effects ``z`` give ``data``.

        Parameters
        ----------
        data : Intervals, scipy.stats.CensoredData or pandas intervals
            The observations.
        u : array_like, shape (observations,) or (draws, observations)
            One noise value for each observation; a row with a count takes that many in turn.
        z : dict
            For each factor, a standardised effect for each of its `levels`, or a row of those
            for each draw.

        Returns
        -------
        FocalSet or RandomSet
            One set for vectors. For matrices a `RandomSet`, in which the empty sets stay.

        Examples
        --------
        >>> model = Mixed(np.ones(4), {"batch": list("AABB")})
        >>> data = Intervals([0, 2, 5, 6], [1, 3, 6, 7])
        >>> model.inverse_image(data, u=[-1, 1, 0, 1], z={"batch": [-1, 1]}).is_empty
        False
        """
        data = self.checked(data)
        if not isinstance(z, Mapping) or set(z) != set(self.levels):
            raise ValueError(f"z must be a dict with the keys {tuple(self.levels)}")
        effects = [as_floats(z[factor], f"z[{factor!r}]") for factor in self.levels]
        for (factor, levels), values in zip(self.levels.items(), effects, strict=True):
            wanted = (*as_floats(u, "u").shape[:-1], len(levels))
            if values.shape != wanted:
                raise ValueError(f"z[{factor!r}] has shape {values.shape}, not {wanted}")
        images = partial(self.images, data, [np.atleast_2d(values) for values in effects])
        return set_or_sets(images, u, data.counts.sum(), self.names, self.domain)

    def images(self, data: Intervals, effects: Sequence[Floats], noise: Floats) -> Batch:
        """`inverse_image` of checked data, for each row of ``noise`` and of each of ``effects``."""
        rows = np.repeat(np.arange(len(data)), data.counts.astype(np.int64))
        fixed, factors = len(self.columns), len(effects)
        # After the observations comes a row σ >= 0 for each factor.
        columns = np.zeros((len(noise), len(rows) + factors, len(self.names)))
        observed = columns[:, : len(rows)]
        observed[..., :fixed] = self.X[rows]
        for factor, (values, codes) in enumerate(zip(effects, self.codes, strict=True)):
            observed[..., fixed + factor] = values[:, codes[rows]]
        columns[:, len(rows) :, fixed : fixed + factors] = np.eye(factors)
        lower = np.r_[data.lower[rows], np.zeros(factors)]
        upper = np.r_[data.upper[rows], np.full(factors, np.inf)]
        if self.scale is not None:
            shift = np.pad(self.scale[rows] * noise, ((0, 0), (0, factors)))
            return solutions(columns, lower - shift, upper - shift)
        observed[..., -1] = noise
        return solutions(columns, lower, upper, scales=1)

    def predict(
        self,
        sets: RandomSet,
        X_new: NewRows = None,
        rng: Seed = None,
        scale: ArrayLike | None = None,
    ) -> RandomSet:
        """The random set of an unrounded response from a new level of every factor.

        Parameters
        ----------
        sets : RandomSet
            Sets over this model's parameters, such as `sample` gives.
        X_new : array_like, DataFrame or dict, optional
            One row of the design, or several. It may be left out if all rows of ``X`` are the
            same, as for an intercept alone.
        rng : int or numpy.random.Generator, optional
            The source of the effects and the noise.
        scale : float or array_like, optional
            The new responses' σ, for a model whose scales are known. It is needed if they differ.
            Zero gives a new level's true value, such as the effect in a future trial.

        Returns
        -------
        RandomSet
            Named ``y``. Several rows give ``y0``, ``y1``, ..., each from new levels of its own.
        """
        sets, rng = ready_for_noise(self._own(sets), rng)
        rows = self._new_rows(X_new)
        noise = rng.standard_normal((len(sets), len(rows), len(self.levels) + 1))
        matrix = np.concatenate([np.broadcast_to(rows, (len(sets), *rows.shape)), noise], axis=2)
        names, scales = outcome_names(len(rows)), self._new_scales(scale, len(rows))
        if scales is None:
            return sets.linear_map(matrix, names)
        return sets.linear_map(matrix[..., :-1], names, scales * noise[..., -1])

    def _new_rows(self, X_new: NewRows) -> Floats:
        is_constant = not np.ptp(self.X, axis=0).any()
        return super()._new_rows(self.X[:1] if X_new is None and is_constant else X_new)

    def _new_scales(self, scale: ArrayLike | None, rows: int) -> Floats | None:
        """The known σ of each new response, or None if σ is a parameter."""
        if self.scale is None:
            if scale is not None:
                raise ValueError("scale has no meaning here, since sigma is a parameter")
            return None
        if scale is None and np.ptp(self.scale):
            raise ValueError(
                "scale differs by row: give the new observation's as scale=, or scale=0 for the "
                "true value of a new level"
            )
        scales = as_floats(self.scale[0] if scale is None else scale, "scale")
        refuse_rows(scales < 0, "scale", "is negative", scales)
        return per_row(scales, rows, "scale")

    def _normal_laws(self, X_new: NewRows, scale: ArrayLike | None) -> list[tuple[str, str]]:
        """Expressions for the mean and the deviation of each response from new levels."""
        rows, squares = (
            self._new_rows(X_new),
            [f"{quote(s)}**2" for s in self.names[len(self.columns) :]],
        )
        scales = self._new_scales(scale, len(rows))
        known = [0.0] * len(rows) if scales is None else np.square(scales).tolist()
        return [
            (
                " + ".join(
                    f"{x!r} * {quote(name)}" for x, name in zip(row, self.columns, strict=True)
                ),
                f"sqrt({' + '.join(squares)} + {variance!r})",
            )
            for row, variance in zip(rows.tolist(), known, strict=True)
        ]

    def _quantiles(
        self, sets: RandomSet, levels: Floats, X_new: NewRows, *, scale: ArrayLike | None = None
    ) -> RandomSet:
        laws, scores = (
            self._normal_laws(X_new, scale),
            list(map(NormalDist().inv_cdf, levels.tolist())),
        )
        own, places = paired(len(levels), "q", len(laws))
        texts = (
            f"{laws[row][0]} + {scores[k]!r} * {laws[row][1]}"
            for k, row in zip(own, places, strict=True)
        )
        return sets.map(dict(zip(numbered("q", len(own)), texts, strict=True)))

    def _survival(
        self, sets: RandomSet, thresholds: Floats, X_new: NewRows, *, scale: ArrayLike | None = None
    ) -> RandomSet:
        laws, ends = self._normal_laws(X_new, scale), thresholds.tolist()
        own, places = paired(len(ends), "t", len(laws))
        texts = (
            f"ndtr(({laws[row][0]} - {ends[k]!r}) / {laws[row][1]})"
            for k, row in zip(own, places, strict=True)
        )
        return sets.map(dict(zip(numbered("S", len(own)), texts, strict=True)))

    def _means(self, sets: RandomSet, X_new: NewRows) -> RandomSet:
        rows = self._new_rows(X_new)
        matrix = np.pad(rows, ((0, 0), (0, len(self.names) - len(self.columns))))
        return sets.linear_map(matrix, numbered("mean", len(rows)))

    def __repr__(self) -> str:
        sizes = ", ".join(f"{len(levels)} levels of {name}" for name, levels in self.levels.items())
        return (
            f"<Mixed: {', '.join(self.names)}; {sizes}{'; known scale' * (self.scale is not None)}>"
        )


def groups_from_columns(frame: pd.DataFrame, entries: Sequence[str]) -> dict[str, Any]:
    """`Mixed`'s ``groups`` from a frame's columns; ``"a:b"`` gives ``a_b``, labelled by pairs."""
    groups, known = {}, list(getattr(frame, "columns", ()))
    for entry in entries:
        if not isinstance(entry, str):
            raise TypeError(f"groups must name columns, such as ['lab', 'lab:day'], not {entry!r}")
        parts = [entry] if entry in known else [part.strip() for part in entry.split(":")]
        if entry not in known and "|" in entry:
            raise ValueError(
                f"groups has {entry!r}, but takes plain columns such as ['lab', 'lab:day']: each "
                "gets a random intercept, and there are no random slopes"
            )
        for part in parts:
            if part not in known:
                raise ValueError(f"groups names {part!r}, but the columns are {known}")
            coded_labels(frame[part], f"groups[{part!r}]")
        name = "_".join(parts)
        if name in groups:
            raise ValueError(f"groups has the factor {name!r} twice")
        labels = [frame[part] for part in parts]
        groups[name] = labels[0] if len(parts) == 1 else list(zip(*labels, strict=True))
    return groups


def check_interactions(
    model: Mixed, frame: pd.DataFrame, entries: Sequence[str], has_counts: bool = False
) -> None:
    """Speak up where ``"subject:days"`` was probably meant as a random slope in days."""
    import pandas as pd

    for entry, levels in zip(entries, model.levels.values(), strict=True):
        parts = [] if entry in frame else [part.strip() for part in entry.split(":")]
        numeric = [x for x in parts if pd.to_numeric(frame[x], errors="coerce").notna().all()]
        slopes = [part for part in numeric if part in model.columns]
        if not numeric:
            continue
        fact = (
            f"groups has {entry!r}, which is not a random slope in {(slopes or numeric)[-1]}, but "
            "a random intercept for each combination of labels"
        )
        if len(levels) == len(frame) and "sigma" in model.names and not has_counts:
            raise ValueError(
                f"{fact}. As every row has its own, it cannot be told from the residual error. "
                "Mixed has no random slopes: leave it out"
            )
        if slopes:
            warnings.warn(fact, stacklevel=3)

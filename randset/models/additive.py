"""What linear and non-linear regression share: Y = mean + σ U, or the same for log Y."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Hashable, Sequence
from functools import reduce
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from randset._checks import as_positive, per_row, refuse_rows
from randset._typing import Floats, Ints, Seed
from randset.belief import Domain, RandomSet
from randset.data import Intervals
from randset.expressions import quote
from randset.models.base import NewRows, ready_for_noise
from randset.models.design import outcome_names
from randset.models.distributions import Distribution
from randset.models.labels import coded_labels, label_text
from randset.models.laws import COMPILED, Law
from randset.models.quantities import ContinuousModel, numbered, paired
from randset.sets import from_intervals

MAX_SCALES = 100
#: The label of a new observation's scale, or one for each new observation.
NewLabels: TypeAlias = "Hashable | Sequence[Hashable] | ArrayLike | None"


class AdditiveErrors(ContinuousModel):
    """A model whose error is added to its mean. The unknown scales are its last parameters."""

    law: Law
    log: bool
    #: The known scale, one for all rows or one for each.
    scale: Floats | None
    #: The unknown scales' names.
    scales: tuple[str, ...]
    #: With ``scale_by``, the place of each row's scale in `scales`.
    groups: Ints | None = None
    #: The column that ``scale_by`` came from, in which new rows have their labels too.
    _label_column: str | None = None

    def _set_errors(
        self,
        error: str | Distribution,
        log: bool,
        scale: ArrayLike | None,
        scale_by: ArrayLike | None,
    ) -> None:
        if not isinstance(log, bool | np.bool_):
            raise TypeError(f"log must be True or False, not {log!r}")
        self.law, self.log = Law(error), bool(log)
        self.scale = None if scale is None else as_positive(scale, "scale")
        self.scales = ("sigma",) if scale is None else ()
        if scale_by is None:
            return
        if scale is not None:
            raise TypeError("give scale for known scales or scale_by for unknown ones, not both")
        self.groups, labels = coded_labels(scale_by, "scale_by")
        if not 0 < len(labels) <= MAX_SCALES:
            raise ValueError(
                f"scale_by has {len(labels):,} different labels, and must have from 1 to "
                f"{MAX_SCALES}: it says which rows share a scale"
            )
        self.scales = tuple(f"sigma_{label_text(label)}" for label in labels)
        column = getattr(scale_by, "name", None)
        self._label_column = column if isinstance(column, str) else None

    @property
    def _errors(self) -> str:
        """The errors' part of `description`."""
        return f"{' of logarithms' * self.log} with {self.law.description} errors"

    def _notes(self) -> str:
        known = "; known scale" * (self.scale is not None)
        return f"error {self.law!r}{'; of logarithms' * self.log}{known}"

    def _check_scales(self, rows: int) -> None:
        if self.scale is not None:
            per_row(self.scale, rows, "scale")
        if self.groups is not None and len(self.groups) != rows:
            raise ValueError(f"scale_by has {len(self.groups)} labels, but there are {rows} rows")

    def _check_errors(self, data: Intervals) -> None:
        self._check_scales(len(data))
        if self.log:
            refuse_rows(
                data.upper <= 0, "upper", "is not positive, which log=True needs,", data.upper
            )

    def transformed(self, ends: Floats) -> Floats:
        """Ends on the equation's scale. Under ``log`` a lower end of zero or less sets no limit."""
        with np.errstate(divide="ignore"):
            return np.log(np.maximum(ends, 0)) if self.log else ends

    def _with_errors(self, means: Floats, values: Floats, rng: Seed) -> Floats:
        """Responses around ``means``, given all the parameters' values."""
        self._check_scales(len(means))
        scale = self.scale
        if scale is None:
            own = zip(values[-len(self.scales) :], self.scales, strict=True)
            scales = np.array([as_positive(value, name) for value, name in own])
            scale = scales[0 if self.groups is None else self.groups]
        outcomes = means + scale * self.law.draw(len(means), np.random.default_rng(rng))
        return np.exp(outcomes) if self.log else outcomes

    @abstractmethod
    def _covariates(self, X_new: NewRows) -> NDArray[Any]:
        """An array with an entry or a row for each new observation."""

    @abstractmethod
    def _shifted_means(
        self,
        sets: RandomSet,
        rows: NDArray[Any],
        factors: Floats,
        shift: Floats,
        names: Sequence[str],
    ) -> RandomSet:
        """``factors`` (names, scales) times the scales, plus ``shift``, plus each row's mean.

        Those two have a leading axis if they differ between the sets. There may be more names than
        rows, and the others have no mean.
        """

    def _new_rows_and_groups(
        self, X_new: NewRows, labels: NewLabels, *, needs_scale: bool = True
    ) -> tuple[NDArray[Any], Ints]:
        """New observations' covariates, and the place of each one's scale in `scales`."""
        rows = self._covariates(X_new)
        if self.groups is None and labels is not None:
            raise TypeError("scale_by has no meaning here: the model was made without it")
        if labels is None and hasattr(X_new, "keys") and self._label_column in X_new:  # type: ignore[operator]
            labels = X_new[self._label_column]  # type: ignore[index]
        if self.scale is not None and needs_scale and np.ptp(self.scale):
            raise ValueError("scale differs by row: use a model with the new observation's scale")
        if self.groups is None or (labels is None and not (needs_scale and len(self.scales) > 1)):
            return rows, np.zeros(len(rows), dtype=np.int64)
        known = [name.removeprefix("sigma_") for name in self.scales]
        if labels is None:
            raise TypeError(f"scale_by is needed: the new observation's label, one of {known}")
        is_one = isinstance(labels, tuple) or np.isscalar(labels) or not hasattr(labels, "__len__")
        each: Any = [labels] if is_one else labels
        texts = [label_text(label) for label in each]
        if unknown := [text for text in texts if text not in known]:
            raise ValueError(f"scale_by has the label {unknown[0]!r}, which is not one of {known}")
        own, places = paired(len(texts), "scale_by", len(rows))
        return rows[places], np.array([known.index(text) for text in texts])[own]

    def _scaled(self, noise: Floats, groups: Ints) -> tuple[Floats, Floats]:
        """σ ``noise`` as the factors and the shift of `_shifted_means`."""
        if self.scale is not None:
            return np.empty((len(groups), 0)), self.scale.flat[0] * noise
        factors = noise[..., None] * (groups[:, None] == np.arange(len(self.scales)))
        return factors, np.zeros(len(groups))

    def _untransformed(self, sets: RandomSet) -> RandomSet:
        return sets.map(**{name: f"exp({name})" for name in sets.names}) if self.log else sets

    def _locations(
        self, sets: RandomSet, rows: NDArray[Any], groups: Ints
    ) -> tuple[RandomSet, list[tuple[str, str]]]:
        """The rows' means beside their scales, and an expression for each row's mean and scale."""
        means = [f"mean{k}" for k in range(len(rows))]
        used = np.unique(groups)[: len(self.scales)]
        factors = np.pad(np.eye(len(self.scales))[used], ((len(rows), 0), (0, 0)))
        names = [*means, *(self.scales[k] for k in used)]
        located = self._shifted_means(sets, rows, factors, np.zeros(len(names)), names)
        if self.scale is not None:
            return located, [(mean, repr(float(self.scale.flat[0]))) for mean in means]
        return located, [
            (mean, quote(self.scales[k])) for mean, k in zip(means, groups, strict=True)
        ]

    def _quantiles(
        self, sets: RandomSet, levels: Floats, X_new: NewRows, *, scale_by: NewLabels = None
    ) -> RandomSet:
        noise = self.law.distribution.ppf(levels)
        rows, groups = self._new_rows_and_groups(X_new, scale_by, needs_scale=bool(noise.any()))
        own, places = paired(len(levels), "q", len(rows))
        shifts = self._scaled(noise[own], groups[places])
        return self._untransformed(
            self._shifted_means(sets, rows[places], *shifts, numbered("q", len(own)))
        )

    def _survival(
        self, sets: RandomSet, thresholds: Floats, X_new: NewRows, *, scale_by: NewLabels = None
    ) -> RandomSet:
        refuse_rows(
            self.log & (thresholds <= 0), "t", "is not positive, which log=True needs,", thresholds
        )
        rows, groups = self._new_rows_and_groups(X_new, scale_by)
        own, places = paired(len(thresholds), "t", len(rows))
        located, texts = self._locations(sets, rows, groups)
        ends = self.transformed(thresholds).tolist()
        scores = [
            f"(({ends[k]!r} - {texts[row][0]}) / {texts[row][1]})"
            for k, row in zip(own, places, strict=True)
        ]
        names = numbered("S", len(own))
        if self.law.name:
            formula = COMPILED[self.law.name].survival
            return located.map(
                {name: formula.format(z=z) for name, z in zip(names, scores, strict=True)}
            )
        # No expression has this law's tail, so several probabilities come as the box around them.
        filled = located.normalize()
        sides = (self.law.distribution.sf(filled.bounds(z)[:, ::-1]) for z in scores)
        shapes = reduce(lambda a, b: a.product(b), map(from_intervals, sides))
        return filled.derive(shapes, names, domain=Domain.box(np.zeros(len(names)), 1))

    def _means(self, sets: RandomSet, X_new: NewRows, *, scale_by: NewLabels = None) -> RandomSet:
        centre = float(self.law.distribution.mean())
        cumulant = COMPILED[self.law.name].cumulant if self.law.name else None
        if not np.isfinite(centre) or (self.log and cumulant is None):
            fault = "no formula for a mean" if np.isfinite(centre) else "no mean"
            raise ValueError(
                f"the model{self._errors} has {fault}: ask for the median, quantile(sets, 0.5)"
            )
        rows, groups = self._new_rows_and_groups(
            X_new, scale_by, needs_scale=self.log or centre != 0
        )
        names = numbered("mean", len(rows))
        if not self.log or cumulant is None:
            return self._shifted_means(
                sets, rows, *self._scaled(np.full(len(rows), centre), groups), names
            )
        located, texts = self._locations(sets, rows, groups)
        formulas = (f"exp({mean} + {cumulant.format(s=scale)})" for mean, scale in texts)
        return located.map(dict(zip(names, formulas, strict=True)))

    def predict(
        self,
        sets: RandomSet,
        X_new: NewRows = None,
        rng: Seed = None,
        *,
        scale_by: NewLabels = None,
    ) -> RandomSet:
        """The random set of a new, unrounded response.

        Parameters
        ----------
        sets : RandomSet
            Sets over this model's parameters, such as `sample` gives.
        X_new : array_like, DataFrame or dict, optional
            One row of the design, or several. A model from a formula, or a non-linear one, takes
            its columns by name, and a model without covariates takes none.
        rng : int or numpy.random.Generator, optional
            The source of the noise.
        scale_by : label or list of labels, optional
            For a model with several scales, the new observation's, unless ``X_new`` has the
            column that the labels came from.

        Returns
        -------
        RandomSet
            Named ``y``. Several rows give ``y0``, ``y1``, ..., each with its own noise.

        Examples
        --------
        >>> import randset as rs
        >>> model = rs.models.Linear([[1, 0], [1, 1], [1, 2], [1, 3]])
        >>> sets = rs.sample(model, rs.rounded([0.9, 2.1, 2.9, 4.2], 0.1), draws=1000, rng=1)
        >>> model.predict(sets, [1, 4], rng=2).names
        ('y',)
        """
        sets, rng = ready_for_noise(self._own(sets), rng)
        rows, groups = self._new_rows_and_groups(X_new, scale_by)
        noise = self.law.draw((len(sets), len(rows)), rng)
        shifts = self._scaled(noise, groups)
        return self._untransformed(
            self._shifted_means(sets, rows, *shifts, outcome_names(len(rows)))
        )

"""From options and a file's columns to a model and its data: one class for each --model."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from argparse import Namespace
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

import numpy as np

from randset import models
from randset._typing import Floats, Ints
from randset.cli.observations import Table, intervals, positive
from randset.models import Model
from randset.models.design import Regression
from randset.models.formula import Formula
from randset.models.mixed import check_interactions, groups_from_columns
from randset.models.ordinal import MAX_CATEGORIES

if TYPE_CHECKING:
    import pandas as pd

#: Some models take one row for each observation, so counts are written out.
MAX_WRITTEN_ROWS = 10_000_000
#: Every two groups of a nonparametric model are compared.
MAX_CURVES = 12
#: The models that options cannot describe.
NEED_FUNCTIONS = ("structural", "pivotal")
_Regression = TypeVar("_Regression", bound=Regression)
_MEASURED = (
    "resolution",
    "rounding",
    "off_grid",
    "exact",
    "lower",
    "upper",
    "time",
    "event",
    "detection_limit",
)


class Kind(ABC):
    """The model that ``options`` describe, on the columns in ``table``."""

    #: The options that only some kinds understand, as far as this one does.
    takes: ClassVar[tuple[str, ...]]

    def __init__(self, options: Namespace, table: Table) -> None:
        self.options, self.table = options, table

    @abstractmethod
    def model(self) -> Model:
        """The model of the file's rows."""

    def data(self) -> Any:
        return intervals(self.options, self.table)

    def labels(self) -> dict[str, Any]:
        """What the model's numbered outcomes or parameters stand for."""
        return {}

    def given(self, *names: str) -> dict[str, Any]:
        """Those options that were given, so that the library's defaults apply to the others."""
        return {name: getattr(self.options, name) for name in names if getattr(self.options, name)}

    def regression(self, kind: type[_Regression], **arguments: Any) -> _Regression:
        formula = Formula(self.options.formula or "~ 1", self.options.dot)
        return kind.from_formula(formula, self._frame(), **arguments)

    def _frame(self) -> pd.DataFrame:
        import pandas as pd

        columns = {}
        for name in self.options.covariates:
            is_factor = re.search(rf"\bC\(\s*`?{re.escape(name)}`?\s*[,)]", self.options.formula)
            columns[name] = self.table[name].labels() if is_factor else self.table[name].covariate()
        return pd.DataFrame(columns, index=range(len(self.repeats)))

    @property
    def lines(self) -> Ints:
        return next(iter(self.table.values())).lines

    @property
    def repeats(self) -> Floats:
        """How often each row was seen."""
        if self.options.counts:
            return self.table[self.options.counts].counts()
        return np.ones(len(self.lines) if self.table else 1)

    def written_rows(self) -> Ints:
        """The row of each observation."""
        if self.repeats.sum() > MAX_WRITTEN_ROWS:
            limit = f"at most {MAX_WRITTEN_ROWS:,} observations"
            raise ValueError(f"--model {self.options.model} takes {limit}")
        return np.repeat(np.arange(len(self.repeats)), self.repeats.astype(np.int64))

    def outcomes(self) -> Floats:
        """Whole numbers, or each label's place in ``--levels``."""
        column, levels = self.table[self.options.column], self.options.levels
        return column.places(levels) if levels else column.counts()


class Continuous(Kind):
    takes: ClassVar[tuple[str, ...]] = (*_MEASURED, "formula", "error", "log", "scale", "scale_by")

    def model(self) -> Model:
        if self.options.formula:
            return self.regression(models.Linear, **self.errors())
        return (models.Location if self.options.scale else models.LocationScale)(**self.errors())

    def errors(self) -> dict[str, Any]:
        """The model's arguments that describe its errors."""
        arguments = self.given("error", "log")
        if self.options.scale:
            arguments["scale"] = positive(self.table, self.options.scale)
        if self.options.scale_by:
            arguments["scale_by"] = self.table[self.options.scale_by].labels()
        return arguments


class Nonlinear(Continuous):
    takes = (*Continuous.takes, "start", "limits")

    def model(self) -> Model:
        frame = {name: self.table[name].numbers() for name in self.options.covariates}
        start, limits = dict(self.options.start), dict(self.options.limits or ())
        mean = self.options.formula.removeprefix("~")
        return models.Nonlinear(
            mean, frame or {"": self.repeats}, start, limits=limits, **self.errors()
        )


class Mixed(Kind):
    takes = (*_MEASURED, "formula", "group", "scale")

    def model(self) -> Model:
        if not self.options.group:
            raise ValueError("--model mixed needs --group, a column of batches or the like")
        import pandas as pd

        factors = pd.DataFrame({name: self.table[name].labels() for name in self.options.factors})
        groups = groups_from_columns(factors, self.options.group)
        scale = positive(self.table, self.options.scale) if self.options.scale else None
        if self.options.formula:
            model = self.regression(models.Mixed, groups=groups, scale=scale)
        else:
            model = models.Mixed(np.ones((len(self.repeats), 1)), groups, ["mu"], scale)
        check_interactions(model, factors, self.options.group, bool((self.repeats > 1).any()))
        return model


class Family(Kind):
    takes = (*_MEASURED, "family", "fix")

    def model(self) -> Model:
        from scipy import stats

        name = self.options.family
        known = {k: law for k, law in vars(stats).items() if isinstance(law, stats.rv_continuous)}
        if name not in known:
            raise ValueError(
                "--family must name a continuous distribution of scipy.stats, such as gamma, "
                f"beta or weibull_min, not {name!r}"
            )
        return models.Family(known[name], **dict(self.options.fix or ()))


class Nonparametric(Kind):
    takes = (*_MEASURED, "group", "support")

    def model(self) -> models.Nonparametric:
        limits = self.options.support or [None]
        if len(limits) > 2:
            raise ValueError("--support takes a lower limit, and perhaps an upper one")
        return models.Nonparametric((limits[0], limits[1] if len(limits) == 2 else None))

    def groups(self) -> dict[str, Ints]:
        """The rows of each combination of the labels in --group."""
        if not self.options.factors:
            return {"": np.arange(len(self.repeats))}
        import pandas as pd

        labels = pd.DataFrame({name: self.table[name].labels() for name in self.options.factors})
        found = labels[self.repeats > 0].groupby(list(labels))
        if found.ngroups > MAX_CURVES:
            raise ValueError(
                f"--group gives {found.ngroups:,} groups, and the limit is {MAX_CURVES}"
            )
        return {
            ":".join(x if isinstance(x, str) else f"{x:.15g}" for x in key): rows.index.to_numpy()
            for key, rows in found
        }


class Multivariate(Kind):
    takes = ("columns", "exact", "triangle")

    def model(self) -> Model:
        return models.MultivariateNormal(self.options.triangle or "lower")

    def data(self) -> Floats:
        columns = [self.table[name].numbers() for name in self.options.columns]
        return np.column_stack(columns)[self.written_rows()]

    def labels(self) -> dict[str, Any]:
        return {f"mu{k}": f"the mean of {name}" for k, name in enumerate(self.options.columns)}


class Binomial(Kind):
    takes: ClassVar[tuple[str, ...]] = ("trials", "levels")

    def model(self) -> Model:
        return models.Binomial(self.trials() if self.table else self.trials()[0])

    def trials(self) -> Floats:
        given = self.options.trials or 1
        if isinstance(given, str):
            return self.table[given].counts() * self.repeats
        if given % 1:
            raise ValueError(f"--trials must be a whole number, not {given}")
        return given * self.repeats

    def data(self) -> Floats:
        successes = self.outcomes() * self.repeats
        problem = "is more successes than the row has trials: see --trials"
        self.table[self.options.column].refuse(successes > self.trials(), problem)
        return successes


class Binary(Binomial):
    takes = ("formula", "link", "trials", "levels")

    def model(self) -> Model:
        return self.regression(models.Binary, trials=self.trials(), **self.given("link"))


class Poisson(Kind):
    takes = ("formula", "exposure")

    def model(self) -> Model:
        if self.options.formula:
            given = self.options.exposure or 1
            exposure = self.table[given].numbers() if isinstance(given, str) else given
            return self.regression(models.PoissonRegression, exposure=exposure * self.repeats)
        exposures = positive(self.table, self.options.exposure or 1)
        if self.options.command == "study":
            return models.Poisson(exposures)
        return models.Poisson((exposures * self.repeats).sum())

    def data(self) -> Any:
        events = self.outcomes() * self.repeats
        return events if self.options.formula else events.sum()


class Categorical(Kind):
    takes = ("kind", "levels")

    def model(self) -> Model:
        return models.Categorical(**self.given("kind"))

    def data(self) -> Any:
        levels, places = self._categories()
        return np.bincount(places.astype(np.int64), self.repeats, len(levels))

    def labels(self) -> dict[str, Any]:
        return {f"p{place}": level for place, level in enumerate(self._categories()[0])}

    def _categories(self) -> tuple[list[Any], Any]:
        if not self.options.column:
            return [f"line {line}" for line in self.lines], np.arange(len(self.lines))
        if self.options.levels:
            return self.options.levels, self.outcomes()
        import pandas as pd

        labels = self.table[self.options.column].labels()
        numbered = labels.dtype != object
        places, levels = pd.factorize(labels, sort=numbered)
        if numbered and len(levels) == len(labels) and not self.options.counts:
            raise ValueError(
                f"column {self.options.column!r} may hold counts or labels: "
                "give counts as --counts, or list the labels with --levels"
            )
        if self.options.kind == "ordered" and not numbered and len(levels) < len(labels):
            raise ValueError("--kind ordered needs the labels' order: list them with --levels")
        return levels.tolist(), places


class Ordinal(Kind):
    takes = ("formula", "link", "levels")

    def model(self) -> Model:
        categories = len(self.options.levels) if self.options.levels else None
        if self.options.command == "study":
            categories = 1 + sum(bool(re.fullmatch(r"cut\d+", x)) for x, _ in self.options.truth)
        model = self.regression(models.Ordinal, categories=categories, **self.given("link"))
        if not self.options.counts:
            return model
        return models.Ordinal(model.X[self.written_rows()], model.link, categories, model.columns)

    def data(self) -> Any:
        outcomes = self.outcomes() - self._first()
        problem = f"is beyond the limit of {MAX_CATEGORIES} categories"
        self.table[self.options.column].refuse(outcomes >= MAX_CATEGORIES, problem)
        return outcomes[self.written_rows()]

    def labels(self) -> dict[str, Any]:
        levels = self.options.levels or range(self._first(), int(self.outcomes().max()) + 1)
        return {f"cut{place}": f"above {level}" for place, level in enumerate(levels[:-1])}

    def _first(self) -> int:
        """A scale from 1 to 5 has no category 0."""
        return 0 if self.options.levels else int(self.outcomes().min())


_OF_MEASUREMENTS = (Continuous, Nonlinear, Mixed, Family, Nonparametric, Multivariate)
_OF_COUNTS = (Binomial, Poisson, Categorical, Binary, Ordinal)
KINDS: dict[str, type[Kind]] = {
    kind.__name__.lower(): kind for kind in (*_OF_MEASUREMENTS, *_OF_COUNTS)
}

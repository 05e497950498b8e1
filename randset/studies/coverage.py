"""`coverage_study`: how often intervals hold the truth."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from randset._checks import as_floats, as_integer, as_probability
from randset._typing import Seed
from randset.belief.selection import as_space
from randset.expressions import parse_expression
from randset.rules import Rule, RuleLike, as_rule, labelled
from randset.samplers import MAX_DRAWS
from randset.studies import table
from randset.studies.cells import ModelLike, Truths, as_list, cells_of
from randset.studies.checkpoint import Checkpoint
from randset.studies.intervals import IntervalStudy, takes_level
from randset.studies.replicate import as_competitors
from randset.studies.running import complete, seed_of

if TYPE_CHECKING:
    import pandas as pd

OUTER = "outer"

#: Another method: from the data, and perhaps ``level``, to an interval or a dict of intervals.
Competitor = Callable[..., tuple[float, float] | Mapping[str, tuple[float, float]]]


def coverage_study(
    model: ModelLike,
    truth: Truths,
    n: int | Sequence[int] | None,
    resolution: float | Sequence[float | None] | None,
    rules: RuleLike | Sequence[RuleLike] | Mapping[str, RuleLike] = ("max_dispersion", OUTER),
    replicates: int = 1000,
    level: float | Sequence[float] = 0.95,
    rng: Seed = None,
    workers: int | None = None,
    *,
    draws: int = 2000,
    parameters: str | Sequence[str] | None = None,
    over: Sequence[str] | None = None,
    competitors: Mapping[str, Competitor] | Sequence[Competitor] = (),
    data_from: ModelLike | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    progress: bool | None = None,
) -> pd.DataFrame:
    """How often each rule's interval covers ``truth``, over many simulated data sets.

    Each replicate simulates data, rounds them, samples sets, and gives the same sets to every
    rule. The work goes through joblib, on whichever back end is configured.

    Parameters
    ----------
    model : Model or callable
        The model, or a function from n to a model.
    truth : dict or list of dict
        Each parameter's true value, by name. Several add the columns ``truth`` and ``true_NAME``.
    n : int, list of int, or None
        The sample sizes. None leaves the size to the model's design.
    resolution : float, None, or a list of those
        The rounding steps. None does not round.
    rules : rule, list or dict of rules, default ("max_dispersion", "outer")
        What picks a point from each set. ``"outer"`` is the outer interval. A dict gives labels.
    replicates : int, default 1000
        The number of data sets for each n and resolution.
    level : float or list of float, default 0.95
        The nominal levels.
    rng : int or numpy.random.Generator, optional
        The result depends on this alone, and not on the workers.
    workers : int, optional
        The number of processes. By default one for each core.
    draws : int, default 2000
        The number of sets for each data set.
    parameters : str or list of str, optional
        Names or expressions. By default all the names.
    over : list of str, optional
        The space in which to select, as in `RandomSet.select`.
    competitors : list or dict of callables, optional
        Functions ``f(data)`` or ``f(data, level)`` that return ``(low, high)`` for the first
        parameter, or a dict of such pairs by parameter.
    data_from : Model or callable, optional
        Another model that gives the data. ``truth`` then names its parameters too.
    checkpoint : path, optional
        A file of the finished replicates, from which the same call resumes after a kill.
    progress : bool, optional
        Whether to show a bar. By default it shows on terminals and in notebooks.

    Returns
    -------
    DataFrame
        A row for each ``n``, ``resolution``, ``parameter``, ``rule`` and ``level``, with:

        - ``coverage``, and that of each end alone, ``lower_coverage`` and ``upper_coverage``;
        - mean ``length``, and the mean ``dont_know`` mass of "parameter <= truth";
        - ``coverage_difference`` and ``length_difference``, paired, from the first rule;
        - the standard error of each, as ``coverage_se`` and so on, and ``median_length``;
        - how many ``replicates`` gave an interval, how many ``failed`` to, how many ``warned``,
          and the first message as a ``note``.

    Examples
    --------
    >>> from randset.models import Location
    >>> study = coverage_study(Location(), {"mu": 0.3}, 5, 1.0, replicates=20, rng=1, workers=1)
    >>> study[["parameter", "rule", "replicates", "failed"]]
      parameter            rule  replicates  failed
    0        mu  max_dispersion          20       0
    1        mu           outer          20       0
    """
    from randset.studies.frame import StudyTable

    cells = cells_of(model, truth, n, resolution, data_from)
    levels = as_list(level, "level", lambda value: as_probability(value, "level"))
    named_rules, named_competitors = _methods(rules, competitors, len(levels))
    store = None if checkpoint is None else Checkpoint(checkpoint, IntervalStudy.kind)
    space = None if over is None else as_space(over, tuple(cells[0].point))
    points = ({name: cell.point[name] for name in space or cell.point} for cell in cells)
    study = IntervalStudy(
        cells,
        named_rules,
        named_competitors,
        space,
        as_integer(draws, "draws", most=MAX_DRAWS),
        seed_of(rng, store),
        tuple(_true_values(point, parameters) for point in points),
        levels,
    )
    outcomes = complete(study, replicates, workers, store, progress)
    result = StudyTable(
        [row for cell, its in enumerate(outcomes) for row in table.rows(study, cell, its)]
    )
    if result["failed"].any():
        worst = result.loc[result["failed"].idxmax()]
        warnings.warn(
            f"{worst['failed']} of {replicates} replicates gave no interval for "
            f"{worst['parameter']} under {worst['rule']} at n = {worst['n']} ({worst['note']}). "
            "Each row's figures are over the rest: see the columns 'failed' and 'note'",
            stacklevel=2,
        )
    return result


def _true_values(point: dict[str, float], parameters: Any) -> dict[str, float]:
    """The true value of each parameter or expression under study."""
    values = {}
    for text in as_list(point if parameters is None else parameters, "parameters", str):
        value = parse_expression(text, tuple(point)).evaluate(np.array([list(point.values())]))
        values[text] = as_floats(value, f"the true value of {text}").item()
    return values


def _methods(
    rules: Any, competitors: Any, levels: int
) -> tuple[dict[str, Rule | None], dict[str, Callable[..., Any]]]:
    named_rules = {
        label: None if isinstance(rule, str) and rule == OUTER else as_rule(rule)
        for label, rule in labelled(rules, "rules").items()
    }
    if not named_rules:
        raise ValueError("rules is empty")
    functions = as_competitors(competitors, named_rules)
    for label, function in functions.items():
        if levels > 1 and not takes_level(function):
            raise ValueError(f"competitor {label!r} needs an argument `level`, as level is a list")
    return named_rules, functions

"""`coverage_study`: check the settings, spread the replicates over workers, and tabulate."""

from __future__ import annotations

import os
import sys
import warnings
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from concurrent.futures.process import BrokenProcessPool
from contextlib import closing, nullcontext
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np

from randset._checks import as_floats, as_integer, as_positive, as_probability
from randset._typing import Seed
from randset.belief.selection import as_space
from randset.expressions import parse_expression
from randset.models.base import Model
from randset.rules import Rule, RuleLike, as_rule, labelled
from randset.samplers import MAX_DRAWS
from randset.studies import table
from randset.studies.checkpoint import Checkpoint
from randset.studies.replicate import Cell, Outcome, Study, takes_level

if TYPE_CHECKING:
    import pandas as pd

#: Over all cells of one study. Each is kept in memory, at about a kilobyte.
MAX_REPLICATES = 10_000_000
OUTER = "outer"
#: Replicates for each worker between two checkpoints, where results come in rounds.
_ROUND = 32

#: Another method: from the data, and perhaps ``level``, to an interval or a dict of intervals.
Competitor = Callable[..., tuple[float, float] | Mapping[str, tuple[float, float]]]


def coverage_study(
    model: Model | Callable[[int], Model],
    truth: Mapping[str, float],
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
    truth : dict
        Each parameter's true value, by name.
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

    cells = _cells(model, truth, n, resolution)
    replicates = as_integer(replicates, "replicates", most=MAX_REPLICATES // len(cells))
    jobs = _default_jobs() if workers is None else as_integer(workers, "workers")
    levels = _as_list(level, "level", lambda value: as_probability(value, "level"))
    named_rules, named_competitors = _methods(rules, competitors, len(levels))
    store = None if checkpoint is None else Checkpoint(checkpoint)
    seed = store.seed if store and rng is None else None
    point = _true_point(cells, truth)
    space = None if over is None else as_space(over, tuple(point))
    study = Study(
        cells,
        point,
        _true_values({name: point[name] for name in space or point}, parameters),
        named_rules,
        named_competitors,
        levels,
        space,
        as_integer(draws, "draws", most=MAX_DRAWS),
        int(np.random.default_rng(rng).integers(2**63)) if seed is None else seed,
    )
    outcomes = _complete(study, replicates, jobs, store, progress)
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


def _default_jobs() -> int:
    """All cores, unless `joblib.parallel_config` gives a number, which -1 would override."""
    from joblib.parallel import get_active_backend

    return get_active_backend()[1] or -1


def _complete(
    study: Study, replicates: int, jobs: int, store: Checkpoint | None, progress: bool | None
) -> list[list[Outcome]]:
    """Every outcome, by cell and replicate, from the checkpoint or from the workers."""
    from tqdm import tqdm

    stored = store.finished(study, lambda tasks: _run(study, tasks, jobs)) if store else []
    done = {outcome[:2]: outcome for outcome in stored}
    cells = range(len(study.cells))

    def pending() -> Iterator[tuple[int, int]]:
        # Cells take turns, so that batches cost alike and the time left is estimated well.
        return ((c, r) for r in range(replicates) for c in cells if (c, r) not in done)

    if progress is None and "ipykernel" in sys.modules:
        progress = True
    total = replicates * len(cells)
    with (
        store.appending(study) if store else nullcontext(lambda outcome: None) as keep,
        tqdm(
            total=total,
            initial=total - sum(1 for _ in pending()),
            unit="replicate",
            disable=None if progress is None else not progress,
        ) as bar,
        closing(_run(study, pending(), jobs)) as fresh,
    ):
        for outcome in fresh:
            keep(outcome)
            done[outcome[:2]] = outcome
            bar.update()
    return [[done[cell, replicate] for replicate in range(replicates)] for cell in cells]


def _run(study: Study, tasks: Iterator[tuple[int, int]], jobs: int) -> Generator[Outcome]:
    """Outcomes as they come, or in rounds from a back end that can only return lists."""
    from joblib import Parallel, delayed, effective_n_jobs
    from joblib.parallel import get_active_backend

    calls = (delayed(study.run)(*task) for task in tasks)
    if get_active_backend()[0].supports_return_generator:
        try:
            yield from Parallel(jobs, return_as="generator_unordered")(calls)
        except BrokenProcessPool as error:
            if "un-serialize" not in str(error):
                raise
            cause = str(error.__cause__).strip('"\n ').splitlines()[-1]
            raise ValueError(
                f"the workers cannot load the model, a rule or a competitor ({cause}). Put such "
                "a function, as one under functools.cache, in a module, or pass workers=1"
            ) from error
        return
    with Parallel(jobs) as pool:
        while some := list(islice(calls, _ROUND * effective_n_jobs(jobs))):
            yield from pool(some)


def _as_list(values: Any, name: str, check: Callable[[Any], Any]) -> tuple[Any, ...]:
    several = np.iterable(values) and not isinstance(values, str)
    checked = tuple(check(value) for value in (values if several else [values]))
    if not checked or len(set(checked)) < len(checked):
        raise ValueError(f"{name} must be one value or a list of different ones, not {values!r}")
    return checked


def _cells(model: Any, truth: Mapping[str, float], n: Any, resolution: Any) -> tuple[Cell, ...]:
    sizes = _as_list(n, "n", lambda size: None if size is None else as_integer(size, "n"))
    steps = _as_list(
        resolution,
        "resolution",
        lambda step: None if step is None else as_positive(step, "resolution").item(),
    )
    ready = isinstance(model, Model | type) or not callable(model)
    models = [model if ready else model(size) for size in sizes]
    for each in models:
        if not isinstance(each, Model):
            raise TypeError(
                "model must be like randset.models.LocationScale(), or a function from n to such "
                f"a model, not {each!r}"
            )
    return tuple(
        Cell(size, step, each.for_simulation().sized_for(truth))
        for size, each in zip(sizes, models, strict=True)
        for step in steps
    )


def _true_point(cells: tuple[Cell, ...], truth: Mapping[str, float]) -> dict[str, float]:
    """``truth`` in the model's order, once a trial has shown that every cell can give data."""
    for n, resolution, model in cells:
        model.observe(model.simulate(truth, n, 0), resolution)
    # Some models learn their names from the data.
    return {name: float(truth[name]) for name in cells[0].model.names or truth.keys()}


def _true_values(point: dict[str, float], parameters: Any) -> dict[str, float]:
    """The true value of each parameter or expression under study."""
    values = {}
    for text in _as_list(point if parameters is None else parameters, "parameters", str):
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
    functions = labelled(competitors, "competitors")
    for label, function in functions.items():
        if not callable(function):
            raise TypeError(f"competitors must be functions of the data, not {function!r}")
        if label in named_rules:
            raise ValueError(f"competitors and rules both have the label {label!r}")
        if levels > 1 and not takes_level(function):
            raise ValueError(f"competitor {label!r} needs an argument `level`, as level is a list")
    return named_rules, functions

"""The ``study`` command: coverage, or with --assert the law of beliefs."""

from __future__ import annotations

from argparse import Namespace
from itertools import product
from typing import TYPE_CHECKING, Any

import randset as rs
from randset.cli.arguments import UsageError
from randset.cli.checks import other_model
from randset.cli.figure import save
from randset.cli.request import prepare

if TYPE_CHECKING:
    import pandas as pd


def run(options: Namespace) -> pd.DataFrame:
    if options.methods and not options.assertions:
        raise UsageError("--method is for a study of beliefs, which needs --assert")
    source = None if options.data_from is None else other_model(options, options.data_from)
    kind = prepare(options)
    if bool(options.n) == bool(kind.table):
        raise UsageError("give the sample size by one of --n and --design")
    if options.model in ("binary", "ordinal") and not kind.table:
        raise UsageError(f"--model {options.model} needs --design and --formula")
    listed = dict(options.truth)
    truths = [dict(zip(listed, values, strict=True)) for values in product(*listed.values())]
    names = ("level", "checkpoint", "assertions", "methods")
    settings = {"rules": options.rule} | {name: getattr(options, name) for name in names}
    study: Any = rs.belief_study if options.assertions else rs.coverage_study
    return study(
        kind.model(),
        truths,
        options.n or len(kind.repeats),
        options.resolution,
        replicates=options.replicates,
        draws=options.draws,
        rng=options.seed,
        workers=options.workers,
        data_from=source,
        **{name: value for name, value in settings.items() if value},
    )


def draw(table: pd.DataFrame, plot: Any, path: str) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6.5, 4), layout="constrained")
    ax = figure.add_subplot()
    ax.spines[["top", "right"]].set_visible(False)
    place = plot(table, ax=ax).get_subplotspec()
    rows, columns = place.get_geometry()[:2]
    if rows * columns > 1:
        figure.set_size_inches(3 * columns + 1.7, 2.6 * rows + 0.4)
    save(figure, path)

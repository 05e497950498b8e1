"""Every public function and subcommand on inputs of three sizes: time, growth and peak memory."""

from collections.abc import Iterator

from benchmarks.harness import figure, table_line
from benchmarks.scaling import curves, frames, making, programs, propagating, questions, sampling
from benchmarks.scaling.growth import Series, measure

LISTS = {
    "`sample` of": sampling.JOBS,
    "data, models and own sets": making.JOBS,
    "50 sets, by coefficients": questions.BY_DIMENSION,
    "a `MassFunction`, by focal sets": frames.JOBS,
    "a `MassArray`, by cells": frames.ARRAY_JOBS,
    "propagation": propagating.JOBS,
    "`RandomCurves`, by observations": curves.JOBS,
    "commands and studies": programs.JOBS,
}


def listing(title: str, jobs: dict[str, Series]) -> Iterator[str]:
    yield table_line(title, "sizes", "ms", "growth", "MB")
    yield table_line("---", *["---:"] * 4)
    for name, series in jobs.items():
        found = measure(series)
        times = " / ".join(figure(spent, 2) for spent in found.milliseconds)
        yield table_line(name, series.span, times, found.growth, f"{found.megabytes:,.0f}")


def grid() -> Iterator[str]:
    heads = (f"{100 * smallest:,} {kind}" for kind, (_, smallest) in questions.KINDS.items())
    yield table_line("ms; growth; MB", *heads)
    yield table_line("---", *["---:"] * len(questions.KINDS))
    for operation in questions.OPERATIONS:
        row = (measure(questions.JOBS[operation, kind]) for kind in questions.KINDS)
        cells = (f"{figure(g.milliseconds[2], 2)}; {g.growth}; {g.megabytes:,.0f}" for g in row)
        yield table_line(operation, *cells)


def lines() -> Iterator[str]:
    for title, jobs in LISTS.items():
        yield from listing(title, jobs)
        yield ""
    yield from grid()

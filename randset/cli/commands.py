"""The commands. Each does its work, and returns its answers or its text."""

from __future__ import annotations

import os
import re
import warnings
from argparse import Namespace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import randset as rs
from randset._files import replacing
from randset.cli import checks, curves, studies
from randset.cli.answers import (
    Answers,
    about_labels,
    about_sets,
    about_sources,
    consonant_method,
    sets_for,
)
from randset.cli.arguments import UsageError
from randset.cli.figure import draw, draw_curves, figure_format
from randset.cli.models import Kind, Nonparametric
from randset.cli.request import prepare
from randset.rules import as_rule


def fit(options: Namespace) -> Answers:
    _check_outputs(options, options.save, options.plot, options.check_plot)
    consonant_method(options)
    others = checks.candidates(options)
    as_rule(options.rule)  # a misspelt name should not wait for the sampler
    kind = prepare(options)
    if isinstance(kind, Nonparametric):
        if options.check or options.check_plot:
            raise UsageError("a nonparametric model assumes no law, so there is none to --check")
        return _fit_curves(kind, options)
    curves.refuse_questions(options)
    try:
        data, model = kind.data(), kind.model()
        sets = rs.sample(model, data, options.draws, options.seed, options.workers)
    except ValueError as error:
        raise ValueError(_with_line(str(error), kind)) from error
    if options.save:
        sets.save(options.save, evidence=options.evidence)
    described = {"data": _describe(kind, data), "model": repr(model).strip("<>")}
    answers = described | {"labels": kind.labels()} | _answer(sets, options)
    try:
        return answers | checks.about_model(model, data, sets, others, options)
    except (ValueError, TypeError) as error:  # the answers may have taken long
        return answers | {"error": f"the model was not checked: {error}"}


def _fit_curves(kind: Nonparametric, options: Namespace) -> Answers:
    rows = kind.groups()
    paths = curves.saved_paths(options.save, rows)
    _check_outputs(options, options.plot, *paths.values())
    try:
        data, model = kind.data(), kind.model()
        groups = curves.sample(model, data, rows, options)
    except ValueError as error:
        raise ValueError(_with_line(str(error), kind)) from error
    for label, path in paths.items():
        groups[label].save(path)
    described = {"data": _describe(kind, data), "model": repr(model).strip("<>")}
    return described | _answer(groups, options)


def ask(options: Namespace) -> Answers:
    _check_outputs(options, options.plot)
    saved = rs.load(options.file)
    if isinstance(saved, rs.RandomCurves):
        return _answer({"": saved}, options)
    curves.refuse_questions(options)
    if isinstance(saved, rs.MassArray):
        raise ValueError(
            f"{options.file} holds an array of mass functions: ask it in Python, or save one cell"
        )
    if isinstance(saved, rs.MassFunction):
        return about_labels(saved, options)
    return {"model": saved.model} | _answer(saved, options)


def combine(options: Namespace) -> Answers:
    if len(set(map(os.path.realpath, options.files))) < max(len(options.files), 2):
        raise UsageError("name two or more saved files, each once: evidence must not count twice")
    _check_outputs(options, options.save, options.plot)
    sources: list[Any] = [rs.load(path) for path in options.files]
    if any(isinstance(source, rs.RandomCurves) for source in sources):
        raise ValueError("saved curves cannot be combined: fit all of their observations at once")
    if not all(isinstance(source, rs.RandomSet) for source in sources):
        if options.shared or options.evidence:
            raise UsageError("--shared and --evidence are for random sets, not mass functions")
        masses = rs.combine(*sources)
        if options.save:
            masses.save(options.save)
        return about_labels(masses, options)
    if options.shared:
        sources = [source.project(*options.shared) for source in sources]
    sets = rs.combine(*sources, draws=options.draws, rng=options.seed)
    if options.save:
        sets.save(options.save, evidence=options.evidence)
    described = {"model": sets.model, "sources": about_sources(sources, options)}
    return described | _answer(sets, options)


def study(options: Namespace) -> str:
    _check_outputs(options, options.output, options.checkpoint, options.plot, options.power_plot)
    if options.power_plot and not options.assertions:
        raise UsageError("--power-plot is for a study of beliefs, which needs --assert")
    table = studies.run(options)
    text: str = table.to_csv(index=False, lineterminator="\n")
    if options.output:
        with replacing(options.output) as file:
            file.write(text.encode())
    first = rs.plots.validity if options.assertions else rs.plots.coverage
    for plot, path in ((first, options.plot), (rs.plots.power, options.power_plot)):
        try:
            if path:
                studies.draw(table, plot, path)
        except (ValueError, OSError) as error:  # the table may have taken long
            warnings.warn(f"{path} was not drawn: {error}", stacklevel=2)
    return "" if options.output else text


def _check_outputs(options: Namespace, *paths: str | None) -> None:
    """Refuse now what would otherwise fail, or do harm, after a long run."""
    if getattr(options, "evidence", False) and not options.save:
        raise UsageError("--evidence needs --save, the file to keep it in")
    inputs = options.files if options.command == "combine" else [options.file]
    taken = [os.path.realpath(path) for path in inputs if path]
    for path in filter(None, paths):
        if os.path.realpath(path) in taken:
            raise UsageError(f"{path} is named twice, and would be overwritten")
        if not Path(path).parent.is_dir() or Path(path).is_dir():
            raise ValueError(f"{path} cannot be written: name a file in a folder that exists")
        taken.append(os.path.realpath(path))
    for name in ("plot", "check_plot", "power_plot"):
        if picture := getattr(options, name, None):
            figure_format(picture)


def _with_line(message: str, kind: Kind) -> str:
    """The library counts the data's rows from zero, and the user has a file with lines."""
    row = re.search(r"\bin row (\d+)", message)
    if row is None or int(row[1]) >= len(kind.lines):
        return message
    return message.replace(row[0], f"on line {kind.lines[int(row[1])]}", 1)


def _describe(kind: Kind, data: Any) -> Answers:
    lines = kind.lines
    described: Answers = {"rows": len(lines), "lines": [int(lines[0]), int(lines[-1])]}
    if kind.options.counts:
        described["observations"] = int(kind.repeats.sum())
    if isinstance(data, rs.Intervals):
        open_ended = np.isinf(data.lower) | np.isinf(data.upper)
        described["censored"] = int(data.counts @ open_ended)
        described["exact"] = int(data.counts @ data.is_exact)
    return described


def _answer(sets: rs.RandomSet | curves.Groups, options: Namespace) -> Answers:
    if isinstance(sets, dict) and consonant_method(options):
        raise UsageError("--consonant is for random sets of parameters, not curves")
    answers = (
        curves.about_curves(sets, options) if isinstance(sets, dict) else about_sets(sets, options)
    )
    if options.plot:
        try:
            if isinstance(sets, dict):
                draw_curves(sets, options.level, options.plot)
            else:
                draw(
                    sets,
                    options.assertions or [],
                    options.intervals or [],
                    options.plot,
                    partial(sets_for, sets, options=options),
                )
        except (ValueError, OSError, RuntimeError) as error:  # the answers may have taken long
            answers["error"] = f"{options.plot} was not drawn: {error}"
    return answers

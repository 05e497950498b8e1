"""The options of the ``randset`` command, and its help."""

from __future__ import annotations

import math
from argparse import ArgumentParser, ArgumentTypeError, RawDescriptionHelpFormatter
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NoReturn, get_args

from randset.belief.consonant import Method
from randset.belief.interval_kinds import Kind as IntervalKind
from randset.belief.reach import Side
from randset.cli.models import KINDS, NEED_FUNCTIONS

EXAMPLES = {
    "fit": """
  randset fit light.csv --column speed --resolution 10 --assert "mu > 299850"
  randset fit cars.xlsx --formula "dist ~ speed" --resolution 1 --plot fit.png
  randset fit assay.csv --lower low --upper high --log --save assay.rset
  randset fit beetles.csv --model binary --formula "killed ~ dose" --trials n""",
    "ask": """
  randset ask assay.rset --assert "mu + 2*sigma < 4" --json""",
    "combine": """
  randset fit today.csv --column mass --resolution 0.1 --save today.rset --evidence
  randset combine earlier.rset today.rset --save all.rset --evidence
  randset combine lab1.rset lab2.rset lab3.rset --shared mu""",
    "study": """
  randset study --truth mu=0.3 sigma=1 --n 5 20 --resolution 1 2 --output study.csv
  randset study --model binomial --truth p=0.1 --n 20 --rule max_dispersion uniform
  randset study --truth mu=0,1,2 sigma=1 --n 5 --exact --assert "abs(mu) > 0.1" --plot s.png""",
}


class UsageError(ValueError):
    """The options do not make a command."""


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message} (see {self.prog} --help)")


def _number(fits: Callable[[float], bool], wanted: str) -> Callable[[str], float]:
    def read(text: str) -> float:
        with suppress(ValueError):
            if fits(float(text)):
                return float(text)
        raise ArgumentTypeError(f"{text!r} is not {wanted}")

    return read


_finite = _number(math.isfinite, "a number")
_positive = _number(lambda x: 0 < x < math.inf, "a positive number")
_level = _number(lambda x: 0 < x < 1, "between 0 and 1, like 0.95")


def _count(text: str) -> int:
    return int(_number(lambda x: x >= 1 and x.is_integer(), "a positive whole number")(text))


def _seed(text: str) -> int:
    if not text.isdecimal():
        raise ArgumentTypeError(f"{text!r} is not a whole number of zero or more")
    return int(text)


def _lines(text: str) -> range:
    first, _, last = text.partition("-")
    return range(_count(first), _count(last or first) + 1)


def _positive_or_column(text: str) -> float | str:
    return text if any(c.isalpha() and c not in "eE" for c in text) else _positive(text)


def _kind(text: str) -> str:
    if text.lower() in NEED_FUNCTIONS:
        raise ArgumentTypeError(
            f"a {text.lower()} model is made from your own Python functions, so it has no command: "
            f"use randset.models.{text.title()}, and save its sets for `randset ask`"
        )
    return text.lower()


def _limits(text: str) -> tuple[str, tuple[float, float]]:
    name, _, ends = text.rpartition("=")
    try:
        low, high = ends.split(":")
        return name.strip(), (float(low or "-inf"), float(high or "inf"))
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is not like K=0:inf") from None


def _assignment(text: str) -> tuple[str, float]:
    name, equals, value = text.rpartition("=")
    if not equals:
        raise ArgumentTypeError(f"{text!r} is not of the form NAME=NUMBER")
    return name.strip(), _finite(value)


def _assignments(text: str) -> tuple[str, list[float]]:
    name, equals, values = text.rpartition("=")
    if not equals:
        raise ArgumentTypeError(f"{text!r} is not of the form NAME=NUMBER")
    return name.strip(), [_finite(value) for value in values.split(",")]


def _options(command: ArgumentParser, title: str) -> Callable[..., None]:
    """A short way to add the options of one section of the help."""
    group = command.add_argument_group(title)

    def add(flags: str, metavar: str | None, text: str, **more: Any) -> None:
        more |= {"metavar": metavar} if metavar or "choices" in more else {"action": "store_true"}
        if more.get("nargs"):
            more["action"] = "extend"
        group.add_argument(*flags.split(), help=text, **more)

    return add


def parser() -> ArgumentParser:
    top = _Parser(
        prog="randset",
        description="Intervals and degrees of belief from rounded, binned and censored data.",
        epilog="Each command has its own --help.",
    )
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, operand: str, text: str) -> ArgumentParser:
        return commands.add_parser(
            name,
            help=text,
            description=f"{text[0].upper()}{text[1:]}.",
            usage=f"randset {name} {operand}[options]",
            prog=f"randset {name}",
            epilog=f"examples:{EXAMPLES[name]}",
            formatter_class=RawDescriptionHelpFormatter,
        )

    fit = command("fit", "FILE ", "fit a model to the observations in a file")
    fit.add_argument("file", metavar="FILE", help="text, xlsx or parquet; - is standard input")
    _observations(fit)
    _model(fit)
    _saving(_questions(fit))
    _checks(fit)
    _curves(fit)
    _sampling(fit, draws=10_000)
    _reading(fit)("--skip-missing", None, "leave out rows with a missing value, and say how many")

    ask = command("ask", "SAVED ", "put new questions to saved sets")
    ask.add_argument("file", metavar="SAVED", help="a file from --save, or from sets.save()")
    _questions(ask)
    _curves(ask)

    combine = command("combine", "SAVED SAVED ... ", "combine saved sets by Dempster's rule")
    combine.add_argument("files", metavar="SAVED", nargs="+", help="from independent observations")
    add = _options(combine, "combining")
    add("--shared", "NAME", "the only parameters in common (default: all, by name)", nargs="+")
    add("--draws", "N", "sets to draw (default: as in the largest source)", type=_count)
    add("--seed", "N", "of the draws (default: 0)", type=_seed, default=0)
    _saving(_questions(combine))

    study = command("study", "", "try intervals or beliefs on simulated data, as CSV")
    _plan(study)
    _model(study)
    _sampling(study, draws=2_000)
    _reading(study)
    return top


def _observations(command: ArgumentParser) -> None:
    add = _options(command, "observations")
    add("--column", "NAME", "the readings or outcomes; <0.5 and >100 are censored")
    add("--columns", "NAME", "the variables of a multivariate normal law", nargs="+")
    add("--resolution", "H", "their rounding step, or its column", type=_positive_or_column)
    add("--rounding --mode", None, "(default: nearest)", choices=["nearest", "down", "up"])
    add("--off-grid", None, "accept readings that are not multiples of the step")
    add("--detection-limit", "L", "for ND and <LOD, or its column", type=_positive_or_column)
    add("--exact", None, "the readings were not rounded")
    add("--lower", "NAME", "lower bounds; an empty cell is no bound")
    add("--upper", "NAME", "upper bounds; an empty cell is no bound")
    add("--time", "NAME", "lifetimes, exact unless --resolution is given")
    add("--event", "NAME", "1 where the life ended, 0 where it was censored")
    add("--counts", "NAME", "how often each row was seen")
    add("--levels", "LABEL", "the outcomes' labels, in order", nargs="+")


def _model(command: ArgumentParser) -> None:
    add = _options(command, "model")
    add(
        "--model",
        "KIND",
        f"{', '.join(KINDS)} (default: as the options imply)",
        choices=KINDS,
        type=_kind,
    )
    add("--formula", "TEXT", 'a regression, such as "dist ~ speed + C(site)"')
    add(
        "--start",
        "NAME=X",
        "the parameters of a non-linear formula, with rough values",
        type=_assignment,
        nargs="+",
    )
    add("--limits", "NAME=LOW:HIGH", "their limits, such as K=0:inf", type=_limits, nargs="+")
    add("--error", "LAW", "normal (default), logistic, laplace, cauchy, gumbel_l or gumbel_r")
    add("--log", None, "model the logarithms of the observations")
    add("--scale", "S", "the known scale of the error, or its column", type=_positive_or_column)
    add("--scale-by", "NAME", "a column of labels, each with an unknown scale of its own")
    add(
        "--group",
        "NAME",
        "a random effect, or a curve, for each label; or lab:day (repeatable)",
        action="append",
    )
    add("--support", "X", "known limits of nonparametric values: LOW [HIGH]", type=float, nargs="+")
    add("--family", "NAME", "a distribution of scipy.stats, such as gamma")
    add("--fix", "NAME=X", "its known parameters, such as loc=0", type=_assignment, nargs="+")
    add("--trials", "N", "trials per row, or their column (default: 1)", type=_positive_or_column)
    add("--exposure", "T", "exposure per row, or its column (default: 1)", type=_positive_or_column)
    add("--link", "LINK", "logit (default), probit or cloglog")
    add("--kind", None, "of categorical model (default: simplex)", choices=["simplex", "ordered"])
    add(
        "--triangle",
        None,
        "a multivariate model's group (default: lower)",
        choices=["lower", "upper"],
    )


def _questions(command: ArgumentParser) -> Callable[..., None]:
    add = _options(command, "answers")
    add("--assert", "TEXT", 'such as "mu > 3" (repeatable)', action="append", dest="assertions")
    add(
        "--interval",
        "TEXT",
        'also for this, such as "mu / sigma"',
        action="append",
        dest="intervals",
    )
    add("--level", "P", "of the intervals (default: 0.95)", type=_level, default=0.95)
    sides, kinds = get_args(Side), get_args(IntervalKind)
    add(
        "--side", "SIDE", "both (default), or a lower or upper limit", choices=sides, default="both"
    )
    add("--interval-kind", "KIND", "equal_tailed or shortest", choices=kinds)
    add("--rule", "NAME", "that picks a point from each set (default: max_dispersion)")
    add("--consonant", None, "give calibrated beliefs, from nested confidence regions")
    add(
        "--consonant-method",
        "HOW",
        "sets (default), likelihood or calibrated",
        choices=get_args(Method),
    )
    add("--json", None, "print JSON instead of tables")
    add("--plot", "FILE", "draw the sets and belief curves as PNG, PDF or SVG")
    return add


def _checks(command: ArgumentParser) -> None:
    add = _options(command, "checking the model")
    add("--check", None, "test the goodness of fit, or give a mixed model's effects")
    add("--check-plot", "FILE", "draw the residuals, or those effects")
    add("--compare", "WORDS", 'other models, such as log or "family=gamma loc=0"', nargs="+")


def _saving(add: Callable[..., None]) -> None:
    add("--save", "FILE", "keep the sets for `randset ask` and `randset combine`")
    add("--evidence", None, "keep the data in that file too, so that it can be pooled exactly")


def _curves(command: ArgumentParser) -> None:
    add = _options(command, "answers of a nonparametric model")
    add("--at", "T", "times for the survival probability S", type=_finite, nargs="+")
    add("--quantile", "P", "levels for the quantile q (default: 0.5)", type=_level, nargs="+")
    add("--up-to", "T", "limits for the restricted mean", type=_finite, nargs="+")


def _sampling(command: ArgumentParser, draws: int) -> None:
    add = _options(command, "sampling")
    add("--draws", "N", f"sets to draw (default: {draws})", type=_count, default=draws)
    add("--seed", "N", "makes the result repeatable", type=_seed)
    add("--workers", "N", "cores to use (default: all); the result is the same", type=_count)


def _reading(command: ArgumentParser) -> Callable[..., None]:
    add = _options(command, "reading the file")
    add("--encoding", "NAME", "of text that is not UTF-8, UTF-16 or Windows-1252")
    add("--names", "NAME", "all the columns of a file that has no header", nargs="+")
    add("--decimal", None, "where the file leaves it in doubt", choices=["point", "comma"])
    add("--sheet", "NAME", "of a workbook, where several have the columns")
    add("--keep-totals", None, "read rows that look like a total, mean or SD as observations")
    add("--skip-lines", "N", "lines to leave out, such as 12 or 20-25", type=_lines, nargs="+")
    add("--hidden-rows", None, "of a workbook, which are else refused", choices=["keep", "skip"])
    return add


def _plan(command: ArgumentParser) -> None:
    add = _options(command, "study")
    add(
        "--truth",
        "NAME=X",
        "each true value, or several as mu=0,1",
        type=_assignments,
        nargs="+",
        required=True,
    )
    add("--n", "N", "sample sizes (default: the rows of --design)", type=_count, nargs="+")
    add("--resolution", "H", "rounding steps", type=_positive, nargs="+")
    add("--exact", None, "do not round")
    add("--design", "FILE", "the columns that --formula and --group name", dest="file")
    add("--rule --rules", "NAME", "the rules to compare", nargs="+")
    add("--level", "P", "nominal levels (default: 0.95)", type=_level, nargs="+")
    add(
        "--assert",
        "TEXT",
        "study the belief in this (repeatable)",
        action="append",
        dest="assertions",
    )
    add(
        "--method",
        "NAME",
        "plain, consonant (default: both), likelihood or calibrated",
        nargs="+",
        dest="methods",
    )
    add("--data-from", "WORDS", 'another law for the data, such as "error=cauchy"')
    add("--plot", "FILE", "draw the coverage, or the beliefs' validity")
    add("--power-plot", "FILE", "draw how often each assertion is accepted")
    add("--replicates", "N", "data sets per setting (default: 1000)", type=_count, default=1000)
    add("--checkpoint", "FILE", "keep progress here, and resume from it")
    add("--output --out", "FILE", "for the CSV (default: standard output)")

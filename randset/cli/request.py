"""Which model the options ask for, whether they fit together, and which columns they need."""

from __future__ import annotations

import re
from argparse import Namespace

from randset.cli.arguments import UsageError
from randset.cli.column import Column, FileOptions
from randset.cli.header import Sheet, plain
from randset.cli.models import KINDS, Kind
from randset.cli.numerals import MARKS
from randset.cli.rows import open_sheet
from randset.cli.table import read_columns
from randset.expressions.functions import CONSTANTS
from randset.expressions.parser import names_in
from randset.models.terms import columns_of, has_dot, named_columns, right_side

_PARTICULAR = sorted({name for kind in KINDS.values() for name in kind.takes})
_OUTCOMES = ("column", "lower", "upper", "time", "event")
#: These options name a column, or may.
_COLUMNS = (
    *_OUTCOMES,
    "counts",
    "resolution",
    "scale",
    "scale_by",
    "trials",
    "exposure",
    "detection_limit",
)


def prepare(options: Namespace) -> Kind:
    """The kind of model, with the columns that it needs read from the file."""
    for name in (*_PARTICULAR, *_COLUMNS, "skip_missing"):
        vars(options).setdefault(name, None)
    kind = _kind(options)
    _read_formula(options)
    if options.model == "multivariate":
        _check_columns(options)
    elif "exact" in kind.takes and not options.lower:
        _check_precision(options)
    if options.command == "fit" and not options.columns:
        _check_outcomes(options)
    return kind(options, _read(options))


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _kind(options: Namespace) -> type[Kind]:
    implied = "mixed" if options.group else "family" if options.family else "continuous"
    implied = "nonlinear" if options.start else implied
    options.model = options.model or ("multivariate" if options.columns else implied)
    kind = KINDS[options.model]
    for name in _PARTICULAR:
        if getattr(options, name) and name not in kind.takes:
            others = ", ".join(title for title, other in KINDS.items() if name in other.takes)
            raise UsageError(f"{_flag(name)} is not for a {options.model} model, but for: {others}")
    if options.model == "nonlinear" and not (options.formula and options.start):
        raise UsageError("a non-linear model needs --formula, and its parameters in --start")
    if options.scale and options.scale_by:
        raise UsageError("--scale is for known scales and --scale-by for unknown ones: give one")
    return kind


def _read_formula(options: Namespace) -> None:
    """The left side names the outcomes' column, and the right side the covariates."""
    options.covariates, options.response, options.has_dot, options.dot = [], None, False, ()
    if options.formula is None:
        return
    left, _, right = options.formula.rpartition("~")
    options.formula = f"~ {right.strip()}"
    if options.start:
        others = {*dict(options.start), *CONSTANTS}
        options.covariates = [name for name in names_in(right) if name not in others]
    else:
        options.has_dot = has_dot(options.formula)
        options.covariates = (
            named_columns(options.formula) if options.has_dot else _covariates(options)
        )
    options.response = response = left.strip().strip("`")
    if re.match(r"(np\.)?log(10|2)?\(", left.strip()):
        raise UsageError("put the plain column left of the ~ in --formula, and pass --log")
    if options.command == "study" and not re.fullmatch(r"[\w.]*|`[^`]*`", left.strip()):
        raise UsageError("a study simulates the outcomes: put nothing left of the ~ in --formula")
    if response and options.command == "fit":
        if options.lower or (options.column or options.time or response) != response:
            raise UsageError(f"the outcomes are named twice: use --formula {options.formula!r}")
        options.column = None if options.time else response


def _check_precision(options: Namespace) -> None:
    if options.resolution and options.exact:
        raise UsageError("--resolution and --exact contradict each other")
    if not options.resolution and (options.rounding or options.off_grid):
        raise UsageError("--rounding and --off-grid need --resolution")
    if not (options.resolution or options.exact or options.time or options.upper):
        raise UsageError(
            "say how precisely the values are known, with --resolution H or --exact: "
            "printed digits are not a resolution"
        )


def _check_columns(options: Namespace) -> None:
    if not options.exact:
        raise UsageError("a multivariate model takes values with no rounding: say so with --exact")
    if options.command == "fit" and (options.column or not options.columns):
        raise UsageError("name the variables of a multivariate model by --columns alone")
    if len(set(map(str.strip, options.columns or ()))) < len(options.columns or ()):
        raise UsageError("--columns has a name twice")


def _check_outcomes(options: Namespace) -> None:
    named = [name for name in _OUTCOMES if getattr(options, name)]
    counts_alone = not named and options.counts and options.model == "categorical"
    if named not in (["column"], ["lower", "upper"], ["time", "event"]) and not counts_alone:
        raise UsageError(
            "name the observations by one of: --column; --lower and --upper; --time and --event; "
            "the left side of --formula"
        )
    for name in ("resolution", "exact", "rounding", "off_grid", "detection_limit"):
        if options.lower and getattr(options, name):
            raise UsageError(f"{_flag(name)} has no meaning beside --lower and --upper")
    if options.levels and not options.column:
        raise UsageError("--levels needs --column, the column that holds them")


def _read(options: Namespace) -> dict[str, Column]:
    given = [getattr(options, name) for name in _COLUMNS]
    named = [*(name for name in given if isinstance(name, str)), *(options.columns or ())]
    options.factors = [name for group in options.group or () for name in group.split(":")]
    named += options.factors
    if bool(named or options.covariates or options.has_dot) != (options.file is not None):
        raise UsageError("--design FILE and the columns of --formula or --group go together")
    if options.file is None:
        return {}
    if not (sought := [*named, *options.covariates] or list(filter(None, [options.response]))):
        raise UsageError("--formula must name a column beside its dot, to find the header by")
    if options.names and (unknown := set(map(plain, sought)) - set(map(plain, options.names))):
        raise UsageError(f"--names must name every column, and lacks {min(unknown)!r}")
    sheet = open_sheet(options.file, sought, options.encoding, options.sheet, options.names or ())
    if options.has_dot:
        _find_dot(options, sheet, named)
    names = list(dict.fromkeys([*named, *options.covariates]))
    mark = {word: mark for mark, word in MARKS.items()}.get(options.decimal)
    needed = [[name] for name in names if name not in (options.lower, options.upper)]
    needed += [[options.lower, options.upper]] if options.lower else []
    reading = FileOptions(mark, options.keep_totals, options.skip_lines or (), options.hidden_rows)
    return read_columns(sheet, names, reading, needed if options.skip_missing else ())


def _find_dot(options: Namespace, sheet: Sheet, taken: list[str]) -> None:
    """``.`` is every column with a heading that the left side and the other options do not name."""
    spellings = {plain(name): name for name in options.covariates}
    excluded = set(map(plain, [*taken, options.response, ""]))
    header = [spellings.get(plain(cell), cell.strip()) for cell in sheet.header]
    options.dot = [name for name in header if plain(name) not in excluded]
    options.covariates = _covariates(options)


def _covariates(options: Namespace) -> list[str]:
    return columns_of(right_side(options.formula, options.dot))

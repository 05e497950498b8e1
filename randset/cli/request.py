"""Which model the options ask for, whether they fit together, and which columns they need."""

from __future__ import annotations

from argparse import Namespace

from randset.cli.arguments import UsageError
from randset.cli.models import KINDS, Kind
from randset.cli.numerals import MARKS
from randset.cli.table import Column, FileOptions, read_columns
from randset.models.design import formula_columns

_PARTICULAR = sorted({name for kind in KINDS.values() for name in kind.takes})
_OUTCOMES = ("column", "lower", "upper", "time", "event")
#: These options name a column, or may.
_COLUMNS = (*_OUTCOMES, "counts", "resolution", "scale", "trials", "exposure")


def prepare(options: Namespace) -> Kind:
    """The kind of model, with the columns that it needs read from the file."""
    for name in (*_PARTICULAR, *_COLUMNS, "skip_missing"):
        vars(options).setdefault(name, None)
    kind = _kind(options)
    _read_formula(options)
    if "exact" in kind.takes and not options.lower:
        _check_precision(options)
    if options.command == "fit":
        _check_outcomes(options)
    return kind(options, _read(options))


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _kind(options: Namespace) -> type[Kind]:
    implied = "mixed" if options.group else "family" if options.family else "continuous"
    options.model = options.model or implied
    kind = KINDS[options.model]
    for name in _PARTICULAR:
        if getattr(options, name) and name not in kind.takes:
            others = ", ".join(title for title, other in KINDS.items() if name in other.takes)
            raise UsageError(f"{_flag(name)} is not for a {options.model} model, but for: {others}")
    return kind


def _read_formula(options: Namespace) -> None:
    """The left side names the outcomes' column, and the right side the covariates."""
    options.covariates = []
    if options.formula is None:
        return
    left, _, right = options.formula.rpartition("~")
    options.formula = f"~ {right.strip()}"
    options.covariates = formula_columns(options.formula)
    if (response := left.strip().strip("`")) and options.command == "fit":
        if response.startswith(("log(", "np.log(")):
            raise UsageError("put the plain column left of the ~ in --formula, and pass --log")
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


def _check_outcomes(options: Namespace) -> None:
    named = [name for name in _OUTCOMES if getattr(options, name)]
    counts_alone = not named and options.counts and options.model == "categorical"
    if named not in (["column"], ["lower", "upper"], ["time", "event"]) and not counts_alone:
        raise UsageError(
            "name the observations by one of: --column; --lower and --upper; --time and --event; "
            "the left side of --formula"
        )
    for name in ("resolution", "exact", "rounding", "off_grid"):
        if options.lower and getattr(options, name):
            raise UsageError(f"{_flag(name)} has no meaning beside --lower and --upper")
    if options.levels and not options.column:
        raise UsageError("--levels needs --column, the column that holds them")


def _read(options: Namespace) -> dict[str, Column]:
    given = [getattr(options, name) for name in _COLUMNS]
    named = [name for name in given if isinstance(name, str)]
    options.factors = [name for group in options.group or () for name in group.split(":")]
    names = list(dict.fromkeys([*named, *options.covariates, *options.factors]))
    if bool(names) != (options.file is not None):
        raise UsageError("--design FILE and the columns of --formula or --group go together")
    if not names:
        return {}
    mark = {word: mark for mark, word in MARKS.items()}.get(options.decimal)
    reading = FileOptions(options.encoding, mark, options.sheet, options.keep_totals)
    needed = [[name] for name in names if name not in (options.lower, options.upper)]
    needed += [[options.lower, options.upper]] if options.lower else []
    return read_columns(options.file, names, reading, needed if options.skip_missing else ())

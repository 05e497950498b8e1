"""Rows that hold a total, a deviation or a specification limit, and not an observation."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from randset._typing import Floats
from randset.cli.header import plain

Statistic = Callable[[Floats], Any]
#: The statistics that a row may hold, by its line.
Suspects = dict[int, Sequence[Statistic]]

REMEDY = "remove it, or pass --skip-lines {0}, or --keep-totals to read it as an observation"
#: A spreadsheet keeps 15 digits, and adds in an order of its own.
_SUMMING_ERROR = 1e-12
_deviation = partial(np.std, ddof=1)
#: A row that starts with one of these is a summary.
_PLAIN = re.compile(
    r"(sub ?|grand )?totals?|sum(me)?|somme|gesamt|mean|average|avg|mittelwert|moyenne|median"
    r"|(std?|standard) ?(dev(iation)?|abw(eichung|n)?|err(or)?)( ?[sp])?|[ée]cart type|variance"
    r"|[ul][st]l|(upper|lower) (spec(ification)? |tolerance )?limit"
)
#: These may also be a name, a state or an answer, so they need other signs, such as their value.
_DOUBTFUL: dict[str, Sequence[Statistic]] = {
    r".*\btotals?\b.*|sum .*": [np.sum],
    r"(.* )?(mean|average|avg)\b.*|x ?bar": [np.mean],
    r"s ?d?|std|sigma|σ": [_deviation, np.std],
    _PLAIN.pattern: [np.sum, np.mean, np.median, _deviation],
    r"s ?e ?m?": [lambda x: _deviation(x) / np.sqrt(len(x))],
    r"var": [partial(np.var, ddof=1)],
    r"min(imum)?": [np.min],
    r"max(imum)?": [np.max],
    r"range|spannweite": [np.ptp],
    r"n|count|anzahl": [len],
    r"cv|rsd": [lambda x: 100 * _deviation(x) / np.mean(x)],
    r"[cp]pk?|[ul]cl|[ou][gt]w?|target|nominal|tolerance|mode|iqr": [],
}
_ANY_DOUBTFUL = re.compile("|".join(_DOUBTFUL))
#: Labels with no digit outside brackets, and totals of any kind. NUL stands between the cells.
_WORDS = re.compile(r"\0([^0-9\0(]*+(?:\([^\0]*)?|[^\0]*[Tt]otal[^\0]*)(?=\0)")
#: The same where there are no brackets and no totals, and several times as fast.
_DIGITLESS = re.compile(r"\0([^0-9\0]*+)(?=\0)")
#: So many first cells tell whether a column has few distinct labels.
_GLANCE = 1000


def check_labels(columns: Sequence[list[str]], lines: Sequence[int]) -> Suspects:
    """Refuse a row that its label shows to be a summary, and return those that may be one."""
    suspects: Suspects = {}
    is_apart = (
        len(lines) > 3 and lines[-1] - lines[-2] > 1 and lines[-2] - lines[0] < len(lines) - 1
    )
    if len(columns) == 1 and is_apart:
        suspects[lines[-1]] = [np.mean, _deviation]
    certain = []
    for place, cells in enumerate(columns):
        words = _words(cells)
        named = {word: kind for word in words if (kind := _statistics(word)) is not None}
        numbered = len(cells) - words.total() + (words[""] if place == 0 else 0)
        is_numbered = numbered > max(len(cells) - numbered - sum(words[x] for x in named), 1)
        closes = len(cells) > 2 and all(words[cell] == 1 and cell in named for cell in cells[-2:])
        for word, statistics in named.items():
            row, is_alone = cells.index(word), words[word] == 1
            leads = not any(column[row].strip() for column in columns[:place])
            stands_out = is_alone and (closes or (row and lines[row] - lines[row - 1] > 1))
            if is_numbered or stands_out or (leads and _PLAIN.fullmatch(_key(word))):
                certain.append((lines[row], word.strip()))
            elif is_alone:
                suspects[lines[row]] = statistics
        if place == 0 and words[cells[-1]] == 1 and words.total() == 1 and len(cells) > 3:
            suspects.setdefault(lines[-1], [np.sum, np.mean, _deviation])  # in any language
    if certain:
        line, word = min(certain)
        raise ValueError(
            f"line {line} looks like a total or another summary ({word!r}): {REMEDY.format(line)}"
        )
    return suspects


def _words(cells: list[str]) -> Counter[str]:
    """How often each label occurs that is not numbered, the empty one included."""
    if len(set(cells[:_GLANCE])) < _GLANCE // 10:
        return Counter({x: n for x, n in Counter(cells).items() if _WORDS.match(f"\0{x}\0")})
    text = "\0".join(["", *cells, ""])
    return Counter((_WORDS if "otal" in text or "(" in text else _DIGITLESS).findall(text))


def _key(label: str) -> str:
    """A label without its unit and punctuation."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"[(\[].*", "", plain(label))))


def _statistics(label: str) -> Sequence[Statistic] | None:
    if _ANY_DOUBTFUL.fullmatch(key := _key(label)):
        return next(found for pattern, found in _DOUBTFUL.items() if re.fullmatch(pattern, key))
    return None


def is_statistic(value: float, others: Floats, statistics: Sequence[Statistic]) -> bool:
    """Whether ``value`` is one of the ``statistics`` of the ``others``, to its own digits."""
    if len(np.unique(others)) < 3 and value in others:  # such as a column of yes and no
        return False
    rounding = 0.5 * 10.0 ** -len(np.format_float_positional(value).partition(".")[2])
    with np.errstate(all="ignore"):
        # Digits as coarse as the scatter would let most observations pass for the mean.
        is_telling = len(others) > 2 and 3 * rounding < _deviation(others)
        slack = max(rounding * is_telling, _SUMMING_ERROR * abs(value))
        return len(others) > 2 and any(abs(find(others) - value) <= slack for find in statistics)


def ends_in_its_sum(values: Floats) -> bool:
    """A spreadsheet's sum under a column need not have a label. Chance can match a short one."""
    above = values[:-1]
    telling = (
        np.count_nonzero(above) >= 5 and 0 <= above.min() <= 2 * above.max() < values[-1] < np.inf
    )
    return bool(telling and abs(above.sum() / values[-1] - 1) < _SUMMING_ERROR)

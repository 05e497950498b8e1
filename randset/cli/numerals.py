"""Numbers as people write them: with a decimal point or comma, and with grouped digits."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from randset._typing import Floats

MARKS = {".": "point", ",": "comma"}
_SPELLINGS = str.maketrans(
    {"−": "-", "–": "-", "\u00a0": " ", "\u202f": " ", "\u2009": " ", "’": "'", "∞": "inf"}
)
_PLAIN_CHARACTERS = b"0123456789eE+-. "


class StoredNumber(str):
    """A workbook's cell that holds a number, so that no decimal mark is in question."""


def _grammar(mark: str, grouping: str) -> re.Pattern[str]:
    whole = rf"\d+|[1-9]\d{{0,2}}(?P<gap>[{grouping} '])\d{{3}}(?:(?P=gap)\d{{3}})*"
    digits = rf"(?:{whole})(?:[{mark}]\d*)?|[{mark}]\d+"
    return re.compile(rf"[-+]?(?:(?:{digits})(?:e[-+]?\d+)?|inf(?:inity)?)", re.I | re.ASCII)


_GRAMMARS = {".": _grammar(".", ","), ",": _grammar(",", ".")}


def read_numbers(texts: Sequence[str], mark: str) -> Floats:
    """The value of each text with this decimal ``mark``, or NaN where it has none."""
    joined = "".join(texts)
    if mark == "." or "." not in joined:
        # Most files need none of the grammar, and a million cells should not wait for it.
        pointed = texts if mark == "." else [text.replace(",", ".") for text in texts]
        if not joined.replace(mark, ".").encode().translate(None, _PLAIN_CHARACTERS):
            with suppress(ValueError):
                return np.array([float(text or "nan") for text in pointed])
    return np.array([_read_number(text, mark) for text in texts])


def _read_number(text: str, mark: str) -> float:
    if isinstance(text, StoredNumber):
        return float(text)
    text = text.translate(_SPELLINGS).strip()
    match = _GRAMMARS[mark].fullmatch(text)
    if match is None:
        return np.nan
    return float(text.replace(match["gap"] or " ", "").replace(mark, "."))

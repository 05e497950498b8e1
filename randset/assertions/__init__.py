"""Expressions and assertions, and what they say of each set of a batch as a whole."""

from randset.assertions.derived import mapped, restricted, within_outline
from randset.assertions.language import (
    Assertion,
    Expression,
    Region,
    parse_assertion,
    parse_expression,
)
from randset.assertions.lazy import LazyBatch, OutlinedBatch
from randset.assertions.parser import MAX_LENGTH, MAX_NESTING, ParseError, quote
from randset.assertions.questions import bounds, decide, holds
from randset.assertions.verdicts import EMPTY, INSIDE, OUTSIDE, STRADDLES, UNDECIDED
from randset.assertions.view import TOLERANCE

__all__ = [
    "EMPTY",
    "INSIDE",
    "MAX_LENGTH",
    "MAX_NESTING",
    "OUTSIDE",
    "STRADDLES",
    "TOLERANCE",
    "UNDECIDED",
    "Assertion",
    "Expression",
    "LazyBatch",
    "OutlinedBatch",
    "ParseError",
    "Region",
    "bounds",
    "decide",
    "holds",
    "mapped",
    "parse_assertion",
    "parse_expression",
    "quote",
    "restricted",
    "within_outline",
]

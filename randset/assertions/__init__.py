"""Expressions and assertions, and what they say of each set of a batch as a whole."""

from randset.assertions.algebra import concatenate, flattened, mapped_each, product, unite
from randset.assertions.cover import NoCover
from randset.assertions.derived import mapped, restricted, within_outline
from randset.assertions.language import (
    Assertion,
    Expression,
    Region,
    parse_assertion,
    parse_expression,
)
from randset.assertions.lazy import LazyBatch, OutlinedBatch
from randset.assertions.meeting import FEW_SHAPES, holders, hull, intersect_pairs
from randset.assertions.parser import MAX_LENGTH, MAX_NESTING, ParseError, quote
from randset.assertions.questions import bounds, decide, holds
from randset.assertions.verdicts import EMPTY, INSIDE, OUTSIDE, STRADDLES, UNDECIDED
from randset.assertions.view import TOLERANCE

__all__ = [
    "EMPTY",
    "FEW_SHAPES",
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
    "NoCover",
    "OutlinedBatch",
    "ParseError",
    "Region",
    "bounds",
    "concatenate",
    "decide",
    "flattened",
    "holders",
    "holds",
    "hull",
    "intersect_pairs",
    "mapped",
    "mapped_each",
    "parse_assertion",
    "parse_expression",
    "product",
    "quote",
    "restricted",
    "unite",
    "within_outline",
]

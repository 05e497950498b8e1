"""Text to syntax trees, their rewriting, and the programs that the kernels run."""

from randset.expressions.language import (
    Assertion,
    AssertionLike,
    Expression,
    Region,
    parse_assertion,
    parse_expression,
)
from randset.expressions.parser import MAX_LENGTH, MAX_NESTING, ParseError, quote

__all__ = [
    "MAX_LENGTH",
    "MAX_NESTING",
    "Assertion",
    "AssertionLike",
    "Expression",
    "ParseError",
    "Region",
    "parse_assertion",
    "parse_expression",
    "quote",
]

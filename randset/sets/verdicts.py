"""What can be said of one set and one assertion."""

from collections.abc import Iterable
from functools import reduce
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

INSIDE, OUTSIDE, STRADDLES, UNDECIDED, EMPTY = range(5)

# What was found of each piece, as in csrc/assertions/findings.h. A union has all its pieces' flags.
MEETS, MAY_MEET, LEAVES, MAY_LEAVE = 1, 2, 4, 8

Codes: TypeAlias = NDArray[np.int8]


def verdicts_of(findings: Codes, *, may_be_empty: bool) -> Codes:
    """The verdict for each set, given its flags."""

    def verdict(flags: int) -> int:
        if flags & MEETS and flags & LEAVES:
            return STRADDLES
        inside, outside = flags & (MEETS | MAY_MEET), flags & (LEAVES | MAY_LEAVE)
        if not flags:
            return EMPTY
        if (inside and outside) or (may_be_empty and not flags & (MEETS | LEAVES)):
            return UNDECIDED
        return INSIDE if inside else OUTSIDE

    table = bytes(verdict(flags) for flags in range(16)).ljust(256, b"\0")
    # Several times faster than indexing, which widens every code first.
    return np.frombuffer(bytearray(findings).translate(table), np.int8)


def of_unions(each: Iterable[Codes]) -> Codes:
    """The verdicts on unions, from those on their parts."""

    def both(a: Codes, b: Codes) -> Codes:
        is_across = ((a == INSIDE) & (b == OUTSIDE)) | ((a == OUTSIDE) & (b == INSIDE))
        is_across |= (a == STRADDLES) | (b == STRADDLES)
        cases = [is_across, a == EMPTY, (b == EMPTY) | (a == b)]
        return np.select(cases, [STRADDLES, b, a], UNDECIDED).astype(np.int8)

    return reduce(both, each)

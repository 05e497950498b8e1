"""How large a mass function may grow. Each limit is checked before the memory is taken."""

from typing import NoReturn

MAX_FOCAL_SETS = 10_000_000
MAX_BYTES = 2**31
MAX_PAIRS = 20_000_000_000
#: An array keeps twelve bytes for each pair, which say where its product goes.
MAX_ARRAY_PAIRS = 100_000_000
#: PCR5 and PCR6 visit every choice of one focal set from each source.
MAX_PCR_CHOICES = 1_000_000_000
#: Frames up to this size can have a table with a place for every subset.
MAX_TABLE_SIZE = 23
#: Frames up to this size can have every subset listed in a dict.
MAX_LISTED_SIZE = 20
#: The labels of a product of variables.
MAX_PRODUCT_SIZE = 2**22
WAY_OUT = "merge the lightest focal sets of each source first, with simplify(count)"


def words_for(size: int) -> int:
    return (size + 63) >> 6


def most_sets(size: int) -> int:
    """How many subsets of such a frame one mass function may hold."""
    fitting = MAX_BYTES // 8 // ((size + 63) >> 6)
    return fitting if fitting < MAX_FOCAL_SETS else MAX_FOCAL_SETS


def too_many_sets(size: int) -> NoReturn:
    most = most_sets(size)
    if most == MAX_FOCAL_SETS:
        raise ValueError(f"the result has more than {most:,} focal sets: {WAY_OUT}")
    raise ValueError(
        f"the focal sets would take more than 2 GB, which holds {most:,} subsets of a frame of "
        f"{size:,} labels: coarsen the frame, or {WAY_OUT}"
    )


def refuse_too_many_sets(count: int, size: int) -> None:
    if count > most_sets(size):
        too_many_sets(size)


def refuse_too_many_masses(sets: int, cells: int) -> None:
    if 8 * sets * cells > MAX_BYTES:
        raise ValueError(
            f"{sets:,} sets in each of {cells:,} cells would take more than 2 GB: work on a part "
            f"of the cells at a time, or {WAY_OUT}"
        )


def refuse_too_many_pairs(pairs: int, in_array: bool = False) -> None:
    most = MAX_ARRAY_PAIRS if in_array else MAX_PAIRS
    if pairs > most:
        raise ValueError(
            f"this needs {pairs:,} pairs of focal sets, and the limit is {most:,}: {WAY_OUT}"
        )

"""Several mass functions, or arrays of them, made into one."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Literal, TypeVar

from numpy.typing import ArrayLike

from randset._checks import as_vector, refuse_rows
from randset.finite.combination import RULES, conjunctive
from randset.finite.elimination import Elimination
from randset.finite.limits import refuse_too_many_sets
from randset.finite.methods.base import MassBase, align, broadcast, check_rule, require_mass
from randset.finite.product import (
    NAME_IT,
    ProductFrame,
    chosen_factors,
    common_factors,
    common_frame,
)
from randset.finite.subsets import Subsets

#: The result is a `MassArray` if any source is one.
Source = TypeVar("Source", bound=MassBase)

NO_SETS_MEET = "the evidence is in total conflict, with no focal sets that meet"
#: The rules that go through canonical weights, and whether they need mass on the empty set.
WEIGHT_RULES = {"cautious": False, "bold": True}


def are_finite(sources: Sequence[object]) -> bool:
    """Whether there are sources, and all are mass functions or arrays of them."""
    for source in sources:
        if not isinstance(source, MassBase):
            return False
    return bool(sources)


def combine_finite(sources: Sequence[Source], rule: str) -> Source:
    """`randset.combine` for mass functions and arrays of them."""
    check_rule(rule)
    leader, frame, cells, sets = align(sources)
    if rule in WEIGHT_RULES:
        for place, source in enumerate(sets):
            require_mass(source, cells, WEIGHT_RULES[rule], f"rule={rule!r}", f"source {place}")
    combined, conflict = RULES[rule](sets)
    result = leader._derived(frame, combined, conflict, cells)
    return result._report_total_conflict(NO_SETS_MEET) if rule == "dempster" else result


def joint_finite(sources: Sequence[Source]) -> Source:
    """`randset.joint` for mass functions and arrays of them."""
    _require_names(sources, "joint")
    seen: set[str] = set()
    for source in sources:
        for name in source._frame.factors:
            if name in seen:
                raise ValueError(
                    f"two sources have a variable {name!r}: rename one, or use combine if it is "
                    "one quantity"
                )
            seen.add(name)
    count = math.prod(int((~source._sets.is_empty).sum()) for source in sources)
    refuse_too_many_sets(count, len(common_frame([source._frame for source in sources])))
    leader, frame, cells, sets = align(sources)
    return leader._derived(frame, *conjunctive(sets), cells)


def marginal(
    sources: Sequence[Source],
    *names: str,
    rule: Literal["dempster", "conjunctive", "yager"] = "dempster",
) -> Source:
    """What many sources on named variables say together of a few of them.

    It equals ``combine(*sources, rule=rule).project(*names)``, but eliminates the other variables
    one at a time, and never builds the product of them all.

    Parameters
    ----------
    sources : list of MassFunction or MassArray
        Independent evidence: priors, links between variables, and observations. Arrays broadcast.
    *names : str
        The variables to keep.
    rule : {"dempster", "conjunctive", "yager"}
        What becomes of the conflict, as in `combine`.

    Returns
    -------
    MassFunction or MassArray
        Its ``conflict`` is that of all the sources together.

    Examples
    --------
    >>> import randset as rs
    >>> both = (True, False)
    >>> rain = rs.MassFunction({True: 0.5, both: 0.5}, {"rain": both})
    >>> rule = rs.MassFunction({lambda rain, wet: wet or not rain: 1}, {"rain": both, "wet": both})
    >>> marginal([rain, rule], "wet").belief(True)
    0.5
    """
    check_rule(rule, ("dempster", "conjunctive", "yager"))
    if isinstance(sources, MassBase) or not names:
        raise TypeError('marginal takes a list of sources and then names: marginal([a, b], "x")')
    sources = list(sources)
    leader, cells, sets = broadcast(sources)
    _require_names(sources, "marginal")
    frames = [source._frame for source in sources]
    factors = common_factors(frames)
    wanted = ProductFrame(chosen_factors(factors, names, "names"))
    result = leader._derived(
        wanted, *RULES[rule](sets, Elimination(frames, factors, wanted)), cells
    )
    return result._report_total_conflict(NO_SETS_MEET) if rule == "dempster" else result


def mixture_finite(sources: Sequence[Source], weights: ArrayLike | None = None) -> Source:
    """`randset.mixture` for mass functions and arrays of them: the weighted mean of the masses."""
    if weights is None:
        return combine_finite(sources, "average")
    leader, frame, cells, sets = align(sources)
    shares = as_vector(weights, "weights")
    if len(shares) != len(sets):
        raise ValueError(f"weights has {len(shares)} numbers, but there are {len(sets)} sources")
    refuse_rows(shares < 0, "weights", "is negative", shares)
    if not shares.any():
        raise ValueError("weights are all zero")
    shares = shares / shares.max()
    shares /= shares.sum()
    scaled = [s.with_weights(share * s.weights) for s, share in zip(sets, shares, strict=True)]
    return leader._of(frame, Subsets.concatenate(scaled).merged(), 0.0, cells)


def _require_names(sources: Sequence[MassBase], caller: str) -> None:
    for place, source in enumerate(sources):
        if not source._frame.factors:
            raise ValueError(
                f"{caller} needs named variables, and source {place} has none: {NAME_IT}"
            )

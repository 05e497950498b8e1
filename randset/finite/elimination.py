"""The marginal of many sources' combination, by eliminating one variable at a time.

Only the sources that speak of a variable need be combined before it is projected away (Shenoy's
fusion algorithm). The work is set by the largest frame on the way, not by the whole product.
"""

from __future__ import annotations

import heapq
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from randset.finite.combination import intersections
from randset.finite.frame import Frame, show
from randset.finite.limits import MAX_PRODUCT_SIZE
from randset.finite.product import ProductFrame
from randset.finite.stack import Sources
from randset.finite.subsets import Subsets


class _Step(NamedTuple):
    """Some sources and results of earlier steps, by number, meet on one frame and leave another."""

    members: list[int]
    joint: ProductFrame
    left: ProductFrame


class Elimination:
    """The steps from sources on ``frames`` to their marginal on ``wanted``, planned in advance."""

    def __init__(
        self, frames: Sequence[Frame], factors: Mapping[str, Frame], wanted: ProductFrame
    ) -> None:
        self._frames, self._steps = list(frames), []
        holders: dict[str, list[int]] = {name: [] for name in factors}
        for number, frame in enumerate(frames):
            for name in frame.factors:
                holders[name].append(number)
        waiting = set(range(len(frames)))
        for name, neighbours in _cheapest_first(frames, factors, wanted):
            members = [number for number in holders[name] if number in waiting]
            left = ProductFrame({other: factors[other] for other in neighbours})
            self._steps.append(
                _Step(members, ProductFrame({name: factors[name], **left.factors}), left)
            )
            waiting.difference_update(members)
            waiting.add(len(self._frames))
            for other in neighbours:
                holders[other].append(len(self._frames))
            self._frames.append(left)
        self._steps.append(_Step(sorted(waiting), wanted, wanted))

    def __call__(self, sources: Sources, logarithmic: bool) -> Subsets:
        """The conjunctive combination's marginal. The conflict is on the empty set."""
        waiting = dict(enumerate(sources))
        for number, (members, joint, left) in enumerate(self._steps, len(sources)):
            # Sources on few variables have few distinct intersections, so they go first.
            ordered = sorted(members, key=lambda member: len(self._frames[member]))
            met = intersections(
                [joint.adopt(waiting.pop(k), self._frames[k]) for k in ordered], logarithmic
            )
            waiting[number] = joint.project(met, left, logarithmic)
        return waiting[number]


def _cheapest_first(
    frames: Sequence[Frame], factors: Mapping[str, Frame], wanted: Frame
) -> Iterator[tuple[str, list[str]]]:
    """Each unwanted variable and its neighbours at its turn. The smallest joint frame goes next."""
    neighbours: dict[str, dict[str, None]] = {name: {} for name in factors}
    for frame in frames:
        for name in frame.factors:
            neighbours[name].update({other: None for other in frame.factors if other != name})
    sizes = {name: len(factor) for name, factor in factors.items()}
    costs = {
        name: sizes[name] * math.prod(sizes[other] for other in neighbours[name])
        for name in factors
    }
    heap = sorted((cost, name) for name, cost in costs.items())
    while heap:
        cost, name = heapq.heappop(heap)
        if name in wanted.factors or name not in neighbours or cost != costs[name]:
            continue
        around = list(neighbours.pop(name))
        if cost > MAX_PRODUCT_SIZE:
            raise ValueError(
                f"the sources are too closely linked: eliminating {name!r} joins it with "
                f"{show(around)}, and the limit is {MAX_PRODUCT_SIZE:,} joint labels"
            )
        yield name, around
        for other in around:
            del neighbours[other][name]
            new = [n for n in around if n != other and n not in neighbours[other]]
            neighbours[other].update(dict.fromkeys(new))
            costs[other] = costs[other] // sizes[name] * math.prod(sizes[n] for n in new)
            heapq.heappush(heap, (costs[other], other))

"""Text of many inputs, two parts at a time, where the parts share no source.

Each part's random interval is condensed outward before it is used, so the bounds are guaranteed.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate

from randset.belief import RandomSet
from randset.expressions import enclosure, tree
from randset.expressions.tree import Node


@dataclass(frozen=True)
class Step:
    """A tree over the coordinates of its inputs, in order. A number is a source's position."""

    node: Node
    inputs: tuple[Step | int, ...]

    def run(
        self, sources: Sequence[RandomSet], image: Callable[[Node, list[RandomSet]], RandomSet]
    ) -> RandomSet:
        inputs = [sources[i] if isinstance(i, int) else i.run(sources, image) for i in self.inputs]
        return image(self.node, inputs)


def plan(node: Node, sources: Sequence[RandomSet], most_tuples: float) -> Step | None:
    """Steps that each have two inputs that vary, or few tuples; None if there are no such steps."""
    owners = [k for k, source in enumerate(sources) for _ in source.names]
    starts = [0, *accumulate(len(source.names) for source in sources)]

    def used(node: Node) -> set[int]:
        return {owners[column] for column in enclosure.occurrences(node)}

    def split(node: Node) -> Step | None:
        chosen = sorted(used(node))
        sizes = [len(sources[k]) for k in chosen if len(sources[k]) > 1]
        if len(sizes) <= 2 or math.prod(sizes) <= most_tuples:
            columns = [column for k in chosen for column in range(starts[k], starts[k + 1])]
            return Step(enclosure.renumbered(node, columns), tuple(chosen))
        outer, parts = _parts(node, used)
        steps = [split(part) for part in parts]
        inputs = [step for step in steps if step is not None]
        if not parts or len(inputs) < len(parts):
            return None
        # A source that is used as it stands needs no step.
        return Step(outer, tuple(s.inputs[0] if _is_source(s, sources) else s for s in inputs))

    return split(node)


def _is_source(step: Step, sources: Sequence[RandomSet]) -> bool:
    first = step.inputs[0]
    return step.node.op == "parameter" and isinstance(first, int) and len(sources[first].names) == 1


def _parts(node: Node, used: Callable[[Node], set[int]]) -> tuple[Node, list[Node]]:
    """One or two trees with no source in common, and the tree of them that ``node`` is."""
    x, y = tree.parameter(0), tree.parameter(1)
    varying = [k for k, arg in enumerate(node.args) if not arg.is_number]
    if len(varying) == 1:
        args = [x if k in varying else arg for k, arg in enumerate(node.args)]
        return tree.rebuild(node, args), [node.args[varying[0]]]
    groups: list[tuple[set[int], list[int]]] = []
    for k in varying if node.op in ("sum", "product", "max") else ():
        own = used(node.args[k])
        touching = [group for group in groups if group[0] & own]
        groups = [group for group in groups if not group[0] & own]
        groups.append(
            (own.union(*(g[0] for g in touching)), [k, *(i for g in touching for i in g[1])])
        )
    if len(groups) < 2:
        return node, []
    groups.sort(key=lambda group: min(group[0]))
    left = {k for _, members in groups[: len(groups) // 2] for k in members}
    halves = sorted(left), [k for k in range(len(node.args)) if k not in left]
    if node.op == "max":
        return tree.largest([x, y]), [tree.largest(node.args[k] for k in half) for half in halves]
    terms = [[node.terms[k] for k in half] for half in halves]
    if node.op == "sum":
        return tree.total([(x, 1), (y, 1)], node.constant), [*map(tree.total, terms)]
    return tree.product([(x, 1), (y, 1)]), [*map(tree.product, terms)]

"""Equivalent forms of a tree that can be decided exactly."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable

from randset.expressions import tree
from randset.expressions.functions import OPEN_RANGES
from randset.expressions.tree import Node

_KINKS = ("abs", "max")
_FROM_ZERO = ("sqrt", "power", "log", "log2", "log10")


def is_piecewise_linear(node: Node) -> bool:
    return all(part.op in ("parameter", "sum", *_KINKS) for part in tree.walk([node]))


def couples_parameters(node: Node) -> bool:
    """Whether any value in the tree depends on several parameters other than linearly."""
    values = [part.args[0] for part in comparisons(node)] if node.is_logical else [node]
    curved = (tree.walk([value]) for value in values if not is_piecewise_linear(value))
    return any(sum(part.op == "parameter" for part in parts) > 1 for parts in curved)


def comparisons(assertion: Node) -> list[Node]:
    parts = tree.walk([assertion], into=lambda part: part.op in tree.CONNECTIVES)
    return [part for part in parts if part.op in tree.COMPARISONS]


def _each_comparison(assertion: Node, change: Callable[[Node], Node]) -> Node:
    def step(node: Node, args: list[Node]) -> Node:
        return tree.connect(node.op, args) if node.op in tree.CONNECTIVES else change(node)

    return tree.fold(assertion, step, into=lambda part: part.op in tree.CONNECTIVES)


def linearised(assertion: Node, cases: int) -> Node:
    """Replace each comparison by linear ones, if at most ``cases`` of them say the same."""

    def rewritten(comparison: Node) -> Node:
        try:
            return _linear_cases(comparison.op, comparison.args[0], cases) or comparison
        except tree.Undefined:  # an infinite threshold cannot be multiplied through
            return comparison

    return _each_comparison(assertion, rewritten)


def without_equations(assertion: Node) -> Node:
    """Write each equation as two inequalities."""

    def sides(node: Node) -> Node:
        signed = [node.args[0], tree.negative(node.args[0])]
        return tree.connect("and", (tree.compare(">=", value) for value in signed))

    return _each_comparison(assertion, lambda node: sides(node) if node.op == "==" else node)


def with_domains(condition: Node) -> Node:
    """Make each comparison state the linear edges of its domain, where cuts are then exact."""

    def guarded(comparison: Node) -> Node:
        parts = [part.args[0] for part in tree.walk([comparison]) if part.op in _FROM_ZERO]
        edges = [tree.compare(">=", part) for part in parts if part.is_linear]
        return tree.connect("and", [*edges, comparison])

    return _each_comparison(condition, guarded)


def assuming(assertion: Node, condition: Node) -> Node:
    """Settle the parts that the condition states outright, which no enclosure could separate."""
    facts = set(condition.args if condition.op == "and" else [condition])
    for fact in [fact for fact in facts if fact.op in (">", "==")]:
        signed = [fact.args[0], tree.negative(fact.args[0])]
        facts |= {tree.compare(">=", value) for value in signed[: 1 + (fact.op == "==")]}
        facts |= {tree.compare("!=" if fact.op == ">" else "==", value) for value in signed}
    known = dict.fromkeys(facts, tree.TRUE) | dict.fromkeys(map(tree.deny, facts), tree.FALSE)

    def step(node: Node, args: list[Node]) -> Node:
        return known.get(node) or (tree.connect(node.op, args) if args else node)

    return tree.fold(assertion, step, into=lambda part: part.op in tree.CONNECTIVES)


def _linear_cases(op: str, value: Node, cases: int) -> Node | None:
    if value.is_linear and op != "!=":
        return tree.compare(op, value)
    if cases < 2:
        return None
    if op in ("==", "!="):
        side = ">=" if op == "==" else ">"
        sides = [(side, value), (side, tree.negative(value))]
        return _joined("and" if op == "==" else "or", sides, cases)
    terms, constant = tree.as_sum(value)
    for part, weight in terms:
        if part.op in _KINKS:
            options = [*part.args, tree.negative(part.args[0])] if part.op == "abs" else part.args
            others = tree.total([(value, 1.0), (part, -weight)])
            sums = [(op, tree.total([(others, 1.0), (option, weight)])) for option in options]
            return _joined("or" if weight > 0 else "and", sums, cases)
    if len(terms) == 1 and terms[0][0].op in OPEN_RANGES and terms[0][0].args[0].is_linear:
        ends = [terms[0][1] * end + constant for end in OPEN_RANGES[terms[0][0].op]]
        if min(ends) >= 0 or max(ends) <= 0:
            return tree.TRUE if min(ends) >= 0 else tree.FALSE
        (part, weight), level = terms[0], -constant / terms[0][1]
        if part.op == "exp" and 0 < level < math.inf:
            excess = tree.total([(part.args[0], 1.0)], -math.log(level))
            return tree.compare(op, excess if weight > 0 else tree.negative(excess))
        return None
    ratio = _as_ratio(terms, constant)
    if ratio is None:
        return None
    signed = [ratio, [tree.negative(part) for part in ratio]]
    halves = [_joined("and", [(op, top), (">", bottom)], cases // 2) for top, bottom in signed]
    return None if None in halves else tree.connect("or", filter(None, halves))


def _joined(connective: str, parts: list[tuple[str, Node]], cases: int) -> Node | None:
    found = []
    for op, value in parts:
        part = _linear_cases(op, value, cases // len(parts))
        if part is None:
            return None
        found.append(part)
    return tree.connect(connective, found)


def _as_ratio(terms: list[tuple[Node, float]], constant: float) -> list[Node] | None:
    """The numerator and the denominator of a sum whose terms all have the same denominator."""
    tops, bottoms = [], set()
    for part, weight in terms:
        factors, _ = tree.as_product(part)
        if sorted(exponent for _, exponent in factors) not in ([-1], [-1, 1]):
            return None
        bottoms |= {factor for factor, exponent in factors if exponent < 0}
        tops.append((tree.product(pair for pair in factors if pair[1] > 0), weight))
    if len(bottoms) != 1:
        return None
    bottom = bottoms.pop()
    return [tree.total([*tops, (bottom, constant)]), bottom]


def denominators(node: Node) -> list[Node]:
    """Everything at whose zeros ``node`` can jump."""
    found = []
    for part in tree.walk([node]):
        if part.op == "product":
            found += [factor for factor, exponent in part.terms if exponent < 0]
        elif part.op == "tan":
            found.append(tree.call("cos", part.args[0]))
    return list(dict.fromkeys(found))


def convex_cases(assertion: Node, limit: int) -> list[list[Node]] | None:
    """Disjoint conjunctions of linear comparisons whose union is the assertion, if few will do."""
    if assertion.op in tree.COMPARISONS:
        if not assertion.args[0].is_linear:
            return None
        if assertion.op != "!=":
            return [[assertion]]
        value = assertion.args[0]
        return [[tree.compare(">", value)], [tree.compare(">", tree.negative(value))]]
    done: list[list[Node]] = []
    going: list[list[Node]] = [[]]
    for part in assertion.args:
        # A conjunction goes on where a part holds; a disjunction ends there.
        holding = convex_cases(part, limit)
        if assertion.op == "or" and part is not assertion.args[-1]:
            onward = convex_cases(tree.deny(part), limit)
        else:
            onward = holding if assertion.op == "and" else []
        if holding is None or onward is None:
            return None
        done += _pairings(going, holding) if assertion.op == "or" else []
        going = _pairings(going, onward)
        if len(done) + len(going) > limit:
            return None
    return going if assertion.op == "and" else done


def _pairings(firsts: Iterable[list[Node]], seconds: list[list[Node]]) -> list[list[Node]]:
    denials = [{tree.deny(part) for part in second} for second in seconds]
    return [
        list(dict.fromkeys(first + second))
        for first in firsts
        for second, denied in zip(seconds, denials, strict=True)
        if denied.isdisjoint(first)
    ]

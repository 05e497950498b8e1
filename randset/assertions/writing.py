"""Trees as text that the parser reads back."""

from __future__ import annotations

from collections.abc import Sequence

from randset.assertions import tree
from randset.assertions.parser import MAX_LENGTH, ParseError, quote
from randset.assertions.tree import Node


def as_text(root: Node, names: Sequence[str]) -> str:
    """Shared parts are written out each time, so the text can pass the parser's limit."""
    texts: dict[Node, str] = {}
    for node in tree.walk([root]):
        texts[node] = _written(node, [texts[arg] for arg in node.args], names)
        if len(texts[node]) > MAX_LENGTH:
            raise ParseError(f"the formula would pass the limit of {MAX_LENGTH:,} characters")
    return texts[root]


def _written(node: Node, args: list[str], names: Sequence[str]) -> str:
    """Each value is written so that it needs no further brackets as an operand."""
    if node.op == "parameter":
        return quote(names[int(node.constant)])
    if node.op == "sum":
        terms = [f"{float(w)!r}*{arg}" for w, arg in zip(node.weights, args, strict=True)]
        return f"({'+'.join([*terms, repr(node.constant)])})"
    if node.op == "product":
        factors = (f"{arg}**{float(w)!r}" for w, arg in zip(node.weights, args, strict=True))
        return f"({'*'.join(factors)})"
    if node.op == "power":
        return f"({args[0]}**{float(node.constant)!r})"
    if node.op in tree.COMPARISONS:
        return f"{args[0]}{node.op}0"
    if node.op in tree.CONNECTIVES:
        return f"({f' {node.op} '.join(args)})" if args else "0<1" if node == tree.TRUE else "1<0"
    return f"{node.op}({','.join(args)})"

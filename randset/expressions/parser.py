"""Text to syntax trees, by precedence climbing. Nothing is ever evaluated as Python."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from randset.expressions import tree
from randset.expressions.calls import CALLS
from randset.expressions.functions import ALIASES, CONSTANTS
from randset.expressions.tree import Node

MAX_LENGTH = 50_000
MAX_NESTING = 100

KEYWORDS = ("and", "or", "not")
_NAME = r"[^\W\d]\w*"
_TOKEN = re.compile(
    rf"""(?P<number>(?:[0-9](?:_?[0-9])*(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)
    |(?P<name>{_NAME})
    |(?P<quoted>`(?:[^`]|``)*`|'(?:[^']|'')*'|"(?:[^"]|"")*")
    |(?P<symbol>\*\*|[<>=!]=|[-+*/^<>(),≤≥≠−])
    |(?P<stray>\S)""",
    re.VERBOSE,
)
_SPELLINGS = {"^": "**", "≤": "<=", "≥": ">=", "≠": "!=", "−": "-"}
_HINTS = {"&": "write 'and'", "|": "write 'or'", "~": "write 'not'", "!": "write 'not'"}
_HINTS |= {"=": "write '==', '<=' or '>='", "[": "a name with brackets needs `backticks`"}
_HINTS |= dict.fromkeys("`'\"", "this quote is never closed")
_ARGUMENTS = {
    None: "two or more arguments",
    1: "one argument",
    2: "two arguments",
    3: "a condition and two values",
}
#: A name that holds arithmetic, such as ``a + b``, is one operand only between tokens like these.
_APART = {*"(),<>", "<=", ">=", "==", "!=", *KEYWORDS, "end"}

_OR, _AND, _NOT, _COMPARISON, _SUM, _PRODUCT, _SIGN, _POWER = range(8)
_LEVELS = {"or": _OR, "and": _AND, "+": _SUM, "-": _SUM, "*": _PRODUCT, "/": _PRODUCT, "**": _POWER}
_LEVELS |= dict.fromkeys(("<", "<=", *tree.COMPARISONS), _COMPARISON)


class ParseError(ValueError):
    """Text that is not an expression or an assertion. ``position`` is where it goes wrong."""

    position = 0


class _Token(NamedTuple):
    kind: str  # "number", "name", "quoted", "end", or the symbol or keyword itself
    text: str
    position: int


def quote(name: str) -> str:
    """A parameter's name as an expression must spell it.

    Parameters
    ----------
    name : str
        Any name.

    Returns
    -------
    str
        The name, in backticks if it needs them.

    Examples
    --------
    >>> quote("mu"), quote("C(site)[T.b]")
    ('mu', '`C(site)[T.b]`')
    """
    if re.fullmatch(_NAME, name) and name not in KEYWORDS:
        return name
    return "`" + name.replace("`", "``") + "`"


def names_in(text: str) -> list[str]:
    """The words that stand for values, each once and in order; pi and e are among them."""
    tokens = list(_Parser(text[:MAX_LENGTH], ()).split())
    calls = {at - 1 for at, token in enumerate(tokens) if token.kind == "("}
    found = (
        token.text
        for at, token in enumerate(tokens)
        if token.kind == "quoted" or (token.kind == "name" and at not in calls)
    )
    return list(dict.fromkeys(found))


def parse(text: str, names: Sequence[str], *, logical: bool) -> Node:
    """The tree of an assertion if ``logical``, and otherwise of an expression."""
    if len(text) > MAX_LENGTH:
        what = "assertion" if logical else "expression"
        raise ParseError(f"the {what} has {len(text):,} characters; the limit is {MAX_LENGTH:,}")
    parser = _Parser(text, names)
    node = parser.climb(_OR)
    if parser.next.kind != "end":
        problem = "this ')' closes nothing" if parser.next.kind == ")" else "expected an operator"
        raise parser.error(problem, parser.next.position)
    parser.require(node, logical, 0)
    return node


class _Parser:
    def __init__(self, text: str, names: Sequence[str]) -> None:
        self.text = text
        self.indices = {name: index for index, name in enumerate(names)}
        self.spellings = {_words(name): name for name in names if not name.isidentifier()}
        self.tokens = [_Token("end", "", len(text)), *reversed(list(self.split()))]
        self.depth = 0

    def split(self) -> Iterator[_Token]:
        """The tokens. A known name is one of them, however it is spaced and whatever it holds."""
        matches = list(_TOKEN.finditer(self.text))
        words = ("end", *(_SPELLINGS.get(match.group(), match.group()) for match in matches), "end")
        lengths = sorted(set(map(len, self.spellings)) - {0, 1}, reverse=True)
        firsts, place = {spelling[:1] for spelling in self.spellings}, 1
        while place <= len(matches):
            for length in lengths if words[place : place + 1] in firsts else ():
                name = self.spellings.get(words[place : place + length])
                if name is not None and _is_operand(words, place, place + length):
                    yield _Token("quoted", name, matches[place - 1].start())
                    place += length
                    break
            else:
                yield self.read(matches[place - 1])
                place += 1

    def read(self, match: re.Match[str]) -> _Token:
        kind, text = str(match.lastgroup), match.group()
        if kind == "stray":
            hint = f": {_HINTS[text]}" if text in _HINTS else ""
            raise self.error(f"unexpected {text!r}{hint}", match.start())
        if kind == "symbol" or text in KEYWORDS:
            kind = _SPELLINGS.get(text, text)
        elif kind == "quoted":
            text = text[1:-1].replace(2 * text[0], text[0])
        return _Token(kind, text, match.start())

    @property
    def next(self) -> _Token:
        return self.tokens[-1]

    def error(self, problem: str, position: int) -> ParseError:
        start = max(position - 40, 0)
        shown = "".join(c if c.isprintable() else " " for c in self.text[start : position + 40])
        pointer = " " * (position - start) + "^"
        error = ParseError(f"{problem} (column {position + 1})\n    {shown}\n    {pointer}")
        error.position = position
        return error

    def require(self, node: Node, logical: bool, position: int) -> Node:
        if logical and not node.is_logical:
            raise self.error("expected a comparison such as 'x > 0', not a value", position)
        if node.is_logical and not logical:
            raise self.error("expected a value, not a comparison", position)
        return node

    def operand(self, level: int, logical: bool = False) -> Node:
        position = self.next.position
        return self.require(self.climb(level), logical, position)

    def climb(self, lowest: int) -> Node:
        """Read as far as the operators bind at least as tightly as ``lowest``."""
        position = self.next.position
        try:
            node = self.prefix(lowest)
            while (level := _LEVELS.get(self.next.kind, -1)) >= lowest:
                node = self.chain(self.require(node, level <= _AND, position), level)
        except tree.Undefined as error:
            raise self.error(str(error), position) from None
        except RecursionError:
            raise self.error("this is nested too deeply", position) from None
        return node

    def nested(self, level: int, logical: bool | None = False) -> Node:
        position = self.next.position
        self.depth += 1
        if self.depth > MAX_NESTING:
            raise self.error(f"this is nested deeper than the limit of {MAX_NESTING}", position)
        node = self.climb(level)
        self.depth -= 1
        return node if logical is None else self.require(node, logical, position)

    def chain(self, first: Node, level: int) -> Node:
        """A whole run of one level's operators, so that long sums stay flat."""
        if level == _POWER:
            self.tokens.pop()
            return tree.power(first, self.nested(_SIGN))
        ops, parts = [], [first]
        while _LEVELS.get(self.next.kind) == level:
            ops.append(self.tokens.pop().kind)
            parts.append(self.operand(level + 1, logical=level <= _AND))
        if level <= _AND:
            return tree.connect(ops[0], parts)
        if level == _COMPARISON:
            return tree.connect("and", map(_comparison, parts, ops, parts[1:]))
        signs = [1.0, *(-1.0 if op in "-/" else 1.0 for op in ops)]
        return (tree.total if level == _SUM else tree.product)(zip(parts, signs, strict=True))

    def prefix(self, lowest: int) -> Node:
        token = self.tokens.pop()
        if token.kind == "not" and lowest <= _NOT:
            return tree.deny(self.nested(_NOT, logical=True))
        if token.kind in ("+", "-"):
            return tree.total([(self.nested(_SIGN), -1.0 if token.kind == "-" else 1.0)])
        if token.kind == "number":
            return tree.number(float(token.text))
        if token.kind == "(":
            node = self.nested(_OR, logical=None)
            self.close()
            return node
        if token.kind == "name" and self.next.kind == "(":
            return self.call(token)
        if token.kind in ("name", "quoted"):
            return self.lookup(token)
        found = "the end" if token.kind == "end" else repr(token.text)
        raise self.error(f"expected a name, a number or '(', not {found}", token.position)

    def close(self) -> None:
        if self.next.kind != ")":
            raise self.error("expected an operator or ')'", self.next.position)
        self.tokens.pop()

    def lookup(self, token: _Token) -> Node:
        if token.text in self.indices:
            return tree.parameter(self.indices[token.text])
        if token.kind == "quoted" and _words(token.text) in self.spellings:
            return tree.parameter(self.indices[self.spellings[_words(token.text)]])
        if token.kind == "name" and token.text in CONSTANTS:
            return tree.number(CONSTANTS[token.text])
        raise self.unknown("name", token, list(self.indices))

    def unknown(self, what: str, token: _Token, known: list[str]) -> ParseError:
        word = token.text[:80]
        close = difflib.get_close_matches(word.lower(), known, n=1)
        guess = f" (did you mean {quote(close[0])}?)" if close else ""
        listed = ", ".join(map(quote, known[:50])) + (", ..." if len(known) > 50 else "")
        problem = f"unknown {what} {word!r}{guess}; the known {what}s are {listed}"
        return self.error(problem, token.position)

    def call(self, token: _Token) -> Node:
        name = ALIASES.get(token.text, token.text)
        if name not in CALLS:
            raise self.unknown("function", token, sorted(CALLS))
        args: list[Node] = []
        while not args or self.next.kind == ",":
            self.tokens.pop()
            args.append(self.nested(_OR, logical=name == "where" and not args))
        self.close()
        build, count = CALLS[name]
        if len(args) != (count or max(len(args), 2)):
            raise self.error(f"{token.text} takes {_ARGUMENTS[count]}", token.position)
        return build(*args)


def _words(name: str) -> tuple[str, ...]:
    return tuple(_SPELLINGS.get(match.group(), match.group()) for match in _TOKEN.finditer(name))


def _is_operand(words: tuple[str, ...], start: int, stop: int) -> bool:
    """Whether taking these words as one cannot change what the operators beside them apply to."""
    depths = accumulate((word in "([") - (word in ")]") for word in words[start:stop])
    outer = {word for word, depth in zip(words[start:stop], depths, strict=True) if not depth}
    return outer.isdisjoint(_LEVELS) or {words[start - 1], *words[stop : stop + 1]} <= _APART


def _comparison(left: Node, op: str, right: Node) -> Node:
    if op in ("<", "<="):
        left, op, right = right, op.replace("<", ">"), left
    # Equal infinities have no difference to take.
    return tree.compare(op, tree.number(0) if left == right else tree.difference(left, right))

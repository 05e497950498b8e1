"""Reading a formula: formulaic parses it, and its terms may only compute on columns."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from typing import Any

from randset._checks import import_extra

#: What a formula may call.
FUNCTIONS = {
    *("C", "I", "bs", "cc", "center", "cr", "cs", "poly", "scale", "standardize"),
    *("abs", "exp", "exp10", "exp2", "log", "log10", "log2"),
    *(f"contr.{name}" for name in ("diff", "helmert", "poly", "sum", "treatment")),
    *(f"np.{name}" for name in ("abs", "cos", "exp", "log", "log10", "log1p", "sin", "sqrt")),
}
_ARITHMETIC = (ast.Add, ast.Sub, ast.Mult, ast.Div, ast.Pow, ast.Mod, ast.FloorDiv)
_SYNTAX = (
    *(ast.Load, ast.Constant, ast.List, ast.Tuple, ast.keyword),
    *(ast.BinOp, ast.UnaryOp, ast.unaryop, ast.Compare, ast.cmpop, *_ARITHMETIC),
)


def check_column(label: str, known: Sequence[Any]) -> None:
    if known.count(label) != 1:
        raise ValueError(
            f"formula uses {label!r}, but the columns are {', '.join(map(str, known))}"
        )


def formula_columns(text: str) -> list[str]:
    """The columns that the formula's right side uses."""
    return columns_of(right_side(text))


def named_beside_dot(text: str) -> list[str] | None:
    """Every column that the formula names, even to take it away; None if it has no ``.``."""
    tokens = _tokens(text)
    if not any(map(_is_dot, tokens)):
        return None
    return list(dict.fromkeys(name for token in tokens for name in _names_in(token)))


def written_out(text: str, columns: Sequence[Any]) -> str:
    """``text`` with ``.`` as the sum of the ``columns`` that its left side does not use."""
    named = named_beside_dot(text)
    if named is None:
        return text
    for name in named:  # a misspelt outcome, or `- id`, would leave its column among the terms
        check_column(name, columns)
    tokens = _tokens(text)
    tilde = next((k for k, token in enumerate(tokens) if token.token.startswith("~")), 0)
    outcomes = {name for token in tokens[:tilde] for name in _names_in(token)}
    return dot_as(text, [name for name in columns if name not in outcomes])


def dot_as(text: str, others: Sequence[Any]) -> str:
    """``text`` with the sum of these columns for each ``.``."""
    for name in others:
        if not isinstance(name, str) or "`" in name or name in ("0", "1"):
            raise ValueError(f"formula's . cannot stand for a column named {name!r}: rename it")
    if not others:
        raise ValueError("formula's . stands for the other columns, and there are none")
    terms = f"({' + '.join(f'`{name}`' for name in others)})"
    for token in reversed(list(filter(_is_dot, _tokens(text)))):
        text = text[: token.source_start] + terms + text[token.source_start + 1 :]
    return text


def _is_dot(token: Any) -> bool:
    return bool(token.token == "." and token.kind.value == "value")


def _names_in(token: Any) -> list[str]:
    if token.kind.value != "python":
        return [token.token] if token.kind.value == "name" else []
    nodes = list(ast.walk(_parsed(token.token)))
    functions = [node.func for node in nodes if isinstance(node, ast.Call)]
    functions += [node.value for node in nodes if isinstance(node, ast.Attribute)]
    return [node.id for node in nodes if isinstance(node, ast.Name) and node not in functions]


def _tokens(text: str) -> list[Any]:
    tokenizer = import_extra("formulaic.parser.algos.tokenize", "formula")
    return _read(lambda text: list(tokenizer.tokenize(text)), text)


def _read(parse: Any, text: str) -> Any:
    errors = import_extra("formulaic.errors", "formula")
    if not isinstance(text, str):
        raise TypeError(f"formula must be a string, not {text!r}")
    try:
        return parse(text)
    except (errors.FormulaicError, SyntaxError) as error:
        raise ValueError(f"formula {text!r} cannot be read: {first_line(error)}") from None


def right_side(text: str) -> Any:
    formulaic = import_extra("formulaic", "formula")
    parsed = _read(formulaic.Formula, text)
    terms = getattr(parsed, "rhs", parsed)
    if not isinstance(terms, formulaic.SimpleFormula):
        raise ValueError(f"formula {text!r} must have one list of terms right of the ~")
    return terms


def columns_of(terms: Any) -> list[str]:
    trees = filter(None, (as_python(factor) for term in terms for factor in term.factors))
    return list(dict.fromkeys(name for tree in trees for name in _variables(tree)))


def as_python(factor: Any) -> ast.expr | None:
    """A factor as Python, unless it is a plain number."""
    if factor.eval_method.value == "python":
        return _parsed(factor.expr)
    return ast.Name(factor.expr) if factor.eval_method.value == "lookup" else None


def _parsed(code: str) -> ast.expr:
    """Its names are the columns' own, even those that need backticks."""
    from formulaic.utils.code import sanitize_variable_names

    quoted: dict[str, str] = {}
    tree = _read(
        lambda code: ast.parse(sanitize_variable_names(code, {}, quoted), mode="eval"), code
    )
    for node in ast.walk(tree):
        if isinstance(node, ast.Name):
            node.id = quoted.get(node.id, node.id)
    return tree.body


def _variables(node: ast.AST) -> list[str]:
    """The names in a term. Anything but arithmetic and the known functions is refused."""
    children = list(ast.iter_child_nodes(node))
    if isinstance(node, ast.Name):
        return [node.id]
    if isinstance(node, ast.Attribute) and ast.unparse(node) in FUNCTIONS:
        return []
    if isinstance(node, ast.Call) and ast.unparse(node.func) in FUNCTIONS:
        return [name for child in children[1:] for name in _variables(child)]
    if isinstance(node, _SYNTAX):
        names = [name for child in children for name in _variables(child)]
        # Python's own integers and strings can be made to fill the memory.
        if names or not isinstance(node, ast.BinOp) or isinstance(node.op, ast.Div):
            return names
    if isinstance(node, ast.BitXor):
        raise ValueError("formula has ^ within a function: there a power is **, as in I(x**2)")
    raise ValueError(
        f"formula may not use {ast.unparse(node) or type(node).__name__}: it may do arithmetic on "
        "columns, whose names need `backticks` if they hold a dot or a space, and call "
        + ", ".join(sorted(FUNCTIONS))
    )


def first_line(error: Exception) -> str:
    return str(error).partition("\n")[0]

"""Reading a formula: formulaic parses it, and its terms may only compute on columns."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from typing import Any

from randset._checks import import_extra

#: What a formula may call.
FUNCTIONS = {
    *("C", "I", "bs", "cc", "center", "cr", "cs", "poly", "scale", "standardize"),
    *("abs", "exp", "exp10", "exp2", "log", "log10", "log2"),
    *(f"contr.{name}" for name in ("diff", "helmert", "poly", "sum", "treatment")),
    *(f"np.{name}" for name in ("abs", "cos", "exp", "log", "log10", "log1p", "sin", "sqrt")),
}
#: The way forward for what R's formulas call.
_FROM_R = {
    "factor": "write C(column)",
    "sqrt": "write np.sqrt(column)",
    "Error": "for random effects use Mixed.from_formula(formula, frame, groups=[...])",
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


def named_columns(text: str) -> list[str]:
    """Every column that the formula names, even to take it away."""
    found: list[str] = []
    for token in _tokens(text):
        if token.kind.value in ("name", "python"):
            found += (
                names_in(_parsed(token.token)) if token.kind.value == "python" else [token.token]
            )
    return list(dict.fromkeys(found))


def has_dot(text: str) -> bool:
    return any(token.token == "." and token.kind.value == "value" for token in _tokens(text))


def names_in(tree: ast.expr) -> list[str]:
    """The names in a term that are not those of functions."""
    nodes = list(ast.walk(tree))
    functions = [node.func for node in nodes if isinstance(node, ast.Call)]
    functions += [node.value for node in nodes if isinstance(node, ast.Attribute)]
    return [node.id for node in nodes if isinstance(node, ast.Name) and node not in functions]


def left_side(text: str) -> list[Any]:
    """The factors left of the ``~``."""
    return [factor for term in _sides(text, ())[0] for factor in term.factors]


def right_side(text: str, columns: Sequence[Any]) -> Any:
    """The terms right of the ``~``. A ``.`` is the ``columns`` that the left side does not use."""
    if not has_dot(text):
        return _sides(text, ())[1]
    outcomes = [name for tree in map(as_python, left_side(text)) if tree for name in names_in(tree)]
    others = [name for name in columns if name not in outcomes]
    for name in others:
        if not isinstance(name, str) or name in ("0", "1"):
            raise ValueError(f"formula's . cannot stand for a column named {name!r}: rename it")
    if not others:
        raise ValueError("formula's . stands for the other columns, and there are none")
    return _sides(text, others)[1]


def _sides(text: str, dot: Sequence[str]) -> tuple[Any, Any]:
    formulaic = import_extra("formulaic", "formula")
    if any(token.kind.value == "operator" and "|" in token.token for token in _tokens(text)):
        raise ValueError(
            f"formula {text!r} has a |, but takes fixed effects only. For a random intercept such "
            "as (1|part), use Mixed.from_formula(formula, frame, groups=['part']), or --group part "
            "in the command. There are no random slopes"
        )
    context = {"__formulaic_variables_available__": dot}
    parsed = _read(lambda text: formulaic.Formula(text, _context=context), text)
    terms = getattr(parsed, "rhs", parsed)
    if not isinstance(terms, formulaic.SimpleFormula):
        raise ValueError(f"formula {text!r} must have one list of terms right of the ~")
    return getattr(parsed, "lhs", ()), terms


def _tokens(text: str) -> list[Any]:
    tokenizer = import_extra("formulaic.parser.algos.tokenize", "formula")
    return _read(lambda text: list(tokenizer.tokenize(text)), text)


def _read(parse: Callable[[str], Any], text: str) -> Any:
    errors = import_extra("formulaic.errors", "formula")
    if not isinstance(text, str):
        raise TypeError(f"formula must be a string, not {text!r}")
    try:
        return parse(text)
    except (errors.FormulaicError, SyntaxError) as error:
        raise ValueError(f"formula {text!r} cannot be read: {first_line(error)}") from None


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
    if isinstance(node, ast.Call) and ast.unparse(node.func) in _FROM_R:
        called = ast.unparse(node.func)
        raise ValueError(f"formula may not use {called}(): {_FROM_R[called]}")
    raise ValueError(
        f"formula may not use {ast.unparse(node) or type(node).__name__}: it may do arithmetic on "
        "columns, whose names need `backticks` if they hold a dot or a space, and call "
        + ", ".join(sorted(FUNCTIONS))
    )


def first_line(error: Exception) -> str:
    return str(error).partition("\n")[0]

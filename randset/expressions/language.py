"""Parsed expressions and assertions over named parameters."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from randset._checks import as_floats, refuse_rows
from randset._typing import Floats
from randset.expressions import tree
from randset.expressions.evaluation import node_value
from randset.expressions.parser import parse
from randset.expressions.tree import Node

if TYPE_CHECKING:
    import shapely


@dataclass(frozen=True)
class Expression:
    """A real function of named parameters; see `parse_expression`."""

    text: str
    names: tuple[str, ...]
    node: Node = field(repr=False)

    @property
    def linear(self) -> tuple[Floats, float] | None:
        """The coefficients and the constant, or None if the expression is not linear."""
        return tree.coefficients(self.node, len(self.names)) if self.node.is_linear else None

    @property
    def used(self) -> tuple[int, ...]:
        """The positions in ``names`` of the parameters on which the value depends."""
        nodes = tree.walk([self.node])
        return tuple(sorted(int(node.constant) for node in nodes if node.op == "parameter"))

    def evaluate(self, points: ArrayLike) -> Floats:
        """The value at each row of ``points``; a row where there is none is an error."""
        array = as_points(points, len(self.names), finite=False)
        values: dict[Node, Any] = {}
        with np.errstate(all="ignore"):
            for node in tree.walk([self.node]):
                values[node] = node_value(node, [values[arg] for arg in node.args], array.T)
        result = np.array(np.broadcast_to(values[self.node], len(array)))
        refuse_rows(np.isnan(result), repr(self.text), "has no value at the point", array)
        return result


@dataclass(frozen=True)
class Assertion:
    """A statement about named parameters in words; see `parse_assertion`."""

    text: str
    names: tuple[str, ...]
    node: Node = field(repr=False)


@dataclass(frozen=True)
class Region:
    """The statement that two parameters, ``columns`` of ``names``, lie in a shapely geometry."""

    geometry: shapely.Geometry
    names: tuple[str, ...]
    columns: tuple[int, int]

    @property
    def text(self) -> str:
        x, y = (self.names[column] for column in self.columns)
        return f"({x}, {y}) in {self.geometry.geom_type}"


AssertionLike: TypeAlias = "str | shapely.Geometry | Assertion | Region"


def parse_expression(text: str | Expression, names: Sequence[str]) -> Expression:
    """Read an expression.

    Parameters
    ----------
    text : str
        The expression. A known name in it needs no quotes.
    names : sequence of str
        The parameters, in the order of the coordinates.

    Returns
    -------
    Expression
        Its tree, which can be evaluated and bounded.

    Examples
    --------
    >>> parse_expression("mu + 2*sigma", ["mu", "sigma"]).linear
    (array([1., 2.]), 0.0)
    >>> parse_expression("mu / sigma", ["mu", "sigma"]).evaluate([[1.0, 4.0]])
    array([0.25])
    """
    if isinstance(text, Expression):
        text = text.text
    if not isinstance(text, str):
        raise TypeError(f"expression must be text such as 'mu + 2*sigma', not {_kind(text)}")
    names = tuple(names)
    if text in names:
        return Expression(text, names, tree.parameter(names.index(text)))
    return Expression(text, names, parse(text, names, logical=False))


def parse_assertion(
    assertion: AssertionLike, names: Sequence[str], on: Sequence[str] | None = None
) -> Assertion | Region:
    """Read an assertion.

    Parameters
    ----------
    assertion : str or shapely.Geometry
        A statement about the names, or a region of a plane.
    names : sequence of str
        The parameters, in the order of the coordinates.
    on : (str, str), optional
        The axes of a geometry, where there are more than two names.

    Returns
    -------
    Assertion or Region
        The first for text, and the second for a geometry.

    Examples
    --------
    >>> parse_assertion("0 < mu <= 1 and not sigma > 2", ["mu", "sigma"]).names
    ('mu', 'sigma')
    """
    names = tuple(names)
    if isinstance(assertion, Assertion):
        assertion = assertion.text
    if isinstance(assertion, str):
        if on is not None:
            raise ValueError("on is for shapely geometries; text names its own parameters")
        return Assertion(assertion, names, parse(assertion, names, logical=True))
    if isinstance(assertion, Region):
        assertion, on = assertion.geometry, [assertion.names[i] for i in assertion.columns]
    return Region(_valid_geometry(assertion), names, _plane(names, on))


def as_points(points: ArrayLike, dim: int, *, finite: bool) -> Floats:
    """``points`` as rows of ``dim`` coordinates."""
    array = as_floats(points, "points", finite=finite)
    if array.ndim < 2:
        array = array.reshape(-1, 1) if dim == 1 else array.reshape(1, -1)
    if array.shape[1:] != (dim,):
        raise ValueError(f"points must have shape (n, {dim}), not {np.shape(points)}")
    return array


def _kind(value: object) -> str:
    return type(value).__name__


def _valid_geometry(geometry: Any) -> Any:
    import shapely

    if not isinstance(geometry, shapely.Geometry):
        raise TypeError(
            f"assertion must be text such as 'mu > 0' or a shapely geometry, not {_kind(geometry)}"
        )
    if geometry.has_z:
        raise ValueError("assertion has a third coordinate, which shapely ignores; use text")
    if not np.isfinite(shapely.get_coordinates(geometry)).all():
        raise ValueError("assertion has a coordinate that is not finite; use text for half-planes")
    if not geometry.is_valid:
        raise ValueError(f"assertion is not a valid geometry: {shapely.is_valid_reason(geometry)}")
    return geometry


def _plane(names: tuple[str, ...], on: Sequence[str] | None) -> tuple[int, int]:
    known = ", ".join(names)
    if on is None and len(names) != 2:
        raise ValueError(f"a geometry is about two parameters: pass on=(x, y), from {known}")
    pair = names if on is None else tuple(on) if np.ndim(on) == 1 else ()
    if len(pair) != 2 or pair[0] == pair[1] or not all(name in names for name in pair):
        raise ValueError(f"on must be two different names from {known}, not {on!r}")
    return names.index(pair[0]), names.index(pair[1])

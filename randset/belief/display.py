"""How a random set shows itself in a terminal and in a notebook."""

from __future__ import annotations

from html import escape

import numpy as np

from randset.belief.subsample import rough_box
from randset.belief.weighted import WeightedSets
from randset.montecarlo.results import with_error
from randset.montecarlo.weights import Weights

#: Showing must be instant, so it looks at no more than this many sets and parameters.
_SETS, _PARAMETERS = 2000, 12
_COLUMNS = ("", "median lower end", "median upper end")


def as_text(sets: WeightedSets) -> str:
    rows = [_COLUMNS, *_rows(sets)]
    name, lower, upper = (max(len(row[i]) for row in rows) for i in range(3))
    table = [f"  {a:<{name}}  {b:>{lower}}  {c:>{upper}}".rstrip() for a, b, c in rows]
    return "\n".join([f"RandomSet: {_heading(sets)}", *table])


def as_html(sets: WeightedSets) -> str:
    head = "".join(f"<th>{title}</th>" for title in _COLUMNS)
    body = "".join(
        f"<tr><th>{escape(name)}</th><td>{lower}</td><td>{upper}</td></tr>"
        for name, lower, upper in _rows(sets)
    )
    return (
        f"<div><p><strong>RandomSet</strong>: {escape(_heading(sets))}</p>"
        f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table></div>"
    )


def _heading(sets: WeightedSets) -> str:
    weighting = sets.weighting
    runs = len({line.draws for line in weighting.lineages})
    if weighting.is_exact:
        origin = "with exact masses"
    elif weighting.chain_lengths:
        origin = f"from {_counted(len(weighting.chain_lengths), 'chain')}"
    else:
        origin = f"from {_counted(runs, 'Monte Carlo run')}"
    parts = [f"{_counted(len(sets), 'set')} {origin}"]
    if len(sets.names) <= _PARAMETERS and (limits := sets.domain.describe(sets.names)):
        parts.append(f"domain {limits}")
    if sets.is_conflict_known and sets.conflict:
        parts.append(f"conflict {with_error(sets.conflict, sets.conflict.se)}")
    if sets.model:
        parts.append(f"model: {sets.model}")
    if sets.curvature:
        parts.append(f"curvature {sets.curvature:.1g}")
    if sets.evaluations:
        parts.append(f"bounds searched, not proved, in {_counted(sets.evaluations, 'evaluation')}")
    return "; ".join(parts)


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _rows(sets: WeightedSets) -> list[tuple[str, str, str]]:
    if len(sets) > _SETS:
        middles = (np.arange(_SETS) + 0.5) / _SETS
        rows, repeats = np.unique(
            np.searchsorted(np.cumsum(sets.weights), middles), return_counts=True
        )
        sets = sets.derive(sets.closures.take(rows), weights=Weights.exact(repeats / _SETS))
    table, rough = [], rough_box(sets, _PARAMETERS)
    for axis, name in enumerate(sets.names[:_PARAMETERS]):
        ends = sets.bounds(name) if rough is None else rough[:, axis]
        held = (ends[:, 0] <= ends[:, 1]) & (sets.weights > 0)
        if not held.any():
            table.append((name, "empty", "empty"))
            continue
        weights = sets.weighting.take(held)
        lower, upper = (float(weights.quantile(end, 0.5)[0]) for end in ends[held].T)
        quartiles = weights.quantile(ends[held, 0], [0.25, 0.75])[0].tolist()
        digits = max(_digits_to_differ(lower, upper), _digits_to_differ(*quartiles))
        table.append((name, f"{lower:.{digits}g}", f"{upper:.{digits}g}"))
    if len(sets.names) > _PARAMETERS:
        table.append((f"and {len(sets.names) - _PARAMETERS} more", "", ""))
    return table


def _digits_to_differ(first: float, second: float) -> int:
    """At least six digits, and enough that two unequal numbers look it."""
    enough = (digits for digits in range(6, 16) if f"{first:.{digits}g}" != f"{second:.{digits}g}")
    return next(enough, 6)

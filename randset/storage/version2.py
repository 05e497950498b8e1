"""The records of format version 2, which `save` writes."""

from __future__ import annotations

import math
from typing import Any

from randset._typing import Ints
from randset.belief import Domain, RandomSet
from randset.belief.conflict import Conflict
from randset.belief.evidence import EvidenceRecord, SourceRecord, restore
from randset.expressions import tree
from randset.expressions.functions import FUNCTIONS
from randset.expressions.tree import Node
from randset.geometry import Batch, OpenPieces
from randset.montecarlo import Estimate, Weights
from randset.sets import Curved, Product, Sets, as_sets
from randset.sets.view import View
from randset.storage import common
from randset.storage.codec import (
    FLAG,
    FLOATS,
    INTS,
    NUMBER,
    TEXT,
    WHOLE,
    Codec,
    of_type,
    optional,
    several,
)


def _split_sets(sets: RandomSet) -> dict[str, Any]:
    return {
        "sets": _written_out(sets.focal_sets),
        "names": sets.names,
        "weights": sets.weighting,
        "domain": sets.domain,
        "conflict": float(sets.conflict),
        "conflict_se": sets.conflict.se,
        "weight_of_conflict": _split_weight(sets.conflict),
        "model": sets.model,
        "evaluations": sets.evaluations or None,
        "curvature": float(sets.curvature) or None,
    }


def _split_weight(conflict: Estimate) -> tuple[float, float] | None:
    """The weight and its error, where the conflict would not give them back."""
    return (float(conflict.weight), conflict.weight.se) if isinstance(conflict, Conflict) else None


def _written_out(sets: Sets) -> Batch | Curved | Product:
    """A kind of sets that has no record of its own is saved in the general form."""
    if isinstance(sets, Product):
        return sets
    views = sets.views
    is_batch = len(views) == 1 and views[0].is_source
    return views[0].source if is_batch else Curved(views, sets.polyhedra)


def _random_set(
    sets: Batch | Sets,
    names: tuple[str, ...],
    weights: Weights,
    domain: Domain,
    conflict: float,
    conflict_se: float,
    weight_of_conflict: tuple[float, float] | None,
    model: str | None,
    evaluations: int | None,
    curvature: float | None,
) -> RandomSet:
    estimate = common.as_conflict(conflict, conflict_se)
    if weight_of_conflict is not None:
        if not (len(weight_of_conflict) == 2 and all(part >= 0 for part in weight_of_conflict)):
            raise ValueError("the weight of conflict is negative")
        estimate = Conflict.of_weight(*weight_of_conflict)
    result = RandomSet(as_sets(sets), names, weights, domain, conflict=estimate, model=model)
    result.evaluations = max(evaluations or 0, 0)
    result.curvature = max(0.0, curvature or 0.0)
    return result


def _curved(parts: tuple[View, ...], outline: Batch | None) -> Curved:
    shapes = {(len(view.source), len(view.axes)) for view in parts}
    if not parts or len(shapes | ({(len(outline), outline.dim)} if outline else set())) > 1:
        raise ValueError("the parts of curved sets do not match")
    return Curved(parts, outline)


def _product(factors: tuple[Batch | Curved, ...], rows: tuple[Ints, ...]) -> Product:
    product = Product(tuple(map(as_sets, factors)), rows)
    product.check()
    return product


def _split_view(view: View) -> dict[str, Any]:
    nodes = tree.walk([view.condition, *(view.outputs or ())])
    places = {node: place for place, node in enumerate(nodes)}
    table = ((n.op, tuple(map(places.get, n.args)), n.weights, n.constant) for n in nodes)
    return {
        "source": view.source,
        "nodes": tuple(table),
        "condition": places[view.condition],
        "outputs": view.outputs and tuple(map(places.get, view.outputs)),
    }


def _view(
    source: Batch, nodes: tuple[Any, ...], condition: int, outputs: tuple[int, ...] | None
) -> View:
    made: dict[int, Node] = {}
    for op, args, weights, constant in nodes:
        made[len(made)] = _node(op, [made[arg] for arg in args], weights, constant, source.dim)
    axes = None if outputs is None else tuple(made[place] for place in outputs)
    if axes == () or not made[condition].is_logical or any(a.is_logical for a in axes or ()):
        raise ValueError("a view needs an assertion and values")
    return View(source, made[condition], axes)


def _node(op: str, args: list[Node], weights: tuple[float, ...], constant: float, dim: int) -> Node:
    """One operation, made by the functions that keep trees in their normal form."""
    if op == "parameter" and constant in range(dim):
        return tree.parameter(int(constant))
    is_unary = op in (*FUNCTIONS, *tree.COMPARISONS, "power") and len(args) == 1
    is_known = is_unary or op in ("sum", "product", "max", "where", *tree.CONNECTIVES)
    is_typed = all(arg.is_logical == (op in tree.CONNECTIVES) for arg in args)
    is_whole = op != "product" or all(weight == math.floor(weight) for weight in weights)
    if not (is_known and is_typed and is_whole):
        raise ValueError(f"it holds an operation that is not valid, {op!r}")
    return tree.rebuild(Node(op, (), tuple(map(float, weights)), float(constant)), args)


def _is_node(row: Any) -> bool:
    types = TEXT, several(WHOLE), several(NUMBER), NUMBER
    return isinstance(row, tuple) and len(row) == 4 and all(map(lambda f, x: f(x), types, row))


def _is_source_field(pair: Any) -> bool:
    is_pair = isinstance(pair, tuple) and len(pair) == 2
    return is_pair and TEXT(pair[0]) and any(fits(pair[1]) for fits in (TEXT, FLAG, NUMBER, FLOATS))


def _is_log_probability(parts: Any) -> bool:
    if not (several(NUMBER)(parts) and len(parts) == 3):
        return False
    return math.isfinite(parts[0]) and parts[1] >= 0 and WHOLE(parts[2])


def _with_evidence(**fields: Any) -> RandomSet:
    record: EvidenceRecord[RandomSet] = EvidenceRecord(**fields)
    record.sets.evidence = restore(record)
    return record.sets


CODECS = common.CODECS | {
    "evidence": Codec(
        EvidenceRecord,
        {
            "sets": of_type(RandomSet),
            "sources": several(of_type(SourceRecord)),
            "priors": several(of_type(RandomSet)),
            "meeting": _is_log_probability,
            "draws": WHOLE,
            "seed": WHOLE,
        },
        _with_evidence,
    ),
    "source": Codec(
        SourceRecord,
        {"kind": TEXT, "names": several(TEXT), "fields": several(_is_source_field)},
        SourceRecord,
    ),
    "random_set": Codec(
        RandomSet,
        {
            "sets": of_type(Batch, Curved, Product),
            "weights": of_type(Weights),
            "model": optional(TEXT),
        }
        | {"weight_of_conflict": optional(several(NUMBER)), "evaluations": optional(WHOLE)}
        | {"curvature": optional(NUMBER)}
        | common.RANDOM_SET,
        _random_set,
        _split_sets,
    ),
    "weights": Codec(Weights, common.WEIGHTS | {"grain": NUMBER}),
    "open": Codec(OpenPieces, {"closed": common.PIECES, "rows": FLOATS}),
    "curved": Codec(
        Curved, {"parts": several(of_type(View)), "outline": optional(of_type(Batch))}, _curved
    ),
    "product": Codec(
        Product,
        {"factors": several(of_type(Batch, Curved)), "rows": several(INTS)},
        _product,
        lambda sets: {"factors": tuple(map(_written_out, sets.factors)), "rows": sets.rows},
    ),
    "view": Codec(
        View,
        {
            "source": of_type(Batch),
            "nodes": several(_is_node),
            "condition": WHOLE,
            "outputs": optional(several(WHOLE)),
        },
        _view,
        _split_view,
    ),
}

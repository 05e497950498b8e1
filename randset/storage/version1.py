"""The records of format version 1, read as today's objects.

That version kept maps and conditions as text. It stood for open boundaries by a second copy of the
sets, ``inner``, from which a thin margin had been cut.
"""

from __future__ import annotations

import contextlib
from dataclasses import replace

import numpy as np

from randset.belief import Domain, RandomSet
from randset.expressions import parse_assertion, parse_expression, tree
from randset.geometry import Batch, Pieces
from randset.geometry.arrays import apply
from randset.geometry.open_pieces import sizes, with_rows
from randset.geometry.polyhedra import as_polyhedra
from randset.geometry.ragged import padded
from randset.geometry.tolerances import ROUGH, VERTEX_ROUNDING
from randset.montecarlo import Weights
from randset.sets import Curved, Polyhedral, Sets, as_sets
from randset.sets.algebra import MAX_PARTS
from randset.sets.protocol import from_views
from randset.sets.regions import as_tree
from randset.sets.view import View
from randset.storage import common
from randset.storage.codec import INTS, TEXT, Codec, of_type, optional, several

#: The name of a last coordinate that numbered the parts of a union.
_PART = "which part"


def _lazy(
    source: Batch | Sets,
    names: tuple[str, ...],
    outputs: tuple[str, ...] | None,
    condition: str | None,
    plane: tuple[str, ...] | None,
) -> Sets:
    if (outputs is None) == (condition is None) or outputs == () or len(names) != source.dim:
        raise ValueError("lazy sets need a name for each axis, and either outputs or a condition")
    is_union = isinstance(source, Batch) and names[-1] == _PART
    views = _parts(source) if isinstance(source, Batch) and is_union else as_sets(source).views
    if outputs is not None:
        nodes = [parse_expression(text, names).node for text in outputs]
        return Curved(tuple(view.mapped(nodes) for view in views))
    if plane is not None:
        import shapely

        condition = shapely.from_wkb(condition)
    node = as_tree(parse_assertion(condition, names, plane))
    return Curved(tuple(view.restricted(node) for view in views))


def _parts(source: Batch) -> tuple[View, ...]:
    """A view for each value of the last coordinate, in which that is a number."""
    width, general = source.dim - 1, as_polyhedra(source.pieces)
    values = np.unique(numbers := general.origins[:, -1])
    if not (width and 0 < len(values) <= MAX_PARTS) or general.basis[..., -1, :].any():
        return (View(source),)
    rest, matrix = tuple(map(tree.parameter, range(width))), np.eye(width, width + 1)
    return tuple(
        View(source.with_pieces(numbers == k).linear_map(matrix), outputs=(*rest, tree.number(k)))
        for k in values
    )


def _outlined(pieces: Pieces, starts: np.ndarray | None, exact: Curved) -> Sets:
    closure = Batch(pieces, starts)
    closure.check()
    if (len(exact), exact.dim) != (len(closure), closure.dim):
        raise ValueError("exact must have the shape of its outline")
    sets = from_views(exact.views)
    return Curved(exact.views, closure) if sets.polyhedra is None else sets


def _random_set(
    batch: Batch | Sets,
    names: tuple[str, ...],
    weights: Weights,
    domain: Domain,
    inner: Batch | Sets | None,
    conflict: float,
    conflict_se: float,
) -> RandomSet:
    if inner is not None and (len(inner), inner.dim) != (len(batch), batch.dim):
        raise ValueError("the inner sets do not match the sets")
    if inner is not None and inner is not batch:
        batch = _reopened(as_sets(batch), as_sets(inner))
    batch = batch.batch if isinstance(batch, Polyhedral) else batch  # for the domain to open
    return RandomSet(
        batch, names, weights, domain, conflict=common.as_conflict(conflict, conflict_se)
    )


def _reopened(sets: Sets, inner: Sets) -> Sets:
    """The sets without those faces from which ``inner`` was cut back."""
    if sets.polyhedra is not None and inner.polyhedra is not None:
        shapes = _without_cut_faces(sets.polyhedra, inner.polyhedra)
        if isinstance(sets, Polyhedral):
            return Polyhedral(shapes)
        sets = Curved(sets.views, shapes)
    pairs = list(zip(sets.views, inner.views, strict=False))
    if len(sets.views) != len(inner.views) or any(v.source.dim != w.source.dim for v, w in pairs):
        return sets
    views = (replace(v, source=_without_cut_faces(v.source, w.source)) for v, w in pairs)
    return Curved(tuple(views), sets.polyhedra)


def _without_cut_faces(batch: Batch, inner: Batch) -> Batch:
    is_alike = np.diff(batch.piece_starts) == np.diff(inner.piece_starts)
    chosen = np.flatnonzero(is_alike[batch.owners])
    whole, cut = batch.pieces.take(chosen), inner.pieces.take(is_alike[inner.owners])
    with contextlib.suppress(ValueError):  # a projection may have too many facets to list
        sides = cut.halfspaces()
        normals = padded(sides.normals, sides.owners, len(cut), 0)
        margins = whole.local_support(normals) - cut.local_support(normals)
        margins += apply(normals, whole.origins - cut.origins)
        is_cut = np.isfinite(margins)
        is_cut &= margins > VERTEX_ROUNDING * apply(np.abs(normals), sizes(whole))
        rows = np.zeros((len(batch.pieces), normals.shape[1], batch.dim + 1))
        rows[chosen] = np.where(is_cut[..., None], np.dstack([normals, ROUGH * margins]), 0)
        rows = np.concatenate([batch.pieces.strict_rows, rows], axis=1)
        batch = Batch(with_rows(batch.pieces.closure, rows), batch.starts)
    return batch


_SETS = of_type(Batch, Curved, Polyhedral)
CODECS = common.CODECS | {
    "random_set": Codec(
        None,
        {"batch": _SETS, "weights": of_type(Weights), "inner": optional(_SETS)} | common.RANDOM_SET,
        _random_set,
    ),
    "weights": Codec(Weights, common.WEIGHTS),
    "lazy_batch": Codec(
        None,
        {
            "source": _SETS,
            "names": several(TEXT),
            "outputs": optional(several(TEXT)),
            "condition": optional(TEXT),
            "plane": optional(several(TEXT)),
        },
        _lazy,
    ),
    "outlined_batch": Codec(
        None,
        {"pieces": common.PIECES, "starts": optional(INTS), "exact": of_type(Curved)},
        _outlined,
    ),
}

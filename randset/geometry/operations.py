"""Two batches combined set by set, and sets against points."""

import numpy as np
from numpy.typing import ArrayLike

from randset._checks import as_floats
from randset._native.geometry import Call
from randset._typing import Bools, Floats, Ints
from randset.geometry.batch import Batch
from randset.geometry.pairs import is_large_projection, meet, meeting_pairs, near_pieces
from randset.geometry.pieces import Pieces
from randset.geometry.points import PointPieces
from randset.geometry.polyhedra import PolyhedronPieces
from randset.geometry.products import piece_products
from randset.geometry.ragged import all_pairs
from randset.geometry.units import HUGE

#: The most convex pieces that an operation on unions may make.
MAX_PIECES = 20_000_000
_PAIRS_AT_ONCE = 1 << 14


def intersect(a: Batch, b: Batch) -> Batch:
    """``a[i] ∩ b[i]`` for each i. Closed sets that touch meet.

    Parameters
    ----------
    a : Batch
        Some sets.
    b : Batch
        As many others.

    Returns
    -------
    Batch
        The intersections, which may be empty.

    Examples
    --------
    >>> from randset.geometry import IntervalPieces
    >>> a = Batch(IntervalPieces.from_bounds([[0, 1], [0, 1], [0, 1]]))
    >>> b = Batch(IntervalPieces.from_bounds([[0.5, 2], [1, 2], [3, 4]]))
    >>> list(intersect(a, b))
    [<set within [0.5, 1]>, <set within [1, 1]>, <empty set>]
    """
    _check_alike(a, b)
    parts, owners, count, sets = [a.pieces.take([])], [np.zeros(0, np.int64)], 0, a.owners
    for i, j in near_pieces(a, b):
        pieces, kept = meet(a.pieces, i, b.pieces, j)
        parts.append(_simplified(pieces))
        owners.append(sets[i[kept]])
        check_piece_count(count := count + len(kept))
    return Batch.from_owners(Pieces.concatenate(parts), np.concatenate(owners), len(a))


def intersect_pairs(a: Batch, i: Ints, b: Batch, j: Ints) -> tuple[Batch, Ints]:
    """Those ``a[i] ∩ b[j]`` that are not empty, and their places in ``i``.

    The sets are never all copied out pair by pair, so memory grows only with the result.

    Parameters
    ----------
    a : Batch
        Some sets.
    i : numpy.ndarray
        For each pair, its set in ``a``.
    b : Batch
        Other sets.
    j : numpy.ndarray
        For each pair, its set in ``b``.

    Returns
    -------
    Batch, numpy.ndarray
        The intersections that are not empty, and their places in ``i``.
    """
    parts, places, count = [a.take([])], [np.zeros(0, np.int64)], 0
    for start in range(0, len(i), _PAIRS_AT_ONCE):
        left, right = (side[start : start + _PAIRS_AT_ONCE] for side in (i, j))
        if a.starts is None and b.starts is None:
            pieces, kept = meet(a.pieces, left, b.pieces, right)
            parts.append(Batch(_simplified(pieces)))
        else:
            shared = intersect(a.take(left), b.take(right))
            kept = np.flatnonzero(~shared.is_empty)
            parts.append(shared.take(kept))
        places.append(start + kept)
        check_piece_count(count := count + len(parts[-1].pieces))
    return Batch.concatenate(parts), np.concatenate(places)


def _simplified(pieces: Pieces) -> Pieces:
    """An unbounded set that a huge box has cut keeps its rows, which resolve its corners."""
    closed = pieces.closure
    is_huge = isinstance(closed, PolyhedronPieces) and closed.slacks.max(initial=0) > HUGE
    return pieces if is_huge and pieces.dim == 2 else pieces.simplified()


def unite(a: Batch, b: Batch) -> Batch:
    """``a[i] ∪ b[i]`` for each i.

    Parameters
    ----------
    a : Batch
        Some sets.
    b : Batch
        As many others.

    Returns
    -------
    Batch
        The unions.
    """
    _check_alike(a, b)
    pieces = Pieces.concatenate([a.pieces, b.pieces])
    return Batch.from_owners(pieces, np.concatenate([a.owners, b.owners]), len(a))


def product(a: Batch, b: Batch) -> Batch:
    """``a[i] × b[i]`` for each i. A `linear_map` of it gives Minkowski sums.

    Parameters
    ----------
    a : Batch
        Some sets.
    b : Batch
        As many others.

    Returns
    -------
    Batch
        The products, with the coordinates of ``a`` first.
    """
    _check_alike(a, b, same_dim=False)
    if a.starts is None and b.starts is None:
        return Batch(piece_products(a.pieces, b.pieces))
    check_piece_count(int(np.diff(a.piece_starts) @ np.diff(b.piece_starts)))
    starts, i, j = all_pairs(a.piece_starts, b.piece_starts)
    return Batch(piece_products(a.pieces.take(i), b.pieces.take(j)), starts)


def contains(batch: Batch, points: ArrayLike) -> Bools:
    """Whether each set holds its point.

    Parameters
    ----------
    batch : Batch
        The sets.
    points : array_like
        A point for each set, ``(n, dim)``, or one for all.

    Returns
    -------
    numpy.ndarray
        A boolean for each set.
    """
    points = as_floats(points, "points")
    if points.shape not in ((batch.dim,), (len(batch), batch.dim)):
        raise ValueError(
            f"points has shape {points.shape}, for {len(batch)} sets in {batch.dim} dimensions"
        )
    singles = Batch(PointPieces(np.broadcast_to(points, (len(batch), batch.dim))))
    return ~intersect(singles, batch).is_empty


def covering_weight(batch: Batch, points: ArrayLike, weights: ArrayLike) -> Floats:
    """For each point, the total weight of the sets that hold it.

    Parameters
    ----------
    batch : Batch
        The sets.
    points : array_like
        A row for each point.
    weights : array_like
        One for each set.

    Returns
    -------
    numpy.ndarray
        One total for each point.
    """
    points, weights = as_floats(points, "points"), as_floats(weights, "weights")
    if points.ndim != 2 or points.shape[1] != batch.dim:
        raise ValueError(f"points has shape {points.shape}, where (q, {batch.dim}) is needed")
    if weights.shape != (len(batch),):
        raise ValueError(f"weights has shape {weights.shape}, but there are {len(batch)} sets")
    if is_large_projection(batch.pieces):
        places, sets = meeting_pairs(Batch(PointPieces(points)), batch)
        return np.bincount(places, weights[sets], len(points)).astype(float)
    boxes, owners = np.stack([points, points], axis=-1), batch.owners
    return Call().covering(batch.pieces.membership_rows(), owners, weights[owners], boxes)


def check_piece_count(count: int) -> None:
    if count > MAX_PIECES:
        raise ValueError(f"the result needs over {MAX_PIECES:,} convex pieces: use simpler sets")


def _check_alike(a: Batch, b: Batch, same_dim: bool = True) -> None:
    if len(a) != len(b):
        raise ValueError(f"the batches have {len(a)} and {len(b)} sets")
    if same_dim and a.dim != b.dim:
        raise ValueError(f"the sets have {a.dim} and {b.dim} dimensions")

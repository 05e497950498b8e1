"""Unions as pieces that do not overlap, so that their volumes add."""

import numpy as np

from randset._typing import Floats, Ints
from randset.geometry.batch import Batch
from randset.geometry.halfspaces import Halfspaces, spans_of
from randset.geometry.operations import check_piece_count
from randset.geometry.pairs import meet, near_pieces
from randset.geometry.piece_measures import measure, piece_dimensions
from randset.geometry.pieces import Pieces
from randset.geometry.ragged import starts_of
from randset.geometry.tolerances import CANCELLED

#: Pieces are cut this many at a time, since their fragments take far more memory than they do.
_AT_ONCE = 20_000


def without_overlaps(batch: Batch) -> Batch:
    """Bounded sets, less their pieces of lower dimension, in pieces with no volume in common."""
    batch = batch.closure
    if batch.starts is None or np.diff(batch.starts).max(initial=0) <= 1:
        return batch
    if len(batch) > 1 and len(batch.pieces) > _AT_ONCE:
        halves = np.array_split(np.arange(len(batch)), 2)
        return Batch.concatenate([without_overlaps(batch.take(half)) for half in halves])
    dims, owners = piece_dimensions(batch.pieces), batch.owners
    top = dims == batch.reduce(np.maximum, dims, -1)[owners]
    pieces, dims, owners = batch.pieces.take(top), dims[top], owners[top]
    batch = Batch.from_owners(pieces, owners, len(batch))
    slivers = CANCELLED * measure(pieces).volumes

    # Each piece loses what earlier ones cover, the t-th of them in round t.
    later, earlier = _overlapping_pairs(batch, dims, slivers)
    pair_starts = starts_of(np.bincount(later, minlength=len(pieces)))
    rounds = np.diff(pair_starts)
    fragments, sources = pieces, np.arange(len(pieces))
    done, done_sources = [], []
    for turn in range(rounds.max(initial=0) + 1):
        finished = rounds[sources] == turn
        done.append(fragments.take(finished))
        done_sources.append(sources[finished])
        fragments, sources = fragments.take(~finished), sources[~finished]
        if not len(sources):
            break
        others = earlier[pair_starts[sources] + turn]
        shared, met = meet(fragments, np.arange(len(sources)), pieces, others)
        met = met[_with_volume(shared, dims[sources[met]], slivers[sources[met]])]
        spared = np.setdiff1d(np.arange(len(sources)), met)
        rest, parents = _subtract(fragments.take(met), pieces.take(others[met]))
        parents = sources[met[parents]]
        kept = _with_volume(rest, dims[parents], slivers[parents])
        fragments = Pieces.concatenate([fragments.take(spared), rest.take(kept)])
        sources = np.concatenate([sources[spared], parents[kept]])
    return Batch.from_owners(
        Pieces.concatenate(done), owners[np.concatenate(done_sources)], len(batch)
    )


def _with_volume(pieces: Pieces, dims: Ints, slivers: Floats) -> Ints:
    """The pieces that have the given dimensions, and more volume than a sliver."""
    full = np.flatnonzero(piece_dimensions(pieces) == dims)
    return full[measure(pieces.take(full)).volumes > slivers[full]]


def _overlapping_pairs(batch: Batch, dims: Ints, slivers: Floats) -> tuple[Ints, Ints]:
    pairs, count = [np.zeros((2, 0), np.int64)], 0
    for i, j in near_pieces(batch, batch):
        i, j = i[i > j], j[i > j]
        shared, met = meet(batch.pieces, i, batch.pieces, j)
        met = met[_with_volume(shared, dims[i[met]], slivers[i[met]])]
        pairs.append(np.stack([i[met], j[met]]))
        check_piece_count(count := count + len(met))
    later, earlier = np.concatenate(pairs, axis=1)
    return later, earlier


def _subtract(pieces: Pieces, others: Pieces) -> tuple[Pieces, Ints]:
    """What each other leaves of its piece, which has the same affine hull; and each part's piece.

    There is a part for each row of the other: beyond that row, and within the earlier ones.
    """
    rows = others.halfspaces()
    assert rows.anchors is not None
    owners = rows.owners
    # The rows that make a set flat have nothing beyond them.
    both_ways = np.stack([rows.normals, -rows.normals], axis=1)
    widths = others.take(owners).local_support(both_ways).sum(axis=1)
    sizes = (np.abs(rows.normals) * np.diff(others.local_box())[owners, :, 0]).sum(axis=1)
    sides = np.flatnonzero(widths > CANCELLED * sizes)
    owners = owners[sides]

    firsts = np.searchsorted(owners, owners)
    lengths = np.arange(len(sides)) - firsts + 1
    check_piece_count(int(lengths.sum()))
    starts = starts_of(lengths)
    chosen = sides[np.arange(starts[-1]) + np.repeat(firsts - starts[:-1], lengths)]
    signs = np.ones(len(chosen))
    signs[starts[1:] - 1] = -1
    normals, offsets = rows.normals[chosen] * signs[:, None], rows.offsets[chosen] * signs
    beyond = Halfspaces(normals, offsets, spans_of(starts), rows.anchors[owners])
    parts, kept = pieces.take(owners).cut(beyond)
    return parts, owners[kept]

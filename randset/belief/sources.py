"""A user's own focal sets, checked and turned into the parts of a `RandomSet`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from randset._checks import as_floats, refuse_rows
from randset.belief.domain import Domain
from randset.geometry import Batch, IntervalPieces, from_halfspaces
from randset.geometry.tolerances import VERTEX_ROUNDING
from randset.montecarlo.weights import Weights
from randset.sets import Sets, from_boxes

DomainLike: TypeAlias = Domain | Mapping[str, ArrayLike] | ArrayLike | None


def as_names(names: Sequence[str], dim: int) -> tuple[str, ...]:
    """One distinct string for each coordinate."""
    listed = (names,) if isinstance(names, str) else tuple(names)
    if not all(isinstance(name, str) and name for name in listed):
        raise TypeError(f"names must be strings that are not empty, not {listed!r}")
    if len(listed) != dim:
        raise ValueError(f"names has {len(listed)} entries, but the sets have {dim} coordinates")
    if len(set(listed)) < dim:
        twice = next(name for name in listed if listed.count(name) > 1)
        raise ValueError(f"names has {twice!r} twice")
    return tuple(map(str, listed))


def columns_of(names: Sequence[str], wanted: Sequence[str]) -> list[int]:
    """Where each wanted name is."""
    for name in wanted:
        if name not in names:
            raise ValueError(f"unknown name {name!r}: the parameters are {', '.join(names)}")
    return [names.index(name) for name in wanted]


def intervals(bounds: ArrayLike) -> Batch:
    ends = np.atleast_2d(as_floats(bounds, "bounds", finite=False))
    return Batch(IntervalPieces.from_bounds(ends))


def boxes(bounds: ArrayLike) -> Sets:
    box = as_floats(bounds, "bounds", finite=False)
    box = box[np.newaxis] if box.ndim == 2 else box
    if box.ndim != 3 or box.shape[2] != 2 or not box.size:
        raise ValueError(f"bounds must have the shape (boxes, parameters, 2), not {box.shape}")
    for side in box.transpose(1, 0, 2):
        IntervalPieces.from_bounds(side)  # this names a bad row
    return from_boxes(box)


def halfspaces(normals: Any, offsets: Any) -> Batch:
    """Polyhedra from one matrix for all sets or one for each, and one vector or one for each."""
    limits = [offsets] if _depth(offsets) == 1 else list(offsets)
    matrices = [normals] * len(limits) if _depth(normals) == 2 else list(normals)
    if _depth(normals) not in (2, 3) or len(matrices) != len(limits) or not limits:
        raise ValueError("normals needs a matrix for each vector of offsets, or one for all")
    try:  # sets with equally many rows need no loop
        rows = np.asarray(matrices, dtype=np.float64)
        ends = np.asarray(limits, dtype=np.float64)
        regular = rows.ndim == 3 and rows.shape[:2] == ends.shape
    except (TypeError, ValueError):
        regular = False
    if regular:
        counts = np.full(len(ends), ends.shape[1])
        rows = as_floats(rows, "normals").reshape(-1, rows.shape[2])
        ends = as_floats(ends, "offsets").ravel()
    else:
        dim = np.shape(matrices[0])[-1]
        matrices = [as_floats(matrix, f"normals[{i}]") for i, matrix in enumerate(matrices)]
        limits = [as_floats(vector, f"offsets[{i}]") for i, vector in enumerate(limits)]
        counts = np.array([vector.size for vector in limits])
        unfit = [a.shape != (*b.shape, dim) for a, b in zip(matrices, limits, strict=True)]
        refuse_rows(np.array(unfit), "normals", f"lacks a vector of {dim} numbers for each offset")
        rows, ends = np.concatenate(matrices), np.concatenate(limits)
    return from_halfspaces(rows, ends, np.append(0, np.cumsum(counts)))


def _depth(nested: Any) -> int:
    if isinstance(nested, list | tuple) and nested:
        return 1 + _depth(nested[0])
    return int(np.ndim(nested))


def assemble(
    batch: Batch | Sets,
    names: Sequence[str] | None,
    weights: ArrayLike | None,
    domain: DomainLike,
    normalize: bool = False,
    sampled: bool = False,
) -> tuple[Batch | Sets, tuple[str, ...], Weights, Domain | None]:
    """The arguments of `RandomSet` for a user's focal sets, which are exact unless ``sampled``."""
    names = as_names([f"x{i}" for i in range(batch.dim)] if names is None else names, batch.dim)
    masses = len(batch) if weights is None else np.atleast_1d(weights)
    weighting = (
        Weights.independent(masses) if sampled else Weights.exact(masses, normalize=normalize)
    )
    if domain is None:
        return batch, names, weighting, None
    limits = _as_domain(domain, names)
    box = batch.box()
    with np.errstate(invalid="ignore"):
        rounding = VERTEX_ROUNDING * np.nan_to_num(box[..., 1] - box[..., 0], posinf=1, neginf=0)
    outside = (box[..., 0] < limits.lower - rounding) | (box[..., 1] > limits.upper + rounding)
    refuse_rows(outside, "domain", "does not hold the set")
    return batch, names, weighting, limits


def _as_domain(domain: DomainLike, names: tuple[str, ...]) -> Domain:
    if isinstance(domain, Mapping):
        columns_of(names, list(domain))
        rows: Any = [domain.get(name, (-np.inf, np.inf)) for name in names]
    elif isinstance(domain, Domain):
        if domain.dim == len(names):
            return domain
        rows = []
    else:
        rows = domain
    limits = np.atleast_2d(as_floats(rows, "domain", finite=False))
    if limits.shape != (len(names), 2):
        raise ValueError(f"domain must give (low, high) for each of {', '.join(names)}")
    return Domain.box(limits[:, 0], limits[:, 1])

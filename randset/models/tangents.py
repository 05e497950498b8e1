"""A smooth function over each of many small sets: a plane, and how far the function leaves it."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from itertools import product
from typing import NamedTuple

import numpy as np

from randset._typing import Floats
from randset.belief import RandomSet
from randset.models.mean_functions import Covariates, MeanFunction
from randset.sets import from_intervals

#: The remainder is this many times the largest that was seen, since only a few points are tried.
_SAFETY = 1.5
#: Beyond this many parameters, only so many of a box's corners are tried.
_ALL_CORNERS, _SOME_CORNERS = 5, 32


class Tangents(NamedTuple):
    """On box i, row j's mean is within `remainders` of ``levels + slopes @ θ``.

    They are (boxes, rows), and `slopes` is (boxes, rows, q). Where the box is unbounded or the mean
    is undefined, the remainder is infinite and the others are zero.
    """

    levels: Floats
    slopes: Floats
    remainders: Floats


@np.errstate(all="ignore")
def tangents(mean: MeanFunction, boxes: Floats, rows: Covariates) -> Tangents:
    """For ``boxes`` of shape (n, q, 2)."""
    dim, is_bounded = boxes.shape[1], np.isfinite(boxes.sum(axis=(1, 2)))
    boxes = np.where(is_bounded[:, None, None], boxes, 1.0)
    centres, halves = boxes.mean(axis=2), np.diff(boxes, axis=2)[..., 0] / 2
    middle = mean(centres, rows)
    rises, remainders = np.zeros((dim, *middle.shape)), np.zeros(middle.shape)
    if halves.any():
        for k, unit in enumerate(np.eye(dim)):
            up, down = (mean(centres + sign * halves * unit, rows) for sign in (1, -1))
            rises[k], remainders = (up - down) / 2, remainders + np.abs((up + down) / 2 - middle)
        corners = np.random.default_rng(0).choice([-1.0, 1.0], (_SOME_CORNERS, dim))
        for signs in (
            corners if dim > _ALL_CORNERS else np.array(list(product((-1, 1), repeat=dim)))
        ):
            plane = middle + np.tensordot(signs, rises, 1)
            remainders = np.maximum(
                remainders, np.abs(mean(centres + halves * signs, rows) - plane)
            )
    slopes = np.where(halves[:, None] > 0, np.moveaxis(rises, 0, -1) / halves[:, None], 0)
    levels = middle - (slopes * centres[:, None]).sum(axis=2)
    is_known = is_bounded[:, None] & np.isfinite(levels + remainders)
    return Tangents(
        np.where(is_known, levels, 0),
        np.where(is_known[..., None], slopes, 0),
        np.where(is_known, _SAFETY * remainders, np.inf),
    )


def enclosed(
    sets: RandomSet, planes: Tangents, factors: Floats, shift: Floats, names: Sequence[str]
) -> RandomSet:
    """The planes' values with their remainders, plus ``factors`` times the scales and ``shift``.

    There may be more names than planes, and the others have only those two terms.
    """
    count, rows, own = planes.slopes.shape
    matrix = np.zeros((count, len(names), len(sets.names) + rows))
    matrix[:, :rows, :own], matrix[..., own:-rows] = planes.slopes, factors
    matrix[:, :rows, -rows:] = np.eye(rows)
    shift = shift + np.pad(planes.levels, ((0, 0), (0, len(names) - rows)))
    if not planes.remainders.any():
        return sets.linear_map(matrix[..., :-rows], names, shift)
    margins = (from_intervals(np.column_stack([-size, size])) for size in planes.remainders.T)
    widened = reduce(lambda a, b: a.product(b), margins, sets.focal_sets)
    return sets.derive(widened.linear_map(matrix, shift), names)

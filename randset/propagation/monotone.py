"""The range of a function that is monotone in each input, from two corners of each set's box."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

import numpy as np

from randset._typing import Floats
from randset.geometry.tolerances import TOLERANCE
from randset.propagation.cubes import Cubes
from randset.propagation.images import NEGLIGIBLE, describe
from randset.propagation.search import Probe, Search
from randset.sets import Sets, from_boxes

Direction: TypeAlias = Literal["increasing", "decreasing"] | int
MonotoneLike: TypeAlias = bool | Mapping[str, Direction] | Sequence[Direction] | None

_SIGNS: dict[object, int] = {"increasing": 1, "decreasing": -1, 1: 1, -1: -1, "+": 1, "-": -1}
#: The spot check takes this many sets, and about this many inner points among them.
_CHECKED_SETS, _CHECKED_POINTS = 8, 32
#: Light sets on which the corners fail are searched with this many times less effort than usual.
_LIGHTLY = 1000


def as_directions(monotone: MonotoneLike, names: Sequence[str], every: Sequence[str]) -> Floats:
    """1 or -1 for each of the function's ``names``, or 0 where the direction is to be found."""
    if isinstance(monotone, bool | np.bool_ | None):
        return np.zeros(len(names))
    if isinstance(monotone, str):
        monotone = dict.fromkeys(names, monotone)  # type: ignore[arg-type]
    if not isinstance(monotone, Mapping):
        if np.ndim(monotone) != 1 or len(monotone) != len(every):
            raise ValueError(f"monotone needs a direction for each of {', '.join(every)}")
        monotone = dict(zip(every, monotone, strict=True))
    for name, direction in monotone.items():
        if name not in every:
            raise ValueError(f"monotone names {name!r}, but the inputs are {', '.join(every)}")
        if direction not in _SIGNS or isinstance(direction, bool):
            raise ValueError(
                f"monotone[{name!r}] must be 'increasing', 'decreasing', 1 or -1, not {direction!r}"
            )
    if missing := [name for name in names if name not in monotone]:
        raise ValueError(f"monotone gives no direction for {', '.join(missing)}")
    return np.array([_SIGNS[monotone[name]] for name in names], float)


@dataclass
class Corners(Search):
    """`Ranges` at two evaluations a set. The ``directions`` are checked on a few of the sets."""

    directions: Floats = field(default_factory=lambda: np.zeros(0))

    @property
    def _checks(self) -> tuple[int, int]:
        """How many sets the spot check takes, and how many evaluations it may need in all."""
        each = 2 * (len(self.directions) + 1) + _CHECKED_POINTS // _CHECKED_SETS
        count = int(np.clip(self.planned // (4 * each), 1, _CHECKED_SETS))
        return count, count * each

    @property
    def most_sets(self) -> int:
        return max((self.planned - self._checks[1]) // 2, 1)

    def __call__(self, sets: Sets, masses: Floats) -> Floats:
        probe = Probe(self.calls, Cubes(from_boxes(sets.box())), masses)
        probe.afford(2 * len(sets) + self._checks[1])
        top = (self._checked_directions(probe) > 0)[:, None].astype(float)
        rows = np.arange(len(sets))
        corners = (np.broadcast_to(corner, (len(top), len(rows))) for corner in (1 - top, top))
        ends = np.column_stack([probe(rows, corner) for corner in corners])
        with np.errstate(invalid="ignore"):
            is_crossed = ends[:, 0] - ends[:, 1] > TOLERANCE * np.abs(ends).max(axis=1)
        if masses[is_crossed].sum() > NEGLIGIBLE:
            row = np.flatnonzero(is_crossed)[masses[is_crossed].argmax(), None]
            raise self._refusal(probe.cubes.locate(row, top)[:, 0], "")
        ends = np.sort(ends, axis=1)
        ends[is_crossed | probe.has_failed] = -np.inf, np.inf
        if self.calls.budget is None and len(odd := np.flatnonzero(is_crossed | probe.has_failed)):
            ends[odd] = Search(self.calls, _LIGHTLY)(sets.take(odd), masses[odd])
        faces = probe.faces[np.arange(len(top))[:, None], np.hstack([1 - top, top]).astype(int)]
        return np.where(faces.any(axis=0).T & ~np.isnan(ends), [-np.inf, np.inf], ends)

    def _checked_directions(self, probe: Probe) -> Floats:
        """Walk along the edges of a few sets, from each of two corners, and look inside them."""
        dim, (count, evaluations) = len(self.directions), self._checks
        rng, has_width = np.random.default_rng(0), probe.cubes.is_free.any(axis=0)
        totals = np.cumsum(probe.masses * has_width)
        rows = np.unique(np.searchsorted(totals, (np.arange(count) + 0.5) / count * totals[-1]))
        # An input that is a point in those sets is moved in one where it is not.
        unseen = probe.cubes.is_free[~probe.cubes.is_free[:, rows].any(axis=1)]
        extra = np.unique((unseen * probe.masses)[unseen.any(axis=1)].argmax(axis=1))
        rows = np.append(extra, rows)[:count]
        edges = np.hstack([np.zeros((dim, 1)), np.eye(dim)])
        inner = rng.random((dim, evaluations // len(rows) - 2 * (dim + 1)))
        places = np.hstack([edges, 1 - edges, inner])
        owners, every = np.repeat(rows, places.shape[1]), np.tile(places, len(rows))
        values = probe(owners, every).reshape(len(rows), -1)
        points = probe.cubes.locate(owners, every).reshape(dim, len(rows), -1)
        with np.errstate(invalid="ignore"):
            noise = TOLERANCE * np.abs(np.nan_to_num(values, posinf=0, neginf=0)).max(axis=1)
            # For each pair of places in a set: does the function rise from the first to the second?
            rises = values[:, None, :] - values[:, :, None] > noise[:, None, None]
        moves = places[:, None, :] - places[:, :, None]
        is_along = (moves != 0) & ((moves != 0).sum(axis=0) == 1)
        votes = (np.sign(moves) * is_along * rises.sum(axis=0)).sum(axis=(1, 2))
        directions = np.where(self.directions, self.directions, np.where(votes < 0, -1, 1))
        is_downhill = (moves * directions[:, None, None] <= 0).all(axis=0)
        for row, first, second in np.argwhere(rises & is_downhill)[:1]:
            culprits = np.array(self.calls.function.names)[moves[:, first, second] != 0]
            detail = f" in {culprits[0]}" if len(culprits) == 1 else ""
            raise self._refusal(points[:, row, second], detail)
        for axis in np.flatnonzero((self.directions == 0) & (votes == 0)).tolist():
            directions[axis] = _direction_anywhere(probe, axis)
        return directions

    def _refusal(self, point: Floats, detail: str) -> ValueError:
        return ValueError(
            f"the function is not monotone{detail} as stated, near "
            f"{describe(self.calls.function.names, point)}: leave out monotone to search each set"
        )


def _direction_anywhere(probe: Probe, axis: int) -> int:
    """The direction of an input that made no difference in the sets that were checked."""
    rows = np.flatnonzero(probe.cubes.is_free[axis])
    probe.afford(2 * len(rows) + 2 * len(probe.cubes))
    low = (
        np.random.default_rng(0)
        .integers(2, size=(len(probe.cubes.is_free), len(rows)))
        .astype(float)
    )
    high = low.copy()
    low[axis], high[axis] = 0, 1
    before, after = probe(rows, low), probe(rows, high)
    return -1 if probe.masses[rows] @ (1.0 * (after > before) - (after < before)) < 0 else 1

"""A study's cells: each truth with each sample size and rounding step."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from randset._checks import as_floats, as_integer, as_positive
from randset._typing import Seed
from randset.models.base import Model

ModelLike: TypeAlias = Model | Callable[[int], Model]
Truths: TypeAlias = Mapping[str, float] | Sequence[Mapping[str, float]]


class Cell(NamedTuple):
    """``model`` is fitted to data that ``source`` gives at ``truth``."""

    n: int | None
    resolution: float | None
    model: Model
    source: Model
    truth: dict[str, float]

    def data(self, rng: Seed) -> Any:
        own = {name: self.truth[name] for name in self.source.names or self.truth}
        return self.source.observe(self.source.simulate(own, self.n, rng), self.resolution)

    @property
    def point(self) -> dict[str, float]:
        """The fitted model's parameters that have a true value."""
        names = self.model.names or self.truth  # some models learn their names from the data
        return {name: self.truth[name] for name in names if name in self.truth}

    def columns(self, *, with_truth: bool) -> dict[str, Any]:
        """What tells this cell's rows of a table from the others'."""
        columns: dict[str, Any] = {}
        if with_truth:
            columns["truth"] = ", ".join(f"{name}={x:.12g}" for name, x in self.truth.items())
            columns |= {f"true_{name}": value for name, value in self.truth.items()}
        return columns | {"n": self.n, "resolution": self.resolution or np.nan}


def as_list(values: Any, name: str, check: Callable[[Any], Any]) -> tuple[Any, ...]:
    several = np.iterable(values) and not isinstance(values, str)
    checked = tuple(check(value) for value in (values if several else [values]))
    if not checked or len(set(checked)) < len(checked):
        raise ValueError(f"{name} must be one value or a list of different ones, not {values!r}")
    return checked


def cells_of(
    model: ModelLike, truth: Truths, n: Any, resolution: Any, data_from: ModelLike | None
) -> tuple[Cell, ...]:
    """The cells, once a trial has shown that each can give data."""
    sizes = as_list(n, "n", lambda size: None if size is None else as_integer(size, "n"))
    steps = as_list(
        resolution,
        "resolution",
        lambda step: None if step is None else as_positive(step, "resolution").item(),
    )
    fitted = [_made(model, size, "model") for size in sizes]
    sources = [None if data_from is None else _made(data_from, n, "data_from") for n in sizes]
    cells = []
    for point in _truths(truth):
        for size, each, other in zip(sizes, fitted, sources, strict=True):
            sized = each.sized_for(point)
            source = sized if other is None else other.sized_for(point)
            known = dict.fromkeys([*(sized.names or point), *source.names])
            if not set(source.names) <= set(point) <= set(known):
                wanted = source.names or tuple(known)
                raise ValueError(f"truth must be a dict with the keys {wanted}, not {point!r}")
            ordered = {name: point[name] for name in known if name in point}
            cells += [Cell(size, step, sized, source, ordered) for step in steps]
    for cell in cells:
        cell.data(0)
    if not cells[0].point:
        names = ", ".join(cells[0].model.names)
        raise ValueError(f"truth must also give a true value to the fitted model's {names}")
    return tuple(cells)


def _made(model: Any, n: int | None, argument: str) -> Model:
    made = model if isinstance(model, Model | type) or not callable(model) else model(n)
    if not isinstance(made, Model):
        raise TypeError(
            f"{argument} must be like randset.models.LocationScale(), or a function from n to "
            f"such a model, not {made!r}"
        )
    return made.for_simulation()


def _truths(truth: Any) -> list[dict[str, float]]:
    given = list(truth) if np.iterable(truth) and not hasattr(truth, "keys") else [truth]
    if not given or not all(hasattr(each, "keys") for each in given):
        raise ValueError(f"truth must be a dict of true values, or a list of them, not {truth!r}")
    points = []
    for each in map(dict, given):
        points.append(
            dict(zip(each, as_floats(list(each.values()), "truth").tolist(), strict=True))
        )
    if any(point.keys() != points[0].keys() for point in points):
        raise ValueError("each truth must name the same parameters")
    if len({tuple(sorted(point.items())) for point in points}) < len(points):
        raise ValueError("truth lists the same values twice")
    return points

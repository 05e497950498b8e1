"""A user's function of (x, theta): its limits, its noise law, and calls at many points at once."""

from __future__ import annotations

import contextlib
import keyword
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from randset._checks import as_floats, as_integer, refuse_rows
from randset._typing import Floats, Ints
from randset.data import Intervals
from randset.models.distributions import as_frozen

Function = Callable[[Any, Any], ArrayLike]
Layout = Callable[[Function, Floats, Floats], Any]
MAX_VALUES = 10_000_000
_PROBES = 7


def as_function(function: Function, name: str) -> Function:
    if not callable(function):
        raise TypeError(f"{name} must be a function, not {function!r}")
    return function


def as_limits(parameters: Mapping[str, tuple[float, float]]) -> tuple[tuple[str, ...], Floats]:
    """The names, and a (low, high) row for each. None stands for no limit."""
    if not isinstance(parameters, Mapping) or not parameters:
        raise TypeError(f"parameters must be like {{'sigma': (0, inf)}}, not {parameters!r}")
    limits = []
    for name, pair in parameters.items():
        if not (isinstance(name, str) and name.isidentifier()) or keyword.iskeyword(name):
            raise ValueError(f"parameters has the name {name!r}, which an assertion cannot use")
        if np.shape(pair) != (2,):
            raise ValueError(f"parameters[{name!r}] must be (low, high), not {pair!r}")
        ends = [
            far if end is None else end for end, far in zip(pair, (-np.inf, np.inf), strict=True)
        ]
        low, high = as_floats(ends, f"parameters[{name!r}]", finite=False)
        if not low < high:
            raise ValueError(f"parameters[{name!r}] must have low < high, not {pair!r}")
        limits.append((low, high))
    return tuple(parameters), np.array(limits)


def within(point: Floats, limits: Floats, name: str) -> Floats:
    if np.any((point < limits[:, 0]) | (point > limits[:, 1])):
        raise ValueError(f"{name} is outside the parameters' limits: {point}")
    return point


def exact_rows(data: Intervals) -> Ints:
    """The row of ``data`` behind each entry of x."""
    refuse_rows(~data.is_exact, "data", "must be exact for this model, but is an interval")
    as_integer(data.counts.sum(), "the number of values", most=MAX_VALUES)
    return np.repeat(np.arange(len(data)), data.counts.astype(np.int64))


def as_noise(noise: Any, name: str) -> Any:
    """A continuous scipy law, from itself or its name."""
    from scipy import stats

    name_in_scipy = {"normal": "norm"}.get(noise, noise) if isinstance(noise, str) else None
    law = as_frozen(getattr(stats, name_in_scipy, None) if name_in_scipy else noise)
    has_free_shapes = isinstance(law, stats.rv_continuous)
    if has_free_shapes or not (hasattr(law, "logpdf") and hasattr(law, "rvs")):
        raise TypeError(
            f"{name} must be a frozen continuous scipy distribution such as scipy.stats.t(4), or a "
            f"name such as 'normal' or 'uniform', not {noise!r}"
        )
    return law


def _points_last(function: Function, x: Floats, points: Floats) -> Any:
    return np.transpose(function(_each(x, points).T, points.T.copy()))


def _points_first(function: Function, x: Floats, points: Floats) -> Any:
    return function(_each(x, points), points.T[:, :, None].copy())


def _shared_values(function: Function, x: Floats, points: Floats) -> Any:
    return np.reshape(function(x.copy(), points.T.copy()), (len(points), 1))


def _each(x: Floats, points: Floats) -> Floats:
    return np.broadcast_to(x, (len(points), x.shape[-1])).copy()


class Batched:
    """``function(x, theta)``, written for one theta, at many: (m, n) or (n,), (m, p) to (m, size).

    Most numpy code broadcasts over an extra axis. A layout is used only if it reproduces separate
    calls at several of the points ``tried``; otherwise there is a loop. A ``scalar`` function
    returns one number, and is always called with the same x.
    """

    def __init__(
        self, function: Function, name: str, x: Floats, tried: Floats, *, scalar: bool = False
    ) -> None:
        self._function, self._name, self._size = function, name, 1 if scalar else len(x)
        self._layout: Layout | None = None
        defined = np.isfinite(self(x, tried)).all(axis=1)
        if not defined.any():
            self._once(x, tried[0])  # if the function raises, that is the best explanation
        # A count that is neither n nor p, so that no axis can pass for another.
        count = min({_PROBES, _PROBES + 1, _PROBES + 2} - {len(x), tried.shape[1]})
        #: Points at which the function is defined, if any were found.
        self.probes = tried[defined][:count]
        if len(self.probes) < count:
            return
        varied = x if scalar else x * (1 + 1e-3 * np.random.default_rng(0).random((count, len(x))))
        expected = self(varied, self.probes)
        tolerance = 1e-12 * np.abs(np.nan_to_num(expected)).max(axis=1, keepdims=True)
        for layout in (_shared_values,) if scalar else (_points_first, _points_last):
            with contextlib.suppress(
                Exception
            ):  # any failure means only that it does not broadcast
                found = layout(function, varied, self.probes)
                close = np.isclose(found, expected, 1e-10, tolerance, equal_nan=True)
                if np.shape(found) == expected.shape and close.all() and np.isfinite(found).any():
                    self._layout = layout
                    break

    @property
    def is_vectorised(self) -> bool:
        return self._layout is not None

    def __call__(self, x: Floats, points: Floats) -> Floats:
        """NaN where the function is undefined."""
        with np.errstate(all="ignore"):
            if self._layout is not None:
                with contextlib.suppress(ArithmeticError, ValueError):
                    return np.asarray(self._layout(self._function, x, points), dtype=np.float64)
            result = np.full((len(points), self._size), np.nan)
            for row, point in enumerate(points):
                try:
                    result[row] = self._once(x if x.ndim == 1 else x[row], point)
                except (ArithmeticError, ValueError):  # as math.log(-1) raises
                    continue
            return result

    def _once(self, x: Floats, point: Floats) -> Floats:
        found = np.asarray(self._function(x.copy(), point.copy()), dtype=np.float64).ravel()
        if len(found) != self._size:
            raise ValueError(f"{self._name} must return {self._size} values, not {len(found)}")
        return found

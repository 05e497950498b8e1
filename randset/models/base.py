"""What every model offers to the samplers, the studies and the command line."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from randset._checks import as_floats, as_positive
from randset._typing import Floats, Seed
from randset.data import exact, rounded

if TYPE_CHECKING:
    from randset.belief import RandomSet


class Model(ABC):
    """A structural equation X = G(parameters, U) with a known law for the noise U."""

    #: The parameters, in the order of the sets' coordinates.
    names: tuple[str, ...]

    @abstractmethod
    def simulate(
        self, truth: Mapping[str, float], n: int | None = None, rng: Seed = None
    ) -> NDArray[Any]:
        """Unrounded outcomes of ``n`` observations, given each parameter's value by name."""

    @abstractmethod
    def predict(self, sets: RandomSet, X_new: Any = None, rng: Seed = None) -> RandomSet:
        """The random set of a new observation, named ``y`` (``y0``, ``y1``, ... for several)."""

    def observe(self, outcomes: ArrayLike, resolution: float | None) -> Any:
        """The data that `simulate`'s outcomes give: rounded, or exact without a resolution."""
        if resolution is None:
            return exact(outcomes)
        step = as_positive(resolution, "resolution")
        return rounded(np.rint(as_floats(outcomes, "outcomes") / step) * step, step)

    def sized_for(self, truth: Mapping[str, float]) -> Self:
        """The model with ``truth``'s parameters, where it would otherwise take them from data."""
        return self

    def _values(self, truth: Mapping[str, float], names: tuple[str, ...] | None = None) -> Floats:
        """``truth`` in the order of `names`."""
        names = names or self.names
        if not hasattr(truth, "keys") or set(truth.keys()) != set(names):
            raise ValueError(f"truth must be a dict with the keys {names}, not {truth!r}")
        return as_floats([truth[name] for name in names], "truth")

    def _own(self, sets: RandomSet, names: tuple[str, ...] | None = None) -> RandomSet:
        """``sets`` over just this model's parameters, in the order of `names`."""
        names = names or self.names
        if not set(names) <= set(getattr(sets, "names", ())):
            raise ValueError(f"sets must be a RandomSet over {names}, not {sets!r}")
        return sets if sets.names == names else sets.project(*names)

"""What every model offers to the samplers, the studies and the command line."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from randset._checks import as_floats, as_positive
from randset._rows import shared_index
from randset._typing import Floats, Seed
from randset.data import Intervals, exact, rounded
from randset.montecarlo.streams import own_stream

if TYPE_CHECKING:
    import pandas as pd

    from randset.belief import RandomSet

#: The covariates of new observations: rows of a design, or columns by name.
NewRows: TypeAlias = "ArrayLike | pd.DataFrame | Mapping[str, ArrayLike] | None"
#: A prediction from sets with known masses rests on at least this many draws of the new noise.
PREDICTION_DRAWS = 10_000


class Model(ABC):
    """A structural equation X = G(parameters, U) with a known law for the noise U.

    A model of your own defines `names`, `simulate` and `predict`, and registers a sampler.

    Attributes
    ----------
    names : tuple of str
        The parameters, in the order of the sets' coordinates.
    """

    names: tuple[str, ...]
    #: The pandas index of the model's rows, if it was made from pandas objects.
    index: pd.Index | None = None

    @property
    def description(self) -> str:
        """What the parameters mean, whatever the design and the data are.

        `sample` marks its sets with this text, and `predict` refuses sets with another.
        """
        return type(self).__name__

    @abstractmethod
    def simulate(
        self, truth: Mapping[str, float], n: int | None = None, rng: Seed = None
    ) -> NDArray[Any]:
        """Draw outcomes from the model, before any rounding.

        Parameters
        ----------
        truth : dict
            Each parameter's value, by name.
        n : int, optional
            The number of observations, unless the model's design fixes it.
        rng : int or numpy.random.Generator, optional
            The source of the noise.

        Returns
        -------
        numpy.ndarray
            The outcomes, which `observe` turns into data.
        """

    @abstractmethod
    def predict(self, sets: RandomSet, X_new: NewRows = None, rng: Seed = None) -> RandomSet:
        """The random set of a new observation.

        Parameters
        ----------
        sets : RandomSet
            Sets over this model's parameters, such as `sample` gives.
        X_new : array_like, DataFrame or dict, optional
            What the model needs to know of the new observation, such as its covariates.
        rng : int or numpy.random.Generator, optional
            The source of the noise.

        Returns
        -------
        RandomSet
            Named ``y``, or ``y0``, ``y1``, ... for several observations. It is a Monte Carlo
            result even if ``sets`` is exact, since the new observation's noise is drawn.
        """

    def observe(self, outcomes: ArrayLike, resolution: float | None) -> Intervals | ArrayLike:
        """Turn the outcomes of `simulate` into data for `sample`.

        Parameters
        ----------
        outcomes : array_like
            Unrounded outcomes.
        resolution : float or None
            The step that they are rounded to. None leaves them exact.

        Returns
        -------
        Intervals or array_like
            The data. Counts and categories come back as they are.
        """
        if resolution is None:
            return exact(outcomes)
        step = as_positive(resolution, "resolution")
        return rounded(np.rint(as_floats(outcomes, "outcomes") / step) * step, step)

    def check_rows(self, data: object) -> None:
        """Refuse ``data`` whose rows are known not to be this model's. `sample` calls this."""
        shared_index({"the model": self, "the data": data})

    def for_simulation(self) -> Self:
        """The model without its tie to the outcomes that were really observed."""
        return self

    def _match_rows(self, **arguments: object) -> None:
        """Keep the pandas index of the constructor's ``arguments`` that go with the rows."""
        self.index = shared_index({"X": self, **arguments})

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
        source = sets.model
        if source not in (None, self.description):
            raise ValueError(
                f"the sets come from another model ({source}), so their parameters mean something "
                f"else in this one ({self.description}): use the model that they were sampled from"
            )
        return sets if sets.names == names else sets.project(*names)


def ready_for_noise(sets: RandomSet, rng: Seed) -> tuple[RandomSet, np.random.Generator]:
    """Sets that may each be given one draw of a new observation's noise, and its generator.

    One noise value cannot stand for all the mass of a set that was not itself drawn, so such sets
    are repeated.
    """
    generator = own_stream(rng, "predict", sets.weighting)
    repeated = sets.weighting.all_drawn(max(PREDICTION_DRAWS, len(sets)), generator)
    return (sets if repeated is None else sets.take(*repeated)), generator


def observe_as_they_are(self: Model, outcomes: ArrayLike, resolution: float | None) -> ArrayLike:
    """The outcomes as they are, since counts and categories have no rounding.

    Parameters
    ----------
    outcomes : array_like
        What `simulate` gave.
    resolution : None
        Any other value is refused.

    Returns
    -------
    array_like
        The same outcomes.
    """
    if resolution is not None:
        raise ValueError(f"resolution must be None for {type(self).__name__}, not {resolution!r}")
    return outcomes

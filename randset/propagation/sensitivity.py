"""How much each input adds to an output, seen by pinching it: holding it at less than it is."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from randset._checks import as_probability
from randset._typing import Floats, Seed
from randset.belief import RandomSet
from randset.belief.combination import checked_sources
from randset.belief.joining import distinct_names
from randset.montecarlo import Weights
from randset.propagation.outputs import FunctionLike, propagate, used_names
from randset.sets import from_boxes

if TYPE_CHECKING:
    import pandas as pd

#: Moments are taken with this much of each tail pulled in, where steps are too wide to give any.
_FAR = 1e-9
#: A sensitivity is a central difference over this share of the input's uncertainty.
_DIFFERENCE = 1e-3


def pinching(
    function: FunctionLike,
    *sources: RandomSet,
    assertion: str | None = None,
    level: float = 0.95,
    rng: Seed = 0,
    **options: Any,
) -> pd.DataFrame:
    """An uncertainty budget: what each input adds to the output's spread and to its don't-know.

    Parameters
    ----------
    function : str or callable
        As for `propagate`.
    *sources : RandomSet
        The inputs.
    assertion : str, optional
        A statement about the output, whose don't-know mass is to be shared out. By default it is
        the mean width of the output's sets, which is the area between its two CDFs.
    level : float
        The spread is the length of the outer interval of this level.
    rng : int or numpy.random.Generator, optional
        The source of random numbers, of which every run gets the same.
    **options
        Further arguments of `propagate`, which runs twice for each input.

    Returns
    -------
    pandas.DataFrame
        A row for each input, and a last one for the output. ``estimate`` and ``uncertainty`` are
        the mean and standard deviation when each set's mass is spread evenly over it.
        ``sensitivity`` is the function's slope at the estimates, and ``contribution`` its size
        times the uncertainty. ``spread`` is the output's spread once the input is held at its
        estimate, and ``dont_know`` its don't-know once the input's sets shrink to their middles.
        ``spread_share`` and ``dont_know_share`` are the parts that this removed. The output's row
        has the figures with nothing pinched.

    Examples
    --------
    >>> a = RandomSet.from_intervals([[0, 3]], name="a")
    >>> b = RandomSet.from_intervals([[0, 1]], name="b")
    >>> pinching("a + b", a, b)["dont_know_share"].to_dict()
    {'a': 0.75, 'b': 0.25, 'y': 1.0}
    """
    import pandas as pd

    given = [source.normalize() for source in checked_sources(sources, "pinching")]
    level, names = as_probability(level, "level"), used_names(function, distinct_names(given))
    seed, output = int(np.random.default_rng(rng).integers(2**63)), options.get("name", "y")
    if output in names:
        raise ValueError(f"an input is called {output!r}: give the output another name")
    # One input of a source can be pinched alone only if its sets are boxes.
    given = [
        source.derive(from_boxes(source.closures.box()))
        if len(set(source.names) & set(names)) > 1
        else source
        for source in given
    ]

    def measures(inputs: Sequence[RandomSet]) -> tuple[RandomSet, float, float]:
        result = propagate(function, *inputs, rng=seed, **options)
        low, high = result.outer_interval(output, level)
        if assertion is not None:
            return result, high - low, result.masses(assertion).dont_know
        return result, high - low, float(np.diff(_trimmed(result, output))[:, 0] @ result.weights)

    result, spread, dont_know = measures(given)
    owners = {name: k for k, source in enumerate(given) for name in source.names}
    table = pd.DataFrame(
        [_moments(given[owners[name]], name) for name in names] + [_moments(result, output)],
        pd.Index([*names, output], name="input"),
        ["estimate", "uncertainty"],
    )
    estimates, uncertainties = table.to_numpy()[:-1].T
    slopes = _slopes(function, names, estimates, uncertainties, options.get("vectorized"))
    table["sensitivity"] = [*slopes, 1.0]
    table["contribution"] = (table["sensitivity"] * table["uncertainty"]).abs()

    def pinched(name: str, values: Floats | float) -> list[RandomSet]:
        source = given[owners[name]]
        box = np.array(source.closures.box())
        box[:, source.names.index(name)] = np.reshape(values, (-1, 1))
        return [source.derive(from_boxes(box)) if each is source else each for each in given]

    middles = (_trimmed(given[owners[name]], name).mean(axis=1) for name in names)
    spreads = [measures(pinched(*pair))[1] for pair in zip(names, estimates, strict=True)]
    widths = [measures(pinched(*pair))[2] for pair in zip(names, middles, strict=True)]
    for column, values, whole in ("spread", spreads, spread), ("dont_know", widths, dont_know):
        table[column] = [*values, whole]
        shares = (0.0 if value == whole or not whole else 1 - value / whole for value in values)
        table[f"{column}_share"] = [*shares, 1.0]
    return table


def _trimmed(source: RandomSet, name: str) -> Floats:
    ends = source.bounds(name)
    weights = Weights.exact(source.weights)
    return ends.clip(
        weights.quantile(ends[:, 0], _FAR)[0], weights.quantile(ends[:, 1], 1 - _FAR)[0]
    )


def _moments(source: RandomSet, name: str) -> tuple[float, float]:
    """The mean and standard deviation of a point that is uniform on each set's interval."""
    ends = _trimmed(source, name)
    if not np.isfinite(ends).all():
        raise ValueError(f"{name} has unbounded sets, so it has no estimate: condition on a range")
    middles, widths = ends.mean(axis=1), ends[:, 1] - ends[:, 0]
    mean = float(source.weighting.mean(middles))
    return mean, float(np.sqrt(((middles - mean) ** 2 + widths**2 / 12) @ source.weights))


def _slopes(
    function: FunctionLike,
    names: Sequence[str],
    at: Floats,
    scales: Floats,
    vectorized: bool | None,
) -> Floats:
    steps = np.maximum(_DIFFERENCE * scales, np.abs(at) * np.sqrt(np.finfo(float).eps))
    steps = np.diag(np.where(steps > 0, steps, np.sqrt(np.finfo(float).eps)))
    points = np.vstack([at + steps, at - steps])
    source = RandomSet.from_boxes(np.stack([points, points], axis=-1), names=names)
    values = propagate(function, source, vectorized=vectorized).closures.box()[:, 0, 0]
    above, below = np.split(values, 2)
    return (above - below) / np.diag(points[: len(at)] - points[len(at) :])

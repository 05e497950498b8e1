"""Where values lie in a continuous model's own distribution, as normal scores."""

from __future__ import annotations

import numpy as np
import scipy

from randset._typing import Floats
from randset.models.family import Family
from randset.models.linear import Linear
from randset.models.nonlinear import Nonlinear

#: The models whose observations are independent, each with a known distribution function.
Continuous = Linear | Nonlinear | Family


def locations(model: Continuous, points: Floats, rows: int) -> Floats:
    """Each row's location at each of ``points``, on the equation's scale. A family's are zero."""
    if isinstance(model, Linear):
        return points[:, : len(model.columns)] @ model.design(rows).T
    if isinstance(model, Nonlinear):
        return model.function(points[:, : len(model.start)], model.rows)
    return np.zeros((len(points), rows))


def normal_scores(model: Continuous, points: Floats, values: Floats) -> Floats:
    """Φ⁻¹(F(value)) for ``values`` (points, rows), accurate in both tails."""
    with np.errstate(all="ignore"):
        if isinstance(model, Family):
            logits = model.logits(values, dict(zip(model.names, points.T[..., None], strict=True)))
            below, above = scipy.special.expit([logits, -logits])
        else:
            scales = model.scale
            if scales is None:
                own = points[:, -len(model.scales) :]
                scales = own if model.groups is None else own[:, model.groups]
            noise = (model.transformed(values) - locations(model, points, values.shape[1])) / scales
            below, above = model.law.distribution.cdf(noise), model.law.distribution.sf(noise)
    scores = np.where(below < above, scipy.special.ndtri(below), -scipy.special.ndtri(above))
    return np.where(np.isinf(values), values, scores)

"""Sources like a given one, whose data are simulated from its model."""

from __future__ import annotations

import numpy as np

from randset._typing import Floats
from randset.data import Intervals
from randset.models import Binomial, Linear, Poisson
from randset.models.recording import Recording
from randset.samplers.evidence.sources import Source

#: Each simulated data set has a row for each observation.
MAX_OBSERVATIONS = 100_000


class Replicator:
    """``model`` is the source's own, with a row for each observation that the data count."""

    def __init__(self, source: Source) -> None:
        self.source, self.model, data = source, source.model.for_simulation(), source.data
        self.recording: Recording | None = None
        self._size = 1 if isinstance(self.model, Binomial | Poisson) else len(data)
        if isinstance(data, Intervals):
            if data.counts.sum() > MAX_OBSERVATIONS:
                raise ValueError(f"at most {MAX_OBSERVATIONS:,} observations can be simulated")
            self.recording = Recording(data)
            self._size = len(self.recording.rows)
            if isinstance(self.model, Linear) and (data.counts != 1).any():
                fields = source.record()
                fields |= {key: fields[key][self.recording.rows] for key in ("X", "scales")}
                self.model = source.from_record(fields)[0]

    def ends(self, points: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """The ends of a data set of intervals from each of ``points``."""
        assert self.recording is not None
        return self.recording.record(self._outcomes(points, rng), rng)

    def with_ends(self, lower: Floats, upper: Floats) -> Source:
        assert self.recording is not None
        return self._with_data(self.recording.data(lower, upper))

    def sources(self, points: Floats, rng: np.random.Generator) -> list[Source]:
        """One from each of ``points``. Those with equal data are one object."""
        if self.recording is not None:
            return [self.with_ends(*ends) for ends in zip(*self.ends(points, rng), strict=True)]
        distinct, places = np.unique(self._outcomes(points, rng), axis=0, return_inverse=True)
        made = [self._with_data(outcomes) for outcomes in distinct]
        return [made[place] for place in places.ravel()]

    def _outcomes(self, points: Floats, rng: np.random.Generator) -> Floats:
        truths = (dict(zip(self.model.names, point, strict=True)) for point in points.tolist())
        return np.array([self.model.simulate(truth, self._size, rng) for truth in truths])

    def _with_data(self, data: object) -> Source:
        source = self.source
        return type(source)(self.model, data, source.sampler).named(source.names)

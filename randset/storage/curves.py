"""The records of `RandomCurves`, in format version 2."""

from __future__ import annotations

import numpy as np

from randset.curves import RandomCurves
from randset.curves.bands import Bands, SeededBands, StepBands, StoredBands
from randset.curves.interpolation import InterpolatedBands
from randset.curves.observations import Observations
from randset.montecarlo import Weights
from randset.storage.codec import FLOATS, INTS, NUMBER, Codec, array, of_type, several

_OBSERVED = {"observations": of_type(Observations)}

CODECS = {
    "random_curves": Codec(
        RandomCurves,
        {"bands": of_type(Bands), "weights": of_type(Weights)},
        RandomCurves,
        lambda curves: {"bands": curves.bands, "weights": curves.weighting},
    ),
    "observations": Codec(
        Observations, {"lower": FLOATS, "upper": FLOATS, "counts": INTS, "support": several(NUMBER)}
    ),
    "seeded_bands": Codec(SeededBands, _OBSERVED | {"seeds": array(np.uint64)}),
    "stored_bands": Codec(StoredBands, _OBSERVED | {"marks": array(np.uint64), "heights": FLOATS}),
    "interpolated_bands": Codec(InterpolatedBands, {"bands": of_type(StepBands)}),
}

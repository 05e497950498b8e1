import numpy as np

from randset._typing import Bools, Floats

def log_vertex_rates(
    normals: Floats,
    rates: Floats,
    counts: Floats,
    exact: Bools,
    lean: Floats,
    rng: np.random.Generator,
) -> tuple[Floats, int]: ...

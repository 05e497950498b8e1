import numpy as np
from numpy.typing import NDArray

from randset._typing import Floats, Ints

def from_seeds(
    parents: Ints,
    failures: Floats,
    at_risk: Floats,
    seeds: NDArray[np.uint64],
    mirrored: bool,
    floor_nodes: Ints,
    floor: Floats,
    ceiling_nodes: Ints,
    ceiling: Floats,
) -> None: ...
def run_chain(
    groups: Ints,
    rights: int,
    ceiling: Floats,
    sweeps: int,
    capsule: object,
    marks: NDArray[np.uint64],
    heights: Floats,
) -> None: ...
def from_steps(
    marks: NDArray[np.uint64],
    heights: Floats,
    starts: Ints,
    rights: int,
    floor_rows: Ints,
    floor: Floats,
    ceiling_rows: Ints,
    ceiling: Floats,
) -> None: ...
def tighten(times: Floats, floor: Floats, ceiling: Floats) -> None: ...

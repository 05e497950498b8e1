from typing import Any

import numpy as np
from numpy.typing import NDArray

from randset._typing import Floats

def findings(
    arrays: tuple[Any, ...],
    tables: tuple[Any, ...],
    inside: int,
    outside: int,
    tolerance: float,
    effort: int,
) -> NDArray[np.int8]: ...
def bounds(
    arrays: tuple[Any, ...],
    tables: tuple[Any, ...],
    step: int,
    condition: int,
    tolerance: float,
    effort: int,
) -> tuple[Floats, Floats]: ...
def cover(
    arrays: tuple[Any, ...],
    tables: tuple[Any, ...],
    steps: NDArray[np.intc],
    condition: int,
    boxes: Floats,
    tolerance: float,
    most: int,
) -> tuple[NDArray[np.int64], Floats] | None: ...
def region(arrays: tuple[Any, ...], edges: Floats, ring_edges: int) -> NDArray[np.int8]: ...

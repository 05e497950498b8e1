from typing import Any

import numpy as np

from randset._typing import Floats, Ints

class Chain:
    def __init__(self, problem: Any, rng: np.random.Generator) -> None: ...
    def warm_up(self, sweeps: int) -> None: ...
    def draw(self, sweeps: int) -> tuple[Floats, Ints, Floats, Floats]: ...

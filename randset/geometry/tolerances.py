"""The tolerances that several modules share, each with its reason.

All but the last two stand for rounding error. None is a margin: a set is never shrunk by one.
"""

import numpy as np

EPSILON = float(np.finfo(float).eps)
#: A gap below this share of the local coordinates that went into it is rounding: the sets touch.
TOUCHING = 4 * EPSILON
#: What a short chain of operations, such as a map and then a cut, can do to a coordinate.
DRIFT = 32 * EPSILON
#: A sum below this share of its terms has cancelled, and is zero.
CANCELLED = 1e-13
#: A vertex that a sampler or a linear program found is good to this share of its set's size.
VERTEX_ROUNDING = 1e-12
#: The simplex walk does not resolve features below this share of a polyhedron's size.
RESOLUTION = 1e-11
#: Searches refine a bound to this share of its spread over the set, unless they are told otherwise.
TOLERANCE = 1e-9
#: Close enough for what only picks the sets that are then examined exactly, or only encloses.
ROUGH = 1e-6

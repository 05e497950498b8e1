"""Compiled kernels, built from ``csrc/`` once for each set of vector instructions."""

import os
from typing import NamedTuple

from randset._native import cpu

_FOLDER = os.path.dirname(__file__)


class VectorPaths(NamedTuple):
    """The vector instructions that are in use, and those that could be, fastest first."""

    in_use: str
    available: tuple[str, ...]


def vector_paths() -> VectorPaths:
    """Which vector instructions the compiled kernels use.

    The fastest are chosen when randset is imported, unless the environment variable
    ``RANDSET_VECTOR`` is ``avx512``, ``avx2`` or ``baseline``. Each path rounds in its own way, so
    a seed gives the same draws only on the same path.

    Returns
    -------
    VectorPaths
        The name of the path `in_use`, and the names of all that are `available` on this machine.

    Examples
    --------
    >>> vector_paths().available[-1]
    'baseline'
    """
    return _PATHS


def _choose(wanted: str | None, runnable: tuple[str, ...]) -> VectorPaths:
    built = tuple(path for path in runnable if os.path.isdir(os.path.join(_FOLDER, path)))
    if wanted and wanted not in built:
        known = wanted in ("avx512", "avx2")
        fault = "which this machine cannot run" if known else "which is not a vector path"
        raise ValueError(f"RANDSET_VECTOR is {wanted!r}, {fault}: use {' or '.join(built)}")
    return VectorPaths(wanted or built[0], built)


_PATHS = _choose(os.environ.get("RANDSET_VECTOR"), cpu.vector_paths())
__path__.insert(0, os.path.join(_FOLDER, _PATHS.in_use))

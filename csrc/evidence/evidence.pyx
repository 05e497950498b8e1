"""The binding of the sum over tight rows (see vertex_rate.h)."""

from cpython.pycapsule cimport PyCapsule_GetPointer
from libc.stdint cimport int64_t, uint8_t

from common.status cimport check

import numpy as np


cdef extern from "evidence/vertex_rate.h" nogil:
    ctypedef struct bitgen_t:
        pass
    ctypedef struct RatedRows:
        int64_t points, dim, cells
        const double *normals
        const double *rates
        const double *counts
        const uint8_t *exact
        const double *lean
    int64_t c_log_vertex_rates "log_vertex_rates"(const RatedRows *, bitgen_t *, double *)


def log_vertex_rates(const double[:, :, ::1] normals, const double[:, ::1] rates,
                     const double[::1] counts, const uint8_t[::1] exact,
                     const double[::1] lean, rng):
    """An estimate of log J at each point, and the rank of the exact values' rows."""
    cdef RatedRows rows
    rows.points, rows.dim, rows.cells = normals.shape[0], normals.shape[1], counts.shape[0]
    if not (normals.size and rates.shape[0] == rows.points and exact.shape[0] == rows.cells
            and lean.shape[0] == rows.dim and normals.shape[2] == rates.shape[1] == 2 * rows.cells):
        raise ValueError("the rows' arrays do not fit each other")
    rows.normals, rows.rates, rows.counts, rows.exact = &normals[0, 0, 0], &rates[0, 0], &counts[0], &exact[0]
    rows.lean = &lean[0]
    cdef bitgen_t *stream = <bitgen_t *>PyCapsule_GetPointer(rng.bit_generator.capsule, "BitGenerator")
    result = np.empty(rows.points)
    cdef double[::1] logs = result
    cdef int64_t rank
    with nogil:
        rank = c_log_vertex_rates(&rows, stream, &logs[0])
    check(rank)
    return result, rank

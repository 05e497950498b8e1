"""Sums of minors, for a stack of matrices that are each stored as (columns, rows)."""

import numpy as np

from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int64_t

cdef extern from "minors/minors.h" nogil:
    int64_t minors_workspace(int64_t n, int64_t p)
    double log_minor_sum(const double *columns, int64_t n, int64_t p, double *work)
    void log_minor_estimates(const double *columns, int64_t n, int64_t p, const double *uniforms,
                             int64_t repeats, double *work, double *out)
    int64_t null_basis_workspace(int64_t n, int64_t p, int64_t above)
    double null_basis(const double *bands, int64_t width, int64_t below, const double *border,
                      int64_t n, int64_t p, double *work, double *basis)


def log_sums(const double[:, :, ::1] columns):
    cdef int64_t i, j, stop, p = columns.shape[1], n = columns.shape[2]
    cdef int64_t stride = 4096 if p <= 2 else 16  # matrices between checks for Ctrl-C
    if not 0 < p <= n:
        raise ValueError("columns needs at least as many rows as columns")
    cdef double[::1] work = np.empty(minors_workspace(n, p)), out = np.empty(columns.shape[0])
    for i in range(0, len(out), stride):
        stop = min(i + stride, len(out))
        with nogil:
            for j in range(i, stop):
                out[j] = log_minor_sum(&columns[j, 0, 0], n, p, &work[0])
        PyErr_CheckSignals()
    return out.base


def log_estimates(const double[:, :, ::1] columns, const double[:, :, ::1] uniforms):
    cdef int64_t i, p = columns.shape[1], n = columns.shape[2], repeats = uniforms.shape[1]
    if not (0 < p <= n and repeats) or (len(uniforms), uniforms.shape[2]) != (len(columns), p):
        raise ValueError("columns and uniforms do not match")
    cdef double[::1] work = np.empty(minors_workspace(n, p))
    cdef double[:, ::1] out = np.empty((columns.shape[0], repeats))
    for i in range(columns.shape[0]):
        with nogil:
            log_minor_estimates(&columns[i, 0, 0], n, p, &uniforms[i, 0, 0], repeats, &work[0],
                                &out[i, 0])
        PyErr_CheckSignals()
    return out.base


def null_bases(const double[:, :, ::1] bands, int64_t below, const double[:, :, ::1] border):
    cdef int64_t i, width = bands.shape[1], p = border.shape[1], n = bands.shape[2]
    if not (n and 0 <= below < width) or (len(border), border.shape[2]) != (len(bands), n):
        raise ValueError("bands and border do not match")
    cdef double[::1] work = np.empty(null_basis_workspace(n, p, width - 1 - below))
    cdef double[::1] factors = np.empty(bands.shape[0])
    cdef double[:, :, ::1] bases = np.empty((bands.shape[0], p, n))
    for i in range(bands.shape[0]):
        with nogil:
            factors[i] = null_basis(&bands[i, 0, 0], width, below, &border[i, 0, 0], n, p, &work[0],
                                    &bases[i, 0, 0])
        PyErr_CheckSignals()
    return factors.base, bases.base

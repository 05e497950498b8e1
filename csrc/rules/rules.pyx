"""Bindings for the selection rules' kernels."""

from libc.stdint cimport int64_t

import numpy as np


cdef extern from "Python.h":
    int PyErr_CheckSignals()

cdef extern from "rules/dispersion.h":
    enum:
        DISPERSION_NO_MEMORY
        DISPERSION_STUCK
    int c_dispersion_weights "dispersion_weights"(
        const double *points, int64_t dim, const int64_t *starts, int64_t sets,
        double *weights, int (*stop)() noexcept nogil, int64_t *reached) except -1 nogil


cdef int interrupted() noexcept with gil:
    return PyErr_CheckSignals()  # leaves its exception set, for the kernel's -1 to raise


def dispersion_weights(const double[:, ::1] points, const int64_t[::1] starts):
    """D-optimal weights on each run ``starts[i]:starts[i + 1]`` of finite points."""
    cdef int64_t sets = starts.shape[0] - 1, reached = 0
    cdef int status
    if sets < 0 or starts[0] or starts[sets] != points.shape[0] or (np.diff(starts) < 0).any():
        raise ValueError("starts must rise from 0 to the number of points")
    result = np.empty(points.shape[0])
    cdef double[::1] weights = result
    if points.shape[0]:
        with nogil:
            status = c_dispersion_weights(
                &points[0, 0], points.shape[1], &starts[0], sets, &weights[0], interrupted, &reached)
        if status == DISPERSION_NO_MEMORY:
            raise MemoryError(f"no memory for the D-optimal weights of set {reached}")
        if status == DISPERSION_STUCK:
            raise FloatingPointError(f"the D-optimal weights of set {reached} did not converge")
    return result

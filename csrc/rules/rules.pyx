"""Bindings for the selection rules' kernels."""

from libc.stdint cimport int64_t

from common.status cimport Poll, check, poll

import numpy as np


cdef extern from "rules/dispersion.h":
    int c_dispersion_weights "dispersion_weights"(
        const double *points, int64_t dim, const int64_t *starts, int64_t sets,
        double *weights, Poll poll, int64_t *reached) nogil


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
                &points[0, 0], points.shape[1], &starts[0], sets, &weights[0], poll, &reached)
        check(status, "the D-optimal weights of set {} did not converge", reached)
    return result

"""Bindings for Dempster's rule on many sources of intervals. sweep.h explains the terms."""

from libc.stdint cimport int64_t

from common.status cimport check

import numpy as np


cdef extern from "intervals/sweep.h" nogil:
    ctypedef struct CSource "Source":
        int64_t sets, places
        const double *masses
        const int64_t *first
        const int64_t *last
        const int64_t *by_last

    int intervals_weigh(const CSource *, double *, int64_t *)
    int intervals_choose(
        const CSource *, const double *, int64_t, int64_t, const int64_t *, const double *,
        int64_t, int64_t *, double *)


cdef class Source:
    """Sets with positive ``masses``, sorted by the ``first`` of the places that they hold."""

    cdef CSource source
    cdef const double[::1] masses
    cdef const int64_t[::1] first, last, by_last

    def __cinit__(self, masses, first, last, int64_t places):
        by_last = np.argsort(last)
        if not (
            0 < len(masses) == len(first) == len(last)
            and 0 <= first[0] and (np.diff(first) >= 0).all() and (first <= last).all()
            and (np.diff(last[by_last], append=places) > 0).all()
        ):
            raise ValueError("the sets must be in order, and each must end at a place of its own")
        self.masses, self.first, self.last, self.by_last = masses, first, last, by_last
        self.source.sets, self.source.places = len(masses), places
        self.source.masses, self.source.by_last = &self.masses[0], &self.by_last[0]
        self.source.first, self.source.last = &self.first[0], &self.last[0]

    def weigh(self, double[::1] log_steps, int64_t[::1] zero_steps):
        cdef int status
        if not log_steps.shape[0] == zero_steps.shape[0] == self.source.places + 1:
            raise ValueError("the steps need one more entry than there are places")
        with nogil:
            status = intervals_weigh(&self.source, &log_steps[0], &zero_steps[0])
        check(status)

    def choose(
        self, const double[::1] before, int64_t start, int64_t stop, const int64_t[::1] places,
        const double[::1] uniforms,
    ):
        cdef int status
        cdef int64_t draws = places.shape[0]
        if before.shape[0] != self.source.places + 1 or not 0 < draws == uniforms.shape[0]:
            raise ValueError("the probabilities or the uniform numbers do not fit the places")
        if not 0 <= start < stop <= self.source.places:
            raise ValueError("start and stop must be places")
        chosen, chances = np.zeros(draws, np.int64), np.zeros(self.source.sets)
        cdef int64_t[::1] sets = chosen
        cdef double[::1] shares = chances
        with nogil:
            status = intervals_choose(
                &self.source, &before[0], start, stop, &places[0], &uniforms[0], draws, &sets[0],
                &shares[0])
        check(status)
        return chosen, chances

"""Bindings of the mixed model's chain. `randset.samplers.mixed` shapes the arrays."""

cimport numpy as cnp
from cpython.pycapsule cimport PyCapsule_GetPointer
from libc.stdint cimport int64_t
from libc.string cimport memcpy
from numpy.random cimport bitgen_t

from common.status cimport check as check_status

import numpy as np

cnp.import_array()

cdef extern from "mixed/chain.h" nogil:
    ctypedef struct MixedProblem:
        int64_t observations
        int fixed, factors, nests, ridges
        const double *design
        const double *lower
        const double *upper
        const double *width
        const double *thickness
        const double *loadings
        const int64_t *labels
        const int64_t *levels
        const int64_t *nesting
        const int64_t *shifts
        const double *shift_directions
        const double *ridge_steps
        int64_t ridge_length
        double known_tau, floor_weight, largest_tau
    ctypedef struct Output:
        int64_t rows
        double *normals
        double *slacks
    ctypedef struct CChain "Chain":
        int dim
        Output output

    int mixed_start(CChain *, const MixedProblem *, bitgen_t *)
    void mixed_free(CChain *)
    int mixed_warm_up(CChain *, int64_t)
    int mixed_draw(CChain *, int64_t, double *, int64_t *)


cdef check(int status):
    check_status(
        status,
        "data span more orders of magnitude than floats resolve in a mixed model: "
        "give a missing bound as infinity, not as a huge number, and tied values as rounded")


cdef class Chain:
    cdef CChain chain
    cdef list held  # what the C chain points into

    cdef void *hold(self, array, dtype) except NULL:
        cdef cnp.ndarray kept = np.ascontiguousarray(array, dtype=dtype)
        self.held.append(kept)
        return cnp.PyArray_DATA(kept)

    def __cinit__(self, problem, rng):
        self.held = [rng]
        cdef MixedProblem p
        p.fixed, p.observations = problem.design.shape
        p.factors, p.nests = len(problem.levels), len(problem.nesting)
        p.design = <double *>self.hold(problem.design, float)
        p.lower = <double *>self.hold(problem.lower, float)
        p.upper = <double *>self.hold(problem.upper, float)
        p.width = <double *>self.hold(problem.width, float)
        p.thickness = <double *>self.hold(problem.thickness, float)
        p.loadings = <double *>self.hold(problem.loadings, float)
        p.known_tau = problem.known_tau
        p.labels = <int64_t *>self.hold(problem.labels, np.int64)
        p.levels = <int64_t *>self.hold(problem.levels, np.int64)
        p.nesting = <int64_t *>self.hold(problem.nesting, np.int64)
        p.shifts = <int64_t *>self.hold([len(each) for each in problem.shifts], np.int64)
        p.shift_directions = <double *>self.hold(np.concatenate(problem.shifts), float)
        p.ridges, p.ridge_length = problem.ridges.shape
        p.ridge_steps = <double *>self.hold(problem.ridges, float)
        p.floor_weight, p.largest_tau = problem.floor_weight, problem.largest_tau
        cdef void *bits = PyCapsule_GetPointer(rng.bit_generator.capsule, "BitGenerator")
        check(mixed_start(&self.chain, &p, <bitgen_t *>bits))

    def __dealloc__(self):
        mixed_free(&self.chain)

    def warm_up(self, int64_t sweeps):
        cdef int status
        with nogil:
            status = mixed_warm_up(&self.chain, sweeps)
        check(status)

    def draw(self, int64_t sweeps):
        cdef int status, dim = self.chain.dim
        cdef cnp.ndarray origins = np.empty((sweeps, dim)), starts = np.zeros(sweeps + 1, np.int64)
        cdef double *places = <double *>cnp.PyArray_DATA(origins)
        cdef int64_t *ends = <int64_t *>cnp.PyArray_DATA(starts) + 1
        with nogil:
            status = mixed_draw(&self.chain, sweeps, places, ends)
        check(status)
        cdef int64_t rows = self.chain.output.rows
        cdef cnp.ndarray normals = np.empty((rows, dim)), slacks = np.empty(rows)
        if rows:
            memcpy(cnp.PyArray_DATA(normals), self.chain.output.normals, rows * dim * sizeof(double))
            memcpy(cnp.PyArray_DATA(slacks), self.chain.output.slacks, rows * sizeof(double))
        return origins, starts, normals, slacks

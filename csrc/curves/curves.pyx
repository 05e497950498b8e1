"""Bands of distribution functions. Callers pass contiguous, checked arrays (see curves.h)."""

from cpython.pycapsule cimport PyCapsule_GetPointer
from libc.stdint cimport int64_t, uint64_t

from common.status cimport check

cdef extern from "curves/curves.h" nogil:
    ctypedef struct bitgen_t:
        pass
    ctypedef struct Wanted:
        int64_t count
        const int64_t *rows
        double *heights
    ctypedef struct HazardTree:
        int64_t nodes
        const int64_t *parents
        const double *failures
        const double *at_risk
    ctypedef struct IntervalOrder:
        int64_t groups, lefts, rights
        const int64_t *counts
        const int64_t *left
        const int64_t *right
        const int64_t *before
        const int64_t *after
    ctypedef struct Steps:
        int64_t draws, words, rights
        uint64_t *marks
        double *heights
    int hazard_heights(HazardTree, const uint64_t *, int64_t, int, Wanted, Wanted)
    int chain_draw(IntervalOrder, double *, int64_t, bitgen_t *, Steps)
    void step_heights(Steps, const int64_t *, Wanted, Wanted)
    int taut_strings(const double *, int64_t, int64_t, double *, const double *)


cdef Wanted wanted(const int64_t[::1] rows, double[:, ::1] heights):
    return Wanted(rows.shape[0], &rows[0], &heights[0, 0])


def from_seeds(const int64_t[::1] parents, const double[::1] failures, const double[::1] at_risk,
               const uint64_t[::1] seeds, bint mirrored, floor_nodes, floor, ceiling_nodes, ceiling):
    cdef HazardTree tree = HazardTree(parents.shape[0], &parents[0], &failures[0], &at_risk[0])
    cdef Wanted low = wanted(floor_nodes, floor), high = wanted(ceiling_nodes, ceiling)
    with nogil:
        status = hazard_heights(tree, &seeds[0], seeds.shape[0], mirrored, low, high)
    check(status)


def run_chain(const int64_t[:, ::1] groups, int64_t rights, double[::1] ceiling, int64_t sweeps,
              capsule, uint64_t[:, ::1] marks, double[::1] heights):
    cdef IntervalOrder order = IntervalOrder(
        groups.shape[1], ceiling.shape[0] - 1, rights,
        &groups[0, 0], &groups[1, 0], &groups[2, 0], &groups[3, 0], &groups[4, 0],
    )
    cdef Steps out = Steps(marks.shape[0], marks.shape[1], rights, &marks[0, 0], &heights[0])
    cdef bitgen_t *rng = <bitgen_t *>PyCapsule_GetPointer(capsule, "BitGenerator")
    with nogil:
        status = chain_draw(order, &ceiling[0], sweeps, rng, out)
    check(status)


def from_steps(const uint64_t[:, ::1] marks, const double[::1] heights, const int64_t[::1] starts,
               int64_t rights, floor_rows, floor, ceiling_rows, ceiling):
    cdef Steps steps = Steps(
        marks.shape[0], marks.shape[1], rights, <uint64_t *>&marks[0, 0], <double *>&heights[0]
    )
    cdef Wanted low = wanted(floor_rows, floor), high = wanted(ceiling_rows, ceiling)
    with nogil:
        step_heights(steps, &starts[0], low, high)


def tighten(const double[::1] times, double[:, ::1] floor, const double[:, ::1] ceiling):
    with nogil:
        status = taut_strings(&times[0], floor.shape[0], floor.shape[1], &floor[0, 0], &ceiling[0, 0])
    check(status)

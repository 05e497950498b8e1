"""Dempster's simplex sets. Callers pass contiguous, non-empty, checked arrays (see ratios.h)."""

from cpython.pycapsule cimport PyCapsule_GetPointer
from libc.stdint cimport int64_t

from common.status cimport check

cdef extern from "counts/ratios.h" nogil:
    ctypedef struct bitgen_t:
        pass
    ctypedef struct RatioSets:
        int64_t count, size
        double *origins
        double *scales
        int64_t *parents
        int64_t *seeds
    int ratios_draw(RatioSets, const double *, bitgen_t *)
    void ratios_excess(RatioSets, int64_t, int64_t, double *)
    void ratios_tightest(RatioSets, double *)
    int ratios_box(RatioSets, double *)
    int ratios_support(RatioSets, const double *, int64_t, int64_t, int, double *)


cdef void *address(array) except NULL:
    return <void *><size_t>array.ctypes.data


cdef RatioSets view(pieces) except *:
    cdef RatioSets sets
    sets.count, sets.size = pieces.origins.shape
    sets.origins, sets.scales = <double *>address(pieces.origins), <double *>address(pieces.scales)
    sets.parents, sets.seeds = <int64_t *>address(pieces.parents), <int64_t *>address(pieces.seeds)
    return sets


def draw(pieces, counts, capsule):
    cdef RatioSets sets = view(pieces)
    cdef double *seen = <double *>address(counts)
    cdef bitgen_t *rng = <bitgen_t *>PyCapsule_GetPointer(capsule, "BitGenerator")
    with nogil:
        status = ratios_draw(sets, seen, rng)
    check(status)


def excess(pieces, out):
    cdef RatioSets sets = view(pieces)
    cdef double *result = <double *>address(out)
    cdef int64_t i
    with nogil:
        for i in range(sets.count):
            ratios_excess(sets, i, sets.size, result + i * sets.size * sets.size)


def tightest(pieces, out):
    cdef RatioSets sets = view(pieces)
    cdef double *result = <double *>address(out)
    with nogil:
        ratios_tightest(sets, result)


def box(pieces, out):
    cdef RatioSets sets = view(pieces)
    cdef double *result = <double *>address(out)
    with nogil:
        status = ratios_box(sets, result)
    check(status)


def support(pieces, directions, bint in_logs, out):
    cdef RatioSets sets = view(pieces)
    cdef double *along = <double *>address(directions)
    cdef double *result = <double *>address(out)
    cdef int64_t queries = out.shape[1]
    cdef int64_t step = queries * sets.size if directions.ndim == 3 else 0
    with nogil:
        status = ratios_support(sets, along, queries, step, in_logs, result)
    check(status)

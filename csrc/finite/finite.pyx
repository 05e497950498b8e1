"""Weighted subsets of a finite frame, as rows of 64-bit words."""

from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy, memset

from common.status cimport INTERRUPTED, TOO_LARGE, Poll, Status, check, poll

cimport numpy as cnp
import numpy as np

cnp.import_array()


cdef extern from "finite/subsets.h" nogil:
    ctypedef enum Operation:
        pass
    ctypedef struct Subsets:
        int64_t count, words
        const uint64_t *bits
        const double *weights
    ctypedef struct Tally:
        int64_t words, limit, count
        bint logarithmic
        uint64_t *bits
        double *weights

    # `except INTERRUPTED` passes on the exception that a signal handler left behind.
    Status tally_rows(Tally *, Subsets, Poll) except INTERRUPTED
    Status tally_pairs(Tally *, Subsets, Subsets, Operation, Poll) except INTERRUPTED
    void tally_free(Tally *)
    Status table_pairs(double *, Subsets, Subsets, Operation, Poll) except INTERRUPTED
    Status table_intersections(
        double *, const double *, const double *, int64_t, double *, Poll
    ) except INTERRUPTED
    Status superset_sums(Subsets, double *, bint, Poll) except INTERRUPTED
    Status jaccard_form(Subsets, double *, Poll) except INTERRUPTED


cdef void *start(cnp.ndarray array, int kind, int dimensions) except NULL:
    if (cnp.PyArray_TYPE(array), array.ndim) != (kind, dimensions):
        raise TypeError("an array has the wrong type or shape")
    if not cnp.PyArray_ISCARRAY_RO(array):
        raise TypeError("an array is not contiguous")
    return cnp.PyArray_DATA(array)


cdef double *floats(array) except NULL:
    return <double *>start(array, cnp.NPY_FLOAT64, 1)


cdef Subsets subsets(sets) except *:
    """A view of `sets.bits` and `sets.weights`."""
    cdef Subsets view
    view.bits = <uint64_t *>start(sets.bits, cnp.NPY_UINT64, 2)
    view.weights = floats(sets.weights)
    view.count, view.words = sets.bits.shape
    if len(sets.weights) != view.count or not view.words:
        raise ValueError("each set needs one weight and at least one word")
    return view


def tally(a, b, int operation, int64_t limit, bint logarithmic):
    """The distinct sets of `a`, or of its pairs with `b`; None if there are more than `limit`."""
    cdef Subsets first = subsets(a), second = first if b is None else subsets(b)
    cdef bint paired = b is not None
    cdef Tally found
    cdef Status status
    if first.words != second.words:
        raise ValueError("the sets have different frames")
    memset(&found, 0, sizeof(found))
    found.words, found.limit, found.logarithmic = first.words, limit, logarithmic
    try:
        with nogil:
            if paired:
                status = tally_pairs(&found, first, second, <Operation>operation, poll)
            else:
                status = tally_rows(&found, first, poll)
        if status == TOO_LARGE:
            return None
        check(status)
        bits, weights = np.empty((found.count, found.words), np.uint64), np.empty(found.count)
        if found.count:
            memcpy(start(bits, cnp.NPY_UINT64, 2), found.bits, bits.nbytes)
            memcpy(floats(weights), found.weights, weights.nbytes)
        return bits, weights
    finally:
        tally_free(&found)


def pair_table(a, b, int operation):
    """The summed weight of each subset of a frame of `a.size` elements, over all pairs."""
    cdef Subsets first = subsets(a), second = subsets(b)
    table = np.zeros(1 << a.size)
    cdef double *out = floats(table)
    with nogil:
        table_pairs(out, first, second, <Operation>operation, poll)
    return table


def intersect_tables(a, b):
    """As `pair_table` for intersections, from two such tables."""
    cdef int64_t length = len(a)
    table, scratch = np.zeros(length), np.empty(length)
    cdef double *first = floats(a)
    cdef double *second = floats(b)
    cdef double *out = floats(table)
    cdef double *room = floats(scratch)
    with nogil:
        table_intersections(out, first, second, length, room, poll)
    return table


def sum_supersets(family, bint inverse):
    """For each set, the sum of its supersets' weights, or the inverse. Supersets come first."""
    cdef Subsets view = subsets(family)
    sums = np.empty(view.count)
    cdef double *out = floats(sums)
    with nogil:
        superset_sums(view, out, inverse, poll)
    return sums


def jaccard(sets):
    """The quadratic form of the weights in the distinct sets' Jaccard similarities."""
    cdef Subsets view = subsets(sets)
    cdef double total
    with nogil:
        jaccard_form(view, &total, poll)
    return total

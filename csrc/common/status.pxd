"""The one place where a kernel's status becomes an exception."""

from libc.stdint cimport int64_t

cdef extern from "common/status.h" nogil:
    ctypedef enum Status:
        FINISHED, OUT_OF_MEMORY, LOST_PRECISION, TOO_LARGE, INTERRUPTED
    ctypedef int (*Poll)() noexcept nogil

cdef extern from "Python.h":
    int PyErr_CheckSignals() noexcept


cdef inline int poll() noexcept with gil:
    # The signal handler's exception stays pending until `check` passes it on.
    return PyErr_CheckSignals()


cdef inline int check(int64_t status, str imprecise="precision was lost", int64_t at=0) except -1:
    """Raise for a failure. `at` is the set where it happened, and fills any {} in `imprecise`."""
    if status == OUT_OF_MEMORY:
        raise MemoryError("the sets, or the work on them, do not fit in memory")
    if status == LOST_PRECISION:
        raise ValueError(imprecise.format(at))
    if status == TOO_LARGE:
        raise OverflowError(at)
    return -1 if status == INTERRUPTED else 0

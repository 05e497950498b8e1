/* How a kernel ends. `check` in status.pxd turns a failure into an exception. */
#ifndef RANDSET_STATUS_H
#define RANDSET_STATUS_H

/* Failures are negative, so a function may return either a count or one of them. */
typedef enum {
    FINISHED = 0,
    OUT_OF_MEMORY = -1,
    LOST_PRECISION = -2, /* floats cannot resolve the problem, or an iteration does not settle */
    TOO_LARGE = -3,      /* the result would pass the caller's limit */
    INTERRUPTED = -4
} Status;

/* Long loops call this every few milliseconds. It is not zero if the user has pressed Ctrl-C. */
typedef int (*Poll)(void);

#endif

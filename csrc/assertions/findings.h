/* What the kernels report: flags per piece, and a status per call. */
#ifndef RANDSET_FINDINGS_H
#define RANDSET_FINDINGS_H

/* Flags combine by OR over the pieces of a union. See randset/assertions/verdicts.py. */
enum { MEETS = 1, MAY_MEET = 2, LEAVES = 4, MAY_LEAVE = 8 };

enum { FINISHED = 0, NO_MEMORY = -1, STOPPED = -2, TOO_MANY = -3 };

/* Polled every few milliseconds; not zero if the user has pressed Ctrl-C. */
typedef int (*Interrupted)(void);

#endif

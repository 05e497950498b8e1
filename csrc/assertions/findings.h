/* What the kernels report of each piece. */
#ifndef RANDSET_FINDINGS_H
#define RANDSET_FINDINGS_H

#include "common/status.h"

/* Flags combine by OR over the pieces of a union. See randset/assertions/verdicts.py. */
enum { MEETS = 1, MAY_MEET = 2, LEAVES = 4, MAY_LEAVE = 8 };

#endif

/* What enclosures show about an assertion on one cell. */
#ifndef RANDSET_LOGIC_H
#define RANDSET_LOGIC_H

#include "assertions/enclose.h"

/* A convex cell is the closure of its relative interior, so SOMEWHERE means on an open part of
 * that, and EVERYWHERE means on all of it. This is what makes strict comparisons exact. */
typedef enum { NOWHERE, UNKNOWN, SOMEWHERE, EVERYWHERE } Truth;

typedef struct {
    Truth truth;
    int open_comparison; /* unless NOWHERE or EVERYWHERE, one that is worth settling */
    int is_touched;      /* it holds at a point, though maybe only on the cell's boundary */
} Finding;

typedef struct {
    Encloser encloser;
    Finding *findings; /* per clause */
    int64_t *stamps;   /* per clause: its finding is for the cell with this stamp */
    uint64_t state;    /* for next_share */
} Judge;

Finding judge_clause(Judge *self, int clause);

/* Count a comparison as settled on this cell, as where another cell holds all its true points. */
INLINE void assume_clause(Judge *self, int clause, Truth truth) {
    self->findings[clause] = (Finding){truth, clause, 0};
    self->stamps[clause] = self->encloser.stamp;
}

INLINE Truth join_truths(Relation relation, Truth a, Truth b) {
    if (relation == ONE_OF) return a > b ? a : b;
    return a == SOMEWHERE && b == SOMEWHERE ? UNKNOWN : a < b ? a : b;
}

#endif

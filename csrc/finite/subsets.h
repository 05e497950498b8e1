/* Weighted subsets of a finite frame. A subset is a row of `words` 64-bit words. */
#ifndef RANDSET_SUBSETS_H
#define RANDSET_SUBSETS_H

#include <stdbool.h>
#include <stdint.h>

#include "common/status.h"

typedef enum { INTERSECTION, UNION, INTERSECTION_ELSE_UNION } Operation;

typedef struct {
    int64_t count, words;
    const uint64_t *bits;
    const double *weights;
} Subsets;

/* Distinct subsets with their summed weights. Zero it, then set the first three fields. */
typedef struct {
    int64_t words, limit;
    bool logarithmic; /* the weights are logarithms */
    int64_t count, capacity;
    uint64_t *bits;
    double *weights;
    uint32_t *slots; /* open addressing: one more than a row's number, or zero */
} Tally;

Status tally_rows(Tally *tally, Subsets rows, Poll poll);
Status tally_pairs(Tally *tally, Subsets a, Subsets b, Operation operation, Poll poll);
void tally_free(Tally *tally);

/* For frames small enough that `table` has a place for every subset. Both add to it. */
Status table_pairs(double *table, Subsets a, Subsets b, Operation operation, Poll poll);
Status table_intersections(double *table, const double *a, const double *b, int64_t length,
                           double *scratch /* as long as the table */, Poll poll);

/* Over a family with supersets first: out[i] sums the weights of the sets that contain set i. */
Status superset_sums(Subsets family, double *out, bool inverse, Poll poll);

/* The sum over all pairs of both weights times |A and B| / |A or B|. */
Status jaccard_form(Subsets sets, double *out, Poll poll);

/* Count `work` more steps, and poll after every few milliseconds' worth. */
static inline bool interrupted(int64_t *steps, int64_t work, Poll poll) {
    if ((*steps += work) < 1 << 22) return false;
    *steps = 0;
    return poll();
}

#endif

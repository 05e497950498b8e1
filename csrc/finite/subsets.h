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

/* For frames small enough that `table` has a place for every subset. Both add to it. */
Status table_pairs(double *table, Subsets a, Subsets b, Operation operation, Poll poll);
Status table_intersections(double *table, const double *a, const double *b, int64_t length,
                           double *scratch /* as long as the table */, Poll poll);

/* Over a family with supersets first: out[i] sums the weights of the sets that contain set i. */
Status superset_sums(Subsets family, double *out, bool inverse, Poll poll);

/* The sum over all pairs of both weights times |A and B| / |A or B|. */
Status jaccard_form(Subsets sets, double *out, Poll poll);

void count_elements(Subsets sets, int64_t *counts);

/* Add to each element's total the weights of the sets that hold it, each times its factor. */
void total_elements(Subsets sets, const double *factors /* or null */, double *totals);

/* How a set lies to an assertion: the sum of those of these that hold. */
enum { MEETS = 1, LEAVES = 2 /* has an element outside it */, LACKS = 4 /* misses one of its */ };

/* Mark the sets whose position `p` has bit `p` set in `wanted`, and count them. */
int64_t choose_sets(Subsets sets, const uint64_t *assertion, int wanted, bool *chosen);

/* Row i of `out`, zero at first, gains element to[k] wherever set i holds element from[k]. */
Status relate_sets(Subsets sets, const int64_t *from, const int64_t *to, int64_t links,
                   uint64_t *out, int64_t out_words, Poll poll);

static inline bool is_empty(const uint64_t *set, int64_t words) {
    uint64_t any = 0;
    for (int64_t w = 0; w < words; w++) any |= set[w];
    return !any;
}

/* Kahan's summation, which keeps the digits of a sum of millions of masses. */
typedef struct {
    double value, lost;
} Sum;

static inline void add_to(Sum *sum, double term) {
    double step = term - sum->lost, next = sum->value + step;
    sum->lost = (next - sum->value) - step;
    sum->value = next;
}

/* Count `work` more steps, and poll after every few milliseconds' worth. */
static inline bool interrupted(int64_t *steps, int64_t work, Poll poll) {
    if ((*steps += work) < 1 << 22) return false;
    *steps = 0;
    return poll();
}

#endif

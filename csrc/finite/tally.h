/* The distinct sets that pairs of subsets give, with their summed weights. */
#ifndef RANDSET_TALLY_H
#define RANDSET_TALLY_H

#include "subsets.h"

/* A set of one word is its own key. A wider one is known by the number of a pair that gives it,
 * so a result that is too large is found out before it takes any memory. */
typedef struct {
    uint64_t key;
    double weight;
} Entry;

typedef struct {
    Subsets a, b; /* to tally the rows of `a` alone, `b` is the empty set and they are united */
    Operation operation;
    bool logarithmic; /* the weights are logarithms */
    int32_t *places;  /* if not null, for each pair: 0 if it is empty, or one more than its entry */

    int64_t done; /* pairs so far */
    bool has_empty;
    Sum empty;
    int64_t count, capacity;
    Entry *entries;
    int64_t slot_count;
    uint64_t *slots; /* open addressing: half a hash above one more than an entry's number */
} Tally;

/* Go on until all pairs are done or the entries are full. */
Status tally_pairs(Tally *tally, Poll poll);

/* Move to larger arrays. The slots are zero, and their `count` is above the capacity. */
void tally_move(Tally *tally, Entry *entries, int64_t capacity, uint64_t *slots, int64_t count);

void tally_drop_zeros(Tally *tally);

/* The sets in the order of their first appearance, but with the empty set first. */
void tally_write(const Tally *tally, uint64_t *bits, double *weights);

#endif

/* Dempster's sets for K categories: {p in the simplex : p_l / p_k <= eta_kl for all k and l}.
 *
 * A set is held as one vertex, `origin`, and the rule
 *     eta_kl = (origin_l / origin_k) (1 + excess_kl),  excess_kl = E_kl / (origin_l scale_k).
 * E_kl is zero on the edges parent[l] -> l of the vertex's spanning tree. Elsewhere it is a
 * standard exponential that is a fixed function of (seed, k, l), so a set takes O(K) memory. A
 * category that was never seen has scale zero, and bounds nothing.
 */
#ifndef RANDSET_RATIOS_H
#define RANDSET_RATIOS_H

#include <stdint.h>

#include "common/status.h"
#include "numpy/random/bitgen.h"

#define ROOT (-1)

typedef struct {
    int64_t count, size; /* sets, and K */
    double *origins, *scales;
    int64_t *parents, *seeds;
} RatioSets;

/* Fill `sets` with independent draws given the K `counts`, of which one at least is positive. */
Status ratios_draw(RatioSets sets, const double *counts, bitgen_t *rng);

/* Set i's K x K excesses, in rows of `stride` numbers. */
void ratios_excess(RatioSets sets, int64_t i, int64_t stride, double *excess);

/* Per set, the K x K excesses that are attained: those of the shortest paths. */
void ratios_tightest(RatioSets sets, double *tightest);

/* Per set and category, the smallest and the largest p - origin. */
Status ratios_box(RatioSets sets, double *box);

/* Per set and direction d, the largest d . (p - origin), or, if `in_logs`, d . log(p / origin),
 * for which d must sum to zero. Set i's directions start at directions[i * step]. */
Status ratios_support(RatioSets sets, const double *directions, int64_t queries, int64_t step,
                      int in_logs, double *support);

#endif

/* One source's part in Dempster's rule for many sources of intervals at once.
 *
 * All sources' upper ends stand in one sorted row of places. An intersection ends at one of them,
 * and has from every other source a set that holds that place. A source's factor at a place is
 * the mass of those sets; at one of its own upper ends it is the mass of that set.
 */
#ifndef RANDSET_INTERVALS_SWEEP_H
#define RANDSET_INTERVALS_SWEEP_H

#include <stdint.h>

#include "common/status.h"

/* Set j holds the places from first[j] up to its own, last[j]. Its mass is positive. */
typedef struct {
    int64_t sets, places;
    const double *masses;
    const int64_t *first, *last; /* `first` is sorted */
    const int64_t *by_last;      /* the sets, in the order of `last` */
} Source;

/* Add the steps of the factor's logarithm to `log_steps`, and the steps of whether it is zero to
 * `zero_steps`. Each has one more entry than there are places. */
Status intervals_weigh(const Source *source, double *log_steps, int64_t *zero_steps);

/* For each of the sorted `places`, choose a set with its uniform number. Also give each set's
 * probability of being chosen, where `before` is the probability of the places before each.
 * Only the places in [from, to) have any. */
Status intervals_choose(const Source *source, const double *before, int64_t from, int64_t to,
                        const int64_t *places, const double *uniforms, int64_t draws,
                        int64_t *chosen, double *chances);

#endif

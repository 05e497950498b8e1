/* The greatest mass that a coupling of two laws can put on the pairs with a value of t or more.
 *
 * `table` has a value for each pair of a row and a column. Each function writes the law whose
 * upper tail is that mass for every t: its values, falling, and their masses. It returns how many
 * there are, which is at most the size of the table, or a Status.
 */
#ifndef RANDSET_TRANSPORT_H
#define RANDSET_TRANSPORT_H

#include <stdint.h>

#include "common/status.h"

/* Sums of masses that differ by less than this share are equal but for rounding. */
#define SAME_MASS 1e-13

typedef struct {
    const double *table, *row_masses, *column_masses;
    int64_t rows, columns;
} Transport;

/* Whether the table never rises along a row or down a column. */
int is_falling(const Transport *problem);

/* For such a table: Williamson and Downs's convolution. */
int64_t frechet_tail(const Transport *problem, Poll poll, double *values, double *masses);

/* For any table, whose entries `order` lists from the greatest down: a parametric maximum flow. */
int64_t flow_tail(const Transport *problem, const int64_t *order, Poll poll, double *values,
                  double *masses);

#endif

/* The sum over tight rows in the anchor's density, without listing its terms.
 *
 * Along any direction d a bounded set that is not empty has one furthest vertex. Hence
 *     P(the set is not empty) = ∫ L(θ) J(θ) dθ,
 *     J(θ) = Σ_B P(d is in the cone of the rows B) |det A_B| Π_(j in B) rate_j,
 * where L is the likelihood, A holds the rows' normals, and a row's rate is how densely its cell's
 * noise values lie at its edge. Here d is normal, with unit variances.
 */
#ifndef RANDSET_VERTEX_RATE_H
#define RANDSET_VERTEX_RATE_H

#include <numpy/random/bitgen.h>
#include <stdint.h>

#include "common/status.h"

/* Row i is cell i's low edge, and row `cells + i` its high edge. */
typedef struct {
    int64_t points, dim, cells;
    const double *normals; /* points × dim × 2 cells, outward */
    const double *rates;   /* points × 2 cells, for one noise value */
    const double *counts;  /* per cell */
    const uint8_t *exact;  /* per cell */
    const double *lean;    /* dim: the direction's mean */
} RatedRows;

/* Write the logarithm of an unbiased estimate of J at each point. Returns the rank of the exact
 * values' rows, or a Status. */
int64_t log_vertex_rates(const RatedRows *rows, bitgen_t *rng, double *logs);

#endif

/* D-optimal design weights: the law on given points whose covariance has the largest determinant.
 */
#ifndef RANDSET_DISPERSION_H
#define RANDSET_DISPERSION_H

#include <stdint.h>

#include "common/status.h"

/* Set i is rows starts[i]:starts[i+1] of `points`, and gets those entries of `weights`.
 * `reached` is the set at which a failure happened. */
int dispersion_weights(const double *points, int64_t dim, const int64_t *starts, int64_t sets,
                       double *weights, Poll poll, int64_t *reached);

#endif

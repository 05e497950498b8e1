/* The anchor's density, with all the noise but the tight values integrated out:
 *     1{direction in the cone of the tight rows} |det| Π_tight rate × likelihood.
 */
#include "smooth.h"

/* A guard may be broken by this share of its terms: several can meet at one vertex. */
#define GUARD_ROUNDING 1e-12
/* A running product of pivots is moved into its logarithm before it can leave the floats. */
#define LARGE_PRODUCT 1e100

int is_tight(const Ensemble *ensemble, const int64_t *tight, int64_t row) {
    int found = 0;
    for (int k = 0; k < ensemble->system.dim; k++) found |= tight[k] == row;
    return found;
}

int keeps_guards(const Ensemble *ensemble, const int64_t *tight, const double *theta) {
    const System *system = &ensemble->system;
    for (int64_t row = 2 * system->cells; row < floor_of(system, system->read); row++) {
        const double *guard = guard_of(system, row), slack = guard_slack(system, row, theta);
        if (slack >= 0 || is_tight(ensemble, tight, row)) continue;
        double size = fabs(guard[system->dim]);
        for (int k = 0; k < system->dim; k++) size += fabs(guard[k] * theta[k]);
        if (!(slack >= -GUARD_ROUNDING * size)) return 0;
    }
    for (int k = system->read; k < system->dim; k++)
        if (!(theta[k] > 0) && !is_tight(ensemble, tight, floor_of(system, k))) return 0;
    return 1;
}

INLINE void swap(double *first, double *second) {
    const double kept = *first;
    *first = *second, *second = kept;
}

/* Gauss-Jordan in place. The scales go first, since each is in few rows and so costs little. */
static double invert(double *matrix, int dim, int64_t *swaps) {
    double product = 1, log_product = 0;
    for (int column = dim - 1; column >= 0; column--) {
        int best = column;
        for (int row = 0; row < column; row++)
            best =
                fabs(matrix[row * dim + column]) > fabs(matrix[best * dim + column]) ? row : best;
        double *restrict pivot_row = matrix + column * dim;
        for (int k = 0; best != column && k < dim; k++)
            swap(pivot_row + k, matrix + best * dim + k);
        swaps[column] = best;
        const double pivot = pivot_row[column], inverse = 1 / pivot;
        if (!(fabs(pivot) > 0 && fabs(pivot) < INFINITY)) return -INFINITY;
        product *= fabs(pivot);
        if (product > LARGE_PRODUCT || product < 1 / LARGE_PRODUCT)
            log_product += log(product), product = 1;
        for (int k = 0; k < dim; k++) pivot_row[k] = k == column ? inverse : pivot_row[k] * inverse;
        for (int row = 0; row < dim; row++) {
            double *restrict other = matrix + row * dim;
            const double factor = other[column];
            if (row == column || factor == 0) continue;
            for (int k = 0; k < dim; k++)
                other[k] = (k == column ? 0 : other[k]) - factor * pivot_row[k];
        }
    }
    for (int column = 0; column < dim; column++)
        for (int row = 0; swaps[column] != column && row < dim; row++)
            swap(matrix + row * dim + column, matrix + row * dim + swaps[column]);
    const double total = log_product + vlog(product);
    return total < INFINITY ? total : -INFINITY;
}

double invert_tight_rows(Ensemble *ensemble, const Site *site, const int64_t *tight,
                         const double *direction) {
    const System *system = &ensemble->system;
    const int dim = system->dim;
    double *inverse = ensemble->inverse, *restrict weights = ensemble->weights;
    for (int k = 0; k < dim; k++) {
        const int64_t row = tight[k];
        const double noise =
            is_guard(system, row) ? 0 : edge_of(site, row) / scale_at(system, site->theta, row);
        site_normal(site, system, row, noise, site_rate(site, system, row), inverse + k * dim);
    }
    const double log_determinant = invert(inverse, dim, ensemble->slots + dim);
    for (int k = 0; k < dim; k++) weights[k] = 0;
    for (int i = 0; i < dim; i++)
        for (int k = 0; k < dim; k++) weights[k] += direction[i] * inverse[i * dim + k];
    return log_determinant;
}

/* An equality or an exact value holds from both sides, so its weight may have either sign. */
int is_in_cone(const Ensemble *ensemble) {
    int inside = 1;
    for (int k = ensemble->system.flat; k < ensemble->system.dim; k++)
        inside &= ensemble->weights[k] >= 0;
    return inside;
}

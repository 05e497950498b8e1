#include <math.h>

#include "chain.h"

double likelihood_guard(const Likelihood *model, int64_t guard, const double *theta) {
    const double *row = model->guard_rows + guard * (model->dim + 1);
    return dot(row, theta, model->dim) + row[model->dim];
}

INLINE void apply(const double *restrict map, int dim, int64_t count, const double *theta,
                  double *restrict values) {
    count = padded(count);
    for (int k = 0; k < dim; k++) {
        const double *from = k ? values : map + dim * count, *column = map + k * count,
                     weight = theta[k];
#pragma omp simd
        for (int64_t i = 0; i < count; i++) values[i] = from[i] + weight * column[i];
    }
}

double likelihood_weigh(const Likelihood *model, const double *theta,
                        const double *powers, Cells *cells) {
    apply(model->edges, model->dim, 2 * model->span, theta, cells->edges);
    apply(model->widths, model->dim, model->span, theta, cells->widths);
    return cells_weigh(cells, &model->law, powers);
}

double likelihood_tilted(const Likelihood *model, const double *theta, const double *powers,
                         const double *tilts, Cells *cells) {
    for (int64_t guard = 0; guard < model->guards; guard++)
        if (!(likelihood_guard(model, guard, theta) > 0)) return -INFINITY;
    double total = likelihood_weigh(model, theta, powers, cells);
    for (int64_t row = 0; tilts && row < 2 * model->span; row++)
        if (tilts[row] > 0) total += tilts[row] * cells_log_density(cells, &model->law, row);
    return total < INFINITY ? total : -INFINITY;
}

#include <math.h>

#include "chain.h"

double likelihood_guard(const Likelihood *model, int64_t guard, const double *theta) {
    const double *row = model->guard_rows + guard * (model->dim + 1);
    return dot(row, theta, model->dim) + row[model->dim];
}

/* The first `count` of a map's `rows` functions. */
INLINE void apply(const double *restrict map, int dim, int64_t count, int64_t rows,
                  const double *theta, double *restrict values) {
    count = padded(count);
    for (int k = 0; k < dim; k++) {
        const double *from = k ? values : map + dim * rows, *column = map + k * rows,
                     weight = theta[k];
#pragma omp simd
        for (int64_t i = 0; i < count; i++) values[i] = from[i] + weight * column[i];
    }
}

double likelihood_weigh(const Likelihood *model, const double *theta,
                        const double *powers, Cells *cells) {
    const int64_t span = model->span;
    if (model->events) { /* a cell's two edges are one */
        apply(model->edges, model->dim, span, 2 * span, theta, cells->edges);
        memcpy(cells->edges + span, cells->edges, span * sizeof(double));
        return arrivals_weigh(cells, model->events, powers);
    }
    apply(model->edges, model->dim, 2 * span, 2 * span, theta, cells->edges);
    apply(model->widths, model->dim, span, span, theta, cells->widths);
    return cells_weigh(cells, &model->law, powers);
}

double likelihood_tilted(const Likelihood *model, const double *theta, const double *powers,
                         const double *tilts, Cells *cells) {
    for (int64_t guard = 0; guard < model->guards; guard++)
        if (!(likelihood_guard(model, guard, theta) > 0)) return -INFINITY;
    double total = likelihood_weigh(model, theta, powers, cells);
    for (int64_t row = 0; tilts && row < 2 * model->span; row++)
        if (tilts[row] > 0) total += tilts[row] * edge_log_density(model, cells, row);
    return total < INFINITY ? total : -INFINITY;
}

/* The anchor's rows B as a basis: what a change of the effects does to |det A_B| and to the cone.
 */
#ifndef RANDSET_MIXED_BASIS_H
#define RANDSET_MIXED_BASIS_H

#include "mixed/moves.h"

/* Write the objective (as `duals`) and the vector in `leverage` as sums of the anchor's normals.
 * Returns |det A_B|, or zero if the objective is outside their cone. */
INLINE double weigh_anchor(Chain *chain, const int dim) {
    const int fixed = chain->problem.fixed, width = dim + 2;
    double *restrict matrix = chain->matrix, *duals = chain->duals, *leverage = chain->leverage;
    current_objective(chain, duals);
    for (int b = 0; b < dim; b++) {
        const int64_t row = chain->tight[b], i = observation_of(chain, row);
        for (int k = 0; k < dim; k++) {
            const Factor *factor = chain->factors + (k < fixed ? 0 : k - fixed);
            matrix[k * width + b] =
                k < fixed || row >= chain->floors ? chain->normals[k * chain->set.rows + row]
                : k == dim - 1 ? (chain->problem.known_tau ? 0 : -chain->bounds[row])
                               : side_of(chain, row) * chain->problem.loadings[i] *
                                     factor->effects[factor->labels[i]];
        }
        matrix[b * width + dim] = duals[b], matrix[b * width + dim + 1] = leverage[b];
    }
    double determinant = 1;
    for (int k = 0; k < dim; k++) {
        double *top = matrix + k * width, *best = top;
        for (double *row = top + width; row < matrix + dim * width; row += width)
            best = fabs(row[k]) > fabs(best[k]) ? row : best;
        const double pivot = best[k], inverse = 1 / pivot;
        determinant *= pivot;
        best[k] = top[k];
        for (int j = k + 1; j < width; j++) {
            const double entry = best[j] * inverse;
            best[j] = top[j], top[j] = entry;
        }
        for (double *row = top + width; row < matrix + dim * width; row += width)
            for (int j = k + 1; j < width; j++) row[j] -= row[k] * top[j];
    }
    int inside = 1;
    for (int k = dim - 1; k >= 0; k--) {
        const double *row = matrix + k * width;
        double dual = row[dim], lever = row[dim + 1];
        for (int j = k + 1; j < dim; j++) dual -= row[j] * duals[j], lever -= row[j] * leverage[j];
        duals[k] = dual, leverage[k] = lever;
        inside &= dual >= 0;
    }
    return inside ? fabs(determinant) : 0;
}

/* Get ready to move the outer effects one by one, with `ratio` of each step taken from the inner
 * ones. Returns what weigh_anchor does, which rounding can make zero on the cone's edge. */
INLINE double start_levels(Chain *chain, const Nest *nest, double ratio, const int dim) {
    const int fixed = chain->problem.fixed;
    for (int k = 0; k < dim; k++) chain->leverage[k] = k == fixed + nest->outer;
    if (nest->inner < chain->problem.factors) chain->leverage[fixed + nest->inner] = -ratio;
    const double determinant = weigh_anchor(chain, dim);
    double *level = chain->matrix, *side = level + dim;
    for (int b = 0; b < dim; b++) {
        const int64_t row = chain->tight[b];
        level[b] = row < chain->floors
                       ? chain->factors[nest->outer].labels[observation_of(chain, row)]
                       : -1;
        side[b] = row < chain->floors
                      ? side_of(chain, row) * chain->problem.loadings[observation_of(chain, row)]
                      : 0;
    }
    return determinant;
}

/* Metropolis for a step of level k's effect, with `odds` from the rest of the density. A_B changes
 * by a matrix of rank one, so this costs O(dim). Returns the determinant's growth, or 0 if refused.
 */
INLINE double try_level(Chain *chain, const Factor *factor, int64_t k, double step, double odds,
                        const int dim) {
    double *restrict duals = chain->duals, *restrict leverage = chain->leverage;
    const double *level = chain->matrix, *side = level + dim;
    double lever = 0, pull = factor->pulls[k];
    for (int b = 0; b < dim; b++) {
        const double sign = level[b] == k ? side[b] : 0;
        lever += sign * leverage[b], pull -= sign * duals[b];
    }
    const double growth = 1 + step * lever, shrink = 1 / growth, push = step * pull * shrink;
    int accept = odds * fabs(growth) > open_uniform(chain->rng);
    for (int b = 0; b < dim; b++) accept &= duals[b] + push * leverage[b] >= 0;
    if (!accept) return 0;
    for (int b = 0; b < dim; b++) duals[b] += push * leverage[b], leverage[b] *= shrink;
    factor->effects[k] += step;
    return fabs(growth);
}

/* Redraw the part of the effects that X can absorb, and the length of the rest. Every fit
 * stays as it is, and so does the cone, unless the floors have a part in the objective. */
INLINE void shift_and_scale(Chain *chain, int r) {
    const Factor *factor = chain->factors + r;
    const int fixed = chain->problem.fixed;
    const int64_t levels = factor->levels, freedom = levels - factor->shifts;
    double *effects = factor->effects, *parts = chain->duals, *rho = chain->theta + fixed + r;
    for (int64_t v = 0; v < factor->shifts; v++) {
        parts[v] = long_dot(effects, factor->shift_effects + v * levels, levels);
        blend(effects, 1, factor->shift_effects + v * levels, -parts[v], levels);
    }
    double scale =
        freedom ? sqrt(random_chisquare(chain->rng, freedom) / long_dot(effects, effects, levels))
                : 1;
    scale = *rho < 0 ? -scale : scale;
    for (int64_t k = 0; k < levels; k++) effects[k] *= scale;
    for (int64_t v = 0; v < factor->shifts; v++) {
        const double draw = random_standard_normal(chain->rng);
        blend(effects, 1, factor->shift_effects + v * levels, draw, levels);
        blend(chain->theta, 1, factor->shift_directions + v * fixed,
              *rho * (parts[v] - draw / scale), fixed);
    }
    *rho /= scale;
}

#endif

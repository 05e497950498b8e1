/* Moves of θ and the effects that keep the anchor's rows B, and the unrounded values.
 *
 * Their target is the usual posterior of a mixed model, times |det A_B|, where the objective lies
 * in the cone of the normals A_B. So each proposal is a move for that posterior, and the
 * determinant and the cone decide whether it is accepted.
 */
#include "mixed/moves.h"

#define PASSES 3

INLINE int is_floored(const Chain *chain, int r) {
    int found = 0;
    for (int b = 0; b < chain->dim; b++) found |= chain->tight[b] == chain->floors + r;
    return found;
}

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
            matrix[k * width + b] = k < fixed || row >= chain->floors ? chain->normals[k * chain->set.rows + row]
                                    : k == dim - 1                    ? -chain->bounds[row]
                                                   : side_of(chain, row) * factor->effects[factor->labels[i]];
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

/* Copy θ and every effect to `saved`, or back. */
static void save_or_undo(Chain *chain, int undo) {
    double *saved = chain->saved;
    for (int r = -1; r <= chain->problem.factors; r++) {
        double *live = r < 0 ? chain->theta : chain->factors[r].effects;
        const int64_t count = r < 0 ? chain->dim : chain->factors[r].levels;
        memcpy(undo ? live : saved, undo ? saved : live, count * sizeof(double));
        saved += count;
    }
}

/* Redraw each outer effect, while the inner ones make up the difference. A_B changes by a matrix
 * of rank one, so each level costs O(dim). Returns what weigh_anchor would. */
INLINE double redraw_levels(Chain *chain, const Nest *nest, const int dim) {
    const Factor *outer = chain->factors + nest->outer, *inner = chain->factors + nest->inner;
    const double ratio = rho_of(chain, nest->outer) / rho_of(chain, nest->inner);
    double *restrict duals = chain->duals, *restrict leverage = chain->leverage;
    for (int k = 0; k < dim; k++) leverage[k] = k == chain->problem.fixed + nest->outer;
    if (nest->inner < chain->problem.factors) leverage[chain->problem.fixed + nest->inner] = -ratio;
    double determinant = weigh_anchor(chain, dim);
    if (!determinant) return 0; /* by rounding error, on the cone's edge */

    double *restrict sums = chain->sums, *restrict level = chain->matrix, *restrict side = level + dim;
    for (int b = 0; b < dim; b++) {
        const int64_t row = chain->tight[b];
        level[b] = row < chain->floors ? outer->labels[observation_of(chain, row)] : -1;
        side[b] = side_of(chain, row);
    }
    sum_by_level(inner->effects, nest->parents, inner->levels, sums, outer->levels);
    for (int64_t k = 0; k < outer->levels; k++) {
        const double variance = 1 / (1 + nest->sizes[k] * ratio * ratio);
        const double step = variance * (ratio * sums[k] - outer->effects[k]) +
                            sqrt(variance) * random_standard_normal(chain->rng);
        double lever = 0, pull = outer->pulls[k];
        for (int b = 0; b < dim; b++) {
            const double sign = level[b] == k ? side[b] : 0;
            lever += sign * leverage[b], pull -= sign * duals[b];
        }
        const double growth = 1 + step * lever, shrink = 1 / growth, push = step * pull * shrink;
        int accept = fabs(growth) > open_uniform(chain->rng);
        for (int b = 0; b < dim; b++) accept &= duals[b] + push * leverage[b] >= 0;
        sums[k] = accept ? step : 0;
        if (!accept) continue;
        for (int b = 0; b < dim; b++) duals[b] += push * leverage[b], leverage[b] *= shrink;
        outer->effects[k] += step, determinant *= fabs(growth);
    }
    for (int64_t j = 0; j < inner->levels; j++) inner->effects[j] -= ratio * sums[nest->parents[j]];
    return determinant;
}

/* Trade variance between the two factors of a nest, with the outer effects integrated out: they
 * keep their place in their own conditional law. Where the data hardly tell the two apart, every
 * other move takes tiny steps. */
INLINE void trade_variance(Chain *chain, const Nest *nest, double determinant, const int dim) {
    const Factor *outer = chain->factors + nest->outer, *inner = chain->factors + nest->inner;
    const int with_noise = nest->inner == chain->problem.factors;
    const double x = rho_of(chain, nest->outer), y = rho_of(chain, nest->inner);
    const double reach = 4 * pow(outer->levels, -0.5 * open_uniform(chain->rng));
    const double ratio = x / y * exp(reach * (open_uniform(chain->rng) - open_uniform(chain->rng)));
    const double new_y = sqrt((x * x + y * y) / (1 + ratio * ratio)), new_x = ratio * new_y;
    const double stretch = y / new_y;

    double *restrict sums = chain->sums, spread = 0, gain = 0;
    sum_by_level(inner->effects, nest->parents, inner->levels, sums, outer->levels);
#pragma omp simd reduction(+ : spread, gain)
    for (int64_t k = 0; k < outer->levels; k++) {
        const double size = nest->sizes[k], total = size * x * outer->effects[k] + y * sums[k];
        const double before = size * x * x + y * y, after = size * new_x * new_x + new_y * new_y;
        gain -= vlog(after / before) + total * total / size * (1 / after - 1 / before);
        spread -= sums[k] * sums[k] / size;
    }
    if (inner->levels > outer->levels)
        gain -= (spread + dot(inner->effects, inner->effects, inner->levels)) * (stretch * stretch - 1);
    gain = gain / 2 + (inner->levels - outer->levels - 1 + with_noise) * log(stretch) + log(new_x / x);
    if (!(gain > -random_standard_exponential(chain->rng))) return;

    save_or_undo(chain, 0);
#pragma omp simd
    for (int64_t k = 0; k < outer->levels; k++) {
        const double size = nest->sizes[k], total = size * x * outer->effects[k] + y * sums[k];
        const double before = size * x * x + y * y, after = size * new_x * new_x + new_y * new_y;
        const double place = (y * outer->effects[k] - x * sums[k]) / sqrt(before * after);
        outer->effects[k] = new_x * total / after + new_y * place;
        sums[k] = (new_y * total / after - size * new_x * place - stretch * sums[k]) / size;
    }
    for (int64_t j = 0; j < inner->levels; j++)
        inner->effects[j] = stretch * inner->effects[j] + sums[nest->parents[j]];
    chain->theta[chain->problem.fixed + nest->outer] = new_x;
    if (with_noise)
        for (int k = 0; k < dim; k++) chain->theta[k] /= new_y;
    else
        chain->theta[chain->problem.fixed + nest->inner] = new_y;
    if (!(weigh_anchor(chain, dim) > determinant * open_uniform(chain->rng))) save_or_undo(chain, 1);
}

/* Draw θ as in a regression on the columns whose floor is not tight. A ρ may come out negative. */
INLINE void regress(Chain *chain, const int dim) {
    const int fixed = chain->problem.fixed, last = dim - 1;
    const int64_t span = padded(chain->span), count = chain->problem.observations;
    /* Gram-Schmidt: column m is its residual plus parts[m][j] of each earlier residual j. */
    double *parts = chain->matrix, *inverse_squares = chain->duals, *noise = column(chain, last);
    int64_t freedom = count - fixed;
#define RESIDUAL(j) ((j) < fixed ? column(chain, j) : chain->columns + ((j) - fixed) * span)
    for (int j = 0; j < fixed; j++) inverse_squares[j] = 1.0 / count;
    for (int m = fixed; m <= last; m++) {
        double *residual = m < last ? RESIDUAL(m) : noise;
        inverse_squares[m] = 0;
        if (m < last && is_floored(chain, m - fixed)) continue;
        if (m < last) spread_effects(chain, m - fixed, residual), freedom--;
        for (int j = 0; j < m; j++) {
            parts[m * dim + j] = inverse_squares[j] * dot(residual, RESIDUAL(j), span);
            blend(residual, 1, RESIDUAL(j), -parts[m * dim + j], span);
        }
        inverse_squares[m] = 1 / dot(residual, residual, span);
    }
    const double scale = freedom ? sqrt(random_chisquare(chain->rng, freedom) * inverse_squares[last]) : 1;
    double *change = parts + last * dim, pending = scale;
    chain->theta[last] *= scale;
    for (int j = 0; j < last; j++) {
        const double draw = random_standard_normal(chain->rng) * sqrt(inverse_squares[j]);
        blend(noise, pending, RESIDUAL(j), draw, span);
        change[j] = scale * change[j] - draw, pending = 1;
    }
    for (int m = last - 1; m >= 0; m--) {
        if (!inverse_squares[m]) continue;
        chain->theta[m] = scale * chain->theta[m] + change[m];
        for (int j = 0; m >= fixed && j < m; j++) change[j] -= parts[m * dim + j] * change[m];
    }
}

/* Redraw the part of the effects that X can absorb, and the length of the rest. */
INLINE void shift_and_scale(Chain *chain, int r) {
    const Factor *factor = chain->factors + r;
    const int fixed = chain->problem.fixed;
    const int64_t levels = factor->levels, freedom = levels - factor->shifts;
    double *effects = factor->effects, *parts = chain->duals, *rho = chain->theta + fixed + r;
    for (int64_t v = 0; v < factor->shifts; v++) {
        parts[v] = dot(effects, factor->shift_effects + v * levels, levels);
        blend(effects, 1, factor->shift_effects + v * levels, -parts[v], levels);
    }
    double scale = freedom ? sqrt(random_chisquare(chain->rng, freedom) / dot(effects, effects, levels)) : 1;
    scale = *rho < 0 ? -scale : scale;
    for (int64_t k = 0; k < levels; k++) effects[k] *= scale;
    for (int64_t v = 0; v < factor->shifts; v++) {
        const double draw = random_standard_normal(chain->rng);
        blend(effects, 1, factor->shift_effects + v * levels, draw, levels);
        blend(chain->theta, 1, factor->shift_directions + v * fixed, *rho * (parts[v] - draw / scale), fixed);
    }
    *rho /= scale;
}

INLINE void move(Chain *chain, const int dim) {
    const Problem *problem = &chain->problem;
    /* The last two moves keep the cone, unless the floors have a part in the objective. */
    const int must_check = problem->floor_weight > 0;
    for (int pass = 0; pass < PASSES; pass++) {
        for (const Nest *nest = chain->nests; nest < chain->nests + problem->nests; nest++) {
            if (!(rho_of(chain, nest->inner) > 0)) continue;
            const double determinant = redraw_levels(chain, nest, dim);
            if (!pass && determinant && rho_of(chain, nest->outer) > 0)
                trade_variance(chain, nest, determinant, dim);
        }
        if (must_check) save_or_undo(chain, 0);
        regress(chain, dim);
        for (int r = 0; r < problem->factors; r++) shift_and_scale(chain, r);
        if (must_check && !weigh_anchor(chain, dim)) save_or_undo(chain, 1);
    }
}

/* One factor and an intercept is the commonest model, and its small loops unroll. */
VECTORISED void move_effects(Chain *chain) {
    if (chain->dim == 3) move(chain, 3);
    else move(chain, chain->dim);
}

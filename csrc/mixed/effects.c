/* Moves of θ and the effects that keep the anchor's rows B, and the unrounded values.
 *
 * Their target is the usual posterior of a mixed model, times |det A_B|, where the objective lies
 * in the cone of the normals A_B. So each proposal is a move for that posterior, and the
 * determinant and the cone decide whether it is accepted.
 */
#include "mixed/basis.h"

#define PASSES 3

INLINE int is_floored(const Chain *chain, int r) {
    int found = 0;
    for (int b = 0; b < chain->dim; b++) found |= chain->tight[b] == chain->floors + r;
    return found;
}

/* Metropolis for the change since the last save, at which |det A_B| was `determinant`. */
INLINE int keep_or_undo(Chain *chain, double determinant, const int dim) {
    const int keep = weigh_anchor(chain, dim) > determinant * open_uniform(chain->rng);
    if (!keep) undo_move(chain);
    return keep;
}

/* Redraw each outer effect, while the inner ones make up the difference. Returns |det A_B|. */
INLINE double redraw_levels(Chain *chain, const Nest *nest, const int dim) {
    const Factor *outer = chain->factors + nest->outer, *inner = chain->factors + nest->inner;
    const double ratio = rho_of(chain, nest->outer) / rho_of(chain, nest->inner);
    double *restrict sums = chain->sums, determinant = start_levels(chain, nest, ratio, dim);
    if (!determinant) return 0;
    loaded_sum_by_level(inner->effects, nest->loadings, nest->parents, inner->levels, sums,
                        outer->levels);
    for (int64_t k = 0; k < outer->levels; k++) {
        const double variance = 1 / (1 + nest->sizes[k] * ratio * ratio);
        const double step = variance * (ratio * sums[k] - outer->effects[k]) +
                            sqrt(variance) * random_standard_normal(chain->rng);
        const double growth = try_level(chain, outer, k, step, 1, dim);
        sums[k] = growth ? step : 0, determinant *= growth ? growth : 1;
    }
    for (int64_t j = 0; j < inner->levels; j++)
        inner->effects[j] -= ratio * nest->loadings[j] * sums[nest->parents[j]];
    return determinant;
}

/* Trade variance between the two factors of a nest, with the outer effects integrated out: they
 * keep their place in their own conditional law. Where the data hardly tell the two apart, every
 * other move takes tiny steps. Returns whether the trade was made. */
INLINE int trade_variance(Chain *chain, const Nest *nest, double determinant, const int dim) {
    const Factor *outer = chain->factors + nest->outer, *inner = chain->factors + nest->inner;
    const int with_noise = nest->inner == chain->problem.factors;
    const double x = rho_of(chain, nest->outer), y = rho_of(chain, nest->inner);
    const double ratio = x / y * exp(nest->reach * random_standard_normal(chain->rng));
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
        gain -= (spread + long_dot(inner->effects, inner->effects, inner->levels)) *
                (stretch * stretch - 1);
    gain =
        gain / 2 + (inner->levels - outer->levels - 1 + with_noise) * log(stretch) + log(new_x / x);
    if (!(gain > -random_standard_exponential(chain->rng))) return 0;

    save_state(chain);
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
    else chain->theta[chain->problem.fixed + nest->inner] = new_y;
    return keep_or_undo(chain, determinant, dim);
}

/* Redraw the place along a ridge: a change of γ and the effects that hardly changes the fits. */
INLINE void slide(Chain *chain, const double *ridge, const int dim) {
    const int factors = chain->problem.factors;
    const double *part = ridge + chain->problem.fixed, determinant = weigh_anchor(chain, dim);
    double precision = 0, slope = 0;
    for (int r = 0; r <= factors; part += chain->factors[r++].levels) {
        const Factor *factor = chain->factors + r;
        const double square = long_dot(part, part, factor->levels), rho = rho_of(chain, r);
        if (!square) continue;
        if (!(rho > 0 && determinant)) return;
        precision += square / (rho * rho),
            slope += long_dot(part, factor->effects, factor->levels) / rho;
    }
    const double step = (random_standard_normal(chain->rng) * sqrt(precision) - slope) / precision;
    save_state(chain);
    blend(chain->theta, 1, ridge, step, chain->problem.fixed);
    part = ridge + chain->problem.fixed;
    for (int r = 0; r <= factors; part += chain->factors[r++].levels)
        if (rho_of(chain, r) > 0)
            blend(chain->factors[r].effects, 1, part, step / rho_of(chain, r),
                  chain->factors[r].levels);
    keep_or_undo(chain, determinant, dim);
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
            if (!inverse_squares[j]) continue;
            parts[m * dim + j] = inverse_squares[j] * long_dot(residual, RESIDUAL(j), span);
            blend(residual, 1, RESIDUAL(j), -parts[m * dim + j], span);
        }
        inverse_squares[m] = 1 / long_dot(residual, residual, span);
    }
    const double scale = freedom && !chain->problem.known_tau
                             ? sqrt(random_chisquare(chain->rng, freedom) * inverse_squares[last])
                             : 1;
    double *change = parts + last * dim;
    for (int64_t i = 0; i < span; i++) noise[i] *= scale;
    chain->theta[last] *= scale;
    for (int j = 0; j < last; j++) {
        if (!inverse_squares[j]) continue;
        const double draw = random_standard_normal(chain->rng) * sqrt(inverse_squares[j]);
        blend(noise, 1, RESIDUAL(j), draw, span);
        change[j] = scale * change[j] - draw;
    }
    for (int m = last - 1; m >= 0; m--) {
        if (!inverse_squares[m]) continue;
        chain->theta[m] = scale * chain->theta[m] + change[m];
        for (int j = 0; m >= fixed && j < m; j++)
            change[j] -= inverse_squares[j] ? parts[m * dim + j] * change[m] : 0;
    }
}

INLINE void move(Chain *chain, const int dim) {
    const MixedProblem *problem = &chain->problem;
    /* The last two moves keep the cone, unless the floors have a part in the objective. */
    const int must_check = problem->floor_weight > 0;
    for (int pass = 0; pass < PASSES; pass++) {
        for (Nest *nest = chain->nests; nest < chain->nests + problem->nests; nest++) {
            if (!(rho_of(chain, nest->inner) > 0)) continue;
            const double determinant = redraw_levels(chain, nest, dim);
            if (problem->known_tau && nest->inner == problem->factors) continue;
            if (determinant && rho_of(chain, nest->outer) > 0)
                tune(chain, &nest->reach, trade_variance(chain, nest, determinant, dim));
        }
        for (int j = 0; j < problem->ridges; j++)
            slide(chain, problem->ridge_steps + j * problem->ridge_length, dim);
        if (must_check) save_state(chain);
        regress(chain, dim);
        for (int r = 0; r < problem->factors; r++) shift_and_scale(chain, r);
        if (must_check && !weigh_anchor(chain, dim)) undo_move(chain);
    }
}

/* One factor and an intercept is the commonest model, and its small loops unroll. */
void move_effects(Chain *chain) {
    if (chain->dim == 3) move(chain, 3);
    else move(chain, chain->dim);
}

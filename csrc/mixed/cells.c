/* The observations' cells: their noise given the anchor, and moves that integrate it out.
 *
 * Wide or censored cells say much less than the unrounded values in them do, so moves that keep
 * those values crawl. These moves weigh each cell by its probability instead.
 */
#include "mixed/basis.h"

/* How many rounds of them a sweep has if the cells are as wide as can be. */
#define MOST_ROUNDS 6

static const Law normal = {.kind = NORMAL};

/* Note what the moves need to know of each level's cells. */
void survey_cells(Chain *chain, Factor *factor) {
    const MixedProblem *problem = &chain->problem;
    double *highest_lower = chain->sums, *lowest_upper = highest_lower + chain->span;
    for (int64_t k = 0; k < factor->levels; k++)
        factor->narrowest[k] = lowest_upper[k] = INFINITY, highest_lower[k] = -INFINITY;
    for (int64_t i = 0; i < problem->observations; i++) {
        const int64_t k = factor->labels[i];
        factor->narrowest[k] = smaller(factor->narrowest[k], problem->width[i]);
        lowest_upper[k] = smaller(lowest_upper[k], problem->upper[i]);
        if (problem->lower[i] > highest_lower[k])
            highest_lower[k] = problem->lower[i], factor->straddled[k] = i;
    }
    for (int64_t k = 0; k < factor->levels; k++)
        if (highest_lower[k] != lowest_upper[k]) factor->straddled[k] = NO_ROW;
    factor->sigma_reach = 2 / sqrt(problem->observations);
}

INLINE void count_tight_as(Chain *chain, double count) {
    for (int b = 0; b < chain->dim; b++)
        if (chain->tight[b] < chain->floors)
            chain->counts[observation_of(chain, chain->tight[b])] = count;
}

/* Weigh the cells under θ and the normals' effects, and return the log likelihood. An observation
 * of the anchor sits on its edge, and has the density there as its mass. */
INLINE double weigh_cells(Chain *chain) {
    const MixedProblem *problem = &chain->problem;
    const int64_t span = padded(chain->span);
    const double tau = chain->theta[chain->dim - 1];
    double *restrict fit = chain->sums, *restrict edges = chain->cells.edges,
                     *restrict widths = chain->cells.widths;
    for (int64_t i = 0; i < span; i++) fit[i] = 0;
    for (int k = 0; k < chain->dim - 1; k++) blend(fit, 1, column(chain, k), chain->theta[k], span);
#pragma omp simd
    for (int64_t i = 0; i < problem->observations; i++) {
        const double lower = problem->lower[i], upper = problem->upper[i],
                     width = problem->width[i];
        edges[i] = lower > -INFINITY ? tau * lower - fit[i] : lower;
        edges[span + i] = upper < INFINITY ? tau * upper - fit[i] : upper;
        widths[i] = width < INFINITY ? tau * width : width;
    }
    count_tight_as(chain, 0);
    double total = cells_weigh(&chain->cells, &normal, chain->counts);
    count_tight_as(chain, 1);
    for (int b = 0; b < chain->dim; b++) {
        const int64_t row = chain->tight[b];
        if (row < chain->floors)
            total += chain->cells.log_mass[observation_of(chain, row)] =
                -edges[row] * edges[row] / 2;
    }
    return total;
}

int draw_noise(Chain *chain) {
    const MixedProblem *problem = &chain->problem;
    const int64_t count = problem->observations, span = chain->span;
    const int last = chain->dim - 1;
    if (!(chain->theta[last] >= 0 && isfinite(long_dot(chain->theta, chain->theta, chain->dim))))
        return LOST_PRECISION;
    double *restrict slacks = chain->slacks, *restrict noise = column(chain, last);
    for (int r = 0; r < problem->factors; r++) {
        write_normals(chain, r);
        slacks[chain->floors + r] = rho_of(chain, r);
    }
    weigh_cells(chain);
    if (chain->is_learning)
        chain->coarseness +=
            (long_dot(chain->cells.mass, chain->cells.mass, count) / count - chain->coarseness) /
            20;
    count_tight_as(chain, 0);
    cells_draw(&chain->cells, &normal, chain->counts, chain->rng, slacks);
    count_tight_as(chain, 1);
    for (int b = 0; b <= last; b++)
        if (chain->tight[b] < chain->floors) slacks[chain->tight[b]] = 0;
    const double *edges = chain->cells.edges;
#pragma omp simd
    for (int64_t i = 0; i < count; i++)
        noise[i] = slacks[i] < slacks[span + i] ? edges[i] + slacks[i]
                                                : edges[span + i] - slacks[span + i];
    write_normals(chain, problem->factors);
    return 0;
}

/* Propose every effect of a factor at once, by steps that keep the normal law and are about as
 * long as the level's cells allow, and judge each alone. `log_masses` is kept current. */
INLINE void step_levels(Chain *chain, const Nest *nest, double *restrict log_masses) {
    const Factor *factor = chain->factors + nest->outer;
    const int64_t count = chain->problem.observations;
    const double rho = rho_of(chain, nest->outer), tau = chain->theta[chain->dim - 1];
    double *restrict steps = chain->columns, *restrict proposed =
                                                 column(chain, chain->problem.fixed + nest->outer);
    for (int64_t k = 0; k < factor->levels; k++) {
        const double room = factor->narrowest[k] < INFINITY ? tau * factor->narrowest[k] : INFINITY;
        const double size =
            smaller((room + 4 / sqrt(nest->sizes[k])) * open_uniform(chain->rng) / rho, 1);
        steps[k] = size * random_standard_normal(chain->rng) -
                   factor->effects[k] * size * size / (1 + sqrt(1 - size * size));
    }
    for (int64_t i = 0; i < count; i++) proposed[i] += nest->loadings[i] * steps[factor->labels[i]];
    weigh_cells(chain);
    double *restrict gains = chain->sums, *restrict changes = gains + chain->span;
    for (int64_t i = 0; i < count; i++) changes[i] = chain->cells.log_mass[i] - log_masses[i];
    sum_by_level(changes, factor->labels, count, gains, factor->levels);
#pragma omp simd
    for (int64_t k = 0; k < factor->levels; k++)
        gains[k] = vexp(larger(smaller(gains[k], 100), -100));
    const int can_move = start_levels(chain, nest, 0, chain->dim) > 0;
    for (int64_t k = 0; k < factor->levels; k++)
        gains[k] = can_move ? try_level(chain, factor, k, steps[k], gains[k], chain->dim) : 0;
    for (int64_t i = 0; i < count; i++)
        log_masses[i] = gains[factor->labels[i]] ? chain->cells.log_mass[i] : log_masses[i];
}

/* Scale θ, which changes σ alone. A level that an edge holds close, since it has a row of the
 * anchor or readings on both sides, would forbid that; so it keeps its distance in units of σ. */
INLINE void step_sigma(Chain *chain, int r, double *restrict log_masses) {
    const MixedProblem *problem = &chain->problem;
    Factor *factor = chain->factors + r;
    const int dim = chain->dim;
    const double step = factor->sigma_reach * random_standard_normal(chain->rng), scale = exp(step);
    const double determinant = weigh_anchor(chain, dim), rho = rho_of(chain, r);
    double gain = 0, *holding = chain->sums;
#pragma omp simd reduction(+ : gain)
    for (int64_t i = 0; i < problem->observations; i++) gain -= log_masses[i];
    for (int64_t k = 0; k < factor->levels; k++) holding[k] = factor->straddled[k];
    for (int b = 0; b < dim; b++) {
        if (chain->tight[b] >= chain->floors) continue;
        holding[factor->labels[observation_of(chain, chain->tight[b])]] = chain->tight[b];
        gain += step; /* each such row frees one coordinate of θ */
    }
    save_state(chain);
    for (int64_t k = 0; rho > 0 && k < factor->levels; k++) {
        const int64_t row = holding[k];
        if (row == NO_ROW) continue;
        double edge = chain->theta[dim - 1] * side_of(chain, row) * chain->bounds[row];
        for (int j = 0; j < dim - 1; j++)
            edge -= chain->theta[j] * column(chain, j)[observation_of(chain, row)];
        const double change = edge * (1 - 1 / scale) / rho;
        gain -= step + change * (factor->effects[k] + change / 2);
        factor->effects[k] += change;
    }
    for (int k = 0; k < dim; k++) chain->theta[k] *= scale;
    spread_effects(chain, r, column(chain, problem->fixed + r));
    gain += weigh_cells(chain);
    const int accepted = determinant && weigh_anchor(chain, dim) * exp(gain) >
                                            determinant * open_uniform(chain->rng);
    if (accepted) memcpy(log_masses, chain->cells.log_mass, problem->observations * sizeof(double));
    else undo_move(chain), spread_effects(chain, r, column(chain, problem->fixed + r));
    tune(chain, &factor->sigma_reach, accepted);
}

void move_without_noise(Chain *chain) {
    const MixedProblem *problem = &chain->problem;
    const int rounds =
        (int)(smaller(problem->observations / 8.0, MOST_ROUNDS) * chain->coarseness + 0.7);
    if (!rounds) return;
    double *log_masses = chain->log_masses;
    for (int r = 0; r < problem->factors; r++)
        spread_effects(chain, r, column(chain, problem->fixed + r));
    weigh_cells(chain);
    memcpy(log_masses, chain->cells.log_mass, problem->observations * sizeof(double));
    for (int round = 0; round < rounds; round++) {
        for (int r = 0; r < problem->factors; r++) {
            if (!problem->known_tau) step_sigma(chain, r, log_masses);
            step_levels(chain, chain->nests + r, log_masses);
            if (!problem->floor_weight) shift_and_scale(chain, r);
            spread_effects(chain, r, column(chain, problem->fixed + r));
        }
    }
}

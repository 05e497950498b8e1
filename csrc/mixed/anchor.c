/* Walks over the set in θ, where its vertices have an explicit density.
 *
 * They use local coordinates ξ, in which the set is round however large ρ is:
 * θ + (ξ without its last entry, 0) + (last entry) · (γ, ρ, max(τ, least_unit)).
 * If τ is known, the last entry moves nothing, and its floor is always one of the anchor's rows.
 */
#include "mixed/moves.h"

/* A row that is broken by less than this holds. */
#define BROKEN 1e-12
/* However long a step was, its rounding error breaks no row by more than this. */
#define MOST_BROKEN 1e-4
/* A point with a smaller τ is as good as at σ = ∞. */
#define AT_INFINITY 1e-9
/* With a larger ρ, a redrawn effect is hopeless, and breaks rows by more than the walk resolves. */
#define LARGEST_RHO 1e6
#define LONG_ROW 16
#define ATTEMPTS 50

static double tau_unit(const Chain *chain) {
    return larger(chain->theta[chain->dim - 1], chain->least_unit);
}

/* Put the walk on the kept rows. The last row, σ >= 0 for the user, becomes τ >= 0. */
static int load_walk(Chain *chain) {
    Polytope *set = &chain->set;
    const int last = chain->dim - 1;
    const int64_t tau_row = chain->floors + chain->problem.factors;
    if (!set->count || set->kept[set->count - 1] != tau_row) set->kept[set->count++] = tau_row;
    set->partner = chain->partner;
    const int status = polytope_load(set);
    set->partner = NULL;
    if (status) return status;
    double *rates = simplex_rates(&set->walk, last), *slacks = simplex_slacks(&set->walk);
    const double tau = chain->theta[last], unit = tau_unit(chain);
    for (int64_t i = 0; i < set->count; i++)
        rates[i] = chain->problem.known_tau
                       ? 0
                       : slacks[i] - rates[i] + chain->bounds[set->kept[i]] * (unit - tau);
    rates[set->count - 1] = 1, slacks[set->count - 1] = tau / unit;
    /* A far edge makes a long row, and the walk's tolerances are for rows of length one. */
    for (int64_t i = 0; i < set->count; i++) {
        chain->lengths[i] = fabs(rates[i]) > LONG_ROW ? fabs(rates[i]) : 1;
        for (int k = 0; chain->lengths[i] > 1 && k <= chain->dim; k++)
            simplex_rates(&set->walk, k)[i] /= chain->lengths[i];
    }
    return 0;
}

static void move_theta(Chain *chain, const double *step) {
    const int last = chain->dim - 1;
    double *theta = chain->theta;
    const double growth = chain->problem.known_tau ? 0 : step[last];
    for (int k = 0; k < last; k++) theta[k] += step[k] + growth * theta[k];
    theta[last] += growth * tau_unit(chain);
    for (int k = chain->problem.fixed; k <= last; k++) theta[k] = larger(theta[k], 0);
}

/* Go to the point of a walk over all rows. */
static void follow_walk(Chain *chain) {
    const Polytope *set = &chain->set;
    move_theta(chain, simplex_point(&set->walk));
    for (int64_t i = 0; set->kept[i] < chain->floors; i++)
        chain->slacks[set->kept[i]] = larger(simplex_slacks(&set->walk)[i], 0) * chain->lengths[i];
    for (int r = 0; r < chain->problem.factors; r++)
        chain->slacks[chain->floors + r] = chain->theta[chain->problem.fixed + r];
}

/* A point with τ = 0 has no place among the user's parameters: go part of the way to τ's top. */
int leave_infinity(Chain *chain) {
    const int last = chain->dim - 1;
    if (chain->problem.known_tau) return 0;
    if (chain->theta[last] > AT_INFINITY * chain->least_unit * chain->least_unit) return 0;
    Simplex *walk = &chain->set.walk;
    polytope_keep_all(&chain->set);
    if (load_walk(chain)) return OUT_OF_MEMORY;
    double *direction = chain->duals, *start = chain->sums, *point = simplex_point(walk);
    memcpy(start, point, walk->stride * sizeof(double));
    for (int k = 0; k <= last; k++) direction[k] = k == last;
    if (simplex_maximise(walk, direction) == WALK_UNBOUNDED)
        blend(point, 1, simplex_edge(walk, walk->ray), 1 / simplex_edge(walk, walk->ray)[last],
              walk->stride);
    const double share = 1 / larger(point[last] * chain->least_unit, 2);
    blend(point, share, start, 1 - share, walk->stride);
    follow_walk(chain);
    return chain->theta[last] > 0 ? 0 : LOST_PRECISION;
}

/* Exchange the factor's effects with `saved`, and shift the slacks to match. */
static void swap_effects(Chain *chain, int r) {
    const Factor *factor = chain->factors + r;
    const double rho = rho_of(chain, r);
    const int is_noise = r == chain->problem.factors;
    for (int64_t i = 0; i < chain->problem.observations; i++) {
        const double change =
            (is_noise ? 1 : rho * chain->problem.loadings[i]) *
            (chain->saved[factor->labels[i]] - factor->effects[factor->labels[i]]);
        chain->slacks[i] += change, chain->slacks[chain->span + i] -= change;
    }
    for (int64_t k = 0; k < factor->levels; k++) {
        const double effect = factor->effects[k];
        factor->effects[k] = chain->saved[k], chain->saved[k] = effect;
    }
    write_normals(chain, r);
}

/* Check the walk's point against fresh rows. Between parallel rows a pivot on rounding error can
 * seem to mend a set that is empty, by a step that is absurdly long. */
static int confirm_point(Chain *chain) {
    Simplex *walk = &chain->set.walk;
    double *step = chain->duals, least = 0;
    memcpy(step, simplex_point(walk), chain->dim * sizeof(double));
    if (chain->theta[chain->dim - 1] + step[chain->dim - 1] * tau_unit(chain) >
        chain->problem.largest_tau)
        return 0;
    load_walk(chain); /* it has its memory already */
    for (int k = 0; k < chain->dim; k++)
        blend(simplex_point(walk), 1, simplex_edge(walk, k), step[k], walk->stride);
    for (int64_t i = 0; i < walk->rows; i++) least = smaller(least, simplex_slacks(walk)[i]);
    return -least <
           smaller(100 * BROKEN * (1 + sqrt(long_dot(step, step, chain->dim))), MOST_BROKEN);
}

/* Redraw one effect of a factor, or all of them, and keep the result if the set is not empty.
 * On small or coarse data no other move reaches every shape of set. */
int redraw_noise(Chain *chain, int r, int whole, int *accepted) {
    const Factor *factor = chain->factors + r;
    *accepted = 0;
    if (rho_of(chain, r) > LARGEST_RHO) return 0;
    memcpy(chain->sums, chain->slacks, chain->floors * sizeof(double));
    if (whole) {
        random_standard_normal_fill(chain->rng, factor->levels, chain->saved);
    } else {
        memcpy(chain->saved, factor->effects, factor->levels * sizeof(double));
        chain->saved[random_index(chain->rng, factor->levels)] = random_standard_normal(chain->rng);
    }
    swap_effects(chain, r);
    polytope_keep_all(&chain->set);
    if (load_walk(chain)) return OUT_OF_MEMORY;
    *accepted = simplex_restore(&chain->set.walk, BROKEN) == WALK_OPTIMAL && confirm_point(chain);
    if (*accepted) {
        follow_walk(chain);
        return leave_infinity(chain);
    }
    swap_effects(chain, r);
    memcpy(chain->slacks, chain->sums,
           chain->floors * sizeof(double)); /* a tiny slack is now lost */
    return 0;
}

/* Weigh the rows at random. Their sum is bounded on the set whatever the effects are, and the
 * weights' tail is so heavy that a few rows lead, so the sum points anywhere even if n is large. */
static void draw_objective(Chain *chain) {
    const MixedProblem *problem = &chain->problem;
    const int64_t count = problem->observations, span = padded(chain->span);
    double *restrict low = chain->sums, *restrict pulls = chain->factors[problem->factors].pulls;
    const double *weights = chain->weights, *bounds = chain->bounds, least = 0x1p32 * 0.01 / count;
    for (int64_t i = 0; i < count; i++) {
        const uint64_t bits = chain->rng->next_uint64(chain->rng->state);
        low[i] = (uint32_t)bits, pulls[i] = (uint32_t)(bits >> 32);
    }
    for (int64_t i = count; i < span; i++) low[i] = 0;
    double along_tau = 0;
#pragma omp simd reduction(+ : along_tau)
    for (int64_t i = 0; i < span; i++) {
        const double a = 0x1p32 / (low[i] + least), b = 0x1p32 / (pulls[i] + least);
        const double on_low = a * a * weights[i], on_high = b * b * weights[span + i];
        along_tau -= on_low * bounds[i] + on_high * bounds[span + i];
        pulls[i] = on_high - on_low;
    }
    for (int k = 0; k < problem->fixed; k++)
        chain->objective[k] = long_dot(column(chain, k), pulls, span);
    for (int r = 0; r <= problem->factors; r++) {
        const Factor *factor = chain->factors + r;
        const double weight = problem->floor_weight;
        chain->objective[problem->fixed + r] = weight ? -weight / open_uniform(chain->rng) : 0;
        if (r < problem->factors)
            loaded_sum_by_level(pulls, problem->loadings, factor->labels, count, factor->pulls,
                                factor->levels);
    }
    if (problem->known_tau) chain->objective[chain->dim - 1] = -1;
    else chain->objective[chain->dim - 1] += along_tau;
}

/* Walk over the kept rows to the vertex furthest along a fresh objective. */
int find_anchor(Chain *chain) {
    const int dim = chain->dim, last = dim - 1;
    Simplex *walk = &chain->set.walk;
    double *direction = chain->duals;
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) { /* only rounding error makes one fail */
        draw_objective(chain);
        current_objective(chain, direction);
        direction[last] = chain->problem.known_tau ? -1 - sqrt(long_dot(direction, direction, last))
                                                   : direction[last] * tau_unit(chain) +
                                                         long_dot(direction, chain->theta, last);
        if (load_walk(chain)) return OUT_OF_MEMORY;
        int found = simplex_maximise(walk, direction) == WALK_OPTIMAL;
        for (int k = 0; k < dim; k++) found &= walk->tight[k] != NO_ROW;
        if (!found) continue;
        move_theta(chain, simplex_point(walk));
        for (int k = 0; k < dim; k++) {
            const int64_t row = chain->tight[k] = chain->set.kept[walk->tight[k]];
            if (row >= chain->floors) chain->theta[chain->problem.fixed + row - chain->floors] = 0;
        }
        if (chain->problem.known_tau) chain->theta[last] = chain->problem.known_tau;
        return 0;
    }
    return LOST_PRECISION;
}

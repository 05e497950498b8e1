/* Whether rows have a common point, by the dual simplex method with iterative refinement.
 *
 * Each round starts from the last one's point with exact residuals, so a set that is tiny beside
 * its distance from the start is still found, and one that is barely empty is known to be.
 */
#include "geometry/polyhedron.h"

#define ROUNDS 10
/* A slack below this share of its allowance is zero. */
#define NEGLIGIBLE 0.01

static double allowance_at(const Search *search, int64_t row) {
    const double terms = dot_size(search->normals + row * search->dim, search->high, search->dim);
    return search->share * terms + (search->allowances ? search->allowances[row] : 0);
}

/* After a failed walk, some broken row is a combination of tight ones. That is proof unless
 * rounding or the allowances explain its gap; `relax` is set if only the allowances can. */
static int is_proven_empty(const Simplex *walk, const Search *search, double error, int *relax) {
    for (int64_t row = 0; row < walk->rows; row++) {
        const double gap = -simplex_slacks(walk)[row];
        if (!(gap > error)) continue;
        double weight = 1, budget = 0;
        int k = 0;
        for (; k < walk->dim; k++) {
            const double rate = simplex_rates(walk, k)[row];
            const double gain = walk->tight[k] == NO_ROW ? fabs(rate) : rate;
            if (gain > 0 &&
                gain > 2 * PIVOT_TOLERANCE * walk->dim * max_norm(simplex_edge(walk, k), walk->dim))
                break;
            weight += fabs(rate);
        }
        if (k < walk->dim || gap <= error * weight) continue;
        for (k = 0; k < walk->dim; k++)
            if (walk->tight[k] != NO_ROW)
                budget += fabs(simplex_rates(walk, k)[row]) * allowance_at(search, walk->tight[k]);
        if (*relax == 2 || gap > error * weight + budget + allowance_at(search, row)) return 1;
        *relax = 1;
    }
    return 0;
}

int find_feasible(Job *job, Search *search) {
    const int dim = search->dim;
    const int64_t rows = search->rows;
    Simplex *walk = &job->walk;
    double *slacks = BORROW(job, double, rows), *margins = BORROW(job, double, rows), floor = 0;
    int relax = 0; /* 1 once the allowances are needed, 2 once they are in use */
    fill(search->high, 0, dim), fill(search->low, 0, dim), fill(margins, 0, rows);
    copy(slacks, search->offsets, rows);
    for (int round = 0; round < ROUNDS; round++) {
        double worst = 0;
        for (int64_t row = 0; row < rows; row++) worst = larger(worst, -slacks[row] - margins[row]);
        if (worst == 0) break;
        if (isinf(worst)) return 0;
        walk_start(job, dim, rows);
        for (int64_t row = 0; row < rows; row++)
            simplex_set_row(walk, row, search->normals + row * dim,
                            slacks[row] + (relax ? (1 - NEGLIGIBLE) * margins[row] : 0));
        const WalkStatus status = simplex_restore(walk, 0.1 * SIMPLEX_ERROR * worst);
        job_tick(job, rows * dim * dim);
        const double *step = simplex_point(walk),
                     error = SIMPLEX_ERROR * (worst + max_norm(step, dim));
        for (int k = 0; k < dim; k++) exact_add(search->high + k, search->low + k, step[k]);
        if (status == WALK_STALLED && round == ROUNDS - 1) job_fail(job, LOST_PRECISION);
        if (status == WALK_EMPTY &&
            (round == ROUNDS - 1 || is_proven_empty(walk, search, error, &relax)))
            return 0;
        relax = relax ? 2 : 0;
        floor = larger(floor, 0.1 * ROUNDING * error);
        for (int64_t row = 0; row < rows; row++) {
            if (isinf(slacks[row])) continue;
            const double *normal = search->normals + row * dim;
            slacks[row] = exact_residual(search->offsets[row], normal, search->high, dim) -
                          dot(normal, search->low, dim);
            margins[row] = (relax ? 1 : NEGLIGIBLE) * allowance_at(search, row) + floor;
        }
    }
    for (int64_t row = 0; row < rows; row++) {
        double negligible = (relax ? NEGLIGIBLE : 1) * margins[row];
        if (search->snap && isfinite(slacks[row])) negligible += allowance_at(search, row);
        search->offsets[row] = slacks[row] > negligible ? slacks[row] : 0;
    }
    return 1;
}

void emit_polyhedron(Job *job, int64_t piece, const double *basis, const Search *search) {
    const Pieces *all = &job->pieces;
    const int dim = all->dim, local_dim = search->dim;
    int64_t count = 0;
    for (int64_t row = 0; row < search->rows; row++) {
        const double *normal = search->normals + row * local_dim;
        if (isinf(search->offsets[row]) || max_norm(normal, local_dim) == 0) continue;
        copy(EXTEND(job, 2, double, local_dim), normal, local_dim);
        *EXTEND(job, 3, double, 1) = search->offsets[row], count++;
    }
    *EXTEND(job, 0, int64_t, 1) = piece;
    *EXTEND(job, 1, int64_t, 1) = count;
    double *origin = EXTEND(job, 4, double, dim), *remainder = EXTEND(job, 5, double, dim);
    for (int j = 0; j < dim; j++) {
        const double *line = basis + j * local_dim;
        double low = dot(line, search->low, local_dim);
        origin[j] = all->origins ? all->origins[piece * dim + j] : 0, remainder[j] = 0;
        if (all->remainders) low += all->remainders[piece * dim + j];
        for (int k = 0; k < local_dim; k++)
            exact_add_product(origin + j, &low, line[k], search->high[k]);
        exact_add(origin + j, remainder + j, low);
    }
}

/* The origin just emitted has moved onto some cuts, but only to within the rounding of that move,
 * which near zero is far more than the origin's own. Put it right on them. */
static void settle_origin(Job *job, const Polyhedron *set, const Rows *cuts, const Search *search) {
    const int dim = set->dim;
    double *origin = EXTEND(job, 4, double, 0) - dim, *remainder = EXTEND(job, 5, double, 0) - dim;
    double *moves = BORROW(job, double, dim);
    for (int j = 0; j < dim; j++) {
        moves[j] = dot_size(set->basis + j * set->local_dim, search->high, set->local_dim);
        if (fabs(origin[j]) < DOT_ERROR * moves[j]) origin[j] = remainder[j] = 0;
    }
    for (int64_t row = 0; row < cuts->count; row++) {
        if (search->offsets[set->rows + row]) continue;
        const double *cut = cuts->normals + row * dim, travelled = dot_size(cut, moves, dim);
        double allowance;
        const double gap =
            local_offset(cuts, row, origin, dim, &allowance) - dot(cut, remainder, dim);
        /* Rows that are measured from an anchor may not be known as finely as that. */
        if (fabs(gap) <= allowance || fabs(gap) > 8 * DOT_ERROR * travelled) continue;
        for (int j = 0; j < dim; j++) {
            if (!cut[j]) continue;
            const double low = remainder[j] + gap * (copysign(moves[j], cut[j]) / travelled);
            remainder[j] = 0;
            exact_add(origin + j, remainder + j, low);
        }
    }
}

static void cut_one(Job *job, int64_t piece) {
    const Polyhedron set = polyhedron_at(job, piece);
    const Rows cuts = job_rows(job, piece);
    const double *origin = job->pieces.origins + piece * set.dim;
    const int dim = set.local_dim;
    const int64_t rows = set.rows + cuts.count;
    double *normals = BORROW(job, double, rows *dim), *offsets = BORROW(job, double, rows);
    double *allowances = BORROW(job, double, rows), furthest = 0;
    copy(normals, set.normals, set.rows * dim);
    for (int64_t row = 0; row < set.rows; row++) {
        offsets[row] = larger(set.slacks[row], 0) * normalise(normals + row * dim, dim);
        allowances[row] = isinf(offsets[row]) ? 0 : DOT_ERROR * offsets[row];
        furthest = larger(furthest, offsets[row]);
    }
    for (int64_t i = 0, row = set.rows; i < cuts.count; i++, row++) {
        const double *cut = cuts.normals + i * set.dim;
        double *normal = normals + row * dim, allowance;
        double offset = local_offset(&cuts, i, origin, set.dim, &allowance);
        if (job->pieces.remainders)
            offset -= dot(cut, job->pieces.remainders + piece * set.dim, set.dim);
        const double terms = pull_back(&set, cut, normal);
        if (max_norm(normal, dim) <= CANCELLATION * terms) {
            /* A flat set lies along the cut, and its origin is on the flat only up to rounding. */
            if (terms > 0) allowance += DOT_ERROR * dot_size(cut, origin, set.dim);
            if (offset < -allowance) return;
            fill(normal, 0, dim), offsets[row] = INFINITY, allowances[row] = 0;
            continue;
        }
        const double scale = normalise(normal, dim);
        offsets[row] = scale * offset, allowances[row] = scale * allowance;
    }
    job_tick(job, (rows + cuts.count * set.dim) * dim);
    Search search = {dim,
                     rows,
                     normals,
                     allowances,
                     offsets,
                     BORROW(job, double, dim),
                     BORROW(job, double, dim),
                     4 * DOT_ERROR,
                     1};
    int near_origin = 0;
    for (int64_t row = set.rows; row < rows; row++)
        near_origin |= offsets[row] && fabs(offsets[row]) < CANCELLATION * furthest;
    if (near_origin) {
        /* There the set's own rounding goes by its size, which only now is worth finding. */
        double *widths = BORROW(job, double, dim);
        walk_load(job, &set), walk_widths(job, widths);
        for (int k = 0; k < dim; k++) widths[k] = isinf(widths[k]) ? 0 : widths[k];
        for (int64_t row = 0; row < rows; row++)
            allowances[row] += DOT_ERROR * dot_size(normals + row * dim, widths, dim);
    }
    if (!find_feasible(job, &search)) return;
    emit_polyhedron(job, piece, set.basis, &search);
    settle_origin(job, &set, &cuts, &search);
}

void polyhedron_cut(Job *job) { job_each(job, cut_one); }

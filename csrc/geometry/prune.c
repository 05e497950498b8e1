/* Clarkson's removal of redundant rows: each is tested against the needed rows alone. */
#include "geometry/polyhedron.h"

typedef enum { UNSEEN, REDUNDANT, DOUBTFUL, NEEDED } Verdict;

typedef struct {
    int dim;
    int64_t rows, held_count, *held;
    double *normals, *slacks;
    char *verdicts;
} Pruning;

static void load_held(Job *job, const Pruning *state) {
    walk_start(job, state->dim, state->held_count);
    for (int64_t i = 0; i < state->held_count; i++) {
        const int64_t row = state->held[i];
        const int active = state->verdicts[row] >= DOUBTFUL;
        simplex_set_row(&job->walk, i, state->normals + row * state->dim,
                        active ? state->slacks[row] : INFINITY);
    }
}

/* If the loaded rows let `row` be broken, a direction from z = 0 that leads there; or NULL. */
static const double *breach(Job *job, const Pruning *state, int64_t row) {
    const double *normal = state->normals + row * state->dim;
    if (!walk_along(job, normal)) return simplex_edge(&job->walk, job->walk.ray);
    const double *z = simplex_point(&job->walk);
    const double excess = dot(normal, z, state->dim) - state->slacks[row];
    return excess > CANCELLATION * max_norm(z, state->dim) ? z : NULL;
}

/* Hold the first row met along a direction. It is certainly needed unless another ties with it. */
static void shoot(Job *job, Pruning *state, const double *direction, int64_t broken) {
    const int dim = state->dim;
    const double parallel = CANCELLATION * max_norm(direction, dim);
    double first = INFINITY, second = INFINITY, first_rate = 0;
    int64_t met = broken;
    for (int64_t row = broken; row < state->rows; row++) {
        if (state->verdicts[row] != UNSEEN) continue;
        const double rate = dot(state->normals + row * dim, direction, dim);
        if (rate <= parallel) continue;
        const double step = state->slacks[row] / rate;
        second = smaller(second, larger(first, step));
        if (step < first || (step == first && rate > first_rate))
            first = step, first_rate = rate, met = row;
    }
    job_tick(job, state->rows * dim);
    const int clear = first > SAFETY_MARGIN && second > first * (1 + SAFETY_MARGIN) &&
                      first_rate > 10 * SAFETY_MARGIN * max_norm(direction, dim);
    state->verdicts[met] = clear ? NEEDED : DOUBTFUL;
    state->held[state->held_count++] = met;
}

static void prune_one(Job *job, int64_t piece) {
    const Polyhedron set = polyhedron_at(job, piece);
    const int dim = set.local_dim;
    Pruning state = {dim,
                     set.rows,
                     0,
                     BORROW(job, int64_t, set.rows),
                     BORROW(job, double, set.rows *dim),
                     BORROW(job, double, set.rows),
                     BORROW(job, char, set.rows)};
    copy(state.normals, set.normals, set.rows * dim);
    for (int64_t row = 0; row < set.rows; row++) {
        state.slacks[row] = larger(set.slacks[row], 0) * normalise(state.normals + row * dim, dim);
        state.verdicts[row] = isinf(state.slacks[row]) ? REDUNDANT : UNSEEN;
    }
    load_held(job, &state);
    for (int64_t row = 0; row < set.rows; row++)
        while (state.verdicts[row] == UNSEEN) {
            const double *direction = breach(job, &state, row);
            if (direction) shoot(job, &state, direction, row), load_held(job, &state);
            else state.verdicts[row] = REDUNDANT;
        }
    for (int64_t i = 0; i < state.held_count; i++) {
        const int64_t row = state.held[i];
        if (state.verdicts[row] != DOUBTFUL) continue;
        state.verdicts[row] = REDUNDANT;
        load_held(job, &state);
        if (breach(job, &state, row)) state.verdicts[row] = NEEDED;
    }
    int64_t count = 0;
    for (int64_t row = 0; row < set.rows; row++)
        if (state.verdicts[row] == NEEDED)
            *EXTEND(job, 1, int64_t, 1) = job->pieces.starts[piece] + row, count++;
    *EXTEND(job, 0, int64_t, 1) = count;
}

void polyhedron_prune(Job *job) { job_each(job, prune_one); }

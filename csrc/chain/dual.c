#include "chain/dual.h"

#include <stdlib.h>

/* Working rows are priced so many at a time, which fills the vector registers. */
#define BLOCK (4 * LANES)
/* The first vertex is a corner of a box, this many times `reach` from the origin. A side that is
 * still in the way at the end moves out by the second factor. */
#define BOX 6.0
#define BOX_GROWTH 16.0
#define MOST_MOVES 6
#define BOX_SIDE (-1)
/* Beyond this many times `reach`, as far out along a ray, a point hides the rows that it breaks. */
#define FURTHEST 1e4
/* A smaller excess, as a share of `reach`, is lost in single precision. */
#define SINGLE_ERROR 1e-5f

Status dual_alloc(Dual *dual, int dim, int64_t rows) {
    const int64_t most = 16 * (int64_t)dim + 64;
    const int64_t capacity = ((rows < most ? rows : most) / BLOCK + 1) * BLOCK;
    *dual = (Dual){.dim = dim, .rows = rows, .capacity = capacity};
    dual->point = malloc((dim + 6) * (size_t)dim * sizeof(double));
    dual->tight = malloc((dim + capacity) * sizeof(int64_t));
    dual->columns = calloc((dim + 2) * (capacity + 2), sizeof(float));
    dual->is_working = calloc(rows, 1);
    if (!dual->point || !dual->tight || !dual->columns || !dual->is_working) return OUT_OF_MEMORY;
    dual->weights = dual->point + dim, dual->work = dual->weights + dim;
    dual->edges = dual->work + 4 * dim, dual->working = dual->tight + dim;
    dual->excess = dual->columns + dim * capacity, dual->lengths = dual->excess + capacity;
    return 0;
}

void dual_free(Dual *dual) {
    free(dual->point), free(dual->tight), free(dual->columns), free(dual->is_working);
    *dual = (Dual){0};
}

/* Minus the row's normal, in `work`. */
static const double *inward(const Dual *dual, int64_t row) {
    const int dim = dual->dim;
    const double *normal = dual->normals + row * dim, slack = dual->slacks[row];
    for (int k = 0; k < dim; k++)
        dual->work[k] = -normal[k] - (dual->bend ? slack * dual->bend[k] : 0);
    return dual->work;
}

static double excess_of(const Dual *dual, int64_t row) {
    return -long_dot(inward(dual, row), dual->point, dual->dim) - dual->slacks[row];
}

static void work_on(Dual *dual, int64_t row, int is_at_corner) {
    const int dim = dual->dim;
    const int64_t place = dual->count++;
    dual->working[place] = row, dual->is_working[row] = 1;
    dual->excess[place] = (float)(excess_of(dual, row) / dual->reach);
    float *column = dual->columns + place / BLOCK * BLOCK * dim + place % BLOCK;
    for (int k = 0; k < dim; k++) column[k * BLOCK] = (float)dual->work[k];
    double *shares = is_at_corner ? dual->work : dual->work + dim;
    if (!is_at_corner) multiply(dual->edges, dim, dim, dual->work, shares);
    dual->lengths[place] = (float)long_dot(shares, shares, dim);
}

/* The place of the working row that is most steeply broken, or -1. */
static int64_t steepest(const Dual *dual) {
    const float *restrict excess = dual->excess, *restrict lengths = dual->lengths;
    /* A positive float orders as its bits do, and its low bits make way for the place. */
    const int32_t mask = 0x7fff, count = (int32_t)dual->count;
    int32_t best = 0;
    for (int32_t i = 0; i < count; i++) {
        const float merit = excess[i] * excess[i] / (lengths[i] + 1);
        int32_t key;
        memcpy(&key, &merit, sizeof key);
        key = excess[i] > SINGLE_ERROR ? (key & ~mask) | i : 0;
        best = key > best ? key : best;
    }
    return best > mask ? best & mask : -1;
}

/* Bring the working rows up to date after a step along the new `edge` (Forrest and Goldfarb). */
static void reprice(Dual *dual, const double *edge, const double *blend, float step, float length) {
    const int dim = dual->dim;
    float *along = dual->lengths + dual->capacity, *across = along + dim;
    for (int k = 0; k < dim; k++) along[k] = (float)edge[k], across[k] = (float)blend[k];
    for (int64_t first = 0; first < dual->count; first += BLOCK) {
        const float *restrict block = dual->columns + first * dim;
        float rates[BLOCK], overlaps[BLOCK];
        /* Written so that the sums stay in registers. */
#pragma omp simd
        for (int i = 0; i < LANES; i++) {
            float r0 = 0, r1 = 0, r2 = 0, r3 = 0, o0 = 0, o1 = 0, o2 = 0, o3 = 0;
            int64_t k = 0;
            do {
                const float a = along[k], b = across[k], *at = block + k * BLOCK + i;
                r0 += a * at[0], r1 += a * at[8], r2 += a * at[16], r3 += a * at[24];
                o0 += b * at[0], o1 += b * at[8], o2 += b * at[16], o3 += b * at[24];
            } while (++k < dim);
            rates[i] = r0, rates[i + 8] = r1, rates[i + 16] = r2, rates[i + 24] = r3;
            overlaps[i] = o0, overlaps[i + 8] = o1, overlaps[i + 16] = o2, overlaps[i + 24] = o3;
        }
        float *restrict excess = dual->excess + first, *restrict lengths = dual->lengths + first;
#pragma omp simd
        for (int i = 0; i < BLOCK; i++) {
            const float least = rates[i] * rates[i];
            const float updated = lengths[i] - 2 * rates[i] * overlaps[i] + least * (length + 1);
            lengths[i] = updated > least ? updated : least;
            excess[i] -= step * rates[i];
        }
    }
}

/* Make tight the row that was last given to `inward`. Harris's ratio test prefers a large pivot
 * among those that all but tie. */
static int enter(Dual *dual, int64_t row, double excess, double level) {
    const int dim = dual->dim;
    double *shares = dual->work + dim, *blend = shares + dim, *weights = dual->weights;
    multiply(dual->edges, dim, dim, dual->work, shares);
    const double length = long_dot(shares, shares, dim), least = SIGNIFICANT * sqrt(length);
    /* The largest reciprocal of a ratio; positive doubles order as their bits do. */
    int64_t top = 0;
    for (int k = 0; k < dim; k++) {
        const int64_t key = (int64_t)bits_of(shares[k] / (larger(weights[k], 0) + level));
        const int64_t usable = shares[k] > least ? key : 0;
        top = usable > top ? usable : top;
    }
    int place = -1;
    double largest = least;
    for (int k = 0; k < dim; k++)
        if ((weights[k] * from_bits(top) <= shares[k]) & (shares[k] > largest))
            place = k, largest = shares[k];
    if (place < 0) return 0;
    weights[place] = larger(weights[place], 0);
    memset(blend, 0, dim * sizeof(double));
    exchange_edge(dual->edges, weights, dim, place, shares, dual->work, blend);
    const double *edge = dual->edges + place * dim;
    for (int k = 0; k < dim; k++) dual->point[k] += excess * edge[k];
    dual->tight[place] = row;
    reprice(dual, edge, blend, (float)(excess / dual->reach), (float)length);
    return 1;
}

/* Undo the rounding error that has carried the point off its tight rows. */
static void refine(Dual *dual) {
    const int dim = dual->dim;
    double *misses = dual->work + dim;
    for (int k = 0; k < dim; k++)
        misses[k] = dual->tight[k] == BOX_SIDE ? 0 : excess_of(dual, dual->tight[k]);
    for (int k = 0; k < dim; k++)
        for (int i = 0; i < dim; i++) dual->point[i] += misses[k] * dual->edges[k * dim + i];
}

/* The most broken of all the rows, or -1. Those that are broken join the working rows. */
static int64_t worst_row(Dual *dual) {
    const int dim = dual->dim;
    refine(dual);
    const double size = sqrt(long_dot(dual->point, dual->point, dim));
    const double shrink = 1 - (dual->bend ? long_dot(dual->bend, dual->point, dim) : 0);
    const double clear = shrink > 0 ? (1 + SAFETY_MARGIN) * size / shrink : INFINITY;
    const double tolerance = SIMPLEX_ERROR * size;
    double most = tolerance;
    int64_t worst = -1, room = 2 * (int64_t)dim;
    for (int64_t row = 0; row < dual->rows; row++) {
        if (!(dual->slacks[row] < clear)) continue;
        const double excess =
            long_dot(dual->normals + row * dim, dual->point, dim) - shrink * dual->slacks[row];
        if (!(excess > tolerance)) continue;
        if (excess > most) worst = row, most = excess;
        if (!dual->is_working[row] && dual->count < dual->capacity && room-- > 0)
            work_on(dual, row, 0);
    }
    return worst;
}

static int is_far_out(const Dual *dual, double times) {
    return !(long_dot(dual->point, dual->point, dual->dim) < pow(times * dual->reach, 2));
}

/* Move out the sides of the box that hold the optimum back. Failing any, those that do not may have
 * let the point run far along a level ray: bring it back. Returns whether anything moved. */
static int move_box(Dual *dual, double distance) {
    const int dim = dual->dim;
    int is_held = 0, is_moved = 0;
    for (int k = 0; k < dim; k++)
        is_held |= dual->tight[k] == BOX_SIDE && dual->weights[k] > SIGNIFICANT;
    for (int k = 0; k < dim && (is_held || is_far_out(dual, FURTHEST / 100)); k++) {
        if (dual->tight[k] != BOX_SIDE || (is_held && !(dual->weights[k] > SIGNIFICANT))) continue;
        const double *edge = dual->edges + k * dim;
        const double step = is_held ? distance : dot(edge, dual->point, dim) / dot(edge, edge, dim);
        for (int i = 0; i < dim; i++) dual->point[i] -= step * edge[i];
        is_moved = 1;
    }
    for (int64_t i = 0; is_moved && i < dual->count; i++)
        dual->excess[i] = (float)(excess_of(dual, dual->working[i]) / dual->reach);
    return is_moved;
}

static void start_at_corner(Dual *dual, const double *direction) {
    const int dim = dual->dim;
    for (int64_t i = 0; i < dual->count; i++) dual->is_working[dual->working[i]] = 0;
    dual->count = 0;
    memset(dual->edges, 0, dim * dim * sizeof(double));
    for (int k = 0; k < dim; k++) {
        const double sign = copysign(1, direction[k]);
        dual->point[k] = sign * BOX * dual->reach, dual->edges[k * dim + k] = -sign;
        dual->weights[k] = fabs(direction[k]), dual->tight[k] = BOX_SIDE;
    }
    for (int64_t row = 0; row < dual->rows; row++)
        if (dual->slacks[row] < dual->reach && dual->count < dual->capacity / 2)
            work_on(dual, row, 1);
}

int dual_maximise(Dual *dual, const double *direction, const double *bend) {
    const int dim = dual->dim;
    const double size = max_norm(direction, dim);
    double *unit = dual->work + 3 * dim, box = BOX * dual->reach;
    for (int k = 0; k < dim; k++) unit[k] = size > 0 ? direction[k] / size : 0;
    dual->bend = bend;
    start_at_corner(dual, unit);
    for (int step = 0, moves = 0; step < 200 + 50 * dim; step++) {
        const int64_t place = steepest(dual);
        const int64_t row = place >= 0 ? dual->working[place] : worst_row(dual);
        if (row >= 0) {
            const double excess = excess_of(dual, row);
            const int is_broken = place < 0 || excess > 0.5 * SINGLE_ERROR * dual->reach;
            if (is_broken && !enter(dual, row, excess, CANCELLATION)) return 0;
            if (place >= 0) dual->excess[place] = 0;
        } else if (++moves > MOST_MOVES || !move_box(dual, box *= BOX_GROWTH)) {
            /* The optimum is proved if no edge, as it now is, still rises. */
            multiply(dual->edges, dim, dim, unit, dual->work);
            int is_optimal = !is_far_out(dual, FURTHEST);
            for (int k = 0; k < dim; k++) {
                const double rise = dual->work[k];
                is_optimal &= (dual->tight[k] == BOX_SIDE ? fabs(rise) : rise) < SIGNIFICANT;
            }
            return is_optimal;
        }
    }
    return 0;
}

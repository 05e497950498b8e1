/* With each point lifted to q = (1, x) and M = sum of w q q', maximise log det M - sum of w over
 * w >= 0. The gradient is the leverage q' M^-1 q less one, so at the optimum no leverage exceeds
 * one (the equivalence theorem), and the weights sum to the rank. M is unique but w need not be:
 * a second stage moves to the weights of greatest entropy that give the same M. */
#include "dispersion.h"

#include <float.h>
#include <stdlib.h>

#include "algebra.h"

/* Newton's method stops when leverages are this near one, a little above its solves' error. */
#define CONVERGED (10 * PIVOT_TOLERANCE)
/* A point whose leverage is this near one is on the enclosing ellipsoid. */
#define TOUCHING (100 * CONVERGED)
/* Well above the rank that TOUCHING's slack can feign. */
#define DEPENDENT (100 * TOUCHING)
#define WORK_BETWEEN_STOPS 2e7

typedef struct {
    void *data;
    int64_t size;
} Buffer;

enum { ROWS, LIFTED, VECTORS, INDICES, SQUARE, FEATURES, REDUCED, BUFFERS };

typedef struct {
    Buffer buffers[BUFFERS];
    double work;
    Poll poll;
} Workspace;

typedef struct {
    int64_t count, supported;
    int64_t *support, *touching;
    double *lifted, *whitened, *weights, *leverages, *gradient, *step, *square;
} Design;

/* Room for `size` doubles or indices, or NULL. What the buffer held may be lost. */
INLINE void *reserve(Workspace *space, int which, int64_t size) {
    Buffer *buffer = space->buffers + which;
    if (size > buffer->size || !buffer->data) {
        free(buffer->data);
        buffer->size = size + size / 2 + 64;
        buffer->data = calloc((size_t)buffer->size, sizeof(double));
    }
    return buffer->data;
}

INLINE int stopped(Workspace *space, double work) {
    if ((space->work += work) < WORK_BETWEEN_STOPS) return 0;
    space->work = 0;
    return space->poll();
}

/* Rows (1, x), with each coordinate of x moved and scaled to [0, 1]. */
INLINE void lift(const double *points, int64_t count, int64_t dim, double *rows) {
    for (int64_t i = 0; i < count; i++) rows[i * (dim + 1)] = 1;
    for (int64_t j = 0; j < dim; j++) {
        double low = points[j], high = low;
        for (int64_t i = 1; i < count; i++) {
            double x = points[i * dim + j];
            low = x < low ? x : low, high = x > high ? x : high;
        }
        int constant = high - low <= 2 * DBL_EPSILON * fabs(high) + DBL_MIN;
        double scale = constant ? 0 : 1 / (high - low);
        for (int64_t i = 0; i < count; i++)
            rows[i * (dim + 1) + j + 1] = (points[i * dim + j] - low) * scale;
    }
}

/* Whiten every point by M, and return the one of greatest leverage. */
INLINE int64_t whiten(Design *design, int64_t rank, const int64_t *support, int64_t supported) {
    moments(design->lifted, rank, support, supported, design->weights, design->square);
    factorise(design->square, rank);
    int64_t greatest = 0;
    for (int64_t i = 0; i < design->count; i++) {
        double *z = design->whitened + i * rank;
        forward(design->square, rank, design->lifted + i * rank, z);
        design->leverages[i] = dot(z, z, rank);
        if (design->leverages[i] > design->leverages[greatest]) greatest = i;
    }
    return greatest;
}

/* A damped Newton step on the support. Returns whether a weight reached zero and left it. */
INLINE int newton_step(Design *design, int64_t rank) {
    int64_t size = design->supported, *support = design->support, leaving = -1;
    double *weights = design->weights, *step = design->step;
    for (int64_t a = 0; a < size; a++) {
        design->gradient[a] = design->leverages[support[a]] - 1;
        for (int64_t b = 0; b <= a; b++) {
            const double *z = design->whitened;
            double product = dot(z + support[a] * rank, z + support[b] * rank, rank);
            design->square[a * size + b] = product * product;
        }
    }
    double decrement = solve(design->square, size, design->gradient, step);
    double length = decrement < 0.25 ? 1 : 1 / (1 + sqrt(decrement));
    for (int64_t a = 0; a < size; a++)
        if (weights[support[a]] + length * step[a] < 0)
            length = -weights[support[a]] / step[a], leaving = a;
    design->supported = 0;
    for (int64_t a = 0; a < size; a++) {
        int64_t i = support[a];
        weights[i] += length * step[a];
        if (a != leaving && weights[i] > 0) support[design->supported++] = i;
        else weights[i] = 0;
    }
    return design->supported < size;
}

/* Active-set Newton, from the simplex in `support`. */
INLINE int maximise_determinant(Design *design, int64_t rank, Workspace *space) {
    double *weights = design->weights, *leverages = design->leverages;
    for (int64_t i = 0; i < design->count; i++) weights[i] = 0;
    for (int64_t a = 0; a < rank; a++) weights[design->support[a]] = 1;
    design->supported = rank;
    int blocked = 0;
    for (int64_t round = 0; round < 1000 + 100 * rank * rank; round++) {
        int64_t size = design->supported + 1;
        if (!(design->square = reserve(space, SQUARE, size * size))) return OUT_OF_MEMORY;
        if (stopped(space, (double)design->count * rank * rank + (double)size * size * size))
            return INTERRUPTED;
        int64_t best = whiten(design, rank, design->support, design->supported);
        double excess = leverages[best] - 1, residual = 0;
        for (int64_t a = 0; a < design->supported; a++) {
            double gap = fabs(leverages[design->support[a]] - 1);
            residual = gap > residual ? gap : residual;
        }
        if (excess <= CONVERGED && residual <= CONVERGED) return FINISHED;
        if (weights[best] == 0 && excess > 2 * residual && (!blocked || residual <= CONVERGED)) {
            weights[best] = excess / leverages[best]; /* the exact optimum of this weight alone */
            design->support[design->supported++] = best;
            whiten(design, rank, design->support, design->supported);
        }
        blocked = newton_step(design, rank);
    }
    return LOST_PRECISION;
}

/* Newton's method on the dual: shares exp(features . multipliers) with the moments `target`. */
static int match_moments(Design *design, const double *features, int64_t count, int64_t rank,
                         const double *target, double *shares, Workspace *space) {
    double *square = reserve(space, SQUARE, rank * rank), *change = design->leverages;
    if (!square) return OUT_OF_MEMORY;
    for (int64_t i = 0; i < count; i++) shares[i] = 1;
    for (int round = 0; round < 200; round++) {
        if (stopped(space, (double)count * rank * rank)) return INTERRUPTED;
        double residual = 0, growth = 0;
        for (int64_t a = 0; a < rank; a++) {
            design->gradient[a] = target[a];
            for (int64_t i = 0; i < count; i++)
                design->gradient[a] -= shares[i] * features[i * rank + a];
            residual = fmax(residual, fabs(design->gradient[a]));
        }
        if (residual < CONVERGED * (double)count) return FINISHED;
        moments(features, rank, NULL, count, shares, square);
        solve(square, rank, design->gradient, design->step);
        for (int64_t i = 0; i < count; i++) {
            change[i] = dot(features + i * rank, design->step, rank);
            growth = fmax(growth, change[i]);
        }
        double length = growth > 1 ? fmax(log1p(growth), 1) / growth : 1;
        for (int64_t i = 0; i < count; i++) shares[i] *= exp(length * change[i]);
    }
    return LOST_PRECISION;
}

static int maximise_entropy(Design *design, int64_t rank, Workspace *space) {
    int64_t count = 0, width = rank * (rank + 1) / 2;
    for (int64_t i = 0; i < design->count; i++)
        if (design->leverages[i] > 1 - TOUCHING) design->touching[count++] = i;
    if (count <= rank + 1) return FINISHED;

    double *products = reserve(space, FEATURES, count * width);
    double *features = reserve(space, REDUCED, count * width), *next = products;
    if (!products || !features) return OUT_OF_MEMORY;
    for (int64_t k = 0; k < count; k++) {
        const double *z = design->whitened + design->touching[k] * rank;
        for (int64_t a = 0; a < rank; a++)
            for (int64_t b = 0; b <= a; b++) *next++ = z[a] * z[b];
    }
    int64_t conditions = span(products, count, width, DEPENDENT, features, design->support);
    if (conditions == count) return FINISHED;

    double *target = products, *shares = design->whitened, scale = (double)count / (double)rank;
    for (int64_t a = 0; a < conditions; a++) {
        target[a] = 0;
        for (int64_t k = 0; k < count; k++)
            target[a] +=
                scale * design->weights[design->touching[k]] * features[k * conditions + a];
    }
    int status = match_moments(design, features, count, conditions, target, shares, space);
    for (int64_t k = 0; k < count; k++) design->weights[design->touching[k]] = shares[k] / scale;
    return status;
}

INLINE int optimise(Design *design, int64_t rank, Workspace *space) {
    double count = (double)design->count, *weights = design->weights, total = 0;
    for (int64_t i = 0; i < design->count; i++) weights[i] = 1 / count;
    if (design->count == rank) return FINISHED;
    /* Where equal weights are optimal, none have more entropy. */
    if (!(design->square = reserve(space, SQUARE, rank * rank))) return OUT_OF_MEMORY;
    int64_t greatest = whiten(design, rank, NULL, design->count);
    if (design->leverages[greatest] <= (double)rank * (1 + TOUCHING)) return FINISHED;

    int status = maximise_determinant(design, rank, space);
    if (status || (status = maximise_entropy(design, rank, space))) return status;
    for (int64_t i = 0; i < design->count; i++) {
        if (weights[i] * count < SIGNIFICANT * (double)rank) weights[i] = 0;
        total += weights[i];
    }
    for (int64_t i = 0; i < design->count; i++) weights[i] /= total;
    return FINISHED;
}

INLINE int weigh(const double *points, int64_t count, int64_t dim, double *weights,
                 Workspace *space) {
    double *rows = reserve(space, ROWS, count * (dim + 1));
    double *lifted = reserve(space, LIFTED, count * (dim + 1));
    double *vectors = reserve(space, VECTORS, 3 * count);
    int64_t *indices = reserve(space, INDICES, 2 * count);
    if (!rows || !lifted || !vectors || !indices) return OUT_OF_MEMORY;
    if (stopped(space, 100 + (double)count * dim * dim)) return INTERRUPTED;
    lift(points, count, dim, rows);
    int64_t rank = span(rows, count, dim + 1, PIVOT_TOLERANCE, lifted, indices);
    Design design = {
        .count = count,
        .support = indices,
        .touching = indices + count,
        .lifted = lifted,
        .whitened = rows,
        .weights = weights,
        .leverages = vectors,
        .gradient = vectors + count,
        .step = vectors + 2 * count,
    };
    return dim == 2 && rank == 3 ? optimise(&design, 3, space) : optimise(&design, rank, space);
}

int dispersion_weights(const double *points, int64_t dim, const int64_t *starts, int64_t sets,
                       double *weights, Poll poll, int64_t *reached) {
    Workspace space = {.poll = poll};
    int status = FINISHED;
    for (int64_t i = 0; i < sets && !status; i++) {
        int64_t first = starts[i], count = starts[i + 1] - first;
        *reached = i;
        if (count && dim == 2)
            status = weigh(points + first * 2, count, 2, weights + first, &space);
        else if (count) status = weigh(points + first * dim, count, dim, weights + first, &space);
    }
    for (int which = 0; which < BUFFERS; which++) free(space.buffers[which].data);
    return status;
}

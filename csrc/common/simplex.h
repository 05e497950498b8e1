/* A dense simplex walk on {z : normals . z <= slacks}, for few dimensions and many small problems.
 *
 * The tableau has one column per dimension. Column k is an edge out of the current point: moving
 * along it loosens the tight row `tight[k]` at unit rate and keeps the other tight rows tight.
 * A column that no row has claimed yet (NO_ROW) is free, and can be followed both ways, so the walk
 * starts at any point, and lines in the set need no special care.
 *
 * Tolerances are relative to normals of length about one, in coordinates where the set is not
 * absurdly long and thin. The slacks may have any scale.
 */
#ifndef RANDSET_SIMPLEX_H
#define RANDSET_SIMPLEX_H

#include <math.h>

#include "common/cpu.h"
#include "common/status.h"
#include "common/tolerances.h"

#define NO_ROW (-1)

typedef enum { WALK_OPTIMAL, WALK_UNBOUNDED, WALK_EMPTY, WALK_STALLED } WalkStatus;

typedef struct {
    int dim;
    int64_t rows;
    int64_t head;     /* padded(dim): each column starts with the coordinates, then the rows */
    int64_t stride;   /* head + padded(rows) */
    int64_t capacity; /* doubles allocated */
    double *table;    /* dim columns of rates; then the point and its slacks; then scratch */
    int64_t *tight;   /* per column, its tight row or NO_ROW */
    /* Optional, per row: a row that cannot be tight together with it, or NO_ROW. */
    const int64_t *partner;
    double longest; /* the longest edge that the walk has followed */
    int64_t pivots; /* counted for the caller, who may reset it */
    int leaps;      /* since the start; each costs the tableau some digits */
    int ray;        /* after WALK_UNBOUNDED, the column whose edge never ends */
} Simplex;

/* Start from a zeroed struct. Size it for a problem, at z = 0 with every column free; then give
 * each row with simplex_set_row. Memory is reused across calls. */
Status simplex_start(Simplex *walk, int dim, int64_t rows);
void simplex_free(Simplex *walk);

/* The first `dim` entries of a column are its edge's direction in z. */
INLINE double *simplex_edge(const Simplex *walk, int k) { return walk->table + k * walk->stride; }
/* How each row's slack changes along that edge. */
INLINE double *simplex_rates(const Simplex *walk, int k) {
    return simplex_edge(walk, k) + walk->head;
}
INLINE double *simplex_point(const Simplex *walk) { return simplex_edge(walk, walk->dim); }
INLINE double *simplex_slacks(const Simplex *walk) { return simplex_rates(walk, walk->dim); }

INLINE void simplex_set_row(Simplex *walk, int64_t row, const double *normal, double slack) {
    for (int k = 0; k < walk->dim; k++) simplex_rates(walk, k)[row] = -normal[k];
    simplex_slacks(walk)[row] = slack;
}

/* Move along column k until `row` is tight, and give it that column. */
void simplex_pivot(Simplex *walk, int k, int64_t row);

/* From a feasible point, walk to one that is furthest along `direction`. The point stays feasible
 * whatever the status, so the next call starts warm. */
WalkStatus simplex_maximise(Simplex *walk, const double *direction);

INLINE int is_nearly_level(double slope) { return slope && fabs(slope) < ILL_CONDITIONED; }

/* A walk takes an edge that barely rises for level. This tells whether axis k is one that no row
 * ends, as x > 0 is for y + 1e-12 x, given the `slope` along it of a direction of size one. It
 * reads the rows themselves, since a pivot can round so small a rate away. */
INLINE int is_shallow_ray(const double *normals, const double *slacks, int64_t rows, int dim, int k,
                          double slope) {
    if (!is_nearly_level(slope)) return 0;
    for (int64_t row = 0; row < rows; row++)
        if (normals[row * dim + k] * copysign(1, slope) > 0 && slacks[row] < INFINITY) return 0;
    return 1;
}

/* A walk that stops at a point of this `size`, after one at `furthest`, has lost digits there. */
INLINE int has_lost_digits(double furthest, double size) {
    return furthest > (SIGNIFICANT / CANCELLATION) * (size > 1 ? size : 1);
}

/* From a point that breaks rows by more than `tolerance`, find a feasible one, or WALK_EMPTY. */
WalkStatus simplex_restore(Simplex *walk, double tolerance);

#endif

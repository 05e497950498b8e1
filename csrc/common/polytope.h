/* One drawn set, θ + frame z with {z : normals z <= slacks}: which of its many rows matter, where
 * its next anchor is, and how it looks in the user's parameters.
 *
 * The frame is a fixed choice of coordinates z in which such sets are fairly round.
 */
#ifndef RANDSET_POLYTOPE_H
#define RANDSET_POLYTOPE_H

#include "common/simplex.h"

typedef struct {
    /* The caller sets these. */
    int dim;
    int64_t rows;           /* padded; a row that does not exist has an infinite slack */
    const double *normals;  /* normals[k * rows + row], of length about one */
    const double *slacks;   /* none negative, except for polytope_restore */
    const int64_t *partner; /* optional: see Simplex */
    int separate;           /* optional: no row holds two of the last so many coordinates */
    /* The rows that the last polytope_prune or polytope_keep_all chose. */
    int64_t *kept, count;
    Simplex walk; /* over the kept rows, numbered by their place in `kept` */
    double reach; /* rows with more slack than this seldom matter */
    double *scratch;
    int64_t *kept_partner;
} Polytope;

/* Functions that return int give a Status. */
int polytope_alloc(Polytope *set, int dim, int64_t rows);
void polytope_free(Polytope *set);

void polytope_keep_all(Polytope *set);
/* Keep the rows that reach a box around the set: all of them if it is unbounded. */
int polytope_prune(Polytope *set);

/* Put `walk` at z = 0 on the kept rows. */
int polytope_load(Polytope *set);

/* The user's parameters are offset + (matrix θ + constant) / τ, where τ is θ's last coordinate if
 * the model has an unknown scale, and is 1 otherwise. */
typedef struct {
    int dim, names, scaled;
    const double *offset, *constant; /* names */
    const double *matrix;            /* names × dim */
    const double *frame;             /* dim × dim */
    const double *framed;            /* matrix times frame */
} Chart;

/* Write the user's point for θ, and the basis (names × dim) of local coordinates around it.
 * Under an unknown scale those are z τ / (τ + δτ), in which the user's set is again a polyhedron.
 */
void chart_place(const Chart *chart, const double *theta, double *origin, double *basis);

/* Write the kept rows in those coordinates: at most count + 1 of them, the last being σ >= 0 if
 * `closed_by_sigma`. `tau_row` (τ >= 0, or NO_ROW) lies at infinity and is left out. τ must be
 * positive. Returns how many were written. */
int64_t chart_rows(const Chart *chart, const Polytope *set, const double *theta, int64_t tau_row,
                   int closed_by_sigma, double *normals, double *slacks);

#endif

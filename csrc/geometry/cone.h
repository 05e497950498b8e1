/* The double description method: the lines and extreme rays of a cone, one constraint at a time.
 *
 * A vector is (z, w) with w >= 0, and a constraint is normal . z <= slack w. The rays are then the
 * vertices (w > 0) and directions (w = 0) of a polyhedron or, read dually, the facets of a hull.
 */
#ifndef RANDSET_GEOMETRY_CONE_H
#define RANDSET_GEOMETRY_CONE_H

#include "geometry/job.h"

typedef struct {
    int dim, width; /* a vector holds z, w, the size of the terms that made z, and a mark */
    int line_count, lines_closed;
    int64_t ray_count, capacity, constraints, words;
    double *lines, *rays, *values;
    double *rows;    /* per constraint, its normal and its slack */
    uint64_t *tight; /* per ray, a bit for each constraint that it lies on; bit 0 is w >= 0 */
    uint64_t *folds; /* per ray, those bits folded */
} Cone;

#define CONE_W(cone) ((cone)->dim)
#define CONE_SIZE(cone) ((cone)->dim + 1)
#define CONE_MARK(cone) ((cone)->dim + 2)

/* The whole half-space w >= 0. Rounding errors are taken to be at least those of `size`. */
Cone cone_start(Job *job, int dim, double size);
/* Returns whether the constraint cuts the cone; only then does it get a bit. New rays have mark 0.
 */
int cone_add(Job *job, Cone *cone, const double *normal, double slack);

INLINE int has_bit(const uint64_t *bits, int64_t place) {
    return bits[place / 64] >> place % 64 & 1;
}
INLINE void set_bit(uint64_t *bits, int64_t place) {
    bits[place / 64] |= (uint64_t)1 << place % 64;
}

INLINE int64_t common_bits(const uint64_t *a, const uint64_t *b, int64_t words) {
    int64_t count = 0;
    for (int64_t i = 0; i < words; i++) count += count_ones(a[i] & b[i]);
    return count;
}

/* All the words laid over each other. Most pairs of large sparse sets are told apart by this. */
INLINE uint64_t fold(const uint64_t *bits, int64_t words) {
    uint64_t folded = 0;
    for (int64_t i = 0; i < words; i++) folded |= bits[i];
    return folded;
}

INLINE int is_subset(const uint64_t *part, const uint64_t *whole, int64_t words) {
    for (int64_t i = 0; i < words; i++)
        if (part[i] & ~whole[i]) return 0;
    return 1;
}

#endif

/* The greatest distance between two of a list of points. */
#include <stdlib.h>

#include "geometry/rows.h"

/* Up to this many points of the plane, it is faster to try every pair. */
#define FEW_POINTS 64

INLINE double squared_distance(const double *a, const double *b, int dim) {
    double square = 0;
    for (int j = 0; j < dim; j++) square += (a[j] - b[j]) * (a[j] - b[j]);
    return square;
}

static double among_all_pairs(Job *job, const double *points, int64_t count, int dim) {
    double most = 0;
    for (int64_t a = 0; a < count; a++) {
        for (int64_t b = 0; b < a; b++)
            most = larger(most, squared_distance(points + a * dim, points + b * dim, dim));
        job_tick(job, a * dim);
    }
    return most;
}

/* Positive if the step from c points to the left of the step from a. */
INLINE double turn(const double *a, const double *b, const double *c, const double *d) {
    return (b[0] - a[0]) * (d[1] - c[1]) - (b[1] - a[1]) * (d[0] - c[0]);
}

/* The lower (side 1) or upper (side -1) hull of sorted points. Returns its last point. */
static const double *half_hull(const double *points, int64_t count, double side, double *hull) {
    double *last = hull;
    copy(last, points, 2);
    for (const double *next = points + 2; next < points + 2 * count; next += 2) {
        while (last > hull && side * turn(last - 2, last, last, next) <= 0) last -= 2;
        copy(last += 2, next, 2);
    }
    return last;
}

/* Two parallel lines roll round the hull, and touch each pair that can be the furthest. */
static double by_calipers(Job *job, double *points, int64_t count) {
    qsort(points, count, 2 * sizeof(double), left_to_right);
    double *upper = BORROW(job, double, 2 * count), *lower = BORROW(job, double, 2 * count);
    const double *a = upper, *end = half_hull(points, count, -1, upper);
    const double *b = half_hull(points, count, 1, lower);
    double most = squared_distance(a, b, 2);
    while (a < end || b > lower) {
        if (b == lower || (a < end && turn(b - 2, b, a, a + 2) > 0)) a += 2;
        else b -= 2;
        most = larger(most, squared_distance(a, b, 2));
    }
    job_tick(job, 200 * count);
    return most;
}

static void diameter_of(Job *job, int64_t piece) {
    const int dim = job->pieces.dim;
    const int64_t count = job->query_starts[piece + 1] - job->query_starts[piece];
    const double *given = job->queries + job->query_starts[piece] * dim;
    const double scale = unit_scale(max_norm(given, count * dim));
    double *points = BORROW(job, double, count *dim);
    for (int64_t i = 0; i < count * dim; i++) points[i] = scale * given[i];
    const double most = dim == 2 && count > FEW_POINTS ? by_calipers(job, points, count)
                                                       : among_all_pairs(job, points, count, dim);
    *EXTEND(job, 0, double, 1) = sqrt(most) / scale;
}

void point_diameters(Job *job) { job_each(job, diameter_of); }

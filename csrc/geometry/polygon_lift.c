/* Polygons lifted off a line that some of their corners lie on. */
#include <float.h>

#include "geometry/polygon.h"

/* A corner moves this share of the way to the mean of all corners, or further if that is needed
 * to clear so many roundings of the polygon's position. */
#define LEAST_SHARE 1.5e-8
#define ROUNDINGS 32
#define MOST_SHARE 0.25

INLINE double share_of(const Polygon *polygon) {
    double share = LEAST_SHARE;
    for (int j = 0; j < 2; j++) {
        const double blur = DBL_EPSILON * fabs(polygon->origin[j]);
        const double width = polygon_width(polygon, j);
        /* A width that is itself mere rounding means that the polygon is flat. */
        if (ROUNDINGS * blur > share * width && 8 * blur < width) share = ROUNDINGS * blur / width;
    }
    return smaller(share, MOST_SHARE);
}

INLINE void lift(const Polygon *polygon, int axis, double sign, double level, double *out) {
    const double *vertices = polygon->vertices, share = share_of(polygon);
    const int64_t count = polygon->count;
    const int other = 1 - axis;
    double mean[2] = {0, 0};
    for (int64_t i = 0; i < count; i++) mean[0] += vertices[2 * i], mean[1] += vertices[2 * i + 1];
    rescale(mean, 1.0 / count, 2);
    for (int64_t i = 0; i < count; i++) {
        const double height = vertices[2 * i + axis], place = vertices[2 * i + other];
        const int on_line = sign * height >= level;
        /* A side at right angles to the line may be a closed limit, and stays where it is. */
        const int slides = on_line & (place != vertices[2 * (i ? i - 1 : count - 1) + other]) &
                           (place != vertices[2 * (i + 1 < count ? i + 1 : 0) + other]);
        out[2 * i + axis] = height + on_line * share * (mean[axis] - height);
        out[2 * i + other] = place + slides * share * (mean[other] - place);
    }
}

void polygon_lift(Job *job) {
    const Pieces all = job->pieces;
    const double *normal = job->queries, offset = job->queries[2], rounding = job->queries[3];
    const int axis = normal[1] != 0;
    const double sign = normal[axis];
    int64_t lifted = 0;
    for (int64_t piece = 0; piece < all.count; piece++) {
        const Polygon polygon = polygon_at(&all, piece);
        const double height = axis ? polygon_width(&polygon, 1) : polygon_width(&polygon, 0);
        const double level = offset - sign * polygon.origin[axis] - rounding * height;
        const double top = sign > 0 ? polygon.high[axis] : -polygon.low[axis];
        double *out = job->result + 2 * all.starts[piece];
        if (top >= level && height > 0) {
            /* Until a polygon touches, the result's memory need not be touched either. */
            if (!lifted++) copy(job->result, all.vertices, out - job->result);
            lift(&polygon, axis, sign, level, out);
        } else if (lifted) {
            copy(out, polygon.vertices, 2 * polygon.count);
        }
        job_tick(job, 20 * polygon.count);
    }
    *EXTEND(job, 0, int64_t, 1) = lifted;
}

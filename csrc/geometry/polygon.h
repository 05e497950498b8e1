/* Convex polygons as anticlockwise vertices. One vertex is a point, and two are a segment. */
#ifndef RANDSET_GEOMETRY_POLYGON_H
#define RANDSET_GEOMETRY_POLYGON_H

#include "geometry/rows.h"

/* Loops over whole groups of vertices, with the last one repeated, spare the branch on their
 * number. */
#define GROUP 8
/* A polygon whose fan_area adds up to less is too thin for its sides to say where it ends. */
#define SLIVER_AREA 1e-3

typedef struct {
    int64_t count;
    const double *origin, *vertices;
    double low[2], high[2];
} Polygon;

INLINE Polygon polygon_at(const Pieces *all, int64_t piece) {
    const int64_t first = all->starts[piece], last = all->starts[piece + 1] - 1;
    Polygon polygon = {last + 1 - first,
                       all->origins + 2 * piece,
                       all->vertices + 2 * first,
                       {INFINITY, INFINITY},
                       {-INFINITY, -INFINITY}};
    for (int64_t group = first; group <= last; group += GROUP)
        for (int i = 0; i < GROUP; i++) {
            const double *vertex = all->vertices + 2 * (group + i < last ? group + i : last);
            for (int j = 0; j < 2; j++) {
                polygon.low[j] = smaller(polygon.low[j], vertex[j]);
                polygon.high[j] = larger(polygon.high[j], vertex[j]);
            }
        }
    return polygon;
}

INLINE double polygon_width(const Polygon *polygon, int j) {
    return polygon->high[j] - polygon->low[j];
}
/* The size of a local coordinate, which sets its rounding error. */
INLINE double polygon_reach(const Polygon *polygon, int j) {
    return larger(polygon->high[j], -polygon->low[j]);
}

/* Twice the area of the triangle of vertices 0, i - 1 and i, if the box were about a unit square.
 */
INLINE double fan_area(const Polygon *polygon, int64_t i) {
    const double *base = polygon->vertices, *a = base + 2 * i - 2, *b = a + 2;
    const double x = unit_scale(polygon_width(polygon, 0)),
                 y = unit_scale(polygon_width(polygon, 1));
    return (a[0] - base[0]) * x * ((b[1] - base[1]) * y) -
           (a[1] - base[1]) * y * ((b[0] - base[0]) * x);
}

/* Cut with rows that each look only near the last one's cut. Rows that turn steadily, as a
 * polygon's sides do, then take linear time in all. Returns the number of vertices put in `out`. */
int64_t cut_by_many(Job *job, const Polygon *polygon, const Rows *cuts, double *out);

/* Append a vertex count to one output and the vertices, without repeats, to the next. */
void emit_polygon(Job *job, int output, const double *vertices, int64_t count);

#endif

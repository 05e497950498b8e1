/* A picture of a region, which settles the sets that are clear of its boundary or clearly across. */
#ifndef RANDSET_RASTER_H
#define RANDSET_RASTER_H

#include "assertions/edges.h"
#include "assertions/findings.h"

#define RASTER 256

typedef struct {
    Point corner, scale;                    /* a point is (point - corner) scale squares in */
    int8_t sides[RASTER][RASTER];           /* MEETS inside, LEAVES outside, 0 if an edge is near */
    uint16_t edged[RASTER + 1][RASTER + 1]; /* how many squares below and left have an edge near */
} Raster;

/* Squares must be far larger than the spacing of floats. */
INLINE int raster_suits(Box box) {
    const double size = greater(least_size(box.x), least_size(box.y));
    return lesser(width(box.x), width(box.y)) > greater(1e-9 * size, 1e-100) && width(box.x) + width(box.y) < 1e100;
}

void raster_draw(Raster *raster, Edges *edges);

/* The outermost squares stand for everything beyond them. */
INLINE int raster_square(double place) { return (int)lesser(greater(place, 0), RASTER - 1); }

/* The sides on which some vertex is known to be; `is_settled` if those are all of the polygon's. */
INLINE int raster_sides(const Raster *raster, Point origin, const Point *v, int64_t count, int *is_settled) {
    const Point from = minus(origin, raster->corner), *last = v + count - 1;
    int sides = 0, left = RASTER, right = 0, low = RASTER, high = 0;
    /* Going over the last vertex again is cheaper than a loop of unpredictable length. */
    do {
        for (int lane = 0; lane < 6; lane++, v++) {
            const Point *at = v < last ? v : last;
            const int column = raster_square((from.x + at->x) * raster->scale.x);
            const int row = raster_square((from.y + at->y) * raster->scale.y);
            sides |= raster->sides[row][column];
            left = column < left ? column : left, right = column > right ? column : right;
            low = row < low ? row : low, high = row > high ? row : high;
        }
    } while (v <= last);
    const uint16_t edged = raster->edged[high + 1][right + 1] - raster->edged[high + 1][left] -
                           raster->edged[low][right + 1] + raster->edged[low][left];
    *is_settled = (edged == 0) | (sides == (MEETS | LEAVES));
    return sides;
}

#endif

/* A picture of a region, which settles the sets that are clear of its boundary or clearly across.
 */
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
    const double size = larger(least_size(box.x), least_size(box.y));
    return smaller(width(box.x), width(box.y)) > larger(SIGNIFICANT * size, TINY_FACTOR) &&
           width(box.x) + width(box.y) < 1 / TINY_FACTOR;
}

void raster_draw(Raster *raster, Edges *edges);

/* The outermost squares stand for everything beyond them. */
INLINE int raster_square(double place) { return (int)smaller(larger(place, 0), RASTER - 1); }

INLINE int raster_side(const Raster *raster, Point from, Point vertex) {
    const int column = raster_square((from.x + vertex.x) * raster->scale.x);
    return raster->sides[raster_square((from.y + vertex.y) * raster->scale.y)][column];
}

/* MEETS or LEAVES if a box around origin + `local` is all on one side, and otherwise 0. */
INLINE int raster_box_side(const Raster *raster, Point origin, Box local) {
    const Point from = minus(origin, raster->corner), scale = raster->scale;
    const int left = raster_square((from.x + local.x.lo) * scale.x);
    const int right = raster_square((from.x + local.x.hi) * scale.x) + 1;
    const int low = raster_square((from.y + local.y.lo) * scale.y);
    const int high = raster_square((from.y + local.y.hi) * scale.y) + 1;
    const uint16_t edged = raster->edged[high][right] - raster->edged[high][left] -
                           raster->edged[low][right] + raster->edged[low][left];
    return (edged == 0) * raster->sides[low][left];
}

#endif

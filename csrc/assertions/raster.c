#include "assertions/raster.h"

/* An edge this near to a square, in squares, marks it, so rounding cannot misplace a vertex. */
#define NEAR 0.01
/* Squares left clear around the region. */
#define BORDER 2

static Point in_squares(const Raster *raster, Point point) {
    point = minus(point, raster->corner);
    return (Point){point.x * raster->scale.x, point.y * raster->scale.y};
}

static void mark_edge(Raster *raster, Point a, Point b) {
    const Box box = box_of(a, b);
    for (int row = raster_square(box.y.lo - NEAR); row <= raster_square(box.y.hi + NEAR); row++) {
        Interval across = box.x;
        if (width(box.y) > NEAR) {
            const Interval band = {row - NEAR - a.y, row + 1 + NEAR - a.y};
            across = within(shifted(scaled(band, (b.x - a.x) / (b.y - a.y)), a.x), box.x);
        }
        const int first = raster_square(across.lo - NEAR);
        memset(&raster->sides[row][first], 0, raster_square(across.hi + NEAR) - first + 1);
    }
}

void raster_draw(Raster *raster, Edges *edges) {
    const Box box = edges->box;
    const Point scale = {(RASTER - 2 * BORDER) / width(box.x),
                         (RASTER - 2 * BORDER) / width(box.y)};
    raster->scale = scale;
    raster->corner = (Point){box.x.lo - BORDER / scale.x, box.y.lo - BORDER / scale.y};
    memset(raster->sides, LEAVES, sizeof raster->sides);
    memset(raster->edged[0], 0, sizeof raster->edged[0]);
    for (const Point *end = edges->ends; end < edges->ends + 2 * edges->count; end += 2)
        mark_edge(raster, in_squares(raster, end[0]), in_squares(raster, end[1]));
    for (int row = 0; row < RASTER; row++) {
        int8_t *sides = raster->sides[row], side = LEAVES;
        uint16_t edged = raster->edged[row + 1][0] = 0;
        for (int column = 0; column < RASTER; column++) {
            /* The side can change only across a marked square. */
            if (!sides[column]) {
                side = 0, edged++;
            } else if (!side) {
                const Point middle = {(column + 0.5) / scale.x, (row + 0.5) / scale.y};
                side = edges_enclose(edges, raster->corner, middle) ? MEETS : LEAVES;
            }
            sides[column] = side;
            raster->edged[row + 1][column + 1] = raster->edged[row][column + 1] + edged;
        }
    }
}

/* A set that no edge touches is on one side, and one that a ring's edge enters is on both.
 * Edges are found in a tree of boxes. A raster, filled in on demand, answers most small sets. */
#include "assertions/region.h"

#include <stdlib.h>

#include "assertions/program.h"

#define RASTER 128
#define POLL_EVERY (1 << 20)
/* A side this much shorter than its polygon has no reliable direction. */
#define SHORT_SIDE 1e-9

typedef struct {
    double x, y;
} Point;

typedef struct {
    Interval x, y;
} Box;

typedef struct {
    const double *edges;
    int64_t edge_count, ring_edges;
    int64_t leaves; /* a power of two; box leaves + e is edge e's, and box b covers 2b and 2b + 1 */
    Box *boxes;
    Point scale;    /* raster squares per unit */
    int8_t raster[RASTER][RASTER]; /* MEETS, LEAVES, both if an edge is near, or 0 if not yet known */
    double *breaks;
    int64_t break_count, break_capacity, work;
} Region;

/* A convex polygon around its origin. */
typedef struct {
    Point origin, size, noise;
    const Point *vertices;
    int64_t count;
    Box reach; /* local, with the tolerance added */
    Box box;   /* that in absolute terms, rounded outwards */
} Shape;

typedef enum { APART, TOUCHES, ENTERS } Contact;

INLINE Point minus(Point a, Point b) { return (Point){a.x - b.x, a.y - b.y}; }
INLINE double cross(Point a, Point b) { return a.x * b.y - a.y * b.x; }
INLINE double inner(Point a, Point b) { return a.x * b.x + a.y * b.y; }
INLINE Point between(Point a, Point b, double t) { return (Point){a.x + t * (b.x - a.x), a.y + t * (b.y - a.y)}; }
/* The size of the terms of a cross product. */
INLINE double cross_size(Point a, Point b) { return fabs(a.x * b.y) + fabs(a.y * b.x); }
INLINE Box box_of(Point a, Point b) { return (Box){hull(only(a.x), only(b.x)), hull(only(a.y), only(b.y))}; }
INLINE Box box_hull(Box a, Box b) { return (Box){hull(a.x, b.x), hull(a.y, b.y)}; }
INLINE Interval widened(Interval a, double by) { return (Interval){a.lo - by, a.hi + by}; }

INLINE int overlap(Box a, Box b) {
    return (a.x.lo <= b.x.hi) & (b.x.lo <= a.x.hi) & (a.y.lo <= b.y.hi) & (b.y.lo <= a.y.hi);
}

INLINE Point edge_end(const Region *region, int64_t edge, int end, Point origin) {
    const double *at = region->edges + 4 * edge + 2 * end;
    return minus((Point){at[0], at[1]}, origin);
}

/* The next edge whose box meets `box`, from place `*at` of the tree (1 at first); or -1. */
INLINE int64_t next_edge(Region *region, Box box, uint64_t *at) {
    for (uint64_t node = *at; node; region->work++) {
        const int meets = overlap(region->boxes[node], box);
        if (meets && node < (uint64_t)region->leaves) {
            node *= 2;
            continue;
        }
        const int64_t edge = node - region->leaves;
        node = (node + 1) >> __builtin_ctzll(node + 1);
        if (node == 1) node = 0;
        if (meets && edge < region->edge_count) return *at = node, edge;
    }
    return -1;
}

/* `noise` is what rounding can have done to the set's place, and `size` its local size. */
INLINE Shape shape_of(Point origin, const Point *vertices, int64_t count, Point size) {
    Box local = {NO_VALUES, NO_VALUES};
    for (int64_t i = 0; i < count; i++) local = box_hull(box_of(vertices[i], vertices[i]), local);
    size.x = greater(greater(-local.x.lo, local.x.hi), size.x);
    size.y = greater(greater(-local.y.lo, local.y.hi), size.y);
    const Point noise = {1.99 * half_ulp(origin.x), 1.99 * half_ulp(origin.y)};
    const Box reach = {widened(local.x, zero_tolerance(noise.x, POLYGON_SLOP * size.x, size.x)),
                       widened(local.y, zero_tolerance(noise.y, POLYGON_SLOP * size.y, size.y))};
    const Box box = {widened((Interval){origin.x + reach.x.lo, origin.x + reach.x.hi}, 2 * noise.x),
                     widened((Interval){origin.y + reach.y.lo, origin.y + reach.y.hi}, 2 * noise.y)};
    return (Shape){origin, size, noise, vertices, count, reach, box};
}

/* The tolerance of cross(along, far - any point of the shape). */
INLINE double cross_tolerance(const Shape *shape, Point along, Point far) {
    const double extent = cross_size(along, shape->size);
    const double slop = POLYGON_SLOP * extent + 8 * ROUNDING * cross_size(along, far);
    return zero_tolerance(cross_size(along, shape->noise), slop, extent);
}

/* Two convex sets are apart if, and only if, the line of some side parts them. */
static Contact contact(const Shape *shape, Point a, Point b) {
    if (!overlap(box_of(a, b), shape->reach)) return APART;
    const Point along = minus(b, a), near = inner(a, a) < inner(b, b) ? a : b;
    Interval heights = NO_VALUES;
    for (int64_t i = 0; i < shape->count; i++)
        heights = hull(only(cross(along, minus(shape->vertices[i], near))), heights);
    const double tolerance = cross_tolerance(shape, along, near);
    if (least_size(heights) > tolerance) return APART;
    int enters = heights.lo < -tolerance && heights.hi > tolerance;
    Point last = shape->vertices[shape->count - 1];
    for (int64_t i = 0; i < shape->count; last = shape->vertices[i++]) {
        const Point side = minus(shape->vertices[i], last);
        if (fabs(side.x) <= SHORT_SIDE * shape->size.x && fabs(side.y) <= SHORT_SIDE * shape->size.y) continue;
        const double first = cross(side, minus(a, last)), second = cross(side, minus(b, last));
        const double allowed = cross_tolerance(shape, side, first > second ? a : b);
        if (greater(first, second) < -allowed) return APART;
        enters &= greater(first, second) > allowed;
    }
    return enters ? ENTERS : TOUCHES;
}

/* For a point that is on no edge: count the rings' edges to its right. */
static int is_within_rings(Region *region, Point origin, Point point) {
    Box ray = shape_of(origin, &point, 1, (Point){0, 0}).box;
    ray.x.hi = INFINITY;
    int is_inside = 0;
    uint64_t at = 1;
    for (int64_t edge; (edge = next_edge(region, ray, &at)) >= 0 && edge < region->ring_edges;) {
        const Point a = minus(edge_end(region, edge, 0, origin), point);
        const Point b = minus(edge_end(region, edge, 1, origin), point);
        const double side = cross(inner(a, a) < inner(b, b) ? a : b, minus(b, a));
        is_inside ^= ((a.y > 0) != (b.y > 0)) & ((side > 0) == (b.y > 0));
    }
    return is_inside;
}

static int covers_point(Region *region, const Shape *shape, Point point) {
    const Shape spot = shape_of(shape->origin, &point, 1, shape->size);
    uint64_t at = 1;
    for (int64_t edge; (edge = next_edge(region, spot.box, &at)) >= 0;)
        if (contact(&spot, edge_end(region, edge, 0, spot.origin), edge_end(region, edge, 1, spot.origin)))
            return 1;
    return is_within_rings(region, shape->origin, point);
}

static Point furthest_from(const Shape *shape, Point from) {
    Point best = from;
    for (const Point *v = shape->vertices; v < shape->vertices + shape->count; v++)
        if (inner(minus(*v, from), minus(*v, from)) > inner(minus(best, from), minus(best, from))) best = *v;
    return best;
}

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* A segment can leave the region through a corner, so try it between the ends of nearby edges. */
static int covers_segment(Region *region, const Shape *shape, Point from, Point to) {
    const Point along = minus(to, from);
    uint64_t at = 1;
    region->break_count = 0;
    for (int64_t edge; inner(along, along) > 0 && (edge = next_edge(region, shape->box, &at)) >= 0;) {
        const Point ends[2] = {edge_end(region, edge, 0, shape->origin), edge_end(region, edge, 1, shape->origin)};
        if (!contact(shape, ends[0], ends[1])) continue;
        if (reserve(&region->breaks, &region->break_capacity, region->break_count + 2, sizeof(double)))
            return NO_MEMORY;
        for (int end = 0; end < 2; end++) {
            const double t = inner(minus(ends[end], from), along) / inner(along, along);
            if (t > 0 && t < 1) region->breaks[region->break_count++] = t;
        }
    }
    if (region->break_count) qsort(region->breaks, region->break_count, sizeof(double), ascending);
    for (int64_t i = 0; i <= region->break_count; i++) {
        const double start = i ? region->breaks[i - 1] : 0, end = i < region->break_count ? region->breaks[i] : 1;
        /* Off the middle, where a line of the region is apt to cross. */
        if (!covers_point(region, shape, between(from, to, start + (end - start) * M_1_PI))) return 0;
    }
    return 1;
}

/* For a shape that touches the boundary, though no ring enters it. */
static int covers_shape(Region *region, const Shape *shape) {
    const Point from = furthest_from(shape, shape->vertices[0]), to = furthest_from(shape, from);
    const Point along = minus(to, from);
    Point apex = from;
    for (const Point *v = shape->vertices; v < shape->vertices + shape->count; v++)
        if (fabs(cross(along, minus(*v, from))) > fabs(cross(along, minus(apex, from)))) apex = *v;
    if (fabs(cross(along, minus(apex, from))) <= 4 * cross_tolerance(shape, along, from))
        return covers_segment(region, shape, from, to);
    return is_within_rings(region, shape->origin, between(between(from, to, 0.5), apex, 1.0 / 3));
}

static int find_shape(Region *region, const Shape *shape) {
    int touches = 0;
    uint64_t at = 1;
    for (int64_t edge; (edge = next_edge(region, shape->box, &at)) >= 0; region->work += shape->count) {
        const Contact found =
            contact(shape, edge_end(region, edge, 0, shape->origin), edge_end(region, edge, 1, shape->origin));
        if (found == ENTERS && edge < region->ring_edges) return MEETS | LEAVES;
        touches |= found != APART;
    }
    if (!touches) return is_within_rings(region, shape->origin, shape->vertices[0]) ? MEETS : LEAVES;
    const int is_covered = covers_shape(region, shape);
    return is_covered == NO_MEMORY ? NO_MEMORY : is_covered ? MEETS : MEETS | LEAVES;
}

static int find_square(Region *region, int column, int row) {
    /* Squares overlap a little, so rounding cannot put a set in the wrong one. */
    const Point half = {0.51 / region->scale.x, 0.51 / region->scale.y};
    const Point corners[4] = {{-half.x, -half.y}, {half.x, -half.y}, half, {-half.x, half.y}};
    const Point middle = {region->boxes[1].x.lo + (column + 0.5) / region->scale.x,
                          region->boxes[1].y.lo + (row + 0.5) / region->scale.y};
    const Shape square = shape_of(middle, corners, 4, half);
    uint64_t at = 1;
    for (int64_t edge; (edge = next_edge(region, square.box, &at)) >= 0;)
        if (contact(&square, edge_end(region, edge, 0, middle), edge_end(region, edge, 1, middle)))
            return MEETS | LEAVES;
    return is_within_rings(region, middle, (Point){0, 0}) ? MEETS : LEAVES;
}

/* MEETS or LEAVES if the raster shows the whole box to be on one side, and otherwise both. */
INLINE int look_up(Region *region, Box box) {
    const Box all = region->boxes[1];
    if (!overlap(box, all)) return LEAVES;
    const double left = (box.x.lo - all.x.lo) * region->scale.x, right = (box.x.hi - all.x.lo) * region->scale.x;
    const double low = (box.y.lo - all.y.lo) * region->scale.y, high = (box.y.hi - all.y.lo) * region->scale.y;
    if (!(left > 0 && low > 0 && right < RASTER && high < RASTER && right - left + high - low < 16))
        return MEETS | LEAVES;
    int found = 0;
    for (int row = low; row <= (int)high && found != (MEETS | LEAVES); row++)
        for (int column = left; column <= (int)right; column++) {
            int8_t *square = &region->raster[row][column];
            found |= *square ? *square : (*square = find_square(region, column, row));
        }
    return found;
}

static Region *create_region(const double *edges, int64_t edge_count, int64_t ring_edges, int uses_raster) {
    int64_t leaves = 1;
    while (leaves < edge_count) leaves *= 2;
    Region *region = calloc(1, sizeof(Region) + 2 * leaves * sizeof(Box));
    if (!region) return NULL;
    region->edges = edges, region->edge_count = edge_count, region->ring_edges = ring_edges;
    region->leaves = leaves, region->boxes = (Box *)(region + 1);
    const Point zero = {0, 0};
    for (int64_t e = 0; e < leaves; e++)
        region->boxes[leaves + e] = e < edge_count ? box_of(edge_end(region, e, 0, zero), edge_end(region, e, 1, zero))
                                                   : (Box){NO_VALUES, NO_VALUES};
    for (int64_t b = leaves - 1; b; b--) region->boxes[b] = box_hull(region->boxes[2 * b], region->boxes[2 * b + 1]);
    const Box all = region->boxes[1];
    /* Squares must be far larger than the spacing of floats. A scale of zero turns the raster off. */
    if (uses_raster && width(all.x) > 1e-9 * least_size(all.x) && width(all.y) > 1e-9 * least_size(all.y))
        region->scale = (Point){RASTER / width(all.x), RASTER / width(all.y)};
    return region;
}

int region_findings(const Pieces *polygons, const double *edges, int64_t edge_count, int64_t ring_edges,
                    Interrupted interrupted, int8_t *findings) {
    Region *region = create_region(edges, edge_count, ring_edges, polygons->count > RASTER * RASTER);
    if (!region) return NO_MEMORY;
    int status = FINISHED;
    for (int64_t i = 0; i < polygons->count && !status; i++) {
        const Point origin = {polygons->origins[2 * i], polygons->origins[2 * i + 1]};
        const Point *vertices = (const Point *)polygons->shape + polygons->starts[i];
        const Shape shape = shape_of(origin, vertices, polygons->starts[i + 1] - polygons->starts[i], (Point){0, 0});
        int found = look_up(region, shape.box);
        if (found == (MEETS | LEAVES)) found = find_shape(region, &shape);
        if (found == NO_MEMORY) status = NO_MEMORY;
        findings[i] = found;
        if (++region->work > POLL_EVERY && !status) region->work = 0, status = interrupted() ? STOPPED : FINISHED;
    }
    free(region->breaks), free(region);
    return status;
}

/* A set that no edge touches is on one side, and one that a ring's edge enters is on both. */
#include "assertions/region.h"

#include <stdlib.h>

#include "assertions/program.h"
#include "assertions/raster.h"

/* With fewer sets than this, drawing the raster costs more than it saves. */
#define MANY_SETS 500
#define BLOCK 256
/* A polygon with more vertices than this is taken in parts. */
#define MANY_VERTICES 32
#define POLL_EVERY (1 << 19)

typedef struct {
    Edges edges;
    double *breaks;
    int64_t break_count, break_capacity;
    Poll poll;
    int status;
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

INLINE Point between(Point a, Point b, double t) {
    return (Point){a.x + t * (b.x - a.x), a.y + t * (b.y - a.y)};
}
/* The size of the terms of a cross product. */
INLINE double cross_size(Point a, Point b) { return fabs(a.x * b.y) + fabs(a.y * b.x); }

INLINE int overlap(Box a, Box b) {
    return (a.x.lo <= b.x.hi) & (b.x.lo <= a.x.hi) & (a.y.lo <= b.y.hi) & (b.y.lo <= a.y.hi);
}

INLINE Point edge_end(const Region *region, int64_t edge, int end, Point origin) {
    return minus(region->edges.ends[2 * edge + end], origin);
}

/* The next edge of a search; -1 at its end, and once the work has been stopped. */
INLINE int64_t next_edge(Region *region, EdgeSearch *search) {
    if (region->edges.work > POLL_EVERY && !region->status)
        region->edges.work = 0, region->status = region->poll() ? INTERRUPTED : FINISHED;
    return region->status ? -1 : edges_next(&region->edges, search);
}

INLINE void search_near(Region *region, EdgeSearch *search, const Shape *shape) {
    edges_search(&region->edges, search, shape->box, shape->origin, shape->vertices, shape->count);
}

INLINE Box box_around(const Point *v, int64_t count) {
    const Point *last = v + count - 1;
    Point low = *v, high = *v;
    /* Going over the last vertex again is cheaper than a loop of unpredictable length. */
    do {
        for (int lane = 0; lane < 6; lane++) {
            const Point at = *(++v < last ? v : last);
            low = (Point){smaller(low.x, at.x), smaller(low.y, at.y)};
            high = (Point){larger(high.x, at.x), larger(high.y, at.y)};
        }
    } while (v < last);
    return (Box){{low.x, high.x}, {low.y, high.y}};
}

/* A part of a larger shape is given that one's `size`, and so its tolerance. */
INLINE Shape shape_of(Point origin, const Point *vertices, int64_t count, Point size) {
    const Box local = box_around(vertices, count);
    size.x = larger(larger(-local.x.lo, local.x.hi), size.x);
    size.y = larger(larger(-local.y.lo, local.y.hi), size.y);
    const Point noise = {1.99 * half_ulp(origin.x), 1.99 * half_ulp(origin.y)};
    const Box reach = {widened(local.x, zero_tolerance(noise.x, POLYGON_ERROR * size.x, size.x)),
                       widened(local.y, zero_tolerance(noise.y, POLYGON_ERROR * size.y, size.y))};
    const Box box = {
        widened((Interval){origin.x + reach.x.lo, origin.x + reach.x.hi}, 2 * noise.x),
        widened((Interval){origin.y + reach.y.lo, origin.y + reach.y.hi}, 2 * noise.y)};
    return (Shape){origin, size, noise, vertices, count, reach, box};
}

/* The tolerance of cross(along, far - any point of the shape). */
INLINE double cross_tolerance(const Shape *shape, Point along, Point far) {
    const double extent = cross_size(along, shape->size);
    const double error = POLYGON_ERROR * extent + DOT_ERROR * cross_size(along, far);
    return zero_tolerance(cross_size(along, shape->noise), error, extent);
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
        if (fabs(side.x) <= SIGNIFICANT * shape->size.x &&
            fabs(side.y) <= SIGNIFICANT * shape->size.y)
            continue;
        const double first = cross(side, minus(a, last)), second = cross(side, minus(b, last));
        const double allowed = cross_tolerance(shape, side, first > second ? a : b);
        if (larger(first, second) < -allowed) return APART;
        enters &= larger(first, second) > allowed;
    }
    return enters ? ENTERS : TOUCHES;
}

static int covers_point(Region *region, const Shape *shape, Point point) {
    const Shape spot = shape_of(shape->origin, &point, 1, shape->size);
    EdgeSearch search;
    edges_search(&region->edges, &search, spot.box, spot.origin, NULL, 0);
    for (int64_t edge; (edge = next_edge(region, &search)) >= 0;)
        if (contact(&spot, edge_end(region, edge, 0, spot.origin),
                    edge_end(region, edge, 1, spot.origin)))
            return 1;
    return edges_enclose(&region->edges, shape->origin, point);
}

static Point furthest_from(const Shape *shape, Point from) {
    Point best = from;
    for (const Point *v = shape->vertices; v < shape->vertices + shape->count; v++)
        if (inner(minus(*v, from), minus(*v, from)) > inner(minus(best, from), minus(best, from)))
            best = *v;
    return best;
}

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* A segment can leave the region through a corner, so try it between the ends of nearby edges. */
static int covers_segment(Region *region, const Shape *shape, Point from, Point to) {
    const Point along = minus(to, from);
    EdgeSearch search;
    search_near(region, &search, shape);
    region->break_count = 0;
    for (int64_t edge; inner(along, along) > 0 && (edge = next_edge(region, &search)) >= 0;) {
        const Point ends[2] = {edge_end(region, edge, 0, shape->origin),
                               edge_end(region, edge, 1, shape->origin)};
        if (!contact(shape, ends[0], ends[1])) continue;
        if (reserve(&region->breaks, &region->break_capacity, region->break_count + 2,
                    sizeof(double)))
            return region->status = OUT_OF_MEMORY, 0;
        for (int end = 0; end < 2; end++) {
            const double t = inner(minus(ends[end], from), along) / inner(along, along);
            if (t > 0 && t < 1) region->breaks[region->break_count++] = t;
        }
    }
    if (region->break_count) qsort(region->breaks, region->break_count, sizeof(double), ascending);
    for (int64_t i = 0; i <= region->break_count; i++) {
        const double start = i ? region->breaks[i - 1] : 0,
                     end = i < region->break_count ? region->breaks[i] : 1;
        /* Off the middle, where a line of the region is apt to cross. */
        if (!covers_point(region, shape, between(from, to, start + (end - start) * M_1_PI)))
            return 0;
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
    return edges_enclose(&region->edges, shape->origin,
                         between(between(from, to, 0.5), apex, 1.0 / 3));
}

/* `side` is where some vertex is known to be, or 0. */
static int find_shape(Region *region, const Shape *shape, int side) {
    int touches = 0;
    EdgeSearch search;
    search_near(region, &search, shape);
    for (int64_t edge; (edge = next_edge(region, &search)) >= 0;
         region->edges.work += shape->count) {
        const Contact found = contact(shape, edge_end(region, edge, 0, shape->origin),
                                      edge_end(region, edge, 1, shape->origin));
        if (found == ENTERS && edge < region->edges.ring_count) return MEETS | LEAVES;
        touches |= found != APART;
    }
    if (!touches && side) return side;
    if (!touches)
        return edges_enclose(&region->edges, shape->origin, shape->vertices[0]) ? MEETS : LEAVES;
    return covers_shape(region, shape) ? MEETS : MEETS | LEAVES;
}

/* A triangle and the two caps beyond it, so that an edge meets only the few parts that are near. */
static int find_parts(Region *region, const Shape *whole, const Point *first, const Point *last) {
    const int is_small = last - first < MANY_VERTICES;
    const Point *middle = first + (last - first) / 2, triangle[3] = {*first, *middle, *last};
    const Shape part = shape_of(whole->origin, is_small ? first : triangle,
                                is_small ? last - first + 1 : 3, whole->size);
    int found = find_shape(region, &part, 0);
    if (!is_small && found != (MEETS | LEAVES)) found |= find_parts(region, whole, first, middle);
    if (!is_small && found != (MEETS | LEAVES)) found |= find_parts(region, whole, middle, last);
    return found;
}

/* Without a branch on each set's side, which no processor could predict. */
static void find_clear(const Raster *raster, const Pieces *polygons, int64_t first, int64_t end,
                       int8_t *restrict findings) {
    const Point *origins = (const Point *)polygons->origins,
                *vertices = (const Point *)polygons->vertices;
    const int64_t *starts = polygons->starts;
    for (int64_t i = first; i < end; i++)
        findings[i] = raster_box_side(raster, origins[i],
                                      box_around(vertices + starts[i], starts[i + 1] - starts[i]));
}

static int find_unclear(Region *region, const Raster *raster, const Pieces *polygons, int64_t i) {
    const Point origin = ((const Point *)polygons->origins)[i];
    const Point *vertices = (const Point *)polygons->vertices + polygons->starts[i];
    const int64_t count = polygons->starts[i + 1] - polygons->starts[i];
    int sides = 0;
    for (int64_t k = 0; raster && k < count; k++)
        sides |= raster_side(raster, minus(origin, raster->corner), vertices[k]);
    if (sides == (MEETS | LEAVES)) return sides;
    const Shape shape = shape_of(origin, vertices, count, (Point){0, 0});
    return count > MANY_VERTICES ? find_parts(region, &shape, vertices, vertices + count - 1)
                                 : find_shape(region, &shape, sides);
}

int region_findings(const Pieces *polygons, const double *edges, int64_t edge_count,
                    int64_t ring_edges, Poll poll, int8_t *findings) {
    Region region = {.poll = poll};
    if (edges_create(&region.edges, edges, edge_count, ring_edges)) return OUT_OF_MEMORY;
    /* Without memory for it, the raster is simply not used. */
    Raster *raster = polygons->count >= MANY_SETS && raster_suits(region.edges.box)
                         ? malloc(sizeof(Raster))
                         : NULL;
    if (raster) raster_draw(raster, &region.edges);
    for (int64_t first = 0; first < polygons->count && !region.status; first += BLOCK) {
        const int64_t end = smaller(first + BLOCK, polygons->count);
        int64_t unclear[BLOCK], count = 0;
        if (raster) find_clear(raster, polygons, first, end, findings);
        for (int64_t i = first; i < end; i++) unclear[count] = i, count += !raster || !findings[i];
        for (int64_t k = 0; k < count && !region.status; k++)
            findings[unclear[k]] = find_unclear(&region, raster, polygons, unclear[k]);
    }
    free(region.breaks), free(raster), edges_free(&region.edges);
    return region.status;
}

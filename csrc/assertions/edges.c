#include "assertions/edges.h"

#include <stdlib.h>

/* A share of the coordinates' size that is above every tolerance of the region test. */
#define MARGIN RESOLUTION

static Box box_of_node(const EdgeNode *node) {
    Box box = {NO_VALUES, NO_VALUES};
    for (int e = 0; e < node->count; e++)
        box = box_hull(box_of((Point){node->x0[e], node->y0[e]}, (Point){node->x1[e], node->y1[e]}),
                       box);
    return box;
}

static void add_entry(EdgeNode *level, int64_t place, Point a, Point b) {
    EdgeNode *node = level + place / FAN;
    const int e = node->count++;
    node->x0[e] = a.x, node->y0[e] = a.y, node->x1[e] = b.x, node->y1[e] = b.y;
}

int edges_create(Edges *edges, const double *ends, int64_t count, int64_t ring_count) {
    *edges = (Edges){.ends = (const Point *)ends, .count = count, .ring_count = ring_count};
    EdgeNode *level = edges->levels[0] = calloc(count / (FAN - 1) + MAX_LEVELS, sizeof(EdgeNode));
    if (!level) return OUT_OF_MEMORY;
    for (int64_t e = 0; e < count; e++)
        add_entry(level, e, edges->ends[2 * e], edges->ends[2 * e + 1]);
    for (; count > FAN; level += count) {
        count = (count + FAN - 1) / FAN;
        edges->levels[++edges->top] = level + count;
        for (int64_t n = 0; n < count; n++) {
            const Box box = box_of_node(level + n);
            add_entry(level + count, n, (Point){box.x.lo, box.y.lo}, (Point){box.x.hi, box.y.hi});
        }
    }
    edges->box = box_of_node(level);
    return 0;
}

void edges_free(Edges *edges) { free(edges->levels[0]); }

INLINE uint64_t meeting_boxes(const EdgeNode *node, Box box) {
    uint64_t found = 0;
#pragma omp simd reduction(| : found)
    for (int64_t e = 0; e < FAN; e++) {
        const double x0 = node->x0[e], y0 = node->y0[e], x1 = node->x1[e], y1 = node->y1[e];
        const int64_t meets = (smaller(x0, x1) <= box.x.hi) & (larger(x0, x1) >= box.x.lo) &
                              (smaller(y0, y1) <= box.y.hi) & (larger(y0, y1) >= box.y.lo);
        found |= (uint64_t)meets << e;
    }
    return found & ((1u << node->count) - 1);
}

/* The edges whose lines do not have all the vertices clearly on one side. */
INLINE uint64_t meeting_lines(const EdgeNode *leaf, const EdgeSearch *search) {
    double lo[FAN], hi[FAN];
    for (int e = 0; e < FAN; e++) lo[e] = INFINITY, hi[e] = -INFINITY;
    for (const Point *v = search->vertices; v < search->vertices + search->vertex_count; v++) {
        const Point at = {search->origin.x + v->x, search->origin.y + v->y};
#pragma omp simd
        for (int e = 0; e < FAN; e++) {
            const double height = (leaf->x1[e] - leaf->x0[e]) * (at.y - leaf->y0[e]) -
                                  (leaf->y1[e] - leaf->y0[e]) * (at.x - leaf->x0[e]);
            lo[e] = smaller(lo[e], height), hi[e] = larger(hi[e], height);
        }
    }
    const Box box = search->box;
    const Point size = {fabs(box.x.lo) + fabs(box.x.hi) + fabs(search->origin.x),
                        fabs(box.y.lo) + fabs(box.y.hi) + fabs(search->origin.y)};
    uint64_t found = 0;
#pragma omp simd reduction(| : found)
    for (int64_t e = 0; e < FAN; e++) {
        const double margin =
            MARGIN * (fabs(leaf->x1[e] - leaf->x0[e]) * (size.y + fabs(leaf->y0[e])) +
                      fabs(leaf->y1[e] - leaf->y0[e]) * (size.x + fabs(leaf->x0[e])));
        const int64_t meets = (lo[e] <= margin) & (hi[e] >= -margin);
        found |= (uint64_t)meets << e;
    }
    return found;
}

static void visit(Edges *edges, EdgeSearch *search) {
    const EdgeNode *node = edges->levels[search->level] + search->node;
    uint64_t found = meeting_boxes(node, search->box);
    if (found && search->level == 0 && search->vertex_count) found &= meeting_lines(node, search);
    search->waiting[search->level] = found;
    edges->work += 1 + search->vertex_count;
}

void edges_search(Edges *edges, EdgeSearch *search, Box box, Point origin, const Point *vertices,
                  int64_t count) {
    search->box = box, search->origin = origin, search->vertices = vertices,
    search->vertex_count = count;
    search->level = edges->top, search->node = 0;
    visit(edges, search);
}

int64_t edges_next(Edges *edges, EdgeSearch *search) {
    for (;;) {
        uint64_t *waiting = search->waiting + search->level;
        if (!*waiting) {
            if (search->level == edges->top) return -1;
            search->level++, search->node /= FAN;
            continue;
        }
        const int64_t entry = search->node * FAN + trailing_zeros(*waiting);
        *waiting &= *waiting - 1;
        if (search->level == 0) return entry;
        search->level--, search->node = entry;
        visit(edges, search);
    }
}

/* Count the rings' edges to the right. */
int edges_enclose(Edges *edges, Point origin, Point point) {
    const Point margin = {MARGIN * (fabs(origin.x) + fabs(point.x)),
                          MARGIN * (fabs(origin.y) + fabs(point.y))};
    const Box ray = {{origin.x + point.x - margin.x, INFINITY},
                     widened(only(origin.y + point.y), margin.y)};
    EdgeSearch search;
    edges_search(edges, &search, ray, origin, NULL, 0);
    int is_inside = 0;
    for (int64_t edge; (edge = edges_next(edges, &search)) >= 0 && edge < edges->ring_count;) {
        const Point a = minus(minus(edges->ends[2 * edge], origin), point);
        const Point b = minus(minus(edges->ends[2 * edge + 1], origin), point);
        const double side = cross(inner(a, a) < inner(b, b) ? a : b, minus(b, a));
        is_inside ^= ((a.y > 0) != (b.y > 0)) & ((side > 0) == (b.y > 0));
    }
    return is_inside;
}

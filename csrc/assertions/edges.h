/* A region's edges in a tree of boxes, wide enough that a node is tested in a few vector steps. */
#ifndef RANDSET_EDGES_H
#define RANDSET_EDGES_H

#include "assertions/interval.h"
#include "common/status.h"

#define FAN 16
#define MAX_LEVELS 16

typedef struct {
    double x, y;
} Point;

typedef struct {
    Interval x, y;
} Box;

INLINE Point minus(Point a, Point b) { return (Point){a.x - b.x, a.y - b.y}; }
INLINE double cross(Point a, Point b) { return a.x * b.y - a.y * b.x; }
INLINE double inner(Point a, Point b) { return a.x * b.x + a.y * b.y; }
INLINE Box box_of(Point a, Point b) {
    return (Box){hull(only(a.x), only(b.x)), hull(only(a.y), only(b.y))};
}
INLINE Box box_hull(Box a, Box b) { return (Box){hull(a.x, b.x), hull(a.y, b.y)}; }
INLINE Interval widened(Interval a, double by) { return (Interval){a.lo - by, a.hi + by}; }

/* A leaf's entries are the ends of edges, and any other node's the corners of its children's boxes.
 */
typedef struct {
    double x0[FAN], y0[FAN], x1[FAN], y1[FAN];
    int count;
} EdgeNode;

typedef struct {
    const Point *ends; /* two for each edge */
    int64_t count, ring_count;
    Box box;
    int top; /* the root's level; leaves have level 0 */
    EdgeNode
        *levels[MAX_LEVELS]; /* entry e of node n is node, or edge, n FAN + e of the level below */
    int64_t work;            /* nodes tested */
} Edges;

/* A search for the edges that may meet `box`, and the hull of the `vertices` if there are any. */
typedef struct {
    Box box;
    Point origin;
    const Point *vertices;
    int64_t vertex_count;
    int level;
    int64_t node;
    uint64_t waiting[MAX_LEVELS];
} EdgeSearch;

/* Returns -1 if memory runs out. */
int edges_create(Edges *edges, const double *ends, int64_t count, int64_t ring_count);
void edges_free(Edges *edges);

void edges_search(Edges *edges, EdgeSearch *search, Box box, Point origin, const Point *vertices,
                  int64_t count);
/* The next edge found, in the order of the list; then -1. */
int64_t edges_next(Edges *edges, EdgeSearch *search);

/* Whether origin + point, which is on no edge, is within the rings. */
int edges_enclose(Edges *edges, Point origin, Point point);

#endif

/* A cell is split until the map is nearly affine on it and the condition's sides nearly straight.
 * Its polygon is then the affine image, widened by the error. */
#include "assertions/cover.h"

#include <stdlib.h>

#include "assertions/edges.h"
#include "assertions/explore.h"

#define STUCK_DEPTH 16
#define MAX_CELL_DEPTH 100
/* The most steps enclosed for one piece. */
#define MAX_WORK 5000000
#define MAX_HULL_DEPTH 64
/* A corner that stands out by less than this share of the box is rounding error. */
#define FLAT 1e-12

typedef struct {
    Search search;
    int steps[2], condition;
    const Interval *box;
    double *direction; /* and then a point */
    Cover *cover;
} Painter;

/* The image's furthest point along `towards`, from the box's corner. */
static Point furthest(Painter *self, Point towards) {
    const Encloser *encloser = &self->search.judge.encloser;
    const int rank = encloser->cell->rank;
    const double weights[2] = {towards.x, towards.y}, *slopes[2];
    double *z = self->direction + rank, found[2];
    int is_boxed[2];
    for (int axis = 0; axis < 2; axis++) {
        const Enclosure *e = encloser->enclosures + self->steps[axis];
        slopes[axis] = slopes_of(encloser, self->steps[axis]);
        is_boxed[axis] = isinf(width(e->span)) || !(width(e->rest) < width(e->range));
    }
    combine_slopes(self->direction, is_boxed[0] ? 0 : towards.x, slopes[0],
                   is_boxed[1] ? 0 : towards.y, slopes[1], rank);
    cell_furthest(encloser->cell, self->direction, z);
    for (int axis = 0; axis < 2; axis++) {
        const Enclosure *e = encloser->enclosures + self->steps[axis];
        const Interval spread = is_boxed[axis] ? within(e->range, self->box[axis]) : e->rest;
        found[axis] = (weights[axis] > 0 ? spread.hi : spread.lo) - self->box[axis].lo;
        if (!is_boxed[axis]) found[axis] += dot(slopes[axis], z, rank);
    }
    return (Point){found[0], found[1]};
}

static void add_vertex(Painter *self, Point vertex) {
    Cover *cover = self->cover;
    if (reserve(&cover->vertices, &cover->vertex_capacity, cover->vertex_count + 1, sizeof(Point)))
        self->search.status = NO_MEMORY;
    else ((Point *)cover->vertices)[cover->vertex_count++] = vertex;
}

/* Add `from` and the corners that lie anticlockwise between it and `to`. */
static void add_chain(Painter *self, Point from, Point to, int depth) {
    const Point outward = {to.y - from.y, from.x - to.x}, corner = furthest(self, outward);
    const double size =
        fabs(outward.x) * width(self->box[0]) + fabs(outward.y) * width(self->box[1]);
    if (depth < MAX_HULL_DEPTH && inner(outward, minus(corner, from)) > FLAT * size) {
        add_chain(self, from, corner, depth + 1);
        add_chain(self, corner, to, depth + 1);
    } else {
        add_vertex(self, from);
    }
}

static void add_polygon(Painter *self) {
    Cover *cover = self->cover;
    /* Opposite points along a slant that no side is likely to share. */
    const Point slant = {width(self->box[1]) + 1e-300, M_1_PI * width(self->box[0]) + 1e-300};
    const Point first = furthest(self, slant), last = furthest(self, (Point){-slant.x, -slant.y});
    add_chain(self, first, last, 0);
    if (first.x != last.x || first.y != last.y) add_chain(self, last, first, 0);
    if (reserve(&cover->polygons, &cover->polygon_capacity, cover->polygon_count + 1,
                2 * sizeof(int64_t))) {
        self->search.status = NO_MEMORY;
        return;
    }
    cover->polygons[2 * cover->polygon_count] = self->search.cell.index;
    cover->polygons[2 * cover->polygon_count++ + 1] = cover->vertex_count;
    if (cover->polygon_count > self->search.limits.effort && !self->search.status)
        self->search.status = TOO_MANY;
}

/* Work on an open comparison, in a cell whose image spans the share `size` of the box. */
static int settle(Painter *self, int comparison, double size) {
    Search *search = &self->search;
    const Clause *clause = search->judge.encloser.program->clauses + comparison;
    const Enclosure *e = search->judge.encloser.enclosures + clause->a;
    if (e->is_linear) return branch_on_comparison(search, comparison, 0);
    if (size <= search->limits.tolerance) return 0;
    const int is_straight = width(e->rest) * size < search->limits.tolerance * width(e->span);
    if (!is_straight || e->troubles || isinf(width(e->span)))
        return branch_on_step(search, clause->a, 1, 0);
    const double *normal = slopes_of(&search->judge.encloser, clause->a);
    const double level = -(clause->b > 0 ? e->rest.hi : e->rest.lo);
    if (scaled(shifted(e->span, -level), clause->b).lo < 0)
        explore_later(search,
                      cell_plan(&search->cell, normal, -clause->b, level, assuming(comparison, 0)),
                      0);
    explore_later(search,
                  cell_plan(&search->cell, normal, clause->b, level, assuming(comparison, 1)), 0);
    if (!search->status) explore_enter(search, explore_next(search));
    return 1;
}

/* Split the current cell and return true, or finish with it. */
static int refine(Painter *self) {
    Search *search = &self->search;
    const Finding finding = judge_clause(&search->judge, self->condition);
    if (finding.truth == NOWHERE) return 0;
    double size = 0, errors[2];
    int widest = 0;
    for (int axis = 0; axis < 2; axis++) {
        const Enclosure *e = enclose(&search->judge.encloser, self->steps[axis]);
        const Interval box = self->box[axis];
        if (e->troubles & NO_VALUE || e->range.lo > box.hi || e->range.hi < box.lo) return 0;
        const double side = width(box), spread = side > 0 ? width(within(e->range, box)) / side : 0;
        const int is_loose = e->troubles || isinf(width(e->span));
        errors[axis] = is_loose ? spread : lesser(width(e->rest) / side, spread);
        if (spread > size) size = spread, widest = axis;
    }
    const int worst = errors[1] > errors[0];
    const int open_step = search->judge.encloser.program->clauses[finding.open_comparison].a;
    if (cell_depth(&search->cell) < MAX_CELL_DEPTH) {
        /* Near a pole, splits for the condition alone need never make the image small. */
        const int is_stuck = cell_depth(&search->cell) > STUCK_DEPTH &&
                             cell_depth(&search->cell) % 2 && finding.truth != EVERYWHERE &&
                             size > search->limits.tolerance &&
                             !search->judge.encloser.program->steps[open_step].is_piecewise_linear;
        if (is_stuck && branch_on_step(search, self->steps[widest], 1, 0)) return 1;
        if (finding.truth != EVERYWHERE && settle(self, finding.open_comparison, size)) return 1;
        if (errors[worst] > search->limits.tolerance &&
            branch_on_step(search, self->steps[worst], 1, 0))
            return 1;
    }
    add_polygon(self);
    return 0;
}

int cover_pieces(const Pieces *pieces, const Program *program, int x, int y, int condition,
                 const double *boxes, Limits limits, Cover *cover) {
    Painter self = {.steps = {x, y}, .condition = condition, .cover = cover};
    Search *search = &self.search;
    explore_create(search, pieces, program, limits);
    if (!(self.direction = calloc(2 * pieces->rank + 1, sizeof(double))))
        search->status = NO_MEMORY;
    for (int64_t i = 0; i < pieces->count && open_piece(search, i); i++) {
        self.box = (const Interval *)boxes + 2 * i;
        const int64_t deadline = search->judge.encloser.work + MAX_WORK;
        for (explore_begin(search); !search->status;) {
            if (refine(&self) && search->judge.encloser.work < deadline) continue;
            if (!search->status && search->judge.encloser.work >= deadline)
                search->status = TOO_MANY;
            if (!search->waiting) break;
            explore_enter(search, explore_next(search));
        }
    }
    free(self.direction);
    return explore_destroy(search);
}

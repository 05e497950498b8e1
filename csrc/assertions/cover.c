/* A cell is split until the map is nearly affine on it and the condition's sides nearly straight.
 * Its polygon is then the affine image, widened by the error. */
#include "assertions/cover.h"

#include <stdlib.h>
#include <string.h>

#include "assertions/edges.h"
#include "assertions/explore.h"

#define STUCK_DEPTH 16
#define MAX_CELL_DEPTH 100
/* The most steps enclosed for one piece. */
#define MAX_WORK 5000000
#define MAX_HULL_DEPTH 64

typedef struct {
    Search search;
    const int *steps;
    int axes, condition;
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

/* Add a row of `count` values and one more. */
static void add_row(Painter *self, const double *values, int count, double last) {
    Cover *cover = self->cover;
    const size_t size = (count + 1) * sizeof(double);
    if (reserve(&cover->rows, &cover->row_capacity, cover->row_count + 1, size)) {
        self->search.status = OUT_OF_MEMORY;
        return;
    }
    double *row = cover->rows + (count + 1) * cover->row_count++;
    memcpy(row, values, count * sizeof(double));
    row[count] = last;
}

/* Add `from` and the corners that lie anticlockwise between it and `to`. Those two are furthest
 * along `start` and `stop`. Keeping between these, rounding cannot wind the chain round again. */
static void add_chain(Painter *self, Point from, Point to, Point start, Point stop, int depth) {
    const Point outward = {to.y - from.y, from.x - to.x}, corner = furthest(self, outward);
    const double size =
        fabs(outward.x) * width(self->box[0]) + fabs(outward.y) * width(self->box[1]);
    const int is_between =
        start.x * outward.y > start.y * outward.x && outward.x * stop.y > outward.y * stop.x;
    if (is_between && depth < MAX_HULL_DEPTH &&
        inner(outward, minus(corner, from)) > SIMPLEX_ERROR * size) {
        add_chain(self, from, corner, start, outward, depth + 1);
        add_chain(self, corner, to, outward, stop, depth + 1);
    } else {
        add_row(self, &from.x, 1, from.y);
    }
}

static void add_polygon(Painter *self) {
    /* Opposite points along a slant that no side is likely to share. */
    const Point slant = {width(self->box[1]) + TINY_DIVISOR,
                         M_1_PI * width(self->box[0]) + TINY_DIVISOR};
    const Point back = {-slant.x, -slant.y};
    const Point first = furthest(self, slant), last = furthest(self, back);
    add_chain(self, first, last, slant, back, 0);
    if (first.x != last.x || first.y != last.y) add_chain(self, last, first, back, slant, 0);
}

static void add_part(Painter *self) {
    Cover *cover = self->cover;
    const Cell *cell = &self->search.cell;
    if (self->axes == 2) add_polygon(self);
    else
        for (int64_t cut = cell->tip; cut != NO_CUT; cut = cell->cuts[cut].parent)
            add_row(self, cut_normal(cell, cut), cell->rank, cell->cuts[cut].level);
    if (reserve(&cover->parts, &cover->part_capacity, cover->part_count + 1, 2 * sizeof(int64_t))) {
        self->search.status = OUT_OF_MEMORY;
        return;
    }
    cover->parts[2 * cover->part_count] = cell->index;
    cover->parts[2 * cover->part_count++ + 1] = cover->row_count;
    if (cover->part_count > self->search.limits.effort && !self->search.status)
        self->search.status = TOO_LARGE;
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

/* No curve is straight across an unbounded cell, so drop an end whose values lie beyond the box. */
static int cut_unbounded_end(Painter *self, int axis) {
    const Encloser *encloser = &self->search.judge.encloser;
    const Enclosure *e = encloser->enclosures + self->steps[axis];
    for (int sign = -1; sign <= 1; sign += 2) {
        const double level = scaled(self->box[axis], sign).hi - scaled(e->rest, sign).lo;
        if (isfinite(scaled(e->span, sign).hi) || !isfinite(level)) continue;
        const Split split = {slopes_of(encloser, self->steps[axis]), sign * level, 0};
        explore_branch(&self->search, split, -sign, PLAIN, NAN);
        return 1;
    }
    return 0;
}

/* Split the current cell and return true, or finish with it. */
static int refine(Painter *self) {
    Search *search = &self->search;
    const Finding finding = judge_clause(&search->judge, self->condition);
    if (finding.truth == NOWHERE) return 0;
    double size = 0, largest_error = 0;
    int widest = 0, worst = 0;
    for (int axis = 0; axis < self->axes; axis++) {
        const Enclosure *e = enclose(&search->judge.encloser, self->steps[axis]);
        const Interval box = self->box[axis];
        if (e->troubles & NO_VALUE || e->range.lo > box.hi || e->range.hi < box.lo) return 0;
        if (cell_depth(&search->cell) < MAX_CELL_DEPTH && cut_unbounded_end(self, axis)) return 1;
        const double side = width(box), spread = side > 0 ? width(within(e->range, box)) / side : 0;
        const int is_loose = e->troubles || isinf(width(e->span));
        const double error = is_loose ? spread : smaller(width(e->rest) / side, spread);
        if (error > largest_error) largest_error = error, worst = axis;
        if (spread > size) size = spread, widest = axis;
    }
    const int open_step = search->judge.encloser.program->clauses[finding.open_comparison].a;
    if (cell_depth(&search->cell) < MAX_CELL_DEPTH) {
        /* Near a pole, splits for the condition alone need never make the image small. */
        const int is_stuck = cell_depth(&search->cell) > STUCK_DEPTH &&
                             cell_depth(&search->cell) % 2 && finding.truth != EVERYWHERE &&
                             size > search->limits.tolerance &&
                             !search->judge.encloser.program->steps[open_step].is_piecewise_linear;
        if (is_stuck && branch_on_step(search, self->steps[widest], 1, 0)) return 1;
        if (finding.truth != EVERYWHERE && settle(self, finding.open_comparison, size)) return 1;
        if (largest_error > search->limits.tolerance &&
            branch_on_step(search, self->steps[worst], 1, 0))
            return 1;
    }
    add_part(self);
    return 0;
}

int cover_pieces(const Pieces *pieces, const Program *program, const int *steps, int axes,
                 int condition, const double *boxes, Limits limits, Cover *cover) {
    Painter self = {.steps = steps, .axes = axes, .condition = condition, .cover = cover};
    Search *search = &self.search;
    explore_create(search, pieces, program, limits);
    if (!(self.direction = calloc(2 * pieces->local_dim + 1, sizeof(double))))
        search->status = OUT_OF_MEMORY;
    for (int64_t i = 0; i < pieces->count && open_piece(search, i); i++) {
        self.box = (const Interval *)boxes + axes * i;
        const int64_t deadline = search->judge.encloser.work + MAX_WORK;
        for (explore_begin(search); !search->status;) {
            if (refine(&self) && search->judge.encloser.work < deadline) continue;
            if (!search->status && search->judge.encloser.work >= deadline)
                search->status = TOO_LARGE;
            if (!search->waiting) break;
            explore_enter(search, explore_next(search));
        }
    }
    free(self.direction);
    return explore_destroy(search);
}

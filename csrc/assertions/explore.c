#include "assertions/explore.h"

#include <stdlib.h>

/* Cuts of a curved problem; a linear one needs at most two for each comparison. */
#define MAX_DEPTH 240
/* Each moves a polyhedron's cell eight times further out, and costs it a digit. */
#define MAX_OUTWARD_CUTS 9
/* An interval loses none, and stops well short of overflow. */
#define MAX_OUTWARD_INTERVAL_CUTS 40
/* A cut by an affine bound is worth a round of its own if it removes this share of the cell. */
#define USEFUL_CUT 0.4
#define POLL_EVERY 20000

void explore_later(Search *self, int64_t cut, double priority) {
    if (cut < 0 || reserve(&self->heap, &self->heap_capacity, self->waiting + 1, sizeof(Waiting))) {
        self->status = OUT_OF_MEMORY;
        return;
    }
    int64_t at = self->waiting++;
    for (; at && self->heap[(at - 1) / 2].priority < priority; at = (at - 1) / 2)
        self->heap[at] = self->heap[(at - 1) / 2];
    self->heap[at] = (Waiting){priority, cut};
}

int64_t explore_next(Search *self) {
    Waiting *heap = self->heap;
    const int64_t first = heap[0].cut, count = --self->waiting;
    int64_t at = 0;
    for (int64_t child = 1; child < count; at = child, child = 2 * at + 1) {
        child += child + 1 < count && heap[child + 1].priority > heap[child].priority;
        if (heap[child].priority <= heap[count].priority) break;
        heap[at] = heap[child];
    }
    heap[at] = heap[count];
    return first;
}

static void poll_user(Search *self) {
    Encloser *encloser = &self->judge.encloser;
    const int64_t cost = self->cell.pieces->kind == POLYHEDRA
                             ? 1 + self->cell.rank * self->cell.walk.rows / 16
                             : 1 + self->cell.vertex_count / 64;
    if (encloser->work < self->next_poll) return;
    self->next_poll = encloser->work + POLL_EVERY / cost;
    if (!self->status && self->limits.poll()) self->status = INTERRUPTED;
}

void explore_enter(Search *self, int64_t cut) {
    Cell *cell = &self->cell;
    if (self->status || (cut == NO_CUT && cell->tip == NO_CUT)) return;
    if (cell_enter(cell, cut)) self->status = OUT_OF_MEMORY;
    self->judge.encloser.stamp++, self->judge.encloser.work++;
    self->outward_cuts = 0;
    for (; cut != NO_CUT; cut = cell->cuts[cut].parent) {
        const int note = cell->cuts[cut].note;
        if (note >= 0) assume_clause(&self->judge, note / 2, note % 2 ? EVERYWHERE : NOWHERE);
        self->outward_cuts += note == OUTWARD;
    }
    poll_user(self);
}

void explore_branch(Search *self, Split split, double sign, int other_note, double priority) {
    const int note = split.is_outward ? OUTWARD : PLAIN;
    if (!isnan(priority)) {
        other_note = other_note == PLAIN ? note : other_note;
        explore_later(self, cell_plan(&self->cell, split.normal, -sign, split.level, other_note),
                      priority);
    }
    const int64_t cut = cell_plan(&self->cell, split.normal, sign, split.level, note);
    if (cut < 0) self->status = OUT_OF_MEMORY;
    explore_enter(self, cut);
}

Split relaxation(const Search *self, int step, double sign, double least) {
    const Enclosure *e = self->judge.encloser.enclosures + step;
    const Interval span = scaled(e->span, sign);
    const double level = least - scaled(e->rest, sign).hi - (e->is_linear ? 0 : e->noise);
    const int is_useful = isinf(span.lo)
                              ? isfinite(level)
                              : level - span.lo > USEFUL_CUT * width(span) && width(span) > 0;
    return (Split){is_useful ? slopes_of(&self->judge.encloser, step) : NULL, sign * level, 0};
}

int branch_on_comparison(Search *self, int index, double priority) {
    const Clause *clause = self->judge.encloser.program->clauses + index;
    const Enclosure *e = self->judge.encloser.enclosures + clause->a;
    if (e->is_linear) {
        const double sign = clause->relation == ZERO ? (e->range.lo < 0 ? 1 : -1) : clause->b;
        /* Where it only ties, cut down to the face that does: no sliver may stand in for that. */
        const int is_tie = self->cell.is_open && scaled(e->range, sign).hi == 0;
        const double level = is_tie ? sign * scaled(e->span, sign).hi : -e->rest.lo;
        const Split split = {slopes_of(&self->judge.encloser, clause->a), level, 0};
        explore_branch(self, split, sign, assuming(index, 0), priority);
        return 1;
    }
    if (clause->holds_if_undefined && e->troubles & MAYBE_UNDEFINED) return 0;
    if (self->judge.encloser.program->steps[clause->a].is_piecewise_linear) return 0;
    for (int side = 0; side <= (clause->relation == ZERO); side++) {
        const double sign = side ? -clause->b : clause->b;
        const Split split = relaxation(self, clause->a, sign, 0);
        if (!split.normal) continue;
        explore_branch(self, split, sign, assuming(index, 0), priority);
        return 1;
    }
    return 0;
}

int branch_on_step(Search *self, int step, double sign, double priority) {
    Encloser *encloser = &self->judge.encloser;
    const int is_polyhedron = self->cell.pieces->kind == POLYHEDRA;
    const int is_too_far =
        self->outward_cuts >= (is_polyhedron ? MAX_OUTWARD_CUTS : MAX_OUTWARD_INTERVAL_CUTS);
    Split split = {0};
    for (int attempt = 0; attempt < 8 && !split.normal; attempt++) {
        split = choose_split(encloser, step, &self->judge.state);
        if (!isfinite(split.level) || (split.is_outward && is_too_far)) split.normal = NULL;
    }
    if (!split.normal) return 0;
    const double gain = sign * dot(split.normal, slopes_of(encloser, step), self->cell.rank);
    explore_branch(self, split, gain < 0 ? -1 : 1, PLAIN, priority);
    return 1;
}

int is_too_deep(const Search *self) {
    const Program *program = self->judge.encloser.program;
    return cell_depth(&self->cell) >
           MAX_DEPTH + 2 * smaller(program->clause_count + program->step_count, 2000);
}

void explore_begin(Search *self) {
    explore_enter(self, NO_CUT);
    self->cell.cut_count = self->waiting = 0;
    self->judge.state = 0;
    self->deadline = self->judge.encloser.work + self->limits.effort;
}

int is_spent(const Search *self) {
    return self->status || self->judge.encloser.work > self->deadline;
}

void explore_create(Search *self, const Pieces *pieces, const Program *program, Limits limits) {
    const int64_t steps = program->step_count + 2, clauses = program->clause_count;
    *self = (Search){.limits = limits, .spreads = calloc(steps, sizeof(double))};
    Judge *judge = &self->judge;
    judge->encloser = (Encloser){program,
                                 &self->cell,
                                 calloc(steps, sizeof(Enclosure)),
                                 calloc(steps * pieces->local_dim + 1, sizeof(double)),
                                 0,
                                 0};
    judge->findings = calloc(clauses, sizeof(Finding)),
    judge->stamps = calloc(clauses, sizeof(int64_t));
    if (cell_create(&self->cell, pieces) || faces_create(&self->faces, pieces) || !self->spreads ||
        !judge->encloser.enclosures || !judge->encloser.slopes || !judge->findings ||
        !judge->stamps)
        self->status = OUT_OF_MEMORY;
}

int explore_destroy(Search *self) {
    cell_free(&self->cell), faces_free(&self->faces);
    free(self->judge.encloser.enclosures), free(self->judge.encloser.slopes);
    free(self->judge.findings), free(self->judge.stamps), free(self->heap), free(self->spreads);
    return self->status;
}

int open_piece(Search *self, int64_t index) {
    if (!self->status && cell_open(&self->cell, index)) self->status = OUT_OF_MEMORY;
    self->judge.encloser.stamp++, self->outward_cuts = 0;
    poll_user(self);
    return !self->status;
}

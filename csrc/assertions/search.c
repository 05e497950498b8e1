#include "assertions/search.h"

#include <stdlib.h>

#include "assertions/logic.h"
#include "assertions/screen.h"
#include "assertions/split.h"

/* Cuts of a curved problem; a linear one needs at most two for each comparison. */
#define MAX_DEPTH 240
/* Each moves a polyhedron's cell eight times further out, and costs it a digit. */
#define MAX_OUTWARD_CUTS 9
/* An interval loses none, and stops well short of overflow. */
#define MAX_OUTWARD_INTERVAL_CUTS 40
/* A cut by an affine bound is worth a round of its own if it removes this share of the cell. */
#define USEFUL_CUT 0.4
#define POLL_EVERY 20000

/* A cut's note is a comparison that is excluded beyond it, or one of these. */
enum { PLAIN = -1, OUTWARD = -2 };
#define NO_STEP (-1)

typedef struct {
    double priority;
    int64_t cut;
} Waiting;

typedef struct {
    Cell cell;
    Judge judge;
    Limits limits;
    Waiting *heap;
    int64_t waiting, heap_capacity;
    int64_t deadline, next_poll; /* in work */
    double *spreads;             /* per step, its width on the whole piece */
    int outward_cuts;            /* that led to the current cell */
    int status;
} Search;

static void push(Search *self, int64_t cut, double priority) {
    if (cut < 0 || reserve(&self->heap, &self->heap_capacity, self->waiting + 1, sizeof(Waiting))) {
        self->status = NO_MEMORY;
        return;
    }
    int64_t at = self->waiting++;
    for (; at && self->heap[(at - 1) / 2].priority < priority; at = (at - 1) / 2)
        self->heap[at] = self->heap[(at - 1) / 2];
    self->heap[at] = (Waiting){priority, cut};
}

static int64_t pop(Search *self) {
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

static void poll(Search *self) {
    Encloser *encloser = &self->judge.encloser;
    const int64_t cost = self->cell.pieces->kind == POLYHEDRA ? 1 + self->cell.rank * self->cell.walk.rows / 16
                                                              : 1 + self->cell.vertex_count / 64;
    if (encloser->work < self->next_poll) return;
    self->next_poll = encloser->work + POLL_EVERY / cost;
    if (!self->status && self->limits.interrupted()) self->status = STOPPED;
}

static void enter(Search *self, int64_t cut) {
    Cell *cell = &self->cell;
    if (self->status || (cut == NO_CUT && cell->tip == NO_CUT)) return;
    if (cell_enter(cell, cut)) self->status = NO_MEMORY;
    self->judge.encloser.stamp++, self->judge.encloser.work++;
    self->outward_cuts = 0;
    for (; cut != NO_CUT; cut = cell->cuts[cut].parent) {
        if (cell->cuts[cut].note >= 0) exclude_clause(&self->judge, cell->cuts[cut].note);
        self->outward_cuts += cell->cuts[cut].note == OUTWARD;
    }
    poll(self);
}

/* Go on with the side sign (normal . z - level) >= 0. The other waits, unless its priority is NaN. */
static void branch(Search *self, Split split, double sign, int other_note, double priority) {
    const int note = split.is_outward ? OUTWARD : PLAIN;
    if (!isnan(priority)) {
        other_note = other_note == PLAIN ? note : other_note;
        push(self, cell_plan(&self->cell, split.normal, -sign, split.level, other_note), priority);
    }
    const int64_t cut = cell_plan(&self->cell, split.normal, sign, split.level, note);
    if (cut < 0) self->status = NO_MEMORY;
    enter(self, cut);
}

/* The half-space outside which sign step < least for sure; no normal if it removes too little. */
static Split relaxation(const Search *self, int step, double sign, double least) {
    const Enclosure *e = self->judge.encloser.enclosures + step;
    const Interval span = scaled(e->span, sign);
    const double level = least - scaled(e->rest, sign).hi - (e->is_linear ? 0 : e->noise);
    const int is_useful = isinf(span.lo) ? isfinite(level)
                                         : level - span.lo > USEFUL_CUT * width(span) && width(span) > 0;
    return (Split){is_useful ? slopes_of(&self->judge.encloser, step) : NULL, sign * level, 0};
}

/* Part the points where a comparison can hold from those where it cannot, if a plane does that. */
static int branch_on_comparison(Search *self, int index, double priority) {
    const Clause *clause = self->judge.encloser.program->clauses + index;
    const Enclosure *e = self->judge.encloser.enclosures + clause->a;
    if (e->is_linear) {
        const double sign = clause->relation == ZERO ? (e->range.lo < 0 ? 1 : -1) : clause->b;
        const Split split = {slopes_of(&self->judge.encloser, clause->a), -e->rest.lo, 0};
        branch(self, split, sign, index, priority);
        return 1;
    }
    if (clause->holds_if_undefined && e->troubles & MAYBE_UNDEFINED) return 0;
    if (self->judge.encloser.program->steps[clause->a].is_piecewise_linear) return 0;
    for (int side = 0; side <= (clause->relation == ZERO); side++) {
        const double sign = side ? -clause->b : clause->b;
        const Split split = relaxation(self, clause->a, sign, 0);
        if (!split.normal) continue;
        branch(self, split, sign, index, priority);
        return 1;
    }
    return 0;
}

/* Split where `step` is least well known, and go first to where sign step is larger. */
static int branch_on_step(Search *self, int step, double sign, double priority) {
    Encloser *encloser = &self->judge.encloser;
    const int is_polyhedron = self->cell.pieces->kind == POLYHEDRA;
    const int is_too_far = self->outward_cuts >= (is_polyhedron ? MAX_OUTWARD_CUTS : MAX_OUTWARD_INTERVAL_CUTS);
    Split split = {0};
    for (int attempt = 0; attempt < 8 && !split.normal; attempt++) {
        split = choose_split(encloser, step, &self->judge.state);
        if (!isfinite(split.level) || (split.is_outward && is_too_far)) split.normal = NULL;
    }
    if (!split.normal) return 0;
    const double gain = sign * dot(split.normal, slopes_of(encloser, step), self->cell.rank);
    branch(self, split, gain < 0 ? -1 : 1, PLAIN, priority);
    return 1;
}

static int is_too_deep(const Search *self) {
    const Program *program = self->judge.encloser.program;
    return cell_depth(&self->cell) > MAX_DEPTH + 2 * lesser(program->clause_count + program->step_count, 2000);
}

static void begin(Search *self) {
    enter(self, NO_CUT);
    self->cell.cut_count = self->waiting = 0;
    self->judge.state = 0;
    self->deadline = self->judge.encloser.work + self->limits.effort;
}

static int is_spent(const Search *self) { return self->status || self->judge.encloser.work > self->deadline; }

/* A difference too small to pursue, in a step whose values are about `size`. */
static double negligible(const Search *self, int step, double size) {
    const Enclosure *e = self->judge.encloser.enclosures + step;
    if (self->judge.encloser.program->steps[step].is_piecewise_linear) return 0;
    const double spread = self->spreads[step];
    return greater(self->limits.tolerance * lesser(spread, finite_or_zero(size)), lesser(e->noise, spread / 1024));
}

/* About how large the two sides of a comparison are. */
static double size_of_sides(const Search *self, int step) {
    const Encloser *encloser = &self->judge.encloser;
    const Step *this = encloser->program->steps + step;
    if (this->operation != ADD && this->operation != AFFINE) return 0;
    return greater(fabs(this->constant), fabs(this->weights[0]) * least_size(encloser->enclosures[this->a].range));
}

static void note_spreads(Search *self) {
    const Encloser *encloser = &self->judge.encloser;
    for (int step = 0; step < encloser->program->step_count; step++) {
        const Enclosure *e = encloser->enclosures + step;
        self->spreads[step] = e->stamp == encloser->stamp ? width(e->range) : INFINITY;
    }
}

/* NOWHERE, UNKNOWN or SOMEWHERE. It dives from the largest waiting cell, so no corner can trap it. */
static Truth find_point(Search *self, int clause, Truth at_first) {
    if (at_first != UNKNOWN) return at_first == NOWHERE ? NOWHERE : SOMEWHERE;
    Truth truth = NOWHERE;
    for (begin(self); !is_spent(self);) {
        const Finding finding = judge_clause(&self->judge, clause);
        if (finding.truth >= SOMEWHERE || finding.is_touched) return SOMEWHERE;
        if (finding.truth == UNKNOWN) {
            if (self->cell.tip == NO_CUT) note_spreads(self);
            const Clause *open = self->judge.encloser.program->clauses + finding.open_comparison;
            const Enclosure *e = self->judge.encloser.enclosures + open->a;
            const int is_vague = e->is_linear || e->troubles & MAYBE_UNDEFINED ||
                                 width(e->range) > negligible(self, open->a, size_of_sides(self, open->a));
            const double priority = -cell_depth(&self->cell);
            if (is_vague && !is_too_deep(self) &&
                (branch_on_comparison(self, finding.open_comparison, priority) ||
                 branch_on_step(self, open->a, open->b, priority)))
                continue;
            truth = UNKNOWN;
        }
        if (!self->waiting) return truth;
        enter(self, pop(self));
    }
    return UNKNOWN;
}

/* One move towards the largest value of sign step, which is at least `best` and here at most `top`. */
static int narrow(Search *self, int step, double sign, Finding condition, double best, double top) {
    const Encloser *encloser = &self->judge.encloser;
    const int is_open = condition.truth != EVERYWHERE, is_linear = encloser->enclosures[step].is_linear;
    const Clause *open = encloser->program->clauses + condition.open_comparison;
    if (is_too_deep(self)) return 0;
    if (is_open && branch_on_comparison(self, condition.open_comparison, top)) return 1;
    const Split split = relaxation(self, step, sign, best);
    if (split.normal && !encloser->program->steps[step].is_piecewise_linear) {
        branch(self, split, sign, PLAIN, NAN);
        return 1;
    }
    const int prefers_step = !is_open || next_share(&self->judge.state) < (is_linear ? 0.25 : 0.5);
    return (prefers_step && branch_on_step(self, step, sign, top)) ||
           (is_open && branch_on_step(self, open->a, open->b, top));
}

/* An upper bound on sign step where the condition holds; NaN if there is no value there. */
static double find_largest(Search *self, int step, double sign, int condition) {
    double best = -INFINITY, ceiling = NAN, slack = 0, top = INFINITY;
    for (begin(self); !self->status;) {
        const Finding finding = judge_clause(&self->judge, condition);
        const Enclosure *e = finding.truth == NOWHERE ? NULL : enclose(&self->judge.encloser, step);
        if (e && !(e->troubles & NO_VALUE)) {
            Interval range = scaled(e->range, sign);
            top = range.hi = lesser(range.hi, top); /* a part is bounded as the whole was */
            if (self->cell.tip == NO_CUT) self->spreads[step] = width(range);
            if (finding.truth == EVERYWHERE) best = greater(scaled(e->reached, sign).hi, best);
            if (finding.truth == SOMEWHERE && !e->troubles) best = greater(range.lo, best);
            slack = negligible(self, step, fabs(best));
            const int is_settled = range.hi <= best + slack && (best > -INFINITY || finding.truth == EVERYWHERE);
            const int is_outdone = self->waiting && 2 * (top - best) < self->heap[0].priority - best;
            if (!is_settled && is_outdone) {
                push(self, self->cell.tip, top);
            } else if (!is_settled && !is_spent(self) && narrow(self, step, sign, finding, best, top)) {
                continue;
            } else {
                /* No answer can now be lower than this cell's bound. */
                ceiling = fmax(ceiling, top);
                if (!is_settled) best = greater(top, best);
            }
        }
        if (!self->waiting) break;
        if (is_spent(self) || (best > -INFINITY && self->heap[0].priority <= best + slack)) {
            ceiling = fmax(ceiling, self->heap[0].priority);
            break;
        }
        top = self->heap[0].priority;
        enter(self, pop(self));
    }
    return best > -INFINITY ? fmax(ceiling, best) : ceiling;
}

static void create(Search *self, const Pieces *pieces, const Program *program, Limits limits) {
    const int64_t steps = program->step_count + 2, clauses = program->clause_count;
    *self = (Search){.limits = limits, .spreads = calloc(steps, sizeof(double))};
    Judge *judge = &self->judge;
    judge->encloser = (Encloser){program, &self->cell, calloc(steps, sizeof(Enclosure)),
                                 calloc(steps * pieces->rank + 1, sizeof(double)), 0, 0};
    judge->findings = calloc(clauses, sizeof(Finding)), judge->stamps = calloc(clauses, sizeof(int64_t));
    if (cell_create(&self->cell, pieces) || !self->spreads || !judge->encloser.enclosures ||
        !judge->encloser.slopes || !judge->findings || !judge->stamps)
        self->status = NO_MEMORY;
}

static int destroy(Search *self) {
    cell_free(&self->cell);
    free(self->judge.encloser.enclosures), free(self->judge.encloser.slopes);
    free(self->judge.findings), free(self->judge.stamps), free(self->heap), free(self->spreads);
    return self->status;
}

static int open_piece(Search *self, int64_t index) {
    if (!self->status && cell_open(&self->cell, index)) self->status = NO_MEMORY;
    self->judge.encloser.stamp++, self->outward_cuts = 0;
    poll(self);
    return !self->status;
}

int search_findings(const Pieces *pieces, const Program *program, int inside, int outside,
                    Limits limits, int8_t *findings) {
    Search self;
    create(&self, pieces, program, limits);
    if (!self.status) self.status = screen_findings(pieces, program, inside, outside, limits.interrupted, findings);
    for (int64_t i = 0; i < pieces->count && !self.status; i++) {
        if (!(findings[i] & (MAY_MEET | MAY_LEAVE)) || !open_piece(&self, i)) continue;
        Truth in = judge_clause(&self.judge, inside).truth, out = judge_clause(&self.judge, outside).truth;
        in = find_point(&self, inside, in), out = find_point(&self, outside, out);
        findings[i] = self.cell.is_stalled ? MAY_MEET | MAY_LEAVE : flags_of(in, out);
    }
    return destroy(&self);
}

int search_bounds(const Pieces *pieces, const Program *program, int step, int condition,
                  Limits limits, double *bounds) {
    Search self;
    create(&self, pieces, program, limits);
    for (int64_t i = 0; i < pieces->count && open_piece(&self, i); i++) {
        const double lo = -find_largest(&self, step, -1, condition), hi = find_largest(&self, step, 1, condition);
        Interval found = isnan(lo) || isnan(hi) ? NO_VALUES : (Interval){lesser(lo, hi) + 0.0, hi + 0.0};
        if (self.cell.is_stalled) found = WHOLE_LINE;
        bounds[2 * i] = found.lo, bounds[2 * i + 1] = found.hi;
    }
    return destroy(&self);
}

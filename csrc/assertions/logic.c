#include "assertions/logic.h"

#include "assertions/split.h"

static Truth judge_comparison(Judge *self, const Clause *clause) {
    const Enclosure *e = enclose(&self->encloser, clause->a);
    if (e->troubles & UNDEFINED) return clause->holds_if_undefined ? EVERYWHERE : NOWHERE;
    if (e->troubles & ON_POLE) return NOWHERE;
    const int may_jump = clause->relation == ZERO && e->troubles;
    const Interval reached = may_jump ? NO_VALUES : scaled(e->reached, clause->b);
    const Truth truth = judge_range(clause->relation, scaled(e->range, clause->b), reached, e->is_linear);
    if (!(e->troubles & MAYBE_UNDEFINED)) return truth;
    if (!clause->holds_if_undefined)
        return truth == EVERYWHERE ? (reached.hi > 0 ? SOMEWHERE : UNKNOWN) : truth;
    if (truth >= SOMEWHERE) return truth;
    return e->troubles & PARTLY_UNDEFINED ? SOMEWHERE : UNKNOWN;
}

/* One cut settles a linear comparison, and a few a piecewise linear one, so those go first. */
static int urgency(const Judge *self, Finding finding) {
    if (finding.truth == NOWHERE || finding.truth == EVERYWHERE) return 0;
    const Program *program = self->encloser.program;
    const int step = program->clauses[finding.open_comparison].a;
    return 1 + program->steps[step].is_piecewise_linear + 2 * self->encloser.enclosures[step].is_linear;
}

static Finding judge_pair(Judge *self, const Clause *clause) {
    const Finding a = judge_clause(self, clause->a);
    if (a.truth == (clause->relation == BOTH ? NOWHERE : EVERYWHERE)) return a;
    const Finding b = judge_clause(self, clause->b);
    const int first = urgency(self, a), second = urgency(self, b);
    const int takes_a = first == 1 && second == 1 ? next_share(&self->state) < 0.5 : first >= second;
    return (Finding){join_truths(clause->relation, a.truth, b.truth), (takes_a ? a : b).open_comparison};
}

Finding judge_clause(Judge *self, int index) {
    if (self->stamps[index] == self->encloser.stamp) return self->findings[index];
    const Clause *clause = self->encloser.program->clauses + index;
    Finding finding = {clause->relation == ALWAYS ? EVERYWHERE : NOWHERE, index};
    if (clause->relation == BOTH || clause->relation == ONE_OF) finding = judge_pair(self, clause);
    else if (clause->relation >= POSITIVE) finding.truth = judge_comparison(self, clause);
    self->stamps[index] = self->encloser.stamp;
    return self->findings[index] = finding;
}

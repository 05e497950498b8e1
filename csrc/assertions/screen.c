#include "assertions/screen.h"

#include <stdlib.h>

#define BLOCK 256
#define POLL_EVERY (1 << 14)
/* Far above any tolerance of the search, which takes whatever comes nearer to zero than this. */
#define MARGIN 0x1p-38

/* How a linear step compares with zero on a piece. */
enum { BELOW = 1, ABOVE = 2, TOUCHING = 0 };

INLINE uint8_t signs_of(double lo, double hi, double margin) {
    const int is_clear = (fabs(lo) > margin) & (fabs(hi) > margin);
    return is_clear * ((lo < 0) * BELOW + (hi > 0) * ABOVE);
}

static void polygon_signs(const Pieces *pieces, const double *normal, double constant, int64_t first,
                          int count, uint8_t *signs) {
    const double p = normal[0], q = normal[1];
    for (int64_t i = first; i < first + count; i++) {
        const double *v = pieces->shape + 2 * pieces->starts[i];
        const double *last = pieces->shape + 2 * pieces->starts[i + 1] - 2;
        double lo = INFINITY, hi = -INFINITY, size = 0;
        /* Going over the last vertex again is cheaper than a loop of unpredictable length. */
        do {
            for (int lane = 0; lane < 6; lane++, v += 2) {
                const double *at = v < last ? v : last, x = p * at[0], value = x + q * at[1];
                lo = lesser(lo, value), hi = greater(hi, value), size = greater(size, fabs(x));
            }
        } while (v <= last);
        const double x = p * pieces->origins[2 * i], y = q * pieces->origins[2 * i + 1];
        const double offset = x + y + constant, scale = fabs(x) + fabs(y) + size + (hi - lo) + fabs(hi);
        signs[i - first] = signs_of(offset + lo, offset + hi, MARGIN * (scale + fabs(constant)));
    }
}

/* For points and intervals. */
static void simple_signs(const Pieces *pieces, const Step *step, const Term *terms, int64_t first,
                         int count, uint8_t *signs) {
    for (int64_t i = first; i < first + count; i++) {
        double noise;
        const double offset = linear_offset(step, terms, pieces->origins + i * pieces->dim, &noise);
        Interval span = only(0);
        if (pieces->kind == INTERVALS && step->a < step->b)
            span = scaled((Interval){pieces->shape[2 * i], pieces->shape[2 * i + 1]}, terms[step->a].coefficient);
        signs[i - first] = signs_of(offset + span.lo, offset + span.hi, 8 * noise + MARGIN * fabs(offset));
    }
}

static void step_signs(const Pieces *pieces, const Program *program, const Step *step, int64_t first,
                       int count, uint8_t *signs) {
    if (pieces->kind != POLYGONS) {
        simple_signs(pieces, step, program->terms, first, count, signs);
        return;
    }
    double normal[2] = {0, 0};
    for (int t = step->a; t < step->b; t++) normal[program->terms[t].parameter] = program->terms[t].coefficient;
    polygon_signs(pieces, normal, step->constant, first, count, signs);
}

VECTORISED static void clause_truths(const Clause *clause, const uint8_t *signs, const uint8_t *truths,
                                     uint8_t *restrict out) {
    const Relation relation = clause->relation;
    if (relation == NEVER || relation == ALWAYS) {
        memset(out, relation == ALWAYS ? EVERYWHERE : NOWHERE, BLOCK);
    } else if (relation == BOTH || relation == ONE_OF) {
        const uint8_t *a = truths + clause->a * BLOCK, *b = truths + clause->b * BLOCK;
        for (int i = 0; i < BLOCK; i++) out[i] = join_truths(relation, a[i], b[i]);
    } else {
        const uint8_t *found = signs + clause->a * BLOCK;
        const uint8_t wanted = relation == ZERO ? 0xff : clause->b > 0 ? ABOVE : BELOW;
        for (int i = 0; i < BLOCK; i++) {
            const uint8_t one_sided = found[i] == wanted ? EVERYWHERE : NOWHERE;
            out[i] = found[i] == TOUCHING ? UNKNOWN : found[i] == (BELOW | ABOVE) ? SOMEWHERE : one_sided;
        }
    }
}

int screen_findings(const Pieces *pieces, const Program *program, int inside, int outside,
                    Interrupted interrupted, int8_t *findings) {
    int is_linear = pieces->kind != POLYHEDRA;
    for (int s = 0; s < program->step_count; s++) is_linear &= program->steps[s].operation == LINEAR;
    if (!is_linear) {
        memset(findings, MAY_MEET | MAY_LEAVE, pieces->count);
        return FINISHED;
    }
    uint8_t *signs = calloc(program->step_count + program->clause_count, BLOCK);
    if (!signs) return NO_MEMORY;
    uint8_t *truths = signs + program->step_count * BLOCK;
    int status = FINISHED;
    for (int64_t first = 0, work = 0; first < pieces->count && !status; first += BLOCK) {
        const int count = lesser(pieces->count - first, BLOCK);
        for (int s = 0; s < program->step_count; s++)
            step_signs(pieces, program, program->steps + s, first, count, signs + s * BLOCK);
        for (int c = 0; c < program->clause_count; c++)
            clause_truths(program->clauses + c, signs, truths, truths + c * BLOCK);
        const uint8_t *in = truths + inside * BLOCK, *out = truths + outside * BLOCK;
        for (int i = 0; i < count; i++) findings[first + i] = flags_of(in[i], out[i]);
        if ((work += program->clause_count) > POLL_EVERY) work = 0, status = interrupted() ? STOPPED : FINISHED;
    }
    free(signs);
    return status;
}

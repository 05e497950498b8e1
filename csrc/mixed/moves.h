/* The steps of one sweep, and the little algebra that they share. */
#ifndef RANDSET_MIXED_MOVES_H
#define RANDSET_MIXED_MOVES_H

#include <numpy/random/distributions.h>

#include "common/vmath.h"
#include "mixed/chain.h"

/* anchor.c: moves that see the whole set. They need τ > 0, and slacks that match θ. */
int leave_infinity(Chain *chain);
int redraw_noise(Chain *chain, int factor, int whole, int *accepted);
int find_anchor(Chain *chain);

/* effects.c: moves that keep the anchor's rows and the unrounded values. */
void move_effects(Chain *chain);

/* cells.c: moves in which the noise is not held. The last two start from an anchor. */
void survey_cells(Chain *chain, Factor *factor);
void move_without_noise(Chain *chain);
int draw_noise(Chain *chain);

/* While the chain warms up, size a random step so that about two in five are accepted. */
INLINE void tune(const Chain *chain, double *reach, int accepted) {
    if (chain->is_learning)
        *reach = accepted ? smaller(*reach * 1.06, 3) : larger(*reach * 0.96, 1e-3);
}

/* Column k of [X, each factor's effects, u], padded with zeros. It is the high rows' normals. */
INLINE double *column(const Chain *chain, int k) {
    return chain->normals + k * chain->set.rows + chain->span;
}

INLINE double rho_of(const Chain *chain, int r) {
    return r < chain->problem.factors ? chain->theta[chain->problem.fixed + r] : 1;
}

/* The observation of a data row, and the sign of its normal. */
INLINE int64_t observation_of(const Chain *chain, int64_t row) {
    return row < chain->span ? row : row - chain->span;
}
INLINE double side_of(const Chain *chain, int64_t row) { return row < chain->span ? -1 : 1; }

/* to = scale * to + weight * from */
INLINE void blend(double *restrict to, double scale, const double *restrict from, double weight,
                  int64_t count) {
#pragma omp simd
    for (int64_t i = 0; i < count; i++) to[i] = scale * to[i] + weight * from[i];
}

INLINE void sum_by_level(const double *restrict values, const int64_t *labels, int64_t count,
                         double *restrict sums, int64_t levels) {
    memset(sums, 0, levels * sizeof(double));
    for (int64_t i = 0; i < count; i++) sums[labels[i]] += values[i];
}

INLINE void loaded_sum_by_level(const double *restrict values, const double *restrict loadings,
                                const int64_t *labels, int64_t count, double *restrict sums,
                                int64_t levels) {
    memset(sums, 0, levels * sizeof(double));
    for (int64_t i = 0; i < count; i++) sums[labels[i]] += loadings[i] * values[i];
}

/* Copy θ and the effects of the first `factors` factors to `store`, or back. */
INLINE void copy_state(Chain *chain, int factors, double *store, int back) {
    for (int r = -1; r < factors; r++) {
        double *live = r < 0 ? chain->theta : chain->factors[r].effects;
        const int64_t count = r < 0 ? chain->dim : chain->factors[r].levels;
        memcpy(back ? live : store, back ? store : live, count * sizeof(double));
        store += count;
    }
}

INLINE void save_state(Chain *chain) {
    copy_state(chain, chain->problem.factors + 1, chain->saved, 0);
}
INLINE void undo_move(Chain *chain) {
    copy_state(chain, chain->problem.factors + 1, chain->saved, 1);
}

/* Give each observation its level's effect. */
INLINE void spread_effects(const Chain *chain, int r, double *restrict to) {
    const Factor *factor = chain->factors + r;
    for (int64_t i = 0; i < chain->problem.observations; i++)
        to[i] = chain->problem.loadings[i] * factor->effects[factor->labels[i]];
}

/* Make the normals of factor r's column match its effects. */
INLINE void write_normals(const Chain *chain, int r) {
    double *restrict high = column(chain, chain->problem.fixed + r), *restrict low =
                                                                         high - chain->span;
    if (r < chain->problem.factors) spread_effects(chain, r, high);
    for (int64_t i = 0; i < padded(chain->span); i++) low[i] = -high[i];
}

/* The direction in θ along which the anchor is furthest: a positive sum of the rows' normals. */
INLINE void current_objective(const Chain *chain, double *direction) {
    for (int k = 0; k < chain->dim; k++) direction[k] = chain->objective[k];
    for (int r = 0; r < chain->problem.factors; r++) {
        const Factor *factor = chain->factors + r;
        direction[chain->problem.fixed + r] +=
            long_dot(factor->effects, factor->pulls, factor->levels);
    }
}

#endif

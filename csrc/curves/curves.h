/* Bands of distribution functions. Observation i in (L, R] says F(L) < U_i <= F(R), so F lies above
 * a floor, which rises at the distinct R, and below a ceiling, which rises after the distinct L.
 *
 * Floor row r is the floor once r of those R are passed, so row 0 is zero. Ceiling row j is the
 * ceiling at the L of rank j, and the row after the last is one. Wanted rows come in order, and
 * tables of heights have a row for each of them and a column for each draw.
 */
#ifndef RANDSET_CURVES_H
#define RANDSET_CURVES_H

#include <stdint.h>

#include "common/status.h"
#include "numpy/random/bitgen.h"

typedef struct {
    int64_t count;
    const int64_t *rows;
    double *heights;
} Wanted;

/* Independent draws, as a tree of cumulative hazards -log(1 - U). Node 0 is zero. Any other is its
 * parent plus the time until `failures` of `at_risk` unit exponentials have ended. */
typedef struct {
    int64_t nodes;
    const int64_t *parents;
    const double *failures, *at_risk;
} HazardTree;

/* Here the wanted rows are nodes: the floor is the node itself, and the ceiling is the least from
 * it on. The heights are 1 - exp(-hazard), or with `mirrored` exp(-hazard). */
Status hazard_heights(HazardTree tree, const uint64_t *seeds, int64_t draws, int mirrored,
                      Wanted floor, Wanted ceiling);

/* Groups of equal observations, in order of L. Each has the rank of its L and of its R, the number
 * of distinct R up to its L (`before`), and the rank of the first L from its R on (`after`). */
typedef struct {
    int64_t groups, lefts, rights;
    const int64_t *counts, *left, *right, *before, *after;
} IntervalOrder;

/* The steps of each draw. Bit r marks a rise at the R of rank r, and bit `rights + j` one after
 * the L of rank j. `heights` has a value for each mark, draw after draw. */
typedef struct {
    int64_t draws, words, rights;
    uint64_t *marks;
    double *heights;
} Steps;

/* Continue a chain from its `ceiling`, by `sweeps` for each draw. The marks start as zeros. */
Status chain_draw(IntervalOrder order, double *ceiling, int64_t sweeps, bitgen_t *rng, Steps out);

/* `starts` has each draw's first place in `steps.heights`, and the end. */
void step_heights(Steps steps, const int64_t *starts, Wanted floor, Wanted ceiling);

/* Replace each floor by the shortest path of cumulative hazard from its first to its last height
 * that stays in the band. */
Status taut_strings(const double *times, int64_t count, int64_t draws, double *floor,
                    const double *ceiling);

#endif

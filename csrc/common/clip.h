/* A convex polygon cut by the half-plane normal . x <= offset. */
#ifndef RANDSET_CLIP_H
#define RANDSET_CLIP_H

#include "common/vmath.h"

/* Where the edge from a to b crosses the line, measured from the nearer end. */
INLINE void crossing(double *out, const double *a, double excess_a, const double *b,
                     double excess_b, const double *normal, double offset) {
    const int from_a = fabs(excess_a) < fabs(excess_b);
    const double *near = from_a ? a : b, *far = from_a ? b : a;
    const double share = smaller(fabs(excess_a), fabs(excess_b)) / fabs(excess_a - excess_b);
    for (int j = 0; j < 2; j++)
        out[j] = normal[1 - j] ? near[j] + share * (far[j] - near[j]) : offset / normal[j];
}

#define UNCUT (-1)

/* Write what is left to `out`, which needs room for one vertex more, and return how many there are,
 * or UNCUT. A vertex within `allowance` of the line is on it. `excess` is scratch, one per vertex.
 */
INLINE int64_t clip_polygon(const double *vertices, int64_t count, const double *normal,
                            double offset, double allowance, double *excess, double *out) {
    double least = INFINITY, most = 0;
    int64_t worst = -1;
    for (int64_t i = 0; i < count; i++) {
        const double value = dot(normal, vertices + 2 * i, 2) - offset;
        excess[i] = fabs(value) > allowance ? value : 0;
        least = smaller(least, excess[i]);
        worst = excess[i] > most ? i : worst, most = larger(most, excess[i]);
    }
    if (least > 0) return 0;
    if (worst < 0) return UNCUT;
    /* Drop the run of outside vertices around the worst one. */
    int64_t before = worst, after = worst, last = worst, first = worst, kept = 0;
    while (excess[before] > 0) first = before, before = (before ? before : count) - 1;
    while (excess[after] > 0) last = after, after = after + 1 < count ? after + 1 : 0;
    for (int64_t i = after;; i = i + 1 < count ? i + 1 : 0) {
        out[2 * kept] = vertices[2 * i], out[2 * kept + 1] = vertices[2 * i + 1], kept++;
        if (i == before) break;
    }
    if (excess[before] < 0)
        crossing(out + 2 * kept++, vertices + 2 * before, excess[before], vertices + 2 * first,
                 excess[first], normal, offset);
    if (excess[after] < 0 && count > 2)
        crossing(out + 2 * kept++, vertices + 2 * after, excess[after], vertices + 2 * last,
                 excess[last], normal, offset);
    return kept;
}

#endif

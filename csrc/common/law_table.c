#include "common/law_table.h"

#include "common/vmath.h"

/* Points are handled this many at a time: their searches overlap, and their arithmetic vectorises.
 */
#define BLOCK 32
/* Finite, so that differences are not NaN. */
#define LOG_OF_ZERO (-1 / TINY_DIVISOR)
/* Below this, three terms of the series of log(1 + x) are more accurate than the logarithm. */
#define SERIES_LIMIT 1e-4

/* For each point, the last segment whose first entry is at most its value. The entries are
 * `rising`, or for points marked `upper`, minus `falling`. */
INLINE void find_segments(const Law *law, const double *rising, const double *falling,
                          const int *upper, const double *values, int count, int64_t *segments) {
    for (int i = 0; i < count; i++) segments[i] = 0;
    for (int64_t left = law->knots - 1; left > 1; left -= left / 2)
        for (int i = 0; i < count; i++) {
            const int64_t probe = segments[i] + left / 2;
            const double entry = upper && upper[i] ? -falling[probe] : rising[probe];
            segments[i] += (entry <= values[i]) * (left / 2);
        }
}

/* A segment, seen from its end that is further from the law's centre. */
typedef struct {
    double at, log_density, log_rest, slope, span;
} Segment;

INLINE Segment outer_end(const Law *law, int64_t k, int upper) {
    const double span = law->at[k + 1] - law->at[k];
    const double slope = (law->log_density[k + !upper] - law->log_density[k + upper]) / span;
    const double log_rest = upper ? law->log_above[k + 1] : law->log_below[k];
    return (Segment){law->at[k + upper], law->log_density[k + upper], log_rest, slope, span};
}

/* The log density `depth` inside the outer end, and the tail from there in units of exp(*log_unit).
 */
INLINE double tail_from(double end_density, double log_rest, double slope, double depth,
                        double *log_density, double *log_unit) {
    const double rise = larger(fabs(slope) * depth, TINY_FACTOR);
    *log_density = end_density + slope * depth;
    const double log_peak = larger(*log_density, end_density),
                 partial = depth * vexp_complement(rise) / rise;
    const double ratio = vexp(-fabs(log_peak - log_rest));
    *log_unit = larger(log_peak, log_rest);
    return log_peak > log_rest ? partial + ratio : partial * ratio + 1;
}

INLINE int is_outside(const Law *law, double t) {
    return !(t > law->at[0] && t < law->at[law->knots - 1]);
}

void table_tails(const Law *law, const double *points, int64_t total, double *below, double *above,
                 double *density) {
    for (int64_t first = 0; first < total; first += BLOCK) {
        const int count = total - first < BLOCK ? total - first : BLOCK;
        int64_t segments[BLOCK];
        double ends[BLOCK], rests[BLOCK], slopes[BLOCK], depths[BLOCK], uppers[BLOCK];
        find_segments(law, law->at, NULL, NULL, points + first, count, segments);
        for (int i = 0; i < count; i++) {
            const double t = points[first + i];
            const int outside = is_outside(law, t);
            const int upper = outside
                                  ? t > law->at[0]
                                  : law->log_above[segments[i]] < law->log_below[segments[i] + 1];
            const Segment segment = outer_end(law, segments[i], upper);
            ends[i] = outside ? LOG_OF_ZERO : segment.log_density,
            rests[i] = outside ? LOG_OF_ZERO : segment.log_rest;
            slopes[i] = segment.slope, depths[i] = outside ? 0 : fabs(segment.at - t),
            uppers[i] = upper;
        }
#pragma omp simd
        for (int i = 0; i < count; i++) {
            double log_density, log_unit,
                tail = tail_from(ends[i], rests[i], slopes[i], depths[i], &log_density, &log_unit);
            tail *= vexp(log_unit);
            below[first + i] = uppers[i] > 0 ? 1 - tail : tail;
            above[first + i] = uppers[i] > 0 ? tail : 1 - tail;
            density[first + i] = vexp(log_density);
        }
    }
}

FarTail table_far_tail(const Law *law, double t, int upper) {
    if (is_outside(law, t)) return (FarTail){-INFINITY, 1};
    int64_t k;
    find_segments(law, law->at, NULL, NULL, &t, 1, &k);
    const Segment end = outer_end(law, k, upper);
    double log_density, log_unit;
    const double tail = tail_from(end.log_density, end.log_rest, end.slope, fabs(end.at - t),
                                  &log_density, &log_unit);
    return (FarTail){log_unit + log(tail), exp(log_density - log_unit) / tail};
}

void table_points(const Law *law, const double *below, const double *above, int64_t total,
                  double *points) {
    for (int64_t first = 0; first < total; first += BLOCK) {
        const int count = total - first < BLOCK ? total - first : BLOCK;
        int64_t segments[BLOCK];
        int upper[BLOCK];
        double logs[BLOCK], ends[BLOCK], rests[BLOCK], slopes[BLOCK], spans[BLOCK];
#pragma omp simd
        for (int i = 0; i < count; i++) {
            const double log_tail =
                vlog(larger(smaller(below[first + i], above[first + i]), TINY_DIVISOR));
            logs[i] = above[first + i] < below[first + i] ? -log_tail : log_tail;
        }
        for (int i = 0; i < count; i++) upper[i] = logs[i] > 0;
        find_segments(law, law->log_below, law->log_above, upper, logs, count, segments);
        for (int i = 0; i < count; i++) {
            const Segment segment = outer_end(law, segments[i], upper[i]);
            points[first + i] = segment.at, ends[i] = segment.log_density,
                           rests[i] = segment.log_rest;
            slopes[i] = segment.slope, spans[i] = segment.span;
        }
        /* Within a depth x of the outer end the mass is density (exp(slope x) - 1) / slope. */
#pragma omp simd
        for (int i = 0; i < count; i++) {
            const double log_tail = -fabs(logs[i]), excess = log_tail - ends[i];
            const double flat =
                vexp_complement(larger(log_tail - rests[i], 0)) * vexp(smaller(excess, 300));
            const double bend = slopes[i] * flat, series = flat * (1 - bend * (0.5 - bend / 3));
            const double curved =
                (vlog(larger(1 + bend, TINY_DIVISOR)) + larger(excess - 300, 0)) / slopes[i];
            const double depth =
                smaller(larger(fabs(bend) < SERIES_LIMIT ? series : curved, 0), spans[i]);
            points[first + i] += logs[i] > 0 ? -depth : depth;
        }
    }
}

#include "common/law_table.h"

#include "common/vmath.h"

/* The last segment whose first entry, times `sign`, is at most `value`. */
static int64_t segment(const Law *law, const double *entries, double sign, double value) {
    int64_t first = 0;
    for (int64_t count = law->knots - 1; count > 1; count -= count / 2)
        first += sign * entries[first + count / 2] <= value ? count / 2 : 0;
    return first;
}

static double slope_of(const Law *law, int64_t k) {
    return (law->log_density[k + 1] - law->log_density[k]) / (law->at[k + 1] - law->at[k]);
}

/* The log density at t, and the tail beyond t as a multiple of exp(*log_unit). */
static double tail_from(const Law *law, int64_t k, double t, int upper, double *log_density,
                        double *log_unit) {
    const int64_t end = k + upper;
    const double slope = slope_of(law, k), length = fabs(law->at[end] - t);
    const double log_rest = (upper ? law->log_above : law->log_below)[end];
    const double rise = fabs(slope) * length;
    *log_density = law->log_density[end] + slope * (t - law->at[end]);
    const double log_peak = larger(*log_density, law->log_density[end]);
    const double partial = length * (rise > 1e-14 ? vexp_complement(rise) / rise : 1);
    *log_unit = larger(log_peak, log_rest);
    return partial * vexp(log_peak - *log_unit) + vexp(log_rest - *log_unit);
}

static int is_outside(const Law *law, double t) {
    return !(t > law->at[0] && t < law->at[law->knots - 1]);
}

Tails table_tails(const Law *law, double t) {
    if (is_outside(law, t)) return t > law->at[0] ? (Tails){1, 0, 0} : (Tails){0, 1, 0};
    const int64_t k = segment(law, law->at, 1, t);
    const int upper = law->log_above[k] < law->log_below[k + 1];
    double log_density, log_unit, tail = tail_from(law, k, t, upper, &log_density, &log_unit);
    tail *= vexp(log_unit);
    return (Tails){upper ? 1 - tail : tail, upper ? tail : 1 - tail, vexp(log_density)};
}

FarTail table_far_tail(const Law *law, double t, int upper) {
    if (is_outside(law, t)) return (FarTail){-INFINITY, 1};
    double log_density, log_unit;
    const double tail = tail_from(law, segment(law, law->at, 1, t), t, upper, &log_density, &log_unit);
    return (FarTail){log_unit + log(tail), exp(log_density - log_unit) / tail};
}

double table_point(const Law *law, double below, double above) {
    const int upper = above < below;
    const double *log_tails = upper ? law->log_above : law->log_below;
    const double sign = upper ? -1 : 1, tail = smaller(below, above);
    const int64_t k = segment(law, log_tails, sign, sign * vlog(tail)), end = k + upper;
    const double slope = sign * slope_of(law, k), span = law->at[k + 1] - law->at[k];
    /* From the segment's outer end, the mass within a length x is density (exp(slope x) - 1) / slope. */
    const double mass = larger(tail - vexp(log_tails[end]), 0);
    const double flat = mass * vexp(-law->log_density[end]), bend = slope * flat;
    double length = fabs(bend) < 1e-14 ? flat : log1p(larger(bend, -1)) / slope;
    if (law->log_density[end] < -700 && slope > 0)
        length = (log(mass * slope) - law->log_density[end]) / slope;
    return law->at[end] + sign * smaller(larger(length, 0), span);
}

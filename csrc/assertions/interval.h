/* Interval arithmetic on the extended reals. No operation returns NaN. */
#ifndef RANDSET_INTERVAL_H
#define RANDSET_INTERVAL_H

#include <float.h>
#include <math.h>
#include <string.h>

#include "common/vmath.h"

typedef struct {
    double lo, hi;
} Interval;

#define WHOLE_LINE ((Interval){-INFINITY, INFINITY})
#define NO_VALUES ((Interval){INFINITY, -INFINITY})

/* The most by which rounding can have moved a number that is stored as x. */
INLINE double half_ulp(double x) { return from_bits(bits_of(x) & bits_of(INFINITY)) * ROUNDING; }

/* A product in which zero wins over infinity, which is only ever approached. */
INLINE double times(double a, double b) {
    double product = a * b;
    return product == product ? product : 0;
}

INLINE double finite_or_zero(double x) { return isfinite(x) ? x : 0; }
INLINE Interval only(double x) { return (Interval){x, x}; }
INLINE double width(Interval a) { return larger(a.hi - a.lo, 0); }
INLINE int crosses(Interval a, double x) { return a.lo < x && x < a.hi; }
/* The distance from zero. */
INLINE double least_size(Interval a) { return larger(larger(a.lo, -a.hi), 0); }

/* A finite point of the interval: its middle, its finite end, or zero. */
INLINE double centre(Interval a) {
    if (isfinite(a.lo)) return isfinite(a.hi) ? a.lo / 2 + a.hi / 2 : a.lo;
    return finite_or_zero(a.hi);
}

INLINE Interval hull(Interval a, Interval b) {
    return (Interval){smaller(a.lo, b.lo), larger(a.hi, b.hi)};
}

/* The part of `a` in `b`; if rounding has parted them, the end of `b` that is nearer. */
INLINE Interval within(Interval a, Interval b) {
    return (Interval){smaller(larger(a.lo, b.lo), b.hi), larger(smaller(a.hi, b.hi), b.lo)};
}

INLINE Interval plus(Interval a, Interval b) {
    return (Interval){larger(a.lo + b.lo, -INFINITY), smaller(a.hi + b.hi, INFINITY)};
}

INLINE Interval shifted(Interval a, double by) { return plus(a, only(by)); }

INLINE Interval scaled(Interval a, double by) {
    if (by == 0) return only(0);
    return by > 0 ? (Interval){a.lo * by, a.hi * by} : (Interval){a.hi * by, a.lo * by};
}

INLINE Interval multiplied(Interval a, Interval b) {
    double p = times(a.lo, b.lo), q = times(a.lo, b.hi), r = times(a.hi, b.lo),
           s = times(a.hi, b.hi);
    return (Interval){smaller(smaller(p, q), smaller(r, s)), larger(larger(p, q), larger(r, s))};
}

#endif

/* Interval arithmetic on the extended reals. No operation returns NaN. */
#ifndef RANDSET_INTERVAL_H
#define RANDSET_INTERVAL_H

#include <float.h>
#include <math.h>
#include <string.h>

#include "common/vmath.h"

#define ROUNDING 0x1p-53

typedef struct {
    double lo, hi;
} Interval;

#define WHOLE_LINE ((Interval){-INFINITY, INFINITY})
#define NO_VALUES ((Interval){INFINITY, -INFINITY})

/* Both return their second argument if the first is NaN. */
INLINE double lesser(double a, double b) { return a < b ? a : b; }
INLINE double greater(double a, double b) { return a > b ? a : b; }

/* The most by which rounding can have moved a number that is stored as x. */
INLINE double half_ulp(double x) {
    uint64_t bits;
    memcpy(&bits, &x, sizeof x);
    bits &= 0x7ff0000000000000u;
    memcpy(&x, &bits, sizeof x);
    return x * ROUNDING;
}

/* A product in which zero wins over infinity, which is only ever approached. */
INLINE double times(double a, double b) {
    double product = a * b;
    return product == product ? product : 0;
}

INLINE double finite_or_zero(double x) { return isfinite(x) ? x : 0; }
INLINE Interval only(double x) { return (Interval){x, x}; }
INLINE double width(Interval a) { return greater(a.hi - a.lo, 0); }
INLINE int crosses(Interval a, double x) { return a.lo < x && x < a.hi; }
/* The distance from zero. */
INLINE double least_size(Interval a) { return greater(greater(a.lo, -a.hi), 0); }

/* A finite point of the interval: its middle, its finite end, or zero. */
INLINE double centre(Interval a) {
    if (isfinite(a.lo)) return isfinite(a.hi) ? a.lo / 2 + a.hi / 2 : a.lo;
    return finite_or_zero(a.hi);
}

INLINE Interval hull(Interval a, Interval b) {
    return (Interval){lesser(a.lo, b.lo), greater(a.hi, b.hi)};
}

/* The part of `a` in `b`; if rounding has parted them, the end of `b` that is nearer. */
INLINE Interval within(Interval a, Interval b) {
    return (Interval){lesser(greater(a.lo, b.lo), b.hi), greater(lesser(a.hi, b.hi), b.lo)};
}

INLINE Interval plus(Interval a, Interval b) {
    return (Interval){greater(a.lo + b.lo, -INFINITY), lesser(a.hi + b.hi, INFINITY)};
}

INLINE Interval shifted(Interval a, double by) { return plus(a, only(by)); }

INLINE Interval scaled(Interval a, double by) {
    if (by == 0) return only(0);
    return by > 0 ? (Interval){a.lo * by, a.hi * by} : (Interval){a.hi * by, a.lo * by};
}

INLINE Interval multiplied(Interval a, Interval b) {
    double p = times(a.lo, b.lo), q = times(a.lo, b.hi), r = times(a.hi, b.lo),
           s = times(a.hi, b.hi);
    return (Interval){lesser(lesser(p, q), lesser(r, s)), greater(greater(p, q), greater(r, s))};
}

#endif

/* Elementary functions without branches or calls, so that loops over them vectorise.
 * Each polynomial is a Chebyshev interpolant of the function named beside it, lowest power first.
 */
#ifndef RANDSET_VMATH_H
#define RANDSET_VMATH_H

#include <math.h>
#include <string.h>

#include "common/cpu.h"
#include "common/tolerances.h"

#define LN2 0.6931471805599453

/* Both return their second argument if the first is NaN. */
INLINE double smaller(double a, double b) { return a < b ? a : b; }
INLINE double larger(double a, double b) { return a > b ? a : b; }

INLINE double dot(const double *a, const double *b, int64_t count) {
    double sum = 0;
    for (int64_t i = 0; i < count; i++) sum += a[i] * b[i];
    return sum;
}

/* The same in any order of summation, which is quicker for long vectors. */
INLINE double long_dot(const double *a, const double *b, int64_t count) {
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int64_t i = 0; i < count; i++) sum += a[i] * b[i];
    return sum;
}

INLINE double max_norm(const double *values, int64_t count) {
    double size = 0;
    for (int64_t i = 0; i < count; i++) size = larger(size, fabs(values[i]));
    return size;
}

INLINE uint64_t bits_of(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

INLINE double from_bits(uint64_t bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* Horner's rule on the even and the odd powers side by side, which halves the latency. */
INLINE double polynomial(const double *terms, int count, double x) {
    double square = x * x, high = terms[count - 1], low = terms[count - 2];
#pragma GCC unroll 16
    for (int i = count - 3; i >= 0; i -= 2) {
        high = high * square + terms[i];
        if (i) low = low * square + terms[i - 1];
    }
    return count % 2 ? high + low * x : high * x + low;
}
#define POLYNOMIAL(terms, x) polynomial(terms, sizeof terms / sizeof *terms, x)

/* exp(x) = *power * (1 + result), for |x| <= 708. */
INLINE double reduced_exp(double x, double *power) {
    /* expm1(r) / r for |r| <= ln 2 / 2 */
    static const double terms[] = {1.0,
                                   0.5000000000000006,
                                   0.1666666666666667,
                                   0.041666666666573086,
                                   0.008333333333326136,
                                   0.0013888888932508548,
                                   0.00019841269874815834,
                                   2.4801504321690158e-05,
                                   2.7557255406285044e-06,
                                   2.7626367775723217e-07,
                                   2.5105214474751413e-08};
    const double shift = 0x1.8p52, shifted = x * (1 / LN2) + shift, k = shifted - shift;
    const double r = x - k * 0x1.62e42fee00000p-1 - k * 0x1.a39ef35793c76p-33;
    *power = from_bits((bits_of(shifted) + 1023) << 52);
    return r * POLYNOMIAL(terms, r);
}

/* Zero below -708; it stops growing above 708. */
INLINE double vexp(double x) {
    double power, rest = reduced_exp(larger(smaller(x, 708), -708), &power);
    return x < -708 ? 0 : power + power * rest;
}

/* 1 - exp(-x) for x >= 0, accurate for small x. */
INLINE double vexp_complement(double x) {
    double power, rest = reduced_exp(-smaller(x, 708), &power);
    return (1 - power) - power * rest;
}

/* For positive, finite, normal x. */
INLINE double vlog(double x) {
    /* 2 atanh(z) / z in z², for |z| <= 3 - 2 sqrt 2 */
    static const double terms[] = {2.0,
                                   0.6666666666666765,
                                   0.3999999999930194,
                                   0.2857142876073187,
                                   0.22222197047088985,
                                   0.18183632204378253,
                                   0.153125141119238,
                                   0.14809857144897};
    const uint64_t exponent = (bits_of(x) + (bits_of(1) - bits_of(M_SQRT1_2))) >> 52;
    const double mantissa = from_bits(bits_of(x) - ((exponent - 1023) << 52));
    const double k = from_bits(exponent | bits_of(0x1p52)) - (0x1p52 + 1023);
    const double z = (mantissa - 1) / (mantissa + 1);
    return k * LN2 + z * POLYNOMIAL(terms, z * z);
}

#endif

/* What depends on the compiler or the processor.
 *
 * Every kernel is compiled once for each vector path (see setup.py), so a hot loop needs nothing
 * but `#pragma omp simd`, and one wheel suits every processor.
 */
#ifndef RANDSET_CPU_H
#define RANDSET_CPU_H

#include <stdint.h>

#ifdef __x86_64__
#define HAS(feature) (__builtin_cpu_supports(feature) != 0)
#else
#define HAS(feature) 0
#endif

static inline int has_avx2(void) {
    return HAS("avx2") && HAS("fma") && HAS("bmi") && HAS("bmi2") && HAS("popcnt");
}
static inline int has_avx512(void) {
    return has_avx2() && HAS("avx512f") && HAS("avx512bw") && HAS("avx512cd") && HAS("avx512dq") &&
           HAS("avx512vl");
}

/* A loop vectorises only if the helpers that it calls are inlined. */
#define INLINE static inline __attribute__((always_inline))

INLINE int count_ones(uint64_t word) { return __builtin_popcountll(word); }
INLINE int trailing_zeros(uint64_t word) { return __builtin_ctzll(word); }

/* Start to fetch memory that is about to be used. */
#define PREFETCH(address) __builtin_prefetch(address)

/* a b + c, in one instruction where there is one, even in files that are compiled unfused. */
#ifdef __FMA__
#define MULTIPLY_ADD(a, b, c) __builtin_fma(a, b, c)
#else
#define MULTIPLY_ADD(a, b, c) ((a) * (b) + (c))
#endif

/* Arrays padded to whole vectors need no scalar remainder loops. */
#define LANES 8
INLINE int64_t padded(int64_t count) { return (count + LANES - 1) & -(int64_t)LANES; }

/* The first place of the smallest of `count` (padded) values, none of them negative or NaN.
 * Such doubles order as their bits do, and integer minima vectorise without fast-math. */
INLINE int64_t first_smallest(const double *values, int64_t count) {
    typedef int64_t __attribute__((may_alias)) Bits;
    const Bits *bits = (const Bits *)values;
    int64_t smallest = INT64_MAX, place = INT64_MAX;
    count = padded(count);
    for (int64_t i = 0; i < count; i++) smallest = bits[i] < smallest ? bits[i] : smallest;
    for (int64_t i = 0; i < count; i++) {
        int64_t here = bits[i] == smallest ? i : INT64_MAX;
        place = here < place ? here : place;
    }
    return place;
}

#endif

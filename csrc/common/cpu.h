/* Vector instructions are chosen when the library loads, so one wheel suits every processor. */
#ifndef RANDSET_CPU_H
#define RANDSET_CPU_H

#include <stdint.h>

/* Put VECTORISED before a function whose `#pragma omp simd` loops are hot. */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) && __GNUC__ >= 12
#define VECTORISED __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define VECTORISED
#endif

/* Helpers of such a function must be INLINE to share its instruction set. */
#define INLINE static inline __attribute__((always_inline))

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

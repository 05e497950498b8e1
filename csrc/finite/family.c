/* Sums over all pairs of one family of subsets. */
#include "common/cpu.h"
#include "subsets.h"

INLINE double sum_over_supersets(const uint64_t *bits, const double *values, int64_t row,
                                 int64_t words) {
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int64_t j = 0; j < row; j++) {
        uint64_t outside = 0;
        for (int64_t w = 0; w < words; w++) outside |= bits[row * words + w] & ~bits[j * words + w];
        double value = values[j];
        sum += outside ? 0 : value;
    }
    return sum;
}

Status superset_sums(Subsets family, double *out, bool inverse, Poll poll) {
    const double *values = inverse ? out : family.weights;
    for (int64_t i = 0, steps = 0; i < family.count; i++) {
        if (interrupted(&steps, i * family.words, poll)) return INTERRUPTED;
        double above = family.words == 1 ? sum_over_supersets(family.bits, values, i, 1)
                                         : sum_over_supersets(family.bits, values, i, family.words);
        out[i] = family.weights[i] + (inverse ? -above : above);
    }
    return FINISHED;
}

/* The sets are distinct, so only a set paired with itself can have an empty union. */
Status jaccard_form(Subsets sets, double *out, Poll poll) {
    *out = 0;
    for (int64_t i = 0, steps = 0; i < sets.count; i++) {
        if (interrupted(&steps, i * sets.words, poll)) return INTERRUPTED;
        const uint64_t *set = sets.bits + i * sets.words;
        double earlier = 0;
        for (int64_t j = 0; j < i; j++) {
            const uint64_t *other = sets.bits + j * sets.words;
            int64_t both = 0, either = 0;
            for (int64_t w = 0; w < sets.words; w++) {
                both += __builtin_popcountll(set[w] & other[w]);
                either += __builtin_popcountll(set[w] | other[w]);
            }
            earlier += sets.weights[j] * (double)both / (double)either;
        }
        *out += sets.weights[i] * (sets.weights[i] + 2 * earlier);
    }
    return FINISHED;
}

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
                both += count_ones(set[w] & other[w]);
                either += count_ones(set[w] | other[w]);
            }
            earlier += sets.weights[j] * (double)both / (double)either;
        }
        *out += sets.weights[i] * (sets.weights[i] + 2 * earlier);
    }
    return FINISHED;
}

void count_elements(Subsets sets, int64_t *counts) {
    for (int64_t i = 0; i < sets.count; i++) {
        counts[i] = 0;
        for (int64_t w = 0; w < sets.words; w++)
            counts[i] += count_ones(sets.bits[i * sets.words + w]);
    }
}

void total_elements(Subsets sets, const double *factors, double *totals) {
    for (int64_t i = 0; i < sets.count; i++) {
        double weight = sets.weights[i] * (factors ? factors[i] : 1);
        for (int64_t w = 0; w < sets.words; w++)
            for (uint64_t left = sets.bits[i * sets.words + w]; left; left &= left - 1)
                totals[64 * w + trailing_zeros(left)] += weight;
    }
}

int64_t choose_sets(Subsets sets, const uint64_t *assertion, int wanted, bool *chosen) {
    int64_t count = 0;
    for (int64_t i = 0; i < sets.count; i++) {
        const uint64_t *set = sets.bits + i * sets.words;
        uint64_t meets = 0, leaves = 0, lacks = 0;
        for (int64_t w = 0; w < sets.words; w++) {
            meets |= set[w] & assertion[w];
            leaves |= set[w] & ~assertion[w];
            lacks |= ~set[w] & assertion[w];
        }
        int position = MEETS * (meets != 0) + LEAVES * (leaves != 0) + LACKS * (lacks != 0);
        count += chosen[i] = wanted >> position & 1;
    }
    return count;
}

Status relate_sets(Subsets sets, const int64_t *from, const int64_t *to, int64_t links,
                   uint64_t *out, int64_t out_words, Poll poll) {
    for (int64_t i = 0, steps = 0; i < sets.count; i++) {
        if (interrupted(&steps, links, poll)) return INTERRUPTED;
        const uint64_t *set = sets.bits + i * sets.words;
        uint64_t *image = out + i * out_words;
        for (int64_t k = 0; k < links; k++)
            image[to[k] >> 6] |= (set[from[k] >> 6] >> (from[k] & 63) & 1) << (to[k] & 63);
    }
    return FINISHED;
}

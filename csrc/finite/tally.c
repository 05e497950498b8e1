/* A hash table of subsets, for frames of any size. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/cpu.h"
#include "subsets.h"

/* The slot that holds `set`, or the free one where it belongs. At most half are ever taken. */
INLINE uint32_t *slot_of(const Tally *tally, const uint64_t *set, int64_t words) {
    uint64_t hash = 0, last = 2 * (uint64_t)tally->capacity - 1;
    for (int64_t w = 0; w < words; w++) {
        hash = (hash ^ set[w]) * 0x9E3779B97F4A7C15u;
        hash = (hash ^ hash >> 32) * 0xD6E8FEB86659FD93u;
        hash ^= hash >> 32;
    }
    for (;; hash++) {
        uint32_t *slot = tally->slots + (hash & last);
        if (!*slot || !memcmp(tally->bits + (*slot - 1) * words, set, words * sizeof *set))
            return slot;
    }
}

static Status grow(Tally *tally) {
    int64_t words = tally->words, capacity = tally->capacity ? 2 * tally->capacity : 256;
    uint64_t *bits = realloc(tally->bits, capacity * words * sizeof *bits);
    if (bits) tally->bits = bits;
    double *weights = realloc(tally->weights, capacity * sizeof *weights);
    if (weights) tally->weights = weights;
    free(tally->slots);
    tally->slots = calloc(2 * capacity, sizeof *tally->slots);
    if (!bits || !weights || !tally->slots) return OUT_OF_MEMORY;
    tally->capacity = capacity;
    for (int64_t i = 0; i < tally->count; i++)
        *slot_of(tally, bits + i * words, words) = (uint32_t)(i + 1);
    return FINISHED;
}

INLINE double plus(const Tally *tally, double a, double b) {
    if (!tally->logarithmic) return a + b;
    return fmax(a, b) + log1p(exp(-fabs(a - b)));
}

INLINE Status add(Tally *tally, const uint64_t *set, double weight, int64_t words) {
    if (tally->count == tally->capacity && grow(tally)) return OUT_OF_MEMORY;
    uint32_t *slot = slot_of(tally, set, words);
    if (*slot) {
        tally->weights[*slot - 1] = plus(tally, tally->weights[*slot - 1], weight);
        return FINISHED;
    }
    if (tally->count >= tally->limit) return TOO_LARGE;
    memcpy(tally->bits + tally->count * words, set, words * sizeof *set);
    tally->weights[tally->count] = weight;
    *slot = (uint32_t)++tally->count;
    return FINISHED;
}

Status tally_rows(Tally *tally, Subsets rows, Poll poll) {
    Status status = FINISHED;
    for (int64_t i = 0, steps = 0; i < rows.count && !status; i++) {
        if (interrupted(&steps, rows.words, poll)) return INTERRUPTED;
        status = add(tally, rows.bits + i * rows.words, rows.weights[i], rows.words);
    }
    return status;
}

/* One set against all of `b`. `made` is room for one set. */
INLINE Status add_pairs(Tally *tally, const uint64_t *set, double weight, Subsets b,
                        Operation operation, uint64_t *made, int64_t words) {
    /* On a large frame most sets are small and most pairs disjoint, which few words can show. */
    int64_t first = 0, end = words;
    while (first < end && !set[first]) first++;
    while (first < end && !set[end - 1]) end--;
    double conflict = tally->logarithmic ? -INFINITY : 0;
    bool any_conflict = false;
    for (int64_t j = 0; j < b.count; j++) {
        const uint64_t *other = b.bits + j * words;
        double both = tally->logarithmic ? weight + b.weights[j] : weight * b.weights[j];
        uint64_t meet = 0;
        for (int64_t w = first; w < end; w++) meet |= set[w] & other[w];
        if (!meet && operation == INTERSECTION) {
            conflict = plus(tally, conflict, both);
            any_conflict = true;
            continue;
        }
        bool unite = !meet || operation == UNION;
        for (int64_t w = 0; w < words; w++) made[w] = unite ? set[w] | other[w] : set[w] & other[w];
        Status status = add(tally, made, both, words);
        if (status) return status;
    }
    memset(made, 0, words * sizeof *made);
    return any_conflict ? add(tally, made, conflict, words) : FINISHED;
}

Status tally_pairs(Tally *tally, Subsets a, Subsets b, Operation operation, Poll poll) {
    uint64_t *made = malloc(a.words * sizeof *made);
    Status status = made ? FINISHED : OUT_OF_MEMORY;
    for (int64_t i = 0, steps = 0; i < a.count && !status; i++) {
        const uint64_t *set = a.bits + i * a.words;
        if (interrupted(&steps, b.count * a.words, poll)) status = INTERRUPTED;
        else if (a.words == 1) /* a constant, so that the compiler drops the loops over words */
            status = add_pairs(tally, set, a.weights[i], b, operation, made, 1);
        else status = add_pairs(tally, set, a.weights[i], b, operation, made, a.words);
    }
    free(made);
    return status;
}

void tally_free(Tally *tally) {
    free(tally->bits);
    free(tally->weights);
    free(tally->slots);
}

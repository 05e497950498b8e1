/* Combination on small frames, where a subset's bits are its place in a table of masses. */
#include "common/cpu.h"
#include "subsets.h"

Status table_pairs(double *table, Subsets a, Subsets b, Operation operation, Poll poll) {
    for (int64_t i = 0, steps = 0; i < a.count; i++) {
        if (interrupted(&steps, b.count, poll)) return INTERRUPTED;
        uint64_t set = a.bits[i];
        double weight = a.weights[i];
        for (int64_t j = 0; j < b.count; j++) {
            uint64_t meet = set & b.bits[j];
            bool unite = operation == UNION || (operation == INTERSECTION_ELSE_UNION && !meet);
            table[unite ? set | b.bits[j] : meet] += weight * b.weights[j];
        }
    }
    return FINISHED;
}

/* Split on the last element: it is in the intersection only if it is in both sets. That takes
 * 3^k steps. Multiplying commonalities would take k 2^k, but their inversion subtracts, which
 * ruins small masses and invents focal sets. */
Status table_intersections(double *restrict table, const double *a, const double *b, int64_t length,
                           double *scratch, Poll poll) {
    enum { BLOCK = 16, POLLED_LENGTH = 1 << 13 };
    if (length == BLOCK) {
#pragma GCC unroll 16
        for (int i = 0; i < BLOCK; i++)
#pragma GCC unroll 16
            for (int j = 0; j < BLOCK; j++) table[i & j] += a[i] * b[j];
        return FINISHED;
    }
    if (length == 1) {
        *table += *a * *b;
        return FINISHED;
    }
    if (length == POLLED_LENGTH && poll()) return INTERRUPTED;
    int64_t half = length / 2;
    double *either = scratch, *rest = scratch + half;
    for (int64_t i = 0; i < half; i++) either[i] = b[i] + b[half + i];
    bool stopped = table_intersections(table, a, either, half, rest, poll) ||
                   table_intersections(table, a + half, b, half, rest, poll) ||
                   table_intersections(table + half, a + half, b + half, half, rest, poll);
    return stopped ? INTERRUPTED : FINISHED;
}

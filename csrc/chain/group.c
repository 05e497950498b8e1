/* Equal rows are merged through a hash table: sorting ten million readings would take longer than
 * sampling does. */
#include <stdlib.h>

#include "chain.h"

typedef struct {
    int width;
    const char *const *columns;
    const int64_t *strides;
} Table;

/* Adding zero turns -0 into 0. */
INLINE double entry(const Table *table, int64_t row, int column) {
    double value;
    memcpy(&value, table->columns[column] + row * table->strides[column], sizeof value);
    return value + 0.0;
}

/* The slot that holds this row's group, or the empty one (-1) that should. */
INLINE int64_t *find_slot(const Table *table, int64_t row, int64_t *slots, int bits,
                          const int64_t *firsts) {
    uint64_t hash = 0;
    for (int column = 0; column < table->width; column++) {
        hash ^= bits_of(entry(table, row, column));
        hash = (hash ^ hash >> 32) * 0x9e3779b97f4a7c15u;
    }
    for (uint64_t at = hash >> (64 - bits);; at = (at + 1) & ((UINT64_C(1) << bits) - 1)) {
        int same = 1;
        for (int column = 0; slots[at] >= 0 && same && column < table->width; column++)
            same = entry(table, row, column) == entry(table, firsts[slots[at]], column);
        if (same) return slots + at;
    }
}

int64_t group_rows(int64_t rows, int width, const char *const *columns, const int64_t *strides,
                   const char *counts, int64_t count_stride, int64_t *firsts, double *totals) {
    const Table table = {width, columns, strides}, weights = {1, &counts, &count_stride};
    int64_t groups = 0, *slots = NULL;
    int bits = 8;
    for (int64_t row = 0; row < rows; row++) {
        if (!slots || groups > (INT64_C(1) << bits) / 4) {
            bits += 2;
            free(slots);
            if (!(slots = malloc(sizeof(int64_t) << bits))) return OUT_OF_MEMORY;
            memset(slots, -1, sizeof(int64_t) << bits);
            for (int64_t group = 0; group < groups; group++)
                *find_slot(&table, firsts[group], slots, bits, firsts) = group;
        }
        int64_t *slot = find_slot(&table, row, slots, bits, firsts);
        if (*slot < 0) firsts[groups] = row, totals[groups] = 0, *slot = groups++;
        totals[*slot] += entry(&weights, row, 0);
    }
    free(slots);
    return groups;
}

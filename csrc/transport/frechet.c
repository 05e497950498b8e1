/* The pairs with a value of t or more form a staircase. Its least cut is some first rows and some
 * first columns, so the tail is the least mass before any pair whose value is below t. */
#include <math.h>
#include <stdlib.h>

#include "transport/transport.h"

int is_falling(const Transport *problem) {
    const int64_t columns = problem->columns;
    int64_t rises = 0;
    for (int64_t i = 0; i < problem->rows && !rises; i++) {
        const double *row = problem->table + i * columns, *above = i ? row - columns : row;
#pragma omp simd reduction(+ : rises)
        for (int64_t j = 1; j < columns; j++) rises += row[j] > row[j - 1];
#pragma omp simd reduction(+ : rises)
        for (int64_t j = 0; j < columns; j++) rises += row[j] > above[j];
    }
    return !rises;
}

static void masses_before(const double *masses, int64_t count, double *before) {
    before[0] = 0;
    for (int64_t k = 1; k < count; k++) before[k] = before[k - 1] + masses[k - 1];
}

static int is_even(const Transport *problem) {
    const double mass = problem->row_masses[0];
    int64_t others = problem->rows != problem->columns;
    for (int64_t k = 0; k < problem->rows && !others; k++)
        others = problem->row_masses[k] != mass || problem->column_masses[k] != mass;
    return !others;
}

/* With equal masses, the pairs of an antidiagonal have the same mass before them. */
static int64_t even_tail(const Transport *problem, double *values, double *masses) {
    const int64_t count = problem->rows;
    for (int64_t k = 0; k < count; k++) values[k] = INFINITY, masses[k] = problem->row_masses[0];
    for (int64_t i = 0; i < count; i++) {
        const double *row = problem->table + i * count;
#pragma omp simd
        for (int64_t k = i; k < count; k++)
            values[k] = row[k - i] < values[k] ? row[k - i] : values[k];
    }
    return count;
}

int64_t frechet_tail(const Transport *problem, Poll poll, double *values, double *masses) {
    if (problem->rows < 1 || problem->columns < 1) return 0;
    if (is_even(problem)) return even_tail(problem, values, masses);
    const int64_t rows = problem->rows, columns = problem->columns;
    double *above = malloc((rows + columns) * sizeof(double));
    int64_t *edge = calloc(rows, sizeof(int64_t)); /* each row's first column below the level */
    int64_t count = above && edge ? 0 : OUT_OF_MEMORY;
    double *left = count ? NULL : above + rows, level = problem->table[0], tail = 0;
    if (!count) {
        masses_before(problem->row_masses, rows, above);
        masses_before(problem->column_masses, columns, left);
    }
    for (int64_t round = 1; count >= 0 && tail < 1; round++) {
        double cut = INFINITY, next = level;
        for (int64_t i = 0; i < rows && above[i] <= cut * (1 + SAME_MASS); i++) {
            const double *row = problem->table + i * columns;
            int64_t j = edge[i];
            while (j < columns && row[j] >= level) j++;
            edge[i] = j;
            if (j == columns) continue;
            const double mass = above[i] + left[j];
            if (mass < cut * (1 - SAME_MASS) || (mass <= cut * (1 + SAME_MASS) && row[j] < next))
                cut = mass, next = row[j];
        }
        if (cut > 1 - SAME_MASS) cut = 1;
        if (cut == 1 || cut > tail * (1 + SAME_MASS))
            values[count] = level, masses[count++] = cut - tail, tail = cut;
        level = next;
        if (round % 4096 == 0 && poll()) count = INTERRUPTED;
    }
    free(above), free(edge);
    return count;
}

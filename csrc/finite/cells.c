#include "cells.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "common/cpu.h"

/* Masses that miss one by no more than this, as rounding does, stay as they were typed. */
#define ROUNDED_SUM (4.5 * DBL_EPSILON)

INLINE void fill(double *values, int64_t count, double value) {
    for (int64_t c = 0; c < count; c++) values[c] = value;
}

/* The sum of the chosen rows, or of all, in a block of cells. */
INLINE void sum_rows(Cells masses, const bool *chosen, int64_t first, int64_t count,
                     double *restrict sums) {
    if (masses.cells == 1) {
        Sum sum = {0, 0};
        for (int64_t r = 0; r < masses.rows; r++)
            add_to(&sum, !chosen || chosen[r] ? *row_of(masses, r, 0) : 0);
        *sums = sum.value;
        return;
    }
    fill(sums, count, 0);
    for (int64_t r = 0; r < masses.rows; r++) {
        if (chosen && !chosen[r]) continue;
        const double *row = row_of(masses, r, first);
        for (int64_t c = 0; c < count; c++) sums[c] += row[c];
    }
}

INLINE void divide_rows(Cells masses, int64_t first, int64_t count, const double *restrict by) {
    for (int64_t r = 0; r < masses.rows; r++) {
        double *row = row_of(masses, r, first);
        for (int64_t c = 0; c < count; c++) row[c] /= by[c];
    }
}

/* Copy a block of cells whose masses lie side by side, if none needs scaling or is refused. */
INLINE bool copy_sound_cells(Cells given, Cells out, int64_t first, int64_t count, int rows) {
    const double *source = row_of(given, 0, first);
    double *target = row_of(out, 0, first);
    int64_t unsound = 0;
#pragma omp simd reduction(| : unsound)
    for (int64_t c = 0; c < count; c++) {
        double sum = 0, lowest = 0;
        for (int r = 0; r < rows; r++) {
            double mass = target[r * out.row_step + c] = source[c * rows + r];
            sum += mass;
            lowest = mass < lowest ? mass : lowest;
        }
        unsound |= !(fabs(sum - 1) <= ROUNDED_SUM) | (lowest < 0);
    }
    return !unsound;
}

int64_t read_cells(Cells given, Cells out, double least, double most, double rounding) {
    double sums[CELL_BLOCK], lowest[CELL_BLOCK];
    /* The commonest array has the three sets of two labels, and a constant vectorises. */
    bool try_copying = given.rows == 3 && given.cell_step == 3 && given.row_step == 1;
    for (int64_t first = 0; first < out.cells; first += CELL_BLOCK) {
        int64_t count = block_at(first, out.cells), bad = 0, inexact = 0;
        if (try_copying && copy_sound_cells(given, out, first, count, 3)) continue;
        fill(lowest, count, 0);
        for (int64_t r = 0; r < out.rows; r++) {
            const double *source = row_of(given, r, first);
            double *row = row_of(out, r, first);
#pragma omp simd
            for (int64_t c = 0; c < count; c++) {
                double mass = source[c * given.cell_step];
                lowest[c] = mass < lowest[c] ? mass : lowest[c];
                row[c] = mass < 0 ? 0 : mass;
            }
        }
        sum_rows(out, NULL, first, count, sums);
#pragma omp simd reduction(| : bad, inexact)
        for (int64_t c = 0; c < count; c++) {
            double sum = sums[c];
            bool fits = (sum >= least) & (sum <= most) & (lowest[c] >= -rounding * sum);
            bool rounded = fabs(sum - 1) <= ROUNDED_SUM;
            bad |= !fits;
            inexact |= !rounded;
            sums[c] = fits ? (rounded ? 1 : sum) : 0;
        }
        for (int64_t c = 0; bad; c++)
            if (sums[c] == 0) return first + c;
        if (inexact) divide_rows(out, first, count, sums);
        try_copying &= !inexact;
    }
    return -1;
}

/* The rows of a pair. Those of row r of the result are from ends[r - 1] up to ends[r]. */
typedef struct {
    int32_t left, right;
} Term;

static Term *terms_by_row(Cells a, Cells b, const int32_t *places, int64_t *ends, int64_t rows) {
    Term *terms = malloc((a.rows * b.rows + 1) * sizeof *terms);
    if (!terms || !ends) return terms;
    for (int64_t pair = 0; pair < a.rows * b.rows; pair++) ends[places[pair] + 1]++;
    for (int64_t r = 0; r < rows; r++) ends[r + 1] += ends[r];
    for (int32_t i = 0; i < a.rows; i++)
        for (int32_t j = 0; j < b.rows; j++) terms[ends[*places++]++] = (Term){i, j};
    return terms;
}

/* The sums of so many cells stay in registers while all their terms are added. */
enum { TILE = 32 };

INLINE void sum_products(Cells a, Cells b, const Term *term, const Term *end, int64_t first,
                         int64_t count, double *out) {
    double sums[TILE];
#pragma GCC unroll 32
    for (int64_t c = 0; c < count; c++) sums[c] = 0;
    for (; term < end; term++) {
        const double *left = row_of(a, term->left, first), *right = row_of(b, term->right, first);
#pragma GCC unroll 32
        for (int64_t c = 0; c < count; c++)
            sums[c] += left[c * a.cell_step] * right[c * b.cell_step];
    }
#pragma GCC unroll 32
    for (int64_t c = 0; c < count; c++) out[c] = sums[c];
}

INLINE Status multiply_tiles(Cells a, Cells b, const Term *terms, const int64_t *ends, Cells out,
                             Poll poll, int64_t a_step, int64_t b_step) {
    a.cell_step = a_step, b.cell_step = b_step;
    for (int64_t first = 0, steps = 0, count; first < out.cells; first += count) {
        count = out.cells - first < TILE ? 1 : TILE;
        if (interrupted(&steps, a.rows * b.rows * count, poll)) return INTERRUPTED;
        for (int64_t r = 0; r < out.rows; r++) {
            const Term *start = terms + (r ? ends[r - 1] : 0), *end = terms + ends[r];
            if (count == TILE) sum_products(a, b, start, end, first, TILE, row_of(out, r, first));
            else sum_products(a, b, start, end, first, 1, row_of(out, r, first));
        }
    }
    return FINISHED;
}

Status multiply_cells(Cells a, Cells b, const int32_t *places, Cells out, Poll poll) {
    int64_t *ends = calloc(out.rows + 1, sizeof *ends);
    Term *terms = terms_by_row(a, b, places, ends, out.rows);
    Status status = !terms || !ends ? OUT_OF_MEMORY
                    : !a.cell_step  ? multiply_tiles(a, b, terms, ends, out, poll, 0, 1)
                    : !b.cell_step  ? multiply_tiles(a, b, terms, ends, out, poll, 1, 0)
                                    : multiply_tiles(a, b, terms, ends, out, poll, 1, 1);
    free(terms);
    free(ends);
    return status;
}

/* A term whose logarithm is this far below the largest does not change a sum of floats. */
#define NEGLIGIBLE_LOG (-60.0)

/* One pass finds each sum's largest term, and a second adds the others relative to it. */
Status multiply_log_cells(Cells a, Cells b, const int32_t *places, Cells out, Poll poll) {
    int64_t width = block_at(0, out.cells), steps = 0;
    double *shares = malloc((out.rows * width + 1) * sizeof *shares);
    Status status = shares ? FINISHED : OUT_OF_MEMORY;
    for (int64_t first = 0; first < out.cells && !status; first += CELL_BLOCK) {
        int64_t count = block_at(first, out.cells);
        for (int64_t r = 0; r < out.rows; r++) fill(row_of(out, r, first), count, -INFINITY);
        fill(shares, out.rows * width, 0);
        for (int pass = 0; pass < 2; pass++)
            for (int64_t pair = 0; pair < a.rows * b.rows && !status; pair++) {
                if (interrupted(&steps, count, poll)) status = INTERRUPTED;
                const double *left = row_of(a, pair / b.rows, first);
                const double *right = row_of(b, pair % b.rows, first);
                double *largest = row_of(out, places[pair], first);
                double *share = shares + places[pair] * width;
                for (int64_t c = 0; c < count; c++) {
                    double term = left[c * a.cell_step] + right[c * b.cell_step];
                    if (!pass) largest[c] = term > largest[c] ? term : largest[c];
                    else if (term == largest[c]) share[c] += 1;
                    else if (term - largest[c] > NEGLIGIBLE_LOG) share[c] += exp(term - largest[c]);
                }
            }
        for (int64_t r = 0; r < out.rows; r++)
            for (int64_t c = 0; c < count; c++) {
                double share = shares[r * width + c];
                if (share > 1) row_of(out, r, first)[c] += log(share);
            }
    }
    free(shares);
    return status;
}

void total_cells(Cells masses, const bool *chosen, double *out) {
    for (int64_t first = 0; first < masses.cells; first += CELL_BLOCK) {
        int64_t count = block_at(first, masses.cells);
        double *sums = out + first;
        sum_rows(masses, chosen, first, count, sums);
        for (int64_t c = 0; c < count; c++) sums[c] = sums[c] > 1 ? 1 : sums[c];
    }
}

void scale_cells(Cells masses, double least, bool *is_small) {
    double sums[CELL_BLOCK];
    for (int64_t first = 0; first < masses.cells; first += CELL_BLOCK) {
        int64_t count = block_at(first, masses.cells);
        sum_rows(masses, NULL, first, count, sums);
        for (int64_t c = 0; c < count; c++) is_small[first + c] = sums[c] < least;
        for (int64_t c = 0; c < count; c++) sums[c] = sums[c] < least ? 1 : sums[c];
        divide_rows(masses, first, count, sums);
    }
}

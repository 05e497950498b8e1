/* Arithmetic on the masses of many mass functions at once. One alone is a single cell. */
#ifndef RANDSET_CELLS_H
#define RANDSET_CELLS_H

#include "subsets.h"

/* The mass of set `row` in `cell` is at[row * row_step + cell * cell_step]. Unless a function
 * says otherwise, `cell_step` is one. */
typedef struct {
    int64_t rows, cells, row_step, cell_step;
    double *at;
} Cells;

/* Cells are worked on this many at a time, so that every pass but the first stays in the cache. */
enum { CELL_BLOCK = 512 };

static inline int64_t block_at(int64_t first, int64_t cells) {
    return cells - first < CELL_BLOCK ? cells - first : CELL_BLOCK;
}

static inline double *row_of(Cells cells, int64_t row, int64_t first) {
    return cells.at + row * cells.row_step + first * cells.cell_step;
}

/* Copy `given`, of any steps, and scale each cell to sum to one. Returns the first cell with a
 * mass below -`rounding` or with a sum outside [least, most], or -1 if there is none. */
int64_t read_cells(Cells given, Cells out, double least, double most, double rounding);

/* Row places[i * b.rows + j] of `out` sums the products of row i of `a` and row j of `b`. The
 * `cell_step` of one of them may be zero. */
Status multiply_cells(Cells a, Cells b, const int32_t *places, Cells out, Poll poll);
Status multiply_log_cells(Cells a, Cells b, const int32_t *places, Cells out, Poll poll);

/* The sum of the chosen rows in each cell, up to one. */
void total_cells(Cells masses, const bool *chosen, double *out);

/* Scale each cell to sum to one, in place. One whose sum is below `least` is only marked. */
void scale_cells(Cells masses, double least, bool *is_small);

/* The proportional conflict redistribution rules. Source s has the rows from starts[s] up to
 * starts[s + 1] of `bits` and `masses`, and row r is the set of row places[r] of `gains`. Under
 * `multiply`, a set that several sources chose claims the product of its masses, not their sum. */
Status redistribute_conflict(const uint64_t *bits, int64_t words, Cells masses,
                             const int64_t *starts, int64_t sources, const int32_t *places,
                             bool multiply, Cells gains, Poll poll);

#endif

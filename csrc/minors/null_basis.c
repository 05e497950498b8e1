/* Gaussian elimination on the columns of [A | B], pivoting across both blocks. Solving A V = B
 * instead loses every digit when A is an explosive recursion. Zeros are skipped, so a narrow band
 * costs O(n^2 p), not O(n^3). */
#include <math.h>
#include <string.h>

#include "common/cpu.h"
#include "minors.h"

typedef int64_t __attribute__((may_alias)) Index;

static double largest_of(const double *values, int64_t count) {
    double largest = 0;
    for (int64_t i = 0; i < count; i++) largest = fabs(values[i]) > largest ? fabs(values[i]) : largest;
    return largest;
}

/* B's columns are scaled to the size of A, so that the pivots do not depend on units. */
static double assemble(const double *bands, int64_t width, int64_t below, const double *border,
                       int64_t n, int64_t p, double *matrix) {
    memset(matrix, 0, n * n * sizeof(double));
    for (int64_t band = 0; band < width; band++)
        for (int64_t row = 0; row < n; row++) {
            int64_t column = row + band - below;
            if (column >= 0 && column < n) matrix[column * n + row] = bands[band * n + row];
        }
    double log_factor = 0, size = largest_of(bands, width * n);
    for (int64_t k = 0; k < p; k++) {
        double ratio = largest_of(border + k * n, n) / size;
        for (int64_t row = 0; row < n; row++) matrix[(n + k) * n + row] = border[k * n + row] / ratio;
        log_factor += log(ratio);
    }
    return log_factor;
}

VECTORISED double null_basis(const double *bands, int64_t width, int64_t below,
                             const double *border, int64_t n, int64_t p, double *work,
                             double *basis) {
    double *matrix = work, *vector = work + (n + p) * n;
    Index *order = (Index *)(vector + n + p); /* pivot columns first, then those still free */
    double log_factor = assemble(bands, width, below, border, n, p, matrix);
    memset(basis, 0, n * p * sizeof(double));
    for (int64_t j = 0; j < n + p; j++) order[j] = j;

    for (int64_t row = 0; row < n; row++) {
        int64_t best = row;
        for (int64_t j = row + 1; j < n + p; j++)
            if (fabs(matrix[order[j] * n + row]) > fabs(matrix[order[best] * n + row])) best = j;
        int64_t chosen = order[best];
        order[best] = order[row];
        order[row] = chosen;
        const double *pivot = matrix + chosen * n;
        log_factor += log(fabs(pivot[row]));
        if (!isfinite(log_factor)) return -INFINITY;
        for (int64_t j = row + 1; j < n + p; j++) {
            double *column = matrix + order[j] * n;
            if (column[row] == 0) continue;
            double multiple = column[row] /= pivot[row]; /* kept for the way back */
            for (int64_t i = row + 1; i < n; i++) column[i] -= multiple * pivot[i];
        }
    }

    for (int64_t k = 0; k < p; k++) {
        memset(vector, 0, (n + p) * sizeof(double));
        vector[order[n + k]] = 1;
        /* Each known entry is pushed into the rows above it, along contiguous memory. */
        double *owed = basis + k * n;
        for (int64_t row = 0; row < n; row++) owed[row] = -matrix[order[n + k] * n + row];
        for (int64_t row = n - 1; row >= 0; row--) {
            const double *column = matrix + order[row] * n;
            double entry = vector[order[row]] = owed[row];
            for (int64_t i = 0; i < row; i++) owed[i] -= entry * column[i];
        }
        memcpy(owed, vector, n * sizeof(double));
    }
    return log_factor;
}

/* Small dense linear algebra, inlined so that the plane's fixed sizes unroll. */
#ifndef RANDSET_RULES_ALGEBRA_H
#define RANDSET_RULES_ALGEBRA_H

#include <math.h>

#include "common/vmath.h"

/* The lower triangle of the sum of weights[i] row_i row_i' over `chosen` (NULL: the first rows). */
INLINE void moments(const double *rows, int64_t width, const int64_t *chosen, int64_t count,
                    const double *weights, double *matrix) {
    for (int64_t j = 0; j < width * width; j++) matrix[j] = 0;
    for (int64_t k = 0; k < count; k++) {
        int64_t i = chosen ? chosen[k] : k;
        const double *row = rows + i * width;
        for (int64_t a = 0; a < width; a++)
            for (int64_t b = 0; b <= a; b++) matrix[a * width + b] += weights[i] * row[a] * row[b];
    }
}

/* Cholesky's factor in place, with reciprocals on the diagonal and a floor under each pivot. */
INLINE void factorise(double *matrix, int64_t size) {
    for (int64_t a = 0; a < size; a++) {
        double *row = matrix + a * size;
        for (int64_t b = 0; b < a; b++)
            row[b] = (row[b] - dot(row, matrix + b * size, b)) * matrix[b * size + b];
        double pivot = row[a] - dot(row, row, a),
               least = DOT_ERROR * row[a] + TINY_FACTOR * TINY_FACTOR;
        row[a] = 1 / sqrt(pivot > least ? pivot : least);
    }
}

INLINE void forward(const double *factor, int64_t size, const double *given, double *out) {
    for (int64_t a = 0; a < size; a++)
        out[a] = (given[a] - dot(factor + a * size, out, a)) * factor[a * size + a];
}

/* Solve matrix x = given, destroying the matrix; returns given . x. A slight ridge lets a
 * singular but consistent system be solved like any other. */
INLINE double solve(double *matrix, int64_t size, const double *given, double *x) {
    double trace = 0;
    for (int64_t a = 0; a < size; a++) trace += matrix[a * size + a];
    for (int64_t a = 0; a < size; a++) matrix[a * size + a] += SUM_ERROR * trace;
    factorise(matrix, size);
    forward(matrix, size, given, x);
    double product = dot(x, x, size);
    for (int64_t a = size - 1; a >= 0; a--) {
        x[a] *= matrix[a * size + a];
        for (int64_t b = 0; b < a; b++) x[b] -= matrix[a * size + b] * x[a];
    }
    return product;
}

/* Pivoted Gram-Schmidt, which destroys `rows`. Writes each row's coordinates in their span, all
 * within [-1, 1], as a (count, rank) array, and the rows that span it. Returns the rank. */
INLINE int64_t span(double *rows, int64_t count, int64_t width, double tolerance,
                    double *coordinates, int64_t *pivots) {
    int64_t rank = 0;
    for (; rank < width && rank < count; rank++) {
        double longest = 0;
        int64_t pivot = 0;
        for (int64_t i = 0; i < count; i++) {
            double length = dot(rows + i * width, rows + i * width, width);
            if (length > longest) longest = length, pivot = i;
        }
        if (longest <= tolerance * tolerance) break;
        double *axis = rows + pivot * width, inverse = 1 / longest;
        for (int64_t i = 0; i < count; i++) {
            if (i == pivot) continue;
            double along = coordinates[i * width + rank] =
                dot(rows + i * width, axis, width) * inverse;
            for (int64_t j = 0; j < width; j++) rows[i * width + j] -= along * axis[j];
        }
        for (int64_t j = 0; j < width; j++) axis[j] = 0;
        coordinates[pivot * width + rank] = 1;
        pivots[rank] = pivot;
    }
    for (int64_t i = 1; i < count && rank < width; i++)
        for (int64_t j = 0; j < rank; j++) coordinates[i * rank + j] = coordinates[i * width + j];
    return rank;
}

#endif

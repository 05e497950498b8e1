#include <math.h>
#include <string.h>

#include "common/vmath.h"
#include "minors.h"

typedef struct {
    double angle, x, y;
} Arrow;

int64_t minors_workspace(int64_t n, int64_t p) { return n * (p * (p + 1) / 2 + p + 6); }

/* Orthonormal columns with the same span. Every minor shrinks by the factor whose log is returned,
 * so what follows can neither overflow nor depend on the parameters' units. */
static double orthonormalise(const double *columns, int64_t n, int64_t p, double *out) {
    double log_factor = 0;
    for (int64_t k = 0; k < p; k++) {
        const double *given = columns + k * n;
        double *column = out + k * n, largest = 0;
#pragma omp simd reduction(max : largest)
        for (int64_t i = 0; i < n; i++)
            largest = fabs(given[i]) > largest ? fabs(given[i]) : largest;
        for (int64_t i = 0; i < n; i++) column[i] = given[i] / largest;
        for (int64_t j = 0; j < k; j++) {
            double along = long_dot(column, out + j * n, n);
            for (int64_t i = 0; i < n; i++) column[i] -= along * out[j * n + i];
        }
        double length = sqrt(long_dot(column, column, n));
        if (!(length > SUM_ERROR)) return -INFINITY; /* NaN and infinity end here too */
        for (int64_t i = 0; i < n; i++) column[i] *= 1 / length;
        log_factor += log(largest) + log(length);
    }
    return log_factor;
}

/* A merge sort, because the rows of sorted data arrive in a few long runs. */
static void sort_by_angle(Arrow *arrows, int64_t n, Arrow *spare) {
    if (n <= 8) {
        for (int64_t i = 1, j; i < n; i++) {
            Arrow next = arrows[i];
            for (j = i; j > 0 && arrows[j - 1].angle > next.angle; j--) arrows[j] = arrows[j - 1];
            arrows[j] = next;
        }
        return;
    }
    int64_t half = n / 2, left = 0, right = half, done = 0;
    sort_by_angle(arrows, half, spare);
    sort_by_angle(arrows + half, n - half, spare);
    if (arrows[half - 1].angle <= arrows[half].angle) return;
    memcpy(spare, arrows, half * sizeof(Arrow));
    while (left < half && right < n)
        arrows[done++] = spare[left].angle <= arrows[right].angle ? spare[left++] : arrows[right++];
    while (left < half) arrows[done++] = spare[left++];
}

/* Turned into the upper half-plane and sorted by angle, all pairs' determinants have one sign. */
static double pair_sum(const double *x, const double *y, int64_t n, double *work) {
    Arrow *arrows = (Arrow *)work;
    int64_t count = 0;
    for (int64_t i = 0; i < n; i++) {
        double sign = y[i] < 0 ? -1 : 1, size = fabs(x[i]) + fabs(y[i]);
        if (size > 0) arrows[count++] = (Arrow){-sign * x[i] / size, sign * x[i], sign * y[i]};
    }
    sort_by_angle(arrows, count, arrows + n);
    double sum = 0, before_x = 0, before_y = 0;
    for (int64_t i = 0; i < count; i++) {
        sum += before_x * arrows[i].y - before_y * arrows[i].x;
        before_x += arrows[i].x;
        before_y += arrows[i].y;
    }
    return fabs(sum);
}

/* Tuples are grouped by their first row, which is eliminated from the rows after it. */
static double exact_sum(const double *columns, int64_t n, int64_t p, double *work) {
    double sum = 0;
    if (p == 1) {
        for (int64_t i = 0; i < n; i++) sum += fabs(columns[i]);
        return sum;
    }
    if (p == 2) return pair_sum(columns, columns + n, n, work);
    for (int64_t first = 0; first + p <= n; first++) {
        const double *lead = columns + first;
        for (int64_t k = 1; k < p; k++)
            if (fabs(columns[k * n + first]) > fabs(*lead)) lead = columns + k * n + first;
        if (*lead == 0) continue;
        int64_t rest = n - first - 1;
        double *reduced = work;
        for (const double *column = columns + first; column < columns + p * n; column += n) {
            if (column == lead) continue;
            double ratio = *column / *lead;
            for (int64_t i = 0; i < rest; i++) reduced[i] = column[i + 1] - ratio * lead[i + 1];
            reduced += rest;
        }
        sum += fabs(*lead) * exact_sum(work, rest, p - 1, reduced);
    }
    return sum;
}

double log_minor_sum(const double *columns, int64_t n, int64_t p, double *work) {
    double log_factor = orthonormalise(columns, n, p, work);
    return isinf(log_factor) ? log_factor : log_factor + log(exact_sum(work, n, p, work + n * p));
}

/* Each row's length, and their total. */
INLINE double lengths_of(const double *rows, int64_t n, int64_t p, double *lengths) {
    memset(lengths, 0, n * sizeof(double));
    for (int64_t k = 0; k < p; k++)
        for (int64_t i = 0; i < n; i++) lengths[i] += rows[k * n + i] * rows[k * n + i];
    double total = 0;
#pragma omp simd reduction(+ : total)
    for (int64_t i = 0; i < n; i++) total += lengths[i] = sqrt(lengths[i]);
    return total;
}

/* One step towards coordinates in which the rows' lengths, not their squares, are spread evenly
 * over all directions (Lewis's position). A few long rows then no longer flatten the others. */
static double even_out(double *rows, int64_t n, int64_t p, double *roots) {
    lengths_of(rows, n, p, roots);
    for (int64_t i = 0; i < n; i++) roots[i] = sqrt(roots[i]) + TINY_FACTOR;
    for (int64_t k = 0; k < p; k++)
        for (int64_t i = 0; i < n; i++) rows[k * n + i] /= roots[i];
    double log_factor = orthonormalise(rows, n, p, rows);
    for (int64_t k = 0; k < p; k++)
        for (int64_t i = 0; i < n; i++) rows[k * n + i] *= roots[i];
    return log_factor;
}

/* A determinant is the product of each row's distance from the span of the rows before it. Drawing
 * each row in proportion to that distance leaves the product of the distances' totals as the
 * importance weight, which varies little and is never zero. */
static double one_estimate(double *rows, int64_t n, int64_t p, const double *uniforms,
                           double *distance, double *along) {
    double log_estimate = 0;
    for (int64_t stage = 0;; stage++) {
        double total = lengths_of(rows, n, p, distance);
        log_estimate += log(total / (stage + 1));
        if (stage == p - 1) return log_estimate;

        int64_t chosen = 0;
        double left = uniforms[stage] * total;
        for (int64_t i = 0; i < n && left >= 0; left -= distance[i++])
            if (distance[i] > 0) chosen = i;
        memset(along, 0, n * sizeof(double));
        for (int64_t k = 0; k < p; k++) {
            double part = rows[k * n + chosen] / (distance[chosen] * distance[chosen]);
            for (int64_t i = 0; i < n; i++) along[i] += part * rows[k * n + i];
        }
        for (int64_t k = 0; k < p; k++) {
            double part = rows[k * n + chosen];
            for (int64_t i = 0; i < n; i++) rows[k * n + i] -= part * along[i];
        }
    }
}

void log_minor_estimates(const double *columns, int64_t n, int64_t p, const double *uniforms,
                         int64_t repeats, double *work, double *out) {
    double log_factor = orthonormalise(columns, n, p, work);
    double *rows = work + n * p, *distance = rows + n * p;
    for (int step = 0; step < 3 && !isinf(log_factor); step++)
        log_factor += even_out(work, n, p, distance);
    for (int64_t repeat = 0; repeat < repeats; repeat++) {
        out[repeat] = log_factor;
        if (isinf(log_factor)) continue;
        memcpy(rows, work, n * p * sizeof(double));
        out[repeat] += one_estimate(rows, n, p, uniforms + repeat * p, distance, distance + n);
    }
}

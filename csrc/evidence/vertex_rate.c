#include "evidence/vertex_rate.h"

#include <numpy/random/distributions.h>
#include <stdlib.h>

#include "common/vmath.h"

/* A unit row that is nearer than this to a span lies in it. */
#define IN_SPAN 1e-9
/* Evening out stops at an axis this near the mean length, or with this share of the mean rate. */
#define EVEN_ENOUGH 0.8
#define LEAST_SHARE 1e-10
#define MAX_ROUNDS 12

typedef struct {
    int64_t dim, cells, rows;
    /* dim × (rows + 1). The last column is the direction. */
    double *table, *rest;
    double *rates, *loose, *shares, *steps; /* per row */
    double *axis;
    int64_t *tight, rank;
    bitgen_t *rng;
} Work;

static double *line(const Work *work, double *matrix, int64_t k) {
    return matrix + k * (work->rows + 1);
}

static double sum(const double *values, int64_t count) {
    double total = 0;
#pragma omp simd reduction(+ : total)
    for (int64_t j = 0; j < count; j++) total += values[j];
    return total;
}

/* A row, in proportion to the shares, whose total is positive. */
static int64_t pick(const Work *work, double total) {
    double left = total * random_standard_uniform(work->rng);
    int64_t found = 0;
    for (int64_t j = 0; j < work->rows && left >= 0; j++)
        if (work->shares[j] > 0) found = j, left -= work->shares[j];
    return found;
}

static void change_loose(Work *work, int64_t row, double change) {
    work->loose[row % work->cells] += change;
    work->loose[row % work->cells + work->cells] += change;
}

static void find_lengths(const Work *work, double *matrix, double *restrict lengths) {
    for (int64_t j = 0; j < work->rows; j++) lengths[j] = 0;
    for (int64_t k = 0; k < work->dim; k++) {
        const double *restrict values = line(work, matrix, k);
        for (int64_t j = 0; j < work->rows; j++) lengths[j] += values[j] * values[j];
    }
    for (int64_t j = 0; j < work->rows; j++) lengths[j] = sqrt(lengths[j]);
}

/* An exact value's two rows are one, which may face either way. */
static void load(Work *work, const RatedRows *rows, int64_t point) {
    const int64_t count = work->rows;
    for (int64_t k = 0; k < work->dim; k++) {
        double *values = line(work, work->table, k);
        memcpy(values, rows->normals + (point * work->dim + k) * count, count * sizeof(double));
        values[count] = rows->lean[k] + random_standard_normal(work->rng);
    }
    memcpy(work->rates, rows->rates + point * count, count * sizeof(double));
    for (int64_t i = 0; i < work->cells; i++) {
        work->loose[i] = work->loose[work->cells + i] = rows->counts[i];
        if (rows->exact[i]) work->rates[work->cells + i] = 0;
    }
}

/* Rows of length one, whose rates take up their lengths. */
static void normalise(Work *work) {
    double *restrict factors = work->steps;
    find_lengths(work, work->table, factors);
    for (int64_t j = 0; j < work->rows; j++) {
        work->rates[j] *= factors[j];
        factors[j] = 1 / larger(factors[j], 1e-300);
    }
    for (int64_t k = 0; k < work->dim; k++) {
        double *restrict values = line(work, work->table, k);
        for (int64_t j = 0; j < work->rows; j++) values[j] *= factors[j];
    }
}

/* Exact values' rates are in a unit of their own. Make them as large in all as the others, and
 * return the logarithm of the factor. */
static double match_exact_rates(Work *work, const uint8_t *exact) {
    double totals[2] = {0, 0};
    for (int64_t i = 0; i < work->cells; i++)
        totals[exact[i] != 0] += work->loose[i] * (work->rates[i] + work->rates[work->cells + i]);
    const double factor = totals[0] / totals[1];
    if (!(factor > 0 && factor < INFINITY)) return 0;
    for (int64_t i = 0; i < work->cells; i++) work->rates[i] *= exact[i] ? factor : 1;
    return log(factor);
}

/* Change coordinates until the rows' rates are spread about evenly over all directions, so that no
 * order of choosing them is favoured. Each round is Gram-Schmidt on the coordinates, under the
 * rates. Returns the logarithm of the factor by which determinants have shrunk. */
static double even_out(Work *work) {
    const int64_t count = work->rows;
    double log_factor = 0, *restrict weighted = work->shares;
    for (int round = 0; round < MAX_ROUNDS && work->dim > 1; round++) {
        const double total = long_dot(work->rates, work->loose, count) / work->dim;
        double least = INFINITY;
        if (!(total > 0 && total < INFINITY)) break;
        for (int64_t k = 0; k < work->dim; k++) {
            double *restrict own = line(work, work->table, k);
            for (int64_t j = 0; j < count; j++)
                weighted[j] = work->rates[j] * work->loose[j] * own[j];
            /* The floor keeps rounding error from being stretched into a direction of its own. */
            const double square = larger(long_dot(weighted, own, count), LEAST_SHARE * total);
            for (int64_t i = k + 1; i < work->dim; i++) {
                double *restrict values = line(work, work->table, i);
                const double part = long_dot(weighted, values, count) / square;
                for (int64_t j = 0; j <= count; j++) values[j] -= part * own[j];
            }
            const double size = sqrt(square / total);
            for (int64_t j = 0; j <= count; j++) own[j] *= 1 / size;
            log_factor += log(size), least = smaller(least, size);
        }
        normalise(work);
        if (least > EVEN_ENOUGH || least < 2 * sqrt(LEAST_SHARE)) break;
    }
    return log_factor;
}

/* Take a row's direction out of every row's rest. */
static void project_out(Work *work, int64_t row, double length) {
    double *restrict overlaps = work->shares;
    for (int64_t j = 0; j < work->rows; j++) overlaps[j] = 0;
    for (int64_t k = 0; k < work->dim; k++) {
        const double *restrict values = line(work, work->rest, k);
        const double part = work->axis[k] = values[row] / length;
        for (int64_t j = 0; j < work->rows; j++) overlaps[j] += part * values[j];
    }
    for (int64_t k = 0; k < work->dim; k++) {
        double *restrict values = line(work, work->rest, k);
        const double part = work->axis[k];
        for (int64_t j = 0; j < work->rows; j++) values[j] -= part * overlaps[j];
    }
}

/* Choose rows one by one, each in proportion to its rate and to its length outside the span of the
 * earlier ones. Those lengths multiply to the determinant, which leaves the product of the totals.
 * Exact values go first, since their limit keeps only the tuples with most of them. */
static double choose_rows(Work *work, const uint8_t *exact) {
    double log_sum = 0, *restrict shares = work->shares, *restrict lengths = work->steps;
    memcpy(work->rest, work->table, work->dim * (work->rows + 1) * sizeof(double));
    work->rank = 0;
    for (int64_t k = 0; k < work->dim; k++) {
        find_lengths(work, work->rest, lengths);
        for (int64_t j = 0; j < work->rows; j++)
            shares[j] = lengths[j] > IN_SPAN ? work->rates[j] * work->loose[j] * lengths[j] : 0;
        int is_exact = 0;
        for (int64_t i = 0; work->rank == k && i < work->cells; i++)
            is_exact |= exact[i] && shares[i] > 0;
        for (int64_t i = 0; is_exact && i < work->cells; i++)
            if (!exact[i]) shares[i] = shares[work->cells + i] = 0;
        work->rank += is_exact;
        const double total = sum(shares, work->rows);
        if (!(total > 0 && total < INFINITY)) return -INFINITY;
        /* Each tuple is reached in every order of its exact rows, and of its others. */
        log_sum += log(total / (is_exact ? k + 1 : k + 1 - work->rank));
        const int64_t row = work->tight[k] = pick(work, total);
        change_loose(work, row, -1);
        if (k + 1 < work->dim) project_out(work, row, lengths[row]);
    }
    return log_sum;
}

/* Write every row, and the direction, in the basis that has `row` in place k. */
static void pivot(Work *work, int64_t k, int64_t row) {
    double *restrict own = line(work, work->table, k);
    const double inverse = 1 / own[row];
    for (int64_t j = 0; j <= work->rows; j++) own[j] *= inverse;
    for (int64_t i = 0; i < work->dim; i++) {
        if (i == k) continue;
        double *restrict values = line(work, work->table, i);
        const double part = values[row];
        for (int64_t j = 0; j <= work->rows; j++) values[j] -= part * own[j];
    }
}

static void use_chosen_basis(Work *work) {
    for (int64_t k = 0; k < work->dim; k++) {
        const int64_t row = work->tight[k];
        double *own = line(work, work->table, k), *best = own;
        for (int64_t i = k + 1; i < work->dim; i++)
            if (fabs(line(work, work->table, i)[row]) > fabs(best[row]))
                best = line(work, work->table, i);
        for (int64_t j = 0; best != own && j <= work->rows; j++) {
            const double held = own[j];
            own[j] = best[j], best[j] = held;
        }
        pivot(work, k, row);
    }
}

/* The direction is in the cone if its weights on the tight rows are all positive. They are made so
 * one at a time: place k's row is drawn again, among those that keep the earlier weights positive
 * and make its own so. The shares of such rows multiply to an estimate of the chance. */
static double enter_cone(Work *work, int is_symmetric) {
    const int64_t count = work->rows, first = work->rank;
    double *restrict shares = work->shares, *restrict steps = work->steps;
    if (first == work->dim) return 0;
    use_chosen_basis(work);
    /* A direction that is as likely as its opposite settles the first weight. */
    const double sign = is_symmetric && line(work, work->table, first)[count] < 0 ? -1 : 1;
    for (int64_t k = 0; k < work->dim; k++) line(work, work->table, k)[count] *= sign;
    double log_chance = is_symmetric ? -LN2 : 0;
    for (int64_t k = first + is_symmetric; k < work->dim; k++) {
        const double *restrict own = line(work, work->table, k);
        change_loose(work, work->tight[k], 1);
        for (int64_t j = 0; j < count; j++) {
            const double size = fabs(own[j]);
            shares[j] = size > IN_SPAN ? work->rates[j] * work->loose[j] * size : 0;
            steps[j] = own[count] / (size > IN_SPAN ? own[j] : 1);
        }
        for (int64_t i = first; i < k; i++) {
            const double *restrict values = line(work, work->table, i), weight = values[count];
            for (int64_t j = 0; j < count; j++)
                shares[j] = weight >= values[j] * steps[j] ? shares[j] : 0;
        }
        const double before = sum(shares, count);
        for (int64_t j = 0; j < count; j++) shares[j] = steps[j] > 0 ? shares[j] : 0;
        const double after = sum(shares, count);
        if (!(after > 0 && before < INFINITY)) return -INFINITY;
        log_chance += log(after / before);
        const int64_t row = work->tight[k] = pick(work, after);
        change_loose(work, row, -1);
        if (k + 1 < work->dim) pivot(work, k, row);
    }
    return log_chance;
}

int64_t log_vertex_rates(const RatedRows *rows, bitgen_t *rng, double *logs) {
    const int64_t dim = rows->dim, count = 2 * rows->cells;
    Work work = {.dim = dim, .cells = rows->cells, .rows = count, .rng = rng};
    work.table = malloc((2 * dim * (count + 1) + 4 * count + dim) * sizeof(double));
    work.tight = malloc(dim * sizeof(int64_t));
    const int is_symmetric = dot(rows->lean, rows->lean, dim) == 0;
    int64_t rank = work.table && work.tight ? 0 : OUT_OF_MEMORY;
    for (int64_t point = 0; rank >= 0 && point < rows->points; point++) {
        work.rest = work.table + dim * (count + 1), work.rates = work.rest + dim * (count + 1);
        work.loose = work.rates + count, work.shares = work.loose + count;
        work.steps = work.shares + count, work.axis = work.steps + count;
        load(&work, rows, point);
        normalise(&work);
        const double log_match = match_exact_rates(&work, rows->exact);
        logs[point] = even_out(&work);
        logs[point] += choose_rows(&work, rows->exact);
        logs[point] -= work.rank * log_match;
        if (logs[point] > -INFINITY) logs[point] += enter_cone(&work, is_symmetric);
        rank = work.rank > rank ? work.rank : rank;
    }
    free(work.table), free(work.tight);
    return rank;
}

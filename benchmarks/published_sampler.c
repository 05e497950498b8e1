/* The baseline for interval-censored data: Algorithm 1 of Cui, Hannig and Kosorok, compiled.
 * Each U is redrawn between those that it must follow and precede, which are found by a look at
 * every observation. Then the sorted values are replaced by fresh order statistics. */
#include <math.h>
#include <stdlib.h>

static int by_value(const void *a, const void *b) {
    const double x = **(double *const *)a, y = **(double *const *)b;
    return (x > y) - (x < y);
}

/* `u` starts in the order of the observations. `out` gets a row of it for each sweep. */
void sweep(long n, const double *left, const double *right, double *u, long sweeps, double *out) {
    double **sorted = malloc(n * sizeof *sorted);
    for (long i = 0; i < n; i++) sorted[i] = u + i;
    for (long s = 0; s < sweeps; s++) {
        for (long i = 0; i < n; i++) {
            double low = 0, high = 1;
#pragma omp simd reduction(max : low) reduction(min : high)
            for (long j = 0; j < n; j++) {
                const double value = u[j];
                low = fmax(low, right[j] <= left[i] ? value : 0);
                high = fmin(high, left[j] >= right[i] ? value : 1);
            }
            u[i] = low + (high - low) * drand48();
        }
        qsort(sorted, n, sizeof *sorted, by_value);
        double total = 0;
        for (long i = 0; i < n; i++) *sorted[i] = total -= log(1 - drand48());
        total -= log(1 - drand48());
        for (long i = 0; i < n; i++) out[s * n + i] = u[i] /= total;
    }
    free(sorted);
}

/* Independent curves from their seeds, several side by side in the lanes of a vector. */
#include <stdlib.h>

#include "curves/curves.h"
#include "curves/stream.h"

#define TILE 128

typedef double Lanes[LANES];

/* Marsaglia and Tsang's method, for a shape of at least one, on Marsaglia's polar normal. */
static double gamma_variate(Stream *stream, double shape) {
    const double d = shape - 1.0 / 3, c = 1 / sqrt(9 * d);
    for (;;) {
        const double x = 2 * uniform(stream) - 1, y = 2 * uniform(stream) - 1, r = x * x + y * y;
        if (r >= 1) continue;
        const double z = x * sqrt(-2 * vlog(r) / r), e = c * z, u = uniform(stream);
        if (e <= -1) continue;
        const double excess = e * (3 + e * (3 + e)); /* (1 + e)³ - 1 */
        if (u < 1 - 0.0331 * z * z * z * z || log(u) < z * z / 2 + d * (3 * log1p(e) - excess))
            return d + d * excess;
    }
}

static void grow(HazardTree tree, const uint64_t *seeds, int64_t used, Lanes *hazards) {
    uint64_t a[LANES], b[LANES], c[LANES];
    Stream for_ties[LANES];
    for (int k = 0; k < LANES; k++) {
        const uint64_t seed = seeds[k < used ? k : 0];
        const Stream stream = seeded(seed);
        a[k] = stream.a, b[k] = stream.b, c[k] = stream.c;
        for_ties[k] = seeded(~seed);
        hazards[0][k] = 0;
    }
    /* Three short loops over a tile keep the processor busier than one long one would. */
    for (int64_t first = 1; first < tree.nodes; first += TILE) {
        const int64_t stop = first + TILE < tree.nodes ? first + TILE : tree.nodes;
        for (int64_t node = first; node < stop; node++) {
#pragma omp simd
            for (int k = 0; k < LANES; k++)
                hazards[node][k] = next_uniform(a + k, b + k, c + k, node);
        }
        double *logs = (double *)(hazards + first);
#pragma omp simd
        for (int64_t i = 0; i < (stop - first) * LANES; i++) logs[i] = vlog(logs[i]);
        for (int64_t node = first; node < stop; node++) {
            const double failures = tree.failures[node], at_risk = tree.at_risk[node];
            const double *parent = hazards[tree.parents[node]], scale = 1 / at_risk;
            double *own = hazards[node];
            if (failures == 1) {
#pragma omp simd
                for (int k = 0; k < LANES; k++) own[k] = parent[k] - scale * own[k];
                continue;
            }
            for (int k = 0; k < LANES; k++) {
                const double ended = gamma_variate(for_ties + k, failures);
                const double left = gamma_variate(for_ties + k, at_risk - failures + 1);
                own[k] = parent[k] + log1p(ended / left);
            }
        }
    }
}

INLINE void write_heights(const double *hazards, int mirrored, int64_t used, double *out) {
    Lanes heights;
    if (mirrored) {
#pragma omp simd
        for (int k = 0; k < LANES; k++) heights[k] = vexp(-hazards[k]);
    } else {
#pragma omp simd
        for (int k = 0; k < LANES; k++) heights[k] = vexp_complement(hazards[k]);
    }
    if (used == LANES) memcpy(out, heights, sizeof heights);
    else memcpy(out, heights, used * sizeof(double));
}

Status hazard_heights(HazardTree tree, const uint64_t *seeds, int64_t draws, int mirrored,
                      Wanted floor, Wanted ceiling) {
    Lanes *hazards = malloc(tree.nodes * sizeof(Lanes));
    if (!hazards) return OUT_OF_MEMORY;
    for (int64_t first = 0; first < draws; first += LANES) {
        const int64_t used = draws - first < LANES ? draws - first : LANES;
        grow(tree, seeds + first, used, hazards);
        for (int64_t i = 0; i < floor.count; i++)
            write_heights(hazards[floor.rows[i]], mirrored, used,
                          floor.heights + i * draws + first);
        Lanes least;
        for (int k = 0; k < LANES; k++) least[k] = INFINITY;
        for (int64_t i = ceiling.count - 1, node = tree.nodes; i >= 0; i--) {
            while (node > ceiling.rows[i]) {
                const double *own = hazards[--node];
#pragma omp simd
                for (int k = 0; k < LANES; k++) least[k] = smaller(least[k], own[k]);
            }
            write_heights(least, mirrored, used, ceiling.heights + i * draws + first);
        }
    }
    free(hazards);
    return FINISHED;
}

/* The vertex of Dempster's set that makes one probability smallest is a spanning tree rooted at
 * that category. The vertex, the tree and the other bounds given them all have explicit laws. */
#include <stdlib.h>
#include <string.h>

#include "counts/ratios.h"
#include "numpy/random/distributions.h"

static int64_t first_above(const double *cumulative, int64_t size, double value) {
    int64_t low = 0, high = size - 1;
    while (low < high) {
        int64_t middle = (low + high) / 2;
        if (cumulative[middle] > value) high = middle;
        else low = middle + 1;
    }
    return low;
}

/* K - 2 labels from a Polya urn whose first weights add up to `cumulative`, then the root. */
static void draw_code(const double *cumulative, int64_t size, int64_t root, bitgen_t *rng,
                      int64_t *code) {
    const double total = cumulative[size - 1];
    for (int64_t drawn = 0; drawn < size - 2; drawn++) {
        double ball = next_double(rng) * (total + drawn) - drawn;
        code[drawn] =
            ball < 0 ? code[(int64_t)ceil(-ball) - 1] : first_above(cumulative, size, ball);
    }
    code[size - 2] = root;
}

/* Each label adopts the smallest childless node that is left. Uses up `children`. */
static void decode(const int64_t *code, int64_t size, int64_t root, int64_t *children,
                   int64_t *parent) {
    int64_t scanned = -1, leaf = ROOT;
    for (int64_t step = 0; step < size - 1; step++) {
        if (leaf == ROOT) {
            do scanned++;
            while (children[scanned]);
            leaf = scanned;
        }
        int64_t label = code[step];
        parent[leaf] = label;
        leaf = --children[label] == 0 && label < scanned ? label : ROOT;
    }
    parent[root] = ROOT;
}

Status ratios_draw(RatioSets sets, const double *counts, bitgen_t *rng) {
    const int64_t size = sets.size;
    double *cumulative = malloc(size * (sizeof(double) + 2 * sizeof(int64_t)));
    if (!cumulative) return OUT_OF_MEMORY;
    int64_t *code = (int64_t *)(cumulative + size), *children = code + size, root = 0;
    for (int64_t k = 1; k < size; k++) root = counts[k] > counts[root] ? k : root;
    for (int64_t k = 0; k < size; k++)
        cumulative[k] = (k ? cumulative[k - 1] : 0) + counts[k] + (k == root);

    for (int64_t i = 0; i < sets.count; i++) {
        double *origin = sets.origins + i * size, *scale = sets.scales + i * size, total = 0;
        for (int64_t k = 0; k < size; k++)
            total += origin[k] = random_standard_gamma(rng, counts[k] + (k != root));
        draw_code(cumulative, size, root, rng, code);
        memset(children, 0, size * sizeof(int64_t));
        for (int64_t step = 0; step < size - 1; step++) children[code[step]]++;
        for (int64_t k = 0; k < size; k++) {
            origin[k] /= total;
            scale[k] = random_standard_gamma(rng, counts[k] + children[k]);
        }
        decode(code, size, root, children, sets.parents + i * size);
        sets.seeds[i] = (int64_t)(rng->next_uint64(rng->state) >> 1);
    }
    free(cumulative);
    return 0;
}

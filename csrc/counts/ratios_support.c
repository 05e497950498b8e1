/* Linear programs on Dempster's sets, by moving from tree to tree.
 *
 * An edge of the polytope cuts the tree in two and scales one part, until another bound is tight.
 * That costs O(K^2) at worst, where a pivot on the dense K^2 x K tableau costs O(K^3). Objectives
 * that are linear in p or in log p are both monotone along such an edge.
 */
#include <math.h>
#include <stdlib.h>

#include "common/tolerances.h"
#include "counts/ratios.h"

#define STEPS_PER_NODE 1000

typedef struct {
    int64_t size, root;
    double *excess;
    double *growth;        /* the vertex is proportional to origin (1 + growth); zero at the root */
    double *slope, *terms; /* per subtree: the objective's rate as it grows, and the rate's scale */
    int64_t *parent;
    int64_t *capped; /* whether a node is at its upper bound beside its parent, or its lower */
    int64_t *moving; /* whether it is in the subtree that is being scaled */
    int64_t *fixed;  /* a list of those that are not */
} Tree;

static double gain(const Tree *tree, const double *origin, const double *d, int in_logs) {
    double sum = 0, at_origin = 0, total = 0;
    for (int64_t k = 0; k < tree->size; k++) at_origin += origin[k] * (d[k] - d[tree->root]);
    for (int64_t k = 0; k < tree->size; k++) {
        if (in_logs) sum += d[k] * log1p(tree->growth[k]);
        else sum += (d[k] - d[tree->root] - at_origin) * origin[k] * tree->growth[k];
        total += origin[k] * (1 + tree->growth[k]);
    }
    return in_logs ? sum : sum / total;
}

/* The node whose subtree gains most by leaving its parent, or ROOT at the optimum. */
static int64_t best_cut(Tree *tree, const double *origin, const double *d, int in_logs) {
    const int64_t size = tree->size, root = tree->root;
    double mean = 0, total = 0, steepest = 0;
    for (int64_t k = 0; k < size; k++) {
        double p = origin[k] * (1 + tree->growth[k]);
        mean += p * (d[k] - d[root]);
        total += p;
        tree->slope[k] = tree->terms[k] = 0;
    }
    mean /= total;
    for (int64_t k = 0; k < size; k++) {
        double p = origin[k] * (1 + tree->growth[k]);
        double rate = in_logs ? d[k] : (d[k] - d[root] - mean) * p;
        double term = in_logs ? fabs(rate) : (fabs(d[k] - d[root]) + fabs(mean)) * p;
        for (int64_t node = k; term != 0 && node != root; node = tree->parent[node]) {
            tree->slope[node] += rate;
            tree->terms[node] += term;
        }
    }
    int64_t best = ROOT;
    for (int64_t k = 0; k < size; k++) {
        double slope = tree->capped[k] ? -tree->slope[k] : tree->slope[k];
        if (slope > steepest && slope > CANCELLATION * tree->terms[k]) steepest = slope, best = k;
    }
    return best;
}

/* Turn over the path from `node` up to `top`, and hang the subtree from `onto`. */
static void rehang(Tree *tree, int64_t top, int64_t node, int64_t onto, int64_t capped) {
    for (;;) {
        int64_t next = tree->parent[node], next_capped = !tree->capped[node];
        tree->parent[node] = onto;
        tree->capped[node] = capped;
        if (node == top) return;
        onto = node, node = next, capped = next_capped;
    }
}

/* Scale the subtree of `top` until a bound stops it. Returns 0 if none does: it shrinks to zero. */
static int pivot(Tree *tree, int64_t top) {
    const int64_t size = tree->size, shrinks = tree->capped[top];
    double *growth = tree->growth, room = INFINITY;
    int64_t inner = ROOT, outer = ROOT, fixed = 0;
    for (int64_t k = 0; k < size; k++) {
        int64_t node = k;
        while (node != top && node != tree->root) node = tree->parent[node];
        tree->moving[k] = node == top;
        if (node != top) tree->fixed[fixed++] = k;
    }
    for (int64_t in = 0; in < size; in++) {
        for (int64_t j = 0; tree->moving[in] && j < fixed; j++) {
            int64_t out = tree->fixed[j], k = shrinks ? in : out, l = shrinks ? out : in;
            double slack = tree->excess[k * size + l] * (1 + growth[k]) + (growth[k] - growth[l]);
            if (slack < room * (1 + growth[l]))
                room = slack / (1 + growth[l]), inner = in, outer = out;
        }
    }
    double change = inner == ROOT ? -1 : shrinks ? -room / (1 + room) : room;
    for (int64_t k = 0; k < size; k++)
        if (tree->moving[k]) growth[k] = inner == ROOT ? -1 : growth[k] + change * (1 + growth[k]);
    if (inner != ROOT) rehang(tree, top, inner, outer, !shrinks);
    return inner != ROOT;
}

static double maximise(Tree *tree, RatioSets sets, int64_t i, const double *d, int in_logs) {
    const double *origin = sets.origins + i * sets.size;
    for (int64_t k = 0; k < sets.size; k++) {
        tree->parent[k] = sets.parents[i * sets.size + k];
        tree->capped[k] = 1;
        tree->growth[k] = 0;
        if (tree->parent[k] == ROOT) tree->root = k;
    }
    for (int64_t step = 0; step < STEPS_PER_NODE * sets.size; step++) {
        int64_t top = best_cut(tree, origin, d, in_logs);
        if (top == ROOT) break;
        if (!pivot(tree, top) && in_logs) return INFINITY;
    }
    return gain(tree, origin, d, in_logs);
}

Status ratios_support(RatioSets sets, const double *directions, int64_t queries, int64_t step,
                      int in_logs, double *support) {
    const int64_t size = sets.size;
    double *numbers = malloc(size * ((size + 3) * sizeof(double) + 4 * sizeof(int64_t)));
    if (!numbers) return OUT_OF_MEMORY;
    int64_t *nodes = (int64_t *)(numbers + (size + 3) * size);
    Tree tree = {
        .size = size,
        .growth = numbers,
        .slope = numbers + size,
        .terms = numbers + 2 * size,
        .excess = numbers + 3 * size,
        .parent = nodes,
        .capped = nodes + size,
        .moving = nodes + 2 * size,
        .fixed = nodes + 3 * size,
    };
    for (int64_t i = 0; i < sets.count; i++) {
        ratios_excess(sets, i, size, tree.excess);
        for (int64_t query = 0; query < queries; query++)
            *support++ = maximise(&tree, sets, i, directions + i * step + query * size, in_logs);
    }
    free(numbers);
    return 0;
}

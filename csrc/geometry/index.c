/* A tree of nested boxes, to find which boxes overlap and which points a set covers. */
#include "geometry/rows.h"

#define LEAF 8

/* Node i has children 2i + 1 and 2i + 2, which share its run of the boxes equally. */
typedef struct {
    int width; /* of a box: (low, high) for each coordinate */
    int64_t count, *order;
    double *boxes; /* in tree order */
    double *nodes, *keys;
} Tree;

INLINE double centre(const double *ends) {
    return isfinite(ends[0]) ? (isfinite(ends[1]) ? ends[0] / 2 + ends[1] / 2 : ends[0])
                             : (isfinite(ends[1]) ? ends[1] : 0);
}

/* Hoare's selection: the keys before `middle` end up no larger than those from it on. */
static void split(Job *job, Tree *tree, int64_t low, int64_t high, int64_t middle) {
    double *keys = tree->keys;
    for (uint64_t scatter = middle; low < high;) {
        scatter = scatter * 6364136223846793005u + 1;
        const double pivot = keys[low + (scatter >> 24) % (high - low + 1)];
        int64_t i = low, j = high;
        job_tick(job, 10 * (high - low));
        while (i <= j) {
            while (keys[i] < pivot) i++;
            while (keys[j] > pivot) j--;
            if (i > j) break;
            const double key = keys[i];
            const int64_t place = tree->order[i];
            keys[i] = keys[j], tree->order[i++] = tree->order[j];
            keys[j] = key, tree->order[j--] = place;
        }
        if (j < middle) low = i;
        if (middle < i) high = j;
    }
}

/* The coordinate along which a sample of the boxes overlap each other least. */
static int best_axis(const Tree *tree, const double *boxes, int64_t first, int64_t last,
                     int depth) {
    const int dim = tree->width / 2;
    int best = depth % dim, best_apart = 0;
    for (int turn = 0; turn < dim; turn++) {
        const int axis = (depth + turn) % dim;
        int apart = 0;
        for (int64_t i = 0; i < LEAF; i++) {
            const double *a =
                boxes + tree->order[first + (last - first) * i / LEAF] * tree->width + 2 * axis;
            const double *b =
                boxes + tree->order[last - 1 - (last - first) * (i / 2) / LEAF] * tree->width +
                2 * axis;
            apart += (a[1] < b[0]) | (b[1] < a[0]);
        }
        if (apart > 2 * best_apart) best = axis, best_apart = apart;
    }
    return best;
}

static void build(Job *job, Tree *tree, const double *boxes, int64_t node, int64_t first,
                  int64_t last, int depth) {
    const int width = tree->width;
    const double *parts = tree->boxes + first * width;
    int64_t count = last - first;
    if (count <= LEAF) {
        for (int64_t i = first; i < last; i++)
            copy(tree->boxes + i * width, boxes + tree->order[i] * width, width);
    } else {
        const int64_t middle = first + count / 2;
        const int axis = best_axis(tree, boxes, first, last, depth);
        for (int64_t i = first; i < last; i++)
            tree->keys[i] = centre(boxes + tree->order[i] * width + 2 * axis);
        split(job, tree, first, last - 1, middle);
        build(job, tree, boxes, 2 * node + 1, first, middle, depth + 1);
        build(job, tree, boxes, 2 * node + 2, middle, last, depth + 1);
        parts = tree->nodes + (2 * node + 1) * width, count = 2;
    }
    double *around = tree->nodes + node * width;
    for (int j = 0; j < width; j += 2) {
        around[j] = INFINITY, around[j + 1] = -INFINITY;
        for (int64_t i = 0; i < count; i++) {
            around[j] = smaller(around[j], parts[i * width + j]);
            around[j + 1] = larger(around[j + 1], parts[i * width + j + 1]);
        }
    }
}

static Tree plant(Job *job) {
    const int width = 2 * job->pieces.dim;
    const int64_t count = job->box_count;
    int64_t leaves = 1;
    while (leaves * LEAF < count) leaves *= 2;
    Tree tree = {width,
                 count,
                 BORROW(job, int64_t, count),
                 BORROW(job, double, count *width),
                 BORROW(job, double, 2 * leaves * width),
                 BORROW(job, double, count)};
    for (int64_t i = 0; i < count; i++) tree.order[i] = i;
    build(job, &tree, job->boxes, 0, 0, count, 0);
    return tree;
}

INLINE int overlap(const double *a, const double *b, int width) {
    int apart = 0;
    for (int j = 0; j < width; j += 2) apart |= (a[j] > b[j + 1]) | (b[j] > a[j + 1]);
    return !apart;
}

static void find_overlaps(Job *job, const Tree *tree, const double *box, int64_t node,
                          int64_t first, int64_t last) {
    if (!overlap(box, tree->nodes + node * tree->width, tree->width)) return;
    if (last - first > LEAF) {
        const int64_t middle = first + (last - first) / 2;
        find_overlaps(job, tree, box, 2 * node + 1, first, middle);
        find_overlaps(job, tree, box, 2 * node + 2, middle, last);
        return;
    }
    job_tick(job, 4 * LEAF * tree->width);
    for (int64_t i = first; i < last; i++)
        if (overlap(box, tree->boxes + i * tree->width, tree->width))
            *EXTEND(job, 1, int64_t, 1) = tree->order[i];
}

void overlapping_boxes(Job *job) {
    const Tree tree = plant(job);
    for (int64_t i = 0, found = 0; i < job->pieces.count && found < job->limit; i++) {
        find_overlaps(job, &tree, job->queries + i * tree.width, 0, 0, tree.count);
        const int64_t total = job->outputs[1].used / sizeof(int64_t);
        *EXTEND(job, 0, int64_t, 1) = total - found;
        found = total;
        job_tick(job, 100);
    }
}

typedef struct {
    Tree tree;
    Rows rows;
    int64_t set, *last_sets; /* per point, the last set that covered it */
    double weight, *sums;
} Covering;

/* 1 if the rows hold all of a box, -1 if one row excludes it, and 0 otherwise. */
INLINE int classify(const Rows *rows, const double *box, int dim) {
    int verdict = 1;
    for (int64_t row = 0; row < rows->count; row++) {
        const double offset = rows->offsets[row];
        double least = 0, most = 0, size = fabs(offset);
        for (int j = 0; j < dim; j++) {
            const double a = rows->normals[row * dim + j] * (box[2 * j] - rows->anchor[j]);
            const double b = rows->normals[row * dim + j] * (box[2 * j + 1] - rows->anchor[j]);
            least += smaller(a, b), most += larger(a, b), size += fabs(smaller(a, b));
        }
        const double limit = offset + rows->allowances[row];
        if (least > limit + DOT_ERROR * size) return -1;
        verdict &= most <= limit;
    }
    return verdict;
}

static void cover(Job *job, Covering *state, int64_t node, int64_t first, int64_t last) {
    const Tree *tree = &state->tree;
    const int dim = tree->width / 2,
              verdict = classify(&state->rows, tree->nodes + node * tree->width, dim);
    job_tick(job, LEAF * state->rows.count * dim);
    if (verdict < 0) return;
    if (!verdict && last - first > LEAF) {
        const int64_t middle = first + (last - first) / 2;
        cover(job, state, 2 * node + 1, first, middle),
            cover(job, state, 2 * node + 2, middle, last);
        return;
    }
    for (int64_t i = first; i < last; i++) {
        if (!verdict && classify(&state->rows, tree->boxes + i * tree->width, dim) < 0) continue;
        state->sums[i] += state->last_sets[i] == state->set ? 0 : state->weight;
        state->last_sets[i] = state->set;
    }
    job_tick(job, last - first);
}

void covering_weights(Job *job) {
    const int64_t count = job->box_count;
    Covering state = {.tree = plant(job),
                      .last_sets = BORROW(job, int64_t, count),
                      .sums = BORROW(job, double, count)};
    for (int64_t i = 0; i < count; i++) state.last_sets[i] = -1, state.sums[i] = 0;
    for (int64_t piece = 0; piece < job->pieces.count; piece++) {
        state.rows = job_rows(job, piece), state.set = job->owners[piece],
        state.weight = job->queries[piece];
        cover(job, &state, 0, 0, count);
    }
    double *sums = EXTEND(job, 0, double, count);
    for (int64_t i = 0; i < count; i++) sums[state.tree.order[i]] = state.sums[i];
}

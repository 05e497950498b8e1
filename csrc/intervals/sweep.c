#include "intervals/sweep.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#define NO_SET (-1)

/* A walk along the places, in stretches over which the source's factor stays the same.
 *
 * The masses of the sets that hold the stretch are the leaves of a tree of sums. A running total
 * would lose a tiny mass to rounding when a large one came and went. */
typedef struct {
    const Source *source;
    double *sums;    /* node k has the children 2k and 2k + 1 */
    double *credits; /* per node, what each unit of mass below it has earned; or NULL */
    double *chances;
    int depth;
    int64_t entered, left;
    int64_t start, stop, owner; /* the stretch, and the set whose upper end it is, or NO_SET */
} Walk;

/* Stand before the place `from`, with every set that holds it in the tree. */
static Status start_walk(Walk *walk, const Source *source, int64_t from, double *chances) {
    *walk = (Walk){.source = source, .chances = chances, .stop = from, .owner = NO_SET};
    while (((int64_t)1 << walk->depth) < source->sets) walk->depth++;
    const int64_t leaves = (int64_t)1 << walk->depth;
    double *sums = walk->sums = calloc((chances ? 4 : 2) * leaves, sizeof(double));
    if (!sums) return OUT_OF_MEMORY;
    walk->credits = chances ? sums + 2 * leaves : NULL;
    for (; walk->entered < source->sets && source->first[walk->entered] <= from; walk->entered++) {
        const int has_ended = source->last[walk->entered] < from;
        sums[leaves + walk->entered] = has_ended ? 0 : source->masses[walk->entered];
        walk->left += has_ended;
    }
    for (int64_t node = leaves - 1; node > 0; node--)
        sums[node] = sums[2 * node] + sums[2 * node + 1];
    return FINISHED;
}

static void set_mass(Walk *walk, int64_t set, double mass) {
    double *sums = walk->sums, *credits = walk->credits;
    const int64_t leaf = ((int64_t)1 << walk->depth) + set;
    if (credits) { /* settle what was earned with the old mass */
        double earned = 0;
        for (int height = walk->depth; height > 0; height--) {
            earned += credits[leaf >> height];
            credits[leaf >> height] = 0;
            credits[(leaf >> (height - 1)) ^ 1] += earned;
        }
        walk->chances[set] += (earned + credits[leaf]) * sums[leaf];
        credits[leaf] = 0;
    }
    sums[leaf] = mass;
    for (int64_t node = leaf; node > 1; node /= 2) sums[node / 2] = mass += sums[node ^ 1];
}

/* Move to the next stretch. Returns zero after the last. */
static int advance(Walk *walk) {
    const Source *source = walk->source;
    if (walk->owner != NO_SET) set_mass(walk, walk->owner, 0), walk->left++;
    const int64_t here = walk->start = walk->stop;
    if (here == source->places) return 0;
    int64_t next = source->places;
    for (; walk->entered < source->sets; walk->entered++) {
        const int64_t set = walk->entered;
        if (source->first[set] > here) {
            next = source->first[set];
            break;
        }
        set_mass(walk, set, source->masses[set]);
    }
    walk->owner = NO_SET;
    if (walk->left < source->sets) {
        const int64_t set = source->by_last[walk->left], last = source->last[set];
        if (last == here) walk->owner = set, next = here + 1;
        else if (last < next) next = last;
    }
    walk->stop = next;
    return 1;
}

Status intervals_weigh(const Source *source, double *log_steps, int64_t *zero_steps) {
    Walk walk;
    if (start_walk(&walk, source, 0, NULL)) return OUT_OF_MEMORY;
    while (advance(&walk)) {
        const double factor = walk.owner == NO_SET ? walk.sums[1] : source->masses[walk.owner];
        if (factor > 0) {
            const double logarithm = log(factor);
            log_steps[walk.start] += logarithm, log_steps[walk.stop] -= logarithm;
        } else {
            zero_steps[walk.start]++, zero_steps[walk.stop]--;
        }
    }
    free(walk.sums);
    return FINISHED;
}

/* The set at this share of the way through the masses in the tree. */
static int64_t locate(const Walk *walk, double share) {
    const double *sums = walk->sums;
    double rest = share * sums[1];
    int64_t node = 1;
    for (int level = 0; level < walk->depth; level++) {
        const double left = sums[2 * node];
        const int goes_right = (rest >= left) & (sums[2 * node + 1] > 0);
        rest -= left * goes_right;
        node = 2 * node + goes_right;
    }
    return node - ((int64_t)1 << walk->depth);
}

Status intervals_choose(const Source *source, const double *before, int64_t from, int64_t to,
                        const int64_t *places, const double *uniforms, int64_t draws,
                        int64_t *chosen, double *chances) {
    Walk walk;
    if (start_walk(&walk, source, from, chances)) return OUT_OF_MEMORY;
    for (int64_t i = 0; walk.stop < to && advance(&walk);) {
        const double probability = before[walk.stop] - before[walk.start];
        if (walk.owner != NO_SET) chances[walk.owner] += probability;
        else if (probability > 0) walk.credits[1] += probability / fmax(walk.sums[1], DBL_MIN);
        for (; i < draws && places[i] < walk.stop; i++)
            chosen[i] = walk.owner == NO_SET ? locate(&walk, uniforms[i]) : walk.owner;
    }
    const int64_t leaves = (int64_t)1 << walk.depth;
    for (int64_t node = 2; node < 2 * leaves; node++) walk.credits[node] += walk.credits[node / 2];
    for (int64_t set = 0; set < source->sets; set++)
        chances[set] += walk.credits[leaves + set] * walk.sums[leaves + set];
    free(walk.sums);
    return FINISHED;
}

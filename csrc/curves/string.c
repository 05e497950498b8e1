/* The shortest path through a band, by the funnel method of Lee and Preparata. */
#include <stdlib.h>

#include "common/vmath.h"
#include "curves/curves.h"

typedef struct {
    int64_t knot;
    double time, hazard;
} Corner;

/* One side of the funnel. Both sides have the last settled corner at `first`. */
typedef struct {
    Corner *corners;
    int64_t first, last;
} Side;

/* Positive if c lies above the line from a through b. */
INLINE double turn(Corner a, Corner b, Corner c) {
    return (b.time - a.time) * (c.hazard - a.hazard) - (c.time - a.time) * (b.hazard - a.hazard);
}

INLINE void draw_line(Corner from, Corner to, const double *times, double *path) {
    for (int64_t k = from.knot + 1; k < to.knot; k++) {
        const double share = (times[k] - from.time) / (to.time - from.time);
        path[k] = from.hazard + share * (to.hazard - from.hazard);
    }
    path[to.knot] = to.hazard;
}

/* `sign` is 1 for a corner of the ceiling, and -1 for one of the floor. */
INLINE void add(Corner corner, double sign, Side *own, Side *other, const double *times,
                double *path) {
    while (own->last > own->first &&
           sign * turn(own->corners[own->last - 1], own->corners[own->last], corner) <= 0)
        own->last--;
    if (own->last == own->first) {
        Corner *settled = other->corners + other->first;
        for (; other->first < other->last && sign * turn(settled[0], settled[1], corner) < 0;
             other->first++, settled++)
            draw_line(settled[0], settled[1], times, path);
        own->corners[own->first] = *settled;
    }
    own->corners[++own->last] = corner;
}

INLINE Corner corner_at(int64_t knot, const double *times, double height) {
    return (Corner){knot, times[knot], -vlog(larger(1 - height, 0x1p-53))};
}

static void tighten(const double *times, int64_t count, const double *floor, const double *ceiling,
                    Corner *room, double *path) {
    Side below = {room, 0, 0}, above = {room + count + 1, 0, 0};
    below.corners[0] = above.corners[0] = corner_at(0, times, floor[0]);
    path[0] = room->hazard;
    /* The path never falls, so only the knots at which a side steps can touch it. */
    for (int64_t k = 1; k < count - 1; k++) {
        if (floor[k] > floor[k - 1])
            add(corner_at(k, times, floor[k]), -1, &below, &above, times, path);
        if (ceiling[k] < ceiling[k + 1])
            add(corner_at(k, times, ceiling[k]), 1, &above, &below, times, path);
    }
    add(corner_at(count - 1, times, floor[count - 1]), -1, &below, &above, times, path);
    for (int64_t i = below.first; i < below.last; i++)
        draw_line(below.corners[i], below.corners[i + 1], times, path);
#pragma omp simd
    for (int64_t k = 0; k < count; k++)
        path[k] = smaller(larger(vexp_complement(path[k]), floor[k]), ceiling[k]);
}

Status taut_strings(const double *times, int64_t count, int64_t draws, double *floor,
                    const double *ceiling) {
    Corner *room = malloc((count + 1) * (2 * sizeof(Corner) + 3 * sizeof(double)));
    if (!room) return OUT_OF_MEMORY;
    double *low = (double *)(room + 2 * (count + 1)), *high = low + count, *path = high + count;
    for (int64_t draw = 0; draw < draws; draw++) {
        for (int64_t k = 0; k < count; k++)
            low[k] = floor[k * draws + draw], high[k] = ceiling[k * draws + draw];
        tighten(times, count, low, high, room, path);
        for (int64_t k = 0; k < count; k++) floor[k * draws + draw] = path[k];
    }
    free(room);
    return FINISHED;
}

/* Polygons with holes as triangles, by Hertel and Mehlhorn's sweep from left to right.
 *
 * Each stretch of the sweep line inside the polygon has behind it a chain of corners that are not
 * yet cut off. A new corner joins a chain, and cuts off all of it that it can see. If every chain
 * is used up by anticlockwise triangles, they tile the polygon; if not, the polygon is given up.
 */
#include <stdlib.h>

#include "geometry/rows.h"

enum { BELOW, ABOVE };

typedef struct Link {
    int64_t corner;
    struct Link *beside[2];
} Link;

typedef struct {
    Link *ends[2], *newest;
} Chain;

typedef struct {
    Job *job;
    const double *points;
    const int64_t *onward[2]; /* each corner's neighbour to the right, on a lower or upper side */
    Link *unused;
    Chain *chains; /* from the bottom up */
    int64_t count;
} Sweep;

/* Positive if a, b, c turn left; in twice the precision where rounding could change the sign. */
static double turn(const Sweep *sweep, int64_t a, int64_t b, int64_t c) {
    const double *p = sweep->points + 2 * a, *q = sweep->points + 2 * b, *r = sweep->points + 2 * c;
    const double plus = (q[0] - p[0]) * (r[1] - p[1]), minus = (q[1] - p[1]) * (r[0] - p[0]);
    if (fabs(plus - minus) > DOT_ERROR * fabs(plus)) return plus - minus;
    if (b == c) return 0;
    double high = 0, low = 0;
    for (int j = 0; j < 2; j++) {
        double u[2] = {q[j], 0}, v[2] = {r[1 - j], 0};
        exact_add(u, u + 1, -p[j]), exact_add(v, v + 1, -p[1 - j]);
        for (int k = 0; k < 4; k++)
            exact_add_product(&high, &low, (1 - 2 * j) * u[k / 2], v[k % 2]);
    }
    return high + low;
}

/* Positive if the corner is above the polygon's side that runs on from this end of the chain. */
static double height(const Sweep *sweep, const Chain *chain, int end, int64_t corner) {
    const int64_t from = chain->ends[end]->corner;
    return turn(sweep, from, sweep->onward[end][from], corner);
}

static int leads_to(const Sweep *sweep, int64_t place, int end, int64_t corner) {
    return place < sweep->count &&
           sweep->onward[end][sweep->chains[place].ends[end]->corner] == corner;
}

static Link *new_link(Sweep *sweep, int64_t corner) {
    *sweep->unused = (Link){corner, {NULL, NULL}};
    return sweep->unused++;
}

static void extend(Sweep *sweep, Chain *chain, int end, int64_t corner) {
    Link *near = chain->ends[end], *link = new_link(sweep, corner);
    for (Link *far; (far = near->beside[!end]); near = far) {
        const int64_t upper = (end ? near : far)->corner, lower = (end ? far : near)->corner;
        if (!(turn(sweep, upper, lower, corner) > 0)) break;
        int64_t *triangle = EXTEND(sweep->job, 1, int64_t, 3);
        triangle[0] = upper, triangle[1] = lower, triangle[2] = corner;
    }
    near->beside[end] = link, link->beside[!end] = near;
    chain->ends[end] = chain->newest = link;
}

/* Open a place for one more chain (change 1), or close it (change -1). */
static void shift(Sweep *sweep, int64_t place, int change) {
    const int64_t first = place + (change < 0), moved = sweep->count - first;
    memmove(sweep->chains + first + change, sweep->chains + first, moved * sizeof(Chain));
    sweep->count += change;
    job_tick(sweep->job, moved);
}

/* Both of the corner's sides lie ahead: it starts a chain, or splits the one that it is facing. */
static void open_at(Sweep *sweep, int64_t place, int64_t corner) {
    /* Of the chains that start at this same point, some may lie below. */
    while (place < sweep->count && height(sweep, sweep->chains + place, ABOVE, corner) == 0 &&
           height(sweep, sweep->chains + place, ABOVE, sweep->onward[BELOW][corner]) > 0)
        place++;
    Chain *chain = sweep->chains + place;
    const int splits = place < sweep->count && height(sweep, chain, BELOW, corner) > 0;
    shift(sweep, place, 1);
    if (!splits) {
        Link *link = new_link(sweep, corner);
        *chain = (Chain){{link, link}, link};
        return;
    }
    Link *joint = chain->newest, *twin = new_link(sweep, joint->corner);
    Link *above = twin->beside[ABOVE] = joint->beside[ABOVE];
    if (above) above->beside[BELOW] = twin;
    chain[1] = (Chain){{twin, above ? chain->ends[ABOVE] : twin}, twin};
    joint->beside[ABOVE] = NULL, chain->ends[ABOVE] = joint;
    extend(sweep, chain, ABOVE, corner), extend(sweep, chain + 1, BELOW, corner);
}

/* Both of its sides lie behind: it ends a chain, or joins two. */
static int close_at(Sweep *sweep, int64_t place, int64_t corner) {
    Chain *chain = sweep->chains + place;
    const int ends = leads_to(sweep, place, BELOW, corner);
    if (!ends && !leads_to(sweep, place + 1, BELOW, corner)) return 0;
    extend(sweep, chain, ABOVE, corner);
    Link *joint = chain->newest;
    if (ends) {
        if (joint->beside[BELOW] != chain->ends[BELOW]) return 0;
    } else {
        extend(sweep, chain + 1, BELOW, corner);
        joint->beside[ABOVE] = chain[1].newest->beside[ABOVE];
        joint->beside[ABOVE]->beside[BELOW] = joint;
        chain->ends[ABOVE] = chain[1].ends[ABOVE];
    }
    shift(sweep, place + !ends, -1);
    return 1;
}

static int is_behind(const Sweep *sweep, int64_t other, int64_t corner) {
    return left_to_right(sweep->points + 2 * other, sweep->points + 2 * corner) < 0;
}

static int pass(Sweep *sweep, int64_t corner) {
    int64_t place = 0;
    for (int64_t last = sweep->count; place < last;) {
        const int64_t middle = (place + last) / 2;
        if (height(sweep, sweep->chains + middle, ABOVE, corner) > 0) place = middle + 1;
        else last = middle;
    }
    const int ends_upper = is_behind(sweep, sweep->onward[BELOW][corner], corner);
    const int ends_lower = is_behind(sweep, sweep->onward[ABOVE][corner], corner);
    if (!ends_upper && !ends_lower) return open_at(sweep, place, corner), 1;
    while (!leads_to(sweep, place, ends_upper, corner))
        if (++place >= sweep->count) return 0;
    if (ends_upper && ends_lower) return close_at(sweep, place, corner);
    extend(sweep, sweep->chains + place, ends_upper, corner);
    return 1;
}

typedef struct {
    double point[2];
    int64_t corner, rank;
} Stop;

/* Corners at one point go in this order: ends, joins, bends, splits, starts. */
static int rank_of(const Sweep *sweep, int64_t corner) {
    const int64_t next = sweep->onward[BELOW][corner], previous = sweep->onward[ABOVE][corner];
    const int ahead = 1 - is_behind(sweep, next, corner) - is_behind(sweep, previous, corner);
    return ahead ? ahead * (1 + (turn(sweep, previous, corner, next) > 0)) : 0;
}

static int in_sweep_order(const void *first, const void *second) {
    const Stop *a = first, *b = second;
    const int order = left_to_right(a->point, b->point);
    return order ? order : (int)(a->rank - b->rank);
}

static void triangulate_one(Job *job, int64_t piece) {
    const int64_t first = job->pieces.starts[piece], count = job->pieces.starts[piece + 1] - first;
    const int64_t total = job->pieces.starts[job->pieces.count];
    Sweep sweep = {job,
                   job->pieces.vertices,
                   {job->pairs, job->pairs + total},
                   BORROW(job, Link, 3 * count),
                   BORROW(job, Chain, count),
                   0};
    Stop *stops = BORROW(job, Stop, count);
    for (int64_t i = first; i < first + count; i++)
        stops[i - first] =
            (Stop){{sweep.points[2 * i], sweep.points[2 * i + 1]}, i, rank_of(&sweep, i)};
    qsort(stops, count, sizeof(Stop), in_sweep_order);
    const size_t before = job->outputs[1].used;
    int64_t done = 0;
    while (done < count && pass(&sweep, stops[done].corner)) done++, job_tick(job, 200);
    if (done < count || sweep.count) job->outputs[1].used = before;
    *EXTEND(job, 0, int64_t, 1) = (job->outputs[1].used - before) / (3 * sizeof(int64_t));
}

void polygon_triangles(Job *job) { job_each(job, triangulate_one); }

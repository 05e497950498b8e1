/* Polygons cut by half-planes, one at a time, and so by each other. */
#include "geometry/polygon.h"

/* Where the edge from a to b crosses a line, measured from the nearer end. */
INLINE void crossing(double *out, const double *a, double excess_a, const double *b,
                     double excess_b, const double *normal, double offset) {
    const int from_a = fabs(excess_a) < fabs(excess_b);
    const double *near = from_a ? a : b, *far = from_a ? b : a;
    const double share = smaller(fabs(excess_a), fabs(excess_b)) / fabs(excess_a - excess_b);
    for (int j = 0; j < 2; j++)
        out[j] = normal[1 - j] ? near[j] + share * (far[j] - near[j]) : offset / normal[j];
}

/* Drop the run of outside vertices around the worst one. That adds at most one vertex. */
static int64_t cut_run(double *out, const double *vertices, int64_t count, const double *excess,
                       int64_t worst, const double *normal, double offset) {
    int64_t before = worst, after = worst, last = worst, first = worst, kept = 0;
    while (excess[before] > 0) first = before, before = (before ? before : count) - 1;
    while (excess[after] > 0) last = after, after = after + 1 < count ? after + 1 : 0;
    for (int64_t i = after;; i = i + 1 < count ? i + 1 : 0) {
        copy(out + 2 * kept++, vertices + 2 * i, 2);
        if (i == before) break;
    }
    if (excess[before] < 0)
        crossing(out + 2 * kept++, vertices + 2 * before, excess[before], vertices + 2 * first,
                 excess[first], normal, offset);
    if (excess[after] < 0 && count > 2)
        crossing(out + 2 * kept++, vertices + 2 * after, excess[after], vertices + 2 * last,
                 excess[last], normal, offset);
    return kept;
}

/* If anything is left, append `label` and the polygon to the first three outputs. */
INLINE int cut(Job *job, int64_t label, const Polygon *polygon, const Rows *cuts) {
    int64_t count = polygon->count;
    const int64_t room = count + cuts->count;
    const double *vertices = polygon->vertices,
                 reach[2] = {polygon_reach(polygon, 0), polygon_reach(polygon, 1)};
    double *excess = BORROW(job, double, 5 * room), *spare[2] = {excess + room, excess + 3 * room};
    for (int64_t row = 0, turn = 0; row < cuts->count; row++) {
        const double *normal = cuts->normals + 2 * row;
        double allowance, least = INFINITY, most = 0;
        const double offset = local_offset(cuts, row, polygon->origin, 2, &allowance);
        int64_t worst = -1;
        allowance += TOUCHING * dot_size(normal, reach, 2);
        for (int64_t i = 0; i < count; i++) {
            const double value = dot(normal, vertices + 2 * i, 2) - offset;
            excess[i] = fabs(value) > allowance ? value : 0;
            least = smaller(least, excess[i]);
            worst = excess[i] > most ? i : worst, most = larger(most, excess[i]);
        }
        job_tick(job, 10 * count);
        if (least > 0) return 0;
        if (worst < 0) continue;
        count = cut_run(spare[turn], vertices, count, excess, worst, normal, offset);
        vertices = spare[turn], turn = 1 - turn;
    }
    *EXTEND(job, 0, int64_t, 1) = label;
    emit_polygon(job, 1, vertices, count);
    return 1;
}

static void cut_one(Job *job, int64_t piece) {
    const Polygon polygon = polygon_at(&job->pieces, piece);
    const Rows cuts = job_rows(job, piece);
    cut(job, piece, &polygon, &cuts);
}

void polygon_cut(Job *job) { job_each(job, cut_one); }

INLINE Rows sides_of(Job *job, const Polygon *polygon) {
    const int64_t count = polygon->count;
    const double *vertices = polygon->vertices,
                 reach[2] = {polygon_reach(polygon, 0), polygon_reach(polygon, 1)};
    double area = 0;
    for (int64_t i = 2; i < count && area < 1e-3; i++) area += fan_area(polygon, i);
    /* The sides of a sliver do not say where it ends, so its box is added. */
    const int64_t edges = count > 1 ? count : 0, rows = edges + (area < 1e-3 ? 4 : 0);
    double *normals = BORROW(job, double, 4 * rows), *offsets = normals + 2 * rows,
           *allowances = offsets + rows;
    for (int64_t row = 0; row < edges; row++) {
        const int64_t next = row + 1 < count ? row + 1 : 0;
        double *normal = normals + 2 * row;
        normal[0] = vertices[2 * next + 1] - vertices[2 * row + 1];
        normal[1] = vertices[2 * row] - vertices[2 * next];
        normalise(normal, 2);
        /* Rounding can tilt a very short edge; it must still not cut its neighbours. */
        double offset =
            larger(dot(normal, vertices + 2 * row, 2), dot(normal, vertices + 2 * next, 2));
        for (int64_t i = next;
             dot(normal, vertices + 2 * (i = i + 1 < count ? i + 1 : 0), 2) > offset;)
            offset = dot(normal, vertices + 2 * i, 2);
        for (int64_t i = row; dot(normal, vertices + 2 * (i = (i ? i : count) - 1), 2) > offset;)
            offset = dot(normal, vertices + 2 * i, 2);
        offsets[row] = offset;
    }
    for (int64_t row = edges, side = 0; row < rows; row++, side++) {
        normals[2 * row + side % 2] = side < 2 ? 1 : -1, normals[2 * row + 1 - side % 2] = 0;
        offsets[row] = side < 2 ? polygon->high[side] : -polygon->low[side - 2];
    }
    for (int64_t row = 0; row < rows; row++)
        allowances[row] = TOUCHING * dot_size(normals + 2 * row, reach, 2);
    job_tick(job, 20 * count);
    return (Rows){rows, normals, offsets, allowances, polygon->origin};
}

static void halfspaces_of(Job *job, int64_t piece) {
    const Polygon polygon = polygon_at(&job->pieces, piece);
    const Rows sides = sides_of(job, &polygon);
    *EXTEND(job, 0, int64_t, 1) = sides.count;
    copy(EXTEND(job, 1, double, 2 * sides.count), sides.normals, 2 * sides.count);
    copy(EXTEND(job, 2, double, sides.count), sides.offsets, sides.count);
    copy(EXTEND(job, 3, double, sides.count), sides.allowances, sides.count);
}

void polygon_halfspaces(Job *job) { job_each(job, halfspaces_of); }

VECTORISED void polygon_intersections(Job *job) {
    const Mark mark = job_mark(job);
    for (int64_t pair = 0; pair < job->query_count; pair++) {
        const Polygon a = polygon_at(&job->pieces, job->pairs[2 * pair]);
        const Polygon b = polygon_at(&job->others, job->pairs[2 * pair + 1]);
        /* The smaller one is cut, since its coordinates are the more precise. */
        double shrinks = 0, grows = 0;
        for (int j = 0; j < 2; j++) {
            shrinks = larger(polygon_width(&a, j) / polygon_width(&b, j), shrinks);
            grows = larger(polygon_width(&b, j) / polygon_width(&a, j), grows);
        }
        const Polygon *small = shrinks > grows ? &b : &a;
        const Rows sides = sides_of(job, small == &a ? &b : &a);
        if (cut(job, pair, small, &sides)) copy(EXTEND(job, 3, double, 2), small->origin, 2);
        job_release(job, mark);
    }
}

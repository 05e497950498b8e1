/* Polygons cut by half-planes, one at a time, and so by each other. */
#include "common/clip.h"
#include "geometry/polygon.h"

/* Up to this many rows, it is faster to try each on every vertex. */
#define MANY_ROWS 48

/* A corner of a polygon that is cut in place. Its neighbours are before and after it. */
typedef struct Corner {
    double x[2];
    struct Corner *beside[2];
} Corner;

/* Uphill both ways from `start`, and on over dips that are only rounding. */
static Corner *highest(Job *job, Corner *start, const double *normal, double rounding) {
    Corner *best = start;
    double top = dot(normal, start->x, 2);
    for (int way = 0; way < 2; way++)
        for (Corner *at = start->beside[way]; at != start; at = at->beside[way]) {
            const double value = dot(normal, at->x, 2);
            job_tick(job, 10);
            if (value < top - rounding) break;
            if (value > top) top = value, best = at;
        }
    return best;
}

int64_t cut_by_many(Job *job, const Polygon *polygon, const Rows *cuts, double *out) {
    const int64_t count = polygon->count;
    const double reach[2] = {polygon_reach(polygon, 0), polygon_reach(polygon, 1)};
    Corner *at = BORROW(job, Corner, count + 2 * cuts->count), *unused = at + count;
    for (int64_t i = 0; i < count; i++)
        at[i] = (Corner){{polygon->vertices[2 * i], polygon->vertices[2 * i + 1]},
                         {at + (i + count - 1) % count, at + (i + 1) % count}};
    for (int64_t row = 0; row < cuts->count; row++) {
        const double *normal = cuts->normals + 2 * row;
        double allowance;
        const double offset = local_offset(cuts, row, polygon->origin, 2, &allowance);
        const double rounding = DOT_ERROR * dot_size(normal, reach, 2);
        allowance += rounding;
        at = highest(job, at, normal, 16 * rounding);
        if (dot(normal, at->x, 2) - offset <= allowance) continue;
        const int is_segment = at->beside[0] == at->beside[1];
        Corner *ends[2];
        for (int way = 0; way < 2; way++) {
            Corner *outside = at, *inside = at->beside[way];
            double excess;
            while ((excess = dot(normal, inside->x, 2) - offset) > allowance) {
                if (inside == at) return 0;
                outside = inside, inside = inside->beside[way];
            }
            ends[way] = inside;
            if (excess >= -allowance || (way && is_segment)) continue;
            ends[way] = unused++;
            crossing(ends[way]->x, inside->x, excess, outside->x,
                     dot(normal, outside->x, 2) - offset, normal, offset);
            ends[way]->beside[way] = inside, inside->beside[1 - way] = ends[way];
        }
        ends[0]->beside[1] = ends[1], ends[1]->beside[0] = ends[0];
        at = ends[1];
    }
    int64_t kept = 0;
    for (const Corner *next = at; !kept || next != at; next = next->beside[1])
        copy(out + 2 * kept++, next->x, 2);
    return kept;
}

/* If anything is left, append `label` and the polygon to the first three outputs. */
INLINE int cut(Job *job, int64_t label, const Polygon *polygon, const Rows *cuts) {
    int64_t count = polygon->count;
    const int64_t room = count + cuts->count;
    const double *vertices = polygon->vertices,
                 reach[2] = {polygon_reach(polygon, 0), polygon_reach(polygon, 1)};
    double *excess = BORROW(job, double, 5 * room), *spare[2] = {excess + room, excess + 3 * room};
    const int many = cuts->count > MANY_ROWS;
    if (many) {
        vertices = spare[0], count = cut_by_many(job, polygon, cuts, spare[0]);
        if (!count) return 0;
    }
    for (int64_t row = 0, turn = 0; !many && row < cuts->count; row++) {
        const double *normal = cuts->normals + 2 * row;
        double allowance;
        const double offset = local_offset(cuts, row, polygon->origin, 2, &allowance);
        allowance += DOT_ERROR * dot_size(normal, reach, 2);
        job_tick(job, 10 * count);
        const int64_t left =
            clip_polygon(vertices, count, normal, offset, allowance, excess, spare[turn]);
        if (!left) return 0;
        if (left != UNCUT) count = left, vertices = spare[turn], turn = 1 - turn;
    }
    *EXTEND(job, 0, int64_t, 1) = label;
    emit_polygon(job, 1, vertices, count);
    return 1;
}

/* A vertex may be kept though it is beyond a row by the polygon's rounding. If what is left is
 * small and near the origin, that is far more than its own rounding, so project it onto the row. */
static void project_onto_rows(Job *job, const Polygon *polygon, const Rows *cuts) {
    const int64_t count = EXTEND(job, 1, int64_t, 0)[-1];
    double *vertices = EXTEND(job, 2, double, 0) - 2 * count, left[2] = {0, 0};
    const double reach[2] = {polygon_reach(polygon, 0), polygon_reach(polygon, 1)};
    for (int64_t i = 0; i < 2 * count; i++) left[i % 2] = larger(left[i % 2], fabs(vertices[i]));
    if (16 * left[0] >= reach[0] && 16 * left[1] >= reach[1]) return;
    for (int64_t row = 0; row < cuts->count; row++) {
        const double *normal = cuts->normals + 2 * row, extent = dot_size(normal, reach, 2);
        double allowance;
        const double offset = local_offset(cuts, row, polygon->origin, 2, &allowance);
        for (double *vertex = vertices; extent && vertex < vertices + 2 * count; vertex += 2) {
            const double excess = dot(normal, vertex, 2) - offset;
            for (int j = 0; j < 2 && excess > allowance; j++)
                if (normal[j]) vertex[j] -= excess * (copysign(reach[j], normal[j]) / extent);
        }
        job_tick(job, 10 * count);
    }
}

static void cut_one(Job *job, int64_t piece) {
    const Polygon polygon = polygon_at(&job->pieces, piece);
    const Rows cuts = job_rows(job, piece);
    if (cut(job, piece, &polygon, &cuts)) project_onto_rows(job, &polygon, &cuts);
}

void polygon_cut(Job *job) { job_each(job, cut_one); }

INLINE Rows sides_of(Job *job, const Polygon *polygon) {
    const int64_t count = polygon->count;
    const double *vertices = polygon->vertices,
                 reach[2] = {polygon_reach(polygon, 0), polygon_reach(polygon, 1)};
    double area = 0;
    for (int64_t i = 2; i < count && area < SLIVER_AREA; i++) area += fan_area(polygon, i);
    /* The sides of a sliver do not say where it ends, so its box is added. */
    const int64_t edges = count > 1 ? count : 0, rows = edges + (area < SLIVER_AREA ? 4 : 0);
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
        allowances[row] = DOT_ERROR * dot_size(normals + 2 * row, reach, 2);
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

void polygon_intersections(Job *job) {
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

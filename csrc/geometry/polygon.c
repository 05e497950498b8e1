/* Convex polygons as anticlockwise vertices. One vertex is a point, and two are a segment. */
#include "geometry/kernels.h"
#include "geometry/numerics.h"

#define GROUP 8

/* Whole groups of vertices, with the last one repeated, spare the branch on their number. */
VECTORISED void polygon_support(Job *job) {
    const Pieces all = job->pieces;
    const int64_t count = job->query_count, stride = job->query_stride;
    const int absolute = job->absolute;
    for (int64_t piece = 0; piece < all.count; piece++) {
        const int64_t first = all.starts[piece], last = all.starts[piece + 1] - 1;
        const double *directions = job->queries + piece * stride, *origin = all.origins + 2 * piece;
        double *result = job->result + piece * count;
        for (int64_t q = 0; q < count; q += 2) {
            const int64_t r = q + 1 < count ? q + 1 : q;
            const double *a = directions + 2 * q, *b = directions + 2 * r;
            double along_a = -INFINITY, along_b = -INFINITY;
            for (int64_t group = first; group <= last; group += GROUP)
                for (int i = 0; i < GROUP; i++) {
                    const double *vertex = all.vertices + 2 * (group + i < last ? group + i : last);
                    along_a = larger(along_a, dot(a, vertex, 2));
                    along_b = larger(along_b, dot(b, vertex, 2));
                }
            result[q] = along_a + (absolute ? dot(a, origin, 2) : 0);
            result[r] = along_b + (absolute ? dot(b, origin, 2) : 0);
        }
        job_tick(job, count * (last - first + GROUP));
    }
}

INLINE const double *polygon_at(const Job *job, int64_t piece, int64_t *count) {
    *count = job->pieces.starts[piece + 1] - job->pieces.starts[piece];
    return job->pieces.vertices + 2 * job->pieces.starts[piece];
}

INLINE int same_point(const double *a, const double *b) { return a[0] == b[0] && a[1] == b[1]; }

static void emit_polygon(Job *job, int output, const double *vertices, int64_t count) {
    double *out = EXTEND(job, output + 1, double, 2 * count);
    int64_t kept = 0;
    for (int64_t i = 0; i < count; i++)
        if (!kept || !same_point(vertices + 2 * i, out + 2 * kept - 2)) copy(out + 2 * kept++, vertices + 2 * i, 2);
    if (kept > 1 && same_point(out, out + 2 * kept - 2)) kept--;
    job->outputs[output + 1].used -= 2 * (count - kept) * sizeof(double);
    *EXTEND(job, output, int64_t, 1) = kept;
}

/* Where the edge from a to b crosses a line, measured from the nearer end. */
INLINE void crossing(double *out, const double *a, double excess_a, const double *b, double excess_b,
                     const double *normal, double offset) {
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

static void cut_one(Job *job, int64_t piece) {
    int64_t count;
    const double *vertices = polygon_at(job, piece, &count);
    const Rows cuts = job_rows(job, piece);
    const int64_t room = count + cuts.count;
    double *excess = BORROW(job, double, 5 * room), *spare[2] = {excess + room, excess + 3 * room};
    double size[2] = {0, 0};
    for (int64_t i = 0; i < 2 * count; i++) size[i % 2] = larger(size[i % 2], fabs(vertices[i]));
    for (int64_t row = 0, turn = 0; row < cuts.count; row++) {
        const double *normal = cuts.normals + 2 * row;
        double allowance, least = INFINITY, most = 0;
        const double offset = local_offset(job, piece, &cuts, row, &allowance);
        int64_t worst = -1;
        allowance += TOUCHING * dot_size(normal, size, 2);
        for (int64_t i = 0; i < count; i++) {
            const double value = dot(normal, vertices + 2 * i, 2) - offset;
            excess[i] = fabs(value) > allowance ? value : 0;
            least = smaller(least, excess[i]);
            worst = excess[i] > most ? i : worst, most = larger(most, excess[i]);
        }
        job_tick(job, 10 * count);
        if (least > 0) return;
        if (worst < 0) continue;
        count = cut_run(spare[turn], vertices, count, excess, worst, normal, offset);
        vertices = spare[turn], turn = 1 - turn;
    }
    *EXTEND(job, 0, int64_t, 1) = piece;
    emit_polygon(job, 1, vertices, count);
}

void polygon_cut(Job *job) { job_each(job, cut_one); }

static void halfspaces_of(Job *job, int64_t piece) {
    int64_t count;
    const double *vertices = polygon_at(job, piece, &count);
    double box[4] = {-INFINITY, -INFINITY, -INFINITY, -INFINITY}, area = 0;
    for (int64_t i = 0; i < 2 * count; i++) {
        box[i % 2] = larger(box[i % 2], vertices[i]);
        box[2 + i % 2] = larger(box[2 + i % 2], -vertices[i]);
    }
    const double size[2] = {larger(box[0], box[2]), larger(box[1], box[3])};
    const double units[2] = {unit_scale(box[0] + box[2]), unit_scale(box[1] + box[3])};
    for (int64_t i = 2; i < count; i++) {
        const double *a = vertices + 2 * i - 2, *b = a + 2;
        area += (a[0] - vertices[0]) * units[0] * (b[1] - vertices[1]) * units[1] -
                (a[1] - vertices[1]) * units[1] * (b[0] - vertices[0]) * units[0];
    }
    /* The sides of a sliver do not say where it ends, so its box is added. */
    const int64_t edges = count > 1 ? count : 0, rows = edges + (area < 1e-3 ? 4 : 0);
    double *normals = EXTEND(job, 1, double, 2 * rows), *offsets = EXTEND(job, 2, double, rows);
    double *allowances = EXTEND(job, 3, double, rows);
    for (int64_t row = 0; row < edges; row++) {
        const int64_t next = row + 1 < count ? row + 1 : 0;
        double *normal = normals + 2 * row;
        normal[0] = vertices[2 * next + 1] - vertices[2 * row + 1];
        normal[1] = vertices[2 * row] - vertices[2 * next];
        normalise(normal, 2);
        /* Rounding can tilt a very short edge; it must still not cut its neighbours. */
        double offset = larger(dot(normal, vertices + 2 * row, 2), dot(normal, vertices + 2 * next, 2));
        for (int64_t i = next; dot(normal, vertices + 2 * (i = i + 1 < count ? i + 1 : 0), 2) > offset;)
            offset = dot(normal, vertices + 2 * i, 2);
        for (int64_t i = row; dot(normal, vertices + 2 * (i = (i ? i : count) - 1), 2) > offset;)
            offset = dot(normal, vertices + 2 * i, 2);
        offsets[row] = offset;
    }
    for (int64_t row = edges, side = 0; row < rows; row++, side++) {
        normals[2 * row + side % 2] = side < 2 ? 1 : -1, normals[2 * row + 1 - side % 2] = 0;
        offsets[row] = box[side];
    }
    for (int64_t row = 0; row < rows; row++) allowances[row] = TOUCHING * dot_size(normals + 2 * row, size, 2);
    *EXTEND(job, 0, int64_t, 1) = rows;
    job_tick(job, 20 * count);
}

void polygon_halfspaces(Job *job) { job_each(job, halfspaces_of); }

static void map_one(Job *job, int64_t piece) {
    int64_t count;
    const double *vertices = polygon_at(job, piece, &count);
    const double *matrix = job->queries + piece * job->query_stride;
    double *image = BORROW(job, double, 2 * count + 4), top[2], bottom[2];
    copy(top, matrix, 2), copy(bottom, matrix + 2, 2), normalise(top, 2), normalise(bottom, 2);
    const double plus = top[0] * bottom[1], minus = top[1] * bottom[0];
    if (fabs(plus - minus) <= TOUCHING * fabs(plus)) {
        const double *along = largest(top, 2) > 0 ? top : bottom, *ends[2] = {vertices, vertices};
        for (const double *vertex = vertices; vertex < vertices + 2 * count; vertex += 2) {
            if (dot(along, vertex, 2) < dot(along, ends[0], 2)) ends[0] = vertex;
            if (dot(along, vertex, 2) > dot(along, ends[1], 2)) ends[1] = vertex;
        }
        for (int i = 0; i < 4; i++) image[i] = dot(matrix + 2 * (i % 2), ends[i / 2], 2);
        emit_polygon(job, 0, image, 2);
        return;
    }
    for (int64_t i = 0; i < count; i++) {
        const double *vertex = vertices + 2 * (plus > minus ? i : count - 1 - i);
        image[2 * i] = dot(matrix, vertex, 2), image[2 * i + 1] = dot(matrix + 2, vertex, 2);
    }
    emit_polygon(job, 0, image, count);
}

void polygon_map(Job *job) { job_each(job, map_one); }

/* Supports, boxes and linear images of polygons. */
#include "geometry/polygon.h"

void polygon_support(Job *job) {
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
#pragma GCC unroll 8
                for (int i = 0; i < GROUP; i++) {
                    const double *vertex = all.vertices + 2 * (group + i < last ? group + i : last);
                    along_a = larger(along_a, MULTIPLY_ADD(a[1], vertex[1], a[0] * vertex[0]));
                    along_b = larger(along_b, MULTIPLY_ADD(b[1], vertex[1], b[0] * vertex[0]));
                }
            result[q] = along_a + (absolute ? dot(a, origin, 2) : 0);
            result[r] = along_b + (absolute ? dot(b, origin, 2) : 0);
        }
        job_tick(job, count * (last - first + GROUP));
    }
}

void polygon_boxes(Job *job) {
    for (int64_t piece = 0; piece < job->pieces.count; piece++) {
        const Polygon polygon = polygon_at(&job->pieces, piece);
        for (int j = 0; j < 2; j++) {
            const double origin = job->absolute ? polygon.origin[j] : 0;
            job->result[4 * piece + 2 * j] = origin + polygon.low[j];
            job->result[4 * piece + 2 * j + 1] = origin + polygon.high[j];
        }
    }
}

INLINE int same_point(const double *a, const double *b) { return a[0] == b[0] && a[1] == b[1]; }

void emit_polygon(Job *job, int output, const double *vertices, int64_t count) {
    double *out = EXTEND(job, output + 1, double, 2 * count);
    int64_t kept = 0;
    for (int64_t i = 0; i < count; i++)
        if (!kept || !same_point(vertices + 2 * i, out + 2 * kept - 2))
            copy(out + 2 * kept++, vertices + 2 * i, 2);
    if (kept > 1 && same_point(out, out + 2 * kept - 2)) kept--;
    job->outputs[output + 1].used -= 2 * (count - kept) * sizeof(double);
    *EXTEND(job, output, int64_t, 1) = kept;
}

static void map_one(Job *job, int64_t piece) {
    const Polygon polygon = polygon_at(&job->pieces, piece);
    const int64_t count = polygon.count;
    const double *vertices = polygon.vertices;
    const double *matrix = job->queries + piece * job->query_stride;
    double *image = BORROW(job, double, 2 * count + 4), top[2], bottom[2];
    copy(top, matrix, 2), copy(bottom, matrix + 2, 2), normalise(top, 2), normalise(bottom, 2);
    const double plus = top[0] * bottom[1], minus = top[1] * bottom[0];
    if (fabs(plus - minus) <= DOT_ERROR * fabs(plus)) {
        const double *along = max_norm(top, 2) > 0 ? top : bottom, *ends[2] = {vertices, vertices};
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

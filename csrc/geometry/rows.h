/* The half-spaces that one piece is cut with. */
#ifndef RANDSET_GEOMETRY_ROWS_H
#define RANDSET_GEOMETRY_ROWS_H

#include "geometry/kernels.h"
#include "geometry/numerics.h"

typedef struct {
    int64_t count;
    const double *normals, *offsets, *allowances, *anchor;
} Rows;

INLINE Rows job_rows(const Job *job, int64_t piece) {
    const Halfspaces *all = &job->halfspaces;
    const int dim = job->pieces.dim;
    int64_t first = all->spans ? all->spans[2 * piece] : piece * all->offset_stride;
    return (Rows){
        .count = all->spans ? all->spans[2 * piece + 1] - first : all->rows,
        .normals = all->normals + (all->spans ? first * dim : piece * all->normal_stride),
        .offsets = all->offsets + first,
        .allowances = all->allowances ? all->allowances + first : NULL,
        .anchor = all->anchors ? all->anchors + piece * dim : NULL,
    };
}

/* A row's offset measured from an origin, and how much of that may be rounding error. */
INLINE double local_offset(const Rows *rows, int64_t row, const double *origin, int dim,
                           double *allowance) {
    const double *normal = rows->normals + row * dim;
    double offset = rows->offsets[row], size = 0;
    *allowance = 0;
    if (isinf(offset)) return offset;
    if (rows->anchor) {
        for (int j = 0; j < dim; j++) {
            double term = normal[j] * (origin[j] - rows->anchor[j]);
            offset -= term, size += fabs(term);
        }
    } else {
        offset = exact_residual(offset, normal, origin, dim);
    }
    *allowance = DOT_ERROR * (size + fabs(offset)) + (rows->allowances ? rows->allowances[row] : 0);
    return offset;
}

#endif

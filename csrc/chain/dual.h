/* The dual simplex method on {z : normals z <= slacks}, for many dimensions and very many rows.
 *
 * It works on the rows of least slack, tests the optimum against the others, and adds those that
 * fail. Most are cleared by their slack alone, since the normals have length one. Single precision
 * only ever chooses the next row; the vertex and the last test are in double precision.
 */
#ifndef RANDSET_DUAL_H
#define RANDSET_DUAL_H

#include "common/status.h"
#include "common/vmath.h"

typedef struct {
    /* The caller sets these. The set must hold z = 0, and be bounded along the direction. */
    const double *normals; /* rows × dim */
    const double *slacks;
    double reach; /* rows with less slack are worked on from the start */
    /* The vertex. Edge k loosens row tight[k] at unit rate; a negative row is a side of a box. */
    double *point, *edges, *weights;
    int64_t *tight;
    int dim;
    int64_t rows, count, capacity;
    const double *bend;
    int64_t *working;
    char *is_working;
    float *columns; /* the working rows' normals, in blocks that are stored by coordinate */
    float *excess,
        *lengths; /* how far each is broken, and its squared length in the edges' basis */
    double *work;
} Dual;

Status dual_alloc(Dual *dual, int dim, int64_t rows);
void dual_free(Dual *dual);

/* Find the point furthest along `direction`; returns whether that succeeded. With a `bend`, each
 * normal gains that vector times its row's slack, which is a projective change of coordinates. */
int dual_maximise(Dual *dual, const double *direction, const double *bend);

/* result = matrix vector, for a matrix that is stored by row. */
INLINE void multiply(const double *restrict matrix, int rows, int64_t columns,
                     const double *restrict vector, double *restrict result) {
    int k = 0;
    for (; k + 4 <= rows && columns > 4; k += 4) {
        const double *a = matrix + k * columns, *b = a + columns, *c = b + columns,
                     *d = c + columns;
        double sa = 0, sb = 0, sc = 0, sd = 0;
#pragma omp simd reduction(+ : sa, sb, sc, sd)
        for (int64_t i = 0; i < columns; i++)
            sa += a[i] * vector[i], sb += b[i] * vector[i], sc += c[i] * vector[i],
                sd += d[i] * vector[i];
        result[k] = sa, result[k + 1] = sb, result[k + 2] = sc, result[k + 3] = sd;
    }
    for (; k < rows; k++)
        result[k] = columns > 8 ? long_dot(matrix + k * columns, vector, columns)
                                : dot(matrix + k * columns, vector, columns);
}

/* Give edge `place` to a row that each edge k loosens at the rate shares[k]. `weights` are a
 * direction's coordinates in the tight normals. `blend`, if any, gains the old edges times
 * `shares`. `pivot` is scratch. */
INLINE void exchange_edge(double *edges, double *restrict weights, int dim, int place,
                          const double *restrict shares, double *restrict pivot,
                          double *restrict blend) {
    const double scale = 1 / shares[place], weight = weights[place] * scale;
    for (int i = 0; i < dim; i++) pivot[i] = scale * edges[place * dim + i];
    int k = 0;
    for (; k + 4 <= dim; k += 4) {
        double *restrict a = edges + k * dim, *restrict b = a + dim, *restrict c = b + dim,
                         *restrict d = c + dim;
        const double sa = shares[k], sb = shares[k + 1], sc = shares[k + 2], sd = shares[k + 3];
#pragma omp simd
        for (int i = 0; i < dim; i++) {
            const double p = pivot[i], ea = a[i], eb = b[i], ec = c[i], ed = d[i];
            if (blend) blend[i] += sa * ea + sb * eb + sc * ec + sd * ed;
            a[i] = ea - sa * p, b[i] = eb - sb * p, c[i] = ec - sc * p, d[i] = ed - sd * p;
        }
    }
    for (; k < dim; k++)
        for (int i = 0; i < dim; i++) {
            if (blend) blend[i] += shares[k] * edges[k * dim + i];
            edges[k * dim + i] -= shares[k] * pivot[i];
        }
    for (int i = 0; i < dim; i++) edges[place * dim + i] = pivot[i];
    for (k = 0; k < dim; k++) weights[k] -= shares[k] * weight;
    weights[place] = weight;
}

#endif

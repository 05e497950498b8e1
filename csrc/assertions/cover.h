/* Convex polygons whose union holds a curved set of the plane, and little else. */
#ifndef RANDSET_COVER_H
#define RANDSET_COVER_H

#include "assertions/search.h"

/* The caller frees `vertices` and `polygons`. */
typedef struct {
    double *vertices;  /* x and y, from the low corner of the piece's box */
    int64_t *polygons; /* for each, its piece and where its vertices end */
    int64_t vertex_count, polygon_count, vertex_capacity, polygon_capacity;
} Cover;

/* Cover the values of the steps x and y where `condition` holds. `boxes` bounds them for each
 * piece, and the tolerance is a share of its sides. The effort is the most polygons in all. */
int cover_pieces(const Pieces *pieces, const Program *program, int x, int y, int condition,
                 const double *boxes, Limits limits, Cover *cover);

#endif

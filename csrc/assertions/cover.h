/* Convex pieces whose union holds a curved set, and little else. */
#ifndef RANDSET_COVER_H
#define RANDSET_COVER_H

#include "assertions/search.h"

/* The caller frees `rows` and `parts`. */
typedef struct {
    /* With two axes, the vertices of polygons, from the low corner of the piece's box.
     * With more, the normal and the level of each cut that makes a cell of the piece. */
    double *rows;
    int64_t *parts; /* for each polygon or cell, its piece and where its rows end */
    int64_t row_count, part_count, row_capacity, part_capacity;
} Cover;

/* Cover the values of `steps` where `condition` holds; more than two must be linear. `boxes` bounds
 * them for each piece, and the tolerance is a share of its sides. The effort is the most parts. */
int cover_pieces(const Pieces *pieces, const Program *program, const int *steps, int axes,
                 int condition, const double *boxes, Limits limits, Cover *cover);

#endif

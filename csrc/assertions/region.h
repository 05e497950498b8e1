/* Convex polygons against a closed region of the plane: areas with holes, lines and points. */
#ifndef RANDSET_REGION_H
#define RANDSET_REGION_H

#include "assertions/cell.h"
#include "assertions/findings.h"

/* `edges` holds x0, y0, x1, y1 for each edge, with neighbours near each other in the list.
 * The first `ring_edges` of them bound areas; the rest are lines, and points if of no length. */
int region_findings(const Pieces *polygons, const double *edges, int64_t edge_count,
                    int64_t ring_edges, Poll poll, int8_t *findings);

#endif

/* Branch and bound within each piece: does a clause hold anywhere, and how large can a step be? */
#ifndef RANDSET_SEARCH_H
#define RANDSET_SEARCH_H

#include "assertions/cell.h"
#include "assertions/findings.h"
#include "assertions/program.h"

typedef struct {
    double tolerance; /* relative to an expression's spread over the piece, or its size if less */
    int64_t effort;   /* the most steps enclosed for one question about one piece */
    Poll poll;
} Limits;

/* Per piece, the Findings flags: `inside` holds at points that MEET, and `outside` at those that
 * LEAVE. */
int search_findings(const Pieces *pieces, const Program *program, int inside, int outside,
                    Limits limits, int8_t *findings);

/* Per piece, bounds on `step` where `condition` holds; (inf, -inf) if it has no value there.
 * Neither is further than the piece's entry in `gaps` from a value that is taken. */
int search_bounds(const Pieces *pieces, const Program *program, int step, int condition,
                  Limits limits, double *bounds, double *gaps);

#endif

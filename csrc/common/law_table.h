/* A tabulated law: exponential between knots, so its tails and their inverses have closed forms. */
#ifndef RANDSET_LAW_TABLE_H
#define RANDSET_LAW_TABLE_H

#include "common/law.h"

typedef struct {
    double below, above, density;
} Tails;
typedef struct {
    double log_tail, hazard;
} FarTail;

void table_tails(const Law *law, const double *points, int64_t count, double *below, double *above,
                 double *density);
/* `points` may be the same array as `below`. */
void table_points(const Law *law, const double *below, const double *above, int64_t count,
                  double *points);
FarTail table_far_tail(const Law *law, double t, int upper);

#endif

/* A tabulated law: exponential between knots, so its tails and their inverses have closed forms. */
#ifndef RANDSET_LAW_TABLE_H
#define RANDSET_LAW_TABLE_H

#include "common/law.h"

typedef struct { double below, above, density; } Tails;
typedef struct { double log_tail, hazard; } FarTail;

Tails table_tails(const Law *law, double t);
double table_point(const Law *law, double below, double above);
FarTail table_far_tail(const Law *law, double t, int upper);

#endif

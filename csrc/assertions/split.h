/* Where to split a cell so that a step's enclosure improves most. */
#ifndef RANDSET_SPLIT_H
#define RANDSET_SPLIT_H

#include "assertions/enclose.h"

/* The plane normal . z = level. */
typedef struct {
    const double *normal; /* NULL if no split would help; valid until the next enclosure */
    double level;
    int is_outward; /* it cuts off an unbounded tail */
} Split;

/* A number in [0, 1). Choosing at random, from a fixed seed, starves no direction. */
INLINE double next_share(uint64_t *state) {
    *state = *state * 6364136223846793005u + 1442695040888963407u;
    return (*state >> 11) * 0x1p-53;
}

/* `step` must have been enclosed on the current cell. */
Split choose_split(Encloser *self, int step, uint64_t *state);

#endif

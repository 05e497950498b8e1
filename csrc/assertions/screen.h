/* A first pass for linear assertions, on many pieces at a time, that leaves few for the search. */
#ifndef RANDSET_SCREEN_H
#define RANDSET_SCREEN_H

#include "assertions/findings.h"
#include "assertions/logic.h"

INLINE int8_t flags_of(Truth inside, Truth outside) {
    return (inside >= SOMEWHERE) * MEETS + (inside == UNKNOWN) * MAY_MEET +
           (outside >= SOMEWHERE) * LEAVES + (outside == UNKNOWN) * MAY_LEAVE;
}

/* Pieces that it cannot settle get MAY_MEET or MAY_LEAVE. */
int screen_findings(const Pieces *pieces, const Program *program, int inside, int outside,
                    Poll poll, int8_t *findings);

#endif

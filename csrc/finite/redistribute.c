/* PCR5 and PCR6: every choice of one set from each source, and what goes back if they conflict. */
#include <stdlib.h>
#include <string.h>

#include "cells.h"
#include "common/cpu.h"

typedef struct {
    Cells masses, gains;
    const int32_t *places;
    int64_t sources;
    bool multiply;
    int64_t *chosen;   /* a row for each source */
    int64_t *claimant; /* for each set, one more than the first source that chose it, or zero */
    double *claims;    /* a block of cells for each source */
} Choice;

INLINE void give_back(const Choice *choice, int64_t first, int64_t count) {
    double shares[CELL_BLOCK], totals[CELL_BLOCK];
    for (int64_t c = 0; c < count; c++) shares[c] = 1, totals[c] = 0;
    for (int64_t s = 0; s < choice->sources; s++) {
        const double *mass = row_of(choice->masses, choice->chosen[s], first);
        int64_t *claimant = choice->claimant + choice->places[choice->chosen[s]];
        double *restrict claim = choice->claims + s * count;
        for (int64_t c = 0; c < count; c++) shares[c] *= mass[c];
        if (choice->multiply && *claimant) {
            double *restrict earlier = choice->claims + (*claimant - 1) * count;
            for (int64_t c = 0; c < count; c++) earlier[c] *= mass[c], claim[c] = 0;
        } else {
            for (int64_t c = 0; c < count; c++) claim[c] = mass[c];
            *claimant = s + 1;
        }
    }
    for (int64_t s = 0; s < choice->sources; s++)
        for (int64_t c = 0; c < count; c++) totals[c] += choice->claims[s * count + c];
    for (int64_t c = 0; c < count; c++) shares[c] /= totals[c] > 0 ? totals[c] : 1;
    for (int64_t s = 0; s < choice->sources; s++) {
        int32_t place = choice->places[choice->chosen[s]];
        double *restrict gain = row_of(choice->gains, place, first);
        for (int64_t c = 0; c < count; c++) gain[c] += shares[c] * choice->claims[s * count + c];
        choice->claimant[place] = 0;
    }
}

Status redistribute_conflict(const uint64_t *bits, int64_t words, Cells masses,
                             const int64_t *starts, int64_t sources, const int32_t *places,
                             bool multiply, Cells gains, Poll poll) {
    Choice choice = {masses, gains, places, sources, multiply,
                     malloc(sources * sizeof(int64_t)), calloc(gains.rows, sizeof(int64_t)),
                     malloc((sources * block_at(0, masses.cells) + 1) * sizeof(double))};
    /* Row s is the intersection of the sets chosen before source s. */
    uint64_t *meets = malloc((sources + 1) * words * sizeof *meets);
    Status status =
        choice.chosen && choice.claimant && choice.claims && meets ? FINISHED : OUT_OF_MEMORY;
    for (int64_t first = 0, steps = 0; first < masses.cells && !status; first += CELL_BLOCK) {
        int64_t count = block_at(first, masses.cells);
        memset(meets, 0xFF, words * sizeof *meets);
        memcpy(choice.chosen, starts, sources * sizeof *starts);
        for (int64_t changed = 0; changed >= 0 && !status;) {
            for (int64_t s = changed; s < sources; s++)
                for (int64_t w = 0; w < words; w++)
                    meets[(s + 1) * words + w] =
                        meets[s * words + w] & bits[choice.chosen[s] * words + w];
            if (is_empty(meets + sources * words, words)) {
                if (count == 1) give_back(&choice, first, 1); /* without the loops over cells */
                else give_back(&choice, first, count);
            }
            if (interrupted(&steps, sources * count + words, poll)) status = INTERRUPTED;
            for (changed = sources - 1; changed >= 0; changed--) {
                if (++choice.chosen[changed] < starts[changed + 1]) break;
                choice.chosen[changed] = starts[changed];
            }
        }
    }
    free(choice.chosen);
    free(choice.claimant);
    free(choice.claims);
    free(meets);
    return status;
}

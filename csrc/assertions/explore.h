/* The moves that every search of a piece is made of: cut a cell, keep a side for later, go on. */
#ifndef RANDSET_EXPLORE_H
#define RANDSET_EXPLORE_H

#include "assertions/faces.h"
#include "assertions/logic.h"
#include "assertions/search.h"
#include "assertions/split.h"

/* A cut's note is one of these, or says what a comparison counts as beyond it. */
enum { PLAIN = -1, OUTWARD = -2 };
INLINE int assuming(int comparison, int holds) { return 2 * comparison + holds; }

typedef struct {
    double priority;
    int64_t cut;
} Waiting;

typedef struct {
    Cell cell;
    Faces faces;
    Judge judge;
    Limits limits;
    Waiting *heap;
    int64_t waiting, heap_capacity;
    int64_t deadline, next_poll; /* in work */
    double *spreads;             /* per step, its width on the whole piece */
    int outward_cuts;            /* that led to the current cell */
    int status;
} Search;

void explore_later(Search *self, int64_t cut, double priority);
int64_t explore_next(Search *self);
void explore_enter(Search *self, int64_t cut);
/* Go on with the side sign (normal . z - level) >= 0. The other waits, unless its priority is NaN.
 */
void explore_branch(Search *self, Split split, double sign, int other_note, double priority);
/* The half-space outside which sign step < least for sure; no normal if it removes too little. */
Split relaxation(const Search *self, int step, double sign, double least);
/* Part the points where a comparison can hold from those where it cannot, if a plane does that. */
int branch_on_comparison(Search *self, int index, double priority);
/* Split where `step` is least well known, and go first to where sign step is larger. */
int branch_on_step(Search *self, int step, double sign, double priority);
int is_too_deep(const Search *self);
void explore_begin(Search *self);
int is_spent(const Search *self);
void explore_create(Search *self, const Pieces *pieces, const Program *program, Limits limits);
int explore_destroy(Search *self);
int open_piece(Search *self, int64_t index);

#endif

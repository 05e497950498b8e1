/* Pairs are admitted from the greatest value down, and the flow from rows to columns is kept at its
 * maximum. A search tree of all that the rows with mass left can reach grows with each new pair,
 * and is planted again only after mass has moved. Sets of rows and of columns are bits. */
#include <float.h>
#include <stdlib.h>
#include <string.h>

#include "common/cpu.h"
#include "transport/transport.h"

enum { NONE = -1 };

typedef struct {
    int64_t rows, columns, row_words, column_words;
    double *supply, *demand, *flow;
    double dust;        /* less than this could not change the total that has moved */
    uint64_t *admitted; /* for each row, its columns */
    uint64_t *senders;  /* for each column, the rows with flow into it */
    uint64_t *seen_rows, *seen_columns;
    int64_t *row_parent, *column_parent, *queue;
} Network;

INLINE int has(const uint64_t *set, int64_t k) { return set[k >> 6] >> (k & 63) & 1; }
INLINE void put(uint64_t *set, int64_t k) { set[k >> 6] |= (uint64_t)1 << (k & 63); }
INLINE void drop(uint64_t *set, int64_t k) { set[k >> 6] &= ~((uint64_t)1 << (k & 63)); }

/* Grow the tree from the first `queued` rows of the queue. Return a column with room, or NONE. */
static int64_t grow(Network *self, int64_t queued) {
    for (int64_t next = 0; next < queued; next++) {
        const int64_t i = self->queue[next];
        for (int64_t w = 0; w < self->column_words; w++) {
            uint64_t fresh = self->admitted[i * self->column_words + w] & ~self->seen_columns[w];
            for (self->seen_columns[w] |= fresh; fresh; fresh &= fresh - 1) {
                const int64_t j = 64 * w + trailing_zeros(fresh);
                self->column_parent[j] = i;
                if (self->demand[j] > self->dust) return j;
                for (int64_t v = 0; v < self->row_words; v++) {
                    uint64_t back = self->senders[j * self->row_words + v] & ~self->seen_rows[v];
                    for (self->seen_rows[v] |= back; back; back &= back - 1) {
                        const int64_t sender = 64 * v + trailing_zeros(back);
                        self->row_parent[sender] = j, self->queue[queued++] = sender;
                    }
                }
            }
        }
    }
    return NONE;
}

static int64_t plant(Network *self) {
    memset(self->seen_rows, 0, (self->row_words + self->column_words) * sizeof(uint64_t));
    int64_t queued = 0;
    for (int64_t i = 0; i < self->rows; i++)
        if (self->supply[i] > self->dust)
            put(self->seen_rows, i), self->row_parent[i] = NONE, self->queue[queued++] = i;
    return grow(self, queued);
}

/* Move as much as the tree's path to this column allows, and return how much that is. */
static double augment(Network *self, int64_t last) {
    double moved = self->demand[last];
    for (int64_t j = last; j != NONE;) {
        const int64_t i = self->column_parent[j];
        j = self->row_parent[i];
        const double room = j == NONE ? self->supply[i] : self->flow[i * self->columns + j];
        moved = room < moved ? room : moved;
    }
    self->demand[last] -= moved;
    for (int64_t j = last; j != NONE;) {
        const int64_t i = self->column_parent[j];
        double *flows = self->flow + i * self->columns;
        flows[j] += moved, put(self->senders + j * self->row_words, i);
        j = self->row_parent[i];
        if (j == NONE) self->supply[i] -= moved;
        else if ((flows[j] -= moved) <= self->dust) drop(self->senders + j * self->row_words, i);
    }
    return moved;
}

static int64_t admit_all(Network *self, const double *table, const int64_t *order, Poll poll,
                         double *values, double *masses) {
    int64_t count = 0, paths = 0;
    double tail = 0;
    plant(self);
    for (int64_t k = 0; k < self->rows * self->columns && tail < 1 - SAME_MASS; k++) {
        const int64_t i = order[k] / self->columns, j = order[k] % self->columns;
        put(self->admitted + i * self->column_words, j);
        if (!has(self->seen_rows, i) || has(self->seen_columns, j)) continue;
        double moved = 0;
        self->queue[0] = i;
        for (int64_t last = grow(self, 1); last != NONE; last = plant(self)) {
            moved += augment(self, last);
            self->dust = DBL_EPSILON * (tail + moved);
            if (++paths % 1024 == 0 && poll()) return INTERRUPTED;
        }
        if (moved > 0) values[count] = table[order[k]], masses[count++] = moved, tail += moved;
    }
    return count;
}

int64_t flow_tail(const Transport *problem, const int64_t *order, Poll poll, double *values,
                  double *masses) {
    const int64_t n = problem->rows, m = problem->columns;
    const int64_t row_words = (n + 63) / 64, column_words = (m + 63) / 64;
    double *amounts = calloc(n + m + n * m, sizeof(double));
    uint64_t *sets = calloc((n + 1) * column_words + (m + 1) * row_words, sizeof(uint64_t));
    int64_t *places = malloc((2 * n + m) * sizeof(int64_t)), count = OUT_OF_MEMORY;
    if (amounts && sets && places) {
        Network network = {n, m, row_words, column_words, amounts, amounts + n, amounts + n + m};
        network.seen_rows = sets, network.seen_columns = sets + row_words;
        network.admitted = network.seen_columns + column_words;
        network.senders = network.admitted + n * column_words;
        network.row_parent = places, network.queue = places + n;
        network.column_parent = places + 2 * n;
        memcpy(network.supply, problem->row_masses, n * sizeof(double));
        memcpy(network.demand, problem->column_masses, m * sizeof(double));
        count = admit_all(&network, problem->table, order, poll, values, masses);
    }
    free(amounts), free(sets), free(places);
    return count;
}

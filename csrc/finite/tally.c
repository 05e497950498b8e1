/* A hash table of subsets, for frames of any size. */
#include "tally.h"

#include <math.h>
#include <string.h>

#include "common/cpu.h"

/* Slots are fetched this many at a time, so that a table larger than the cache is as fast. */
enum { BATCH = 64 };

/* The set that a pair gives, without writing it down. */
typedef struct {
    const uint64_t *left, *right;
    bool unite;
} Pair;

INLINE uint64_t word_of(Pair pair, int64_t w) {
    return pair.unite ? pair.left[w] | pair.right[w] : pair.left[w] & pair.right[w];
}

static Pair pair_numbered(const Tally *tally, uint64_t number) {
    int64_t words = tally->a.words;
    Pair pair = {tally->a.bits + number / tally->b.count * words,
                 tally->b.bits + number % tally->b.count * words, tally->operation == UNION};
    if (tally->operation == INTERSECTION_ELSE_UNION) {
        uint64_t meet = 0;
        for (int64_t w = 0; w < words; w++) meet |= word_of(pair, w);
        pair.unite = !meet;
    }
    return pair;
}

static bool give_one_set(const Tally *tally, uint64_t first, uint64_t second) {
    Pair a = pair_numbered(tally, first), b = pair_numbered(tally, second);
    uint64_t differ = 0;
    for (int64_t w = 0; w < tally->a.words; w++) differ |= word_of(a, w) ^ word_of(b, w);
    return !differ;
}

/* In the upper half of a word. Words are mixed apart, so no product waits for the one before. */
INLINE uint64_t hash_of(Pair pair, int64_t words) {
    uint64_t hash = 0;
    for (int64_t w = 0; w < words; w++) {
        uint64_t mixed = word_of(pair, w) + (uint64_t)w * 0xD6E8FEB86659FD93u;
        mixed = (mixed ^ mixed >> 32) * 0x9E3779B97F4A7C15u;
        hash += (mixed ^ mixed >> 32) * 0xD6E8FEB86659FD93u;
    }
    return hash >> 32 << 32;
}

static double log_sum(double a, double b) { return fmax(a, b) + log1p(exp(-fabs(a - b))); }

/* Where the search for a hash starts. It rises with the hash. */
INLINE uint64_t home_of(uint64_t hash, int64_t slot_count) {
    return (hash >> 32) * slot_count >> 32;
}

INLINE uint64_t after(uint64_t place, int64_t slot_count) {
    return place + 1 == (uint64_t)slot_count ? 0 : place + 1;
}

/* The entry's number, plus one. */
INLINE uint32_t add(Tally *tally, uint64_t hash, Entry new, int64_t words) {
    int64_t slot_count = tally->slot_count;
    for (uint64_t place = home_of(hash, slot_count);; place = after(place, slot_count)) {
        uint64_t slot = tally->slots[place];
        if (!slot) {
            tally->entries[tally->count++] = new;
            tally->slots[place] = hash | (uint64_t)tally->count;
            return (uint32_t)tally->count;
        }
        if ((slot ^ hash) >> 32) continue;
        Entry *old = tally->entries + (uint32_t)slot - 1;
        if (words == 1 ? old->key != new.key : !give_one_set(tally, old->key, new.key)) continue;
        if (tally->logarithmic) old->weight = log_sum(old->weight, new.weight);
        else old->weight += new.weight;
        return (uint32_t)slot;
    }
}

typedef struct {
    int64_t count, room, numbers[BATCH];
    uint64_t hashes[BATCH];
    Entry entries[BATCH];
} Batch;

/* Set `i` of `a` against those of `b` from `j` on, until the batch is full. Returns the next j. */
INLINE int64_t gather(Tally *tally, Batch *batch, int64_t i, int64_t j, int64_t words) {
    const Subsets b = tally->b;
    const Operation operation = tally->operation;
    const bool logarithmic = tally->logarithmic;
    const uint64_t *set = tally->a.bits + i * words;
    const double weight = tally->a.weights[i];
    /* On a large frame most sets are small and most pairs disjoint, which few words can show. */
    int64_t first = 0, end = words, count = batch->count;
    while (first < end && !set[first]) first++;
    while (first < end && !set[end - 1]) end--;
    double empty = logarithmic ? -INFINITY : 0;
    bool any_empty = false;
    for (; j < b.count && count < batch->room; j++) {
        const uint64_t *other = b.bits + j * words;
        double both = logarithmic ? weight + b.weights[j] : weight * b.weights[j];
        uint64_t meet = 0;
        for (int64_t w = first; w < end; w++) meet |= set[w] & other[w];
        if (!meet && (operation == INTERSECTION || (first == end && is_empty(other, words)))) {
            empty = logarithmic ? log_sum(empty, both) : empty + both;
            any_empty = true;
            continue;
        }
        Pair pair = {set, other, !meet || operation == UNION};
        uint64_t hash = batch->hashes[count] = hash_of(pair, words);
        PREFETCH(tally->slots + home_of(hash, tally->slot_count));
        uint64_t number = batch->numbers[count] = i * b.count + j;
        batch->entries[count++] = (Entry){words == 1 ? word_of(pair, 0) : number, both};
    }
    batch->count = count;
    if (any_empty) {
        if (!logarithmic) add_to(&tally->empty, empty);
        else tally->empty.value = tally->has_empty ? log_sum(tally->empty.value, empty) : empty;
        tally->has_empty = true;
    }
    return j;
}

INLINE Status tally_in_batches(Tally *tally, Poll poll, int64_t words) {
    int64_t across = tally->b.count, i = tally->done / across, j = tally->done % across, steps = 0;
    while (i < tally->a.count && tally->count < tally->capacity) {
        Batch batch;
        batch.count = 0;
        batch.room = tally->capacity - tally->count;
        if (batch.room > BATCH) batch.room = BATCH;
        while (i < tally->a.count && batch.count < batch.room) {
            int64_t next = gather(tally, &batch, i, j, words);
            if (interrupted(&steps, (next - j) * words, poll)) return INTERRUPTED;
            i += next == across;
            j = next == across ? 0 : next;
        }
        for (int64_t k = 0; k < batch.count; k++) {
            uint32_t place = add(tally, batch.hashes[k], batch.entries[k], words);
            if (tally->places) tally->places[batch.numbers[k]] = (int32_t)place;
        }
    }
    tally->done = i * across + j;
    return FINISHED;
}

Status tally_pairs(Tally *tally, Poll poll) {
    /* A constant lets the compiler drop the loops over words. */
    if (tally->a.words == 1) return tally_in_batches(tally, poll, 1);
    return tally_in_batches(tally, poll, tally->a.words);
}

void tally_move(Tally *tally, Entry *entries, int64_t capacity, uint64_t *slots, int64_t count) {
    /* Slots are nearly in the order of their hashes, so both tables are walked in order. */
    for (int64_t old = 0; tally->count && old < tally->slot_count; old++) {
        if (!tally->slots[old]) continue;
        uint64_t place = home_of(tally->slots[old], count);
        while (slots[place]) place = after(place, count);
        slots[place] = tally->slots[old];
    }
    if (tally->count) memcpy(entries, tally->entries, tally->count * sizeof *entries);
    tally->entries = entries;
    tally->capacity = capacity;
    tally->slots = slots;
    tally->slot_count = count;
}

void tally_drop_zeros(Tally *tally) {
    int64_t kept = 0;
    for (int64_t k = 0; k < tally->count; k++)
        if (tally->entries[k].weight != 0) tally->entries[kept++] = tally->entries[k];
    tally->count = kept;
    tally->has_empty &= tally->empty.value != 0;
}

void tally_write(const Tally *tally, uint64_t *bits, double *weights) {
    int64_t words = tally->a.words;
    if (tally->has_empty) {
        memset(bits, 0, words * sizeof *bits);
        bits += words;
        *weights++ = tally->empty.value;
    }
    for (int64_t k = 0; k < tally->count; k++) {
        weights[k] = tally->entries[k].weight;
        if (words == 1) {
            bits[k] = tally->entries[k].key;
            continue;
        }
        Pair pair = pair_numbered(tally, tally->entries[k].key);
        for (int64_t w = 0; w < words; w++) bits[k * words + w] = word_of(pair, w);
    }
}

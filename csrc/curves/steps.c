/* Heights of curves that are stored by their steps. */
#include "common/cpu.h"
#include "curves/curves.h"

typedef struct {
    const uint64_t *marks;
    int64_t word, passed;
} Counter;

/* The number of marks before a bit. Bits are asked for in order. */
INLINE int64_t marks_before(Counter *counter, int64_t bit) {
    while (counter->word < bit >> 6) counter->passed += count_ones(counter->marks[counter->word++]);
    const uint64_t lower_bits = ((uint64_t)1 << (bit & 63)) - 1;
    return counter->passed + count_ones(counter->marks[counter->word] & lower_bits);
}

void step_heights(Steps steps, const int64_t *starts, Wanted floor, Wanted ceiling) {
    for (int64_t draw = 0; draw < steps.draws; draw++) {
        const double *heights = steps.heights + starts[draw];
        const int64_t count = starts[draw + 1] - starts[draw];
        Counter counter = {steps.marks + draw * steps.words, 0, 0};
        for (int64_t i = 0; i < floor.count; i++) {
            const int64_t passed = marks_before(&counter, floor.rows[i]);
            floor.heights[i * steps.draws + draw] = passed ? heights[passed - 1] : 0;
        }
        for (int64_t i = 0; i < ceiling.count; i++) {
            const int64_t passed = marks_before(&counter, steps.rights + ceiling.rows[i]);
            ceiling.heights[i * steps.draws + draw] = passed < count ? heights[passed] : 1;
        }
    }
}

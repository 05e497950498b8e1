/* Dinkelbach's method: the best ratio r makes the largest value of top - r bottom zero. */
#include "assertions/enclose.h"

/* Each round moves to a better vertex or ray, and a handful is usual. */
#define MAX_ROUNDS 200

typedef struct {
    const double *slopes;
    const Enclosure *enclosure;
    double sign;
} Form;

/* The value at a point or the rate along a ray, with rounding error taken for zero. */
static double value_of(const Cell *cell, Form form, const double *z, int is_ray) {
    const double local = dot(form.slopes, z, cell->rank);
    if (is_ray) {
        const double size = sqrt(dot(z, z, cell->rank) * dot(form.slopes, form.slopes, cell->rank));
        return fabs(local) > PIVOT_TOLERANCE * size ? form.sign * local : 0;
    }
    const double value = local + form.enclosure->rest.lo;
    const double noise = larger(form.enclosure->noise, cell_error(cell, form.slopes, local));
    return fabs(value) > noise ? form.sign * value : 0;
}

static double largest_ratio(Encloser *self, Form top, Form bottom) {
    Cell *cell = self->cell;
    double *direction = slopes_of(self, self->program->step_count), *z = direction + cell->rank;
    double best = -INFINITY;
    combine_slopes(direction, 0, top.slopes, bottom.sign, bottom.slopes, cell->rank);
    for (int round = 0; round < MAX_ROUNDS; round++) {
        const int is_ray = cell_furthest(cell, direction, z);
        const double above = value_of(cell, top, z, is_ray),
                     below = value_of(cell, bottom, z, is_ray);
        self->work++;
        if (below <= 0) return above > 0 || round == 0 ? INFINITY : best;
        const double ratio = above / below;
        if (!(ratio > best) || isinf(ratio)) return larger(ratio, best);
        best = ratio;
        combine_slopes(direction, top.sign, top.slopes, -best * bottom.sign, bottom.slopes,
                       cell->rank);
    }
    return INFINITY;
}

Interval ratio_range(Encloser *self, int numerator, int denominator) {
    const double sign = self->enclosures[denominator].range.hi > 0 ? 1 : -1;
    const Form bottom = {slopes_of(self, denominator), self->enclosures + denominator, sign};
    Form top = {slopes_of(self, numerator), self->enclosures + numerator, sign};
    const double hi = largest_ratio(self, top, bottom);
    top.sign = -sign;
    return (Interval){smaller(-largest_ratio(self, top, bottom), hi), hi};
}

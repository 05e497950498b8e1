#include "common/polytope.h"

#include <float.h>
#include <stdlib.h>

#include "common/vmath.h"

int polytope_alloc(Polytope *set, int dim, int64_t rows) {
    *set = (Polytope){.dim = dim, .rows = rows};
    set->kept = malloc((2 * rows + 1) * sizeof(int64_t));
    set->scratch = malloc((rows + 3 * dim) * sizeof(double));
    if (!set->kept || !set->scratch) return OUT_OF_MEMORY;
    set->kept_partner = set->kept + rows + 1;
    return 0;
}

void polytope_free(Polytope *set) {
    free(set->kept), free(set->scratch), simplex_free(&set->walk);
    set->kept = NULL, set->scratch = NULL;
}

/* Keep the rows whose value is below `limit`. Whole vectors of them are seldom wanted. */
INLINE void keep_below(Polytope *set, const double *values, double limit) {
    int64_t count = 0, *kept = set->kept;
    const int sparse = set->rows > 64 * set->dim;
    for (int64_t first = 0; first < set->rows; first += LANES) {
        int64_t any = !sparse;
        if (sparse) {
#pragma omp simd reduction(| : any)
            for (int i = 0; i < LANES; i++) any |= values[first + i] < limit;
        }
        if (!any) continue;
        for (int64_t row = first; row < first + LANES; row++) {
            kept[count] = row;
            count += values[row] < limit;
        }
    }
    set->count = count;
}

void polytope_keep_all(Polytope *set) { keep_below(set, set->slacks, INFINITY); }

static int compare_rows(const void *a, const void *b) {
    const int64_t first = *(const int64_t *)a, second = *(const int64_t *)b;
    return (first > second) - (first < second);
}

int polytope_load(Polytope *set) {
    Simplex *walk = &set->walk;
    const int64_t *kept = set->kept, count = set->count;
    if (simplex_start(walk, set->dim, count)) return OUT_OF_MEMORY;
    for (int k = 0; k < set->dim; k++) {
        double *rates = simplex_rates(walk, k);
        const double *normals = set->normals + k * set->rows;
        for (int64_t i = 0; i < count; i++) rates[i] = -normals[kept[i]];
    }
    for (int64_t i = 0; i < count; i++) simplex_slacks(walk)[i] = set->slacks[kept[i]];
    if (!set->partner) return 0;
    for (int64_t i = 0; i < count; i++) {
        const int64_t *wanted = set->partner + kept[i];
        const int64_t *found =
            *wanted == NO_ROW ? NULL : bsearch(wanted, kept, count, sizeof *kept, compare_rows);
        set->kept_partner[i] = found ? found - kept : NO_ROW;
    }
    walk->partner = set->kept_partner;
    return 0;
}

/* The box around the loaded rows' set, if they bound one. */
static int find_box(Polytope *set, double *direction, double *low, double *high) {
    memset(direction, 0, set->dim * sizeof(double));
    for (int sign = 1; sign >= -1; sign -= 2)
        for (int k = 0; k < set->dim - set->separate; k++) {
            direction[k] = sign;
            if (simplex_maximise(&set->walk, direction) != WALK_OPTIMAL) return 0;
            (sign > 0 ? high : low)[k] = simplex_point(&set->walk)[k];
            direction[k] = 0;
        }
    return 1;
}

/* Each separate coordinate's range follows from its rows and the box of the shared ones. */
static void bound_separate(const Polytope *set, double *restrict room, double *low, double *high) {
    const int64_t rows = padded(set->rows);
    const int shared = set->dim - set->separate;
    memcpy(room, set->slacks, rows * sizeof(double));
    for (int k = 0; k < shared; k++) {
        const double *normals = set->normals + k * rows, up = high[k], down = low[k];
#pragma omp simd
        for (int64_t j = 0; j < rows; j++) room[j] -= smaller(normals[j] * up, normals[j] * down);
    }
#pragma omp simd
    for (int64_t j = 0; j < rows; j++) room[j] = 1 / larger(room[j], TINY_DIVISOR);
    for (int k = shared; k < set->dim; k++) {
        const double *normals = set->normals + k * rows;
        /* Positive doubles order as their bits do, and integer maxima vectorise. */
        int64_t rise = (int64_t)bits_of(TINY_DIVISOR), fall = rise;
        for (int64_t j = 0; j < rows; j++) {
            const int64_t up = (int64_t)bits_of(normals[j] * room[j]), down = up ^ INT64_MIN;
            rise = up > rise ? up : rise, fall = down > fall ? down : fall;
        }
        high[k] = 1 / from_bits(rise), low[k] = -1 / from_bits(fall);
    }
}

/* The nearest rows alone give a box that holds the set, since more rows only shrink it. */
int polytope_prune(Polytope *set) {
    const int dim = set->dim, shared = dim - set->separate;
    const int64_t rows = padded(set->rows);
    const int64_t wanted = 8 * shared + shared * shared / 2 + 3 * set->separate;
    double *spare = set->scratch, *direction = spare + rows, *low = direction + dim,
           *high = low + dim;
    if (!(set->reach > 0)) {
        set->reach = INFINITY;
        for (int64_t j = 0; j < rows; j++)
            if (set->slacks[j] > 0) set->reach = smaller(set->reach, wanted * set->slacks[j]);
    }
    double reach = rows <= wanted + LANES ? INFINITY : set->reach;
    for (int attempt = 0;; attempt++, reach = attempt < 4 ? 3 * reach : INFINITY) {
        keep_below(set, set->slacks, reach);
        if (!attempt && reach < INFINITY) set->reach *= sqrt(wanted / (set->count + 1.0));
        if (set->count <= 2 * dim && reach == INFINITY) return 0;
        if (polytope_load(set)) return OUT_OF_MEMORY;
        if (find_box(set, direction, low, high)) break;
        if (reach == INFINITY) return 0;
    }
    if (set->separate) bound_separate(set, spare, low, high);
    for (int k = 0; k < dim; k++) {
        const double *restrict normals = set->normals + k * rows;
        const double *from = k ? spare : set->slacks,
                     margin = SAFETY_MARGIN * (high[k] - low[k]) + TINY_DIVISOR;
        const double up = high[k] + margin, down = low[k] - margin;
#pragma omp simd
        for (int64_t j = 0; j < rows; j++)
            spare[j] = from[j] - larger(normals[j] * up, normals[j] * down);
    }
    keep_below(set, spare, DBL_MIN);
    return 0;
}

void chart_place(const Chart *chart, const double *theta, double *origin, double *basis) {
    const int dim = chart->dim;
    const double inverse = chart->scaled ? 1 / theta[dim - 1] : 1;
    const double *tau_rates = chart->frame + (dim - 1) * dim;
    for (int name = 0; name < chart->names; name++) {
        double value = chart->constant[name];
        for (int k = 0; k < dim; k++) value += chart->matrix[name * dim + k] * theta[k];
        value *= inverse;
        if (origin) origin[name] = chart->offset[name] + value;
        for (int k = 0; basis && k < dim; k++) {
            const double bend = chart->scaled ? value * tau_rates[k] : 0;
            basis[name * dim + k] = (chart->framed[name * dim + k] - bend) * inverse;
        }
    }
}

int64_t chart_rows(const Chart *chart, const Polytope *set, const double *theta, int64_t tau_row,
                   int closed_by_sigma, double *normals, double *slacks) {
    const int dim = chart->dim;
    const double inverse = chart->scaled ? 1 / theta[dim - 1] : 0;
    const double *tau_rates = chart->frame + (dim - 1) * dim;
    int64_t written = 0;
    for (int64_t i = 0; i < set->count; i++) {
        const int64_t row = set->kept[i];
        if (row == tau_row) continue;
        const double slack = slacks[written++] = set->slacks[row];
        for (int k = 0; k < dim; k++)
            *normals++ = set->normals[k * set->rows + row] + slack * inverse * tau_rates[k];
    }
    if (chart->scaled && closed_by_sigma) {
        memcpy(normals, tau_rates, dim * sizeof(double));
        slacks[written++] = theta[dim - 1];
    }
    return written;
}

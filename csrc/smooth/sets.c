/* Given the anchor: the other noise, the set that it makes, and that set's next anchor.
 *
 * The set is origin + frame z, with {z : normals z <= distances}. Its rows are exact in the scales,
 * and tangent at the walker's site in the other entries of θ.
 */
#include <numpy/random/distributions.h>
#include <stdlib.h>

#include "smooth.h"

/* A sum below this share of its terms is rounding error, which along a ray would grow to infinity.
 */
#define CANCELLED 1e-12
/* A row far out in a tail still counts this much towards the frame, as a share of one at a distance
 * of one deviation. */
#define LEAST_RATE 0.1
/* A redrawn set is feasible if it mends its worst row to within this share. */
#define MENDED 1e-10

INLINE double cancelled(double sum, double size) { return fabs(sum) > CANCELLED * size ? sum : 0; }

INLINE double *axis_of(const Ensemble *ensemble, int axis) {
    return ensemble->frame + axis * (ensemble->system.dim + 1);
}

void start_frame(Ensemble *ensemble) {
    const int dim = ensemble->system.dim;
    for (int axis = 0; axis < dim; axis++)
        memcpy(axis_of(ensemble, axis), ensemble->tuning.axes + axis * dim, dim * sizeof(double));
    ensemble->axes = dim;
    ensemble->set.separate = ensemble->system.separable ? dim - ensemble->system.read : 0;
}

/* A scale's own axis goes if it can, so that each row still holds at most one such axis. */
void level_frame(Ensemble *ensemble, const double *normal) {
    const int dim = ensemble->system.dim, shared = ensemble->axes - ensemble->set.separate;
    double *rises = ensemble->work + dim;
    int lost = 0;
    for (int axis = 0; axis < ensemble->axes; axis++) {
        double sum = 0, size = 0;
        for (int k = 0; k < dim; k++) {
            const double term = normal[k] * axis_of(ensemble, axis)[k];
            sum += term, size += fabs(term);
        }
        rises[axis] = cancelled(sum, size);
        if (fabs(rises[axis]) > (axis < shared ? fabs(rises[lost]) : 0)) lost = axis;
    }
    for (int axis = 0; axis < ensemble->axes; axis++) {
        double *kept = axis_of(ensemble, axis);
        const double share = rises[axis] / rises[lost], *leaving = axis_of(ensemble, lost);
        for (int k = 0; axis != lost && rises[axis] != 0 && k < dim; k++)
            kept[k] = cancelled(kept[k] - share * leaving[k], fabs(kept[k]));
    }
    ensemble->axes--, ensemble->set.separate -= lost >= shared;
    memmove(axis_of(ensemble, lost), axis_of(ensemble, lost + 1),
            (ensemble->axes - lost) * (dim + 1) * sizeof(double));
}

/* Where its scale is zero, a cell holds whatever the noise. */
static void draw_freely(Ensemble *ensemble, Walker *walker, int64_t cell) {
    const System *system = &ensemble->system;
    double extremes[2];
    law_extremes(&system->ranges[system->range_of[cell]].law, system->counts[cell], ensemble->rng,
                 extremes);
    for (int side = 0; side < 2; side++) {
        const int64_t row = cell + side * system->cells;
        walker->noise[row] = extremes[side],
        walker->slacks[row] = fabs(edge_of(&walker->site, row));
        walker->rates[row] = 1 / walker->slacks[row];
    }
}

static void draw_range(Ensemble *ensemble, Walker *walker, int r) {
    const System *system = &ensemble->system;
    const LawRange *range = system->ranges + r;
    Cells *cells = walker->site.cells + r;
    const int64_t first = range->first, count = range->count, span = cells->span;
    double *loose = ensemble->cell_work, *scales = loose + span, *gaps = scales + span;
    memcpy(loose, range->counts, span * sizeof(double));
    for (int k = system->flat; k < system->dim; k++) {
        const int64_t row = walker->tight[k];
        if (row != NO_ROW && !is_guard(system, row) && system->range_of[cell_of(system, row)] == r)
            loose[cell_of(system, row) - first]--;
    }
    for (int64_t i = 0; i < count; i++) {
        scales[i] = walker->site.theta[system->scale_of[first + i]];
        if (system->exact[first + i]) loose[i] = 0;
    }
    cells_draw(cells, &range->law, loose, ensemble->rng, gaps);
    for (int side = 0; side < 2; side++) {
        const int64_t start = first + side * system->cells;
        double *noise = walker->noise + start, *slacks = walker->slacks + start;
        double *rates = walker->rates + start;
        const double *gap = gaps + side * span, *edges = cells->edges + side * span;
        const double *density = cells->density + side * span, *mass = cells->mass;
        const double *counts = range->counts, inwards = 1 - 2 * side, spread = range->spread;
#pragma omp simd
        for (int64_t i = 0; i < count; i++) {
            const int exists = fabs(edges[i]) < INFINITY;
            const double usual = mass[i] > 0 ? counts[i] * density[i] / mass[i] : 1 / spread;
            noise[i] = exists ? edges[i] + inwards * gap[i] : 0;
            slacks[i] = exists ? scales[i] * gap[i] : INFINITY;
            rates[i] = exists ? larger(usual, LEAST_RATE / (gap[i] + spread)) / scales[i] : 0;
        }
    }
    for (int64_t cell = first; cell < first + count; cell++) {
        if (scales[cell - first] == 0) draw_freely(ensemble, walker, cell);
        if (!system->exact[cell]) continue;
        walker->noise[cell] = cells->edges[cell - first];
        for (int64_t row = cell; row < 2 * system->cells; row += system->cells)
            walker->slacks[row] = INFINITY, walker->rates[row] = 0;
    }
}

void draw_noise(Ensemble *ensemble, Walker *walker) {
    const System *system = &ensemble->system;
    const Site *site = &walker->site;
    memcpy(walker->origin, site->theta, system->dim * sizeof(double));
    for (int r = 0; r < system->range_count; r++) draw_range(ensemble, walker, r);
    for (int64_t row = 2 * system->cells; row < floor_of(system, system->read); row++)
        walker->slacks[row] = row < 2 * system->cells + system->equalities
                                  ? INFINITY
                                  : larger(guard_slack(system, row, site->theta), 0);
    for (int k = system->read; k < system->dim; k++)
        walker->slacks[floor_of(system, k)] = site->theta[k];
    for (int k = system->flat; k < system->dim; k++) {
        const int64_t row = walker->tight[k];
        if (row == NO_ROW) continue;
        walker->slacks[row] = 0;
        if (!is_guard(system, row))
            walker->noise[row] = edge_of(site, row) / scale_at(system, site->theta, row);
    }
}

/* Every row's rise along one axis. */
static void rise_along(Ensemble *ensemble, const Walker *walker, const double *axis,
                       double *restrict rises) {
    const System *system = &ensemble->system;
    const int64_t cells = system->cells;
    const double *noise = walker->noise;
    double *restrict sizes = ensemble->cell_work;
    memset(rises, 0, 2 * cells * sizeof(double));
    for (int64_t run = 0; run < system->run_count; run++) {
        const int64_t first = system->run_starts[run], last = system->run_starts[run + 1];
        const double stretch = axis[system->scale_of[first]];
        for (int64_t i = first; stretch != 0 && i < last; i++)
            rises[i] = -noise[i] * stretch, rises[cells + i] = noise[cells + i] * stretch;
    }
    int terms = 0;
    for (int k = 0; k < system->read; k++) {
        if (axis[k] == 0) continue;
        for (int64_t row = 0; !terms && row < 2 * cells; row++) sizes[row] = 0;
        const double *low = walker->site.low_slopes + k * cells, share = axis[k];
        const double *high = walker->site.high_slopes + k * cells;
#pragma omp simd
        for (int64_t i = 0; i < cells; i++) {
            rises[i] += share * low[i], rises[cells + i] -= share * high[i];
            sizes[i] += fabs(share * low[i]), sizes[cells + i] += fabs(share * high[i]);
        }
        terms++;
    }
    for (int64_t row = 0; terms && row < 2 * cells; row++)
        rises[row] = cancelled(rises[row], sizes[row]);
    for (int64_t row = 2 * cells; row < floor_of(system, system->read); row++)
        rises[row] = dot(guard_of(system, row), axis, system->dim);
    for (int k = system->read; k < system->dim; k++) rises[floor_of(system, k)] = -axis[k];
}

/* Axes along which the exact values hold, each about as long as the set, and unit normals. */
void frame_set(Ensemble *ensemble, const Walker *walker) {
    const System *system = &ensemble->system;
    const int64_t rows = ensemble->set.rows, real = row_count(system);
    double *restrict lengths = ensemble->lengths, *normal = ensemble->work;
    start_frame(ensemble);
    for (int k = 0; k < system->flat; k++) {
        const int64_t row = walker->tight[k];
        site_normal(&walker->site, system, row, is_guard(system, row) ? 0 : walker->noise[row], 1,
                    normal);
        level_frame(ensemble, normal);
    }
    memset(lengths, 0, rows * sizeof(double));
    for (int c = 0; c < ensemble->axes; c++) {
        double *axis = axis_of(ensemble, c), *restrict rises = ensemble->normals + c * rows,
               sum = 0;
        rise_along(ensemble, walker, axis, rises);
#pragma omp simd reduction(+ : sum)
        for (int64_t row = 0; row < 2 * system->cells; row++)
            sum += walker->rates[row] * fabs(rises[row]);
        const double size = sum > 0 && sum < INFINITY ? 1 / sum : 1;
        for (int k = 0; k < system->dim; k++) axis[k] *= size;
#pragma omp simd
        for (int64_t row = 0; row < rows; row++)
            rises[row] *= size, lengths[row] += rises[row] * rises[row];
    }
    double *restrict inverses = ensemble->cell_work;
#pragma omp simd
    for (int64_t row = 0; row < real; row++) {
        const double slack = walker->slacks[row], length = sqrt(lengths[row]);
        lengths[row] = length, inverses[row] = length > 0 ? 1 / length : 0;
        ensemble->distances[row] = length > 0 ? slack * inverses[row] : slack < 0 ? -1 : INFINITY;
    }
    for (int c = 0; c < ensemble->axes; c++) {
        double *restrict rises = ensemble->normals + c * rows;
#pragma omp simd
        for (int64_t row = 0; row < real; row++) rises[row] *= inverses[row];
    }
}

/* Write origin + frame z. */
static void locate(const Ensemble *ensemble, const double *origin, const double *z, double *theta) {
    for (int k = 0; k < ensemble->system.dim; k++) {
        double shift = 0;
        for (int c = 0; c < ensemble->axes; c++) shift += axis_of(ensemble, c)[k] * z[c];
        theta[k] = origin[k] + shift;
    }
}

/* Whether a scale of this value is zero but for rounding, in the framed set. */
static int has_vanished(const Ensemble *ensemble, const Walker *walker, int scale, double value) {
    double size = walker->origin[scale];
    for (int c = 0; c < ensemble->axes; c++) size += fabs(axis_of(ensemble, c)[scale]);
    return !(value > VANISHED * size);
}

/* From the loaded walk's point: whether the scale is positive somewhere in the set. Cells that
 * share an edge always meet where it is zero, which is outside the domain. */
static int scale_can_rise(Ensemble *ensemble, const Walker *walker, int scale) {
    double *up = ensemble->work + 2 * ensemble->system.dim;
    for (int c = 0; c < ensemble->axes; c++) up[c] = axis_of(ensemble, c)[scale];
    Simplex *walk = &ensemble->set.walk;
    if (simplex_maximise(walk, up) == WALK_UNBOUNDED) return 1;
    const double top = walker->origin[scale] + dot(up, simplex_point(walk), ensemble->axes);
    return !has_vanished(ensemble, walker, scale, top);
}

/* Describe the same set from its point z. */
static void recentre(Ensemble *ensemble, Walker *walker, const double *z) {
    const System *system = &ensemble->system;
    locate(ensemble, walker->origin, z, walker->origin);
    for (int k = system->read; k < system->dim; k++)
        walker->origin[k] = larger(walker->origin[k], 0);
    for (int64_t row = 0; row < row_count(system); row++) {
        double rise = 0;
        for (int c = 0; c < ensemble->axes; c++)
            rise += ensemble->normals[c * ensemble->set.rows + row] * z[c];
        walker->slacks[row] = larger(walker->slacks[row] - rise * ensemble->lengths[row], 0);
    }
}

/* Redraw one cell's noise with no regard to θ, and keep it if the set is still not empty. Only this
 * step reaches sets that have no anchor along any direction. */
int redraw_cell(Ensemble *ensemble, Walker *walker) {
    const System *system = &ensemble->system;
    const int64_t cell = random_index(ensemble->rng, system->cells);
    if (system->exact[cell]) return 0;
    const int scale = (int)system->scale_of[cell], is_scaled = scale < system->dim;
    const double size = is_scaled ? walker->origin[scale] : 1;
    double extremes[2], old_noise[2], old_slacks[2];
    law_extremes(&system->ranges[system->range_of[cell]].law, system->counts[cell], ensemble->rng,
                 extremes);
    const int64_t rows[2] = {cell, cell + system->cells};
    for (int side = 0; side < 2; side++) {
        old_noise[side] = walker->noise[rows[side]], old_slacks[side] = walker->slacks[rows[side]];
        walker->slacks[rows[side]] += (1 - 2 * side) * size * (extremes[side] - old_noise[side]);
        walker->noise[rows[side]] = extremes[side];
    }
    const int holds_origin = walker->slacks[rows[0]] >= 0 && walker->slacks[rows[1]] >= 0;
    if (holds_origin && (!is_scaled || size > VANISHED * system->usual[scale])) return 0;

    frame_set(ensemble, walker);
    polytope_keep_all(&ensemble->set);
    if (polytope_load(&ensemble->set)) return OUT_OF_MEMORY;
    const double worst = smaller(ensemble->distances[rows[0]], ensemble->distances[rows[1]]);
    if (holds_origin || simplex_restore(&ensemble->set.walk, -MENDED * worst) == WALK_OPTIMAL) {
        double *z = ensemble->work;
        memcpy(z, simplex_point(&ensemble->set.walk), ensemble->axes * sizeof(double));
        if (!is_scaled || scale_can_rise(ensemble, walker, scale))
            return recentre(ensemble, walker, z), 0;
    }
    for (int side = 0; side < 2; side++)
        walker->noise[rows[side]] = old_noise[side], walker->slacks[rows[side]] = old_slacks[side];
    return 0;
}

/* Append the kept rows to the walker's own. */
int write_set(Ensemble *ensemble, Walker *walker, double *basis) {
    const Polytope *set = &ensemble->set;
    const int axes = ensemble->axes;
    for (int k = 0; k < ensemble->system.dim; k++)
        for (int c = 0; c < axes; c++) basis[k * axes + c] = axis_of(ensemble, c)[k];
    if (walker->written + set->count > walker->room) {
        walker->room = 2 * (walker->written + set->count);
        double *normals = realloc(walker->normals, walker->room * axes * sizeof(double));
        if (normals) walker->normals = normals;
        double *offsets = realloc(walker->offsets, walker->room * sizeof(double));
        if (offsets) walker->offsets = offsets;
        if (!normals || !offsets) return OUT_OF_MEMORY;
    }
    for (int64_t i = 0; i < set->count; i++, walker->written++) {
        for (int c = 0; c < axes; c++)
            walker->normals[walker->written * axes + c] =
                set->normals[c * set->rows + set->kept[i]];
        walker->offsets[walker->written] = set->slacks[set->kept[i]];
    }
    return 0;
}

static void draw_direction(Ensemble *ensemble, double *direction) {
    const Tuning *tuning = &ensemble->tuning;
    const int dim = ensemble->system.dim, read = ensemble->system.read;
    memset(direction, 0, dim * sizeof(double));
    for (int c = 0; c < read; c++) {
        const double part = random_standard_normal(ensemble->rng);
        for (int k = 0; k < read; k++) direction[k] += part * tuning->inverse_axes[c * dim + k];
    }
    for (int k = read; k < dim; k++) {
        const double size = vexp(DIRECTION_SPREAD * random_standard_normal(ensemble->rng));
        const double sign = open_uniform(ensemble->rng) < tuning->upward[k] ? 1 : -1;
        direction[k] = sign * size / tuning->axes[k * dim + k];
    }
}

void hold_on_limits(const System *system, const int64_t *tight, double *theta) {
    for (int slot = 0; slot < system->dim; slot++) {
        if (!is_guard(system, tight[slot])) continue;
        const double *guard = guard_of(system, tight[slot]);
        int entries = 0, last = 0;
        for (int k = 0; k < system->dim; k++)
            if (guard[k] != 0) entries++, last = k;
        if (entries == 1) theta[last] = guard[system->dim] / guard[last] + 0.0;
    }
}

/* Whether the walk over the kept rows ends at a vertex that has a density. */
static int find_vertex(Ensemble *ensemble, Walker *walker) {
    const System *system = &ensemble->system;
    const int dim = system->dim, axes = ensemble->axes;
    Simplex *walk = &ensemble->set.walk;
    double *along = ensemble->work;
    for (int c = 0; c < axes; c++) along[c] = dot(axis_of(ensemble, c), walker->direction, dim);
    const WalkStatus status = simplex_maximise(walk, along);
    if (status == WALK_UNBOUNDED) {
        locate(ensemble, walker->origin, simplex_edge(walk, walk->ray), walker->point);
        for (int k = system->read; k < dim; k++)
            ensemble->rays[k] +=
                walker->direction[k] > 0 &&
                !has_vanished(ensemble, walker, k, walker->point[k] - walker->origin[k]);
    }
    locate(ensemble, walker->origin, simplex_point(walk), walker->point);
    for (int k = system->read; k < dim; k++) walker->point[k] = larger(walker->point[k], 0);
    if (status == WALK_STALLED) memcpy(walker->point, walker->origin, dim * sizeof(double));
    if (status != WALK_OPTIMAL) return 0;
    for (int c = 0; c < axes; c++) {
        if (walk->tight[c] < 0) return 0;
        walker->tight[system->flat + c] = ensemble->set.kept[walk->tight[c]];
    }
    hold_on_limits(system, walker->tight, walker->point);
    int is_regular = 1;
    for (int k = system->read; k < dim; k++)
        if (has_vanished(ensemble, walker, k, walker->point[k]) &&
            !is_tight(ensemble, walker->tight, floor_of(system, k)))
            ensemble->apexes[k]++, is_regular = 0;
    return is_regular;
}

int choose_anchor(Ensemble *ensemble, Walker *walker) {
    const System *system = &ensemble->system;
    walker->may_return = *walker->stage == ANCHORED && !ensemble->tuning.redraws;
    walker->corrections = 0;
    draw_direction(ensemble, walker->direction);
    if (polytope_load(&ensemble->set)) return OUT_OF_MEMORY;
    *walker->stage = find_vertex(ensemble, walker) ? ARRIVING : UNANCHORED;
    /* At a scale of zero, failing to arrive means that the set has no anchor. */
    for (int k = system->read; k < system->dim; k++) walker->may_return &= walker->point[k] > 0;
    /* Where the walk ended is a point of the set only if the rows are flat. */
    if (*walker->stage == UNANCHORED && !system->low_slopes)
        memcpy(walker->point, walker->origin, system->dim * sizeof(double));
    return 0;
}

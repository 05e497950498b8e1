#include "geometry/cone.h"

#include "geometry/numerics.h"

static void reserve(Job *job, Cone *cone, int64_t capacity, int64_t words) {
    const size_t ray_bytes = cone->width * sizeof(double);
    uint64_t *tight = BORROW(job, uint64_t, capacity *words);
    for (int64_t i = 0; i < cone->ray_count; i++)
        for (int64_t j = 0; j < words; j++)
            tight[i * words + j] = j < cone->words ? cone->tight[i * cone->words + j] : 0;
    cone->rays = job_enlarge(job, cone->rays, cone->ray_count * ray_bytes, capacity * ray_bytes);
    cone->values =
        job_enlarge(job, cone->values, cone->ray_count * sizeof(double), capacity * sizeof(double));
    cone->folds = job_enlarge(job, cone->folds, cone->ray_count * sizeof(uint64_t),
                              capacity * sizeof(uint64_t));
    const size_t word_bytes = 64 * (cone->dim + 1) * sizeof(double);
    if (words > cone->words)
        cone->rows = job_enlarge(job, cone->rows, cone->words * word_bytes, words * word_bytes);
    cone->tight = tight, cone->capacity = capacity, cone->words = words;
}

static int64_t new_ray(Job *job, Cone *cone) {
    if (cone->ray_count == cone->capacity) reserve(job, cone, 2 * cone->capacity, cone->words);
    memset(cone->tight + cone->ray_count * cone->words, 0, cone->words * sizeof(uint64_t));
    fill(cone->rays + cone->ray_count * cone->width, 0, cone->width);
    cone->values[cone->ray_count] = 0, cone->folds[cone->ray_count] = 0;
    return cone->ray_count++;
}

INLINE void make_tight(Cone *cone, int64_t ray, int64_t constraint) {
    set_bit(cone->tight + ray * cone->words, constraint),
        set_bit(cone->folds + ray, constraint % 64);
}

Cone cone_start(Job *job, int dim, double size) {
    Cone cone = {.dim = dim, .width = dim + 3, .line_count = dim, .constraints = 1};
    cone.lines = BORROW(job, double, dim *cone.width);
    fill(cone.lines, 0, dim * cone.width);
    for (int k = 0; k < dim; k++)
        cone.lines[k * cone.width + k] = cone.lines[k * cone.width + CONE_SIZE(&cone)] = 1;
    reserve(job, &cone, 64, 1);
    fill(cone.rows, 0, dim + 1), new_ray(job, &cone);
    cone.rays[CONE_W(&cone)] = 1, cone.rays[CONE_SIZE(&cone)] = size;
    return cone;
}

/* By how much a vector meets a constraint; exactly zero if that is within rounding. */
INLINE double margin(const Cone *cone, const double *vector, const double *normal, double slack) {
    const double room = slack * vector[CONE_W(cone)], value = room - dot(normal, vector, cone->dim);
    return fabs(value) > RESOLUTION * (room + vector[CONE_SIZE(cone)]) ? value : 0;
}

/* The combination of two vectors that lies on the constraint; `inside` has a positive margin. */
INLINE void mix(const Cone *cone, double *out, const double *inside, double inside_margin,
                const double *other, double other_margin) {
    const double scale = unit_scale(larger(inside_margin, fabs(other_margin)));
    const double a = scale * inside_margin, b = -scale * other_margin;
    const int size = CONE_SIZE(cone);
    const double terms = larger(a * other[size], fabs(b) * inside[size]);
    for (int k = 0; k < size; k++) out[k] = a * other[k] + b * inside[k];
    out[size] = larger(terms, max_norm(out, cone->dim));
    rescale(out, unit_scale(out[CONE_W(cone)] ? out[CONE_W(cone)] : max_norm(out, cone->dim)),
            size + 1);
}

/* If the constraint crosses a line, slide everything else onto it and keep half of the line. */
static int cut_line(Job *job, Cone *cone, const double *normal, double slack) {
    const int width = cone->width;
    double *line = NULL, steepest = 0;
    for (int i = 0; i < cone->line_count && !cone->lines_closed; i++) {
        const double value = margin(cone, cone->lines + i * width, normal, slack);
        if (fabs(value) > fabs(steepest)) line = cone->lines + i * width, steepest = value;
    }
    if (!line) return 0;
    const int64_t made = new_ray(job, cone);
    double *half = cone->rays + made * width;
    copy(half, line, width - 1), rescale(half, steepest > 0 ? 1 : -1, cone->dim);
    copy(line, cone->lines + --cone->line_count * width, width);
    for (int64_t i = -cone->line_count; i < made; i++) {
        double *vector = i < 0 ? cone->lines + ~i * width : cone->rays + i * width;
        const double value = margin(cone, vector, normal, slack);
        if (value)
            mix(cone, vector, half, fabs(steepest), vector, value), vector[CONE_MARK(cone)] = 0;
        if (i >= 0) make_tight(cone, i, cone->constraints);
    }
    for (int64_t bit = 0; bit < cone->constraints; bit++) make_tight(cone, made, bit);
    return 1;
}

/* Two rays span an edge unless a third lies on every constraint that they share. */
INLINE int has_third(const Cone *cone, int64_t count, int64_t a, int64_t b) {
    const int64_t words = cone->words;
    const uint64_t *first = cone->tight + a * words, *second = cone->tight + b * words;
    uint64_t folded = 0;
    for (int64_t i = 0; i < words; i++) folded |= first[i] & second[i];
    for (int64_t c = 0; c < count; c++) {
        if (folded & ~cone->folds[c]) continue;
        int64_t i = 0;
        while (i < words && !(first[i] & second[i] & ~cone->tight[c * words + i])) i++;
        if (i == words && c != a && c != b) return 1;
    }
    return 0;
}

/* Add a ray on each edge from an outside ray to one of the first `count` that is inside. */
static void cut_edges(Job *job, Cone *cone, int64_t count, int64_t outside) {
    const int64_t words = cone->words, shared = cone->dim - cone->line_count - 1;
    const uint64_t *own = cone->tight + outside * words;
    const uint64_t folded = cone->folds[outside];
    const int64_t size = common_bits(own, own, words), simple = size == shared + 1;
    const int64_t least = shared - (size - count_ones(folded));
    for (int64_t inside = 0; inside < count; inside++) {
        if (count_ones(folded & cone->folds[inside]) < (least < 1 ? shared > 0 : least)) continue;
        const uint64_t *bits = cone->tight + inside * words;
        if (common_bits(own, bits, words) < shared || cone->values[inside] <= 0) continue;
        if (!simple && common_bits(bits, bits, words) != shared + 1) {
            job_tick(job, count);
            if (has_third(cone, count, inside, outside)) continue;
        }
        const int64_t made = new_ray(job, cone);
        own = cone->tight + outside * words, bits = cone->tight + inside * words;
        for (int64_t i = 0; i < words; i++) cone->tight[made * words + i] = own[i] & bits[i];
        cone->folds[made] = fold(cone->tight + made * words, words);
        mix(cone, cone->rays + made * cone->width, cone->rays + inside * cone->width,
            cone->values[inside], cone->rays + outside * cone->width, cone->values[outside]);
    }
    job_tick(job, count * (1 + words / 8));
}

/* A ray that nearly lies on the new constraint may truly do so. Place it again by the squarest of
 * its constraints, that one included, and move it there if it then lies on them all. */
static int settle(Job *job, Cone *cone, int64_t ray, double size) {
    const int dim = cone->dim, length = dim + 1;
    const uint64_t *bits = cone->tight + ray * cone->words;
    const Mark mark = job_mark(job);
    double *z = cone->rays + ray * cone->width, *move = BORROW(job, double, 2 * length),
           *pivot = move + length,
           *rows = BORROW(job, double, (common_bits(bits, bits, cone->words) + 1) * length),
           *end = rows;
    for (int64_t i = 0; i <= cone->constraints; i++) {
        if (i < cone->constraints && !has_bit(bits, i)) continue;
        copy(end, cone->rows + i * length, length);
        end[dim] = end[dim] * z[dim] - dot(end, z, dim), end += length;
    }
    fill(move, 0, dim);
    for (int rank = dim - cone->line_count - !z[dim]; rank > 0; rank--) {
        double square = 0;
        for (const double *row = rows; row < end; row += length)
            if (dot(row, row, dim) > square) square = dot(row, row, dim), copy(pivot, row, length);
        if (!square) break;
        add_multiple(move, pivot[dim] / square, pivot, dim);
        for (double *row = rows; row < end; row += length)
            add_multiple(row, -dot(row, pivot, dim) / square, pivot, length);
    }
    int fits = max_norm(move, dim) <= ILL_CONDITIONED * size;
    for (const double *row = rows; row < end; row += length)
        fits &= fabs(row[dim]) <= RESOLUTION * size;
    if (fits) add_multiple(z, 1, move, dim);
    job_tick(job, cone->constraints + dim * (end - rows)), job_release(job, mark);
    return fits;
}

static int cut_rays(Job *job, Cone *cone, const double *normal, double slack) {
    const int64_t count = cone->ray_count, words = cone->words;
    int64_t lost = 0;
    for (int64_t i = 0; i < count; i++) {
        const double *ray = cone->rays + i * cone->width, size = ray[CONE_SIZE(cone)];
        double value = margin(cone, ray, normal, slack);
        if (fabs(value) < ILL_CONDITIONED * size && value && settle(job, cone, i, size)) value = 0;
        lost += (cone->values[i] = value) < 0;
    }
    job_tick(job, count * cone->width);
    if (!lost) return 0;
    for (int64_t i = 0; i < count; i++) {
        if (cone->values[i] < 0) cut_edges(job, cone, count, i);
        if (cone->ray_count - lost > job->limit) job_fail(job, TOO_LARGE);
    }
    for (int64_t i = cone->ray_count - 1; i >= 0; i--) {
        if (cone->values[i] == 0) make_tight(cone, i, cone->constraints);
        if (cone->values[i] >= 0) continue;
        const int64_t last = --cone->ray_count;
        copy(cone->rays + i * cone->width, cone->rays + last * cone->width, cone->width);
        cone->folds[i] = cone->folds[last];
        for (int64_t j = 0; j < words; j++)
            cone->tight[i * words + j] = cone->tight[last * words + j];
    }
    return 1;
}

int cone_add(Job *job, Cone *cone, const double *normal, double slack) {
    if (cone->constraints == 64 * cone->words)
        reserve(job, cone, cone->capacity, cone->words + cone->words / 2 + 1);
    double *row = cone->rows + cone->constraints * (cone->dim + 1);
    copy(row, normal, cone->dim), row[cone->dim] = slack;
    const int cuts = cut_line(job, cone, normal, slack) || cut_rays(job, cone, normal, slack);
    cone->constraints += cuts;
    return cuts;
}

/* Where effects are crossed, each kind can shift as a whole against the others and against the intercept, and no row
 * can tell. So the shared coordinates and those shifts get one dense covariance, from the curvature along them, and the
 * effects' own variances are added to it. This is a preconditioner on two levels (Goodman and Sokal 1989; compare
 * Papaspiliopoulos, Roberts and Zanella 2020), and with it mixing does not worsen as the data grow. */
#include <string.h>

#include "numerics/b2c_linalg.h"
#include "target/b2c_target.h"

enum { PROBED_STATES = 2 };
static const double NUDGE = 1e-3;           /* in sds */
static const double FLATTEST = 0.25;        /* of a direction alone, beside what its spread suggests */
static const double LEAST_CURVATURE = 1e-9; /* beside that of a direction alone */

b2c_ridges *b2c_new_ridges(b2c_arena *arena, const b2c_groups *groups, int size, int shared) {
    b2c_ridges *self = B2C_NEW(arena, b2c_ridges, 1);
    const int n = shared + groups->kind_count;
    *self = (b2c_ridges){groups->kinds,
                         groups->kind_count,
                         shared,
                         B2C_NEW(arena, double, size),
                         B2C_NEW(arena, double, n *n),
                         B2C_NEW(arena, double, n),
                         B2C_NEW(arena, double, n)};
    for (int k = 0; k < shared; k++) self->root[k * n + k] = 1;
    return self;
}

static void project(const b2c_ridges *self, const double *gradient, double *result) {
    memcpy(result, gradient, (size_t)self->shared * sizeof *result);
    for (const b2c_run *kind = self->kinds; kind != self->kinds + self->count; kind++)
        result[self->shared + (kind - self->kinds)] =
            b2c_inner(self->shift + kind->start, gradient + kind->start, kind->length);
}

static void add_along(const b2c_ridges *self, const double *amounts, double *result) {
    b2c_add_multiple(result, 1, amounts, self->shared);
    for (const b2c_run *kind = self->kinds; kind != self->kinds + self->count; kind++)
        b2c_add_multiple(result + kind->start, amounts[self->shared + (kind - self->kinds)], self->shift + kind->start,
                         kind->length);
}

/* From standardised amounts in `white`. */
static void colour(const b2c_ridges *self, double *result) {
    const int n = self->shared + self->count;
    memset(self->amounts, 0, (size_t)n * sizeof *self->amounts);
    for (int k = 0; k < n; k++) b2c_add_multiple(self->amounts, self->white[k], self->root + k * n, n);
    memset(result, 0, (size_t)self->shared * sizeof *result);
    add_along(self, self->amounts, result);
}

void b2c_apply_ridges(const b2c_ridges *self, const double *gradient, double *result) {
    const int n = self->shared + self->count;
    project(self, gradient, self->amounts);
    for (int k = 0; k < n; k++) self->white[k] = b2c_inner(self->root + k * n, self->amounts, n);
    colour(self, result);
}

double b2c_draw_along_ridges(const b2c_ridges *self, b2c_rng *rng, double *result) {
    const int n = self->shared + self->count;
    for (int k = 0; k < n; k++) self->white[k] = b2c_normal(rng);
    colour(self, result);
    return b2c_inner(self->white, self->white, n);
}

/* How each coordinate changes as all the cells of its kind rise together, on their unconstrained scale. */
void b2c_find_shifts(b2c_target *target, const double *state) {
    const b2c_ridges *self = target->metric.ridges;
    b2c_context *context = target->context;
    double *before = B2C_NEW(context->scratch, double, target->size);
    const b2c_graph *graph = &context->model->graph;
    for (const b2c_run *kind = self->kinds; kind != self->kinds + self->count; kind++) {
        b2c_visit(target, state);
        if (!b2c_find_coordinates(target)) return;
        memcpy(before, target->q, (size_t)target->size * sizeof *before);
        for (int j = kind->start; j < kind->start + kind->length; j++) {
            const int cell = b2c_cell_in_slot(target, j);
            double *x = &context->position.value[cell];
            *x = b2c_from_unconstrained(graph, cell, b2c_to_unconstrained(graph, cell, *x) + NUDGE * NUDGE);
        }
        b2c_refresh_all(context);
        if (!b2c_find_coordinates(target)) return;
        for (int j = kind->start; j < kind->start + kind->length; j++) self->shift[j] = target->q[j] - before[j];
    }
}

static int add_curvature(b2c_target *target, const double *state, double *curvature, double *vectors) {
    const b2c_ridges *self = target->metric.ridges;
    const int n = self->shared + self->count, length = target->plan->slot_count + 2 * B2C_LANES;
    double *q = vectors, *gradient = q + length, *at_state = gradient + length;
    if (!b2c_revisit(target, state, gradient)) return 0;
    project(self, gradient, at_state);
    for (int k = 0; k < n; k++) {
        const double step = NUDGE * (k < self->shared ? target->metric.spread[k] : 1);
        memset(self->amounts, 0, (size_t)n * sizeof *self->amounts);
        self->amounts[k] = step;
        add_along(self, self->amounts, memcpy(q, target->q, (size_t)target->size * sizeof *q));
        b2c_target_gradient(target, q, gradient);
        project(self, gradient, self->amounts);
        for (int i = 0; i < n; i++) {
            const double half = (at_state[i] - self->amounts[i]) / step / (2 * PROBED_STATES);
            curvature[k * n + i] += half, curvature[i * n + k] += half;
        }
    }
    b2c_reject(target);
    return isfinite(b2c_inner(curvature, curvature, n * n));
}

/* A direction in which the density curves upwards is given the size of that curvature.
 * If that cannot be found, the shared coordinates have their own spreads alone. */
void b2c_fit_ridges(b2c_target *target, const b2c_window *window) {
    const b2c_ridges *self = target->metric.ridges;
    b2c_arena *scratch = target->context->scratch;
    const int n = self->shared + self->count;
    double *curvature = B2C_NEW(scratch, double, n *n), *unit = B2C_NEW(scratch, double, 3 * n), *values = unit + n;
    double *vectors = B2C_NEW(scratch, double, 3 * (target->plan->slot_count + 2 * B2C_LANES));
    int is_found = 1;
    for (const b2c_run *kind = self->kinds; kind != self->kinds + self->count; kind++) { /* to one sd long */
        double sum = 0;
        for (int j = kind->start; j < kind->start + kind->length; j++)
            sum += b2c_square(self->shift[j] / target->metric.spread[j]);
        for (int j = kind->start; sum > 0 && j < kind->start + kind->length; j++) self->shift[j] /= sqrt(sum);
    }
    for (int s = 0; s < PROBED_STATES && is_found; s++)
        is_found =
            add_curvature(target, b2c_state_at(window, window->stored - 1 - s * window->stored / (2 * PROBED_STATES)),
                          curvature, vectors);
    memset(self->root, 0, (size_t)(n * n) * sizeof *self->root);
    for (int k = 0; k < self->shared; k++) self->root[k * n + k] = target->metric.spread[k];
    if (!is_found) return;
    for (int k = 0; k < n; k++) {
        const double own = k < self->shared ? target->metric.spread[k] : 1;
        curvature[k * n + k] = fmax(curvature[k * n + k], FLATTEST / (own * own));
        unit[k] = 1 / sqrt(curvature[k * n + k]);
    }
    for (int k = 0; k < n * n; k++) curvature[k] *= unit[k / n] * unit[k % n];
    b2c_symmetric_eigen(curvature, n, values, self->root, values + n);
    for (int k = 0; k < n * n; k++) self->root[k] *= unit[k % n] / sqrt(fmax(fabs(values[k / n]), LEAST_CURVATURE));
}

/* Fit a target to a window, by visiting its states again; and keep the fit in step when cells are relabelled. */
#include <string.h>

#include "target/transform/b2c_transform.h"

enum { PROBED_STATES = 3 };
static const double NUDGE = 1e-3; /* in sds */

void b2c_visit(b2c_target *target, const double *state) {
    b2c_restore_unknowns(target->context, state);
    target->context->position.is_incomplete = target->marginal != NULL; /* which spares checking those cells */
}

int b2c_revisit(b2c_target *target, const double *state, double *gradient) {
    double sum = 0;
    b2c_visit(target, state);
    if (!b2c_find_coordinates(target) || !isfinite(b2c_target_density(target, target->q, gradient))) return 0;
    for (int j = 0; j < target->size; j++) sum += gradient[j] * gradient[j];
    return isfinite(sum);
}

/* Few draws, or draws that have not mixed, hide how long a ridge is. The curvature at them shows it at once. */
static void fit_curvature(b2c_target *target, const double *points, int count) {
    b2c_context *context = target->context;
    const size_t size = (size_t)target->size, rounds = size + B2C_LANES;
    double *nudges = B2C_NEW(context->scratch, double, PROBED_STATES * rounds * size),
           *changes = B2C_NEW(context->scratch, double, PROBED_STATES * rounds * size);
    double *room = B2C_NEW(context->scratch, double, 3 * (target->plan->slot_count + 2 * B2C_LANES));
    double *q = room, *at_state = q + target->plan->slot_count + 2 * B2C_LANES, *nudged = at_state + (at_state - q);
    size_t found = 0;
    for (int s = 0; s < PROBED_STATES; s++) {
        const double *point = points + size * (size_t)(count - 1 - s * count / (2 * PROBED_STATES));
        b2c_target_gradient(target, memcpy(q, point, size * sizeof *q), at_state);
        for (size_t round = 0; round < rounds; round++) {
            double *nudge = nudges + found * size, *change = changes + found * size, sum = 0;
            b2c_draw_from_metric(&target->metric, B2C_BOTH_PARTS, &context->rng, q);
            for (size_t j = 0; j < size; j++) q[j] = point[j] + NUDGE * (nudge[j] = q[j]);
            b2c_target_gradient(target, q, nudged);
            for (size_t j = 0; j < size; j++) sum += b2c_square(change[j] = (nudged[j] - at_state[j]) / NUDGE);
            found += isfinite(sum) != 0;
        }
    }
    if (found > 2 * size)
        b2c_fit_curvature(&target->metric, context->scratch, nudges, changes, (int)found,
                          count > 2 * (int)size ? 0.5 : 0.1);
    b2c_reject(target);
}

static void fit_transforms(b2c_target *target, const b2c_window *window, double *rows) {
    b2c_context *context = target->context;
    for (int t = 0; t < B2C_TRANSFORM_COUNT; t++) {
        if (!target->transforms[t] || !b2c_transforms[t]->fit) continue;
        for (int n = 0; n < window->stored; n++) {
            b2c_scatter(context->position.value, &context->model->unknowns, 0, b2c_state_at(window, n));
            b2c_read_slots(target, context->position.value, target->spare);
            memcpy(rows + (size_t)n * (size_t)target->size, target->spare, (size_t)target->size * sizeof *rows);
        }
        b2c_transforms[t]->fit(target->transforms[t], rows, window->stored, &target->metric, context->scratch);
    }
}

void b2c_fit_target(b2c_target *target, const b2c_window *window) {
    b2c_arena *scratch = target->context->scratch;
    const size_t size = (size_t)target->size;
    double *q = B2C_NEW(scratch, double, size *(size_t)window->stored);
    double *gradients = B2C_NEW(scratch, double, size *(size_t)window->stored);
    size_t count = 0;
    fit_transforms(target, window, q);
    b2c_fit_pseudo_likelihoods(target, window);
    if (target->metric.ridges && window->stored) b2c_find_shifts(target, b2c_state_at(window, window->stored - 1));
    for (int n = 0; n < window->stored; n++) {
        if (!b2c_revisit(target, b2c_state_at(window, n), target->unused_gradient)) continue;
        memcpy(q + count * size, target->q, size * sizeof *q);
        memcpy(gradients + count++ * size, target->unused_gradient, size * sizeof *q);
    }
    const int probes = !window->has_mixed && target->size == target->metric.shared && target->size > B2C_LANES &&
                       !target->plan->counts.count;
    const double *points = probes ? memcpy(B2C_NEW(scratch, double, size *count), q, size * count * sizeof *q) : NULL;
    if (count >= B2C_FEWEST_STATES) b2c_fit_metric(&target->metric, scratch, q, gradients, (int)count);
    if (count >= B2C_FEWEST_STATES && probes) fit_curvature(target, points, (int)count);
    if (count >= B2C_FEWEST_STATES && target->metric.ridges) b2c_fit_ridges(target, window);
    target->is_fitted = 1;
}

void b2c_relabel_target(b2c_target *target, const int *image, const double *sign) {
    const b2c_target_plan *plan = target->plan;
    const b2c_graph *graph = &target->context->model->graph;
    const int plane_size = target->context->model->plane_size;
    if (!target->is_fitted) return;
    for (int j = 0; j < plan->slot_count; j++) /* a cell and its image must be coordinates of one sort and group */
    {
        const int cell = b2c_cell_in_slot(target, j), is_changed = image[cell] != cell || sign[cell] < 0;
        if (graph->low[image[cell]] != graph->low[cell] || graph->high[image[cell]] != graph->high[cell]) return;
        if (plan->partition.count && plan->partition.of_cell[image[cell]] != plan->partition.of_cell[cell]) return;
        if (plan->role_of[image[cell]] != plan->role_of[cell] ||
            (is_changed && plan->role_of[cell] > B2C_NON_CENTRED_CELL))
            return;
    }
    double *precision = target->spare, *shift = target->natural;
    b2c_copy_non_centred(target, target->state.pseudo_precision, precision, 0);
    b2c_copy_non_centred(target, target->state.pseudo_shift, shift, 0);
    for (int k = 0; k < plan->non_centred.count; k++)
        shift[k] *= sign[b2c_cell_in_slot(target, plan->non_centred.at[k])];
    for (int j = 0; j < plan->slot_count; j++) {
        const int slot = target->slots.column->cell[j], cell = slot % plane_size;
        target->relabelled_slots[j] = slot - cell + image[cell];
        target->sign[j] = (target->is_relabelled ? target->sign[j] : 1) * sign[cell];
    }
    target->slots.column = &target->relabelled_column;
    target->is_relabelled = 1;
    b2c_copy_non_centred(target, target->state.pseudo_precision, precision, 1);
    b2c_copy_non_centred(target, target->state.pseudo_shift, shift, 1);
}

/* Fit a target to a window, by visiting its states again; and keep the fit in step when cells are relabelled. */
#include <string.h>

#include "target/transform/b2c_transform.h"

static int cell_at(const b2c_target *target, int slot) {
    return target->slots.column->cell[slot] % target->context->model->plane_size;
}

static int revisit(b2c_target *target, const double *state, double *gradient) {
    double sum = 0;
    b2c_restore_unknowns(target->context, state);
    if (!b2c_find_coordinates(target) || !isfinite(b2c_target_density(target, target->q, gradient))) return 0;
    for (int j = 0; j < target->size; j++) sum += gradient[j] * gradient[j];
    return isfinite(sum);
}

/* The likelihood's gradient by a cell, regressed on the cell, is that of a normal pseudo-likelihood (Kleppe 2019). */
static void fit_pseudo_likelihoods(b2c_target *target, const b2c_window *window) {
    const b2c_graph *graph = &target->context->model->graph;
    const b2c_ints *slots = &target->plan->non_centred;
    struct moments {
        double u, gradient, uu, u_gradient;
    } *moments = B2C_NEW(target->context->scratch, struct moments, slots->count);
    int count = 0;
    for (int n = 0; n < window->stored; n++) {
        if (!revisit(target, b2c_state_at(window, n), target->unused_gradient)) continue;
        const double share = 1.0 / ++count;
        b2c_find_likelihood_gradient(target);
        for (int k = 0; k < slots->count; k++) {
            const int cell = cell_at(target, slots->at[k]);
            const double x = target->state.value[cell], du = b2c_to_unconstrained(graph, cell, x) - moments[k].u;
            const double dg =
                b2c_unconstrained_slope(graph, cell, x) * target->state.adjoint[cell] - moments[k].gradient;
            moments[k].u += share * du, moments[k].gradient += share * dg;
            moments[k].uu += (1 - share) * du * du, moments[k].u_gradient += (1 - share) * du * dg;
        }
    }
    for (int k = 0; count >= B2C_FEWEST_STATES && k < slots->count; k++) {
        const int cell = cell_at(target, slots->at[k]);
        const double precision = moments[k].uu > 0 ? fmax(0, -moments[k].u_gradient) / moments[k].uu : 0;
        target->state.pull[cell] = precision;
        target->state.anchor[cell] = precision > 0 ? moments[k].gradient + precision * moments[k].u : 0;
    }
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
        b2c_transforms[t]->fit(target->transforms[t], rows, window->stored, target->size, context->scratch);
    }
}

void b2c_fit_target(b2c_target *target, const b2c_window *window) {
    b2c_arena *scratch = target->context->scratch;
    const size_t size = (size_t)target->size;
    double *q = B2C_NEW(scratch, double, size *(size_t)window->stored);
    double *gradients = B2C_NEW(scratch, double, size *(size_t)window->stored);
    size_t count = 0;
    fit_transforms(target, window, q);
    if (target->plan->non_centred.count) fit_pseudo_likelihoods(target, window);
    for (int n = 0; n < window->stored; n++) {
        if (!revisit(target, b2c_state_at(window, n), target->unused_gradient)) continue;
        memcpy(q + count * size, target->q, size * sizeof *q);
        memcpy(gradients + count++ * size, target->unused_gradient, size * sizeof *q);
    }
    if (count >= B2C_FEWEST_STATES) b2c_fit_metric(&target->metric, scratch, q, gradients, (int)count);
    target->is_fitted = 1;
}

/* Between a plane and a vector that has an entry for each non-centred coordinate. */
static void copy_out(const b2c_target *target, const double *plane, double *vector) {
    for (int k = 0; k < target->plan->non_centred.count; k++)
        vector[k] = plane[cell_at(target, target->plan->non_centred.at[k])];
}

static void copy_in(const b2c_target *target, double *plane, const double *vector) {
    for (int k = 0; k < target->plan->non_centred.count; k++)
        plane[cell_at(target, target->plan->non_centred.at[k])] = vector[k];
}

void b2c_archive_pseudo_likelihoods(b2c_target *target, b2c_archive *archive) {
    double *const planes[] = {target->state.pull, target->state.anchor};
    static const char *const names[] = {"pseudo-likelihood precision", "pseudo-likelihood shift"};
    for (int k = 0; k < 2; k++) {
        copy_out(target, planes[k], target->spare);
        B2C_ARCHIVE_ARRAY(archive, names[k], target->spare, target->plan->non_centred.count);
        copy_in(target, planes[k], target->spare);
    }
}

void b2c_relabel_target(b2c_target *target, const int *image, const double *sign) {
    const b2c_target_plan *plan = target->plan;
    const int plane_size = target->context->model->plane_size;
    if (!target->is_fitted) return;
    for (int j = 0; j < plan->slot_count; j++) /* a cell and its image must be coordinates of one sort */
        if (plan->role_of[image[cell_at(target, j)]] != plan->role_of[cell_at(target, j)]) return;
    double *precision = target->spare, *shift = target->natural;
    copy_out(target, target->state.pull, precision);
    copy_out(target, target->state.anchor, shift);
    for (int k = 0; k < plan->non_centred.count; k++) shift[k] *= sign[cell_at(target, plan->non_centred.at[k])];
    for (int j = 0; j < plan->slot_count; j++) {
        const int slot = target->slots.column->cell[j], cell = slot % plane_size;
        target->relabelled_slots[j] = slot - cell + image[cell];
        target->sign[j] = (target->is_relabelled ? target->sign[j] : 1) * sign[cell];
    }
    target->slots.column = &target->relabelled_column;
    target->is_relabelled = 1;
    copy_in(target, target->state.pull, precision);
    copy_in(target, target->state.anchor, shift);
}

/* The normal pseudo-likelihoods by which cells are non-centred (Kleppe 2019): fitting them, and saving them. */
#include <string.h>

#include "numerics/b2c_linalg.h"
#include "target/filter/b2c_filter.h"

enum {
    NUDGED_STATES = 4,
    MOST_PROBES = 64, /* gradients at one state, unless a vector is longer */
    ALL_PROBES = 400  /* over all states */
};
static const double NUDGE = 1e-3; /* in sds */

/* A cell on its unconstrained scale, and the gradient of the likelihood by that. */
typedef struct {
    double u, gradient;
} slope;

static slope slope_at(const b2c_target *target, int cell) {
    const b2c_graph *graph = &target->context->model->graph;
    const double x = target->state.value[cell];
    slope found = {b2c_to_unconstrained(graph, cell, x),
                   b2c_unconstrained_slope(graph, cell, x) * target->state.adjoint[cell]};
    if (target->plan->role_of[cell] >= B2C_FILTERED_CELL)
        b2c_find_unfiltered_gradient(target->filter, cell, &found.u, &found.gradient);
    return found;
}

typedef struct {
    slope mean;
    double uu, u_gradient; /* sums of products of changes */
} regression;

/* Along a ridge cells move far with no change in their gradients, so the states show the slope poorly. Each kind of
 * effect is nudged instead, which is exact where a row reads one cell of each. Random signs average out any others. */
static void regress_by_nudges(b2c_target *target, const b2c_window *window, regression *fits) {
    const b2c_ridges *ridges = target->metric.ridges;
    const b2c_ints *slots = &target->plan->non_centred;
    double *q = B2C_NEW(target->context->scratch, double, target->plan->slot_count + 2 * B2C_LANES);
    slope *before = B2C_NEW(target->context->scratch, slope, slots->count);
    for (int k = 0; k < slots->count; k++) fits[k].uu = fits[k].u_gradient = 0;
    for (int s = 0; s < NUDGED_STATES; s++) {
        const double *state = b2c_state_at(window, window->stored - 1 - s * window->stored / (2 * NUDGED_STATES));
        if (!b2c_revisit(target, state, target->unused_gradient)) continue;
        b2c_find_likelihood_gradient(target);
        for (int k = 0; k < slots->count; k++) before[k] = slope_at(target, b2c_cell_in_slot(target, slots->at[k]));
        for (const b2c_run *kind = ridges->kinds; kind != ridges->kinds + ridges->count; kind++) {
            memcpy(q, target->q, (size_t)target->size * sizeof *q);
            for (int j = kind->start; j < kind->start + kind->length; j++)
                q[j] += b2c_uniform(&target->context->rng) < 0.5 ? -NUDGE : NUDGE;
            b2c_target_gradient(target, q, target->unused_gradient);
            b2c_find_likelihood_gradient(target);
            for (int k = 0; k < slots->count; k++) {
                if (slots->at[k] < kind->start || slots->at[k] >= kind->start + kind->length) continue;
                const slope after = slope_at(target, b2c_cell_in_slot(target, slots->at[k]));
                fits[k].uu += b2c_square(after.u - before[k].u);
                fits[k].u_gradient += (after.u - before[k].u) * (after.gradient - before[k].gradient);
            }
        }
        b2c_reject(target);
    }
}

/* The likelihood's gradient by a cell, regressed on the cell, is that of the pseudo-likelihood. */
static void fit_cells(b2c_target *target, const b2c_window *window) {
    const b2c_ints *slots = &target->plan->non_centred;
    regression *fits = B2C_NEW(target->context->scratch, regression, slots->count);
    int count = 0;
    for (int n = 0; n < window->stored; n++) {
        if (!b2c_revisit(target, b2c_state_at(window, n), target->unused_gradient)) continue;
        const double share = 1.0 / ++count;
        b2c_find_likelihood_gradient(target);
        for (int k = 0; k < slots->count; k++) {
            const slope here = slope_at(target, b2c_cell_in_slot(target, slots->at[k]));
            const double du = here.u - fits[k].mean.u, dg = here.gradient - fits[k].mean.gradient;
            fits[k].mean.u += share * du, fits[k].mean.gradient += share * dg;
            fits[k].uu += (1 - share) * du * du, fits[k].u_gradient += (1 - share) * du * dg;
        }
    }
    if (count < B2C_FEWEST_STATES) return;
    if (target->metric.ridges) regress_by_nudges(target, window, fits);
    for (int k = 0; k < slots->count; k++) {
        const int cell = b2c_cell_in_slot(target, slots->at[k]);
        const double precision = fits[k].uu > 0 ? fmax(0, -fits[k].u_gradient) / fits[k].uu : 0;
        const double shift = precision > 0 ? fits[k].mean.gradient + precision * fits[k].mean.u : 0;
        /* At first the chain may be anywhere, and a state's own observations are the better guide. */
        if (target->plan->role_of[cell] >= (target->is_fitted ? B2C_FILTERED_CELL : B2C_ANCHOR_CELL))
            b2c_keep_unfiltered(target->filter, cell, precision, shift);
        if (target->plan->role_of[cell] != B2C_NON_CENTRED_CELL) continue;
        target->state.pseudo_precision[cell] = precision;
        target->state.pseudo_shift[cell] = shift;
    }
}

/* Sums over the states, for one vector. Column k of `rises` is the change in the gradient, and of `runs` in the vector,
 * as the k-th standardised coordinate is nudged. */
typedef struct {
    b2c_cells cells;
    double *x, *gradient, *rises, *runs; /* at the present state */
    double *curvature, *mean_x, *mean_gradient;
} vector;

static void probe(b2c_target *target, vector *vectors, int axis, int first, int stride) {
    const b2c_state *state = &target->state;
    const int count = target->plan->vectors.count;
    for (int back = 0; back < 2; back++) {
        for (const vector *v = vectors + first; v < vectors + count; v += stride)
            if (axis < v->cells.count) state->standard[b2c_cell_at(&v->cells, axis)] += back ? -NUDGE : NUDGE;
        if (back) return;
        b2c_rerun_forward(target);
        b2c_find_likelihood_gradient(target);
        for (const vector *v = vectors + first; v < vectors + count; v += stride)
            for (int n = v->cells.count, i = 0; axis < n && i < n; i++) {
                v->runs[axis * n + i] = state->value[b2c_cell_at(&v->cells, i)] - v->x[i];
                v->rises[axis * n + i] = state->adjoint[b2c_cell_at(&v->cells, i)] - v->gradient[i];
            }
    }
}

/* A nudge of coordinate k moves only the cells up to k, so the Hessian's columns follow one by one. */
static void add_curvature(const vector *v, double share) {
    const int n = v->cells.count;
    double sum = 0;
    for (int k = 0; k < n; k++) {
        for (int j = 0; j < k; j++) b2c_add_multiple(v->rises + k * n, -v->runs[k * n + j], v->rises + j * n, n);
        for (int i = 0; i < n; i++) sum += v->rises[k * n + i] /= v->runs[k * n + k];
    }
    for (int i = 0; i < n; i++) {
        for (int j = 0; isfinite(sum) && j < n; j++)
            v->curvature[i * n + j] +=
                share * (-(v->rises[i * n + j] + v->rises[j * n + i]) / 2 - v->curvature[i * n + j]);
        v->mean_x[i] += share * (v->x[i] - v->mean_x[i]);
        v->mean_gradient[i] += share * (v->gradient[i] - v->mean_gradient[i]);
    }
}

/* Directions in which the likelihood curves upwards are left to the prior. */
static void keep_vector(b2c_target *target, const vector *v) {
    const int n = v->cells.count;
    double *q = memset(target->state.blocks[v->cells.start], 0, (size_t)(n * n) * sizeof *q);
    double *values = v->x, *axes = v->rises;
    b2c_symmetric_eigen(v->curvature, n, values, axes, v->gradient);
    for (int k = 0; k < n; k++)
        for (int i = 0; values[k] > 0 && i < n; i++)
            b2c_add_multiple(q + i * n, values[k] * axes[k * n + i], axes + k * n, n);
    for (int i = 0; i < n; i++)
        target->state.pseudo_shift[b2c_cell_at(&v->cells, i)] =
            v->mean_gradient[i] + b2c_inner(q + i * n, v->mean_x, n);
}

/* By differences of the gradient. A few vectors may share rows, so they take turns; many are nudged together. */
static void fit_vectors(b2c_target *target, const b2c_window *window) {
    b2c_arena *scratch = target->context->scratch;
    const b2c_ints *nodes = &target->plan->vectors;
    vector *vectors = B2C_NEW(scratch, vector, nodes->count), *const end = vectors + nodes->count;
    int longest = 0, count = 0;
    for (vector *v = vectors; v != end; v++) {
        const int n = (v->cells = b2c_cells_of(&target->context->model->graph, nodes->at[v - vectors], 0)).count;
        double **parts[] = {&v->x, &v->gradient, &v->mean_x, &v->mean_gradient, &v->rises, &v->runs, &v->curvature};
        for (int k = 0; k < 7; k++) *parts[k] = B2C_NEW(scratch, double, k < 4 ? n : n * n);
        longest = n > longest ? n : longest;
    }
    const int turns = nodes->count * longest <= MOST_PROBES ? nodes->count : 1;
    const int states = (int)fmin(window->stored / 2, fmax(2, ALL_PROBES / (turns * longest + 2)));
    for (int s = 0; s < states; s++) {
        const double *state = b2c_state_at(window, window->stored - 1 - s * window->stored / states);
        if (!b2c_revisit(target, state, target->unused_gradient) || b2c_is_rounded(target)) continue;
        b2c_find_likelihood_gradient(target);
        for (vector *v = vectors; v != end; v++)
            for (int i = 0; i < v->cells.count; i++) {
                v->x[i] = target->state.value[b2c_cell_at(&v->cells, i)];
                v->gradient[i] = target->state.adjoint[b2c_cell_at(&v->cells, i)];
            }
        for (int turn = 0; turn < turns; turn++)
            for (int axis = 0; axis < longest; axis++) probe(target, vectors, axis, turn, turns);
        count++;
        for (vector *v = vectors; v != end; v++) add_curvature(v, 1.0 / count);
    }
    for (vector *v = vectors; count && v != end; v++) keep_vector(target, v);
}

void b2c_fit_pseudo_likelihoods(b2c_target *target, const b2c_window *window) {
    if (target->filter) b2c_centre_filter(target->filter, window);
    if (target->plan->vectors.count) fit_vectors(target, window);
    if (target->plan->non_centred.count > target->plan->vector_cells) fit_cells(target, window);
}

void b2c_copy_non_centred(const b2c_target *target, double *plane, double *entries, int is_inward) {
    for (int k = 0; k < target->plan->non_centred.count; k++) {
        double *cell = &plane[b2c_cell_in_slot(target, target->plan->non_centred.at[k])];
        *(is_inward ? cell : &entries[k]) = is_inward ? entries[k] : *cell;
    }
}

void b2c_archive_pseudo_likelihoods(b2c_target *target, b2c_archive *archive) {
    double *const planes[] = {target->state.pseudo_precision, target->state.pseudo_shift};
    static const char *const names[] = {"pseudo-likelihood precision", "pseudo-likelihood shift"};
    for (int k = 0; k < 2; k++) {
        b2c_copy_non_centred(target, planes[k], target->spare, 0);
        B2C_ARCHIVE_ARRAY(archive, names[k], target->spare, target->plan->non_centred.count);
        b2c_copy_non_centred(target, planes[k], target->spare, 1);
    }
    if (target->plan->vectors.count)
        B2C_ARCHIVE_ARRAY(archive, "pseudo-likelihood matrices", target->blocks, target->plan->block_size);
}

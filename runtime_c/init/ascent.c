/* A start that the data suggest: the top-level parameters climb the likelihood, with their own priors left out.
 *
 * A vague prior far from the data can hold a chain in a false mode, where a large variance excuses the misfit. Sweeps
 * lead out of it only as fast as they follow a ridge, so the climb is by L-BFGS (Nocedal 1980). */
#include <string.h>

#include "init/b2c_init.h"
#include "numerics/b2c_linalg.h"

typedef struct b2c_ascent_plan {
    b2c_ints cells;
    b2c_steps forward, backward, terms, gradient;
    b2c_stretches adjoints;
} plan;

void b2c_plan_ascent(b2c_planner *planner) {
    b2c_model *model = planner->model;
    b2c_builder *builder = &planner->builder;
    b2c_blanket *blanket = &planner->blanket;
    plan *made = B2C_NEW(&model->arena, plan, 1);
    b2c_ints factors = {0}, adjoints = {0};
    for (const b2c_site *site = model->sites.at; site != model->sites.at + model->sites.count; site++)
        for (int k = 0; site->kind.is_top_level && site->is_smooth && !site->kind.constraint && k < site->kind.size;
             k++)
            B2C_PUSH(&model->arena, made->cells) = B2C_PUSH(builder->scratch, adjoints) =
                b2c_cells_of_site(model, site)[k];
    if (made->cells.count < 2) return;
    b2c_find_blanket(blanket, made->cells.at, made->cells.count);
    for (const int *node = blanket->factors.at; node != blanket->factors.at + blanket->factors.count; node++)
        if (blanket->column[*node] || model->graph.role[*node] & B2C_IS_OBSERVED)
            B2C_PUSH(builder->scratch, factors) = *node;
    b2c_add_forward(builder, &made->forward, &made->backward, &blanket->stored);
    b2c_add_factors(builder, &made->terms, &factors, B2C_KERNEL(log_kernel), 1);
    b2c_add_factors(builder, &made->gradient, &factors, B2C_KERNEL(gradient), 1);
    b2c_push_targets(&model->graph, builder->scratch, &blanket->stored, &adjoints);
    made->adjoints = b2c_stretches_of(builder, &adjoints);
    b2c_release(builder->scratch, factors.at);
    model->ascent = made;
}

typedef struct {
    const plan *plan;
    b2c_context *context;
    int size, remembered;
    double *unit;              /* of each coordinate, on its cell's unconstrained scale */
    double *x, *gradient, *to; /* the last is a trial point */
    double *steps, *changes;   /* of the point and, downwards, of the gradient; the newest first */
} climb;

static double log_likelihood(const climb *c, const double *x) {
    const b2c_graph *graph = &c->context->model->graph;
    b2c_state *state = &c->context->workspace;
    int is_inside = 1;
    for (int k = 0; k < c->size; k++) {
        const int cell = c->plan->cells.at[k];
        const double value = state->value[cell] = b2c_from_unconstrained(graph, cell, x[k] * c->unit[k]);
        is_inside &=
            fabs(b2c_to_unconstrained(graph, cell, value)) < (isfinite(graph->low[cell]) ? B2C_FARTHEST_LOG : INFINITY);
    }
    b2c_run_steps(&c->plan->forward, state);
    const double sum = b2c_sum_terms(&c->plan->terms, state);
    return is_inside && isfinite(sum) ? sum : -INFINITY;
}

/* At the point that was evaluated last. */
static void find_gradient(const climb *c) {
    b2c_state *state = &c->context->workspace;
    b2c_clear(state->adjoint, &c->plan->adjoints);
    b2c_run_steps(&c->plan->gradient, state);
    b2c_run_steps(&c->plan->backward, state);
    for (int k = 0; k < c->size; k++) {
        const b2c_graph *graph = &c->context->model->graph;
        const int cell = c->plan->cells.at[k];
        c->gradient[k] = state->adjoint[cell] * c->unit[k] * b2c_unconstrained_slope(graph, cell, state->value[cell]);
    }
}

static void find_direction(const climb *c, double *direction) {
    const int n = c->size;
    double alpha[B2C_CLIMB_MEMORY];
    memcpy(direction, c->gradient, (size_t)n * sizeof *direction);
    for (int m = 0; m < c->remembered; m++) {
        const double *s = c->steps + m * n, *y = c->changes + m * n;
        b2c_add_multiple(direction, -(alpha[m] = b2c_inner(s, direction, n) / b2c_inner(s, y, n)), y, n);
    }
    /* The gradient grows with the data, so it says which way to go but not how far. */
    const double scale = c->remembered ? b2c_inner(c->steps, c->changes, n) / b2c_inner(c->changes, c->changes, n)
                                       : 1 / fmax(1, sqrt(b2c_inner(direction, direction, n)));
    for (int k = 0; k < n; k++) direction[k] *= scale;
    for (int m = c->remembered - 1; m >= 0; m--) {
        const double *s = c->steps + m * n, *y = c->changes + m * n;
        b2c_add_multiple(direction, alpha[m] - b2c_inner(y, direction, n) / b2c_inner(s, y, n), s, n);
    }
}

static double height_along(const climb *c, const double *direction, double length) {
    for (int k = 0; k < c->size; k++) c->to[k] = c->x[k] + length * direction[k];
    return log_likelihood(c, c->to);
}

/* Shortens the step until it gains, or else lengthens it while that gains more. Leaves the cells at `to`. */
static double search_line(const climb *c, const double *direction, double height) {
    const double slope = b2c_inner(c->gradient, direction, c->size);
    double length = 1, best = height_along(c, direction, length);
    while (!(best > height) && (length /= B2C_LINE_RATIO) * B2C_WIDEST_STEP * B2C_WIDEST_STEP > 1)
        best = height_along(c, direction, length);
    if (!(best - height > (1 - 1.0 / B2C_LINE_RATIO) * length * slope)) return best;
    for (double next; (next = height_along(c, direction, B2C_LINE_RATIO * length)) > best; length *= B2C_LINE_RATIO)
        best = next;
    return height_along(c, direction, length);
}

static void remember_step(climb *c, double *spare) {
    const int n = c->size;
    memcpy(spare, c->gradient, (size_t)n * sizeof *spare);
    find_gradient(c);
    b2c_add_multiple(spare, -1, c->gradient, n);
    for (int k = 0; k < n; k++) c->x[k] = c->to[k] - c->x[k];
    if (b2c_inner(c->x, spare, n) > 0) {
        c->remembered += c->remembered < B2C_CLIMB_MEMORY;
        memmove(c->steps + n, c->steps, (size_t)((c->remembered - 1) * n) * sizeof *spare);
        memmove(c->changes + n, c->changes, (size_t)((c->remembered - 1) * n) * sizeof *spare);
        memcpy(c->steps, c->x, (size_t)n * sizeof *spare);
        memcpy(c->changes, spare, (size_t)n * sizeof *spare);
    }
    memcpy(c->x, c->to, (size_t)n * sizeof *spare);
}

static double unconstrained(const climb *c, int k) {
    const int cell = c->plan->cells.at[k];
    return b2c_to_unconstrained(&c->context->model->graph, cell, c->context->position.value[cell]);
}

void b2c_climb_likelihood(b2c_schedule *schedule) {
    b2c_context *context = schedule->context;
    climb c = {.plan = context->model->ascent, .context = context};
    if (!c.plan) return;
    const int n = c.size = c.plan->cells.count;
    double *direction, **vectors[] = {&c.unit, &c.x, &c.gradient, &c.to, &direction};
    for (size_t k = 0; k < sizeof vectors / sizeof *vectors; k++) *vectors[k] = B2C_NEW(context->scratch, double, n);
    c.steps = B2C_NEW(context->scratch, double, B2C_CLIMB_MEMORY *n);
    c.changes = B2C_NEW(context->scratch, double, B2C_CLIMB_MEMORY *n);

    /* A sweep's change in a cell is about its conditional sd, which makes a good unit. */
    for (int k = 0; k < n; k++) c.x[k] = unconstrained(&c, k);
    b2c_make_moves(schedule);
    for (int k = 0; k < n; k++) {
        const double u = unconstrained(&c, k);
        c.x[k] = u / (c.unit[k] = fabs(u - c.x[k]) > 0 ? fabs(u - c.x[k]) : 1);
    }
    double *kept = B2C_NEW(context->scratch, double, context->model->unknowns.count), height;
    b2c_save_unknowns(context, kept);
    height = log_likelihood(&c, c.x);
    find_gradient(&c);
    for (int step = 0; step < B2C_MOST_CLIMBING_STEPS && height > -INFINITY; step++) {
        find_direction(&c, direction);
        const double next = search_line(&c, direction, height);
        if (!(next > height)) break;
        height = next;
        remember_step(&c, direction);
    }
    log_likelihood(&c, c.x);
    context->position.version++;
    if (!isfinite(b2c_log_joint(context))) b2c_restore_unknowns(context, kept);
    b2c_empty(context->scratch);
}

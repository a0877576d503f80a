/* A joint update of a discrete parameter, such as an indicator or a change point, and the coefficients that hold it.
 *
 * Alone, such a cell is held in place by coefficients that fit its present value. Here they are proposed afresh from
 * the Laplace approximation under the new value, found by Newton's method (Gamerman 1997; Green 2003). That is exact
 * if they enter a normal model linearly, and the move then flips the cell with the coefficients integrated out. */
#include <string.h>

#include "moves/b2c_move.h"
#include "numerics/b2c_linalg.h"

enum {
    MOST_COEFFICIENTS = 512,
    MOST_NEWTON_STEPS = 8,
    PIVOTS_PER_TURN = 4,
    MOST_TURNS = 4,
    MOST_VETTED = 64,   /* values of a cell that never moved: those nearest to its own */
    OCCAM_ALLOWANCE = 3 /* in log mass, for each held cell that is bounded, and so not integrated out */
};
static const double CONVERGED = 0.5; /* a squared distance in sds, for each coefficient */
static const double NEGLIGIBLE_ODDS = 1e-3;
static const double USEFUL_ACCEPTANCE = 0.03; /* at which it gets as much work as all the other moves */
static const double FAR_PROPOSALS = 0.2;      /* the share that go to any value, not to a neighbour */

typedef struct {
    int cell, bounded_count;
    b2c_ints coefficients;
    b2c_steps forward, backward, terms, gradient;
    b2c_stretches adjoints;
} pivot;

typedef struct {
    B2C_LIST(pivot) pivots;
    int most_coefficients;
} pivots;

typedef struct {
    double *mean, *factor; /* the precision is factor factor' */
} normal;

typedef struct {
    const pivots *plan;
    normal fit;
    double *here, *there, *slope, *spare;
    double work, attempts, accepted;
} laplace;

static void add_pivot(b2c_planner *planner, pivots *plan, const b2c_site *site) {
    b2c_model *model = planner->model;
    b2c_builder *builder = &planner->builder;
    const b2c_ints *held = &planner->blanket.ancestors;
    pivot added = {.cell = *b2c_cells_of_site(model, site)};
    b2c_ints cells = {0};
    b2c_find_held_cells(planner, site);
    for (const int *cell = held->at; cell != held->at + held->count; cell++) {
        const int is_free = model->sites.at[planner->site_of[*cell]].kind.site_class == B2C_SMOOTH_SITE &&
                            !model->sites.at[planner->site_of[*cell]].kind.constraint &&
                            model->graph.low[*cell] == -INFINITY && model->graph.high[*cell] == INFINITY;
        if (is_free) B2C_PUSH(&model->arena, added.coefficients) = B2C_PUSH(builder->scratch, cells) = *cell;
        added.bounded_count += !is_free;
    }
    if (cells.count > MOST_COEFFICIENTS) return;
    B2C_PUSH(builder->scratch, cells) = added.cell;
    b2c_plan_conditional(planner, &cells, &added.forward, &added.backward, &added.terms);
    b2c_add_factors(builder, &added.gradient, &planner->blanket.factors, B2C_KERNEL(gradient), 1);
    b2c_push_targets(&model->graph, builder->scratch, &planner->blanket.stored, &cells);
    added.adjoints = b2c_stretches_of(builder, &cells);
    plan->most_coefficients = (int)fmax(plan->most_coefficients, added.coefficients.count);
    B2C_PUSH(&model->arena, plan->pivots) = added;
}

static const char *propose(b2c_planner *planner) {
    b2c_model *model = planner->model;
    pivots *plan = B2C_NEW(&model->arena, pivots, 1);
    int count = 0;
    for (const b2c_site *site = model->sites.at; site != model->sites.at + model->sites.count; site++) {
        const int cell = *b2c_cells_of_site(model, site);
        count += site->is_pivot;
        if (site->is_pivot && !site->is_cut &&
            !(model->graph.role[b2c_prior_of(&model->graph, cell)] & B2C_HAS_MOVING_BOUNDS))
            add_pivot(planner, plan, site);
    }
    if (!count) return "no discrete parameter is held in place by continuous ones";
    if (!plan->pivots.count) return "too many coefficients hold each discrete parameter, or its bounds move";
    const pivot *first = plan->pivots.at;
    b2c_add_move(planner, (b2c_move){.role = B2C_AUXILIARY,
                                     .plan = plan,
                                     .least_cost = 2.0 * (first->coefficients.count + 3) * first->gradient.work});
    return NULL;
}

static void *create(const b2c_move *move, b2c_context *context) {
    laplace *self = B2C_NEW(context->arena, laplace, 1);
    const int n = (self->plan = move->plan)->most_coefficients;
    double **vectors[] = {&self->fit.mean, &self->here, &self->there, &self->slope, &self->spare};
    for (size_t k = 0; k < sizeof vectors / sizeof *vectors; k++) *vectors[k] = B2C_NEW(context->arena, double, n);
    self->fit.factor = B2C_NEW(context->arena, double, n *n);
    return self;
}

static void place(laplace *self, const pivot *at, b2c_state *state, const double *x) {
    for (int i = 0; i < at->coefficients.count; i++) state->value[at->coefficients.at[i]] = x[i];
    b2c_run_steps(&at->forward, state);
    self->work += at->forward.work + at->coefficients.count;
}

static void find_gradient(laplace *self, const pivot *at, b2c_state *state, const double *x, double *gradient) {
    place(self, at, state, x);
    b2c_clear(state->adjoint, &at->adjoints);
    b2c_run_steps(&at->gradient, state);
    b2c_run_steps(&at->backward, state);
    for (int i = 0; i < at->coefficients.count; i++) gradient[i] = state->adjoint[at->coefficients.at[i]];
    self->work += at->gradient.work + at->backward.work;
}

/* Into self->fit, from `start` alone however many steps it takes. Returns 0 if the density is not concave there. */
static int approximate(laplace *self, const pivot *at, b2c_state *state, const double *start) {
    const int n = at->coefficients.count;
    double *x = memcpy(self->fit.mean, start, (size_t)n * sizeof *x), *factor = self->fit.factor, *slope = self->slope;
    find_gradient(self, at, state, x, slope);
    for (int step = 0; step < MOST_NEWTON_STEPS; step++) {
        for (int i = 0; i < n; i++) {
            const double kept = x[i], change = 1e-4 * (1 + fabs(kept));
            x[i] += change;
            find_gradient(self, at, state, x, factor + i * n);
            x[i] = kept;
            for (int j = 0; j <= i; j++) factor[i * n + j] = (slope[j] - factor[i * n + j]) / change;
        }
        self->work += n * n * (n / 16.0 + 2);
        if (!b2c_cholesky(factor, n)) return 0;
        b2c_solve_lower(factor, n, slope);
        b2c_solve_upper(factor, n, slope);
        b2c_add_multiple(x, 1, slope, n);
        find_gradient(self, at, state, x, slope);
        b2c_solve_lower(factor, n, memcpy(self->spare, slope, (size_t)n * sizeof *slope));
        if (!(b2c_inner(self->spare, self->spare, n) > CONVERGED * n)) break;
    }
    return 1;
}

/* The posterior at x over its density under self->fit. */
static double log_weight(laplace *self, const pivot *at, b2c_state *state, const double *x) {
    const int n = at->coefficients.count;
    place(self, at, state, x);
    double sum = b2c_sum_terms(&at->terms, state);
    for (int j = 0; j < n; j++) {
        double z = 0;
        for (int i = j; i < n; i++) z += self->fit.factor[i * n + j] * (x[i] - self->fit.mean[i]);
        sum += 0.5 * z * z - log(self->fit.factor[j * n + j]);
    }
    self->work += at->terms.work;
    return sum;
}

static double neighbour(b2c_rng *rng, double value, double low, double high) {
    const double luck = b2c_uniform(rng), any = low + floor((high - low) * b2c_uniform(rng));
    if (isfinite(any) && (high - low < 2 || luck < FAR_PROPOSALS)) return any + (any >= value);
    return value + (b2c_uniform(rng) < 0.5 ? -1 : 1);
}

static void attempt(laplace *self, b2c_context *context, b2c_move_info *info) {
    b2c_state *state = &context->workspace;
    const pivot *at = &self->plan->pivots.at[(int)(b2c_uniform(&context->rng) * self->plan->pivots.count)];
    const int n = at->coefficients.count;
    const double low = ceil(state->low[at->cell]), high = floor(state->high[at->cell]), old = state->value[at->cell];
    const double proposed = neighbour(&context->rng, old, low, high);
    double log_ratio = -INFINITY;
    if (proposed < low || proposed > high) return;
    for (int i = 0; i < n; i++) self->here[i] = state->value[at->coefficients.at[i]];
    self->work = 0;
    state->value[at->cell] = proposed;
    if (approximate(self, at, state, self->here)) {
        b2c_normals(&context->rng, self->there, n);
        b2c_solve_upper(self->fit.factor, n, self->there);
        b2c_add_multiple(self->there, 1, self->fit.mean, n);
        const double weight = log_weight(self, at, state, self->there);
        state->value[at->cell] = old;
        if (isfinite(weight) && approximate(self, at, state, self->there))
            log_ratio = weight - log_weight(self, at, state, self->here);
    }
    const int is_accepted = b2c_metropolis_test(context, info, log_ratio);
    state->value[at->cell] = is_accepted ? proposed : old;
    place(self, at, state, is_accepted ? self->there : self->here);
    context->position.version += is_accepted;
    self->attempts++, self->accepted += is_accepted;
    info->work += self->work;
}

/* Each of many pivots is seldom visited, so they get more turns, and more of the work. */
static int turns_for(const pivots *plan) { return (int)fmin(MOST_TURNS, 1 + plan->pivots.count / PIVOTS_PER_TURN); }

static void step(void *own, b2c_context *context, b2c_move_info *info) {
    for (int turn = turns_for(((laplace *)own)->plan); turn > 0; turn--) attempt(own, context, info);
}

/* It has the benefit of the doubt until it has been tried enough. */
static b2c_adaptation adapt(void *own, b2c_context *context, const b2c_window *window) {
    const laplace *self = own;
    (void)context, (void)window;
    if (!self->plan->most_coefficients) return (b2c_adaptation){.reason = "every cell that holds one is bounded"};
    const double usefulness = (self->accepted + 1) / (self->attempts + 1) / USEFUL_ACCEPTANCE;
    return (b2c_adaptation){fmin(usefulness, fmin(turns_for(self->plan), fmax(1, usefulness / PIVOTS_PER_TURN))), 0,
                            NULL};
}

/* By Laplace's method; NaN if that fails where the value is possible. */
static double log_mass(laplace *self, const pivot *at, b2c_state *state, double value) {
    state->value[at->cell] = value;
    place(self, at, state, self->here);
    if (!(b2c_sum_terms(&at->terms, state) > -INFINITY)) return -INFINITY;
    return approximate(self, at, state, self->here) ? log_weight(self, at, state, self->fit.mean) : NAN;
}

static int vouches_for(void *own, b2c_context *context, int cell) {
    laplace *self = own;
    b2c_state *state = &context->workspace;
    const pivot *at = self->plan->pivots.at, *end = at + self->plan->pivots.count;
    while (at != end && at->cell != cell) at++;
    if (at == end) return 0;
    for (int i = 0; i < at->coefficients.count; i++) self->here[i] = state->value[at->coefficients.at[i]];
    const double own_value = state->value[cell], own_mass = log_mass(self, at, state, own_value);
    const double most = own_mass + log(NEGLIGIBLE_ODDS) - OCCAM_ALLOWANCE * at->bounded_count;
    int is_shown = 1;
    for (double value = fmax(ceil(state->low[cell]), own_value - MOST_VETTED / 2);
         is_shown && value <= fmin(state->high[cell], own_value + MOST_VETTED / 2); value++) {
        const double mass = value == own_value ? -INFINITY : log_mass(self, at, state, value);
        is_shown = mass == -INFINITY || mass < most;
    }
    state->value[cell] = own_value;
    place(self, at, state, self->here);
    return is_shown;
}

static void archive(void *own, b2c_archive *archive) {
    laplace *self = own;
    B2C_ARCHIVE_TUNING(archive, "own attempts", self->attempts);
    B2C_ARCHIVE_TUNING(archive, "own acceptances", self->accepted);
}

const b2c_move_type b2c_laplace_move = {
    .name = "joint update with a Laplace proposal",
    .key = "laplace",
    .propose = propose,
    .create = create,
    .step = step,
    .adapt = adapt,
    .archive = archive,
    .vouches_for = vouches_for,
};

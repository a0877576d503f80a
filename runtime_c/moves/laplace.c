/* A joint update of a discrete parameter, such as an indicator or a change point, and the coefficients that hold it.
 *
 * Alone, such a cell is held in place by coefficients that fit its present value. Here they are proposed afresh from
 * the Laplace approximation under the new value, found by Newton's method (Gamerman 1997; Green 2003). That is exact
 * if they enter a normal model linearly, and the move then flips the cell with the coefficients integrated out. Two
 * indicators that are seldom both off, as those of near copies are, also swap their values. */
#include <string.h>

#include "moves/b2c_move.h"
#include "numerics/b2c_linalg.h"

enum {
    MOST_COEFFICIENTS = 512,
    MOST_NEWTON_STEPS = 8,
    PIVOTS_PER_TURN = 4,
    MOST_TURNS = 4,
    FEWEST_FORESEEN = 3, /* states in which two indicators would both be off, to judge a pair by */
    MOST_SWAPPED = 64,   /* indicators that are paired */
    MOST_VETTED = 64,    /* values of a cell that never moved: those nearest to its own */
    OCCAM_ALLOWANCE = 3  /* in log mass, for each held cell that is bounded, and so not integrated out */
};
static const double CONVERGED = 0.5; /* a squared distance in sds, for each coefficient */
static const double NEGLIGIBLE_ODDS = 1e-3;
static const double USEFUL_ACCEPTANCE = 0.03; /* at which it gets as much work as all the other moves */
static const double SELDOM = 0.3;             /* of how often two indicators would both be off, were they independent */
static const double UNPAIRED_SWAPS = 0.5;     /* for each step, since flips alone may never show a pair */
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
    b2c_ints indicators; /* cells with two values that the same coefficients hold */
    pivot joint;         /* its steps serve for all of those */
} pivots;

typedef struct {
    double *mean, *factor; /* the precision is factor factor' */
} normal;

typedef struct {
    const pivots *plan;
    normal fit;
    double *here, *there, *slope, *spare;
    double work, attempts, accepted;
    int pair_count, pairs[MOST_SWAPPED][2]; /* of cells */
} laplace;

static void plan_steps(b2c_planner *planner, pivot *at, const b2c_ints *discrete) {
    b2c_builder *builder = &planner->builder;
    b2c_ints cells = {0};
    for (int k = 0; k < at->coefficients.count; k++) B2C_PUSH(builder->scratch, cells) = at->coefficients.at[k];
    for (int k = 0; k < discrete->count; k++) B2C_PUSH(builder->scratch, cells) = discrete->at[k];
    b2c_plan_conditional(planner, &cells, &at->forward, &at->backward, &at->terms);
    b2c_add_factors(builder, &at->gradient, &planner->blanket.factors, B2C_KERNEL(gradient), 1);
    b2c_push_targets(builder->graph, builder->scratch, &planner->blanket.stored, &cells);
    at->adjoints = b2c_stretches_of(builder, &cells);
}

static void plan_swaps(b2c_planner *planner, pivots *plan) {
    const b2c_graph *graph = &planner->model->graph;
    b2c_ints *held = &plan->joint.coefficients;
    for (const pivot *at = plan->pivots.at; at != plan->pivots.at + plan->pivots.count; at++) {
        if (graph->low[at->cell] != 0 || graph->high[at->cell] != 1 || !at->coefficients.count) continue;
        if (!held->count) *held = at->coefficients;
        if (at->coefficients.count == held->count &&
            !memcmp(at->coefficients.at, held->at, (size_t)held->count * sizeof *held->at))
            B2C_PUSH(&planner->model->arena, plan->indicators) = at->cell;
    }
    if (plan->indicators.count > 1) plan_steps(planner, &plan->joint, &plan->indicators);
}

static void add_pivot(b2c_planner *planner, pivots *plan, const b2c_site *site) {
    b2c_model *model = planner->model;
    const b2c_ints *held = &planner->blanket.ancestors;
    pivot added = {.cell = *b2c_cells_of_site(model, site)};
    b2c_find_held_cells(planner, site);
    for (const int *cell = held->at; cell != held->at + held->count; cell++) {
        const int is_free = model->sites.at[planner->site_of[*cell]].kind.site_class == B2C_SMOOTH_SITE &&
                            !model->sites.at[planner->site_of[*cell]].kind.constraint &&
                            model->graph.low[*cell] == -INFINITY && model->graph.high[*cell] == INFINITY;
        if (is_free) B2C_PUSH(&model->arena, added.coefficients) = *cell;
        added.bounded_count += !is_free;
    }
    if (added.coefficients.count > MOST_COEFFICIENTS) return;
    plan_steps(planner, &added, &(b2c_ints){&added.cell, 1, 1});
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
    plan_swaps(planner, plan);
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

static void exchange(double *a, double *b) {
    const double kept = *a;
    *a = *b, *b = kept;
}

/* The proposal is to exchange two numbers, of which one or both are cells. */
static void attempt(laplace *self, b2c_context *context, b2c_move_info *info, const pivot *at, double *a, double *b) {
    b2c_state *state = &context->workspace;
    const int n = at->coefficients.count;
    double log_ratio = -INFINITY;
    for (int i = 0; i < n; i++) self->here[i] = state->value[at->coefficients.at[i]];
    self->work = 0;
    exchange(a, b);
    if (approximate(self, at, state, self->here)) {
        b2c_normals(&context->rng, self->there, n);
        b2c_solve_upper(self->fit.factor, n, self->there);
        b2c_add_multiple(self->there, 1, self->fit.mean, n);
        const double weight = log_weight(self, at, state, self->there);
        exchange(a, b);
        if (isfinite(weight) && approximate(self, at, state, self->there))
            log_ratio = weight - log_weight(self, at, state, self->here);
        exchange(a, b);
    }
    const int is_accepted = b2c_metropolis_test(context, info, log_ratio);
    if (!is_accepted) exchange(a, b);
    place(self, at, state, is_accepted ? self->there : self->here);
    context->position.version += is_accepted;
    self->attempts++, self->accepted += is_accepted;
    info->work += self->work;
}

static void flip(laplace *self, b2c_context *context, b2c_move_info *info) {
    const b2c_state *state = &context->workspace;
    const pivot *at = &self->plan->pivots.at[(int)(b2c_uniform(&context->rng) * self->plan->pivots.count)];
    const double low = ceil(state->low[at->cell]), high = floor(state->high[at->cell]);
    double proposed = neighbour(&context->rng, state->value[at->cell], low, high);
    if (proposed >= low && proposed <= high) attempt(self, context, info, at, &state->value[at->cell], &proposed);
}

static int any_of(const b2c_ints *cells, b2c_rng *rng) { return cells->at[(int)(b2c_uniform(rng) * cells->count)]; }

static void swap(laplace *self, b2c_context *context, b2c_move_info *info, const int *pair) {
    double *a = &context->workspace.value[pair[0]], *b = &context->workspace.value[pair[1]];
    if (*a != *b) attempt(self, context, info, &self->plan->joint, a, b);
}

/* Each of many pivots is seldom visited, so they get more turns, and more of the work. */
static int turns_for(const pivots *plan) { return (int)fmin(MOST_TURNS, 1 + plan->pivots.count / PIVOTS_PER_TURN); }

static void step(void *own, b2c_context *context, b2c_move_info *info) {
    laplace *self = own;
    for (int turn = 0; turn < turns_for(self->plan); turn++) {
        flip(self, context, info);
        if (2 * turn < self->pair_count)
            swap(self, context, info, self->pairs[(int)(b2c_uniform(&context->rng) * self->pair_count)]);
    }
    if (self->plan->indicators.count < 2 || b2c_uniform(&context->rng) > UNPAIRED_SWAPS) return;
    const int first = any_of(&self->plan->indicators, &context->rng);
    swap(self, context, info, (const int[]){first, any_of(&self->plan->indicators, &context->rng)});
}

static double count_both_off(const b2c_window *window, int place, int other) {
    double count = 0;
    for (int n = 0; n < window->stored; n++)
        count += !b2c_state_at(window, n)[place] && !b2c_state_at(window, n)[other];
    return count;
}

static void pair_rivals(laplace *self, const b2c_model *model, const b2c_window *window) {
    const b2c_ints *all = &self->plan->indicators;
    int cell[MOST_SWAPPED], place[MOST_SWAPPED], count = 0;
    double off[MOST_SWAPPED];
    for (int k = 0; k < all->count && count < MOST_SWAPPED; k++) {
        place[count] = b2c_place_among_unknowns(model, cell[count] = all->at[k]);
        off[count] = count_both_off(window, place[count], place[count]);
        count += off[count] >= FEWEST_FORESEEN && off[count] <= window->stored - FEWEST_FORESEEN;
    }
    self->pair_count = 0;
    for (int i = 0; i < count; i++)
        for (int j = 0; j < i && self->pair_count < MOST_SWAPPED; j++) {
            const double foreseen = off[i] * off[j] / window->stored;
            if (foreseen >= FEWEST_FORESEEN && count_both_off(window, place[i], place[j]) < SELDOM * foreseen)
                self->pairs[self->pair_count][0] = cell[i], self->pairs[self->pair_count++][1] = cell[j];
        }
}

/* It has the benefit of the doubt until it has been tried enough. */
static b2c_adaptation adapt(void *own, b2c_context *context, const b2c_window *window) {
    laplace *self = own;
    pair_rivals(self, context->model, window);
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
    B2C_ARCHIVE_OPTIONAL(archive, "pair count", self->pair_count);
    B2C_ARCHIVE_OPTIONAL(archive, "pairs", self->pairs);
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

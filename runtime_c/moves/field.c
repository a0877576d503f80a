/* A latent field in matrix form: x = m + L'^-1 z, where m and L L' approximate the mean and precision of x given the
 * hyperparameters. HMC moves x with that precision for its metric. Then the hyperparameters move with z held still,
 * which for a normal field is to move them with the field integrated out (Knorr-Held and Rue 2002; Kleppe 2019). */
#include <string.h>

#include "moves/b2c_leapfrog.h"
#include "moves/b2c_move.h"
#include "numerics/b2c_linalg.h"
#include "target/field/b2c_field.h"

static const double HMC_ACCEPTANCE = 0.8, WALK_ACCEPTANCE = 0.3;
static const double WALK_JITTER = 0.8; /* the sd of the log of a step, since tails may be long */
static const double SHORTEST_STEP = 0.1;
static const double WIDEST_RANGE = 3e4;
static const double FREEDOM = 6;        /* of the t that hyperparameters are proposed from */
static const double LEAST_SHARE = 0.15; /* of the proposals, for that t and for the random walk alike */
enum {
    MOST_STEPS = 24,
    LEAST_GRADIENTS = 20, /* for an effective draw, besides... */
    LEAST_FACTORS = 3
};

enum { MOST = B2C_MOST_HYPERPARAMETERS };

typedef struct {
    double step_size, walk_size;
    double independent;                   /* the chance that a proposal from the t is accepted */
    double mean[MOST], root[MOST * MOST]; /* of the hyperparameters; the second is their covariance's Cholesky factor */
} tuning;

typedef struct {
    const b2c_field_plan *plan;
    b2c_field *field;
    b2c_normal_field now, next;
    int64_t version; /* of the position that `now` belongs to */
    b2c_leapfrog leapfrog;
    b2c_point here, there;
    double *x, *z; /* by vertex */
    tuning tuned;
    int windows, count; /* the second is of the steps in this one */
} sampler;

static const char *propose(b2c_planner *planner) {
    b2c_field_plan *plan = B2C_NEW(&planner->model->arena, b2c_field_plan, 1);
    const char *reason = b2c_plan_field(planner, plan);
    if (reason) return reason;
    const double gradients = LEAST_GRADIENTS + plan->colour_count / 10.0;
    b2c_add_move(planner,
                 (b2c_move){.role = B2C_PRIMARY,
                            .target = plan->target,
                            .plan = plan,
                            .least_cost = gradients * plan->target->whole_work + LEAST_FACTORS * plan->factor_work});
    return NULL;
}

static void spread_out(const sampler *self, const double *x, double *q) {
    for (int v = 0; v < self->plan->size; v++) q[self->plan->coordinate[v]] = x[v];
}

static void apply_covariance(const b2c_leapfrog *leapfrog, const double *gradient, double *result) {
    const sampler *self = leapfrog->owner;
    for (int v = 0; v < self->plan->size; v++) self->x[v] = gradient[self->plan->coordinate[v]];
    b2c_solve_by_factor(self->plan, self->now.factor, self->x);
    b2c_solve_by_transpose(self->plan, self->now.factor, self->x);
    spread_out(self, self->x, result);
    leapfrog->target->work += 2 * self->plan->solve_work;
}

static void *create(const b2c_move *move, b2c_context *context) {
    sampler *self = B2C_NEW(context->arena, sampler, 1);
    b2c_target *target = b2c_target_of(move, context);
    self->field = b2c_new_field(self->plan = move->plan, target);
    self->now = b2c_new_normal_field(self->field), self->next = b2c_new_normal_field(self->field);
    self->leapfrog = b2c_new_leapfrog(target, 0);
    self->leapfrog.apply_covariance = apply_covariance, self->leapfrog.owner = self;
    self->here = b2c_new_point(target), self->there = b2c_new_point(target);
    self->here.q = target->q;
    self->x = b2c_new_vector(target), self->z = b2c_new_vector(target);
    self->tuned = (tuning){.step_size = 0.8, .walk_size = 1, .independent = 0.5};
    return self;
}

static void move_field(sampler *self, b2c_context *context, b2c_move_info *info) {
    const double size = fmin(B2C_PI / 2, self->tuned.step_size * (0.7 + 0.6 * b2c_uniform(&context->rng)));
    const double steps = fmin(MOST_STEPS, B2C_PI / 2 / size);
    b2c_evaluate_point(&self->leapfrog, &self->here);
    b2c_normals(&context->rng, self->x, self->plan->size);
    b2c_solve_by_transpose(self->plan, self->now.factor, self->x);
    spread_out(self, self->x, self->leapfrog.launch);
    const double error = b2c_follow(&self->leapfrog, &self->here, &self->there, size,
                                    size < B2C_PI / 2 ? b2c_draw_steps(steps, 0, &context->rng) : 1, NULL);
    if (context->phase == B2C_TUNING)
        self->tuned.step_size = fmin(
            B2C_PI, self->tuned.step_size * b2c_step_correction(b2c_chance_of(error) - HMC_ACCEPTANCE, self->count));
    if (b2c_metropolis_test(context, info, -error)) b2c_arrive(&self->leapfrog, &self->here, &self->there);
    info->work += self->plan->solve_work + 10.0 * self->plan->size;
}

static double log_t_density(const sampler *self, const double *q) {
    const int count = self->plan->hyper_count;
    double u[MOST];
    for (int k = 0; k < count; k++) u[k] = q[self->plan->hypers[k]] - self->tuned.mean[k];
    b2c_solve_lower(self->tuned.root, count, u);
    return -0.5 * (FREEDOM + count) * log1p(b2c_inner(u, u, count) / FREEDOM);
}

/* Into `there`. Returns the log ratio of the proposal's densities. */
static double propose_hyperparameters(sampler *self, b2c_rng *rng, int is_independent) {
    const int count = self->plan->hyper_count, *hypers = self->plan->hypers;
    const double scale = is_independent ? 1 / sqrt(b2c_draw_gamma(rng, FREEDOM / 2, FREEDOM / 2))
                                        : self->tuned.walk_size * exp(WALK_JITTER * b2c_normal(rng));
    double noise[MOST];
    for (int k = 0; k < count; k++) {
        noise[k] = b2c_normal(rng);
        self->there.q[hypers[k]] = (is_independent ? self->tuned.mean[k] : self->here.q[hypers[k]]) +
                                   scale * b2c_inner(self->tuned.root + k * count, noise, k + 1);
    }
    return is_independent ? log_t_density(self, self->here.q) - log_t_density(self, self->there.q) : 0;
}

/* `z` and the density at `here` are up to date, and stay so. */
static void move_hyperparameters(sampler *self, b2c_context *context, b2c_move_info *info) {
    tuning *tuned = &self->tuned;
    const int is_independent = b2c_uniform(&context->rng) < fmin(1 - LEAST_SHARE, LEAST_SHARE + 2 * tuned->independent);
    double log_ratio = propose_hyperparameters(self, &context->rng, is_independent);
    b2c_approximate_field(self->field, self->there.q, &self->next);
    memcpy(self->x, self->z, (size_t)self->plan->size * sizeof *self->x);
    b2c_solve_by_transpose(self->plan, self->next.factor, self->x);
    b2c_add_multiple(self->x, 1, self->next.mean, self->plan->size);
    spread_out(self, self->x, self->there.q);
    self->there.log_density = b2c_target_density(self->field->target, self->there.q, NULL);
    log_ratio +=
        self->there.log_density - self->here.log_density + self->now.log_determinant - self->next.log_determinant;
    if (context->phase == B2C_TUNING && is_independent)
        tuned->independent += (b2c_chance_of(-log_ratio) - tuned->independent) / (2 + self->count / 2.0);
    if (context->phase == B2C_TUNING && !is_independent)
        tuned->walk_size *= b2c_step_correction(b2c_chance_of(-log_ratio) - WALK_ACCEPTANCE, self->count);
    info->work += self->plan->solve_work + 300;
    if (!b2c_metropolis_test(context, info, log_ratio)) return;
    const b2c_normal_field old = self->now;
    self->now = self->next, self->next = old;
    b2c_arrive(&self->leapfrog, &self->here, &self->there);
}

static void step(void *own, b2c_context *context, b2c_move_info *info) {
    sampler *self = own;
    b2c_target *target = self->field->target;
    if (!b2c_find_coordinates(target)) return;
    self->count += context->phase == B2C_TUNING;
    if (self->version != context->position.version) b2c_approximate_field(self->field, target->q, &self->now);
    move_field(self, context, info);
    for (int v = 0; v < self->plan->size; v++) self->z[v] = target->q[self->plan->coordinate[v]] - self->now.mean[v];
    b2c_multiply_by_transpose(self->plan, self->now.factor, self->z);
    self->here.log_density = b2c_target_density(target, target->q, NULL);
    for (int k = 0; k < self->plan->hyper_count; k++) move_hyperparameters(self, context, info);
    b2c_reject(target); /* which puts the cells back at the point last accepted */
    self->version = context->position.version;
}

/* A window that has barely moved would leave the proposals too narrow to learn from, so the metric's spreads, which its
 * gradients inform, are a floor. */
static void fit_hyperparameters(sampler *self, const double *points, int count) {
    const b2c_target *target = self->field->target;
    const int n = self->plan->hyper_count, *hypers = self->plan->hypers;
    double *mean = memset(self->tuned.mean, 0, sizeof self->tuned.mean), covariance[MOST * MOST] = {0};
    const double *const end = points + (size_t)count * (size_t)target->size;
    for (const double *q = points; q != end; q += target->size)
        for (int i = 0; i < n; i++) mean[i] += q[hypers[i]] / count;
    for (const double *q = points; q != end; q += target->size)
        for (int i = 0; i < n * n; i++)
            covariance[i] += (q[hypers[i / n]] - mean[i / n]) * (q[hypers[i % n]] - mean[i % n]) / count;
    for (int i = 0; i < n; i++) covariance[i * n + i] += b2c_square(target->metric.spread[hypers[i]]) * n / count;
    if (b2c_cholesky(covariance, n)) memcpy(self->tuned.root, covariance, sizeof covariance);
}

static void fit(void *own, b2c_context *context, const b2c_window *window) {
    sampler *self = own;
    b2c_target *target = self->field->target;
    const size_t size = (size_t)target->size;
    double *points = B2C_NEW(context->scratch, double, size *(size_t)window->stored);
    int count = 0;
    for (int n = 0; n < window->stored; n++) {
        b2c_visit(target, b2c_state_at(window, n));
        if (b2c_find_coordinates(target)) memcpy(points + size * (size_t)count++, target->q, size * sizeof *points);
    }
    if (count < B2C_FEWEST_STATES) return;
    b2c_fit_field(self->field, points, count);
    fit_hyperparameters(self, points, count);
    self->count = 0;
}

/* Whether a hyperparameter ranged over so many magnitudes that its tail may reach where centred cells round. */
static int has_long_tail(const sampler *self, const b2c_model *model, const b2c_window *window) {
    for (int k = 0; k < self->plan->hyper_count; k++) {
        const int cell = self->plan->target->cell[self->plan->hypers[k]], place = b2c_place_among_unknowns(model, cell);
        double least = INFINITY, most = 0;
        for (int n = 0; model->graph.low[cell] == 0 && n < window->stored; n++)
            least = fmin(least, b2c_state_at(window, n)[place]), most = fmax(most, b2c_state_at(window, n)[place]);
        if (most > WIDEST_RANGE * least) return 1;
    }
    return 0;
}

static b2c_adaptation adapt(void *own, b2c_context *context, const b2c_window *window) {
    sampler *self = own;
    if (self->windows > 1 && !context->model->insisted_move && has_long_tail(self, context->model, window))
        return (b2c_adaptation){.reason = "a hyperparameter has too long a tail for centred coordinates"};
    if (self->windows++ && self->tuned.step_size < SHORTEST_STEP / (self->windows > 2 ? 1 : 10))
        return (b2c_adaptation){.reason = "the field is too far from normal"};
    return (b2c_adaptation){self->field->matrix_count > 0, 0, "the field's curvature could not be found"};
}

static void archive(void *own, b2c_archive *archive) {
    sampler *self = own;
    B2C_ARCHIVE(archive, "tuning", self->tuned);
    B2C_ARCHIVE_TUNING(archive, "windows", self->windows);
    B2C_ARCHIVE_TUNING(archive, "count", self->count);
    b2c_archive_field(self->field, archive);
}

static void describe(void *own, b2c_context *context, b2c_findings *findings) {
    const sampler *self = own;
    b2c_move_statistics *statistics = &findings->moves.at[findings->moves.count - 1];
    (void)context;
    statistics->step_size = fmin(B2C_PI / 2, self->tuned.step_size);
    statistics->steps = fmin(MOST_STEPS, B2C_PI / 2 / statistics->step_size);
}

const b2c_move_type b2c_field_move = {
    .name = "joint update of a sparse field and its hyperparameters",
    .key = "field",
    .word = "field",
    .propose = propose,
    .create = create,
    .step = step,
    .fit = fit,
    .adapt = adapt,
    .archive = archive,
    .describe = describe,
};

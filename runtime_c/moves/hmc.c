/* Hamiltonian Monte Carlo, with a jittered step size and trajectory length (Neal 2011).
 *
 * It follows the velocity, not the momentum, so each step applies the covariance once and never its inverse. A step is
 * a leapfrog whose kick and drift differ in length, so that on the normal that the metric assumes it is an exact
 * rotation (compare Casas, Sanz-Serna and Shaw 2022, "Split Hamiltonian Monte Carlo revisited"). Only the departure
 * from that normal costs energy, which allows far longer steps where there are many coordinates. */
#include "moves/b2c_move.h"
#include "moves/b2c_trajectory.h"
#include "target/marginal/b2c_marginal.h"

static const double TARGET_ACCEPTANCE = 0.86;
static const double DIVERGENCE_PENALTY = 3;   /* a divergence shortens the step as much as this many rejections more */
static const double LONGEST_STEP = 1.6;       /* about a quarter turn, which gives an independent draw from a normal */
static const double SHORTEST_STEP = 2e-3;     /* below this the gradient is no guide */
static const double SHORT_STEP_CHANCE = 0.03; /* of a quarter step, to get out of a stiff corner */
enum {
    DIVERGENT_ERROR = 1000,
    WINDOWS_OF_GRACE = 4,
    LEAST_GRADIENTS = 3, /* for an effective draw */
    IN_RESERVE = 150     /* the same for a target that is seldom the better: it is tried only where others do badly */
};

typedef struct {
    double *q, *gradient, *preconditioned; /* the last is the covariance times the gradient */
    double log_density;
} point;

typedef struct {
    b2c_target *target;
    point here, there;
    double *velocity;
    int64_t version; /* of the position that `here` is at */
    double step_size, duration;

    /* In warm-up. */
    b2c_trajectory_tuner *lengths;
    int windows, window_steps;
    double weighted_log_step, step_weight;
} hmc;

static void propose_on(b2c_planner *planner, int options, double gradients) {
    const int known = planner->model->targets.count;
    const b2c_target_plan *target = b2c_plan_target(planner, options);
    if (!target || target->number < known) return;
    const double marginal_work = target->options & B2C_MARGINALISES ? planner->model->marginal->work : 0;
    b2c_add_move(planner, (b2c_move){.role = B2C_PRIMARY,
                                     .target = target,
                                     .least_cost = gradients * (target->gradient_work + marginal_work + 100)});
}

/* Non-centring misleads where one cell cannot sum up what lies beyond it, as in a second-order random walk. */
static const char *propose(b2c_planner *planner) {
    const int usual = B2C_MARGINALISES | B2C_NON_CENTRES;
    propose_on(planner, usual, LEAST_GRADIENTS);
    propose_on(planner, usual | B2C_CROSSES_KINKS, LEAST_GRADIENTS);
    propose_on(planner, B2C_MARGINALISES, IN_RESERVE);
    if (planner->model->marginal) propose_on(planner, B2C_NON_CENTRES, IN_RESERVE);
    return planner->model->targets.count ? NULL : "no continuous unknown has fixed bounds and a gradient";
}

static void *create(const b2c_move *move, b2c_context *context) {
    hmc *self = B2C_NEW(context->arena, hmc, 1);
    self->target = b2c_target_of(move, context);
    double **vectors[] = {&self->here.gradient,  &self->here.preconditioned,  &self->there.q,
                          &self->there.gradient, &self->there.preconditioned, &self->velocity};
    for (size_t k = 0; k < sizeof vectors / sizeof *vectors; k++) *vectors[k] = b2c_new_vector(self->target);
    self->here.q = self->target->q;
    self->step_size = 0.5 / pow(self->target->size, 0.25);
    self->duration = B2C_PI / 2;
    self->lengths = b2c_new_trajectory_tuner(self->target);
    return self;
}

/* Speeds up for `time`, then moves for `drift`. Returns the gain in kinetic energy. */
static double kick_and_drift(const point *from, double *restrict velocity, double *to, double time, double drift,
                             int lanes) {
    double gain[B2C_LANES] = {0};
    const double *q = from->q, *gradient = from->gradient, *preconditioned = from->preconditioned;
    for (int first = 0; first < lanes; first += B2C_LANES) {
#pragma omp simd
        for (int k = 0; k < B2C_LANES; k++) {
            const int j = first + k;
            const double change = time * preconditioned[j];
            gain[k] += gradient[j] * (velocity[j] + 0.5 * change);
            velocity[j] += change;
            to[j] = q[j] + drift * velocity[j];
        }
    }
    return time * (((gain[0] + gain[4]) + (gain[2] + gain[6])) + ((gain[1] + gain[5]) + (gain[3] + gain[7])));
}

static void evaluate(b2c_target *target, point *at) {
    b2c_target_gradient(target, at->q, at->gradient);
    b2c_apply_covariance(&target->metric, at->gradient, at->preconditioned);
}

static double chance_of(double error) {
    return error <= 0 ? error > -INFINITY : error < DIVERGENT_ERROR ? b2c_exp(-error) : 0;
}

/* The error in energy, were the trajectory to end here with a last half kick. */
static double error_if_ended(hmc *self, double kinetic, double half_kick) {
    point *there = &self->there;
    double gain = 0;
#pragma omp simd reduction(+ : gain)
    for (int j = 0; j < self->target->size; j++)
        gain += there->gradient[j] * (self->velocity[j] + 0.5 * half_kick * there->preconditioned[j]);
    there->log_density = b2c_finish_density(self->target);
    return self->here.log_density - there->log_density + kinetic + half_kick * gain;
}

/* Robbins-Monro, with an average that favours the later steps. */
static void learn_step_size(hmc *self, double excess) {
    const double count = ++self->window_steps;
    self->step_size = fmin(LONGEST_STEP, self->step_size * exp(2.5 / pow(count + 3, 0.75) * fmax(excess, -1)));
    self->weighted_log_step += count * count * log(self->step_size);
    self->step_weight += count * count;
}

static void step(void *own, b2c_context *context, b2c_move_info *info) {
    hmc *self = own;
    b2c_target *target = self->target;
    point *here = &self->here, *there = &self->there;
    b2c_rng *rng = &context->rng;
    if (!b2c_find_coordinates(target)) return;
    if (self->version != context->position.version)
        evaluate(target, here), here->log_density = b2c_finish_density(target);
    self->version = context->position.version;
    if (!isfinite(here->log_density)) return;

    const int is_tuning = context->phase == B2C_TUNING, lanes = b2c_whole_lanes(target->size);
    const int is_short = !is_tuning && b2c_uniform(rng) < SHORT_STEP_CHANCE;
    const double jitter = 0.85 + 0.3 * b2c_uniform(rng), size = self->step_size * jitter / (is_short ? 4 : 1);
    const int steps = b2c_draw_steps(self->duration / (self->step_size * jitter), is_tuning, rng);
    const double kick = 2 * tan(size / 2), drift = kick / (1 + kick * kick / 4); /* which is sin(size) */
    double kinetic = 0, error = NAN;
    int taken = 0, has_blown_up = 0;
    b2c_draw_from_metric(&target->metric, rng, self->velocity);
    if (is_tuning) b2c_begin_trajectory(self->lengths);
    while (taken < steps) {
        kinetic +=
            kick_and_drift(taken ? there : here, self->velocity, there->q, taken ? kick : kick / 2, drift, lanes);
        if (isnan(kinetic) || (has_blown_up = kinetic > DIVERGENT_ERROR * (1.0 + target->size))) break;
        evaluate(target, there);
        if (++taken == steps || is_tuning) error = error_if_ended(self, kinetic, kick / 2);
        if (is_tuning) b2c_watch_trajectory(self->lengths, taken, there->q, chance_of(error));
    }
    if (is_tuning) b2c_end_trajectory(self->lengths, steps);

    /* To leave the support is an ordinary rejection, and not a divergence. */
    const int is_divergent = has_blown_up || (error > DIVERGENT_ERROR && error < INFINITY);
    const double chance = taken == steps ? chance_of(error) : 0;
    info->attempts++, info->accepted += chance, info->divergences += is_divergent;
    info->work += 120 + 6.0 * target->size + taken * target->metric.work;
    if (is_tuning) learn_step_size(self, chance - TARGET_ACCEPTANCE - DIVERGENCE_PENALTY * is_divergent);
    if (b2c_uniform(rng) >= chance) {
        b2c_reject(target);
        return;
    }
    b2c_accept(target, there->q);
    const point old = *here;
    *here = *there, *there = old;
    there->q = here->q, here->q = old.q;
    self->version = context->position.version;
}

static b2c_adaptation adapt(void *own, b2c_context *context, const b2c_window *window) {
    hmc *self = own;
    const b2c_target *target = self->target;
    if (target->marginal && target->marginal->plan->has_limits)
        for (int n = window->stored / 2; n < window->stored && self->windows >= WINDOWS_OF_GRACE / 2; n++) {
            b2c_restore_unknowns(context, b2c_state_at(window, n));
            if (!b2c_is_summed_over(context, B2C_SAFE_SHARE_OF_LIMIT))
                return (b2c_adaptation){.reason = "a count comes too near to the end of the range that is summed"};
        }
    if (!self->windows++) return (b2c_adaptation){1, 1, NULL};
    if (!self->window_steps)
        return (b2c_adaptation){self->windows <= WINDOWS_OF_GRACE, 1, "the chain stays on a boundary"};
    const double gradient_work =
        target->plan->gradient_work + target->metric.work + (target->marginal ? target->marginal->work : 0);
    int is_unsettled;
    self->step_size = exp(self->weighted_log_step / self->step_weight);
    self->weighted_log_step = self->step_weight = self->window_steps = 0;
    self->duration = self->step_size * b2c_best_steps(self->lengths, window->work / gradient_work, &is_unsettled);
    if (self->windows > WINDOWS_OF_GRACE && self->step_size < SHORTEST_STEP)
        return (b2c_adaptation){.reason = "its steps must be too short, so the gradient is no guide"};
    return (b2c_adaptation){1, is_unsettled, NULL};
}

/* The gradient is found again, to the same bits. */
static void archive(void *own, b2c_archive *archive) {
    hmc *self = own;
    B2C_ARCHIVE(archive, "step size", self->step_size);
    B2C_ARCHIVE(archive, "trajectory length", self->duration);
}

static void describe(void *own, b2c_context *context, b2c_findings *findings) {
    const hmc *self = own;
    b2c_move_statistics *statistics = &findings->moves.at[findings->moves.count - 1];
    (void)context;
    statistics->step_size = self->step_size;
    statistics->steps = fmax(1, self->duration / self->step_size);
}

const b2c_move_type b2c_hmc_move = {
    .name = "HMC",
    .key = "hmc",
    .word = "gradient",
    .propose = propose,
    .create = create,
    .step = step,
    .adapt = adapt,
    .archive = archive,
    .describe = describe,
};

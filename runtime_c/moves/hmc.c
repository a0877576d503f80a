/* Hamiltonian Monte Carlo, with a jittered step size and trajectory length (Neal 2011).
 *
 * It follows the velocity, not the momentum, so each step applies the covariance once and never its inverse. A step is
 * a leapfrog whose kick and drift differ in length, so that on the normal that the metric assumes it is an exact
 * rotation (compare Casas, Sanz-Serna and Shaw 2022, "Split Hamiltonian Monte Carlo revisited"). Only the departure
 * from that normal costs energy, which allows far longer steps where there are many coordinates.
 *
 * No one step size suits a funnel. A trajectory whose energy goes astray is followed again with shorter steps, and that
 * counts only if the way back would have been refined as far. This is delayed rejection (Modi, Barnett and Carpenter
 * 2024), but with a fixed threshold for a retry, which keeps the cost linear in the number of stages. */
#include <string.h>

#include "moves/b2c_move.h"
#include "moves/b2c_trajectory.h"
#include "target/marginal/b2c_marginal.h"

static const double TARGET_ACCEPTANCE = 0.83;
static const double ASTRAY = 4;        /* an error in energy, either way, at which a trajectory is refined */
static const double RETRY_PENALTY = 1; /* a retry shortens the step as much as this many rejections more */
static const double LOWEST_CEILING = 0.05;
static const double LONGEST_STEP = 1.6;   /* about a quarter turn, which gives an independent draw from a normal */
static const double SHORTEST_STEP = 2e-3; /* below this the gradient is no guide */
enum {
    DIVERGENT_ERROR = 1000,
    REFINEMENT = 4, /* of the step, at each retry */
    MOST_RETRIES = 2,
    MOST_REFINED_STEPS = 1024,
    WINDOWS_OF_GRACE = 4,
    LEAST_GRADIENTS = 3, /* for an effective draw */
    WITH_COUNTS = 20,
    CEILING_TRIALS = 24,
    IN_RESERVE = 150 /* the same for a target that is seldom the better: it is tried only where others do badly */
};

typedef struct {
    double *q, *gradient, *preconditioned; /* the last is the covariance times the gradient */
    double log_density;
} point;

typedef struct {
    b2c_target *target;
    point here, there, back;
    double *velocity, *launch; /* the second is the velocity that a trajectory begins with */
    int64_t version;           /* of the position that `here` is at */
    double step_size, duration;

    /* In warm-up. */
    b2c_trajectory_tuner *lengths;
    int windows, window_steps;
    double ceiling; /* the acceptance that rounding would allow however short the steps were */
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
    propose_on(planner, B2C_NON_CENTRES | B2C_RELAXES_COUNTS, WITH_COUNTS);
    return planner->model->targets.count ? NULL : "no continuous unknown has fixed bounds and a gradient";
}

static void *create(const b2c_move *move, b2c_context *context) {
    hmc *self = B2C_NEW(context->arena, hmc, 1);
    self->target = b2c_target_of(move, context);
    double **vectors[] = {&self->here.gradient,  &self->here.preconditioned,  &self->there.q,
                          &self->there.gradient, &self->there.preconditioned, &self->velocity,
                          &self->back.q,         &self->back.gradient,        &self->back.preconditioned,
                          &self->launch};
    for (size_t k = 0; k < sizeof vectors / sizeof *vectors; k++) *vectors[k] = b2c_new_vector(self->target);
    self->here.q = self->target->q;
    self->step_size = 0.5 / pow(self->target->size, 0.25);
    self->duration = B2C_PI / 2;
    self->ceiling = 1;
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
    target->work += target->metric.work;
}

static double chance_of(double error) {
    return error <= 0 ? error > -INFINITY : error < DIVERGENT_ERROR ? b2c_exp(-error) : 0;
}

/* The gain in energy, less the starting density, were the trajectory to end here with a last half kick. */
static double energy_if_ended(hmc *self, point *at, double kinetic, double half_kick) {
    double gain = 0;
#pragma omp simd reduction(+ : gain)
    for (int j = 0; j < self->target->size; j++)
        gain += at->gradient[j] * (self->velocity[j] + 0.5 * half_kick * at->preconditioned[j]);
    at->log_density = b2c_finish_density(self->target);
    return kinetic + half_kick * gain - at->log_density;
}

typedef struct {
    double size;
    int steps, stage;
} path;

static path refined(path first, int stage) {
    for (; first.stage < stage; first.stage++) first.size /= REFINEMENT, first.steps *= REFINEMENT;
    return first;
}

/* From `launch`. Returns the error in energy: infinite if it ends outside the support, and NaN if a parameter became
 * illegal. */
static double follow(hmc *self, const point *from, point *to, path along, b2c_trajectory_tuner *watcher) {
    b2c_target *target = self->target;
    const int lanes = b2c_whole_lanes(target->size);
    const double kick = 2 * tan(along.size / 2), drift = kick / (1 + kick * kick / 4); /* which is sin(size) */
    double kinetic = 0, error = NAN;
    memcpy(self->velocity, self->launch, (size_t)lanes * sizeof(double));
    for (int taken = 0; taken < along.steps;) {
        kinetic += kick_and_drift(taken ? to : from, self->velocity, to->q, taken ? kick : kick / 2, drift, lanes);
        if (!(kinetic < DIVERGENT_ERROR * (1.0 + target->size))) return isnan(kinetic) ? NAN : DIVERGENT_ERROR;
        evaluate(target, to);
        if (++taken == along.steps || watcher) error = from->log_density + energy_if_ended(self, to, kinetic, kick / 2);
        if (watcher) b2c_watch_trajectory(watcher, taken, to->q, chance_of(error));
    }
    return error;
}

/* To leave the support is an ordinary rejection. So is an illegal parameter, once shorter steps have met one too. */
static int is_retried(double error, path along) {
    return along.stage < MOST_RETRIES && along.steps * REFINEMENT <= MOST_REFINED_STEPS &&
           (isnan(error) ? !along.stage : fabs(error) > ASTRAY && error < INFINITY);
}

/* Whether the way back from `there` would be retried at each earlier stage. It leaves the cells at `there` if so. */
static int is_reversible(hmc *self, path first, int stage) {
    const double half_kick = tan(refined(first, stage).size / 2);
    for (int j = 0; j < self->target->size; j++)
        self->launch[j] = -(self->velocity[j] + half_kick * self->there.preconditioned[j]);
    for (int earlier = 0; earlier < stage; earlier++)
        if (!is_retried(follow(self, &self->there, &self->back, refined(first, earlier), NULL),
                        refined(first, earlier)))
            return 0;
    evaluate(self->target, &self->there);
    b2c_finish_density(self->target);
    return 1;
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

    const int is_tuning = context->phase == B2C_TUNING;
    const double size = self->step_size * (0.85 + 0.3 * b2c_uniform(rng));
    const path first = {size, b2c_draw_steps(self->duration / size, is_tuning, rng), 0};
    path last = first;
    b2c_draw_from_metric(&target->metric, rng, self->launch);
    if (is_tuning) b2c_begin_trajectory(self->lengths);
    double error = follow(self, here, there, first, is_tuning ? self->lengths : NULL);
    if (is_tuning) {
        b2c_end_trajectory(self->lengths, first.steps);
        learn_step_size(self, chance_of(error) / self->ceiling - TARGET_ACCEPTANCE -
                                  RETRY_PENALTY * (error > ASTRAY && error < INFINITY));
        if (error < 0) error = 0; /* a chain that is still climbing must not be held back */
    }
    while ((!is_tuning || self->windows > WINDOWS_OF_GRACE / 2) && is_retried(error, last))
        error = follow(self, here, there, last = refined(first, last.stage + 1), NULL);

    const double chance = fabs(error) <= ASTRAY ? chance_of(error) : 0;
    const int is_accepted = b2c_uniform(rng) < chance && (!last.stage || is_reversible(self, first, last.stage));
    info->attempts++, info->accepted += is_accepted, info->divergences += error >= DIVERGENT_ERROR && error < INFINITY;
    info->work += 120 + 6.0 * target->size;
    if (!is_accepted) {
        b2c_reject(target);
        return;
    }
    b2c_accept(target, there->q);
    const point old = *here;
    *here = *there, *there = old;
    there->q = here->q, here->q = old.q;
    self->version = context->position.version;
}

/* From short paths of very short steps. */
static double find_ceiling(hmc *self, b2c_context *context, const b2c_window *window) {
    const path fine = {self->step_size / REFINEMENT, 2 * REFINEMENT, 0};
    double sum = 0;
    for (int trial = 0; trial < CEILING_TRIALS; trial++) {
        b2c_restore_unknowns(context, b2c_state_at(window, window->stored - 1 - trial % window->stored));
        if (!b2c_find_coordinates(self->target)) continue;
        evaluate(self->target, &self->here), self->here.log_density = b2c_finish_density(self->target);
        b2c_draw_from_metric(&self->target->metric, &context->rng, self->launch);
        sum += chance_of(follow(self, &self->here, &self->there, fine, NULL)) / CEILING_TRIALS;
    }
    return sum;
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
    if (target->plan->counts.count && (self->ceiling = 0.9 * find_ceiling(self, context, window)) < LOWEST_CEILING)
        return (b2c_adaptation){.reason = "the counts are too small, or too many, to be taken as continuous"};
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

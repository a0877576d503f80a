/* Hamiltonian Monte Carlo, with a jittered step size and trajectory length (Neal 2011).
 *
 * No one step size suits a funnel. A trajectory whose energy goes astray is followed again with shorter steps, and that
 * counts only if the way back would have been refined as far. This is delayed rejection (Modi, Barnett and Carpenter
 * 2024), but with a fixed threshold for a retry, which keeps the cost linear in the number of stages. */
#include <string.h>

#include "moves/b2c_leapfrog.h"
#include "moves/b2c_move.h"
#include "numerics/b2c_linalg.h"
#include "target/marginal/b2c_marginal.h"

static const double TARGET_ACCEPTANCE = 0.83;
static const double ASTRAY = 4;        /* an error in energy, either way, at which a trajectory is refined */
static const double RETRY_PENALTY = 1; /* a retry shortens the step as much as this many rejections more */
static const double LOWEST_CEILING = 0.05;
static const double CEILING_DURATION = 0.6; /* long enough for most counts to round otherwise */
static const double LONGEST_STEP = 1.6;     /* about a quarter turn, which gives an independent draw from a normal */
static const double SHORTEST_STEP = 2e-3;   /* below this the gradient is no guide */
static const double SAFE_TURN = 0.8;        /* of the stiffest direction of the dear terms, in one step */
static const char WITH_SUBSTEPS[] = ", with substeps for the cheap terms if they need them";
static const double EARLY_WORK = 3e6; /* of a trajectory, while the fit is too poor to be worth following further... */
static const double EARLY_STEPS = 6;  /* ...unless that is fewer steps than this */
static const double NUDGE = 1e-4;
enum {
    REFINEMENT = 4, /* of the step, at each retry */
    MOST_RETRIES = 2,
    MOST_REFINED_STEPS = 1024,
    WINDOWS_OF_GRACE = 4,
    LEAST_GRADIENTS = 3, /* for an effective draw */
    WITH_FILTER = 20,
    WITH_COUNTS = 20,
    CEILING_TRIALS = 24,
    MOST_CEILING_STEPS = 32,
    STIFFNESS_TRIALS = 8,
    FEWEST_SUBSTEPS = 3, /* that are worth the second gradient at each end */
    IN_RESERVE = 500     /* the same for a target that is seldom the better: it is tried only where others do badly */
};

typedef struct {
    b2c_target *target;
    b2c_leapfrog leapfrog;
    b2c_point here, there, back;
    int64_t version; /* of the position that `here` is at */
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
    b2c_add_move(planner, (b2c_move){.role = B2C_PRIMARY,
                                     .target = target,
                                     .is_in_reserve = gradients == IN_RESERVE,
                                     .least_cost = gradients * (target->whole_work + 100)});
    b2c_move *added = &planner->model->moves.at[planner->model->moves.count - 1];
    b2c_text scope = b2c_new_text(&planner->model->arena, strlen(added->scope) + sizeof WITH_SUBSTEPS);
    b2c_say(&scope, "%s%s", added->scope, target->quick.work ? WITH_SUBSTEPS : "");
    added->scope = scope.at;
}

/* Non-centring misleads where one cell cannot sum up what lies beyond it, as in a second-order random walk. */
static const char *propose(b2c_planner *planner) {
    const int usual = B2C_MARGINALISES | B2C_NON_CENTRES;
    propose_on(planner, usual, LEAST_GRADIENTS);
    propose_on(planner, usual | B2C_CROSSES_KINKS, LEAST_GRADIENTS);
    if (planner->model->moves.count == 2) planner->model->moves.at[0].is_in_reserve = 1; /* kinks are seldom jumps */
    propose_on(planner, B2C_NON_CENTRES | B2C_CROSSES_KINKS | B2C_FILTERS, WITH_FILTER);
    propose_on(planner, B2C_MARGINALISES, IN_RESERVE);
    if (planner->model->marginal) propose_on(planner, B2C_NON_CENTRES, IN_RESERVE);
    propose_on(planner, B2C_NON_CENTRES | B2C_RELAXES_COUNTS, WITH_COUNTS);
    return planner->model->targets.count ? NULL : "no continuous unknown has a gradient";
}

static double first_step(const b2c_target *target) { return 0.5 / pow(target->size, 0.25); }

static void *create(const b2c_move *move, b2c_context *context) {
    hmc *self = B2C_NEW(context->arena, hmc, 1);
    self->target = b2c_target_of(move, context);
    self->leapfrog = b2c_new_leapfrog(self->target, B2C_BOTH_PARTS);
    self->here = b2c_new_point(self->target), self->there = b2c_new_point(self->target);
    self->back = b2c_new_point(self->target);
    self->here.q = self->target->q;
    self->step_size = first_step(self->target);
    self->duration = B2C_PI / 2;
    self->ceiling = 1;
    self->lengths = b2c_new_trajectory_tuner(self->target);
    return self;
}

typedef struct {
    double size;
    int steps, stage;
} path;

static path refined(path first, int stage) {
    for (; first.stage < stage; first.stage++) first.size /= REFINEMENT, first.steps *= REFINEMENT;
    return first;
}

static double follow(hmc *self, const b2c_point *from, b2c_point *to, path along, b2c_trajectory_tuner *watcher) {
    return b2c_follow(&self->leapfrog, from, to, along.size, along.steps, watcher);
}

/* To leave the support is an ordinary rejection. So is an illegal parameter, once shorter steps have met one too. */
static int is_retried(double error, path along) {
    return along.stage < MOST_RETRIES && along.steps * REFINEMENT <= MOST_REFINED_STEPS &&
           (isnan(error) ? !along.stage : fabs(error) > ASTRAY && error < INFINITY);
}

/* Whether the way back from `there` would be retried at each earlier stage. It leaves the cells at `there` if so. */
static int is_reversible(hmc *self, path first, int stage) {
    b2c_turn_back(&self->leapfrog, &self->there, refined(first, stage).size);
    for (int earlier = 0; earlier < stage; earlier++)
        if (!is_retried(follow(self, &self->there, &self->back, refined(first, earlier), NULL),
                        refined(first, earlier)))
            return 0;
    b2c_evaluate_point(&self->leapfrog, &self->there);
    return 1;
}

/* The average favours the later steps. */
static void learn_step_size(hmc *self, double excess) {
    const double count = ++self->window_steps;
    self->step_size = fmin(LONGEST_STEP, self->step_size * b2c_step_correction(fmax(excess, -1), count));
    /* Rounding can hold a chain for a while, and no shorter step helps with that. */
    if (self->target->plan->counts.count) self->step_size = fmax(self->step_size, first_step(self->target) / 2);
    self->weighted_log_step += count * count * log(self->step_size);
    self->step_weight += count * count;
}

static void step(void *own, b2c_context *context, b2c_move_info *info) {
    hmc *self = own;
    b2c_target *target = self->target;
    b2c_point *here = &self->here, *there = &self->there;
    b2c_rng *rng = &context->rng;
    if (!b2c_find_coordinates(target)) return;
    if (self->version != context->position.version) b2c_evaluate_point(&self->leapfrog, here);
    self->version = context->position.version;
    if (!isfinite(here->log_density)) return;

    const int is_tuning = context->phase == B2C_TUNING;
    const double size = self->step_size * (0.85 + 0.3 * b2c_uniform(rng));
    const double most = is_tuning && self->windows <= WINDOWS_OF_GRACE / 2
                            ? fmax(EARLY_STEPS, EARLY_WORK / target->plan->whole_work)
                            : INFINITY;
    const path first = {size, b2c_draw_steps(fmin(self->duration / size, most), is_tuning, rng), 0};
    path last = first;
    b2c_draw_from_metric(&target->metric, B2C_BOTH_PARTS, rng, self->leapfrog.launch);
    if (is_tuning) b2c_begin_trajectory(self->lengths);
    double error = follow(self, here, there, first, is_tuning ? self->lengths : NULL);
    if (is_tuning) {
        b2c_end_trajectory(self->lengths, first.steps);
        learn_step_size(self, b2c_chance_of(error) / self->ceiling - TARGET_ACCEPTANCE -
                                  RETRY_PENALTY * (error > ASTRAY && error < INFINITY));
        if (error < 0) error = 0; /* a chain that is still climbing must not be held back */
    }
    while ((!is_tuning || self->windows > WINDOWS_OF_GRACE / 2) && is_retried(error, last))
        error = follow(self, here, there, last = refined(first, last.stage + 1), NULL);

    const double chance = fabs(error) <= ASTRAY ? b2c_chance_of(error) : 0;
    const int is_accepted = b2c_uniform(rng) < chance && (!last.stage || is_reversible(self, first, last.stage));
    info->attempts++, info->accepted += is_accepted,
        info->divergences += error >= B2C_DIVERGENT_ERROR && error < INFINITY;
    info->work += 120 + 6.0 * target->size;
    if (!is_accepted) {
        b2c_reject(target);
        return;
    }
    b2c_arrive(&self->leapfrog, here, there);
    self->version = context->position.version;
}

/* From short paths of very short steps. */
static double find_ceiling(hmc *self, b2c_context *context, const b2c_window *window) {
    const double size = self->step_size / REFINEMENT;
    const path fine = {size, (int)fmin(CEILING_DURATION / size + 1, MOST_CEILING_STEPS), 0};
    double sum = 0;
    for (int trial = 0; trial < CEILING_TRIALS; trial++) {
        b2c_restore_unknowns(context, b2c_state_at(window, window->stored - 1 - trial % window->stored));
        if (!b2c_find_coordinates(self->target)) continue;
        b2c_evaluate_point(&self->leapfrog, &self->here);
        b2c_draw_from_metric(&self->target->metric, B2C_BOTH_PARTS, &context->rng, self->leapfrog.launch);
        sum += b2c_chance_of(follow(self, &self->here, &self->there, fine, NULL)) / CEILING_TRIALS;
    }
    return sum;
}

/* The longest step that the dear terms allow. A nudge changes their gradient by the sum of the fourth powers of their
 * frequencies, in square, and that is what the error in energy grows with (Beskos et al. 2013). */
static double longest_dear_step(hmc *self, b2c_context *context, const b2c_window *window) {
    b2c_target *target = self->target;
    double *q = self->there.q, *change = self->there.gradient, *part = self->there.preconditioned, stiffness = 0;
    for (int trial = 0; trial < STIFFNESS_TRIALS; trial++) {
        b2c_visit(target, b2c_state_at(window, window->stored - 1 - trial * window->stored / (2 * STIFFNESS_TRIALS)));
        if (!b2c_find_coordinates(target)) return 0;
        b2c_draw_from_metric(&target->metric, B2C_BOTH_PARTS, &context->rng, q);
        for (int j = 0; j < target->size; j++) q[j] = target->q[j] + NUDGE * q[j], change[j] = 0;
        for (int sign = -1; sign < 2; sign += 2) {
            b2c_quick_gradient(target, sign < 0 ? q : target->q, part);
            b2c_add_multiple(change, -sign / NUDGE, part, target->size);
            b2c_target_gradient(target, sign < 0 ? q : target->q, part);
            b2c_add_multiple(change, sign / NUDGE, part, target->size);
        }
        b2c_apply_covariance(&target->metric, B2C_BOTH_PARTS, change, part);
        stiffness += b2c_inner(change, part, target->size) / STIFFNESS_TRIALS;
    }
    return SAFE_TURN / sqrt(sqrt(1 + stiffness));
}

/* The substeps keep the length that the window found for them. */
static void choose_substeps(hmc *self, b2c_context *context, const b2c_window *window) {
    const b2c_target *target = self->target;
    const double substep = self->step_size / self->leapfrog.substeps;
    const double affordable = 2 * target->plan->whole_work / (target->plan->quick.work + target->metric.work);
    const double fitting = fmin(longest_dear_step(self, context, window), self->duration / 2) / substep;
    self->leapfrog.substeps = fitting >= FEWEST_SUBSTEPS ? (int)fmin(fitting, affordable) : 1;
    self->step_size = substep * self->leapfrog.substeps;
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
    const int substeps = self->leapfrog.substeps;
    const double gradient_work = target->plan->gradient_work + (target->marginal ? target->marginal->work : 0) +
                                 substeps * (target->metric.work + (substeps > 1 ? target->plan->quick.work : 0));
    int is_unsettled;
    self->step_size = exp(self->weighted_log_step / self->step_weight);
    self->weighted_log_step = self->step_weight = self->window_steps = 0;
    self->duration = self->step_size * b2c_best_steps(self->lengths, window->work / gradient_work, &is_unsettled);
    if (target->plan->quick.work) choose_substeps(self, context, window);
    if (self->windows > WINDOWS_OF_GRACE && self->step_size < SHORTEST_STEP)
        return (b2c_adaptation){.reason = "its steps must be too short, so the gradient is no guide"};
    return (b2c_adaptation){1, is_unsettled, NULL};
}

/* The gradient is found again, to the same bits. */
static void archive(void *own, b2c_archive *archive) {
    hmc *self = own;
    B2C_ARCHIVE(archive, "step size", self->step_size);
    B2C_ARCHIVE(archive, "trajectory length", self->duration);
    B2C_ARCHIVE_OPTIONAL(archive, "substeps", self->leapfrog.substeps);
    B2C_ARCHIVE_TUNING(archive, "windows", self->windows);
    B2C_ARCHIVE_TUNING(archive, "steps in the window", self->window_steps);
    B2C_ARCHIVE_TUNING(archive, "ceiling", self->ceiling);
    B2C_ARCHIVE_TUNING(archive, "weighted log step", self->weighted_log_step);
    B2C_ARCHIVE_TUNING(archive, "weight of steps", self->step_weight);
    if (archive->is_tuning) b2c_archive_trajectory_tuner(self->lengths, archive);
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

/* HMC on independent groups side by side, such as the parameters of each subject, and then on the shared coordinates.
 *
 * One gradient serves all the groups, but each has its own step size and its own test. So the worst of them does not
 * hold back the rest, and their errors in energy do not add up.
 *
 * A group's step is drawn about a length that shrinks as its gradient grows, which lets it into the neck of a funnel.
 * The test includes the chance of drawing the same step at the other end (Bou-Rabee, Carpenter and Marsden 2024). */
#include <string.h>

#include "moves/b2c_leapfrog.h"
#include "moves/b2c_move.h"

static const double TARGET_ACCEPTANCE = 0.72;
static const double JITTER = 0.45; /* the sd of the log of a step */
static const double REDRAW_CHANCE = 0.3;
static const double LONGEST_KICK = 2;        /* a quarter turn */
static const double SLOW = 0.2, BRISK = 0.4; /* one less the autocorrelation, of nearly the worst coordinate */
enum {
    FEWEST_STEPS = 2,
    FIRST_STEPS = 16,
    MOST_STEPS = 256,
    MOST_SHARED_STEPS = 24,
    EARLY_WINDOWS = 2, /* in which groups that began in a poor mode must leave it, before the fit follows them there */
    EARLY_REDRAWS = 6,
    WORST_OF = 50,       /* coordinates: the one that judges the length of a trajectory */
    LEAST_GRADIENTS = 40 /* for an effective draw; HMC on the whole is better where it needs no more */
};

typedef struct {
    b2c_target *target;
    const b2c_partition *partition;
    b2c_leapfrog shared;
    b2c_point here, there;
    double *kick, *drift, *gain; /* by coordinate */
    double longest;              /* trajectory, in steps */

    /* By group, with one more for the shared coordinates. */
    double *step_size, *size; /* the second counts its coordinates */
    double *log_factor;       /* by which its step was drawn */
    double *log_ratio, *density, *shrinkage;

    /* In warm-up. The sums are by coordinate. */
    int windows, count;
    double *sum, *sum_of_squares, *jumps;
} groupwise;

static const char *propose(b2c_planner *planner) {
    const int options = B2C_NON_CENTRES | B2C_CROSSES_KINKS | B2C_BY_GROUPS;
    const b2c_target_plan *target = b2c_plan_target(planner, options | B2C_FILTERS);
    if (!target) target = b2c_plan_target(planner, options);
    if (!target) return "the smooth unknowns do not fall into many independent groups";
    /* With nothing shared, a move on all the groups at once can do nothing that this cannot. */
    for (b2c_move *move = planner->model->moves.at;
         !target->shared_count && move != planner->model->moves.at + planner->model->moves.count; move++)
        move->is_in_reserve |= move->target && !(move->target->options & (B2C_MARGINALISES | B2C_RELAXES_COUNTS));
    const double gradients = target->filter || !target->shared_count ? LEAST_GRADIENTS / 2 : LEAST_GRADIENTS;
    b2c_add_move(planner,
                 (b2c_move){.role = B2C_PRIMARY, .target = target, .least_cost = gradients * target->whole_work});
    return NULL;
}

static void *create(const b2c_move *move, b2c_context *context) {
    groupwise *self = B2C_NEW(context->arena, groupwise, 1);
    b2c_target *target = self->target = b2c_target_of(move, context);
    const int groups = (self->partition = &target->plan->partition)->count + 1;
    double **by_coordinate[] = {&self->kick, &self->drift,          &self->gain,
                                &self->sum,  &self->sum_of_squares, &self->jumps};
    double **by_group[] = {&self->step_size, &self->size,    &self->log_factor,
                           &self->log_ratio, &self->density, &self->shrinkage};
    for (size_t k = 0; k < sizeof by_coordinate / sizeof *by_coordinate; k++)
        *by_coordinate[k] = b2c_new_vector(target);
    for (size_t k = 0; k < sizeof by_group / sizeof *by_group; k++)
        *by_group[k] = B2C_NEW(context->arena, double, groups);
    self->shared = b2c_new_leapfrog(target, B2C_SHARED_PART);
    self->here = b2c_new_point(target), self->there = b2c_new_point(target);
    self->here.q = target->q;
    self->longest = FIRST_STEPS;
    for (int j = 0; j < target->size; j++) self->size[self->partition->group_of[j]]++;
    for (int g = 0; g < groups; g++) self->step_size[g] = 0.3;
    return self;
}

static void find_force(b2c_target *target, b2c_point *at) {
    b2c_target_gradient(target, at->q, at->gradient);
    b2c_apply_covariance(&target->metric, B2C_NOISE_PART, at->gradient, at->preconditioned);
    target->work += target->metric.work + 2.0 * target->size;
}

/* Each group's density at the point last evaluated, and the log of the factor by which its steps shrink there. On the
 * fitted normal the gradient's squared length is about the group's size. */
static void survey(groupwise *self, const b2c_point *at) {
    const b2c_partition *partition = self->partition;
    b2c_find_group_densities(self->target, self->density);
    memset(self->shrinkage, 0, (size_t)partition->count * sizeof *self->shrinkage);
    for (int j = self->target->metric.shared; j < self->target->size; j++)
        self->shrinkage[partition->group_of[j]] += at->gradient[j] * at->preconditioned[j];
#pragma omp simd
    for (int g = 0; g < partition->count; g++)
        self->shrinkage[g] = -0.5 * b2c_log(1 + self->shrinkage[g] / (2 * self->size[g] + 4));
}

/* The same point's share of each group's log ratio. */
static void weigh(groupwise *self, double sign) {
    for (int g = 0; g < self->partition->count; g++)
        self->log_ratio[g] +=
            sign * (self->density[g] - 0.5 * b2c_square((self->log_factor[g] - self->shrinkage[g]) / JITTER));
}

static void draw_steps(groupwise *self, b2c_rng *rng) {
    double *kick = self->log_ratio;
    b2c_normals(rng, self->log_factor, self->partition->count);
#pragma omp simd
    for (int g = 0; g < self->partition->count; g++) {
        self->log_factor[g] = self->shrinkage[g] + JITTER * self->log_factor[g];
        kick[g] = b2c_smaller(LONGEST_KICK, self->step_size[g] * b2c_exp(self->log_factor[g]));
    }
    for (int j = self->target->metric.shared; j < self->target->size; j++)
        self->drift[j] = b2c_drift_for(self->kick[j] = kick[self->partition->group_of[j]]), self->gain[j] = 0;
    memset(self->log_ratio, 0, (size_t)self->partition->count * sizeof *self->log_ratio);
}

/* By this share of a kick, and of a drift. */
static void kick_and_drift(groupwise *self, const b2c_point *from, double of_kick, double of_drift) {
    const double *q = from->q, *gradient = from->gradient, *preconditioned = from->preconditioned;
    const double *kick = self->kick, *drift = self->drift;
    double *velocity = self->shared.velocity, *gain = self->gain, *to = self->there.q;
#pragma omp simd
    for (int j = self->target->metric.shared; j < self->target->size; j++) {
        const double time = of_kick * kick[j], change = time * preconditioned[j];
        gain[j] += time * gradient[j] * (velocity[j] + 0.5 * change);
        velocity[j] += change;
        to[j] = q[j] + of_drift * drift[j] * velocity[j];
    }
}

static void learn(groupwise *self, const b2c_context *context, int group, double chance) {
    if (context->phase != B2C_TUNING) return;
    self->step_size[group] *= b2c_step_correction(0.6 * (chance - TARGET_ACCEPTANCE), self->count);
    self->step_size[group] = fmin(self->step_size[group], LONGEST_KICK);
}

/* Uniform on the log scale: the hardest group needs long trajectories, and the shared coordinates need many. */
static int draw_length(const groupwise *self, b2c_rng *rng) {
    return (int)(FEWEST_STEPS * pow(self->longest / FEWEST_STEPS, b2c_uniform(rng)) + b2c_uniform(rng));
}

/* Test each group by its log ratio, and leave `there` at the points that they accept. */
static void settle(groupwise *self, b2c_context *context, b2c_move_info *info) {
    b2c_target *target = self->target;
    for (int g = 0; g < self->partition->count; g++)
        if (!b2c_metropolis_test(context, info, self->log_ratio[g])) self->log_ratio[g] = NAN;
    for (int j = 0; j < target->size; j++)
        if (j < target->metric.shared || isnan(self->log_ratio[self->partition->group_of[j]]))
            self->there.q[j] = target->q[j];
}

/* Standardised coordinates drawn afresh can take a group across a valley, as when a running product changes sign. */
static void redraw_groups(groupwise *self, int times) {
    b2c_target_density(self->target, self->target->q, NULL);
    b2c_find_group_densities(self->target, self->density);
    while (times--) b2c_redraw_groups(self->target, self->there.q, self->density, self->log_ratio);
}

static void move_groups(groupwise *self, b2c_context *context, b2c_move_info *info) {
    b2c_target *target = self->target;
    const int shared = target->metric.shared, count = self->partition->count, *group_of = self->partition->group_of;
    const int steps = draw_length(self, &context->rng);
    find_force(target, &self->here);
    survey(self, &self->here);
    draw_steps(self, &context->rng);
    weigh(self, -1);
    b2c_draw_from_metric(&target->metric, B2C_NOISE_PART, &context->rng, self->shared.velocity);
    memcpy(self->there.q, target->q, (size_t)shared * sizeof *target->q);
    for (int taken = 0; taken < steps; taken++) {
        kick_and_drift(self, taken ? &self->there : &self->here, taken ? 1 : 0.5, 1);
        find_force(target, &self->there);
    }
    kick_and_drift(self, &self->there, 0.5, 0);
    survey(self, &self->there);
    weigh(self, 1);
    for (int j = shared; j < target->size; j++) self->log_ratio[group_of[j]] -= self->gain[j];
    for (int g = 0; g < count; g++) learn(self, context, g, b2c_chance_of(-self->log_ratio[g]));
    settle(self, context, info);
    info->work += 200 + 15.0 * target->size + 60.0 * count;
}

/* The groups keep their standardised coordinates, so this is the non-centred step. The sweep makes the centred one. */
static void move_shared(groupwise *self, b2c_context *context) {
    const int last = self->partition->count;
    const double size = fmin(B2C_PI / 2, self->step_size[last] * exp(JITTER * b2c_normal(&context->rng)));
    b2c_draw_from_metric(&self->target->metric, B2C_SHARED_PART, &context->rng, self->shared.launch);
    const int steps = b2c_draw_steps(fmin(MOST_SHARED_STEPS, fmax(FEWEST_STEPS, B2C_PI / 2 / self->step_size[last])), 0,
                                     &context->rng);
    const double chance = b2c_chance_of(b2c_follow(&self->shared, &self->here, &self->there, size, steps, NULL));
    learn(self, context, last, chance);
    if (b2c_uniform(&context->rng) < chance)
        b2c_arrive(&self->shared, &self->here, &self->there);
    else
        b2c_reject(self->target);
}

static void watch(groupwise *self) {
    const double *from = self->here.q, *to = self->there.q, *mean = self->target->metric.mean;
    for (int j = 0; j < self->target->size; j++) {
        self->sum[j] += to[j] - mean[j], self->sum_of_squares[j] += b2c_square(to[j] - mean[j]);
        self->jumps[j] += b2c_square(to[j] - from[j]);
    }
}

static void step(void *own, b2c_context *context, b2c_move_info *info) {
    groupwise *self = own;
    if (!b2c_find_coordinates(self->target)) return;
    self->count += context->phase == B2C_TUNING;
    const int is_early = context->phase == B2C_TUNING && self->windows <= EARLY_WINDOWS;
    const int redraws = is_early ? EARLY_REDRAWS : b2c_uniform(&context->rng) < REDRAW_CHANCE;
    if (self->target->filter && redraws) redraw_groups(self, redraws); /* the trajectory then puts the cells in place */
    move_groups(self, context, info);
    if (context->phase == B2C_TUNING) watch(self);
    b2c_evaluate_point(&self->shared, &self->there);
    b2c_arrive(&self->shared, &self->here, &self->there);
    if (self->target->metric.shared) move_shared(self, context);
}

/* A coordinate that diffuses goes as far as the trajectory is long. */
static b2c_adaptation adapt(void *own, b2c_context *context, const b2c_window *window) {
    groupwise *self = own;
    const int shared = self->target->metric.shared, size = self->target->size, count = self->count;
    (void)context, (void)window;
    if (!self->windows++) return (b2c_adaptation){1, 1, NULL};
    if (!count) return (b2c_adaptation){.reason = "the chain stays on a boundary"};
    for (int j = shared; j < size; j++)
        self->jumps[j] = b2c_over(self->jumps[j], 2 * (self->sum_of_squares[j] - b2c_square(self->sum[j]) / count));
    b2c_sort_numbers(self->jumps + shared, size - shared);
    const double pace = self->jumps[shared + (size - shared) / WORST_OF], steps = self->longest;
    if (pace < SLOW || pace > BRISK)
        self->longest = fmin(MOST_STEPS, fmax(FEWEST_STEPS, steps * fmin(2, sqrt((SLOW + BRISK) / 2 / pace))));
    for (int j = 0; j < size; j++) self->sum[j] = self->sum_of_squares[j] = self->jumps[j] = 0;
    self->count = 0;
    return (b2c_adaptation){1, self->longest > steps, NULL};
}

static void archive(void *own, b2c_archive *archive) {
    groupwise *self = own;
    B2C_ARCHIVE_ARRAY(archive, "step sizes", self->step_size, self->partition->count + 1);
    B2C_ARCHIVE(archive, "steps", self->longest);
    if (!archive->is_tuning) return;
    B2C_ARCHIVE(archive, "windows", self->windows);
    B2C_ARCHIVE(archive, "count", self->count);
    B2C_ARCHIVE_ARRAY(archive, "sum", self->sum, self->target->size);
    B2C_ARCHIVE_ARRAY(archive, "sum of squares", self->sum_of_squares, self->target->size);
    B2C_ARCHIVE_ARRAY(archive, "jumps", self->jumps, self->target->size);
}

static void describe(void *own, b2c_context *context, b2c_findings *findings) {
    const groupwise *self = own;
    b2c_move_statistics *statistics = &findings->moves.at[findings->moves.count - 1];
    (void)context;
    statistics->step_size = b2c_sum(self->partition->count, self->step_size, 1) / self->partition->count;
    statistics->steps = (self->longest - FEWEST_STEPS + 1) / log((self->longest + 1) / FEWEST_STEPS);
}

const b2c_move_type b2c_groupwise_move = {
    .name = "HMC by groups",
    .key = "groupwise",
    .word = "groups",
    .propose = propose,
    .create = create,
    .step = step,
    .adapt = adapt,
    .archive = archive,
    .describe = describe,
};

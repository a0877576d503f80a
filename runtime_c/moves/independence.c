/* Independence Metropolis-Hastings (Tierney 1994), for a small and nearly normal target: the proposal is a
 * multivariate t with the fitted mean and covariance. */
#include "moves/b2c_move.h"

enum {
    TRIAL_PROPOSALS = 200,
    STICKIEST = 10, /* the longest autocorrelation time at which it is still to be trusted */
    TAIL = 20       /* one state in so many, those where it sticks longest, decides the tail's effective size */
};
static const double DEGREES_OF_FREEDOM[] = {8, 24};
static const double CLEARLY_BETTER = 1.3; /* for the lighter tail, since a window misses the states where that sticks */
static const char TOO_STICKY[] = "the posterior is too far from normal, and it would stick in the tails";

typedef struct {
    b2c_target *target;
    double *proposal;
    double freedom;    /* 0 until it is chosen */
    double log_weight; /* the target over the proposal, at the position with this... */
    int64_t version;
    double tried, accepted; /* in warm-up */
} sampler;

static const char *propose(b2c_planner *planner) {
    const b2c_target_plan *target = b2c_plan_target(planner, B2C_MARGINALISES | B2C_NON_CENTRES);
    if (!target) return "there is no smooth unknown";
    if (target->size > B2C_FEW_COORDINATES) return "there are too many coordinates for its proposals to be accepted";
    /* It borrows the fit that HMC makes, so it waits for that however cheap it is. */
    b2c_add_move(planner, (b2c_move){.role = B2C_PRIMARY,
                                     .target = target,
                                     .least_cost = target->density_work + 200,
                                     .needs_fitted_target = 1});
    return NULL;
}

static void *create(const b2c_move *move, b2c_context *context) {
    sampler *self = B2C_NEW(context->arena, sampler, 1);
    self->target = b2c_target_of(move, context);
    self->proposal = b2c_new_vector(self->target);
    return self;
}

static double log_weight(const sampler *self, const double *q, double squared_distance) {
    return b2c_target_density(self->target, q, NULL) +
           0.5 * (self->freedom + self->target->size) * log(1 + squared_distance / self->freedom);
}

static double weigh_position(const sampler *self) {
    return log_weight(self, self->target->q, b2c_squared_distance(&self->target->metric, self->target->q));
}

static double weigh_proposal(const sampler *self, b2c_rng *rng) {
    b2c_metric *metric = &self->target->metric;
    const double variance = 1 / b2c_draw_gamma(rng, self->freedom / 2, self->freedom / 2), stretch = sqrt(variance);
    const double squared_distance = variance * b2c_draw_from_metric(metric, B2C_BOTH_PARTS, rng, self->proposal);
    for (int j = 0; j < metric->size; j++) self->proposal[j] = metric->mean[j] + stretch * self->proposal[j];
    return log_weight(self, self->proposal, squared_distance);
}

static void step(void *own, b2c_context *context, b2c_move_info *info) {
    sampler *self = own;
    if (!b2c_find_coordinates(self->target)) return;
    if (self->version != context->position.version) self->log_weight = weigh_position(self);
    const double weight = weigh_proposal(self, &context->rng);
    if (b2c_metropolis_test(context, info, weight - self->log_weight)) {
        b2c_accept(self->target, self->proposal);
        self->log_weight = weight;
        self->accepted += context->phase == B2C_TUNING;
    } else {
        b2c_reject(self->target);
    }
    self->tried += context->phase == B2C_TUNING;
    self->version = context->position.version;
    info->work += 180 + 6.0 * self->target->size + self->target->metric.work;
}

/* Its own draws seldom meet the states where it sticks, but another move's do: they are those of greatest weight. The
 * wait at one is the reciprocal of the chance of leaving it (Liu 1996). */
static double foreseen_time(const sampler *self, b2c_context *context, const b2c_window *window, int is_conditional) {
    const int count = window->stored, tail = count / TAIL + 1;
    const int proposals = is_conditional ? B2C_LANES : TRIAL_PROPOSALS; /* there, each state has a target of its own */
    double *times = B2C_NEW(context->scratch, double, count), weights[TRIAL_PROPOSALS], overall = 0, worst = 0;
    for (int n = 0; n < count; n++) {
        double chance = 0;
        b2c_visit(self->target, b2c_state_at(window, n));
        const double weight = b2c_find_coordinates(self->target) ? weigh_position(self) : INFINITY;
        for (int k = 0; (!n || is_conditional) && k < proposals; k++) weights[k] = weigh_proposal(self, &context->rng);
#pragma omp simd reduction(+ : chance)
        for (int k = 0; k < proposals; k++)
            chance += weights[k] >= weight ? 1 : weights[k] < weight ? b2c_exp(weights[k] - weight) : 0;
        overall += (times[n] = 2 / (chance / proposals + 1.0 / (4 * STICKIEST)) - 1) / count;
    }
    b2c_sort_numbers(times, count);
    for (int n = 1; n <= tail; n++) worst += times[count - n] / tail;
    return (overall + worst) / 2;
}

static b2c_adaptation adapt(void *own, b2c_context *context, const b2c_window *window) {
    sampler *self = own;
    const b2c_model *model = context->model;
    double least = STICKIEST, best = 0;
    int is_conditional = 0;
    if (self->freedom) return (b2c_adaptation){STICKIEST * self->accepted >= 2 * self->tried, 0, TOO_STICKY};
    for (int c = 0; c < model->colours.count; c++)
        is_conditional |= !(model->colours.at[c].kind.site_class & self->target->plan->covers);
    for (size_t k = 0; k < sizeof DEGREES_OF_FREEDOM / sizeof *DEGREES_OF_FREEDOM; k++) {
        self->freedom = DEGREES_OF_FREEDOM[k];
        const double time = foreseen_time(self, context, window, is_conditional);
        if (time * (best ? CLEARLY_BETTER : 1) < least) least = time, best = self->freedom;
    }
    self->freedom = best;
    return (b2c_adaptation){best > 0, 0, TOO_STICKY};
}

static void archive(void *own, b2c_archive *archive) {
    sampler *self = own;
    B2C_ARCHIVE(archive, "degrees of freedom", self->freedom);
    B2C_ARCHIVE(archive, "log weight", self->log_weight);
    B2C_ARCHIVE(archive, "version", self->version);
    B2C_ARCHIVE_TUNING(archive, "tried", self->tried);
    B2C_ARCHIVE_TUNING(archive, "accepted in warm-up", self->accepted);
}

static void describe(void *own, b2c_context *context, b2c_findings *findings) {
    (void)context;
    findings->moves.at[findings->moves.count - 1].degrees_of_freedom = ((const sampler *)own)->freedom;
}

const b2c_move_type b2c_independence_move = {
    .name = "independence Metropolis",
    .key = "independence",
    .propose = propose,
    .create = create,
    .step = step,
    .adapt = adapt,
    .archive = archive,
    .describe = describe,
};

/* Tempering within a trajectory, for modes that no map joins: the velocity grows through the first half of the path,
 * which lets it over the valleys, and shrinks as much through the second (Neal 2011, section 5.5.7). */
#include "moves/b2c_leapfrog.h"
#include "moves/b2c_move.h"

enum {
    STAGES = 48, /* of heating, and as many of cooling */
    STEPS = 3,   /* in each */
    TRIALS = 60,
    MOST_KINETIC = 300 /* for each coordinate; it keeps clear of the limit at which a path is given up */
};
static const double COOLEST = 10, HOTTEST = 600; /* the factors by which the energy grows */
static const double SHORTEST_STEP = 0.07, LONGEST_STEP = 0.35;
static const double MOST_SHARE = 1, FULL_CROSSING = 0.1;
static const double TRIAL_WORK = 3e8;

typedef struct {
    b2c_leapfrog leapfrog;
    b2c_point here, there[2];
} heater;

static const char *propose(b2c_planner *planner) {
    const b2c_target_plan *target = b2c_plan_target(planner, B2C_MARGINALISES | B2C_NON_CENTRES);
    if (!target) return "there is no smooth unknown";
    const double work = 2 * STAGES * STEPS * target->whole_work;
    if (TRIALS * work > TRIAL_WORK) return "its long trajectories would cost too much";
    b2c_add_move(planner, (b2c_move){.role = B2C_AUXILIARY, .target = target, .least_cost = work});
    return NULL;
}

static void *create(const b2c_move *move, b2c_context *context) {
    heater *self = B2C_NEW(context->arena, heater, 1);
    b2c_target *target = b2c_target_of(move, context);
    *self = (heater){b2c_new_leapfrog(target, B2C_BOTH_PARTS),
                     b2c_new_point(target),
                     {b2c_new_point(target), b2c_new_point(target)}};
    self->here.q = target->q;
    return self;
}

static double log_uniform(b2c_rng *rng, double low, double high) { return low * pow(high / low, b2c_uniform(rng)); }

static double speed_up(const heater *self, double factor, double kinetic) {
    for (int j = 0; j < self->leapfrog.target->size; j++) self->leapfrog.launch[j] *= factor;
    return kinetic * factor * factor;
}

static void step(void *own, b2c_context *context, b2c_move_info *info) {
    heater *self = own;
    b2c_target *target = self->leapfrog.target;
    if (!b2c_find_coordinates(target)) return;
    const double size = log_uniform(&context->rng, SHORTEST_STEP, LONGEST_STEP);
    const double heating =
        pow(log_uniform(&context->rng, COOLEST, HOTTEST), 0.5 / STAGES); /* half of the energy is potential */
    const double first =
        b2c_draw_from_metric(&target->metric, B2C_BOTH_PARTS, &context->rng, self->leapfrog.launch) / 2;
    const b2c_point *from = &self->here;
    double kinetic = first;
    b2c_evaluate_point(&self->leapfrog, &self->here);
    for (int stage = 0; stage < 2 * STAGES && !isnan(kinetic); stage++) {
        const double factor = stage < STAGES ? heating : 1 / heating, before = speed_up(self, factor, kinetic);
        b2c_point *to = &self->there[stage % 2];
        const double error = b2c_follow(&self->leapfrog, from, to, size, STEPS, NULL);
        const double after = before + error + to->log_density - from->log_density;
        b2c_turn_back(&self->leapfrog, from = to, size);
        kinetic = fabs(error) < B2C_DIVERGENT_ERROR && fmax(before, after) < MOST_KINETIC * (1.0 + target->size)
                      ? speed_up(self, -factor, after)
                      : NAN;
    }
    if (b2c_metropolis_test(context, info, from->log_density - self->here.log_density + first - kinetic))
        b2c_accept(target, from->q);
    else
        b2c_reject(target);
}

/* Whether a watched cell lies outside the range that it had in the window, by more than that whole range. */
static int is_far_from(const b2c_context *context, const b2c_window *window) {
    const b2c_model *model = context->model;
    for (const int *cell = model->watched.at; cell != model->watched.at + model->watched.count; cell++) {
        const int place = b2c_place_among_unknowns(model, *cell);
        const double x = context->position.value[*cell];
        double least = INFINITY, most = -INFINITY;
        for (int n = 0; n < window->stored; n++)
            least = fmin(least, b2c_state_at(window, n)[place]), most = fmax(most, b2c_state_at(window, n)[place]);
        if (x < 2 * least - most || x > 2 * most - least) return 1;
    }
    return 0;
}

static b2c_adaptation adapt(void *own, b2c_context *context, const b2c_window *window) {
    heater *self = own;
    b2c_target *target = self->leapfrog.target;
    int crossings = 0;
    if (context->modes.count < 2) return (b2c_adaptation){.reason = "the starts found only one mode that has mass"};
    if (context->modes.are_joined) return (b2c_adaptation){.reason = "other moves pass between the modes"};
    for (int trial = 0; trial < TRIALS && target->is_fitted; trial++) {
        b2c_visit(target, b2c_state_at(window, trial % window->stored));
        step(self, context, &(b2c_move_info){0});
        crossings += is_far_from(context, window);
    }
    return (b2c_adaptation){MOST_SHARE * fmin(1, crossings / (TRIALS * FULL_CROSSING)), 0,
                            "no trajectory reached another mode"};
}

const b2c_move_type b2c_tempering_move = {
    .name = "tempered trajectories",
    .key = "tempering",
    .propose = propose,
    .create = create,
    .step = step,
    .adapt = adapt,
};

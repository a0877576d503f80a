/* Mode-jumping Metropolis for single cells: steps whose lengths are spread over three orders of magnitude (Guan and
 * Krone 2007, small-world proposals). Warm-up uses them to look for a second mode, and keeps them if it finds one. */
#include "moves/gibbs/b2c_sweeper.h"

enum {
    MOST_SITES = 64 /* in a colour: more are effects, and not parameters */,
    ROUNDS = 16,
    MOST_SEARCH_ROUNDS = 6000
};
static const double LOG_LONGEST = 7;               /* times a site's standard deviation */
static const double WORTH_A_VISIT = 5, VALLEY = 2; /* in log density: below where the cell is, and below both ends */
static const double SEARCH_WORK = 3e6;

typedef struct {
    const b2c_ints *colours;
    double *scale; /* MOST_SITES for each colour */
    double round_work;
    int has_searched, has_modes;
} jumper;

static double round_work(const b2c_model *model, const b2c_ints *colours) {
    double work = 0;
    for (int c = 0; c < colours->count; c++) {
        const b2c_colour *colour = &model->colours.at[colours->at[c]];
        work += 60 + 100 * colour->count + colour->refresh.work + colour->terms.work;
    }
    return work;
}

static const char *propose(b2c_planner *planner) {
    b2c_model *model = planner->model;
    b2c_ints *colours = B2C_NEW(&model->arena, b2c_ints, 1);
    for (const b2c_colour *colour = model->colours.at; colour != model->colours.at + model->colours.count; colour++)
        if ((colour->update == &b2c_slice_update || colour->update == &b2c_metropolis_update) &&
            !colour->kind.is_discrete && !colour->kind.is_dense && !colour->kind.cut_depth && !colour->bounds.count &&
            colour->count <= MOST_SITES && !colour->sites->is_forced)
            B2C_PUSH(&model->arena, *colours) = colour->number;
    if (!colours->count) return "no parameter has a full conditional that could have two modes";
    b2c_add_move(planner,
                 (b2c_move){.role = B2C_AUXILIARY, .plan = colours, .least_cost = ROUNDS * round_work(model, colours)});
    return NULL;
}

static void *create(const b2c_move *move, b2c_context *context) {
    jumper *self = B2C_NEW(context->arena, jumper, 1);
    self->colours = move->plan;
    self->scale = B2C_NEW(context->arena, double, MOST_SITES * self->colours->count);
    self->round_work = round_work(context->model, self->colours);
    return self;
}

/* Puts each site this share of its move away from `from`, and gives the log density on the scale of the moves. */
static void look(b2c_state *state, const b2c_colour *colour, const double *from, const double *move, double share,
                 double *density) {
    const int *cells = colour->cells.column->cell, is_log = colour->kind.is_on_log_scale;
    double jacobian[MOST_SITES];
    for (int k = 0; k < colour->count; k++) {
        const double to = is_log ? from[k] * exp(share * move[k]) : from[k] + share * move[k];
        const int is_inside =
            to > fmax(state->low[cells[k]], is_log ? B2C_SMALLEST_DRAW : -INFINITY) && to < state->high[cells[k]];
        state->value[cells[k]] = is_inside ? to : from[k];
        jacobian[k] = !is_inside ? -INFINITY : is_log ? log(to) : 0;
    }
    b2c_run_steps(&colour->refresh, state);
    b2c_full_conditionals(state, colour, density);
    for (int k = 0; k < colour->count; k++) density[k] = density[k] < INFINITY ? density[k] + jacobian[k] : -INFINITY;
}

/* It looks for valleys only until it has found one. */
static void jump(jumper *self, b2c_context *context, int c, int rounds, b2c_move_info *info) {
    const b2c_colour *colour = &context->model->colours.at[self->colours->at[c]];
    const int count = colour->count, *cells = colour->cells.column->cell;
    b2c_state *state = &context->workspace;
    double from[MOST_SITES] = {0}, to[MOST_SITES], move[MOST_SITES] = {0};
    double here[MOST_SITES], there[MOST_SITES], between[MOST_SITES];
    for (int k = 0; k < count; k++) from[k] = state->value[cells[k]];
    look(state, colour, from, move, 0, here);
    for (int round = 0; round < rounds; round++) {
        int is_promising = 0;
        for (int k = 0; k < count; k++) {
            const double u = 2 * b2c_uniform(&context->rng) - 1;
            move[k] = copysign(self->scale[c * MOST_SITES + k] * exp(LOG_LONGEST * fabs(u)), u);
        }
        look(state, colour, from, move, 1, there);
        for (int k = 0; k < count; k++)
            to[k] = state->value[cells[k]], is_promising |= there[k] > here[k] - WORTH_A_VISIT;
        if (is_promising && !self->has_modes) {
            look(state, colour, from, move, 0.5, between);
            for (int k = 0; k < count; k++)
                self->has_modes |= there[k] > here[k] - WORTH_A_VISIT && between[k] < fmin(here[k], there[k]) - VALLEY;
        }
        for (int k = 0; k < count; k++)
            if (b2c_metropolis_test(context, info, there[k] - here[k])) from[k] = to[k], here[k] = there[k];
    }
    for (int k = 0; k < count; k++) state->value[cells[k]] = from[k];
    b2c_run_steps(&colour->refresh, state);
    context->position.version++;
}

static void step(void *own, b2c_context *context, b2c_move_info *info) {
    jumper *self = own;
    for (int c = 0; c < self->colours->count; c++) jump(self, context, c, ROUNDS, info);
    info->work += ROUNDS * self->round_work;
}

/* From the geometric mean of the changes between states, which a jump or two between modes hardly moves. */
static void learn_scales(jumper *self, b2c_context *context, const b2c_window *window) {
    for (int c = 0; c < self->colours->count; c++) {
        const b2c_colour *colour = &context->model->colours.at[self->colours->at[c]];
        for (int k = 0; k < colour->count; k++) {
            const int place = b2c_place_among_unknowns(context->model, colour->cells.column->cell[k]);
            double sum = 0;
            for (int n = 1; n < window->stored; n++) {
                const double x = b2c_state_at(window, n)[place], before = b2c_state_at(window, n - 1)[place];
                sum += log(fabs(colour->kind.is_on_log_scale ? log(x / before) : x - before) + 1e-12);
            }
            self->scale[c * MOST_SITES + k] = 2.5 * exp(sum / (window->stored - 1));
        }
    }
}

static b2c_adaptation adapt(void *own, b2c_context *context, const b2c_window *window) {
    jumper *self = own;
    if (!self->has_searched++) {
        learn_scales(self, context, window);
        for (int c = 0; c < self->colours->count; c++)
            jump(self, context, c, (int)fmin(MOST_SEARCH_ROUNDS, SEARCH_WORK / self->round_work), &(b2c_move_info){0});
    }
    return (b2c_adaptation){4 * self->has_modes, 0, "no second mode was found"};
}

static void archive(void *own, b2c_archive *archive) {
    jumper *self = own;
    B2C_ARCHIVE_ARRAY(archive, "scales", self->scale, MOST_SITES * self->colours->count);
    B2C_ARCHIVE(archive, "has modes", self->has_modes);
    B2C_ARCHIVE_TUNING(archive, "has searched", self->has_searched);
}

const b2c_move_type b2c_long_step_move = {
    .name = "long Metropolis steps",
    .key = "long_step",
    .propose = propose,
    .create = create,
    .step = step,
    .adapt = adapt,
    .archive = archive,
};

/* Jumps between the modes that the search for a start found, by the affine map from one to another: generalised
 * darting (Sminchisescu and Welling 2011), with a normal of independent coordinates for each mode. */
#include "moves/b2c_move.h"
#include "target/marginal/b2c_marginal.h"

enum { TRIALS = 60, FREE_PASSAGES = 5 };
static const double MOST_SHARE = 0.5, FULL_ACCEPTANCE = 0.2;

typedef struct {
    b2c_context *context;
    const unsigned char *is_tied; /* by cell: it stays, since a map of each cell alone would break its constraint */
    double *before, *u;
    double share; /* once it has been tried */
    int tries, is_needless;
} darter;

static double work_of_a_jump(const b2c_model *model) {
    const double of_rest = model->marginal ? model->marginal->work : model->log_kernel[1].work;
    return 2 * (model->log_kernel[0].work + of_rest + model->refresh.work) + 100.0 * model->unknowns.count;
}

static const char *propose(b2c_planner *planner) {
    const b2c_model *model = planner->model;
    unsigned char *is_tied = B2C_NEW(&planner->model->arena, unsigned char, model->plane_size);
    for (const b2c_site *site = model->sites.at; site != model->sites.at + model->sites.count; site++) {
        if (site->is_cut) return "the model has no joint density to compare modes by";
        for (int k = 0; site->kind.constraint && k < site->kind.size; k++)
            is_tied[b2c_cells_of_site(model, site)[k]] = 1;
    }
    b2c_add_move(planner, (b2c_move){.role = B2C_AUXILIARY, .plan = is_tied, .least_cost = work_of_a_jump(model)});
    return NULL;
}

static void *create(const b2c_move *move, b2c_context *context) {
    darter *self = B2C_NEW(context->arena, darter, 1);
    self->is_tied = move->plan;
    self->context = context;
    self->before = B2C_NEW(context->arena, double, context->model->unknowns.count);
    self->u = B2C_NEW(context->arena, double, context->model->unknowns.count);
    return self;
}

static void jump(const darter *self, b2c_context *context, b2c_move_info *info) {
    const b2c_model *model = context->model;
    const b2c_graph *graph = &model->graph;
    const b2c_modes *modes = &context->modes;
    const int count = model->unknowns.count, *cells = model->unknowns.column->cell;
    const int64_t version = context->position.version;
    double *u = self->u, *value = context->position.value, log_ratio = -b2c_log_marginal(context);
    const int is_marginalised = context->marginal && b2c_is_summed_over(context, 1);
    b2c_save_unknowns(context, self->before);
    const int from = b2c_nearest_mode(context, self->before, u),
              to = (from + 1 + (int)(b2c_uniform(&context->rng) * (modes->count - 1))) % modes->count;
    for (int k = 0; k < count; k++) {
        const double stretch = modes->sd[to][k] / modes->sd[from][k];
        if (!(stretch > 0 && stretch < INFINITY) || self->is_tied[cells[k]]) continue;
        u[k] = modes->mean[to][k] + stretch * (u[k] - modes->mean[from][k]);
        value[cells[k]] = b2c_from_unconstrained(graph, cells[k], u[k]);
        log_ratio += log(stretch * b2c_unconstrained_slope(graph, cells[k], value[cells[k]]) /
                         b2c_unconstrained_slope(graph, cells[k], self->before[k]));
    }
    b2c_refresh_all(context);
    b2c_save_unknowns(context, u);
    log_ratio +=
        b2c_nearest_mode(context, u, u) == to && b2c_is_within_bounds(context) ? b2c_log_marginal(context) : -INFINITY;
    info->work += work_of_a_jump(model);
    if (b2c_metropolis_test(context, info, log_ratio)) {
        context->position.is_incomplete = is_marginalised;
        return;
    }
    b2c_restore_unknowns(context, self->before);
    context->position.version = version;
}

/* It rests while the other moves are tuned, so that they are fitted to one mode, and judged by what they do themselves. */
static void step(void *self, b2c_context *context, b2c_move_info *info) {
    if (context->phase != B2C_TUNING) jump(self, context, info);
}

/* As they do where the starts had only stopped at different places on one ridge. */
static int passes_freely(const darter *self, const b2c_window *window) {
    int arrivals[B2C_MOST_MODES] = {0}, fewest = window->stored;
    for (int n = 0, last = -1; n < window->stored; n++) {
        const int mode = b2c_nearest_mode(self->context, b2c_state_at(window, n), self->u);
        arrivals[mode] += mode != last, last = mode;
    }
    for (int m = 0; m < self->context->modes.count; m++) fewest = arrivals[m] < fewest ? arrivals[m] : fewest;
    return fewest >= FREE_PASSAGES;
}

static b2c_adaptation adapt(void *own, b2c_context *context, const b2c_window *window) {
    darter *self = own;
    b2c_move_info info = {0};
    if (context->modes.count < 2) return (b2c_adaptation){.reason = "the starts found only one mode that has mass"};
    context->modes.are_joined = self->is_needless |= context->phase == B2C_TUNING && passes_freely(self, window);
    if (self->is_needless) return (b2c_adaptation){.reason = "the other moves pass between the starts freely"};
    if (!self->share && self->tries++ < 2) {
        for (int trial = 0; trial < TRIALS; trial++) {
            b2c_restore_unknowns(context, b2c_state_at(window, trial % window->stored));
            jump(self, context, &info);
        }
        self->share = MOST_SHARE * fmin(1, info.accepted / TRIALS / FULL_ACCEPTANCE);
    }
    context->modes.are_joined = self->share > 0;
    return (b2c_adaptation){self->share, 0, "no jump between the modes was accepted"};
}

static void archive(void *own, b2c_archive *archive) {
    darter *self = own;
    b2c_archive_modes(self->context, archive);
    B2C_ARCHIVE_TUNING(archive, "share", self->share);
    B2C_ARCHIVE_TUNING(archive, "tries", self->tries);
    B2C_ARCHIVE_TUNING(archive, "is needless", self->is_needless);
}

const b2c_move_type b2c_mode_jump_move = {
    .name = "jumps between modes",
    .key = "mode_jump",
    .propose = propose,
    .create = create,
    .step = step,
    .adapt = adapt,
    .archive = archive,
};

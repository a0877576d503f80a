/* The Gibbs sweep: each site in turn, from its full conditional or by a step that keeps that (Gelfand and Smith 1990).
 * It is the baseline, and the companion of each primary move that leaves some sites out. */
#include "moves/gibbs/b2c_sweeper.h"

typedef struct {
    b2c_sweeper sweeper;
    int classes;
} sweep;

static int companion_for(b2c_planner *planner, int classes) {
    const b2c_model *model = planner->model;
    const double work = b2c_sweep_work(model, classes, 0);
    if (!work) return 0;
    for (int m = 0; m < model->moves.count; m++)
        if (model->moves.at[m].role == B2C_COMPANION && model->moves.at[m].covers == classes) return m;
    b2c_add_move(planner, (b2c_move){.role = B2C_COMPANION,
                                     .covers = classes,
                                     .least_cost = work,
                                     .scope = "on the sites that another move leaves"});
    return model->moves.count - 1;
}

static const char *propose(b2c_planner *planner) {
    b2c_model *model = planner->model;
    const int earlier = model->moves.count;
    b2c_add_move(planner, (b2c_move){.role = B2C_BASELINE,
                                     .covers = B2C_ALL_SITES,
                                     .least_cost = 20 + b2c_sweep_work(model, B2C_ALL_SITES, 0)});
    for (int m = 0; m < earlier; m++) {
        const int companion = model->moves.at[m].role == B2C_PRIMARY
                                  ? companion_for(planner, B2C_ALL_SITES & ~model->moves.at[m].covers)
                                  : 0;
        model->moves.at[m].companion = companion;
    }
    return NULL;
}

static void *create(const b2c_move *move, b2c_context *context) {
    sweep *self = B2C_NEW(context->arena, sweep, 1);
    *self = (sweep){b2c_new_sweeper(context), move->covers};
    return self;
}

static void step(void *own, b2c_context *context, b2c_move_info *info) {
    sweep *self = own;
    info->work += 20 + b2c_sweep(&self->sweeper, context, self->classes, 0);
}

static void archive(void *self, b2c_archive *archive) { b2c_archive_sweeper(&((sweep *)self)->sweeper, archive); }

static void describe(void *self, b2c_context *context, b2c_findings *findings) {
    (void)context;
    b2c_describe_sweeper(&((sweep *)self)->sweeper, findings);
}

const b2c_move_type b2c_sweep_move = {
    .name = "Gibbs sweep",
    .key = "sweep",
    .propose = propose,
    .create = create,
    .step = step,
    .archive = archive,
    .describe = describe,
};

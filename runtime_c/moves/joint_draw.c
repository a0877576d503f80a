/* All the marginalised cells, drawn at once from their joint conditional distribution. On a chain of states this is
 * forward filtering and backward sampling (Carter and Kohn 1994; Frühwirth-Schnatter 1994). */
#include "moves/b2c_move.h"
#include "target/marginal/b2c_marginal.h"

static const char *propose(b2c_planner *planner) {
    const b2c_marginal_plan *marginal = planner->model->marginal;
    if (!marginal) return "nothing is marginalised";
    b2c_add_move(planner, (b2c_move){.role = B2C_PRIMARY,
                                     .covers = B2C_MARGINALISED_SITES,
                                     .least_cost = marginal->work + marginal->draw_work});
    return NULL;
}

static void *create(const b2c_move *move, b2c_context *context) {
    (void)move;
    return context->marginal;
}

static void step(void *self, b2c_context *context, b2c_move_info *info) {
    b2c_marginal *marginal = self;
    b2c_position *position = &context->position;
    if (!position->is_incomplete && !b2c_is_summed_over(context, 1)) return;
    const double log_marginal = b2c_marginalise(marginal, &context->workspace, 0);
    info->work += marginal->work;
    if (!isfinite(log_marginal)) return;
    marginal->version = ++position->version;
    position->is_incomplete = 1;
}

const b2c_move_type b2c_joint_draw_move = {
    .name = "joint draw of the marginalised cells",
    .key = "joint_draw",
    .propose = propose,
    .create = create,
    .step = step,
};

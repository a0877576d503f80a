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

static b2c_adaptation adapt(void *self, b2c_context *context, const b2c_window *window) {
    for (int n = window->stored / 2; ((const b2c_marginal *)self)->plan->has_limits && n < window->stored; n++) {
        b2c_restore_unknowns(context, b2c_state_at(window, n));
        if (!b2c_is_summed_over(context, B2C_SAFE_SHARE_OF_LIMIT))
            return (b2c_adaptation){.reason = "a count comes too near to the end of the range that is summed"};
    }
    return (b2c_adaptation){1, 0, NULL};
}

const b2c_move_type b2c_joint_draw_move = {
    .name = "joint draw of the marginalised cells",
    .key = "joint_draw",
    .propose = propose,
    .create = create,
    .step = step,
    .adapt = adapt,
};

/* A start at the mode, for a few parameters with much data.
 *
 * A sweep passes over all the data for each parameter, so the usual contest of starts would be most of the run. Newton's
 * method takes each start to its mode for far less. If that is one and the same, there is nothing to choose. */
#include <string.h>

#include "init/b2c_init.h"
#include "target/marginal/b2c_marginal.h"

/* A mode says little of a hierarchy, whose density rises down its funnel. */
static b2c_target *whole_and_plain_target(const b2c_context *context) {
    const b2c_model *model = context->model;
    if (!model->targets.count) return NULL;
    b2c_target *target = *context->targets;
    const b2c_target_plan *plan = target->plan;
    const int covered = plan->slot_count + (target->marginal ? model->marginal->cell_count : 0);
    int is_plain = covered == model->unknowns.count && plan->size == plan->shared_count;
    for (const b2c_site *site = model->sites.at; site != model->sites.at + model->sites.count; site++)
        is_plain &= site->kind.is_top_level || site->kind.site_class & B2C_MARGINALISED_SITES;
    return is_plain ? target : NULL;
}

static int all_starts_agree(b2c_starter *starter, b2c_schedule *schedule, b2c_target *target, double *first) {
    const int starts = b2c_fewest_starts(starter);
    for (int start = 0; start < starts; start++) {
        if (start && b2c_find_start(starter, 0, 1) >= 0) return 0;
        if (start == 1) {
            starter->context->phase = B2C_FITTING_DATA;
            b2c_climb_likelihood(schedule);
        }
        if (!b2c_go_to_mode(target, B2C_FEWEST_SWEEPS * schedule->work)) return 0;
        if (!start) memcpy(first, target->q, (size_t)target->size * sizeof *first);
        if (!(b2c_squared_distance(&target->metric, first) < 1)) return 0;
    }
    return 1;
}

int b2c_start_at_mode(b2c_starter *starter, b2c_schedule *schedule, b2c_arena *arena) {
    b2c_context *context = starter->context;
    const int is_dear = B2C_FEWEST_SWEEPS * schedule->work > 2 * B2C_ROUND_WORK;
    b2c_target *target = is_dear ? whole_and_plain_target(context) : NULL;
    if (!target) return 0;
    double *before = B2C_NEW(arena, double, context->model->unknowns.count);
    const int attempts = starter->attempts;
    b2c_save_unknowns(context, before);
    if (all_starts_agree(starter, schedule, target, B2C_NEW(arena, double, target->size))) return 1;
    b2c_restore_unknowns(context, before);
    starter->attempts = attempts;
    return 0;
}

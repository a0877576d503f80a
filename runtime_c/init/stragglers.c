/* A group of effects can be left in a mode of its own, as one subject is in the flip-flop mode of an oral dose. It
 * shows as an outlier under its prior. Its cells must cross together, so each group is offered draws from that prior.
 * This is independence Metropolis, and does no harm to an outlier that is real. */
#include <string.h>

#include "init/b2c_init.h"
#include "target/marginal/b2c_marginal.h"

static int is_redrawn(const b2c_target_plan *plan, int j) {
    const int role = plan->role_of[plan->cell[j]];
    return j >= plan->shared_count && (role == B2C_NON_CENTRED_CELL || role == B2C_VECTOR_CELL);
}

/* Further out than the largest of so many standard normals is likely to be. */
static int has_outlier(const b2c_target *target) {
    const double limit = sqrt(2 * log(target->size));
    for (int j = 0; j < target->size; j++)
        if (is_redrawn(target->plan, j) && fabs(target->q[j]) > limit) return 1;
    return 0;
}

/* Until it is fitted, the target's coordinates are standard normal under the priors. */
static void redraw_groups(b2c_target *target, b2c_arena *arena) {
    const b2c_partition *partition = &target->plan->partition;
    double *proposal = b2c_new_vector(target), *here = B2C_NEW(arena, double, partition->count + 1);
    double *there = B2C_NEW(arena, double, partition->count + 1);
    const double rounds = fmin(B2C_LONGEST_WINDOW, 2 * B2C_ROUND_WORK / target->plan->density_work);
    b2c_target_density(target, target->q, NULL);
    b2c_find_group_densities(target, here);
    for (int round = 0; round < rounds && has_outlier(target); round++)
        b2c_redraw_groups(target, proposal, here, there);
    memcpy(proposal, target->q, (size_t)target->size * sizeof *proposal);
    b2c_target_density(target, proposal, NULL);
    b2c_accept(target, proposal);
}

void b2c_gather_stragglers(b2c_context *context, b2c_arena *arena) {
    for (int t = 0; t < context->model->targets.count; t++) {
        b2c_target *target = context->targets[t];
        if (!(target->plan->options & B2C_BY_GROUPS) || target->plan->filter) continue;
        b2c_complete(context);
        if (b2c_find_coordinates(target) && has_outlier(target)) redraw_groups(target, arena);
    }
}

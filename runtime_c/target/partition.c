/* A target's density as a sum over independent groups, so that each can be accepted or rejected by itself. */
#include <string.h>

#include "target/filter/b2c_filter.h"
#include "target/transform/b2c_transform.h"

enum { FEWEST_GROUPS = 4 };

/* Numbers the groups from 0. Returns 0 unless they are many, none is most of the whole, and some have several cells. */
static int number_groups(b2c_partition *partition, const b2c_membership *found, int count, int *number_of) {
    int largest = 0;
    for (int k = 0; k < count; k++) {
        if (!found[k].axis) number_of[k] = partition->count++;
        if (found[k].size > largest) largest = found[k].size;
    }
    return partition->count >= FEWEST_GROUPS && largest > 1 && 2 * largest <= count;
}

static void add_terms(b2c_planner *planner, b2c_target_plan *plan, const int *owner_of) {
    b2c_builder *builder = &planner->builder;
    b2c_ints *nodes = &planner->blanket.factors;
    b2c_sort_distinct(builder->scratch, nodes);
    for (int done = 0, length; done < nodes->count; done += length) {
        const b2c_statement *statement = b2c_statement_of(builder->graph, nodes->at[done]);
        b2c_ints of_sort[2] = {{0}};
        length = b2c_stretch(builder->graph, nodes->at + done, nodes->count - done);
        for (const int *node = nodes->at + done; node != nodes->at + done + length; node++) {
            const int role = builder->graph->role[*node] & B2C_IS_UNKNOWN
                                 ? plan->role_of[b2c_cells_of(builder->graph, *node, 0).start]
                                 : 0;
            const int is_placed = role > B2C_PLAIN_CELL && role != B2C_ANCHOR_CELL;
            B2C_PUSH(builder->scratch, of_sort[is_placed]) = *node;
        }
        for (int is_placed = 0; is_placed < 2; is_placed++)
            if (of_sort[is_placed].count)
                b2c_add_steps(builder, &plan->partition.terms,
                              b2c_batch_of(builder, of_sort[is_placed].at, of_sort[is_placed].count, !is_placed),
                              is_placed ? &statement->placed_density : &statement->log_kernel, owner_of);
    }
}

int b2c_plan_partition(b2c_planner *planner, b2c_target_plan *plan) {
    const b2c_graph *graph = &planner->model->graph;
    b2c_arena *scratch = planner->builder.scratch;
    b2c_partition *partition = &plan->partition;
    const int shared = plan->shared_count, count = plan->size - shared;
    if (count < 2 * FEWEST_GROUPS) return 0;
    for (int j = shared; j < plan->size; j++) /* only the transform of a single cell has a Jacobian of its own */
        if (b2c_statement_of(graph, b2c_prior_of(graph, plan->cell[j]))->distribution->constraint) return 0;
    b2c_membership *found = B2C_NEW(scratch, b2c_membership, count);
    int *number_of = B2C_NEW(scratch, int, count);
    b2c_find_groups(planner, plan->cell + shared, count, 0, found, NULL);
    if (!number_groups(partition, found, count, number_of)) return 0;
    int *owner_of = b2c_filled(scratch, (size_t)graph->statement_of.count, -1);
    b2c_find_groups(planner, plan->cell + shared, count, 0, found, owner_of);
    for (int j = 0; j < shared; j++) /* it would move with the groups that it is placed from, and so join them */
        if (plan->role_of[plan->cell[j]] >= B2C_FILTERED_CELL ||
            (plan->role_of[plan->cell[j]] > B2C_PLAIN_CELL && owner_of[b2c_prior_of(graph, plan->cell[j])] >= 0))
            return 0;
    for (int k = 0; k < planner->blanket.factors.count; k++)
        owner_of[planner->blanket.factors.at[k]] = number_of[owner_of[planner->blanket.factors.at[k]]];
    partition->group_of = B2C_NEW(planner->builder.arena, int, plan->size);
    partition->of_cell = B2C_NEW(planner->builder.arena, int, planner->model->plane_size);
    for (int j = 0; j < plan->size; j++)
        partition->of_cell[plan->cell[j]] = partition->group_of[j] =
            j < shared ? partition->count : number_of[found[j - shared].group];
    partition->of_vector = B2C_NEW(planner->builder.arena, int, plan->vectors.count);
    for (int k = 0; k < plan->vectors.count; k++)
        partition->of_vector[k] = owner_of[plan->vectors.at[k]] < 0 ? partition->count : owner_of[plan->vectors.at[k]];
    add_terms(planner, plan, owner_of);
    return 1;
}

void b2c_find_group_densities(b2c_target *target, double *densities) {
    const b2c_partition *partition = &target->plan->partition;
    memset(densities, 0, (size_t)(partition->count + 1) * sizeof *densities);
    b2c_add_terms_by_owner(&partition->terms, &target->state, densities);
    for (int t = 0; t < B2C_TRANSFORM_COUNT; t++)
        if (target->transforms[t] && b2c_transforms[t]->itemise)
            b2c_transforms[t]->itemise(target->transforms[t], partition->group_of, densities);
    for (int k = 0; k < target->plan->vectors.count; k++)
        densities[partition->of_vector[k]] += b2c_density_of_vector(target, k);
    if (target->filter) b2c_itemise_anchors(target->filter, partition->group_of, densities);
    target->work += partition->terms.work + target->size;
}

void b2c_redraw_groups(b2c_target *target, double *proposal, double *densities, double *room) {
    const b2c_target_plan *plan = target->plan;
    const int *group_of = plan->partition.group_of, *const end = plan->non_centred.at + plan->non_centred.count;
    b2c_rng *rng = &target->context->rng;
    double *log_ratio = target->spare;
    memcpy(proposal, target->q, (size_t)target->size * sizeof *proposal);
    for (const int *j = plan->non_centred.at; j != end; j++)
        if (*j >= plan->shared_count && plan->role_of[plan->cell[*j]] != B2C_FOLLOWING_CELL)
            proposal[*j] = b2c_normal(rng);
    b2c_target_density(target, proposal, NULL);
    b2c_find_group_densities(target, room);
    for (int g = 0; g < plan->partition.count; g++) log_ratio[g] = room[g] - densities[g];
    for (int j = plan->shared_count; j < target->size; j++)
        log_ratio[group_of[j]] += 0.5 * (b2c_square(proposal[j]) - b2c_square(target->q[j]));
    for (int g = 0; g < plan->partition.count; g++)
        if (log_ratio[g] < INFINITY && log_ratio[g] > -b2c_exponential(rng))
            densities[g] = room[g];
        else
            log_ratio[g] = NAN;
    for (int j = plan->shared_count; j < target->size; j++)
        if (!isnan(log_ratio[group_of[j]])) target->q[j] = proposal[j];
}

/* Lay out a target: its coordinates, and the steps that give its density and gradient. */
#include <stdlib.h>

#include "target/filter/b2c_filter.h"
#include "target/marginal/b2c_marginal.h"
#include "target/transform/b2c_transform.h"

enum {
    LONGEST_VECTOR = 256, /* that is non-centred: each step factorises a matrix of this order */
};

const b2c_transform *const b2c_transforms[B2C_TRANSFORM_COUNT] = {&b2c_interval_transform, &b2c_simplex_transform,
                                                                  &b2c_cholesky_transform};

typedef struct {
    b2c_planner *planner;
    b2c_target_plan plan;
    B2C_LIST(b2c_coordinate) coordinates;
    b2c_ints mirrored;                       /* the upper triangles of symmetric matrices */
    b2c_ints computed, factors, non_centred; /* nodes */
    b2c_ints early;                          /* those computed nodes that a filter leaves */
    unsigned char *role_of;                  /* by node */
} draft;

const b2c_ints *b2c_list_constrained(b2c_planner *planner, int constraint, const int *slot_of) {
    b2c_model *model = planner->model;
    b2c_ints *list = B2C_NEW(&model->arena, b2c_ints, 1);
    for (const b2c_site *site = model->sites.at; site != model->sites.at + model->sites.count; site++) {
        const int *cells = b2c_cells_of_site(model, site);
        if (site->kind.constraint != constraint || slot_of[*cells] < 0) continue;
        B2C_PUSH(&model->arena, *list) = site->kind.size;
        for (int k = 0; k < site->kind.size; k++) B2C_PUSH(&model->arena, *list) = slot_of[cells[k]];
    }
    return list->count ? list : NULL;
}

/* Leaves the planner's blanket that of all the cells. */
static void list_coordinates(draft *d, int classes, int takes_counts) {
    const b2c_model *model = d->planner->model;
    b2c_arena *scratch = d->planner->builder.scratch;
    b2c_ints cells = {0};
    int left_out = 0;
    for (const b2c_site *site = model->sites.at; site != model->sites.at + model->sites.count; site++) {
        const int order = site->kind.constraint == B2C_SYMMETRIC ? (int)(sqrt(site->kind.size) + 0.5) : 1;
        const int is_taken = site->kind.site_class & classes || (takes_counts && site->is_count);
        *(is_taken ? &d->plan.covers : &left_out) |= site->kind.site_class;
        for (int k = 0; is_taken && k < site->kind.size; k++) {
            const int cell = B2C_PUSH(scratch, cells) = b2c_cells_of_site(model, site)[k];
            if (k % order > k / order)
                B2C_PUSH(scratch, d->mirrored) = cell;
            else
                B2C_PUSH(scratch, d->coordinates) =
                    (b2c_coordinate){cell, site->factor_count, model->graph.table[site->kind.statement].row_count, {0}};
        }
    }
    d->plan.covers &= ~left_out;
    if (cells.count) b2c_find_blanket(&d->planner->blanket, cells.at, cells.count);
    b2c_release(scratch, cells.at);
}

static int is_whole_vector(const draft *d, int node, int coordinates) {
    const int length = b2c_cells_of(&d->planner->model->graph, node, 0).count;
    return coordinates == length && length <= LONGEST_VECTOR;
}

/* A cell is non-centred if one of its parents is in the target too. A few bounded ones gain less from that than from
 * having their skew taken out. Counts, and cells whose bounds move, have no other coordinates. */
static int role_of_node(const draft *d, int node, int coordinates, int options) {
    const b2c_graph *graph = &d->planner->model->graph;
    const b2c_statement *statement = b2c_statement_of(graph, node);
    const int cell = b2c_cells_of(graph, node, 0).start;
    if (statement->distribution->is_discrete) return B2C_NON_CENTRED_CELL;
    if (statement->flags & B2C_FOLLOWS_BOUNDS)
        return graph->role[node] & B2C_HAS_MOVING_BOUNDS ? B2C_FOLLOWING_CELL : B2C_PLAIN_CELL;
    if (!(options & B2C_NON_CENTRES) || !statement->placement.run || d->planner->blanket.column[node] != B2C_INDIRECT ||
        graph->low[cell] != statement->low || graph->high[cell] != statement->high)
        return B2C_PLAIN_CELL;
    if (statement->references->moving) return is_whole_vector(d, node, coordinates) ? B2C_VECTOR_CELL : B2C_PLAIN_CELL;
    return graph->low[cell] == -INFINITY || d->coordinates.count > B2C_FEW_COORDINATES ? B2C_NON_CENTRED_CELL
                                                                                       : B2C_PLAIN_CELL;
}

static void sort_nodes(draft *d, int options) {
    const b2c_model *model = d->planner->model;
    const b2c_graph *graph = &model->graph;
    const b2c_blanket *blanket = &d->planner->blanket;
    b2c_arena *scratch = d->planner->builder.scratch;
    const unsigned char *is_taken = options & B2C_MARGINALISES ? model->marginal->is_taken : NULL;
    d->role_of = B2C_NEW(scratch, unsigned char, graph->statement_of.count);
    int *coordinates = B2C_NEW(scratch, int, graph->statement_of.count);
    for (int j = 0; j < d->coordinates.count; j++) {
        const int own = b2c_prior_of(graph, d->coordinates.at[j].cell);
        d->role_of[own] =
            (unsigned char)(is_taken && is_taken[own] ? B2C_PLAIN_CELL
                                                      : role_of_node(d, own, ++coordinates[own], options));
        if (b2c_is_discrete(graph, d->coordinates.at[j].cell)) d->plan.options |= B2C_RELAXES_COUNTS;
    }
    b2c_release(scratch, coordinates);
    const b2c_ints *lists[] = {&blanket->stored, &blanket->factors};
    for (int list = 0; list < 2; list++)
        for (const int *node = lists[list]->at; node != lists[list]->at + lists[list]->count; node++) {
            const int role = d->role_of[*node];
            if (is_taken && is_taken[*node])
                d->plan.options |= B2C_MARGINALISES, d->plan.covers |= B2C_MARGINALISED_SITES;
            else
                B2C_PUSH(scratch, *(!list || role > B2C_PLAIN_CELL ? &d->computed : &d->factors)) = *node;
            if (role > B2C_PLAIN_CELL) B2C_PUSH(scratch, d->non_centred) = *node;
            if (role == B2C_NON_CENTRED_CELL || role == B2C_VECTOR_CELL) d->plan.options |= B2C_NON_CENTRES;
        }
    if (d->plan.covers & B2C_KINKED_SITE) d->plan.options |= B2C_CROSSES_KINKS;
}

static void plan_filter(draft *d) {
    b2c_arena *scratch = d->planner->builder.scratch;
    b2c_ints cells = {0};
    for (int k = 0; k < d->non_centred.count; k++)
        if (d->role_of[d->non_centred.at[k]] == B2C_VECTOR_CELL) return;
    for (int j = 0; j < d->coordinates.count; j++) B2C_PUSH(scratch, cells) = d->coordinates.at[j].cell;
    if ((d->plan.filter = b2c_plan_filter(d->planner, &cells, d->role_of, &d->computed, &d->early)))
        d->plan.options |= B2C_FILTERS;
}

/* The gradient steps only steer, so the whole density is deferred. */
static void lay_out_relaxed(draft *d) {
    b2c_builder *builder = &d->planner->builder;
    b2c_ints by_counts = {0}, others = {0};
    b2c_add_relaxed_forward(builder, &d->plan.forward, &d->plan.backward, &d->plan.rounding, &d->computed);
    for (const int *node = d->factors.at; node != d->factors.at + d->factors.count; node++)
        B2C_PUSH(builder->scratch,
                 *(b2c_statement_of(builder->graph, *node)->relaxed_gradient.run ? &by_counts : &others)) = *node;
    b2c_add_factors(builder, &d->plan.gradient, &by_counts, B2C_KERNEL(relaxed_gradient), 1);
    b2c_add_factors(builder, &d->plan.gradient, &others, B2C_KERNEL(gradient), 1);
}

/* The routines' work is not in their kernels' counts. */
static void list_vectors(draft *d) {
    b2c_model *model = d->planner->model;
    for (const int *node = d->non_centred.at; node != d->non_centred.at + d->non_centred.count; node++) {
        if (d->role_of[*node] != B2C_VECTOR_CELL) continue;
        const int n = b2c_cells_of(&model->graph, B2C_PUSH(&model->arena, d->plan.vectors) = *node, 0).count;
        d->plan.vector_cells += n, d->plan.block_size += b2c_block_size(n);
        d->plan.gradient_work += 100 + n * n * (20 + 0.5 * n);
    }
}

static void lay_out_steps(draft *d) {
    b2c_builder *builder = &d->planner->builder;
    b2c_target_plan *plan = &d->plan;
    const b2c_marginal_plan *marginal = plan->options & B2C_MARGINALISES ? d->planner->model->marginal : NULL;
    b2c_ints deferring = {0}, adjoints = {0};
    const int is_relaxed = plan->options & B2C_RELAXES_COUNTS;
    if (is_relaxed) {
        lay_out_relaxed(d);
    } else {
        b2c_add_forward(builder, &plan->forward, &plan->backward, plan->filter ? &d->early : &d->computed);
        b2c_add_factors(builder, &plan->gradient, &d->factors, B2C_KERNEL(gradient), 1);
    }
    b2c_add_factors(builder, &plan->log_kernel, &d->factors, B2C_KERNEL(log_kernel), 1);
    for (int k = 0; k < d->factors.count; k++)
        if (is_relaxed || b2c_statement_of(builder->graph, d->factors.at[k])->flags & B2C_DEFERS_DENSITY)
            B2C_PUSH(builder->scratch, deferring) = d->factors.at[k];
    b2c_add_factors(builder, &plan->deferred, &deferring, B2C_KERNEL(log_kernel), 1);
    b2c_add_factors(builder, &plan->deferred, &d->non_centred, B2C_KERNEL(placed_density), 0);
    b2c_add_factors(builder, &plan->log_kernel, &d->non_centred, B2C_KERNEL(placed_density), 0);
    b2c_add_factors(builder, &plan->standardise, &d->non_centred, B2C_KERNEL(standardise), 0);
    b2c_push_targets(builder->graph, builder->scratch, &d->computed, &adjoints);
    for (int j = 0; j < plan->size; j++) B2C_PUSH(builder->scratch, adjoints) = d->coordinates.at[j].cell;
    for (int k = 0; k < d->mirrored.count; k++) B2C_PUSH(builder->scratch, adjoints) = d->mirrored.at[k];
    plan->gradient_work = plan->gradient.work + plan->backward.work + (plan->filter ? plan->filter->backward_work : 0);
    list_vectors(d);
    if (marginal) {
        b2c_append_steps(builder, &plan->log_kernel, &marginal->pinned);
        b2c_append_steps(builder, &plan->deferred, &marginal->pinned_deferred);
        for (int k = 0; k < marginal->copied_cells.count; k++)
            B2C_PUSH(builder->scratch, adjoints) = marginal->copied_cells.at[k];
        plan->gradient_work += marginal->gradient_work;
    }
    plan->adjoints = b2c_stretches_of(builder, &adjoints);
    plan->density_work = 60 + 2.0 * plan->size + plan->forward.work + (plan->filter ? plan->filter->forward_work : 0);
}

static void number_slots(draft *d) {
    b2c_model *model = d->planner->model;
    b2c_target_plan *plan = &d->plan;
    plan->slot_count = plan->size + d->mirrored.count;
    int *slots = B2C_NEW(d->planner->builder.scratch, int, plan->slot_count);
    int *slot_of = b2c_filled(d->planner->builder.scratch, (size_t)model->plane_size, -1);
    plan->cell = B2C_NEW(&model->arena, int, plan->slot_count);
    plan->role_of = B2C_NEW(&model->arena, unsigned char, model->plane_size);
    for (int j = 0; j < plan->slot_count; j++) {
        const int cell = slots[j] = plan->cell[j] =
            j < plan->size ? d->coordinates.at[j].cell : d->mirrored.at[j - plan->size];
        plan->role_of[cell] = d->role_of[b2c_prior_of(&model->graph, cell)];
        if (b2c_is_discrete(&model->graph, cell)) B2C_PUSH(&model->arena, plan->counts) = j;
        if (plan->role_of[cell] > B2C_PLAIN_CELL)
            slots[B2C_PUSH(&model->arena, plan->non_centred) = j] += model->plane_size;
        else
            slot_of[cell] = j;
    }
    plan->slots = b2c_rows_of_cells(&model->arena, slots, plan->slot_count);
    plan->transforms = B2C_NEW(&model->arena, const void *, B2C_TRANSFORM_COUNT);
    for (int t = 0; t < B2C_TRANSFORM_COUNT; t++)
        plan->transforms[t] = b2c_transforms[t]->plan(d->planner, plan, slot_of);
    b2c_release(d->planner->builder.scratch, slot_of);
}

static const b2c_target_plan *existing(const b2c_model *model, int options) {
    for (int t = 0; t < model->targets.count; t++)
        if (model->targets.at[t]->options == options) return model->targets.at[t];
    return NULL;
}

static const b2c_target_plan *plan_target(draft *d, int options) {
    b2c_planner *planner = d->planner;
    b2c_model *model = planner->model;
    b2c_target_plan *plan = &d->plan;
    if (!model->marginal) options &= ~B2C_MARGINALISES;
    int has_counts = 0, classes = 0;
    for (const b2c_site *site = model->sites.at; site != model->sites.at + model->sites.count; site++)
        has_counts |= site->is_count, classes |= site->kind.site_class;
    if (!(classes & B2C_KINKED_SITE)) options &= ~B2C_CROSSES_KINKS;
    if (options & B2C_RELAXES_COUNTS && !has_counts) return NULL;
    if (existing(model, options)) return existing(model, options);
    list_coordinates(d,
                     B2C_SMOOTH_SITE | (options & B2C_CROSSES_KINKS ? B2C_KINKED_SITE : 0) |
                         (options & B2C_MARGINALISES ? 0 : B2C_COLLAPSED_SITE),
                     options & B2C_RELAXES_COUNTS);
    if (!(plan->size = d->coordinates.count)) return NULL;
    sort_nodes(d, options);
    if (options & ~plan->options & B2C_RELAXES_COUNTS) return NULL;
    if (options & B2C_FILTERS) plan_filter(d);
    if (options & ~plan->options & B2C_FILTERS) return NULL;
    plan->options |= options & (B2C_BY_GROUPS | B2C_AS_FIELD);
    if (existing(model, plan->options)) return existing(model, plan->options);
    lay_out_steps(d);
    b2c_release(planner->builder.scratch, d->factors.at), d->factors = (b2c_ints){0};
    const double marginal_work = plan->options & B2C_MARGINALISES ? model->marginal->work : 0;
    const double work = plan->density_work + plan->gradient_work + marginal_work;
    b2c_arrange_coordinates(planner, plan, d->coordinates.at, work);
    number_slots(d);
    if (options & B2C_BY_GROUPS && !b2c_plan_partition(planner, plan)) return NULL;
    plan->gradient_work += plan->density_work;
    plan->whole_work = plan->gradient_work + marginal_work;
    if (!(options & (B2C_FILTERS | B2C_BY_GROUPS | B2C_AS_FIELD))) b2c_plan_quick_part(planner, plan, &d->computed);
    plan->density_work += plan->log_kernel.work;
    b2c_target_plan *kept = B2C_NEW(&model->arena, b2c_target_plan, 1);
    *kept = *plan;
    return B2C_PUSH(&model->arena, model->targets) = kept;
}

const b2c_target_plan *b2c_plan_target(b2c_planner *planner, int options) {
    draft d = {.planner = planner, .plan.number = planner->model->targets.count};
    const b2c_target_plan *plan = plan_target(&d, options);
    void *const lists[] = {d.coordinates.at, d.computed.at, d.factors.at, d.non_centred.at, d.early.at, d.role_of};
    for (size_t k = 0; k < sizeof lists / sizeof *lists; k++) b2c_release(planner->builder.scratch, lists[k]);
    return plan;
}

/* Lay out the block of continuous cells: its coordinates, and the steps that give its density and gradient. */
#include <stdlib.h>

#include "plan/b2c_plan.h"

enum {
    ALWAYS_DENSE = 32, /* a block this small gets a dense metric throughout */
    MOST_DENSE = 128,
    PIVOTAL_FAN_OUT = 10
};

typedef struct {
    int cell, fan_out, peers; /* peers: how many rows its statement has */
} coordinate;

static int by_cell(const void *first, const void *second) {
    const coordinate *a = first, *b = second;
    return (a->cell > b->cell) - (a->cell < b->cell);
}

static int by_fan_out(const void *first, const void *second) {
    const coordinate *a = first, *b = second;
    return a->fan_out != b->fan_out ? (a->fan_out < b->fan_out) - (a->fan_out > b->fan_out) : by_cell(a, b);
}

/* A dense metric is for the cells that many rows share, and for as many more as cost little beside the gradient. */
static int put_shared_first(coordinate *coordinates, int size, double gradient_work) {
    const double affordable = fmin(MOST_DENSE, fmax(ALWAYS_DENSE, sqrt(0.7 * gradient_work)));
    int shared = size;
    for (int j = 0; j < size; j++) /* a long vector is not shared, even if its mean makes it reach every row */
        if (coordinates[j].peers > affordable) coordinates[j].fan_out = 1;
    qsort(coordinates, (size_t)size, sizeof *coordinates, by_fan_out);
    if (size > affordable) {
        const int typical = coordinates[(size + (int)affordable) / 2].fan_out;
        for (shared = 0; shared < (int)affordable && coordinates[shared].fan_out > 3 * typical;) shared++;
    }
    qsort(coordinates, (size_t)shared, sizeof *coordinates, by_cell);
    qsort(coordinates + shared, (size_t)(size - shared), sizeof *coordinates, by_cell);
    return shared;
}

static void number_coordinates(b2c_planner *planner, const coordinate *coordinates, const unsigned char *is_free) {
    b2c_model *model = planner->model;
    b2c_block_plan *block = &model->block;
    b2c_arena *scratch = planner->builder.scratch;
    b2c_bounded *bounded = &block->bounded;
    b2c_ints with_bounds = {0};
    int *slots = B2C_NEW(scratch, int, block->size), *coordinate_of = B2C_NEW(scratch, int, model->plane_size);
    double **columns[] = {&bounded->origin, &bounded->span, &bounded->has_two};
    for (int k = 0; k < 3; k++) *columns[k] = B2C_NEW(&model->arena, double, block->size);
    block->cell = B2C_NEW(&model->arena, int, block->size);
    for (int j = 0; j < block->size; j++) {
        const int cell = slots[j] = block->cell[j] = coordinates[j].cell;
        const double low = model->graph.low[cell], high = model->graph.high[cell];
        const int node = model->graph.space[B2C_RANDOM].stochastic[cell], k = with_bounds.count;
        coordinate_of[cell] = j;
        if (is_free[node]) {
            slots[j] += model->plane_size;
            B2C_PUSH(&model->arena, block->non_centred) = j;
        } else if ((isfinite(low) || isfinite(high)) &&
                   !b2c_statement_of(&model->graph, node)->distribution->constraint) {
            B2C_PUSH(scratch, with_bounds) = j;
            bounded->has_two[k] = isfinite(high - low);
            bounded->origin[k] = isfinite(low) ? low : high;
            bounded->span[k] = bounded->has_two[k] ? high - low : isfinite(low) ? 1 : -1;
        }
    }
    for (const b2c_site *site = model->sites.at; site != model->sites.at + model->sites.count; site++) {
        if (!site->kind.is_in_block || site->kind.constraint != B2C_SIMPLEX) continue;
        B2C_PUSH(&model->arena, block->simplices) = site->kind.size;
        for (int k = 0; k < site->kind.size; k++)
            B2C_PUSH(&model->arena, block->simplices) = coordinate_of[b2c_cells_of_site(model, site)[k]];
    }
    bounded->coordinates = b2c_rows_of_cells(&model->arena, with_bounds.at, with_bounds.count);
    block->slots = b2c_rows_of_cells(&model->arena, slots, block->size);
}

static void find_pivots(b2c_model *model) {
    b2c_block_plan *block = &model->block;
    if (block->forest.cells.count || block->non_centred.count) return;
    for (int j = 0; j < block->size; j++)
        if (model->graph.low[block->cell[j]] == -INFINITY && model->graph.high[block->cell[j]] == INFINITY)
            B2C_PUSH(&model->arena, block->carried) = j;
    for (const b2c_site *site = model->sites.at; site != model->sites.at + model->sites.count; site++)
        if (site->kind.method == B2C_ENUMERATION && site->fan_out >= PIVOTAL_FAN_OUT && !site->is_forced &&
            !site->is_cut)
            B2C_PUSH(&model->arena, block->pivots) = *b2c_cells_of_site(model, site);
    if (!block->carried.count || block->carried.count > B2C_MOST_CARRIED || block->pivots.count > B2C_MOST_CARRIED ||
        model->graph.has_moving_bounds)
        block->pivots.count = 0;
    block->carry_work = (2 * block->carried.count + 8) * block->gradient_work;
}

void b2c_plan_block(b2c_planner *planner) {
    b2c_model *model = planner->model;
    b2c_block_plan *block = &model->block;
    b2c_builder *builder = &planner->builder;
    b2c_arena *scratch = builder->scratch;
    const b2c_graph *graph = &model->graph;
    const int node_count = graph->statement_of.count;
    B2C_LIST(coordinate) coordinates = {0};
    unsigned char *is_reached = B2C_NEW(scratch, unsigned char, node_count),
                  *is_taken = B2C_NEW(scratch, unsigned char, node_count);
    unsigned char *is_free = B2C_NEW(scratch, unsigned char, node_count);
    const b2c_blanket *blanket = &planner->blanket;
    b2c_ints cells = {0};
    for (const b2c_site *site = model->sites.at; site != model->sites.at + model->sites.count; site++)
        for (int k = 0; site->kind.is_in_block && k < site->kind.size; k++) {
            const int cell = B2C_PUSH(scratch, cells) = b2c_cells_of_site(model, site)[k];
            B2C_PUSH(scratch, coordinates) =
                (coordinate){cell, site->fan_out, graph->table[site->kind.statement].row_count};
        }
    if (!(block->size = coordinates.count)) return;
    b2c_find_blanket(&planner->blanket, cells.at, cells.count);
    for (int k = 0; k < blanket->stored.count; k++) is_reached[blanket->stored.at[k]] = 1;
    for (int k = 0; k < blanket->factors.count; k++) is_reached[blanket->factors.at[k]] = 1;
    /* A cell is non-centred if both it and one of its parents are in the block. A few bounded ones gain less from that
     * than it would cost the independence sampler. */
    for (int k = 0; k < cells.count; k++) {
        const int own = graph->space[B2C_RANDOM].stochastic[cells.at[k]];
        is_free[own] = blanket->column[own] == B2C_INDIRECT &&
                       (graph->low[cells.at[k]] == -INFINITY || cells.count > B2C_MOST_JUMPING);
    }
    b2c_plan_forest(planner, is_reached, is_taken);

    b2c_ints computed = {0}, factors = {0}, free_nodes = {0}, adjoints = {0};
    for (int node = 0; node < node_count; node++) {
        is_free[node] =
            is_free[node] && !model->is_plain && !is_taken[node] && b2c_statement_of(graph, node)->place_free.run;
        if (is_free[node]) B2C_PUSH(scratch, free_nodes) = node;
        if (is_free[node] || (is_reached[node] && graph->role[node] & B2C_IS_COMPUTED))
            B2C_PUSH(scratch, computed) = node;
        else if (is_reached[node] && !is_taken[node])
            B2C_PUSH(scratch, factors) = node;
    }
    b2c_add_forward(builder, &block->forward, &block->backward, &computed);
    b2c_add_factors(builder, &block->gradient, &factors, B2C_KERNEL(gradient), 1);
    b2c_add_factors(builder, &block->energy, &factors, B2C_KERNEL(energy), 1);
    b2c_ints deferring = {0};
    for (int k = 0; k < factors.count; k++)
        if (b2c_statement_of(graph, factors.at[k])->flags & B2C_DEFERS_DENSITY)
            B2C_PUSH(scratch, deferring) = factors.at[k];
    b2c_add_factors(builder, &block->deferred, &deferring, B2C_KERNEL(energy), 1);
    b2c_add_factors(builder, &block->deferred, &free_nodes, B2C_KERNEL(jacobian), 0);
    b2c_add_factors(builder, &block->release, &free_nodes, B2C_KERNEL(release), 0);
    b2c_push_targets(graph, scratch, &computed, &adjoints);
    for (int j = 0; j < block->size; j++) B2C_PUSH(scratch, adjoints) = coordinates.at[j].cell;
    block->adjoints = b2c_stretches_of(builder, &adjoints);

    const double placing =
        60 + 2.0 * block->size + block->forward.work + block->forest.density.work + block->forest.work;
    block->gradient_work =
        placing + block->gradient.work + block->backward.work + block->forest.gradient.work + block->forest.work;
    block->energy_work = free_nodes.count ? block->gradient_work + block->deferred.work : placing + block->energy.work;
    block->shared_count = put_shared_first(coordinates.at, block->size, block->gradient_work);
    number_coordinates(planner, coordinates.at, is_free);
    const double bounding = (block->bounded.coordinates.count ? 150 : 0) + 12.0 * block->bounded.coordinates.count +
                            30.0 * block->simplices.count;
    block->gradient_work += bounding;
    block->energy_work += bounding;
    find_pivots(model);
}

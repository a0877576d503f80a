/* Which cells make up the field, and which of them share a row. */
#include <string.h>

#include "target/field/b2c_field.h"

enum {
    FEW_PEERS = 8, /* of a hyperparameter's statement */
    FEWEST_CELLS = 8,
    WIDEST_ROW = 64,     /* in cells of the field, besides those that are in most rows */
    MOST_DENSE = 128,    /* of those */
    MANY_ROWS = 200,     /* from which a cell may be taken to be in all of them */
    PAIRS_PER_NODE = 64, /* on average */
    MOST_NODES = 4000000
};
static const double MOST_GRADIENTS = 300; /* that a factor may cost */

typedef struct {
    b2c_planner *planner;
    b2c_arena *scratch;
    b2c_ints cells, dense; /* by vertex; and the vertices that are taken to neighbour all */
    b2c_run *set_of;       /* by cell: the other vertices that it is computed from, in `sets` */
    b2c_ints sets, row;
    int *seen, visit; /* by vertex */
    b2c_ints from, to;
    int latent_count; /* of the cells, less bounded ones with fixed priors, which are nothing like normal */
} finder;

static int is_bounded(const b2c_model *model, const b2c_site *site) {
    const int cell = *b2c_cells_of_site(model, site);
    return isfinite(model->graph.low[cell]) || isfinite(model->graph.high[cell]);
}

/* A spread, a correlation or the like: one of a few, which is bounded or enters the prior of others as a mean does not. */
static int is_hyperparameter(const b2c_model *model, const b2c_site *site, const unsigned char *has_smooth_sites) {
    const b2c_table *table = &model->graph.table[site->kind.statement];
    int is_scale = is_bounded(model, site);
    for (const b2c_term *term = table->statement->terms; term != table->statement->terms + table->statement->term_count;
         term++)
        is_scale |= term->statement != site->kind.statement && has_smooth_sites[term->statement] &&
                    term->shape != B2C_QUADRATIC;
    return site->kind.constraint || (table->row_count <= FEW_PEERS && is_scale);
}

/* Returns the number of hyperparameters. */
static int list_cells(finder *find) {
    const b2c_model *model = find->planner->model;
    const b2c_site *const end = model->sites.at + model->sites.count;
    unsigned char *has_smooth_sites = B2C_NEW(find->scratch, unsigned char, model->graph.program->statement_count);
    int others = 0, most_factors = MANY_ROWS;
    for (const b2c_site *site = model->sites.at; site != end; site++) {
        has_smooth_sites[site->kind.statement] |= site->kind.site_class == B2C_SMOOTH_SITE;
        if (site->factor_count > most_factors) most_factors = site->factor_count;
    }
    for (const b2c_site *site = model->sites.at; site != end; site++) {
        if (!(site->kind.site_class & (B2C_SMOOTH_SITE | B2C_COLLAPSED_SITE))) continue;
        const int is_hyper = is_hyperparameter(model, site, has_smooth_sites);
        others += is_hyper;
        const int is_plain = site->kind.is_top_level && is_bounded(model, site);
        find->latent_count += is_hyper || is_plain ? 0 : site->kind.size;
        for (int k = 0; !is_hyper && k < site->kind.size; k++) {
            const int cell = B2C_PUSH(find->scratch, find->cells) = b2c_cells_of_site(model, site)[k];
            if (site->factor_count > MANY_ROWS && 4 * site->factor_count > most_factors) {
                B2C_PUSH(find->scratch, find->dense) = find->cells.count - 1;
            } else {
                find->set_of[cell] = (b2c_run){find->sets.count, 1, 1};
                B2C_PUSH(find->scratch, find->sets) = find->cells.count - 1;
            }
        }
    }
    return others;
}

/* Into `row`. Returns 0 if they are too many. */
static int gather(finder *find, int node, int first_column) {
    const b2c_graph *graph = &find->planner->model->graph;
    find->row.count = 0, find->visit++;
    for (int column = first_column; column < b2c_statement_of(graph, node)->column_count; column++) {
        const b2c_cells cells = b2c_cells_of(graph, node, column);
        if (!b2c_is_random(graph, cells.reference) || (column && !(cells.reference->flags & B2C_LIVE))) continue;
        for (int k = 0; k < cells.count && find->row.count <= WIDEST_ROW; k++) {
            const b2c_run set = find->set_of[b2c_cell_at(&cells, k)];
            for (const int *vertex = find->sets.at + set.start; vertex < find->sets.at + set.start + set.length;
                 vertex++)
                if (find->seen[*vertex] != find->visit)
                    find->seen[B2C_PUSH(find->scratch, find->row) = *vertex] = find->visit;
        }
    }
    return find->row.count <= WIDEST_ROW;
}

static void link(finder *find, int a, int b) {
    B2C_PUSH(find->scratch, find->from) = a, B2C_PUSH(find->scratch, find->to) = b;
}

/* Returns 0 if there are too many. */
static int list_pairs(finder *find) {
    const b2c_graph *graph = &find->planner->model->graph;
    b2c_blanket *blanket = &find->planner->blanket;
    b2c_find_blanket(blanket, find->cells.at, find->cells.count);
    b2c_put_in_order(graph, find->scratch, &blanket->stored);
    for (const int *node = blanket->stored.at; node != blanket->stored.at + blanket->stored.count; node++) {
        const b2c_cells own = b2c_cells_of(graph, *node, 0);
        if (!gather(find, *node, 1)) return 0;
        for (int k = 0; k < own.count; k++)
            find->set_of[b2c_cell_at(&own, k)] = (b2c_run){find->sets.count, find->row.count, 1};
        for (int k = 0; k < find->row.count; k++) B2C_PUSH(find->scratch, find->sets) = find->row.at[k];
    }
    for (const int *node = blanket->factors.at; node != blanket->factors.at + blanket->factors.count; node++) {
        if (!gather(find, *node, 0) ||
            find->from.count > PAIRS_PER_NODE * fmin(graph->statement_of.count + 1e4, MOST_NODES / 8))
            return 0;
        for (int a = 0; a < find->row.count; a++)
            for (int b = 0; b < a; b++) link(find, find->row.at[a], find->row.at[b]);
    }
    return 1;
}

static b2c_lists list_neighbours(finder *find) {
    const int size = find->cells.count;
    for (int k = 0; k < find->dense.count; k++)
        for (int vertex = 0; vertex < size; vertex++)
            if (vertex != find->dense.at[k]) link(find, vertex, find->dense.at[k]);
    const b2c_lists all = {B2C_NEW(find->scratch, int, size + 2),
                           B2C_NEW(find->scratch, int, 2 * (size_t)find->from.count)};
    const int *from = find->from.at, *to = find->to.at;
    for (int k = 0; k < find->from.count; k++) all.start[from[k] + 2]++, all.start[to[k] + 2]++;
    for (int vertex = 0; vertex < size; vertex++) all.start[vertex + 2] += all.start[vertex + 1];
    for (int k = 0; k < find->from.count; k++)
        all.items[all.start[from[k] + 1]++] = to[k], all.items[all.start[to[k] + 1]++] = from[k];
    for (int vertex = 0, next = 0, kept = 0; vertex < size; all.start[++vertex] = kept)
        for (find->visit++; next < all.start[vertex + 1]; next++)
            if (find->seen[all.items[next]] != find->visit)
                find->seen[all.items[kept++] = all.items[next]] = find->visit;
    b2c_release(find->scratch, find->from.at), b2c_release(find->scratch, find->to.at);
    return all;
}

/* The target's other coordinates are the hyperparameters. Returns 0 if they are too many. */
static int find_coordinates(const finder *find, b2c_field_plan *plan) {
    int *vertex_of = b2c_filled(find->scratch, (size_t)find->planner->model->plane_size, -1);
    plan->size = find->cells.count;
    plan->coordinate = B2C_NEW(find->planner->builder.arena, int, plan->size);
    if (plan->target->size - plan->size > B2C_MOST_HYPERPARAMETERS) return 0;
    for (int vertex = 0; vertex < plan->size; vertex++) vertex_of[find->cells.at[vertex]] = vertex;
    for (int j = 0; j < plan->target->size; j++) {
        const int vertex = vertex_of[plan->target->cell[j]];
        *(vertex < 0 ? &plan->hypers[plan->hyper_count++] : &plan->coordinate[vertex]) = j;
    }
    return 1;
}

const char *b2c_plan_field(b2c_planner *planner, b2c_field_plan *plan) {
    static const char too_many[] = "there are too many hyperparameters",
                      too_dense[] = "its precision would be too dense";
    const b2c_graph *graph = &planner->model->graph;
    finder find = {.planner = planner, .scratch = planner->builder.scratch};
    if (graph->statement_of.count > MOST_NODES) return "the model is too large";
    find.set_of = B2C_NEW(find.scratch, b2c_run, graph->space[B2C_RANDOM].size);
    if (list_cells(&find) > B2C_MOST_HYPERPARAMETERS) return too_many;
    if (fmin(find.latent_count, find.cells.count - find.dense.count) < FEWEST_CELLS)
        return "there are few effects or states";
    find.seen = B2C_NEW(find.scratch, int, find.cells.count);
    if (find.dense.count > MOST_DENSE || !list_pairs(&find)) return too_dense;
    if (!find.from.count) return "no two effects or states share a row";
    plan->target = b2c_plan_target(planner, B2C_AS_FIELD);
    if (!find_coordinates(&find, plan)) return too_many;
    return b2c_plan_factor(plan, planner->builder.arena, find.scratch, list_neighbours(&find),
                           MOST_GRADIENTS * plan->target->whole_work)
               ? NULL
               : too_dense;
}

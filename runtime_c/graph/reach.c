#include "graph/b2c_reach.h"

b2c_reach b2c_new_reach(const b2c_graph *graph, b2c_pool *pool) {
    const int count = graph->statement_of.count;
    return (b2c_reach){.graph = graph,
                       .pool = pool,
                       .column = B2C_NEW(pool, int, count),
                       .seen = B2C_NEW(pool, int, count),
                       .followed = B2C_NEW(pool, int, graph->readers.count)};
}

void b2c_find_ancestors(b2c_reach *reach, int node, int flags) {
    const b2c_graph *graph = reach->graph;
    reach->visit++;
    reach->ancestors.count = reach->stack.count = 0;
    B2C_PUSH(reach->pool, reach->stack) = node;
    while (reach->stack.count) {
        const int child = reach->stack.at[--reach->stack.count];
        for (int column = 1; column < b2c_statement_of(graph, child)->column_count; column++) {
            const b2c_cells cells = b2c_cells_of(graph, child, column);
            for (int k = 0; cells.reference->flags & flags && b2c_is_random(graph, cells.reference) && k < cells.count;
                 k++) {
                const int cell = b2c_cell_at(&cells, k), parent = b2c_producer(graph, cell);
                if (parent < 0 || parent == node) continue;
                if (graph->role[parent] & B2C_IS_UNKNOWN)
                    B2C_PUSH(reach->pool, reach->ancestors) = cell;
                else if (reach->seen[parent] != reach->visit)
                    B2C_PUSH(reach->pool, reach->stack) = parent;
                reach->seen[parent] = reach->visit;
            }
        }
    }
}

static void reach_node(b2c_reach *reach, int node, int column, int is_direct, int is_beyond_cut) {
    const b2c_statement *statement = b2c_statement_of(reach->graph, node);
    const int role = reach->graph->role[node], flags = statement->references[column].flags;
    const int is_new = reach->seen[node] != reach->visit;
    if (!(role & B2C_IS_NEEDED)) return;
    if (column && flags & B2C_CENSORING && role & B2C_IS_UNKNOWN && !(flags & B2C_BOUNDING)) {
        reach->is_cut = 1;
        B2C_PUSH(reach->pool, reach->silent) = node;
    }
    if ((column && !(flags & B2C_LIVE)) || (is_beyond_cut && !(role & B2C_IS_COMPUTED))) return;
    reach->seen[node] = reach->visit;
    if (is_beyond_cut || statement->flags & B2C_CUT) {
        reach->is_cut = 1;
        if (is_new) B2C_PUSH(reach->pool, reach->beyond_cut) = node;
        return;
    }
    reach->common_flags &= flags;
    reach->any_flags |= flags | (role & B2C_IS_COMPUTED && statement->distribution ? B2C_ROUGH : 0);
    reach->column[node] = is_direct && (is_new || reach->column[node] == column) ? column : B2C_INDIRECT;
    if (is_new) B2C_PUSH(reach->pool, *(role & B2C_IS_COMPUTED ? &reach->stored : &reach->factors)) = node;
}

/* The cells of a slice share their readers, who need one direct visit and one indirect at most. */
static void follow(b2c_reach *reach, int cell, int is_direct, int is_beyond_cut) {
    const b2c_graph *graph = reach->graph;
    const int mark = is_direct ? reach->visit : -reach->visit;
    for (int e = graph->first_edge[cell]; e < graph->first_edge[cell + 1]; e++) {
        const b2c_readers *readers = &graph->readers.at[graph->edges[e]];
        if (reach->followed[graph->edges[e]] == mark) continue;
        reach->followed[graph->edges[e]] = mark;
        for (int k = 0; k < readers->count; k++)
            reach_node(reach, readers->node + k, readers->column, is_direct, is_beyond_cut);
    }
}

/* The list grows as it is followed. */
static void follow_all(b2c_reach *reach, const b2c_ints *nodes, int is_beyond_cut) {
    for (int n = 0; n < nodes->count; n++) {
        const b2c_cells cells = b2c_cells_of(reach->graph, nodes->at[n], 0);
        for (int k = 0; k < cells.count; k++) follow(reach, b2c_cell_at(&cells, k), 0, is_beyond_cut);
    }
}

/* Of two stochastic nodes that are each other's parent, neither adds a term to the other. */
static void silence_mutual_parents(b2c_reach *reach, int own) {
    int kept = 0;
    b2c_find_ancestors(reach, own, B2C_LIVE | B2C_CENSORING);
    for (int k = 0; k < reach->factors.count; k++) {
        const int node = reach->factors.at[k];
        if (node != own && reach->seen[node] == reach->visit) {
            reach->is_cut = 1;
            B2C_PUSH(reach->pool, reach->silent) = node;
        } else {
            reach->factors.at[kept++] = node;
        }
    }
    reach->factors.count = kept;
}

void b2c_find_reach(b2c_reach *reach, const int *cells, int count) {
    const b2c_graph *graph = reach->graph;
    const int own = graph->space[1].stochastic[cells[0]];
    reach->visit++;
    reach->stored.count = reach->beyond_cut.count = reach->factors.count = reach->silent.count = 0;
    reach->common_flags = ~0;
    reach->any_flags = reach->is_cut = 0;
    for (int k = 0; k < count; k++) follow(reach, cells[k], 1, 0);
    follow_all(reach, &reach->stored, 0);
    follow_all(reach, &reach->beyond_cut, 1);
    const int is_one_node = graph->space[1].stochastic[cells[count - 1]] == own;
    if (graph->has_cycle && is_one_node && b2c_statement_of(graph, own)->flags & B2C_CYCLIC)
        silence_mutual_parents(reach, own);
}

/* An order in which the nodes can be computed. The compiler has put the statements in stages, so only the rows of a
 * stage that reads itself are left to sort. */
#include "bind/b2c_graph.h"

/* What a node, or a set of readers, still waits for (-1 once a node is placed), and its depth within its stage. */
typedef struct {
    int *waiting, *level;
} progress;

typedef struct {
    b2c_graph *graph;
    progress nodes, readers;
    b2c_ints ready;
} sorter;

static int stage_of(const b2c_graph *graph, int node) {
    return graph->program->statements[graph->statement_of.at[node]].stage;
}

static void tell_rows(sorter *sort, b2c_readers readers, int level, int change) {
    for (int node = readers.node; node < readers.node + readers.count; node++) {
        if (sort->nodes.waiting[node] < 0) continue;
        if (sort->nodes.level[node] < level) sort->nodes.level[node] = level;
        if (!(sort->nodes.waiting[node] += change)) B2C_PUSH(sort->graph->arena, sort->ready) = node;
    }
}

/* Adds `change` to the wait of the node's readers. The rows of a set hear only when that begins and when it ends. */
static void tell_readers(sorter *sort, int node, int change) {
    const b2c_graph *graph = sort->graph;
    const b2c_cells cells = b2c_cells_of(graph, node, 0);
    const int level = change < 0 ? sort->nodes.level[node] + 1 : 0;
    for (int k = 0; b2c_is_random(graph, cells.reference) && k < cells.count; k++) {
        const int cell = b2c_cell_at(&cells, k);
        for (int e = graph->first_edge[cell]; e < graph->first_edge[cell + 1]; e++) {
            const b2c_readers readers = b2c_readers_at(graph, e);
            const int set = graph->edges[e];
            if (readers.node == node && graph->role[node] & B2C_IS_UNKNOWN) continue;
            if (stage_of(graph, readers.node) != stage_of(graph, node)) continue;
            if (set >= 0 && sort->readers.level[set] < level) sort->readers.level[set] = level;
            if (set < 0 || (sort->readers.waiting[set] += change) == (change > 0))
                tell_rows(sort, readers, set < 0 ? level : sort->readers.level[set], change);
        }
    }
}

static void place_ready(sorter *sort) {
    while (sort->ready.count) {
        const int node = sort->ready.at[--sort->ready.count];
        sort->nodes.waiting[node] = -1;
        tell_readers(sort, node, -1);
    }
}

/* Climb through parents that still wait, until a node comes round again. */
static int node_on_cycle(const sorter *sort, int node) {
    const b2c_graph *graph = sort->graph;
    while (sort->nodes.level[node] >= 0) {
        const int child = node;
        sort->nodes.level[child] = -1;
        for (int column = 1; column < b2c_statement_of(graph, child)->column_count; column++) {
            const b2c_cells cells = b2c_cells_of(graph, child, column);
            for (int k = 0; b2c_is_random(graph, cells.reference) && k < cells.count; k++) {
                const int parent = b2c_producer(graph, b2c_cell_at(&cells, k));
                if (parent >= 0 && sort->nodes.waiting[parent] > 0) node = parent;
            }
        }
    }
    return node;
}

static void sort_by_level(const sorter *sort, int *nodes, int count) {
    int *levels = B2C_NEW(sort->graph->arena, int, count);
    for (int k = 0; k < count; k++) levels[k] = sort->nodes.level[nodes[k]];
    int *order = b2c_order_by_key(sort->graph->arena, levels, count);
    b2c_permute(sort->graph->arena, nodes, order, count);
    b2c_release(sort->graph->arena, order), b2c_release(sort->graph->arena, levels);
}

/* Kahn's algorithm. A cycle is broken at a stochastic node. Returns -1, or a node on a cycle that has none. */
static int sort_stage(sorter *sort, int *nodes, int count) {
    b2c_graph *graph = sort->graph;
    for (int k = 0; k < count; k++) tell_readers(sort, nodes[k], 1);
    for (int k = 0; k < count; k++)
        if (!sort->nodes.waiting[nodes[k]]) B2C_PUSH(graph->arena, sort->ready) = nodes[k];
    place_ready(sort);
    for (const int *node = nodes; node != nodes + count; node++) {
        if (sort->nodes.waiting[*node] < 0 || !(graph->role[*node] & B2C_IS_UNKNOWN)) continue;
        graph->role[*node] |= B2C_IS_ON_CYCLE | B2C_IS_NEEDED;
        graph->has_cycle = 1;
        B2C_PUSH(graph->arena, sort->ready) = *node;
        place_ready(sort);
    }
    for (int k = 0; k < count; k++)
        if (sort->nodes.waiting[nodes[k]] > 0) return node_on_cycle(sort, nodes[k]);
    sort_by_level(sort, nodes, count);
    return -1;
}

static int reads_its_variable(const b2c_statement *statement) {
    int reads = !statement->distribution && statement->references->flags & B2C_LIVE;
    for (int column = 1; column < statement->column_count; column++)
        reads |= statement->references[column].variable == statement->references->variable;
    return reads;
}

/* Put the nodes in order of their stages, and mark the stages in which a node may read another. */
static void order_stages(b2c_graph *graph, int *first, unsigned char *is_recursive) {
    const int count = graph->program->statement_count;
    for (int s = 0; s < count; s++) {
        const b2c_statement *statement = &graph->program->statements[s];
        first[statement->stage + 2] += graph->table[s].row_count;
        is_recursive[statement->stage] |=
            statement->flags & B2C_CYCLIC || graph->table[s].origin || reads_its_variable(graph->table[s].statement);
    }
    for (int stage = 0; stage < count; stage++) first[stage + 2] += first[stage + 1];
    for (int node = 0; node < graph->statement_of.count; node++)
        graph->order[first[stage_of(graph, node) + 1]++] = node;
}

static progress new_progress(b2c_arena *arena, int count) {
    return (progress){B2C_NEW(arena, int, count), B2C_NEW(arena, int, count)};
}

int b2c_order_nodes(b2c_graph *graph) {
    const int count = graph->statement_of.count, stages = graph->program->statement_count;
    b2c_release(graph->arena, graph->order);
    b2c_release(graph->arena, graph->rank);
    graph->order = B2C_NEW(graph->arena, int, count), graph->rank = B2C_NEW(graph->arena, int, count);
    const struct b2c_block *mark = graph->arena->blocks;
    sorter sort = {graph, new_progress(graph->arena, count), new_progress(graph->arena, graph->readers.count), {0}};
    int *first = B2C_NEW(graph->arena, int, stages + 2), on_cycle = -1;
    unsigned char *is_recursive = B2C_NEW(graph->arena, unsigned char, stages);
    order_stages(graph, first, is_recursive);
    for (int stage = 0; stage < stages && on_cycle < 0; stage++)
        if (is_recursive[stage])
            on_cycle = sort_stage(&sort, graph->order + first[stage], first[stage + 1] - first[stage]);
    for (int k = 0; k < count; k++) graph->rank[graph->order[k]] = k;
    b2c_release_since(graph->arena, mark);
    return on_cycle;
}

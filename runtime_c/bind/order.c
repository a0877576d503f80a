/* Who reads each cell, and an order in which the nodes can be computed. */
#include <limits.h>

#include "bind/b2c_graph.h"

static int is_linked(const b2c_graph *graph, const b2c_statement *statement, int node, int column) {
    const int role = graph->role[node], is_live = statement->references[column].flags & B2C_LIVE;
    if (role & B2C_IS_CONSTANT) return 0;
    if (column) return is_live || !(role & B2C_IS_OBSERVED);
    return role & B2C_IS_UNKNOWN || (is_live && !statement->distribution);
}

/* Also counts each cell's edges, into first_edge[cell + 2]. */
static void list_readers(b2c_graph *graph, const b2c_table *table, int column) {
    const b2c_statement *statement = table->statement;
    const int may_read_itself = statement->references[column].variable == statement->references->variable;
    for (int node = table->first_node, end = node + table->row_count, count; node < end; node += count) {
        count = 1;
        if (!is_linked(graph, statement, node, column)) continue;
        while (!may_read_itself && node + count < end && b2c_repeats(graph, node + count, column) &&
               is_linked(graph, statement, node + count, column))
            count++;
        const b2c_cells cells = b2c_cells_of(graph, node, column);
        int can_change = 0;
        for (int k = 0; k < cells.count; k++) {
            const int cell = b2c_cell_at(&cells, k);
            if (b2c_producer(graph, cell) >= 0) graph->first_edge[cell + 2]++, can_change = 1;
        }
        if (can_change) B2C_PUSH(graph->arena, graph->readers) = (b2c_readers){node, count, column};
    }
}

static void link_cells(b2c_graph *graph) {
    const int size = graph->space[B2C_RANDOM].size;
    b2c_release(graph->arena, graph->first_edge);
    b2c_release(graph->arena, graph->edges);
    graph->readers.count = 0;
    int *const first = graph->first_edge = B2C_NEW(graph->arena, int, size + 2);
    for (const b2c_table *table = graph->table; table != graph->table + graph->program->statement_count; table++)
        for (int column = 0; column < table->statement->column_count; column++)
            if (b2c_is_random(graph, &table->statement->references[column])) list_readers(graph, table, column);
    for (int cell = 0; cell < size; cell++) {
        if (first[cell + 2] > INT_MAX - first[cell + 1])
            b2c_fail(graph->arena->on_error, B2C_BAD_INPUT,
                     "error: the model has more than 2^31 links, which is the limit");
        first[cell + 2] += first[cell + 1];
    }
    graph->edges = B2C_NEW(graph->arena, int, first[size + 1]);
    for (int r = 0; r < graph->readers.count; r++) { /* counting up leaves the index right */
        const b2c_cells cells = b2c_cells_of(graph, graph->readers.at[r].node, graph->readers.at[r].column);
        for (int k = 0; k < cells.count; k++)
            if (b2c_producer(graph, b2c_cell_at(&cells, k)) >= 0) graph->edges[first[b2c_cell_at(&cells, k) + 1]++] = r;
    }
}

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

static void tell_rows(sorter *sort, int r, int change) {
    const b2c_readers *readers = &sort->graph->readers.at[r];
    for (int node = readers->node; node < readers->node + readers->count; node++) {
        if (sort->nodes.waiting[node] < 0) continue;
        if (sort->nodes.level[node] < sort->readers.level[r]) sort->nodes.level[node] = sort->readers.level[r];
        if (!(sort->nodes.waiting[node] += change)) B2C_PUSH(sort->graph->arena, sort->ready) = node;
    }
}

/* Adds `change` to the wait of the node's readers, whose rows hear only when that begins and when it ends. */
static void tell_readers(sorter *sort, int node, int change) {
    const b2c_graph *graph = sort->graph;
    const b2c_cells cells = b2c_cells_of(graph, node, 0);
    for (int k = 0; b2c_is_random(graph, cells.reference) && k < cells.count; k++) {
        const int cell = b2c_cell_at(&cells, k);
        for (int e = graph->first_edge[cell]; e < graph->first_edge[cell + 1]; e++) {
            const int r = graph->edges[e], child = graph->readers.at[r].node;
            if (child == node && graph->role[node] & B2C_IS_UNKNOWN) continue;
            if (change < 0 && stage_of(graph, child) == stage_of(graph, node) &&
                sort->readers.level[r] <= sort->nodes.level[node])
                sort->readers.level[r] = sort->nodes.level[node] + 1;
            if ((sort->readers.waiting[r] += change) == (change > 0)) tell_rows(sort, r, change);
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

/* A stable counting sort of the order. */
static void sort_order_by(b2c_graph *graph, const int *key, int largest) {
    const int count = graph->statement_of.count;
    int *next = B2C_NEW(graph->arena, int, largest + 2);
    for (int node = 0; node < count; node++) next[key[node] + 1]++;
    for (int k = 0; k < largest; k++) next[k + 1] += next[k];
    for (int k = 0; k < count; k++) graph->rank[graph->order[k]] = next[key[graph->order[k]]]++;
    for (int node = 0; node < count; node++) graph->order[graph->rank[node]] = node;
    b2c_release(graph->arena, next);
}

static progress new_progress(b2c_arena *arena, int count) {
    return (progress){B2C_NEW(arena, int, count), B2C_NEW(arena, int, count)};
}

/* Kahn's algorithm. A cycle is broken at a stochastic node. */
int b2c_order_nodes(b2c_graph *graph) {
    link_cells(graph);
    const int count = graph->statement_of.count;
    sorter sort = {graph, new_progress(graph->arena, count), new_progress(graph->arena, graph->readers.count), {0}};
    int *stage = B2C_NEW(graph->arena, int, count);
    b2c_release(graph->arena, graph->order);
    b2c_release(graph->arena, graph->rank);
    graph->order = B2C_NEW(graph->arena, int, count), graph->rank = B2C_NEW(graph->arena, int, count);
    for (int node = 0; node < count; node++) graph->order[node] = node, stage[node] = stage_of(graph, node);
    sort_order_by(graph, stage, graph->program->statement_count);
    for (int node = 0; node < count; node++) tell_readers(&sort, node, 1);
    for (int node = 0; node < count; node++)
        if (!sort.nodes.waiting[node]) B2C_PUSH(graph->arena, sort.ready) = node;
    place_ready(&sort);
    for (int k = 0; k < count; k++) {
        const int node = graph->order[k];
        if (sort.nodes.waiting[node] < 0 || !(graph->role[node] & B2C_IS_UNKNOWN)) continue;
        graph->role[node] |= B2C_IS_ON_CYCLE | B2C_IS_NEEDED;
        graph->has_cycle = 1;
        B2C_PUSH(graph->arena, sort.ready) = node;
        place_ready(&sort);
    }
    for (int node = 0; node < count; node++)
        if (sort.nodes.waiting[node] > 0) return node_on_cycle(&sort, node);
    sort_order_by(graph, sort.nodes.level, count);
    sort_order_by(graph, stage, graph->program->statement_count);
    int *scratch[] = {sort.nodes.waiting, sort.nodes.level, sort.readers.waiting,
                      sort.readers.level, sort.ready.at,    stage};
    for (size_t k = 0; k < sizeof scratch / sizeof *scratch; k++) b2c_release(graph->arena, scratch[k]);
    return -1;
}

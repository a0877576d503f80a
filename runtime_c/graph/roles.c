/* What each node is, who reads each cell, and the order in which nodes can be computed. */
#include <limits.h>

#include "graph/b2c_messages.h"

static B2C_NORETURN void refuse_node(const b2c_graph *graph, int node, const char *cause, const char *advice) {
    b2c_message message;
    b2c_text *text = b2c_begin(&message, graph, &b2c_statement_of(graph, node)->place);
    b2c_say_target(text, graph, node);
    b2c_say(text, " %s", cause);
    b2c_show_node(&message, node);
    if (*advice) b2c_say(text, "\n  help: %s", advice);
    b2c_raise(&message, graph->pool->escape, B2C_BAD_INPUT);
}

static const char SELF_REFERENCE[] = "a relation is not an assignment; give each step a name or an index of its own";

static int logical_role(const b2c_graph *graph, int node) {
    const b2c_cells cells = b2c_cells_of(graph, node, 0);
    const int is_constant = !cells.count || cells.space->known[cells.start] == B2C_COMPUTED;
    const int flags = b2c_statement_of(graph, node)->flags;
    for (int k = 0; k < cells.count; k++) {
        const int cell = b2c_cell_at(&cells, k);
        if (cells.space->known[cell] == B2C_GIVEN && flags & B2C_FIELD)
            refuse_node(graph, node, "is given in the data, but this distribution can only be a prior", "");
        if (cells.space->known[cell] == B2C_GIVEN)
            refuse_node(graph, node, "is given in the data, but the model also computes it",
                        "data need a distribution, as in y ~ dnorm(mean, tau); or else take it out of the data");
        if (!is_constant && cells.space->stochastic[cell] >= 0)
            refuse_node(graph, node, "has a distribution, and is also computed here from unknowns",
                        "a node can have both ~ and <- only if the <- side depends on data alone");
    }
    if (is_constant) return B2C_IS_CONSTANT;
    const int is_hidden = b2c_is_hidden(graph, cells.reference->variable);
    if (flags & B2C_AT_BIND) refuse_node(graph, node, "is in the data block, but the data do not fix its value", "");
    if (b2c_is_random(graph, cells.reference)) return B2C_IS_COMPUTED;
    if (!is_hidden) refuse_node(graph, node, "depends on a node that is defined in terms of itself", SELF_REFERENCE);
    return B2C_IS_CONSTANT;
}

static int stochastic_role(b2c_graph *graph, int node) {
    const b2c_distribution *distribution = b2c_statement_of(graph, node)->distribution;
    const b2c_cells cells = b2c_cells_of(graph, node, 0);
    int known = 0;
    if (distribution->is_evidence && !cells.space->known[cells.start])
        cells.space->value[cells.start] = 0, cells.space->known[cells.start] = B2C_COMPUTED;
    for (int k = 0; k < cells.count; k++) known += cells.space->known[b2c_cell_at(&cells, k)] != 0;
    if (!cells.count) return B2C_IS_CONSTANT;
    if (known == cells.count) return B2C_IS_OBSERVED | B2C_IS_NEEDED;
    if (known && distribution->constraint)
        refuse_node(graph, node, "is partly observed, which this distribution cannot be", "");
    if (distribution->is_function) return B2C_IS_COMPUTED;
    const int is_evidence = known || b2c_statement_of(graph, node)->censor.run;
    return B2C_IS_UNKNOWN | (is_evidence || b2c_statement_of(graph, node)->flags & B2C_UNDRAWABLE ? B2C_IS_NEEDED : 0);
}

static void use_tricks(b2c_graph *graph) {
    for (int s = 0; s + 1 < graph->program->statement_count; s++) {
        b2c_table *table = &graph->table[s];
        const b2c_statement *trick = &graph->program->statements[s + 1];
        int applies = trick->flags & B2C_TRICK && table->row_count;
        for (int row = 0; applies && row < table->row_count; row++) {
            const int cell = table->column[0].cell[row];
            applies = graph->space[1].known[cell] && graph->space[1].value[cell] == trick->distribution->trick;
        }
        if (applies) table->statement = trick;
    }
}

/* Counts each cell's readers into first_edge[cell + 2], or with `fills` writes them, which leaves the index right. */
static void scan_edges(b2c_graph *graph, int fills) {
    for (int node = 0; node < graph->statement_of.count; node++) {
        const b2c_statement *statement = b2c_statement_of(graph, node);
        if (graph->role[node] & B2C_IS_CONSTANT) continue;
        for (int column = 0; column < statement->column_count; column++) {
            const b2c_reference *reference = &statement->references[column];
            const int is_own = column == 0 && graph->role[node] & B2C_IS_UNKNOWN;
            const int matters = reference->flags & B2C_LIVE || (column && !(graph->role[node] & B2C_IS_OBSERVED));
            if (!b2c_is_random(graph, reference) || !(is_own || matters) ||
                (!column && !is_own && statement->distribution))
                continue;
            const b2c_cells cells = b2c_cells_of(graph, node, column);
            for (int k = 0; k < cells.count; k++) {
                const int cell = b2c_cell_at(&cells, k);
                if (b2c_producer(graph, cell) < 0) continue;
                if (fills)
                    graph->edges[graph->first_edge[cell + 1]++] = (b2c_edge){node, column};
                else
                    graph->first_edge[cell + 2]++;
            }
        }
    }
}

static void link_cells(b2c_graph *graph) {
    const int size = graph->space[1].size;
    graph->first_edge = B2C_NEW(graph->pool, int, size + 2);
    scan_edges(graph, 0);
    for (int cell = 0; cell < size; cell++) {
        if (graph->first_edge[cell + 2] > INT_MAX - graph->first_edge[cell + 1])
            b2c_fail(graph->pool->escape, B2C_BAD_INPUT,
                     "error: the model has more than 2^31 links, which is the limit");
        graph->first_edge[cell + 2] += graph->first_edge[cell + 1];
    }
    graph->edges = B2C_NEW(graph->pool, b2c_edge, graph->first_edge[size + 1]);
    scan_edges(graph, 1);
}

typedef struct {
    b2c_graph *graph;
    int *waiting, *level; /* parents not yet placed, or -1 once it is; and its depth within its stage */
    b2c_ints ready;
} sorter;

static int stage_of(const b2c_graph *graph, int node) {
    return graph->program->statements[graph->statement_of.at[node]].stage;
}

/* Adds `change` to the wait of each of the node's children. */
static void tell_children(sorter *sort, int node, int change) {
    const b2c_graph *graph = sort->graph;
    const b2c_cells cells = b2c_cells_of(graph, node, 0);
    for (int k = 0; b2c_is_random(graph, cells.reference) && k < cells.count; k++) {
        const int cell = b2c_cell_at(&cells, k);
        for (int e = graph->first_edge[cell]; e < graph->first_edge[cell + 1]; e++) {
            const int child = graph->edges[e].node;
            if ((child == node && graph->role[node] & B2C_IS_UNKNOWN) || sort->waiting[child] < 0) continue;
            if (stage_of(graph, child) == stage_of(graph, node) && change < 0 &&
                sort->level[child] <= sort->level[node])
                sort->level[child] = sort->level[node] + 1;
            if (!(sort->waiting[child] += change)) B2C_PUSH(graph->pool, sort->ready) = child;
        }
    }
}

static void place_ready(sorter *sort) {
    while (sort->ready.count) {
        const int node = sort->ready.at[--sort->ready.count];
        sort->waiting[node] = -1;
        tell_children(sort, node, -1);
    }
}

static B2C_NORETURN void refuse_cycle(const sorter *sort, int node) {
    const b2c_graph *graph = sort->graph;
    while (sort->level[node] >= 0) { /* climb until a node comes round again */
        const int child = node;
        sort->level[child] = -1;
        for (int column = 0; column < b2c_statement_of(graph, child)->column_count; column++) {
            const b2c_cells cells = b2c_cells_of(graph, child, column);
            for (int k = 0; column && b2c_is_random(graph, cells.reference) && k < cells.count; k++) {
                const int parent = b2c_producer(graph, b2c_cell_at(&cells, k));
                if (parent >= 0 && sort->waiting[parent] > 0) node = parent;
            }
        }
    }
    refuse_node(graph, node, "is defined in terms of itself", SELF_REFERENCE);
}

/* A stable counting sort of the order. */
static void sort_order_by(b2c_graph *graph, const int *key, int largest) {
    const int count = graph->statement_of.count;
    int *next = B2C_NEW(graph->pool, int, largest + 2);
    for (int node = 0; node < count; node++) next[key[node] + 1]++;
    for (int k = 0; k < largest; k++) next[k + 1] += next[k];
    for (int k = 0; k < count; k++) graph->rank[graph->order[k]] = next[key[graph->order[k]]]++;
    for (int node = 0; node < count; node++) graph->order[graph->rank[node]] = node;
    b2c_release(graph->pool, next);
}

/* Kahn's algorithm. A cycle is broken at a stochastic node; one of logical nodes alone is a mistake. */
static void order_nodes(b2c_graph *graph) {
    const int count = graph->statement_of.count;
    sorter sort = {graph, B2C_NEW(graph->pool, int, count), B2C_NEW(graph->pool, int, count), {0}};
    int *stage = B2C_NEW(graph->pool, int, count);
    graph->order = B2C_NEW(graph->pool, int, count);
    graph->rank = B2C_NEW(graph->pool, int, count);
    for (int node = 0; node < count; node++) graph->order[node] = node, stage[node] = stage_of(graph, node);
    sort_order_by(graph, stage, graph->program->statement_count);
    for (int node = 0; node < count; node++) tell_children(&sort, node, 1);
    for (int node = 0; node < count; node++)
        if (!sort.waiting[node]) B2C_PUSH(graph->pool, sort.ready) = node;
    place_ready(&sort);
    for (int k = 0; k < count; k++) {
        const int node = graph->order[k];
        if (sort.waiting[node] < 0 || !(graph->role[node] & B2C_IS_UNKNOWN)) continue;
        graph->role[node] |= B2C_IS_ON_CYCLE | B2C_IS_NEEDED;
        graph->has_cycle = 1;
        B2C_PUSH(graph->pool, sort.ready) = node;
        place_ready(&sort);
    }
    for (int node = 0; node < count; node++)
        if (sort.waiting[node] > 0) refuse_cycle(&sort, node);
    sort_order_by(graph, sort.level, count);
    sort_order_by(graph, stage, graph->program->statement_count);
    int *scratch[] = {sort.waiting, sort.level, sort.ready.at, stage};
    for (int k = 0; k < 4; k++) b2c_release(graph->pool, scratch[k]);
}

/* Give `mark` to every ancestor of the nodes that have it, through the references with these flags, or with any. */
static void spread_upwards(b2c_graph *graph, int mark, int flags) {
    b2c_ints stack = {0};
    for (int node = 0; node < graph->statement_of.count; node++)
        if (graph->role[node] & mark) B2C_PUSH(graph->pool, stack) = node;
    while (stack.count) {
        const int node = stack.at[--stack.count];
        const b2c_statement *statement = b2c_statement_of(graph, node);
        const int wanted = graph->role[node] & B2C_IS_OBSERVED ? B2C_LIVE : flags;
        for (int column = 1; column < statement->column_count; column++) {
            const b2c_reference *reference = &statement->references[column];
            if (!b2c_is_random(graph, reference) || (wanted && !(reference->flags & wanted))) continue;
            const b2c_cells cells = b2c_cells_of(graph, node, column);
            for (int k = 0; k < cells.count; k++) {
                const int parent = b2c_producer(graph, b2c_cell_at(&cells, k));
                if (parent < 0 || graph->role[parent] & mark) continue;
                graph->role[parent] |= (unsigned char)mark;
                B2C_PUSH(graph->pool, stack) = parent;
            }
        }
    }
    b2c_release(graph->pool, stack.at);
}

void b2c_assign_roles(b2c_graph *graph) {
    const int count = graph->statement_of.count;
    graph->role = B2C_NEW(graph->pool, unsigned char, count);
    for (int node = 0; node < count; node++) {
        const int is_logical = b2c_statement_of(graph, node)->kind == B2C_LOGICAL;
        graph->role[node] = (unsigned char)(is_logical ? logical_role(graph, node) : stochastic_role(graph, node));
    }
    use_tricks(graph);
    link_cells(graph);
    order_nodes(graph);
    spread_upwards(graph, B2C_IS_NEEDED, B2C_LIVE | B2C_CENSORING);
    for (int node = 0; node < count; node++) {
        if (!(graph->role[node] & B2C_IS_NEEDED)) continue;
        if (b2c_statement_of(graph, node)->flags & B2C_NOISY)
            refuse_node(graph, node, "is a fresh draw each time, so no observation can depend on it", "");
        graph->role[node] |= B2C_SERVES_START;
    }
    spread_upwards(graph, B2C_SERVES_START, 0);
}

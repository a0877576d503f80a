/* Who reads each random cell. */
#include <limits.h>
#include <string.h>

#include "bind/b2c_graph.h"

enum { ROWS_AHEAD = 16 };

static int is_linked(const b2c_graph *graph, const b2c_statement *statement, int node, int column) {
    const int role = graph->role[node], is_live = statement->references[column].flags & B2C_LIVE;
    if (role & B2C_IS_CONSTANT) return 0;
    if (column) return is_live || !(role & B2C_IS_OBSERVED);
    return role & B2C_IS_UNKNOWN || (is_live && !statement->distribution);
}

/* Before there is room for the edges it counts each cell's, into first_edge[cell + 2]. Then it fills them in from
 * first_edge[cell + 1], and counting up leaves the index right. */
static void link_readers(b2c_graph *graph, const unsigned char *can_change, b2c_readers readers) {
    const b2c_cells cells = b2c_cells_of(graph, readers.node, readers.column);
    const int is_lone = readers.count == 1 && b2c_reads_lone_cells(cells.reference) && readers.column <= UCHAR_MAX;
    const int number = graph->readers.count;
    for (int k = 0; k < cells.count; k++) {
        const int cell = b2c_cell_at(&cells, k);
        if (!can_change[cell]) continue;
        if (!graph->edges) {
            graph->first_edge[cell + 2]++;
            continue;
        }
        const int edge = graph->first_edge[cell + 1]++;
        graph->edges[edge] = is_lone ? ~readers.node : number;
        graph->edge_column[edge] = (unsigned char)readers.column;
        if (!is_lone && graph->readers.count == number) B2C_PUSH(graph->arena, graph->readers) = readers;
    }
}

static void link_column(b2c_graph *graph, const unsigned char *can_change, const b2c_table *table, int column) {
    const b2c_statement *statement = table->statement;
    const int may_read_itself = statement->references[column].variable == statement->references->variable;
    for (int node = table->first_node, end = node + table->row_count, count; node < end; node += count) {
        count = 1;
        if (node + ROWS_AHEAD < end) B2C_PREFETCH(graph->first_edge + b2c_first_cell(table, node + ROWS_AHEAD, column));
        if (!is_linked(graph, statement, node, column)) continue;
        while (!may_read_itself && node + count < end && b2c_repeats(graph, node + count, column) &&
               is_linked(graph, statement, node + count, column))
            count++;
        link_readers(graph, can_change, (b2c_readers){node, count, column});
    }
}

static void link_tables(b2c_graph *graph, const unsigned char *can_change) {
    for (const b2c_table *table = graph->table; table != graph->table + graph->program->statement_count; table++)
        for (int column = 0; column < table->statement->column_count; column++)
            if (b2c_is_random(graph, &table->statement->references[column]))
                link_column(graph, can_change, table, column);
}

void b2c_link_cells(b2c_graph *graph) {
    const int size = graph->space[B2C_RANDOM].size;
    b2c_release(graph->arena, graph->first_edge);
    b2c_release(graph->arena, graph->edges);
    b2c_release(graph->arena, graph->edge_column);
    graph->edges = NULL, graph->readers.count = 0;
    int *const first = graph->first_edge = B2C_NEW(graph->arena, int, size + 2);
    unsigned char *can_change = B2C_NEW(graph->arena, unsigned char, size);
    for (int cell = 0; cell < size; cell++) can_change[cell] = b2c_producer(graph, cell) >= 0;
    link_tables(graph, can_change);
    for (int cell = 0; cell < size; cell++) {
        if (first[cell + 2] > INT_MAX - first[cell + 1])
            b2c_fail(graph->arena->on_error, B2C_BAD_INPUT,
                     "error: the model has more than 2^31 links, which is the limit");
        first[cell + 2] += first[cell + 1];
    }
    graph->edge_count = first[size + 1];
    graph->edges = B2C_NEW(graph->arena, int, graph->edge_count);
    graph->edge_column = B2C_NEW(graph->arena, unsigned char, graph->edge_count);
    link_tables(graph, can_change);
    b2c_release(graph->arena, can_change);
}

void b2c_mark_observed_parents(b2c_graph *graph, int mark) {
    unsigned char *is_observed = B2C_NEW(graph->arena, unsigned char, graph->readers.count); /* any row of a set */
    for (int set = 0; set < graph->readers.count; set++)
        for (int k = 0; k < graph->readers.at[set].count && !is_observed[set]; k++)
            is_observed[set] = graph->role[graph->readers.at[set].node + k] & B2C_IS_OBSERVED;
    for (int cell = 0; cell < graph->space[B2C_RANDOM].size; cell++)
        for (const int *link = graph->edges + graph->first_edge[cell];
             link != graph->edges + graph->first_edge[cell + 1]; link++) {
            if (!(*link < 0 ? graph->role[~*link] & B2C_IS_OBSERVED : is_observed[*link])) continue;
            graph->role[b2c_producer(graph, cell)] |= (unsigned char)mark;
            break;
        }
    b2c_release(graph->arena, is_observed);
}

void b2c_mark_children(const b2c_graph *graph, unsigned char *is_child) {
    for (const b2c_readers *readers = graph->readers.at; readers != graph->readers.at + graph->readers.count; readers++)
        if (readers->column) memset(is_child + readers->node, 1, (size_t)readers->count);
    for (int edge = 0; edge < graph->edge_count; edge++)
        if (graph->edges[edge] < 0 && graph->edge_column[edge]) is_child[~graph->edges[edge]] = 1;
}

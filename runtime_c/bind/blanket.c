#include "bind/b2c_blanket.h"

enum { EDGES_AHEAD = 16, MANY_EDGES = 1 << 12 };

b2c_blanket b2c_new_blanket(const b2c_graph *graph, b2c_arena *arena) {
    const int count = graph->statement_of.count;
    return (b2c_blanket){.graph = graph,
                         .arena = arena,
                         .column = B2C_NEW(arena, int, count),
                         .seen = B2C_NEW(arena, int, count),
                         .followed = B2C_NEW(arena, int, graph->readers.count)};
}

static void visit_parents(b2c_blanket *blanket, int child, int column) {
    const b2c_graph *graph = blanket->graph;
    const b2c_cells cells = b2c_cells_of(graph, child, column);
    for (int k = 0; k < cells.count; k++) {
        const int cell = b2c_cell_at(&cells, k), parent = b2c_producer(graph, cell);
        if (parent < 0 || parent == child) continue;
        if (graph->role[parent] & B2C_IS_UNKNOWN)
            B2C_PUSH(blanket->arena, blanket->ancestors) = cell;
        else if (blanket->seen[parent] != blanket->visit)
            B2C_PUSH(blanket->arena, blanket->stack) = parent;
        blanket->seen[parent] = blanket->visit;
    }
}

void b2c_find_ancestors(b2c_blanket *blanket, const int *nodes, int count, int flags) {
    const b2c_graph *graph = blanket->graph;
    blanket->visit++;
    blanket->ancestors.count = blanket->stack.count = 0;
    for (int k = 0; k < count; k++) B2C_PUSH(blanket->arena, blanket->stack) = nodes[k];
    for (int last = -1; blanket->stack.count;) {
        const int child = blanket->stack.at[--blanket->stack.count];
        const b2c_statement *statement = b2c_statement_of(graph, child);
        const int follows_next_row = last == child + 1 && b2c_statement_of(graph, last) == statement;
        for (int column = 1; column < statement->column_count; column++) {
            const b2c_reference *reference = &statement->references[column];
            if (reference->flags & flags && b2c_is_random(graph, reference) &&
                !(follows_next_row && b2c_repeats(graph, last, column)))
                visit_parents(blanket, child, column);
        }
        last = child;
    }
    b2c_sort_distinct(blanket->arena, &blanket->ancestors);
}

int b2c_is_top_level(const b2c_graph *graph, int node) {
    for (int column = 1; column < b2c_statement_of(graph, node)->column_count; column++) {
        const b2c_cells cells = b2c_cells_of(graph, node, column);
        for (int k = 0; b2c_is_random(graph, cells.reference) && k < cells.count; k++) {
            const int parent = b2c_producer(graph, b2c_cell_at(&cells, k));
            if (parent >= 0 && parent != node) return 0;
        }
    }
    return 1;
}

/* Rows that depend on the cells without informing them. */
static void add_uninformative(b2c_blanket *blanket, b2c_readers readers, int flags, int is_cut, int is_beyond_cut) {
    const b2c_graph *graph = blanket->graph;
    for (int node = readers.node; node < readers.node + readers.count; node++) {
        const int role = graph->role[node];
        if (!(role & B2C_IS_NEEDED) || (graph->is_implied && graph->is_implied[node])) continue;
        if (readers.column && flags & B2C_CENSORING && role & B2C_IS_UNKNOWN && !(flags & B2C_BOUNDING)) {
            blanket->is_cut = 1;
            B2C_PUSH(blanket->arena, blanket->silent) = node;
        }
        if (!is_cut || (readers.column && !(flags & B2C_LIVE)) || (is_beyond_cut && !(role & B2C_IS_COMPUTED)))
            continue;
        if (blanket->seen[node] != blanket->visit) B2C_PUSH(blanket->arena, blanket->beyond_cut) = node;
        blanket->seen[node] = blanket->visit;
        blanket->is_cut = 1;
    }
}

static inline void add_readers(b2c_blanket *blanket, b2c_readers readers, int is_direct, int is_beyond_cut) {
    const b2c_statement *statement = b2c_statement_of(blanket->graph, readers.node);
    const int flags = statement->references[readers.column].flags, is_cut = is_beyond_cut || statement->flags & B2C_CUT;
    if (is_cut || flags & B2C_CENSORING) add_uninformative(blanket, readers, flags, is_cut, is_beyond_cut);
    if (is_cut || (readers.column && !(flags & B2C_LIVE))) return;
    const unsigned char *role = blanket->graph->role, *is_implied = blanket->graph->is_implied;
    const int visit = blanket->visit, column = is_direct ? readers.column : B2C_INDIRECT;
    int *const seen = blanket->seen, *const columns = blanket->column, roles = 0;
    for (int node = readers.node, end = node + readers.count; node < end; node++) {
        if (!(role[node] & B2C_IS_NEEDED) || (is_implied && is_implied[node])) continue;
        roles |= role[node];
        if (seen[node] == visit) {
            if (columns[node] != column) columns[node] = B2C_INDIRECT;
            continue;
        }
        seen[node] = visit, columns[node] = column;
        if (role[node] & B2C_IS_COMPUTED)
            B2C_PUSH(blanket->arena, blanket->stored) = node;
        else
            B2C_PUSH(blanket->arena, blanket->factors) = node;
    }
    if (!roles) return;
    blanket->common_flags &= flags;
    blanket->any_flags |= flags | (roles & B2C_IS_COMPUTED && statement->distribution ? B2C_NONDIFFERENTIABLE : 0);
}

/* The readers of a random effect lie all over a large table, so each would be a wait for memory. */
B2C_INLINE void look_ahead(const b2c_blanket *blanket, int edge) {
    const b2c_graph *graph = blanket->graph;
    if (edge >= graph->edge_count || graph->edges[edge] >= 0) return;
    const int node = ~graph->edges[edge];
    B2C_PREFETCH(graph->role + node), B2C_PREFETCH(graph->statement_of.at + node);
    B2C_PREFETCH(blanket->seen + node), B2C_PREFETCH(blanket->column + node);
}

/* The cells of a slice share their readers, who need one direct visit and one indirect at most. */
static void follow(b2c_blanket *blanket, int cell, int is_direct, int is_beyond_cut) {
    const b2c_graph *graph = blanket->graph;
    const int mark = is_direct ? blanket->visit : -blanket->visit;
    for (int e = graph->first_edge[cell]; e < graph->first_edge[cell + 1]; e++) {
        const b2c_readers readers = b2c_readers_at(graph, e);
        const int set = graph->edges[e];
        look_ahead(blanket, e + EDGES_AHEAD);
        if (set >= 0 && blanket->followed[set] == mark) continue;
        if (set >= 0) blanket->followed[set] = mark;
        add_readers(blanket, readers, is_direct, is_beyond_cut);
    }
}

/* Whether so many rows read these cells that it is sooner to look at every row in turn. */
static int is_widely_read(const b2c_graph *graph, const int *cells, int count) {
    double edges = 0;
    for (int k = 0; k < count; k++) edges += graph->first_edge[cells[k] + 1] - graph->first_edge[cells[k]];
    return edges > MANY_EDGES && 4 * edges > fmax(graph->edge_count, graph->statement_of.count);
}

static void scan_column(b2c_blanket *blanket, const b2c_table *table, int column, const unsigned char *is_followed) {
    const int *cell = table->column[column].cell;
    for (int row = 0, count; row < table->row_count; row += count + 1) {
        const unsigned char *role = blanket->graph->role + table->first_node + row;
        for (count = 0; row + count < table->row_count && is_followed[cell[row + count]]; count++)
            if (!column && !(role[count] & B2C_IS_UNKNOWN)) break;
        if (count) add_readers(blanket, (b2c_readers){table->first_node + row, count, column}, 1, 0);
    }
}

/* The same as following each cell directly. */
static void follow_by_rows(b2c_blanket *blanket, const int *cells, int count) {
    const b2c_graph *graph = blanket->graph;
    unsigned char *is_followed = B2C_NEW(blanket->arena, unsigned char, graph->space[B2C_RANDOM].size);
    for (const int *cell = cells; cell != cells + count; cell++)
        for (int e = graph->first_edge[*cell]; e < graph->first_edge[*cell + 1]; e++) {
            const int set = graph->edges[e];
            if (set < 0) is_followed[*cell] = 1;
            if (set < 0 || blanket->followed[set] == blanket->visit) continue;
            blanket->followed[set] = blanket->visit;
            add_readers(blanket, graph->readers.at[set], 1, 0);
        }
    for (const b2c_table *table = graph->table; table != graph->table + graph->program->statement_count; table++)
        for (int column = 0; column < table->statement->column_count; column++) {
            const b2c_reference *reference = &table->statement->references[column];
            if (b2c_is_random(graph, reference) && b2c_reads_lone_cells(reference))
                scan_column(blanket, table, column, is_followed);
        }
    b2c_release(blanket->arena, is_followed);
}

/* The list grows as it is followed. */
static void follow_all(b2c_blanket *blanket, const b2c_ints *nodes, int is_beyond_cut) {
    for (int n = 0; n < nodes->count; n++) {
        const b2c_cells cells = b2c_cells_of(blanket->graph, nodes->at[n], 0);
        for (int k = 0; k < cells.count; k++) follow(blanket, b2c_cell_at(&cells, k), 0, is_beyond_cut);
    }
}

/* Of two stochastic nodes that are each other's parent, neither adds a term to the other. */
static void silence_mutual_parents(b2c_blanket *blanket, int own) {
    int kept = 0;
    b2c_find_ancestors(blanket, &own, 1, B2C_LIVE | B2C_CENSORING);
    for (int k = 0; k < blanket->factors.count; k++) {
        const int node = blanket->factors.at[k];
        if (node != own && blanket->seen[node] == blanket->visit) {
            blanket->is_cut = 1;
            B2C_PUSH(blanket->arena, blanket->silent) = node;
        } else {
            blanket->factors.at[kept++] = node;
        }
    }
    blanket->factors.count = kept;
}

void b2c_find_blanket(b2c_blanket *blanket, const int *cells, int count) {
    const b2c_graph *graph = blanket->graph;
    const int own = graph->space[B2C_RANDOM].stochastic[cells[0]];
    blanket->visit++;
    blanket->stored.count = blanket->beyond_cut.count = blanket->factors.count = blanket->silent.count = 0;
    blanket->common_flags = ~0;
    blanket->any_flags = blanket->is_cut = 0;
    if (is_widely_read(graph, cells, count))
        follow_by_rows(blanket, cells, count);
    else
        for (int k = 0; k < count; k++) follow(blanket, cells[k], 1, 0);
    follow_all(blanket, &blanket->stored, 0);
    follow_all(blanket, &blanket->beyond_cut, 1);
    if (count > 1) b2c_sort_distinct(blanket->arena, &blanket->factors); /* so that they are read in order */
    const int is_one_node = graph->space[B2C_RANDOM].stochastic[cells[count - 1]] == own;
    if (graph->has_cycle && is_one_node && b2c_statement_of(graph, own)->flags & B2C_CYCLIC)
        silence_mutual_parents(blanket, own);
}

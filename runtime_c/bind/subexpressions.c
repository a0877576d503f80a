/* Logical nodes that must always be equal, such as a transition matrix that is written out for each animal.
 *
 * This is common-subexpression elimination by value numbering. Whatever reads such a node is pointed at the first that
 * equals it, so the others leave the sampler, and the rows that read them become identical and are merged in turn. */
#include "bind/b2c_graph.h"
#include "support/b2c_hash.h"

typedef struct {
    b2c_graph *graph;
    int *first; /* by random cell: the earliest cell that always equals it */
    b2c_hash_table table;
    B2C_LIST(b2c_readers) met; /* the distinct rows, and slices of rows */
    int has_changed;
} matcher;

enum { WHOLE_ROW = 0 }; /* in place of a column */

static uint64_t identity(const matcher *match, const b2c_cells *cells, int k) {
    const int cell = b2c_cell_at(cells, k);
    const int is_fixed = !b2c_is_random(match->graph, cells->reference) || b2c_producer(match->graph, cell) < 0;
    return is_fixed ? b2c_to_bits(cells->space->value[cell]) : b2c_address_bits(match->first[cell]);
}

/* Slices have been matched already, so their address stands for them. */
static uint64_t column_identity(const matcher *match, int node, int column) {
    const b2c_table *table = &match->graph->table[match->graph->statement_of.at[node]];
    const b2c_cells cells = b2c_cells_of(match->graph, node, column);
    if (cells.reference->variable == B2C_NUMBER)
        return b2c_to_bits(table->column[column].number[node - table->first_node]);
    if (!(cells.reference->flags & B2C_LIVE)) return 0;
    return cells.moving_count ? (uint64_t)cells.count << 32 | (uint64_t)cells.start : identity(match, &cells, 0);
}

static int have_one_shape(const b2c_cells *a, const b2c_cells *b) {
    for (int d = 0; d < a->moving_count; d++)
        if (a->counts[d] != b->counts[d]) return 0;
    return 1;
}

static int are_equal(const matcher *match, int a, int b, int column) {
    const b2c_graph *graph = match->graph;
    const b2c_cells x = b2c_cells_of(graph, a, column), y = b2c_cells_of(graph, b, column);
    int is_equal = have_one_shape(&x, &y);
    for (int k = 0; column != WHOLE_ROW && is_equal && k < x.count; k++)
        is_equal = identity(match, &x, k) == identity(match, &y, k);
    for (int c = 1; column == WHOLE_ROW && is_equal && c < b2c_statement_of(graph, a)->column_count; c++) {
        const b2c_cells u = b2c_cells_of(graph, a, c), v = b2c_cells_of(graph, b, c);
        is_equal =
            column_identity(match, a, c) == column_identity(match, b, c) && (!u.counts || have_one_shape(&u, &v));
    }
    return is_equal;
}

typedef struct {
    const matcher *match;
    int node, column;
} sought_row;

/* Unrolled sums of one form share their function, and so their terms can be matched across statements. */
static uint64_t form_of(const b2c_graph *graph, int node) {
    const int statement = graph->statement_of.at[node];
    const b2c_table *table = &graph->table[statement];
    return table->origin ? (uintptr_t)table->statement->compute.run : (uint64_t)statement;
}

static int is_sought_row(const void *context, int number) {
    const sought_row *row = context;
    const b2c_readers *met = &row->match->met.at[number];
    const b2c_graph *graph = row->match->graph;
    return met->column == row->column && form_of(graph, met->node) == form_of(graph, row->node) &&
           are_equal(row->match, met->node, row->node, row->column);
}

/* The first node of this form whose row, or whose slice in one column, equals this one's. */
static int first_equal(matcher *match, int node, int column) {
    const b2c_graph *graph = match->graph;
    const b2c_cells cells = b2c_cells_of(graph, node, column);
    uint64_t hash = b2c_mix(form_of(graph, node), (uint64_t)column << 32);
    for (int k = 0; column != WHOLE_ROW && k < cells.count; k++)
        hash = b2c_mix(hash, b2c_mix(0, identity(match, &cells, k)));
    for (int c = 1; column == WHOLE_ROW && c < b2c_statement_of(graph, node)->column_count; c++)
        hash = b2c_mix(hash, b2c_mix(0, column_identity(match, node, c)));
    const int number = b2c_find_or_add(&match->table, hash, is_sought_row, &(sought_row){match, node, column});
    if (number == match->met.count) B2C_PUSH(graph->arena, match->met) = (b2c_readers){node, 1, column};
    return match->met.at[number].node;
}

static int is_matched_slice(const b2c_reference *reference) {
    return reference->moving && (reference->flags & (B2C_LIVE | B2C_SHARED)) == B2C_LIVE;
}

static void redirect(matcher *match, int node, int column) {
    const b2c_graph *graph = match->graph;
    const b2c_table *table = &graph->table[graph->statement_of.at[node]];
    const b2c_reference *reference = &table->statement->references[column];
    if (reference->variable == B2C_NUMBER || !(reference->flags & B2C_LIVE)) return;
    int *const cell = &table->column[column].cell[b2c_entry_of(&table->column[column], node - table->first_node)],
               first = *cell;
    if (is_matched_slice(reference) && !b2c_repeats(graph, node, column))
        first = b2c_cells_of(graph, first_equal(match, node, column), column).start;
    else if (!reference->moving && b2c_is_random(graph, reference))
        first = match->first[*cell];
    match->has_changed |= first != *cell;
    *cell = first;
}

static int is_deterministic(const b2c_graph *graph, int node) {
    const b2c_statement *statement = b2c_statement_of(graph, node);
    return statement->kind == B2C_LOGICAL && !(statement->flags & B2C_NOISY);
}

int b2c_merge_common_subexpressions(b2c_graph *graph) {
    int computed = 0;
    for (int node = 0; node < graph->statement_of.count; node++)
        computed += graph->role[node] & B2C_IS_NEEDED && is_deterministic(graph, node);
    if (graph->has_cycle || computed < 2) return 0;
    matcher match = {.graph = graph, .table = {.arena = graph->arena}};
    match.first = B2C_NEW(graph->arena, int, graph->space[B2C_RANDOM].size);
    for (int cell = 0; cell < graph->space[B2C_RANDOM].size; cell++) match.first[cell] = cell;
    for (int k = 0; k < graph->statement_of.count; k++) {
        const int node = graph->order[k];
        if (!(graph->role[node] & B2C_IS_NEEDED)) continue;
        for (int column = 1; column < b2c_statement_of(graph, node)->column_count; column++)
            redirect(&match, node, column);
        if (!is_deterministic(graph, node)) continue;
        const b2c_cells own = b2c_cells_of(graph, node, 0),
                        first = b2c_cells_of(graph, first_equal(&match, node, WHOLE_ROW), 0);
        for (int c = 0; c < own.count; c++) match.first[b2c_cell_at(&own, c)] = b2c_cell_at(&first, c);
    }
    b2c_release(graph->arena, match.first);
    b2c_release(graph->arena, match.met.at);
    b2c_free_hash_table(&match.table);
    return match.has_changed;
}

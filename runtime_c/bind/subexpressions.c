/* Logical nodes that must always be equal, such as a transition matrix that is written out for each animal.
 *
 * This is value numbering: two rows of a statement are equal if all that they read is. Readers are pointed at the first
 * of each kind, so the others leave the sampler, and the rows that read them become identical and are merged in their turn. */
#include "bind/b2c_graph.h"

typedef struct {
    b2c_graph *graph;
    int *first;       /* by random cell: the earliest cell that always equals it */
    b2c_readers *met; /* a hash table of rows, and of their slices; a count of 0 is an empty slot */
    size_t slots;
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

/* The first node of this statement whose row, or whose slice in one column, equals this one's. */
static int first_equal(matcher *match, int node, int column) {
    const b2c_graph *graph = match->graph;
    const int statement = graph->statement_of.at[node];
    const b2c_cells cells = b2c_cells_of(graph, node, column);
    uint64_t hash = b2c_mix((uint64_t)statement, (uint64_t)column << 32);
    for (int k = 0; column != WHOLE_ROW && k < cells.count; k++)
        hash = b2c_mix(hash, b2c_mix(0, identity(match, &cells, k)));
    for (int c = 1; column == WHOLE_ROW && c < b2c_statement_of(graph, node)->column_count; c++)
        hash = b2c_mix(hash, b2c_mix(0, column_identity(match, node, c)));
    size_t slot = (size_t)(b2c_mix(hash, 0) >> 16) % match->slots;
    for (const b2c_readers *met; (met = &match->met[slot])->count; slot = (slot + 1) % match->slots)
        if (met->column == column && graph->statement_of.at[met->node] == statement &&
            are_equal(match, met->node, node, column))
            return met->node;
    match->met[slot] = (b2c_readers){node, 1, column};
    return node;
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

static int can_be_merged(const b2c_graph *graph, int node) {
    const b2c_statement *statement = b2c_statement_of(graph, node);
    return statement->kind == B2C_LOGICAL && !(statement->flags & B2C_NOISY);
}

int b2c_merge_common_subexpressions(b2c_graph *graph) {
    size_t entries = 0, computed = 0;
    for (int node = 0; node < graph->statement_of.count; node++) {
        const b2c_statement *statement = b2c_statement_of(graph, node);
        if (!(graph->role[node] & B2C_IS_NEEDED)) continue;
        computed += (size_t)can_be_merged(graph, node);
        for (int c = 1; c < statement->column_count; c++)
            entries += (size_t)is_matched_slice(&statement->references[c]);
    }
    if (graph->has_cycle || computed < 2) return 0;
    matcher match = {graph, B2C_NEW(graph->arena, int, graph->space[B2C_RANDOM].size), NULL,
                     3 * (entries + computed) / 2 + 1, 0};
    match.met = B2C_NEW(graph->arena, b2c_readers, match.slots);
    for (int cell = 0; cell < graph->space[B2C_RANDOM].size; cell++) match.first[cell] = cell;
    for (int k = 0; k < graph->statement_of.count; k++) {
        const int node = graph->order[k];
        if (!(graph->role[node] & B2C_IS_NEEDED)) continue;
        for (int column = 1; column < b2c_statement_of(graph, node)->column_count; column++)
            redirect(&match, node, column);
        if (!can_be_merged(graph, node)) continue;
        const b2c_cells own = b2c_cells_of(graph, node, 0),
                        earliest = b2c_cells_of(graph, first_equal(&match, node, WHOLE_ROW), 0);
        for (int c = 0; c < own.count; c++) match.first[b2c_cell_at(&own, c)] = b2c_cell_at(&earliest, c);
    }
    b2c_release(graph->arena, match.first);
    b2c_release(graph->arena, match.met);
    return match.has_changed;
}

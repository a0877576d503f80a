/* Sufficient statistics for normal observations.
 *
 * Where a log density is quadratic in some of a row's data, the sum over rows that agree in all else depends on those
 * data only through their sums and sums of products. A few of the rows, with weights that give the same sums, then stand
 * for them all in every move. The others are left to the monitors. */
#include "plan/b2c_model.h"
#include "plan/b2c_moments.h"

enum {
    FEWEST_ROWS = 500,    /* of a statement: fewer cost little anyway */
    FEWEST_IN_GROUP = 32, /* which is more than any state that is placed by its observations has */
    LEAST_GAIN = 3,       /* in the rows of a group */
    MOST_PASSES = 1000,   /* over a group's rows that its summary may cost */
    MOST_NUMBERS = 200
};

typedef struct {
    b2c_graph *graph;
    const b2c_table *table;
    const int *nodes; /* of the group in hand */
} group;

static int has_one_reader(const b2c_graph *graph, int cell) {
    int count = 0;
    for (int e = graph->first_edge[cell]; e < graph->first_edge[cell + 1] && count < 2; e++) {
        const b2c_readers some = b2c_readers_at(graph, e);
        for (int k = 0; k < some.count && count < 2; k++) count += (graph->role[some.node + k] & B2C_IS_NEEDED) != 0;
    }
    return count == 1;
}

/* If a row alone reads the inner product of some data with a vector: its node and those two slices. */
typedef struct {
    int node;
    b2c_cells data, vector;
} product;

static product product_in(const b2c_graph *graph, int node, int column) {
    const b2c_cells cells = b2c_cells_of(graph, node, column);
    product found = {.node = b2c_is_random(graph, cells.reference) ? b2c_producer(graph, cells.start) : -1};
    const b2c_statement *statement = found.node < 0 ? NULL : b2c_statement_of(graph, found.node);
    if (!statement || (statement->flags & (B2C_INNER_PRODUCT | B2C_CYCLIC | B2C_CUT)) != B2C_INNER_PRODUCT ||
        !has_one_reader(graph, cells.start))
        return (product){.node = -1};
    const int data = b2c_slice_column(graph, statement, 0), vector = b2c_slice_column(graph, statement, 1);
    if (!data || !vector || statement->references[data].picked || statement->references[vector].picked)
        return (product){.node = -1};
    found.data = b2c_cells_of(graph, found.node, data), found.vector = b2c_cells_of(graph, found.node, vector);
    return found;
}

static int is_summed(const b2c_table *table, int column) {
    return table->statement->references[column].flags & B2C_SUMMED;
}

static int is_known(const b2c_cells *cells) { return cells->space->known[cells->start]; }

/* What the rows of a group must share. */
static uint64_t identity(const b2c_graph *graph, const b2c_table *table, int node, int column) {
    const b2c_cells cells = b2c_cells_of(graph, node, column);
    if (is_summed(table, column)) {
        if (is_known(&cells)) return 0;
        const product inner = product_in(graph, node, column);
        if (inner.node >= 0)
            return b2c_mix(b2c_mix((uint64_t)inner.vector.start, (uint64_t)inner.vector.count << 32),
                           (uint64_t)graph->statement_of.at[inner.node]);
    }
    return b2c_mix(b2c_column_identity(graph, node, column, cells.start), (uint64_t)cells.count);
}

static int are_alike(const b2c_graph *graph, const b2c_table *table, int node, int other) {
    for (int column = 0; column < table->statement->column_count; column++)
        if (identity(graph, table, node, column) != identity(graph, table, other, column)) return 0;
    return 1;
}

/* `numbers` may be NULL. Returns how many there are. */
static int list_numbers(const group *rows, int row, double *numbers) {
    int count = 0;
    for (int column = 0; column < rows->table->statement->column_count; column++) {
        if (!is_summed(rows->table, column)) continue;
        b2c_cells cells = b2c_cells_of(rows->graph, rows->nodes[row], column);
        if (!is_known(&cells)) cells = product_in(rows->graph, rows->nodes[row], column).data;
        for (int k = 0; numbers && k < cells.count; k++)
            numbers[count + k] = cells.space->value[b2c_cell_at(&cells, k)];
        count += cells.count;
    }
    return count;
}

static void read_numbers(const void *context, int row, double *numbers) { list_numbers(context, row, numbers); }

static void weigh(const group *rows, int count, const double *weights) {
    b2c_graph *graph = rows->graph;
    if (!graph->weight) {
        graph->weight = B2C_NEW(graph->arena, double, graph->statement_of.count);
        for (int node = 0; node < graph->statement_of.count; node++) graph->weight[node] = 1;
    }
    if (!graph->is_implied) graph->is_implied = B2C_NEW(graph->arena, unsigned char, graph->statement_of.count);
    for (int row = 0; row < count; row++) {
        const int node = rows->nodes[row];
        graph->is_implied[node] = !(graph->weight[node] = weights[row]);
        for (int column = 1; !weights[row] && column < rows->table->statement->column_count; column++) {
            const int inner = is_summed(rows->table, column) ? product_in(graph, node, column).node : -1;
            if (inner >= 0) graph->is_implied[inner] = 1, graph->weight[inner] = 0;
        }
    }
}

static void summarise(b2c_arena *scratch, const group *rows, int count) {
    const b2c_numbers table = {count, list_numbers(rows, 0, NULL), read_numbers, rows};
    if (table.width > MOST_NUMBERS || count < fmax(FEWEST_IN_GROUP, LEAST_GAIN * b2c_moment_count(table.width)) ||
        b2c_work_of_matching(count, table.width) > MOST_PASSES * (table.width + 4.0) * count)
        return;
    double *weights = B2C_NEW(scratch, double, count);
    if (b2c_match_moments(scratch, &table, weights)) weigh(rows, count, weights);
    b2c_release(scratch, weights);
}

static size_t place_of(uint64_t hash, int count) { return (size_t)((hash >> 32) * (uint64_t)count >> 32); }

/* Most rows of crossed data have few like them, and a count by hash spares those the sorting. */
static void summarise_statement(b2c_planner *planner, const b2c_table *table, const unsigned char *is_taken) {
    b2c_arena *scratch = planner->builder.scratch;
    b2c_graph *graph = &planner->model->graph;
    const struct b2c_block *mark = scratch->blocks;
    const int count = table->row_count;
    uint64_t *hashes = B2C_NEW(scratch, uint64_t, count);
    unsigned char *seen = B2C_NEW(scratch, unsigned char, count);
    b2c_ints nodes = {0}, keys = {0};
    for (int column = 0; column < table->statement->column_count; column++)
        for (int row = 0; !(table->statement->references[column].flags & B2C_SHARED) && row < count; row++)
            hashes[row] = b2c_mix(hashes[row], b2c_mix(0, identity(graph, table, table->first_node + row, column)));
    for (int row = 0; row < count; row++)
        if (seen[place_of(hashes[row], count)] < FEWEST_IN_GROUP) seen[place_of(hashes[row], count)]++;
    for (int row = 0, node = table->first_node; row < count; row++, node++)
        if (seen[place_of(hashes[row], count)] == FEWEST_IN_GROUP && graph->role[node] & B2C_IS_OBSERVED &&
            !(is_taken && is_taken[node]))
            B2C_PUSH(scratch, nodes) = node, B2C_PUSH(scratch, keys) = (int)(hashes[row] >> 33);
    const int *order = b2c_order_by_key(scratch, keys.at, keys.count);
    b2c_permute(scratch, nodes.at, order, nodes.count);
    for (int first = 0, end; first < nodes.count; first = end) {
        for (end = first + 1; end < nodes.count && are_alike(graph, table, nodes.at[first], nodes.at[end]);) end++;
        summarise(scratch, &(group){graph, table, nodes.at + first}, end - first);
    }
    b2c_release_since(scratch, mark);
}

void b2c_summarise_observations(b2c_planner *planner, const unsigned char *is_taken) {
    const b2c_graph *graph = &planner->model->graph;
    for (const b2c_table *table = graph->table; table != graph->table + graph->program->statement_count; table++)
        if (table->row_count >= FEWEST_ROWS && is_summed(table, 0) && !graph->has_cycle)
            summarise_statement(planner, table, is_taken);
}

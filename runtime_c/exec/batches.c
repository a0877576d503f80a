/* Copying chosen rows of a table into chunks, with identical rows merged. */
#include <stdlib.h>
#include <string.h>

#include "exec/b2c_steps.h"
#include "support/b2c_hash.h"

enum { RUN_WORK = 6, MOST_ORDERS = 4, WIDTH_SAMPLES = 11 };

typedef struct {
    const b2c_graph *graph;
    const b2c_table *table;
    const int *nodes;            /* either these */
    const b2c_variant *variants; /* or these */
} selection;

static int node_at(const selection *chosen, int k) {
    return chosen->nodes ? chosen->nodes[k] : chosen->variants[k].node;
}

static int cell_at(const selection *chosen, int k, int column) {
    const b2c_entries *entries = &chosen->table->column[column];
    if (chosen->variants) return chosen->variants[k].cell[column];
    return entries->cell ? entries->cell[b2c_entry_of(entries, chosen->nodes[k] - chosen->table->first_node)] : 0;
}

uint64_t b2c_column_identity(const b2c_graph *graph, int node, int column, int cell) {
    const b2c_table *table = &graph->table[graph->statement_of.at[node]];
    const b2c_reference *reference = &table->statement->references[column];
    if (reference->variable == B2C_NUMBER) return b2c_to_bits(table->column[column].number[node - table->first_node]);
    if (!(reference->flags & (B2C_LIVE | B2C_CENSORING))) return 0;
    const b2c_space *space = &graph->space[b2c_is_random(graph, reference)];
    return !reference->moving && space->known[cell] ? b2c_to_bits(space->value[cell]) : b2c_address_bits(cell);
}

static uint64_t identity(const selection *chosen, int k, int column) {
    return b2c_column_identity(chosen->graph, node_at(chosen, k), column, cell_at(chosen, k, column));
}

typedef struct {
    const selection *chosen;
    const int *kept;
    int k;
} sought_row;

static int is_sought_row(const void *context, int number) {
    const sought_row *row = context;
    for (int column = 0; column < row->chosen->table->statement->column_count; column++)
        if (identity(row->chosen, row->k, column) != identity(row->chosen, row->kept[number], column)) return 0;
    return 1;
}

/* Fills `kept` with the first of each set of identical rows, and returns how many there are. */
static int merge(b2c_arena *scratch, const selection *chosen, int count, int *kept, double *weight, int *row_of) {
    b2c_hash_table rows = {.arena = scratch};
    uint64_t *hashes = B2C_NEW(scratch, uint64_t, count);
    int distinct = 0;
    for (int column = 0; column < chosen->table->statement->column_count; column++)
        if (!(chosen->table->statement->references[column].flags & B2C_SHARED))
            for (int k = 0; k < count; k++) hashes[k] = b2c_mix(hashes[k], b2c_mix(0, identity(chosen, k, column)));
    for (int k = 0; k < count; k++) {
        const int row = b2c_find_or_add(&rows, hashes[k], is_sought_row, &(sought_row){chosen, kept, k});
        if (row == distinct) kept[distinct++] = k;
        weight[row]++;
        if (row_of) row_of[k] = row;
    }
    b2c_free_hash_table(&rows);
    b2c_release(scratch, hashes);
    return distinct;
}

static int run_length(const int *cells, int count, int *step) {
    int length = 1;
    *step = count > 1 && cells[1] == cells[0] ? 0 : 1;
    while (length < count && cells[length] == cells[0] + length * *step) length++;
    return length;
}

static int count_runs(const int *cells, int count) {
    int runs = 0, step;
    for (int done = 0; done < count; runs++) done += run_length(cells + done, count - done, &step);
    return runs;
}

static void find_runs(b2c_arena *arena, b2c_column *column, int count) {
    const int run_count = count_runs(column->cell, count);
    if (2 * run_count > count) return;
    b2c_run *runs = run_count == 1 ? &column->only_run : B2C_NEW(arena, b2c_run, run_count);
    for (int k = 0, done = 0; k < run_count; done += runs[k++].length) {
        runs[k].start = column->cell[done];
        runs[k].length = run_length(column->cell + done, count - done, &runs[k].step);
    }
    column->runs = runs;
    column->run_count = run_count;
}

b2c_rows b2c_rows_of_cells(b2c_arena *arena, const int *cells, int count) {
    b2c_column *column = B2C_NEW(arena, b2c_column, 1);
    int *copy = B2C_NEW(arena, int, count);
    if (count) memcpy(copy, cells, (size_t)count * sizeof *cells);
    column->cell = copy;
    if (count) find_runs(arena, column, count);
    return (b2c_rows){count, column, NULL};
}

/* The lanes of a node's counts that a sum must visit: all but those that are observed as 0. `lanes` may be NULL. */
static int list_live_lanes(const b2c_graph *graph, int node, int *lanes) {
    const b2c_cells cells = b2c_cells_of(graph, node, 0);
    int count = 0;
    for (int k = 0; k < cells.count; k++) {
        const int cell = b2c_cell_at(&cells, k);
        if (cells.space->known[cell] && cells.space->value[cell] == 0) continue;
        if (lanes) lanes[count] = k;
        count++;
    }
    return count;
}

static int skips_zero_counts(const selection *chosen) {
    return !chosen->variants && chosen->table->statement->references->flags & B2C_VANISHING;
}

static const int *live_lanes(b2c_arena *arena, const selection *chosen, const int *kept, int count) {
    size_t size = (size_t)count + 1;
    for (int row = 0; row < count; row++)
        size += (size_t)list_live_lanes(chosen->graph, node_at(chosen, kept[row]), NULL);
    int *lanes = B2C_NEW(arena, int, size);
    lanes[0] = count + 1;
    for (int row = 0; row < count; row++)
        lanes[row + 1] = lanes[row] + list_live_lanes(chosen->graph, node_at(chosen, kept[row]), lanes + lanes[row]);
    return lanes;
}

static void fill_column(b2c_column *column, b2c_arena *arena, const selection *chosen, const int *kept,
                        const b2c_rows *rows, int k) {
    const b2c_reference *reference = &chosen->table->statement->references[k];
    const b2c_entries *entries = &chosen->table->column[k];
    const int count = rows->count, lanes = b2c_lanes(rows),
              first = node_at(chosen, kept[0]) - chosen->table->first_node;
    column->is_data = !b2c_is_random(chosen->graph, reference);
    if (!k && skips_zero_counts(chosen)) column->lanes = live_lanes(arena, chosen, kept, count);
    if (reference->variable == B2C_NUMBER) {
        double *numbers = B2C_NEW(arena, double, lanes);
        for (int row = 0; row < lanes; row++)
            numbers[row] =
                entries->number[node_at(chosen, kept[row < count ? row : count - 1]) - chosen->table->first_node];
        column->fixed = numbers;
        return;
    }
    column->cell = entries->cell + b2c_entry_of(entries, first);
    if (entries->is_shared) return;

    const b2c_space *space = &chosen->graph->space[!column->is_data];
    int cells[B2C_CHUNK], is_fixed = !reference->moving;
    for (int row = 0; row < lanes; row++) {
        cells[row] = cell_at(chosen, kept[row < count ? row : count - 1], k);
        is_fixed &= column->is_data || space->known[cells[row]];
    }
    if (first + lanes > chosen->table->row_count || memcmp(cells, column->cell, (size_t)lanes * sizeof *cells))
        column->cell = memcpy(B2C_NEW(arena, int, lanes), cells, (size_t)lanes * sizeof *cells);
    if (!is_fixed) {
        if (!reference->moving) find_runs(arena, column, count);
    } else if (lanes == count && count_runs(cells, count) == 1 && cells[1] != cells[0]) {
        column->fixed = space->value + cells[0];
    } else {
        double *values = B2C_NEW(arena, double, lanes);
        for (int row = 0; row < lanes; row++) values[row] = space->value[cells[row]];
        column->fixed = values;
    }
}

static double width_of(const selection *chosen, int node) {
    int widest = 1;
    if (skips_zero_counts(chosen)) return 1 + list_live_lanes(chosen->graph, node, NULL);
    for (int column = 0; column < chosen->table->statement->column_count; column++) {
        const b2c_cells cells = b2c_cells_of(chosen->graph, node, column);
        if (cells.reference->flags & B2C_LIVE && cells.reference->moving != cells.reference->picked &&
            cells.count > widest)
            widest = cells.count;
    }
    return widest;
}

static int by_key(const void *a, const void *b) {
    return (*(const uint64_t *)a > *(const uint64_t *)b) - (*(const uint64_t *)a < *(const uint64_t *)b);
}

/* The low half of each key counts in `kept`. */
static double copying_work(const selection *chosen, const int *kept, const uint64_t *keys, int count,
                           const b2c_ints *columns, int *cells) {
    double work = 0;
    for (int c = 0; c < columns->count; c++) {
        for (int k = 0; k < count; k++) cells[k] = cell_at(chosen, kept[(uint32_t)keys[k]], columns->at[c]);
        work += fmin(1.5 * count, RUN_WORK * count_runs(cells, count));
    }
    return work;
}

static void number_within_cells(uint64_t *keys, int count) {
    uint64_t cell = UINT64_MAX, number = 0;
    for (int k = 0; k < count; k++) {
        number = keys[k] >> 32 == cell ? number + 1 : 0;
        cell = keys[k] >> 32;
        keys[k] = number << 32 | (uint32_t)keys[k];
    }
}

/* The order of a sum is free, so sort by whichever column leaves the cells in the longest runs: for items by people,
 * one item and all the people in turn. */
static void arrange(b2c_arena *scratch, const selection *chosen, int count, int *kept, double *weight, int *row_of,
                    int listed) {
    b2c_ints columns = {0};
    for (int column = 0; column < chosen->table->statement->column_count; column++) {
        const b2c_reference *reference = &chosen->table->statement->references[column];
        if (!b2c_is_random(chosen->graph, reference) || (reference->flags & (B2C_LIVE | B2C_SHARED)) != B2C_LIVE ||
            reference->moving)
            continue;
        if (!chosen->graph->space[B2C_RANDOM].known[cell_at(chosen, kept[count / 2], column)])
            B2C_PUSH(scratch, columns) = column;
    }
    uint64_t *best = B2C_NEW(scratch, uint64_t, count), *keys = B2C_NEW(scratch, uint64_t, count);
    int *cells = B2C_NEW(scratch, int, count);
    for (int k = 0; k < count; k++) best[k] = (uint64_t)k;
    double least = copying_work(chosen, kept, best, count, &columns, cells);
    for (int c = 0; c < columns.count && c < MOST_ORDERS && least > 0.15 * count; c++) {
        for (int k = 0; k < count; k++) keys[k] = (uint64_t)cell_at(chosen, kept[k], columns.at[c]) << 32 | (uint64_t)k;
        for (int pass = 0; pass < 2; pass++) { /* each cell's rows together; then the first of each, the second, ... */
            if (pass) number_within_cells(keys, count);
            qsort(keys, (size_t)count, sizeof *keys, by_key);
            const double work = copying_work(chosen, kept, keys, count, &columns, cells);
            if (work < least) least = work, memcpy(best, keys, (size_t)count * sizeof *keys);
        }
    }
    for (int k = 0; k < count; k++)
        cells[k] = kept[(uint32_t)best[k]], keys[k] = b2c_to_bits(weight[(uint32_t)best[k]]);
    for (int k = 0; k < count; k++) kept[k] = cells[k], weight[k] = b2c_from_bits(keys[k]);
    for (int k = 0; k < count; k++) cells[(uint32_t)best[k]] = k;
    for (int k = 0; row_of && k < listed; k++) row_of[k] = cells[row_of[k]];
    void *used[] = {best, keys, cells, columns.at};
    for (int k = 0; k < 4; k++) b2c_release(scratch, used[k]);
}

static int is_all_ones(const double *weight, int count) {
    int ones = 0;
    for (int k = 0; k < count; k++) ones += weight[k] == 1;
    return ones == B2C_CHUNK;
}

/* Large data are read at the speed of memory, so columns lie together, and chunks share their weights where they can. */
static void cut_into_chunks(b2c_arena *arena, b2c_batch *batch, const selection *chosen, const int *kept,
                            const double *weight) {
    const int column_count = chosen->table->statement->column_count;
    const double *ones = NULL;
    batch->chunk_count = (batch->count + B2C_CHUNK - 1) / B2C_CHUNK;
    batch->chunks = B2C_NEW(arena, b2c_rows, batch->chunk_count);
    b2c_column *columns = B2C_NEW(arena, b2c_column, (size_t)batch->chunk_count * (size_t)column_count);
    for (int c = 0; c < batch->chunk_count; c++, columns += column_count) {
        const int first = c * B2C_CHUNK, left = batch->count - first;
        b2c_rows *rows = &batch->chunks[c];
        *rows = (b2c_rows){left < B2C_CHUNK ? left : B2C_CHUNK, columns, weight + first};
        if (is_all_ones(rows->weight, rows->count)) rows->weight = ones = ones ? ones : rows->weight;
        for (int k = 0; k < column_count; k++) fill_column(&columns[k], arena, chosen, kept + first, rows, k);
    }
}

static b2c_batch *make_batch(b2c_builder *builder, selection chosen, int count, int merges, int *row_of) {
    b2c_batch *batch = B2C_NEW(builder->arena, b2c_batch, 1);
    batch->statement = builder->graph->statement_of.at[node_at(&chosen, 0)];
    chosen.table = &builder->graph->table[batch->statement];
    int *kept = B2C_NEW(builder->scratch, int, count);
    double *weight = B2C_NEW(builder->arena, double, count + B2C_LANES);
    for (int k = 0; k < count && !merges; k++) kept[k] = k, weight[k] = 1;
    batch->count = merges ? merge(builder->scratch, &chosen, count, kept, weight, row_of) : count;
    if (merges && batch->count >= 4 * B2C_LANES)
        arrange(builder->scratch, &chosen, batch->count, kept, weight, row_of, count);
    batch->node = B2C_NEW(builder->scratch, int, batch->count);
    for (int k = 0; k < batch->count; k++) batch->node[k] = node_at(&chosen, kept[k]);
    const int samples = batch->count < WIDTH_SAMPLES ? batch->count : WIDTH_SAMPLES;
    for (int k = 0; k < samples; k++)
        batch->width += width_of(&chosen, batch->node[(int)((k + 0.5) * batch->count / samples)]) / samples;
    cut_into_chunks(builder->arena, batch, &chosen, kept, weight);
    b2c_release(builder->scratch, kept);
    return batch;
}

const b2c_batch *b2c_batch_of_variants(b2c_builder *builder, const b2c_variant *variants, int count, int *row_of) {
    return make_batch(builder, (selection){builder->graph, NULL, NULL, variants}, count, row_of != NULL, row_of);
}

const b2c_batch *b2c_batch_of(b2c_builder *builder, const int *nodes, int count, int merges) {
    const size_t bytes = (size_t)count * sizeof *nodes;
    uint64_t key = 0;
    merges &= count > 1;
    for (int k = 0; k < count; k++) key = b2c_mix(key, (uint64_t)nodes[k]);
    b2c_batch **bucket = &builder->batches[key % B2C_BATCH_BUCKETS];
    for (const b2c_batch *batch = *bucket; batch; batch = batch->next)
        if (batch->key == key && batch->listed_count == count && !memcmp(batch->listed, nodes, bytes))
            if (batch->is_merged == merges) return batch;
    b2c_batch *batch = make_batch(builder, (selection){builder->graph, NULL, nodes, NULL}, count, merges, NULL);
    b2c_copy_designs(builder, batch);
    batch->key = key;
    batch->is_merged = merges;
    batch->listed_count = count;
    batch->listed = memcpy(B2C_NEW(builder->scratch, int, count), nodes, bytes);
    batch->next = *bucket;
    return *bucket = batch;
}

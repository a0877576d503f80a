/* Copying chosen rows of a table into chunks. */
#include <string.h>

#include "exec/b2c_selection.h"

enum { WIDTH_SAMPLES = 11, CHUNK_WORK = 40000 /* beyond which a chunk is given fewer rows */ };

static void find_runs(b2c_arena *arena, b2c_column *column, int count) {
    const int run_count = b2c_count_runs(column->cell, count);
    if (2 * run_count > count) return;
    b2c_run *runs = run_count == 1 ? &column->only_run : B2C_NEW(arena, b2c_run, run_count);
    for (int k = 0, done = 0; k < run_count; done += runs[k++].length) {
        runs[k].start = column->cell[done];
        runs[k].length = b2c_run_length(column->cell + done, count - done, &runs[k].step);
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

static int skips_zero_counts(const b2c_selection *chosen) {
    return !chosen->variants && chosen->table->statement->references->flags & B2C_VANISHING;
}

static const int *live_lanes(b2c_arena *arena, const b2c_selection *chosen, const int *kept, int count) {
    size_t size = (size_t)count + 1;
    for (int row = 0; row < count; row++)
        size += (size_t)list_live_lanes(chosen->graph, b2c_listed_node(chosen, kept[row]), NULL);
    int *lanes = B2C_NEW(arena, int, size);
    lanes[0] = count + 1;
    for (int row = 0; row < count; row++)
        lanes[row + 1] =
            lanes[row] + list_live_lanes(chosen->graph, b2c_listed_node(chosen, kept[row]), lanes + lanes[row]);
    return lanes;
}

static void fill_column(b2c_column *column, b2c_arena *arena, const b2c_selection *chosen, const int *kept,
                        const b2c_rows *rows, int k) {
    const b2c_reference *reference = &chosen->table->statement->references[k];
    const b2c_entries *entries = &chosen->table->column[k];
    const int count = rows->count, lanes = b2c_lanes(rows),
              first = b2c_listed_node(chosen, kept[0]) - chosen->table->first_node;
    column->is_data = !b2c_is_random(chosen->graph, reference);
    if (!k && skips_zero_counts(chosen)) column->lanes = live_lanes(arena, chosen, kept, count);
    if (reference->variable == B2C_NUMBER) {
        double *numbers = B2C_NEW(arena, double, lanes);
        for (int row = 0; row < lanes; row++)
            numbers[row] =
                entries
                    ->number[b2c_listed_node(chosen, kept[row < count ? row : count - 1]) - chosen->table->first_node];
        column->fixed = numbers;
        return;
    }
    column->cell = entries->cell + b2c_entry_of(entries, first);
    if (entries->is_shared) return;

    const b2c_space *space = &chosen->graph->space[!column->is_data];
    int cells[B2C_CHUNK], is_fixed = !reference->moving;
    for (int row = 0; row < lanes; row++) cells[row] = b2c_listed_cell(chosen, kept[row < count ? row : count - 1], k);
    for (int row = 0; is_fixed && !column->is_data && row < count; row++) is_fixed = space->known[cells[row]] != 0;
    if (first + lanes > chosen->table->row_count || memcmp(cells, column->cell, (size_t)lanes * sizeof *cells))
        column->cell = memcpy(B2C_NEW(arena, int, lanes), cells, (size_t)lanes * sizeof *cells);
    if (!is_fixed) {
        if (!reference->moving) find_runs(arena, column, count);
    } else if (lanes == count && b2c_count_runs(cells, count) == 1 && cells[1] != cells[0]) {
        column->fixed = space->value + cells[0];
    } else {
        double *values = B2C_NEW(arena, double, lanes);
        for (int row = 0; row < lanes; row++) values[row] = space->value[cells[row]];
        column->fixed = values;
    }
}

static double width_of(const b2c_selection *chosen, int node) {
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

static double weight_of_row(const b2c_selection *chosen, int row) {
    const int place = chosen->kept[row];
    return b2c_weight_of(chosen->graph, b2c_listed_node(chosen, place)) + (chosen->copies ? chosen->copies[place] : 0);
}

/* Full chunks of rows that each count once share their weights. */
static const double *weights_of(b2c_builder *builder, const b2c_selection *chosen, int first, int count) {
    int is_plain = count == B2C_CHUNK;
    for (int row = 0; is_plain && row < count; row++) is_plain = weight_of_row(chosen, first + row) == 1;
    if (is_plain && builder->ones) return builder->ones;
    double *weight = B2C_NEW(builder->arena, double, b2c_whole_lanes(count));
    for (int row = 0; row < count; row++) weight[row] = weight_of_row(chosen, first + row);
    return is_plain ? builder->ones = weight : weight;
}

static void cut_into_chunks(b2c_builder *builder, b2c_batch *batch, const b2c_selection *chosen) {
    const int column_count = chosen->table->statement->column_count;
    batch->chunk_count = (batch->count + batch->chunk_rows - 1) / batch->chunk_rows;
    batch->chunks = B2C_NEW(builder->arena, b2c_rows, batch->chunk_count);
    b2c_column *columns = B2C_NEW(builder->arena, b2c_column, (size_t)batch->chunk_count * (size_t)column_count);
    for (int c = 0; c < batch->chunk_count; c++, columns += column_count) {
        const int first = c * batch->chunk_rows, count = (int)fmin(batch->count - first, batch->chunk_rows);
        b2c_rows *rows = &batch->chunks[c];
        *rows = (b2c_rows){count, columns, weights_of(builder, chosen, first, count)};
        for (int k = 0; k < column_count; k++)
            fill_column(&columns[k], builder->arena, chosen, chosen->kept + first, rows, k);
    }
}

static int rows_in_chunk(const b2c_statement *statement, const b2c_batch *batch) {
    const double work = b2c_row_work(
        statement, statement->kind == B2C_LOGICAL ? &statement->compute : &statement->log_kernel, batch->width);
    if (work * batch->count < B2C_LEAST_SHARED_WORK || work * B2C_CHUNK <= CHUNK_WORK) return B2C_CHUNK;
    return b2c_whole_lanes((int)ceil(CHUNK_WORK / work));
}

static b2c_batch *make_batch(b2c_builder *builder, b2c_selection chosen, int merges) {
    b2c_batch *batch = B2C_NEW(builder->arena, b2c_batch, 1);
    chosen.graph = builder->graph;
    batch->statement = chosen.graph->statement_of.at[b2c_listed_node(&chosen, 0)];
    chosen.table = &chosen.graph->table[batch->statement];
    chosen.kept = B2C_NEW(builder->scratch, int, chosen.listed_count);
    for (; !merges && chosen.count < chosen.listed_count; chosen.count++) chosen.kept[chosen.count] = chosen.count;
    if (merges) b2c_merge_rows(builder->scratch, &chosen);
    batch->count = chosen.count;
    const int samples = batch->count < WIDTH_SAMPLES ? batch->count : WIDTH_SAMPLES;
    for (int k = 0; k < samples; k++) {
        const int place = chosen.kept[(int)((k + 0.5) * batch->count / samples)];
        batch->width += width_of(&chosen, b2c_listed_node(&chosen, place)) / samples;
    }
    batch->chunk_rows = rows_in_chunk(chosen.table->statement, batch);
    cut_into_chunks(builder, batch, &chosen);
    b2c_release(builder->scratch, chosen.copies);
    if (batch->chunk_count > 1) batch->last = B2C_NEW(builder->scratch, struct b2c_last_division, 1);
    batch->node = chosen.kept;
    for (int k = 0; k < batch->count; k++) batch->node[k] = b2c_listed_node(&chosen, chosen.kept[k]);
    return batch;
}

const b2c_batch *b2c_batch_of_variants(b2c_builder *builder, const b2c_variant *variants, int count, int *row_of) {
    return make_batch(builder, (b2c_selection){.variants = variants, .listed_count = count, .row_of = row_of},
                      row_of != NULL);
}

/* A list of nodes as runs of consecutive ones, each a first node and a length. */
static b2c_ints runs_of(b2c_arena *scratch, const int *nodes, int count) {
    b2c_ints runs = {0};
    for (int first = 0, end; first < count; first = end) {
        for (end = first + 1; end < count && nodes[end] == nodes[end - 1] + 1;) end++;
        B2C_PUSH(scratch, runs) = nodes[first];
        B2C_PUSH(scratch, runs) = end - first;
    }
    return runs;
}

const b2c_batch *b2c_batch_of(b2c_builder *builder, const int *nodes, int count, int merges) {
    const b2c_ints listed = runs_of(builder->scratch, nodes, count);
    uint64_t key = 0;
    merges &= count > 1;
    for (int k = 0; k < listed.count; k++) key = b2c_mix(key, (uint64_t)listed.at[k]);
    b2c_batch **bucket = &builder->batches[key % B2C_BATCH_BUCKETS];
    for (const b2c_batch *batch = *bucket; batch; batch = batch->next) {
        if (batch->key != key || batch->is_merged != merges || batch->listed.count != listed.count ||
            memcmp(batch->listed.at, listed.at, (size_t)listed.count * sizeof *listed.at))
            continue;
        b2c_release(builder->scratch, listed.at);
        return batch;
    }
    b2c_batch *batch = make_batch(builder, (b2c_selection){.nodes = nodes, .listed_count = count}, merges);
    b2c_copy_designs(builder, batch);
    batch->key = key;
    batch->is_merged = merges;
    batch->listed = listed;
    batch->next = *bucket;
    return *bucket = batch;
}

/* The rows of a sum: identical ones count once, with a weight, and their order is free. */
#include "exec/b2c_selection.h"
#include "support/b2c_hash.h"

enum {
    MARKS_PER_ROW = 16, /* so that about one distinct row in so many is taken for a repeat, and looked up */
    RUN_WORK = 6,
    MOST_ORDERS = 4,
    MANY_CHUNKS = 16,
    SAMPLED_CHUNKS = 64 /* by which an order is judged */
};

static inline uint64_t identity_in(const b2c_graph *graph, const b2c_table *table, int node, int column, int cell) {
    const b2c_reference *reference = &table->statement->references[column];
    if (reference->variable == B2C_NUMBER) return b2c_to_bits(table->column[column].number[node - table->first_node]);
    if (!(reference->flags & (B2C_LIVE | B2C_CENSORING))) return 0;
    const b2c_space *space = &graph->space[b2c_is_random(graph, reference)];
    return !reference->moving && space->known[cell] ? b2c_to_bits(space->value[cell]) : b2c_address_bits(cell);
}

uint64_t b2c_column_identity(const b2c_graph *graph, int node, int column, int cell) {
    return identity_in(graph, &graph->table[graph->statement_of.at[node]], node, column, cell);
}

static inline uint64_t identity(const b2c_selection *chosen, int place, int column) {
    return identity_in(chosen->graph, chosen->table, b2c_listed_node(chosen, place), column,
                       b2c_listed_cell(chosen, place, column));
}

static uint32_t *hash_rows(b2c_arena *scratch, const b2c_selection *chosen) {
    uint32_t *hashes = B2C_NEW(scratch, uint32_t, chosen->listed_count);
    for (int column = 0; column < chosen->table->statement->column_count; column++)
        if (!(chosen->table->statement->references[column].flags & B2C_SHARED))
            for (int k = 0; k < chosen->listed_count; k++)
                hashes[k] = (uint32_t)(b2c_mix(hashes[k], b2c_mix(0, identity(chosen, k, column))) >> 32);
    return hashes;
}

/* Two bits at each hash's place: whether a row has it, and whether a second has too. */
typedef struct {
    unsigned char *bits;
    uint64_t count;
} marks;

static inline uint64_t mark_of(const marks *seen, uint32_t hash) { return hash * seen->count >> 32; }

static void mark(marks *seen, uint32_t hash) {
    const uint64_t place = mark_of(seen, hash);
    const int first = 1 << 2 * (place % 4);
    seen->bits[place / 4] |= (unsigned char)(first | (seen->bits[place / 4] & first) << 1);
}

static int may_repeat(const marks *seen, uint32_t hash) {
    const uint64_t place = mark_of(seen, hash);
    return seen->bits[place / 4] >> 2 * (place % 4) & 2;
}

typedef struct {
    const b2c_selection *chosen;
    const b2c_ints *met; /* the rows in the hash table */
    int place;
} sought_row;

static int is_sought_row(const void *context, int number) {
    const sought_row *row = context;
    const int other = row->chosen->kept[row->met->at[number]];
    for (int column = 0; column < row->chosen->table->statement->column_count; column++)
        if (identity(row->chosen, row->place, column) != identity(row->chosen, other, column)) return 0;
    return 1;
}

/* Most rows of large data have no twin, and the marks spare those a place in the hash table. */
static void merge(b2c_arena *scratch, b2c_selection *chosen) {
    uint32_t *hashes = hash_rows(scratch, chosen);
    marks seen = {.count = (uint64_t)fmin((double)MARKS_PER_ROW * chosen->listed_count, UINT32_MAX)};
    b2c_hash_table table = {.arena = scratch};
    b2c_ints met = {0};
    seen.bits = B2C_NEW(scratch, unsigned char, seen.count / 4 + 1);
    for (int k = 0; k < chosen->listed_count; k++) mark(&seen, hashes[k]);
    chosen->count = 0;
    for (int k = 0; k < chosen->listed_count; k++) {
        int row = chosen->count;
        if (may_repeat(&seen, hashes[k])) {
            const int number = b2c_find_or_add(&table, hashes[k], is_sought_row, &(sought_row){chosen, &met, k});
            if (number == met.count) B2C_PUSH(scratch, met) = row;
            row = met.at[number];
        }
        if (chosen->row_of) chosen->row_of[k] = row;
        if (row == chosen->count) {
            chosen->kept[chosen->count++] = k;
            continue;
        }
        if (!chosen->copies) chosen->copies = B2C_NEW(scratch, double, chosen->listed_count);
        chosen->copies[chosen->kept[row]] += b2c_weight_of(chosen->graph, b2c_listed_node(chosen, k));
    }
    b2c_free_hash_table(&table);
    b2c_release(scratch, met.at), b2c_release(scratch, seen.bits), b2c_release(scratch, hashes);
}

/* For each row, of copying these columns in this order, or as they stand if it is NULL. */
static double copying_work(const b2c_selection *chosen, const int *order, const b2c_ints *columns) {
    const int gap = B2C_CHUNK * (1 + chosen->count / (B2C_CHUNK * SAMPLED_CHUNKS));
    int cells[B2C_CHUNK], sampled = 0;
    double work = 0;
    for (int first = 0; first < chosen->count; first += gap) {
        const int count = chosen->count - first < B2C_CHUNK ? chosen->count - first : B2C_CHUNK;
        for (const int *column = columns->at; column != columns->at + columns->count; column++) {
            for (int k = 0; k < count; k++)
                cells[k] = b2c_listed_cell(chosen, chosen->kept[order ? order[first + k] : first + k], *column);
            work += fmin(1.5 * count, RUN_WORK * b2c_count_runs(cells, count));
        }
        sampled += count;
    }
    return work / sampled;
}

/* Replace each key by the number of earlier rows that have it. */
static void number_within_keys(int *keys, const int *order, int count) {
    for (int k = 0, key = -1, number = 0; k < count; k++) {
        number = keys[order[k]] == key ? number + 1 : 0;
        key = keys[order[k]];
        keys[order[k]] = number;
    }
}

static b2c_ints unknown_columns(b2c_arena *scratch, const b2c_selection *chosen) {
    b2c_ints columns = {0};
    for (int column = 0; column < chosen->table->statement->column_count; column++) {
        const b2c_reference *reference = &chosen->table->statement->references[column];
        if (!b2c_is_random(chosen->graph, reference) || (reference->flags & (B2C_LIVE | B2C_SHARED)) != B2C_LIVE ||
            reference->moving)
            continue;
        if (!chosen->graph->space[B2C_RANDOM].known[b2c_listed_cell(chosen, chosen->kept[chosen->count / 2], column)])
            B2C_PUSH(scratch, columns) = column;
    }
    return columns;
}

/* Sort by whichever column leaves the cells in the longest runs: for items by people, one item and all the people in
 * turn. Returns NULL if the rows are best left as they are. */
static int *best_order(b2c_arena *scratch, const b2c_selection *chosen, b2c_ints columns) {
    int *best = NULL, *keys = B2C_NEW(scratch, int, chosen->count);
    double least = copying_work(chosen, NULL, &columns);
    for (int c = 0; c < columns.count && c < MOST_ORDERS && least > 0.15; c++) {
        for (int k = 0; k < chosen->count; k++) keys[k] = b2c_listed_cell(chosen, chosen->kept[k], columns.at[c]);
        for (int pass = 0; pass < 2; pass++) { /* each cell's rows together; then the first of each, the second, ... */
            int *order = b2c_order_by_key(scratch, keys, chosen->count);
            const double work = copying_work(chosen, order, &columns);
            if (!pass) number_within_keys(keys, order, chosen->count);
            b2c_release(scratch, work < least ? best : order);
            if (work < least) least = work, best = order;
        }
    }
    b2c_release(scratch, keys);
    return best;
}

static int cell_of_row(const b2c_selection *chosen, const int *order, int row, int column) {
    return b2c_listed_cell(chosen, chosen->kept[order ? order[row] : row], column);
}

/* The column whose cells span the most, if they lie in runs; otherwise -1. */
static int widest_column(const b2c_selection *chosen, const int *order, const b2c_ints *columns) {
    int widest = -1, span = 0;
    for (const int *column = columns->at; column != columns->at + columns->count; column++) {
        int low = INT32_MAX, high = 0;
        for (int row = 0; row < chosen->count; row += B2C_CHUNK) {
            const int cell = cell_of_row(chosen, order, row, *column);
            low = cell < low ? cell : low, high = cell > high ? cell : high;
        }
        if (high - low > span) widest = *column, span = high - low;
    }
    return widest >= 0 && copying_work(chosen, order, &(b2c_ints){&widest, 1, 1}) < 0.5 ? widest : -1;
}

/* Bring together the chunks that have the same people, so that those stay in the cache and few threads add to each.
 * Takes an order, or NULL, and returns another or the same. */
static int *group_chunks(b2c_arena *scratch, const b2c_selection *chosen, const b2c_ints *columns, int *order) {
    const int full = chosen->count / B2C_CHUNK,
              column = full < MANY_CHUNKS ? -1 : widest_column(chosen, order, columns);
    if (column < 0) return order;
    int *keys = B2C_NEW(scratch, int, full), *grouped = B2C_NEW(scratch, int, chosen->count);
    for (int c = 0; c < full; c++) keys[c] = cell_of_row(chosen, order, c * B2C_CHUNK, column);
    int *chunks = b2c_order_by_key(scratch, keys, full);
    for (int row = 0; row < chosen->count; row++) {
        const int from = row / B2C_CHUNK < full ? chunks[row / B2C_CHUNK] * B2C_CHUNK + row % B2C_CHUNK : row;
        grouped[row] = order ? order[from] : from;
    }
    b2c_release(scratch, chunks), b2c_release(scratch, keys), b2c_release(scratch, order);
    return grouped;
}

void b2c_merge_rows(b2c_arena *scratch, b2c_selection *chosen) {
    merge(scratch, chosen);
    if (chosen->count < 4 * B2C_LANES) return;
    const b2c_ints columns = unknown_columns(scratch, chosen);
    int *order = group_chunks(scratch, chosen, &columns, best_order(scratch, chosen, columns));
    b2c_release(scratch, columns.at);
    if (!order) return;
    b2c_permute(scratch, chosen->kept, order, chosen->count);
    if (chosen->row_of) {
        int *place = B2C_NEW(scratch, int, chosen->count);
        for (int row = 0; row < chosen->count; row++) place[order[row]] = row;
        for (int k = 0; k < chosen->listed_count; k++) chosen->row_of[k] = place[chosen->row_of[k]];
        b2c_release(scratch, place);
    }
    b2c_release(scratch, order);
}

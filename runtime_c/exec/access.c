/* What each kind of kernel writes to, and so whether and how threads may share a batch's steps. */
#include "exec/b2c_steps.h"

enum { EVERY_COLUMN = -1 };

typedef struct {
    const b2c_graph *graph;
    const b2c_batch *batch;
    const b2c_step *steps;
    int column; /* whose cells they add to */
} access;

/* A kernel that is not listed here is run in turn, as one that draws must be. */
static int planes_of(const b2c_statement *statement, const b2c_kernel *kernel, int *column) {
    const int has_order = statement->flags & (B2C_CYCLIC | B2C_NOISY);
    *column = EVERY_COLUMN;
    if (kernel == &statement->gradient || kernel == &statement->relaxed_gradient || kernel == &statement->tail_gradient)
        return has_order && statement->kind == B2C_LOGICAL ? B2C_IN_TURN : B2C_ADJOINTS;
    if (kernel == &statement->standardise && statement->place_count.run) return B2C_IN_TURN; /* a count's is drawn */
    if (kernel == &statement->placed_gradient) return has_order ? B2C_IN_TURN : B2C_ADJOINTS;
    if (kernel == &statement->compute || kernel == &statement->placement || kernel == &statement->place_count ||
        kernel == &statement->standardise || kernel == &statement->support || kernel == &statement->censor)
        return has_order ? B2C_IN_TURN : 0;
    for (*column = 0; *column < statement->column_count; ++*column)
        if (kernel == &statement->references[*column].collect) return statement->references[*column].bases;
    return B2C_IN_TURN;
}

static void list_column(const access *of, int chunk, int number, b2c_arena *arena, b2c_ints *listed) {
    const b2c_rows *rows = &of->batch->chunks[chunk];
    const b2c_reference *reference = &of->graph->table[of->batch->statement].statement->references[number];
    const int *first = rows->column[number].cell, *nodes = of->batch->node + chunk * of->batch->chunk_rows;
    const int count = of->graph->table[of->batch->statement].column[number].is_shared ? 1 : rows->count;
    if (!b2c_is_random(of->graph, reference) || rows->column[number].fixed ||
        (reference->flags & (B2C_INLINED | B2C_LIVE)) == B2C_INLINED)
        return;
    b2c_cells before = {.start = -1};
    for (int row = 0; row < count; row++) {
        if (!reference->moving) {
            if (!row || first[row] != first[row - 1]) B2C_PUSH(arena, *listed) = first[row];
            continue;
        }
        b2c_cells cells = b2c_cells_of(of->graph, nodes[row], number);
        int is_new = (cells.start = first[row]) != before.start;
        for (int d = 0; !is_new && d < cells.moving_count; d++) is_new = cells.counts[d] != before.counts[d];
        for (int k = 0; is_new && k < cells.count; k++) B2C_PUSH(arena, *listed) = b2c_cell_at(&cells, k);
        if (is_new && listed->count > 4 * of->graph->space[B2C_RANDOM].size) b2c_sort_distinct(arena, listed);
        before = cells;
    }
}

static void list_cells(const void *context, int chunk, b2c_arena *arena, b2c_ints *cells) {
    const access *of = context;
    for (int column = 0; column < of->graph->table[of->batch->statement].statement->column_count; column++)
        if (of->column == EVERY_COLUMN || column == of->column) list_column(of, chunk, column, arena, cells);
}

static void list_owners(const void *context, int chunk, b2c_arena *arena, b2c_ints *cells) {
    const b2c_rows *owners = &((const access *)context)->steps[chunk].owners;
    const int *owner = owners->column->cell;
    for (int row = 0; row < owners->count; row++)
        if (!row || owner[row] != owner[row - 1]) B2C_PUSH(arena, *cells) = owner[row];
}

void b2c_divide_steps(b2c_builder *builder, const b2c_batch *batch, const b2c_kernel *kernel, b2c_step *steps) {
    access of = {builder->graph, batch, steps, EVERY_COLUMN};
    b2c_items items = {batch->chunk_count, 0, 0, builder->graph->space[B2C_RANDOM].size, list_cells, &of};
    for (int c = 0; c < batch->chunk_count; c++) items.work += steps[c].work;
    if (!batch->last || items.work < B2C_LEAST_SHARED_WORK) return;
    const int planes = planes_of(builder->graph->table[batch->statement].statement, kernel, &of.column);
    if (steps->owners.count)
        items.planes = B2C_ADJOINTS, items.list_cells = list_owners;
    else if (planes != B2C_IN_TURN)
        items.planes = planes;
    const int is_reusable = items.planes && !steps->owners.count;
    const b2c_division *division = is_reusable && batch->last->kernel == kernel
                                       ? batch->last->division
                                       : b2c_divide(builder->graph, builder->arena, builder->scratch, &items);
    if (is_reusable) *batch->last = (struct b2c_last_division){kernel, division};
    for (int c = 0; c < batch->chunk_count; c++) steps[c].division = division, steps[c].planes = planes;
}

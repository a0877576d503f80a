/* Inner products of rows of data with one vector, as in a regression. The data are copied column by column, so that
 * rows fill the lanes however short the vector is, and a coefficient that is switched off costs nothing. */
#include <string.h>

#include "exec/b2c_steps.h"

enum { RESULT, DESIGN }; /* the columns; the design's `only_run` gives the vector's cells */
enum { GROUP = 4, MOST_COPIED = 1 << 23 };

static void multiply(b2c_state *state, const b2c_rows *rows) {
    const b2c_run vector = rows->column[DESIGN].only_run;
    const int lanes = b2c_lanes(rows);
    double *restrict sum = b2c_buffer(state, 0);
    memset(sum, 0, (size_t)lanes * sizeof *sum);
    for (int k = 0, live; k < vector.length;) {
        const double *x[GROUP];
        double b[GROUP];
        for (live = 0; live < GROUP && k < vector.length; k++) {
            x[live] = rows->column[DESIGN].fixed + (size_t)k * (size_t)lanes;
            b[live] = state->value[vector.start + k * vector.step];
            live += b[live] != 0;
        }
        if (!live) break;
        for (; live < GROUP; live++) x[live] = x[0], b[live] = 0;
#pragma omp simd
        for (int row = 0; row < lanes; row++)
            sum[row] += (b[0] * x[0][row] + b[1] * x[1][row]) + (b[2] * x[2][row] + b[3] * x[3][row]);
    }
    b2c_scatter(state->value, rows, RESULT, sum);
}

/* The rows that pad the design are 0. */
static void pass_back(b2c_state *state, const b2c_rows *rows) {
    const b2c_run vector = rows->column[DESIGN].only_run;
    const int lanes = b2c_lanes(rows);
    const double *owed = b2c_gather(state->adjoint, rows, RESULT, b2c_buffer(state, 0));
    for (int k = 0; k < vector.length; k += GROUP) {
        const double *x = rows->column[DESIGN].fixed + (size_t)k * (size_t)lanes;
        double part[GROUP][B2C_LANES] = {{0}};
        for (int row = 0; row < lanes; row += B2C_LANES) {
#pragma GCC unroll 4
            for (int j = 0; j < GROUP; j++) {
#pragma omp simd
                for (int lane = 0; lane < B2C_LANES; lane++)
                    part[j][lane] += owed[row + lane] * x[j * lanes + row + lane];
            }
        }
        for (int j = 0; j < GROUP && k + j < vector.length; j++)
            state->adjoint[vector.start + (k + j) * vector.step] += b2c_sum(B2C_LANES, part[j], 1);
    }
}

int b2c_slice_column(const b2c_graph *graph, const b2c_statement *statement, int is_random) {
    for (int column = 1; column < statement->column_count; column++)
        if (statement->references[column].moving && b2c_is_random(graph, &statement->references[column]) == is_random)
            return column;
    return 0;
}

static b2c_rows copy_design(b2c_builder *builder, const b2c_rows *rows, const int *nodes, int data, int random) {
    const b2c_cells vector = b2c_cells_of(builder->graph, *nodes, random);
    const size_t lanes = (size_t)b2c_lanes(rows);
    for (int row = 0; row < rows->count; row++) {
        const b2c_cells own = b2c_cells_of(builder->graph, nodes[row], random);
        if (own.start != vector.start || own.count != vector.count) return (b2c_rows){0};
    }
    double *design = B2C_NEW(builder->arena, double, (size_t)(vector.count + GROUP) * lanes);
    for (int row = 0; row < rows->count; row++) {
        const b2c_cells x = b2c_cells_of(builder->graph, nodes[row], data);
        for (int k = 0; k < x.count; k++) design[(size_t)k * lanes + (size_t)row] = x.space->value[b2c_cell_at(&x, k)];
    }
    b2c_column *columns = B2C_NEW(builder->arena, b2c_column, 2);
    columns[RESULT] = rows->column[0];
    columns[DESIGN] = (b2c_column){.fixed = design, .only_run = {vector.start, vector.count, vector.step}};
    return (b2c_rows){rows->count, columns, rows->weight};
}

void b2c_copy_designs(b2c_builder *builder, b2c_batch *batch) {
    const b2c_statement *statement = builder->graph->table[batch->statement].statement;
    if (!(statement->flags & B2C_INNER_PRODUCT) || statement->flags & B2C_CYCLIC) return;
    const int data = b2c_slice_column(builder->graph, statement, 0),
              random = b2c_slice_column(builder->graph, statement, 1);
    if (!data || !random || batch->count < B2C_LANES || batch->count * batch->width > MOST_COPIED) return;
    batch->designs = B2C_NEW(builder->arena, b2c_rows, batch->chunk_count);
    for (int c = 0; c < batch->chunk_count; c++)
        batch->designs[c] = copy_design(builder, &batch->chunks[c], batch->node + c * batch->chunk_rows, data, random);
}

const b2c_kernel *b2c_design_kernel(const b2c_statement *statement, const b2c_kernel *kernel) {
    static const b2c_kernel forward = {multiply, 60, 0.5, 0.2}, backward = {pass_back, 100, 0.5, 0.2};
    return kernel == &statement->compute ? &forward : kernel == &statement->gradient ? &backward : NULL;
}

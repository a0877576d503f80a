#include "exec/b2c_steps.h"

#include <string.h>

enum { CALL_WORK = 10, SMALL_GAP = 16 };

double b2c_row_work(const b2c_statement *statement, const b2c_kernel *kernel, double width) {
    return statement->power == 3 ? 150 + 10 * width + pow(width, 1.5) / 4
                                 : kernel->work_per_row + kernel->work_per_lane * width;
}

void b2c_add_steps(b2c_builder *builder, b2c_steps *steps, const b2c_batch *batch, const b2c_kernel *general,
                   const int *owner_of) {
    const b2c_statement *statement = builder->graph->table[batch->statement].statement;
    const b2c_kernel *on_design = batch->designs ? b2c_design_kernel(statement, general) : NULL;
    for (int c = 0; general->run && c < batch->chunk_count; c++) {
        const int has_design = on_design && batch->designs[c].count;
        const b2c_kernel *kernel = has_design ? on_design : general;
        const b2c_rows *rows = has_design ? &batch->designs[c] : &batch->chunks[c];
        const double work = CALL_WORK + kernel->work +
                            (b2c_row_work(statement, kernel, batch->width) + (owner_of != NULL)) * rows->count;
        b2c_step step = {kernel->run, rows, batch->statement, c * batch->chunk_rows, {0, NULL, NULL},
                         work,        NULL, B2C_IN_TURN};
        if (owner_of) {
            int owners[B2C_CHUNK];
            for (int row = 0; row < step.rows->count; row++) owners[row] = owner_of[batch->node[step.first_row + row]];
            step.owners = b2c_rows_of_cells(builder->arena, owners, step.rows->count);
        }
        B2C_PUSH(builder->arena, *steps) = step;
        steps->work += work;
    }
    if (general->run) b2c_divide_steps(builder, batch, general, steps->at + steps->count - batch->chunk_count);
}

int b2c_stretch(const b2c_graph *graph, const int *nodes, int count) {
    int length = 1;
    while (length < count && graph->statement_of.at[nodes[length]] == graph->statement_of.at[nodes[0]]) length++;
    return length;
}

void b2c_add_factors(b2c_builder *builder, b2c_steps *steps, b2c_ints *nodes, size_t offset, int merges) {
    b2c_sort_distinct(builder->scratch, nodes);
    for (int done = 0, length; done < nodes->count; done += length) {
        const b2c_kernel *kernel = b2c_kernel_at(b2c_statement_of(builder->graph, nodes->at[done]), offset);
        length = b2c_stretch(builder->graph, nodes->at + done, nodes->count - done);
        if (kernel->run)
            b2c_add_steps(builder, steps, b2c_batch_of(builder, nodes->at + done, length, merges), kernel, NULL);
    }
}

void b2c_put_in_order(const b2c_graph *graph, b2c_arena *arena, b2c_ints *nodes) {
    for (int k = 0; k < nodes->count; k++) nodes->at[k] = graph->rank[nodes->at[k]];
    b2c_sort_distinct(arena, nodes);
    for (int k = 0; k < nodes->count; k++) nodes->at[k] = graph->order[nodes->at[k]];
}

void b2c_append_steps(b2c_builder *builder, b2c_steps *steps, const b2c_steps *more) {
    for (int k = 0; k < more->count; k++) B2C_PUSH(builder->arena, *steps) = more->at[k];
    steps->work += more->work;
}

void b2c_reverse_steps(b2c_steps *steps) {
    for (int first = 0, last = steps->count - 1; first < last; first++, last--) {
        const b2c_step step = steps->at[first];
        steps->at[first] = steps->at[last];
        steps->at[last] = step;
    }
}

void b2c_add_relaxed_forward(b2c_builder *builder, b2c_steps *forward, b2c_steps *backward, b2c_steps *rounding,
                             b2c_ints *nodes) {
    b2c_put_in_order(builder->graph, builder->scratch, nodes);
    for (int done = 0, length; done < nodes->count; done += length) {
        const b2c_statement *statement = b2c_statement_of(builder->graph, nodes->at[done]);
        const int is_placed = backward && builder->graph->role[nodes->at[done]] & B2C_IS_UNKNOWN;
        const b2c_kernel *kernel = is_placed ? &statement->placement : b2c_forward_kernel(statement);
        const b2c_kernel *adjoint = rounding ? b2c_relaxed_gradient(statement) : &statement->gradient;
        length = b2c_stretch(builder->graph, nodes->at + done, nodes->count - done);
        const b2c_batch *batch = b2c_batch_of(builder, nodes->at + done, length, 0);
        b2c_add_steps(builder, forward, batch, kernel, NULL);
        if (rounding)
            b2c_add_steps(builder, rounding, batch,
                          is_placed && statement->place_count.run ? &statement->place_count : kernel, NULL);
        if (backward && (is_placed || statement->kind == B2C_LOGICAL))
            b2c_add_steps(builder, backward, batch, is_placed ? &statement->placed_gradient : adjoint, NULL);
    }
    if (backward) b2c_reverse_steps(backward);
}

void b2c_add_forward(b2c_builder *builder, b2c_steps *forward, b2c_steps *backward, b2c_ints *nodes) {
    b2c_add_relaxed_forward(builder, forward, backward, NULL, nodes);
}

void b2c_push_targets(const b2c_graph *graph, b2c_arena *arena, const b2c_ints *nodes, b2c_ints *cells) {
    for (int n = 0; n < nodes->count; n++) {
        const b2c_cells targets = b2c_cells_of(graph, nodes->at[n], 0);
        for (int k = 0; k < targets.count; k++) B2C_PUSH(arena, *cells) = b2c_cell_at(&targets, k);
    }
}

b2c_stretches b2c_stretches_of(b2c_builder *builder, b2c_ints *cells) {
    b2c_stretches stretches = {0};
    b2c_sort_distinct(builder->scratch, cells);
    for (int k = 0; k < cells->count; k++) {
        b2c_run *last = stretches.count ? &stretches.at[stretches.count - 1] : NULL;
        if (last && cells->at[k] <= last->start + last->length + SMALL_GAP)
            last->length = cells->at[k] - last->start + 1;
        else
            B2C_PUSH(builder->arena, stretches) = (b2c_run){cells->at[k], 1, 1};
    }
    return stretches;
}

void b2c_clear(double *plane, const b2c_stretches *stretches) {
    for (const b2c_run *run = stretches->at; run != stretches->at + stretches->count; run++) {
        if (run->length == 1)
            plane[run->start] = 0;
        else
            memset(plane + run->start, 0, (size_t)run->length * sizeof *plane);
    }
}

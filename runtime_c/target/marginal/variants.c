/* The rows of the model for one state of the members. Rows that read the same values and cells are one variant, so
 * that each is evaluated once however many states and observations share it. */
#include <string.h>

#include "target/marginal/b2c_compiler.h"

static int first_added(const b2c_compiler *compiler) { return compiler->graph->space[B2C_RANDOM].size; }

/* Near a bound or 0, and then a unit or so to either side: a zero at all three is taken for a zero of the structure. */
static double trial_value(const b2c_graph *graph, int cell, int point) {
    static const double near[B2C_TRIAL_POINTS] = {1e-3, 0.6, -0.7}, inside[B2C_TRIAL_POINTS] = {-7, 0.3, 2};
    const int is_bounded = isfinite(graph->low[cell]) || isfinite(graph->high[cell]);
    if (b2c_is_discrete(graph, cell)) return fmax(graph->low[cell], 0);
    return b2c_from_unconstrained(graph, cell, (is_bounded ? inside : near)[point] * (1 + 0.01 * (cell % 17)));
}

void b2c_open_trial_points(b2c_compiler *compiler) {
    const b2c_graph *graph = compiler->graph;
    const b2c_ints *cells = &compiler->planner->model->site_cells;
    const size_t size = (size_t)first_added(compiler);
    compiler->address_of = B2C_NEW(compiler->scratch, int, size);
    for (int point = 0; point < B2C_TRIAL_POINTS; point++) {
        b2c_state *state = &compiler->trial[point];
        b2c_init_state(graph, compiler->scratch, state);
        state->value = memcpy(B2C_NEW(compiler->scratch, double, size), state->value, size * sizeof(double));
        for (int k = 0; k < cells->count; k++) state->value[cells->at[k]] = trial_value(graph, cells->at[k], point);
        for (const int *node = graph->order; node != graph->order + graph->statement_of.count; node++)
            if (graph->role[*node] & B2C_IS_COMPUTED && graph->role[*node] & B2C_IS_NEEDED)
                b2c_run_node(graph, state, b2c_forward_kernel(b2c_statement_of(graph, *node)), *node);
    }
}

int b2c_address_of_constant(b2c_compiler *compiler, double value) {
    const int number = b2c_intern(&compiler->constant_keys, &(uint64_t){b2c_to_bits(value)}, 1);
    if (number == compiler->constant_addresses.count) {
        B2C_PUSH(compiler->scratch, compiler->constant_addresses) = first_added(compiler) + compiler->added.count;
        B2C_PUSH(compiler->scratch, compiler->added) = (b2c_added_cell){{value, value, value}, -1};
    }
    return compiler->constant_addresses.at[number];
}

static const b2c_added_cell *added_at(const b2c_compiler *compiler, int address) {
    return address < first_added(compiler) ? NULL : &compiler->added.at[address - first_added(compiler)];
}

void b2c_put_at(b2c_compiler *compiler, int cell, int address) {
    compiler->address_of[cell] = address;
    for (int point = 0; point < B2C_TRIAL_POINTS; point++)
        compiler->trial[point].value[cell] = added_at(compiler, address)->value[point];
}

static int present_address(const b2c_compiler *compiler, int node, int column) {
    const b2c_cells cells = b2c_cells_of(compiler->graph, node, column);
    const int is_replaced = cells.reference->flags & B2C_LIVE && b2c_is_random(compiler->graph, cells.reference) &&
                            !cells.reference->moving && compiler->marks[cells.start] & B2C_DEPENDS;
    return is_replaced ? compiler->address_of[cells.start] : cells.start;
}

/* A logical node's own cell is no part of what it computes. Returns the variant, which is the last if it is new. */
static int find_variant(b2c_compiler *compiler, int node, int first_column, int *is_new) {
    const b2c_graph *graph = compiler->graph;
    const int column_count = b2c_statement_of(graph, node)->column_count, first_address = compiler->addresses.count;
    compiler->effort++;
    compiler->key.count = 0;
    B2C_PUSH(compiler->scratch, compiler->key) = (uint64_t)graph->statement_of.at[node];
    for (int column = 0; column < column_count; column++) {
        const int address = B2C_PUSH(compiler->scratch, compiler->addresses) =
            column < first_column ? 0 : present_address(compiler, node, column);
        const int is_added =
            b2c_is_random(graph, &b2c_statement_of(graph, node)->references[column]) && added_at(compiler, address);
        if (column < first_column || b2c_statement_of(graph, node)->references[column].flags & B2C_SHARED) continue;
        B2C_PUSH(compiler->scratch, compiler->key) =
            is_added ? b2c_address_bits(address) : b2c_column_identity(graph, node, column, address);
    }
    const int number = b2c_intern(&compiler->variant_keys, compiler->key.at, compiler->key.count);
    if ((*is_new = number == compiler->variants.count))
        B2C_PUSH(compiler->scratch, compiler->variants) = (b2c_row_variant){node, first_address, NAN};
    else
        compiler->addresses.count = first_address;
    return number;
}

void b2c_run_logical(b2c_compiler *compiler, int node) {
    const b2c_graph *graph = compiler->graph;
    const b2c_kernel *kernel = b2c_forward_kernel(b2c_statement_of(graph, node));
    const b2c_cells own = b2c_cells_of(graph, node, 0);
    if (!(compiler->marks[own.start] & B2C_VARIES)) {
        compiler->effort++;
        b2c_run_node(graph, &compiler->trial[0], kernel, node);
        for (int k = 0; k < own.count; k++) {
            const int cell = b2c_cell_at(&own, k);
            b2c_put_at(compiler, cell, b2c_address_of_constant(compiler, compiler->trial[0].value[cell]));
        }
        return;
    }
    int is_new;
    const int variant = find_variant(compiler, node, 1, &is_new), first = compiler->variants.at[variant].first_address;
    if (is_new) {
        b2c_added_cell copy = {.variant = variant};
        for (int point = 0; point < B2C_TRIAL_POINTS; point++) {
            b2c_run_node(graph, &compiler->trial[point], kernel, node);
            copy.value[point] = compiler->trial[point].value[own.start];
        }
        compiler->addresses.at[first] = first_added(compiler) + compiler->added.count;
        B2C_PUSH(compiler->scratch, compiler->added) = copy;
    }
    b2c_put_at(compiler, own.start, compiler->addresses.at[first]);
}

/* Whether nothing that the term depends on can vary, in the present state. */
static int is_constant(const b2c_compiler *compiler, int node, int *marks) {
    const b2c_graph *graph = compiler->graph;
    int is_absorbed = 0;
    for (int column = 0; column < b2c_statement_of(graph, node)->column_count; column++) {
        const b2c_cells cells = b2c_cells_of(graph, node, column);
        const int read = b2c_marks_read(compiler, node, column);
        *marks |= read;
        is_absorbed |= cells.reference->flags & B2C_ABSORBING && !(read & B2C_VARIES) &&
                       compiler->trial[0].value[cells.start] == 0;
    }
    return !(*marks & B2C_VARIES) || (is_absorbed && !(b2c_marks_read(compiler, node, 0) & B2C_VARIES));
}

/* To rule a state out wrongly would only leave it to other moves: b2c_is_summed_over keeps the sampler exact. */
int b2c_variant_of(b2c_compiler *compiler, int node) {
    const b2c_kernel *kernel = &b2c_statement_of(compiler->graph, node)->log_kernel;
    int is_new, marks = 0, zeros = 0, point = 0;
    const int variant = find_variant(compiler, node, 0, &is_new);
    double *constant = &compiler->variants.at[variant].constant;
    if (!is_new) return variant;
    if (is_constant(compiler, node, &marks)) {
        b2c_run_node(compiler->graph, &compiler->trial[0], kernel, node);
        *constant = isnan(compiler->trial[0].term[0]) ? -INFINITY : compiler->trial[0].term[0];
        return variant;
    }
    for (; point < B2C_TRIAL_POINTS && !(marks & B2C_JUMPS); point++) {
        b2c_run_node(compiler->graph, &compiler->trial[point], kernel, node);
        if (compiler->trial[point].term[0] > -INFINITY) break;
        zeros += compiler->trial[point].term[0] == -INFINITY;
    }
    if (point == B2C_TRIAL_POINTS && zeros) *constant = -INFINITY;
    return variant;
}

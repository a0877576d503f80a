/* Compute every logical node that depends on data alone, parents first. */
#include "bind/b2c_messages.h"

enum { UNSEEN, OPEN, VARIES, DONE };

typedef struct {
    int node, column, k;
} visit;

int b2c_sliced_cell(const b2c_cells *cells, int k) {
    int cell = cells->start, d = 0;
    while (cells->reference->moving >> d) d++;
    if (!k) return cell;
    for (int moved = cells->moving_count - 1; moved >= 0; moved--) {
        do d--;
        while (!(cells->reference->moving >> d & 1));
        cell += (moved ? k % cells->counts[moved] : k) * cells->stride[d];
        if (moved) k /= cells->counts[moved];
    }
    return cell;
}

void b2c_init_state(const b2c_graph *graph, b2c_arena *arena, b2c_state *state) {
    const size_t column_room = ((size_t)graph->most_columns * sizeof(b2c_column)) / sizeof(double) + 1;
    b2c_release(arena, state->buffers);
    b2c_release(arena, state->work);
    b2c_release(arena, state->term);
    state->value = graph->space[B2C_RANDOM].value;
    state->data = graph->space[B2C_FIXED].value;
    state->layout = graph->layout;
    state->buffers = B2C_NEW(arena, double, (size_t)graph->program->buffer_count *B2C_BUFFER);
    state->work = B2C_NEW(arena, double, 4 * (size_t)graph->widest + 8 + (size_t)graph->program->system_work);
    state->term = B2C_NEW(arena, double, B2C_BUFFER + column_room); /* b2c_run_node keeps its columns after the terms */
}

void b2c_run_node(const b2c_graph *graph, b2c_state *state, const b2c_kernel *kernel, int node) {
    static const double weight[B2C_LANES] = {1};
    const b2c_table *table = &graph->table[graph->statement_of.at[node]];
    const int row = node - table->first_node;
    b2c_column *columns = (b2c_column *)(void *)(state->term + B2C_BUFFER);
    for (int k = 0; k < table->statement->column_count; k++) {
        const b2c_entries *entries = &table->column[k];
        columns[k] = (b2c_column){.cell = entries->cell ? entries->cell + b2c_entry_of(entries, row) : NULL,
                                  .fixed = entries->number ? entries->number + row : NULL,
                                  .is_data = !b2c_is_random(graph, &table->statement->references[k])};
    }
    kernel->run(state, &(b2c_rows){1, columns, weight});
}

/* Step to the node's next parent that is not known. Returns its node, -1 if there is none, or -2 if it is not logical. */
static int next_parent(const b2c_graph *graph, visit *at) {
    for (; at->column < b2c_statement_of(graph, at->node)->column_count; at->column++, at->k = 0) {
        const b2c_cells cells = b2c_cells_of(graph, at->node, at->column);
        for (; cells.reference->flags & B2C_LIVE && at->k < cells.count; at->k++) {
            const int cell = b2c_cell_at(&cells, at->k);
            if (cells.space->known[cell]) continue;
            if (cells.space->logical[cell] >= 0) return cells.space->logical[cell];
            const int is_gap = cells.space->stochastic[cell] < 0 && !graph->storage[cells.reference->variable].unlisted;
            if (!(is_gap && cells.reference->picked)) return -2;
        }
    }
    return -1;
}

static void compute(b2c_graph *graph, b2c_state *state, int node) {
    const b2c_cells cells = b2c_cells_of(graph, node, 0);
    const double given = cells.space->value[cells.start];
    const int has_given = cells.count == 1 && cells.space->known[cells.start] == B2C_GIVEN;
    for (int k = 0; k < cells.count && !has_given; k++)
        if (cells.space->known[b2c_cell_at(&cells, k)] == B2C_GIVEN) return;
    b2c_run_node(graph, state, &b2c_statement_of(graph, node)->compute, node);
    if (has_given && !(fabs(cells.space->value[cells.start] - given) <= 1e-6 * fabs(given))) {
        cells.space->value[cells.start] = given; /* it stays marked as given, which the checks then refuse */
        return;
    }
    for (int k = 0; k < cells.count; k++) cells.space->known[b2c_cell_at(&cells, k)] = B2C_COMPUTED;
}

static int is_computed(const b2c_graph *graph, int node) {
    const b2c_cells cells = b2c_cells_of(graph, node, 0);
    return !cells.count || cells.space->known[cells.start] == B2C_COMPUTED;
}

void b2c_compute_constants(b2c_graph *graph, b2c_state *state) {
    unsigned char *status = B2C_NEW(graph->arena, unsigned char, graph->statement_of.count);
    B2C_LIST(visit) stack = {0};
    b2c_init_state(graph, graph->arena, state);
    for (int root = 0; root < graph->statement_of.count; root++) {
        if (status[root] != UNSEEN || b2c_statement_of(graph, root)->kind != B2C_LOGICAL || is_computed(graph, root))
            continue;
        B2C_PUSH(graph->arena, stack) = (visit){root, 0, 0};
        while (stack.count) {
            visit *at = &stack.at[stack.count - 1];
            const int node = at->node, flags = b2c_statement_of(graph, node)->flags;
            const int parent = flags & B2C_NOISY && !(flags & B2C_AT_BIND) ? -2 : next_parent(graph, at);
            status[node] = OPEN;
            if (parent >= 0 && status[parent] == UNSEEN) {
                B2C_PUSH(graph->arena, stack) = (visit){parent, 0, 0};
                continue;
            }
            if (parent == -1) compute(graph, state, node);
            status[node] = parent == -1 ? DONE : VARIES;
            stack.count--;
        }
    }
    b2c_release(graph->arena, stack.at);
    b2c_release(graph->arena, status);
}

/* 0 times an unknown is 0, whatever that is. A node that this makes constant may make its children so in turn. */
int b2c_propagate_zeros(b2c_graph *graph, b2c_state *state) {
    const int wanted = B2C_IS_COMPUTED | B2C_IS_NEEDED;
    b2c_space *space = &graph->space[B2C_RANDOM];
    int has_changed = 0;
    for (const int *node = graph->order; node != graph->order + graph->statement_of.count; node++) {
        const b2c_statement *statement = b2c_statement_of(graph, *node);
        if ((graph->role[*node] & wanted) != wanted || statement->kind != B2C_LOGICAL || statement->flags & B2C_NOISY)
            continue;
        if (has_changed && next_parent(graph, &(visit){*node, 0, 0}) == -1) {
            compute(graph, state, *node);
        } else if (statement->fix.run) {
            const int cell = b2c_cells_of(graph, *node, 0).start;
            b2c_run_node(graph, state, &statement->fix, *node);
            if (!isnan(space->value[cell])) space->known[cell] = B2C_COMPUTED;
        }
        if (is_computed(graph, *node)) graph->role[*node] = B2C_IS_CONSTANT, has_changed = 1;
    }
    return has_changed;
}

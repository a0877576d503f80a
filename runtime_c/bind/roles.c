/* What each node is, given the data, and whether the sampler needs it. */
#include <string.h>

#include "bind/b2c_messages.h"

static B2C_NORETURN void refuse_node(const b2c_graph *graph, int node, const char *cause, const char *advice) {
    b2c_message message;
    b2c_text *text = b2c_begin(&message, graph, &b2c_statement_of(graph, node)->place);
    b2c_say_target(text, graph, node);
    b2c_say(text, " %s", cause);
    b2c_show_node(&message, node);
    if (*advice) b2c_say(text, "\n  help: %s", advice);
    b2c_raise(&message, graph->arena->on_error, B2C_BAD_INPUT);
}

static const char SELF_REFERENCE[] = "a relation is not an assignment; give each step a name or an index of its own";

static int logical_role(const b2c_graph *graph, int node) {
    const b2c_cells cells = b2c_cells_of(graph, node, 0);
    const int is_constant = !cells.count || cells.space->known[cells.start] == B2C_COMPUTED;
    const int flags = b2c_statement_of(graph, node)->flags;
    for (int k = 0; k < cells.count; k++) {
        const int cell = b2c_cell_at(&cells, k);
        if (cells.space->known[cell] == B2C_GIVEN && flags & B2C_FIELD)
            refuse_node(graph, node, "is given in the data, but this distribution can only be a prior", "");
        if (cells.space->known[cell] == B2C_GIVEN)
            refuse_node(graph, node, "is given in the data, but the model also computes it",
                        "data need a distribution, as in y ~ dnorm(mean, tau); or else take it out of the data");
        if (!is_constant && cells.space->stochastic[cell] >= 0)
            refuse_node(graph, node, "has a distribution, and is also computed here from unknowns",
                        "a node can have both ~ and <- only if the <- side depends on data alone");
    }
    if (is_constant) return B2C_IS_CONSTANT;
    const int is_hidden = b2c_is_hidden(graph, cells.reference->variable);
    if (flags & B2C_AT_BIND) refuse_node(graph, node, "is in the data block, but the data do not fix its value", "");
    if (b2c_is_random(graph, cells.reference)) return B2C_IS_COMPUTED;
    if (!is_hidden) refuse_node(graph, node, "depends on a node that is defined in terms of itself", SELF_REFERENCE);
    return B2C_IS_CONSTANT;
}

static int stochastic_role(b2c_graph *graph, int node) {
    const b2c_distribution *distribution = b2c_statement_of(graph, node)->distribution;
    const b2c_cells cells = b2c_cells_of(graph, node, 0);
    int known = 0;
    if (distribution->is_evidence && !cells.space->known[cells.start])
        cells.space->value[cells.start] = 0, cells.space->known[cells.start] = B2C_COMPUTED;
    for (int k = 0; k < cells.count; k++) known += cells.space->known[b2c_cell_at(&cells, k)] != 0;
    if (!cells.count) return B2C_IS_CONSTANT;
    if (known == cells.count) return B2C_IS_OBSERVED | B2C_IS_NEEDED;
    if (known && distribution->constraint)
        refuse_node(graph, node, "is partly observed, which this distribution cannot be", "");
    if (distribution->is_function) return B2C_IS_COMPUTED;
    const int is_evidence = known || b2c_statement_of(graph, node)->censor.run;
    return B2C_IS_UNKNOWN | (is_evidence || b2c_statement_of(graph, node)->flags & B2C_UNDRAWABLE ? B2C_IS_NEEDED : 0);
}

static void use_tricks(b2c_graph *graph) {
    for (int s = 0; s + 1 < graph->program->statement_count; s++) {
        b2c_table *table = &graph->table[s];
        const b2c_statement *trick = &graph->program->statements[s + 1];
        int applies = trick->flags & B2C_TRICK && table->row_count;
        for (int row = 0; applies && row < table->row_count; row++) {
            const int cell = table->column[0].cell[row];
            applies = graph->space[B2C_RANDOM].known[cell] &&
                      graph->space[B2C_RANDOM].value[cell] == trick->distribution->trick;
        }
        if (applies) table->statement = trick;
    }
}

static void mark_parents(b2c_graph *graph, int node, int mark, int flags, b2c_ints *stack) {
    const b2c_statement *statement = b2c_statement_of(graph, node);
    for (int column = 1; column < statement->column_count; column++) {
        const b2c_reference *reference = &statement->references[column];
        if (!b2c_is_random(graph, reference) || (flags && !(reference->flags & flags))) continue;
        if (b2c_repeats(graph, node, column) && graph->role[node - 1] == graph->role[node]) continue;
        const b2c_cells cells = b2c_cells_of(graph, node, column);
        for (int k = 0; k < cells.count; k++) {
            const int parent = b2c_producer(graph, b2c_cell_at(&cells, k));
            if (parent < 0 || graph->role[parent] & mark) continue;
            graph->role[parent] |= (unsigned char)mark;
            B2C_PUSH(graph->arena, *stack) = parent;
        }
    }
}

/* Give `mark` to every ancestor of the nodes that have it, through the references with these flags, or with any. All
 * the observations must have it, and they pass it only to what their densities read. */
static void spread_upwards(b2c_graph *graph, int mark, int flags) {
    b2c_ints stack = {0};
    b2c_mark_observed_parents(graph, mark);
    for (int node = 0; node < graph->statement_of.count; node++)
        if (graph->role[node] & mark && !(graph->role[node] & B2C_IS_OBSERVED)) B2C_PUSH(graph->arena, stack) = node;
    while (stack.count) mark_parents(graph, stack.at[--stack.count], mark, flags, &stack);
    b2c_release(graph->arena, stack.at);
}

/* For cross-validation, an array named "#held out" has addresses of cells whose nodes are to add no term. An observed
 * one keeps its value for any node that reads it. */
static void hold_out(b2c_graph *graph, const b2c_array *data, int count) {
    const b2c_space *space = &graph->space[B2C_RANDOM];
    for (const b2c_array *array = data; array != data + count; array++)
        for (int64_t k = 0; array->name && !strcmp(array->name, "#held out") && k < b2c_array_size(array); k++) {
            const double cell = array->values[k];
            const int node = cell >= 0 && cell < space->size ? space->stochastic[(int)cell] : -1;
            if (node >= 0) graph->role[node] = graph->role[node] & B2C_IS_UNKNOWN ? B2C_IS_UNKNOWN : B2C_IS_CONSTANT;
        }
}

static void find_roles(b2c_graph *graph, const b2c_array *data, int array_count) {
    const int count = graph->statement_of.count;
    b2c_release(graph->arena, graph->role);
    graph->role = B2C_NEW(graph->arena, unsigned char, count);
    for (int node = 0; node < count; node++) {
        const int is_logical = b2c_statement_of(graph, node)->kind == B2C_LOGICAL;
        graph->role[node] = (unsigned char)(is_logical ? logical_role(graph, node) : stochastic_role(graph, node));
    }
    use_tricks(graph);
    hold_out(graph, data, array_count);
}

static void order_needed_nodes(b2c_graph *graph) {
    b2c_link_cells(graph);
    const int on_cycle = b2c_order_nodes(graph);
    if (on_cycle >= 0) refuse_node(graph, on_cycle, "is defined in terms of itself", SELF_REFERENCE);
    spread_upwards(graph, B2C_IS_NEEDED, B2C_LIVE | B2C_CENSORING);
}

void b2c_assign_roles(b2c_graph *graph, b2c_state *state, const b2c_array *data, int array_count) {
    find_roles(graph, data, array_count);
    if (b2c_unroll_long_ranges(graph)) {
        b2c_compute_constants(graph, state);
        find_roles(graph, data, array_count);
    }
    order_needed_nodes(graph);
    /* On a cycle, which nodes are each other's parents is part of the model's meaning, so no link may be dropped. */
    const int has_zeros = !graph->has_cycle && b2c_propagate_zeros(graph, state);
    if ((!graph->has_cycle && b2c_unroll_reductions(graph)) || has_zeros) {
        b2c_compute_constants(graph, state);
        find_roles(graph, data, array_count);
        order_needed_nodes(graph);
    }
    const int count = graph->statement_of.count;
    if (b2c_merge_common_subexpressions(graph)) {
        for (int node = 0; node < count; node++)
            if (graph->role[node] & B2C_IS_COMPUTED) graph->role[node] = B2C_IS_COMPUTED;
        order_needed_nodes(graph);
    }
    for (int node = 0; node < count; node++) {
        if (!(graph->role[node] & B2C_IS_NEEDED)) continue;
        if (b2c_statement_of(graph, node)->flags & B2C_NOISY)
            refuse_node(graph, node, "is a fresh draw each time, so no observation can depend on it", "");
        graph->role[node] |= B2C_SERVES_START;
    }
    spread_upwards(graph, B2C_SERVES_START, 0);
}

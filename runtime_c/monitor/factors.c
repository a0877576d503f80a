/* A bound model as a factor graph, for analyses of its draws. */
#include <stdlib.h>
#include <string.h>

#include "monitor/b2c_factors.h"
#include "plan/b2c_model.h"

enum { ROOM_FOR_NUMBER = 16 };

typedef struct {
    b2c_factor_graph *result;
    const b2c_graph *graph;
    B2C_LIST(b2c_factor) factors;
    b2c_ints cells, children, censors;
    int *factor_of; /* by node: the factor of the joint density that holds its own, or -1 */
    int *visited;   /* by node: 1 + the last factor whose search met it */
} lister;

static int is_top_level(const b2c_graph *graph, int node) { return !b2c_has_unknown_parent(graph, node, B2C_LIVE); }

/* The first cell of each node that makes up an observation. */
static void list_evidence(lister *list, b2c_likelihood_term term) {
    list->censors.count = 0;
    if (term.kind == B2C_INTERVAL_TERM)
        b2c_find_censors(list->graph, term.node, &list->result->scratch, &list->censors);
    B2C_PUSH(&list->result->arena, list->cells) = b2c_cells_of(list->graph, term.node, 0).start;
    for (int k = 0; k < list->censors.count; k++)
        B2C_PUSH(&list->result->arena, list->cells) = b2c_cells_of(list->graph, list->censors.at[k], 0).start;
}

static int add_factor(lister *list, int node, b2c_likelihood_term term, int flags) {
    const b2c_graph *graph = list->graph;
    const b2c_cells cells = b2c_cells_of(graph, node, 0);
    const int first_cell = list->cells.count;
    for (int k = 0; flags & (B2C_FACTOR_UNKNOWN | B2C_FACTOR_BARREN) && k < cells.count; k++)
        if (!cells.space->known[b2c_cell_at(&cells, k)])
            B2C_PUSH(&list->result->arena, list->cells) = b2c_cell_at(&cells, k);
    if (flags & B2C_FACTOR_OBSERVATION) list_evidence(list, term);
    const b2c_statement *statement = b2c_statement_of(graph, term.node);
    const int constraint = statement->distribution->constraint;
    if (statement->distribution->is_discrete) flags |= B2C_FACTOR_DISCRETE;
    if (statement->distribution->is_function) flags |= B2C_FACTOR_FUNCTION;
    if (constraint == B2C_SIMPLEX) flags |= B2C_FACTOR_SIMPLEX;
    if (constraint == B2C_SYMMETRIC) flags |= B2C_FACTOR_SYMMETRIC;
    if (constraint == B2C_TOTAL) flags |= B2C_FACTOR_TOTAL;
    if (statement->flags & B2C_UNNORMALISED) flags |= B2C_FACTOR_UNNORMALISED;
    if (!(flags & B2C_FACTOR_OBSERVATION) && statement->flags & B2C_UNDRAWABLE && !statement->distribution->is_function)
        flags |= B2C_FACTOR_UNNORMALISED;
    if (b2c_has_unknown_parent(graph, term.node, B2C_BOUNDING)) flags |= B2C_FACTOR_MOVING_SUPPORT;
    if (flags & (B2C_FACTOR_UNKNOWN | B2C_FACTOR_BARREN) && is_top_level(graph, node)) flags |= B2C_FACTOR_TOP_LEVEL;
    if (b2c_is_on_true_cycle(graph, term.node)) flags |= B2C_FACTOR_CUT | B2C_FACTOR_SHARED;
    B2C_PUSH(&list->result->arena, list->factors) = (b2c_factor){.variable = cells.reference->variable,
                                                                 .cell = cells.start,
                                                                 .flags = flags,
                                                                 .first_cell = first_cell,
                                                                 .cell_count = list->cells.count - first_cell};
    B2C_PUSH(&list->result->arena, list->result->terms) = term;
    return list->factors.count - 1;
}

/* If nothing else reads an observation's unseen cells, they are integrated out, and its likelihood is a factor of the
 * joint density. Otherwise they are unknowns, with a factor of their own. */
static void list_factors(lister *list) {
    const b2c_graph *graph = list->graph;
    b2c_arena *scratch = &list->result->scratch;
    const int count = graph->statement_of.count;
    const b2c_likelihood_term *observations = b2c_find_observations(graph, scratch);
    int *stand_in = b2c_filled(scratch, (size_t)count, -1); /* by node: the observation whose factor replaces it */
    unsigned char *is_partly_seen = B2C_NEW(scratch, unsigned char, count);
    b2c_ints censors = {0};
    for (int node = 0; node < count; node++) {
        const b2c_likelihood_term term = observations[node];
        if (term.kind == B2C_DENSITY_TERM) stand_in[node] = node;
        if (term.kind == B2C_NO_TERM || term.kind == B2C_DENSITY_TERM) continue;
        is_partly_seen[term.node] = 1;
        if (b2c_find_censors(graph, term.node, scratch, &censors) || term.kind == B2C_UNAVAILABLE_TERM) continue;
        if (term.kind != B2C_INTERVAL_TERM && censors.count) continue;
        stand_in[node] = stand_in[term.node] = node;
        for (int k = 0; k < censors.count; k++) stand_in[censors.at[k]] = node;
    }
    for (int k = 0; k < count; k++) {
        const int node = graph->order[k], role = graph->role[node];
        const b2c_statement *statement = b2c_statement_of(graph, node);
        b2c_likelihood_term own = {B2C_DENSITY_TERM, node};
        if (observations[node].kind) {
            const int flags = B2C_FACTOR_OBSERVATION | (stand_in[node] == node ? B2C_FACTOR_JOINT : 0);
            list->factor_of[node] = add_factor(list, node, observations[node], flags);
        }
        if (stand_in[node] >= 0 || !(role & (B2C_IS_OBSERVED | B2C_IS_UNKNOWN))) continue;
        if (statement->distribution->is_function && is_top_level(graph, node)) continue;
        int flags = role & B2C_IS_NEEDED ? B2C_FACTOR_JOINT : B2C_FACTOR_BARREN;
        if (role & B2C_IS_UNKNOWN && role & B2C_IS_NEEDED) flags |= B2C_FACTOR_UNKNOWN;
        if (is_partly_seen[node]) flags |= B2C_FACTOR_PARTLY_SEEN;
        if (role & B2C_IS_UNKNOWN && statement->censored.run && !is_partly_seen[node])
            own.kind = B2C_BOUNDED_PRIOR_TERM;
        list->factor_of[node] = add_factor(list, node, own, flags);
    }
    for (int node = 0; node < count; node++)
        if (stand_in[node] >= 0) list->factor_of[node] = list->factor_of[stand_in[node]];
}

/* Search below one unknown, through logical nodes. Returns the flags that it earns. */
static int find_children(lister *list, int factor, int most, b2c_ints *pending) {
    const b2c_graph *graph = list->graph;
    const int own = list->result->terms.at[factor].node;
    int met = 0;
    list->visited[own] = factor + 1;
    pending->count = 0;
    B2C_PUSH(&list->result->scratch, *pending) = own;
    while (pending->count) {
        const b2c_cells cells = b2c_cells_of(graph, pending->at[--pending->count], 0);
        for (int k = 0; k < cells.count; k++) {
            const int cell = b2c_cell_at(&cells, k);
            for (int e = graph->first_edge[cell]; e < graph->first_edge[cell + 1]; e++) {
                const b2c_readers readers = b2c_readers_at(graph, e);
                const b2c_statement *statement = b2c_statement_of(graph, readers.node);
                const int flags = statement->references[readers.column].flags;
                if (!(flags & (B2C_LIVE | B2C_CENSORING))) continue;
                for (int node = readers.node; node < readers.node + readers.count; node++) {
                    if (list->visited[node] == factor + 1 || !(graph->role[node] & B2C_IS_NEEDED)) continue;
                    if (statement->flags & B2C_CUT || !(flags & B2C_LIVE)) return B2C_FACTOR_CUT | B2C_FACTOR_SHARED;
                    if (++met > most) return B2C_FACTOR_SHARED;
                    list->visited[node] = factor + 1;
                    if (graph->role[node] & B2C_IS_COMPUTED)
                        B2C_PUSH(&list->result->scratch, *pending) = node;
                    else if (list->factor_of[node] >= 0)
                        B2C_PUSH(&list->result->arena, list->children) = list->factor_of[node];
                }
            }
        }
    }
    return 0;
}

/* The compiler's own variables may share a name with one another, or with the user's. */
static const char *distinct_name(b2c_factor_graph *result, int variable) {
    const b2c_symbol *symbols = result->graph->program->symbols;
    if (!b2c_is_hidden(result->graph, variable)) return symbols[variable].name;
    int earlier = 0;
    for (int v = 0; v < variable; v++) earlier += !strcmp(symbols[v].name, symbols[variable].name);
    b2c_text text = b2c_new_text(&result->arena, strlen(symbols[variable].name) + ROOM_FOR_NUMBER);
    b2c_say(&text, "%s#%d", symbols[variable].name, earlier);
    return text.at;
}

static void describe_cells(b2c_factor_graph *result) {
    const b2c_graph *graph = result->graph;
    const b2c_space *space = &graph->space[B2C_RANDOM];
    b2c_node *variables = B2C_NEW(&result->arena, b2c_node, graph->program->symbol_count);
    double *value = B2C_NEW(&result->arena, double, space->size);
    for (int v = 0; v < graph->program->symbol_count; v++) {
        const b2c_symbol *symbol = &graph->program->symbols[v];
        const int start = symbol->is_random && graph->storage[v].is_placed ? graph->storage[v].start : -1;
        variables[v] = (b2c_node){distinct_name(result, v), symbol->rank, graph->storage[v].shape, start};
    }
    for (int cell = 0; cell < space->size; cell++) value[cell] = space->known[cell] ? space->value[cell] : NAN;
    b2c_factors *listed = &result->listed;
    listed->variables = variables, listed->variable_count = graph->program->symbol_count;
    listed->value = value, listed->low = graph->low, listed->high = graph->high, listed->address_count = space->size;
}

static void list_all(b2c_factor_graph *result, int most_children) {
    const b2c_graph *graph = result->graph;
    lister list = {.result = result, .graph = graph};
    list.factor_of = b2c_filled(&result->scratch, (size_t)graph->statement_of.count, -1);
    list.visited = B2C_NEW(&result->scratch, int, graph->statement_of.count);
    list_factors(&list);
    b2c_ints pending = {0};
    for (int k = 0; k < list.factors.count; k++) {
        b2c_factor *factor = &list.factors.at[k];
        factor->first_child = list.children.count;
        if (factor->flags & B2C_FACTOR_UNKNOWN) factor->flags |= find_children(&list, k, most_children, &pending);
        if (factor->flags & B2C_FACTOR_SHARED) list.children.count = factor->first_child;
        factor->child_count = list.children.count - factor->first_child;
    }
    result->listed.factors = list.factors.at, result->listed.count = list.factors.count;
    result->listed.cells = list.cells.at, result->listed.children = list.children.at;
    describe_cells(result);
}

b2c_status b2c_open_factors(const b2c_model *model, int most_children, b2c_factors **factors, b2c_error *error) {
    b2c_factor_graph *const result = calloc(1, sizeof *result);
    *factors = NULL;
    if (!result) return b2c_out_of_memory(error);
    result->on_error.error = error;
    if (setjmp(result->on_error.jump)) {
        const b2c_status status = result->on_error.status;
        b2c_free_factors(&result->listed);
        return status;
    }
    result->arena.on_error = result->scratch.on_error = &result->on_error;
    result->graph = &model->graph;
    list_all(result, most_children);
    b2c_empty(&result->scratch);
    *factors = &result->listed;
    return B2C_OK;
}

void b2c_free_factors(b2c_factors *factors) {
    b2c_factor_graph *whole = (b2c_factor_graph *)(void *)factors;
    if (!whole) return;
    b2c_empty(&whole->arena);
    b2c_empty(&whole->scratch);
    free(whole);
}

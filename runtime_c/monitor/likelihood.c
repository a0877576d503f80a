#include "monitor/b2c_likelihood.h"

int b2c_find_censors(const b2c_graph *graph, int node, b2c_arena *arena, b2c_ints *censors) {
    const b2c_cells cells = b2c_cells_of(graph, node, 0);
    int has_other_readers = 0;
    censors->count = 0;
    for (int k = 0; k < cells.count; k++) {
        const int cell = b2c_cell_at(&cells, k);
        for (int e = graph->first_edge[cell]; e < graph->first_edge[cell + 1]; e++) {
            const b2c_readers readers = b2c_readers_at(graph, e);
            const int flags = b2c_statement_of(graph, readers.node)->references[readers.column].flags;
            const int end = readers.node + readers.count;
            for (int reader = readers.node; reader < end && (flags & B2C_THRESHOLDED || !has_other_readers); reader++)
                if (flags & B2C_THRESHOLDED && graph->role[reader] & B2C_IS_OBSERVED)
                    B2C_PUSH(arena, *censors) = reader;
                else if (reader != node && graph->role[reader] & B2C_IS_NEEDED)
                    has_other_readers = 1;
        }
    }
    return has_other_readers;
}

static int has_known_cell(const b2c_graph *graph, int node) {
    const b2c_cells cells = b2c_cells_of(graph, node, 0);
    for (int k = 0; k < cells.count; k++)
        if (cells.space->known[b2c_cell_at(&cells, k)]) return 1;
    return 0;
}

static int reads_unknown_besides(const b2c_graph *graph, int node, int flags, int own) {
    for (int column = 1; column < b2c_statement_of(graph, node)->column_count; column++) {
        const b2c_cells cells = b2c_cells_of(graph, node, column);
        const int counts = cells.reference->flags & flags && b2c_is_random(graph, cells.reference);
        for (int k = 0; counts && k < cells.count; k++) {
            const int parent = b2c_producer(graph, b2c_cell_at(&cells, k));
            if (parent < 0 || parent == own) continue;
            const int may_be_determinant =
                node == own && graph->role[own] & B2C_IS_ON_CYCLE && graph->role[parent] & B2C_IS_COMPUTED;
            if (!may_be_determinant || reads_unknown_besides(graph, parent, B2C_LIVE, own)) return 1;
        }
    }
    return 0;
}

int b2c_has_unknown_parent(const b2c_graph *graph, int node, int flags) {
    return reads_unknown_besides(graph, node, flags, node);
}

static b2c_term_kind observed_kind(const b2c_graph *graph, int node) {
    const b2c_statement *statement = b2c_statement_of(graph, node);
    if (b2c_is_hidden(graph, statement->references->variable)) return B2C_NO_TERM;
    if (statement->flags & B2C_FIELD_CELL) return B2C_UNAVAILABLE_TERM;
    /* A dinterval of a value that was seen only repeats it. */
    return statement->distribution->is_function && !b2c_has_unknown_parent(graph, node, B2C_LIVE) ? B2C_NO_TERM
                                                                                                  : B2C_DENSITY_TERM;
}

/* I() on a top-level parameter is the old way to truncate a prior, and no observation. */
static b2c_term_kind unknown_kind(const b2c_graph *graph, int node, int is_outcome) {
    const b2c_statement *statement = b2c_statement_of(graph, node);
    if (b2c_is_hidden(graph, statement->references->variable)) return B2C_NO_TERM;
    if (statement->censored.run)
        return is_outcome || b2c_has_unknown_parent(graph, node, B2C_LIVE) ? B2C_CENSORED_TERM : B2C_NO_TERM;
    if (!has_known_cell(graph, node)) return B2C_NO_TERM;
    return statement->observed_part.run ? B2C_MARGINAL_TERM : B2C_UNAVAILABLE_TERM;
}

b2c_likelihood_term *b2c_find_observations(const b2c_graph *graph, b2c_arena *arena) {
    const int count = graph->statement_of.count;
    b2c_likelihood_term *terms = B2C_NEW(arena, b2c_likelihood_term, count);
    unsigned char *is_outcome = B2C_NEW(arena, unsigned char, graph->program->symbol_count); /* by variable */
    for (int node = 0; node < count; node++) {
        if (!(graph->role[node] & B2C_IS_OBSERVED)) continue;
        is_outcome[b2c_statement_of(graph, node)->references->variable] = 1;
        terms[node] = (b2c_likelihood_term){observed_kind(graph, node), node};
    }
    b2c_ints censors = {0};
    for (int node = 0; node < count; node++) {
        if (!(graph->role[node] & B2C_IS_UNKNOWN) || !(graph->role[node] & B2C_IS_NEEDED)) continue;
        const b2c_statement *statement = b2c_statement_of(graph, node);
        const int is_of_outcome = is_outcome[statement->references->variable];
        terms[node] = (b2c_likelihood_term){unknown_kind(graph, node, is_of_outcome), node};
        /* A threshold on a parameter that other nodes read is a constraint, and keeps its term of 0. */
        if ((b2c_find_censors(graph, node, arena, &censors) && !is_of_outcome) || !censors.count) continue;
        b2c_term_kind kind = statement->interval.run ? B2C_INTERVAL_TERM : B2C_UNAVAILABLE_TERM;
        for (int k = 0; k < censors.count; k++)
            if (!b2c_statement_of(graph, censors.at[k])->threshold.run) kind = B2C_UNAVAILABLE_TERM;
        for (int k = 0; k < censors.count; k++) terms[censors.at[k]].kind = B2C_NO_TERM;
        terms[node].kind = B2C_NO_TERM;
        terms[is_of_outcome ? node : censors.at[0]] = (b2c_likelihood_term){kind, node};
    }
    return terms;
}

static void add_densities(b2c_forward_planner *planner, b2c_term_steps *steps, b2c_ints *nodes, int end) {
    if (!nodes->count) return;
    const b2c_batch *batch = b2c_batch_of(&planner->builder, nodes->at, nodes->count, 0);
    for (int c = 0, place = end - nodes->count; c < batch->chunk_count; place += batch->chunks[c++].count)
        B2C_PUSH(planner->builder.arena, *steps) =
            (b2c_term_step){{B2C_DENSITY_TERM, nodes->at[0]}, place, &batch->chunks[c], {0}};
    nodes->count = 0;
}

/* The censored node's own value is not read, so it must not become an input. */
static void want_thresholds(b2c_forward_planner *planner, int censor) {
    const b2c_graph *graph = planner->builder.graph;
    for (int column = 1; column < b2c_statement_of(graph, censor)->column_count; column++) {
        const b2c_cells cells = b2c_cells_of(graph, censor, column);
        const int is_read = !(cells.reference->flags & (B2C_INLINED | B2C_THRESHOLDED));
        for (int k = 0; is_read && b2c_is_random(graph, cells.reference) && k < cells.count; k++)
            b2c_want_cell(planner, b2c_cell_at(&cells, k));
    }
}

b2c_term_steps b2c_plan_terms(b2c_forward_planner *planner, const b2c_likelihood_term *terms, int count) {
    const b2c_graph *graph = planner->builder.graph;
    const int *statement_of = graph->statement_of.at;
    b2c_term_steps steps = {0};
    b2c_ints plain = {0};
    for (int place = 0; place < count; place++) {
        const b2c_term_kind kind = terms[place].kind;
        const int node = terms[place].node;
        if (kind != B2C_DENSITY_TERM || (plain.count && statement_of[node] != statement_of[plain.at[0]]))
            add_densities(planner, &steps, &plain, place);
        if (kind == B2C_NO_TERM) continue;
        b2c_want_parents(planner, node, kind != B2C_DENSITY_TERM);
        if ((kind == B2C_DENSITY_TERM || kind == B2C_BOUNDED_PRIOR_TERM) && graph->role[node] & B2C_IS_UNKNOWN) {
            const b2c_cells own = b2c_cells_of(graph, node, 0);
            for (int k = 0; k < own.count; k++) b2c_want_cell(planner, b2c_cell_at(&own, k));
        }
        if (kind == B2C_DENSITY_TERM) {
            B2C_PUSH(planner->builder.scratch, plain) = node;
            continue;
        }
        b2c_term_step step = {terms[place], place, NULL, {0}};
        if (kind == B2C_INTERVAL_TERM) b2c_find_censors(graph, node, planner->builder.arena, &step.censors);
        for (int k = 0; k < step.censors.count; k++) want_thresholds(planner, step.censors.at[k]);
        B2C_PUSH(planner->builder.arena, steps) = step;
    }
    add_densities(planner, &steps, &plain, count);
    return steps;
}

/* Each censor narrows the cell's bounds, in the recorder's planes. */
static void run_interval(const b2c_term_step *step, b2c_recorder *recorder, b2c_state *state) {
    const b2c_graph *graph = recorder->graph;
    const int node = step->term.node, cell = b2c_cells_of(graph, node, 0).start;
    double *const low = state->low, *const high = state->high;
    state->low = recorder->low, state->high = recorder->high;
    state->low[cell] = -INFINITY, state->high[cell] = INFINITY;
    for (int k = 0; k < step->censors.count; k++)
        b2c_run_node(graph, state, &b2c_statement_of(graph, step->censors.at[k])->threshold, step->censors.at[k]);
    b2c_run_node(graph, state, &b2c_statement_of(graph, node)->interval, node);
    if (state->low[cell] > state->high[cell]) state->term[0] = -INFINITY;
    state->low = low, state->high = high;
}

/* The kernel knows the missing cells as NaN. */
static void run_marginal(int node, b2c_recorder *recorder, b2c_state *state) {
    const b2c_cells cells = b2c_cells_of(recorder->graph, node, 0);
    for (int k = 0; k < cells.count; k++) {
        const int cell = b2c_cell_at(&cells, k);
        recorder->low[cell] = state->value[cell];
        if (!cells.space->known[cell]) state->value[cell] = NAN;
    }
    b2c_run_node(recorder->graph, state, &b2c_statement_of(recorder->graph, node)->observed_part, node);
    for (int k = 0; k < cells.count; k++) state->value[b2c_cell_at(&cells, k)] = recorder->low[b2c_cell_at(&cells, k)];
}

int b2c_run_term_step(const b2c_term_step *step, b2c_recorder *recorder, b2c_state *state) {
    const int node = step->term.node;
    const b2c_statement *statement = b2c_statement_of(recorder->graph, node);
    switch (step->term.kind) {
    case B2C_DENSITY_TERM: statement->density.run(state, step->rows); return step->rows->count;
    case B2C_CENSORED_TERM: b2c_run_node(recorder->graph, state, &statement->censored, node); break;
    case B2C_INTERVAL_TERM: run_interval(step, recorder, state); break;
    case B2C_MARGINAL_TERM: run_marginal(node, recorder, state); break;
    case B2C_BOUNDED_PRIOR_TERM: {
        b2c_run_node(recorder->graph, state, &statement->censored, node);
        const double log_mass = state->term[0];
        b2c_run_node(recorder->graph, state, &statement->density, node);
        state->term[0] -= log_mass;
        break;
    }
    default: state->term[0] = NAN;
    }
    return 1;
}

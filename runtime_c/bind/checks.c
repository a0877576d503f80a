/* Mistakes that show once the data are bound: gaps, clashes, and observations that cannot be. */
#include "bind/b2c_messages.h"

static B2C_NORETURN void raise_at_bind(b2c_message *message) {
    b2c_raise(message, message->graph->arena->on_error, B2C_BAD_INPUT);
}

static int is_observed(const b2c_graph *graph, int node) {
    const b2c_cells cells = b2c_cells_of(graph, node, 0);
    return cells.count && cells.space->known[cells.start];
}

static B2C_NORETURN void refuse_gap(const b2c_graph *graph, int node, const b2c_cells *cells, int cell) {
    const int variable = cells->reference->variable;
    const b2c_array *given = graph->storage[variable].given;
    b2c_message message;
    b2c_text *text = b2c_begin(&message, graph, &cells->reference->place);
    b2c_say_cell(text, graph, variable, cell);
    if (cells->space->known[cell])
        b2c_say(text, " is data, but one statement defines the rest of its array; define this cell in the model too");
    else
        b2c_say(text,
                given ? " is NA in the data, and the model does not define it" : " is used here, but never defined");
    b2c_show_node(&message, node);
    if (given && !cells->space->known[cell])
        b2c_say(text, "\n  help: give it a value, leave that row out, or give it a distribution so that it is imputed");
    raise_at_bind(&message);
}

/* How many of a slice's first cells the row before read too, as under a growing or shrinking range. */
static int cells_read_before(const b2c_graph *graph, int node, int column, const b2c_cells *cells) {
    if (cells->moving_count != 1 || node == graph->table[graph->statement_of.at[node]].first_node) return 0;
    const b2c_cells before = b2c_cells_of(graph, node - 1, column);
    const int gap = cells->start - before.start;
    return gap >= 0 && cells->step && gap % cells->step == 0 && gap / cells->step < before.count
               ? before.count - gap / cells->step
               : 0;
}

/* A part that the compiler split off may lie where nothing reads it, so its gap is a mistake only once it is read. */
static int has_gap(const b2c_graph *graph, int node, const unsigned char *is_broken, int must_refuse) {
    const b2c_statement *statement = b2c_statement_of(graph, node);
    const int counts =
        B2C_LIVE | B2C_INLINED | (statement->censor.run && !is_observed(graph, node) ? B2C_CENSORING : 0);
    for (int column = 1; column < statement->column_count; column++) {
        const b2c_reference *reference = &statement->references[column];
        if (!(reference->flags & counts) || reference->picked) continue;
        if (graph->storage[reference->variable].unlisted || graph->storage[reference->variable].is_plain_data) continue;
        if (reference->flags & B2C_LIVE && b2c_repeats(graph, node, column) && !is_broken[node - 1]) continue;
        const b2c_cells cells = b2c_cells_of(graph, node, column);
        const int checked = cells_read_before(graph, node, column, &cells);
        for (int k = checked && !is_broken[node - 1] ? checked : 0; k < cells.count; k++) {
            const int cell = b2c_cell_at(&cells, k), definer = cells.space->logical[cell];
            if (definer >= 0 && is_broken[definer]) return must_refuse ? has_gap(graph, definer, is_broken, 1) : 1;
            const int exists = cells.space->known[cell] || cells.space->stochastic[cell] >= 0;
            if (definer >= 0 || (exists && !(reference->flags & B2C_INLINED))) continue;
            if (must_refuse) refuse_gap(graph, node, &cells, cell);
            return 1;
        }
    }
    return 0;
}

static int is_part(const b2c_graph *graph, const b2c_statement *statement) {
    return statement->kind == B2C_LOGICAL && b2c_is_hidden(graph, statement->references->variable);
}

/* The flags of the references through which a variable has no gap to be found, wherever it is read. */
static int safe_reads_of(const b2c_graph *graph, int variable) {
    const b2c_storage *storage = &graph->storage[variable];
    const b2c_space *space = &graph->space[graph->program->symbols[variable].is_random];
    int safe = b2c_is_hidden(graph, variable) ? 0 : ~0;
    for (int cell = storage->start; safe && !storage->is_plain_data && cell < storage->start + storage->size; cell++)
        if (space->logical[cell] < 0) safe &= space->known[cell] || space->stochastic[cell] >= 0 ? ~B2C_INLINED : 0;
    return safe;
}

static int may_have_gaps(const b2c_statement *statement, const int *safe_reads) {
    for (const b2c_reference *read = statement->references + 1; read < statement->references + statement->column_count;
         read++)
        if (read->variable != B2C_NUMBER && read->flags & ~safe_reads[read->variable]) return 1;
    return 0;
}

void b2c_check_reads(const b2c_graph *graph) {
    unsigned char *is_broken = B2C_NEW(graph->arena, unsigned char, graph->statement_of.count);
    int *safe_reads = B2C_NEW(graph->arena, int, graph->program->symbol_count);
    for (int v = 0; v < graph->program->symbol_count; v++) safe_reads[v] = safe_reads_of(graph, v);
    for (const b2c_table *table = graph->table; table != graph->table + graph->program->statement_count; table++) {
        if (!may_have_gaps(table->statement, safe_reads)) continue;
        for (int node = table->first_node; node < table->first_node + table->row_count; node++)
            is_broken[node] = (unsigned char)has_gap(graph, node, is_broken, !is_part(graph, table->statement));
    }
    b2c_release(graph->arena, safe_reads), b2c_release(graph->arena, is_broken);
}

static int is_fixed(const b2c_graph *graph, int node, int flag) {
    for (int column = 1; column < b2c_statement_of(graph, node)->column_count; column++) {
        const b2c_cells cells = b2c_cells_of(graph, node, column);
        for (int k = 0; cells.reference->flags & flag && b2c_is_random(graph, cells.reference) && k < cells.count;
             k++) {
            const int parent = b2c_producer(graph, b2c_cell_at(&cells, k));
            if (parent >= 0 && parent != node) return 0;
        }
    }
    return 1;
}

static B2C_NORETURN void refuse_observation(const b2c_graph *graph, int node, int cell, double low, double high) {
    const b2c_statement *statement = b2c_statement_of(graph, node);
    b2c_message message;
    b2c_text *text = b2c_begin(&message, graph, &statement->place);
    b2c_say_cell(text, graph, statement->references->variable, cell);
    const double x = graph->space[B2C_RANDOM].value[cell];
    b2c_say(text, " is %.15g, but under %s it must be ", x, statement->distribution->name);
    if (!isfinite(x))
        b2c_say(text, "finite");
    else if (!(x < low || x > high))
        b2c_say(text, "a whole number");
    else
        b2c_say_range(text, low, high);
    b2c_show_node(&message, node);
    if (graph->space[B2C_RANDOM].known[cell] != B2C_GIVEN || statement->support.run) b2c_show_data(&message, node);
    if (x == 0 && low == 1 && statement->distribution->is_discrete)
        b2c_say(text, "\n  help: categories are numbered from 1; add 1 to the codes");
    raise_at_bind(&message);
}

/* Returns whether it is a fraction that the distribution accepts as a count. */
static int check_observation(const b2c_graph *graph, int node, int cell, double low, double high) {
    const b2c_distribution *distribution = b2c_statement_of(graph, node)->distribution;
    const double x = graph->space[B2C_RANDOM].value[cell];
    const int is_fraction = distribution->is_discrete && x != floor(x);
    if (distribution->is_evidence) return 0;
    if (x < low || x > high || !isfinite(x) || (is_fraction && !distribution->takes_fractions))
        refuse_observation(graph, node, cell, low, high);
    return is_fraction;
}

static B2C_NORETURN void refuse_empty_range(const b2c_graph *graph, int node, int cell) {
    b2c_message message;
    b2c_text *text = b2c_begin(&message, graph, &b2c_statement_of(graph, node)->place);
    b2c_say_target(text, graph, node);
    b2c_say(text, " can have no value: it must be at least %.15g and at most %.15g", graph->low[cell],
            graph->high[cell]);
    b2c_show_node(&message, node);
    b2c_show_data(&message, node);
    raise_at_bind(&message);
}

/* No start is sought for a node with nothing below it, so a trial draw is the only test of its fixed parameters. */
static void try_drawing(const b2c_graph *graph, b2c_state *state, int node) {
    const b2c_statement *statement = b2c_statement_of(graph, node);
    const b2c_distribution *distribution = statement->distribution;
    const b2c_cells cells = b2c_cells_of(graph, node, 0);
    b2c_run_node(graph, state, &statement->draw, node);
    const int is_legal = !isnan(state->value[cells.start]);
    for (int k = 0; k < cells.count; k++) state->value[b2c_cell_at(&cells, k)] = NAN;
    if (is_legal) return;
    b2c_message message;
    b2c_text *text = b2c_begin(&message, graph, &statement->place);
    if (statement->if_illegal) {
        b2c_say(text, "%s", statement->if_illegal);
        b2c_show_source(&message);
        b2c_show_data(&message, node);
        raise_at_bind(&message);
    }
    b2c_say(text, "%s has illegal parameters", distribution->name);
    b2c_show_node(&message, node);
    for (int k = 0; k < B2C_MAX_PARAMETERS && distribution->parameters[k]; k++)
        b2c_say(&message.text, "%s%s = %.15g", k ? ", " : "\n  note: here ", distribution->parameters[k],
                state->parameter[k]);
    b2c_show_data(&message, node);
    if (*distribution->needs) b2c_say(&message.text, "\n  note: %s needs %s", distribution->name, distribution->needs);
    raise_at_bind(&message);
}

static int bound_node(b2c_graph *graph, b2c_state *state, int node) {
    const b2c_statement *statement = b2c_statement_of(graph, node);
    const b2c_cells cells = b2c_cells_of(graph, node, 0);
    const int is_censored = statement->censor.run && graph->role[node] & B2C_IS_UNKNOWN;
    int has_fraction = 0, moves = 0;
    if (graph->role[node] & B2C_IS_OBSERVED && !statement->support.run) {
        for (int k = 0; k < cells.count; k++)
            has_fraction |= check_observation(graph, node, b2c_cell_at(&cells, k), statement->low, statement->high);
        return has_fraction;
    }
    for (int k = 0; k < cells.count; k++) {
        const int cell = b2c_cell_at(&cells, k);
        graph->low[cell] = statement->support.run ? -INFINITY : statement->low;
        graph->high[cell] = statement->support.run ? INFINITY : statement->high;
    }
    if (statement->support.run && !(moves = !is_fixed(graph, node, B2C_BOUNDING)))
        b2c_run_node(graph, state, &statement->support, node);
    if (is_censored && !(moves = !is_fixed(graph, node, B2C_CENSORING)))
        b2c_run_node(graph, state, &statement->censor, node);
    for (int k = 0; is_censored && k < cells.count; k++) { /* the observed cells of a vector ignore their bounds */
        const int cell = b2c_cell_at(&cells, k);
        if (cells.space->known[cell]) graph->low[cell] = -INFINITY, graph->high[cell] = INFINITY;
    }
    if (moves && graph->role[node] & B2C_IS_UNKNOWN)
        graph->role[node] |= B2C_HAS_MOVING_BOUNDS, graph->has_moving_bounds = 1;
    if (graph->role[node] & B2C_IS_UNKNOWN && graph->low[cells.start] > graph->high[cells.start])
        refuse_empty_range(graph, node, cells.start);
    if ((graph->role[node] & (B2C_IS_UNKNOWN | B2C_IS_NEEDED)) == B2C_IS_UNKNOWN && is_fixed(graph, node, B2C_LIVE))
        try_drawing(graph, state, node);
    for (int k = 0; k < cells.count; k++) {
        const int cell = b2c_cell_at(&cells, k);
        if (cells.space->known[cell])
            has_fraction |= check_observation(graph, node, cell, graph->low[cell], graph->high[cell]);
    }
    return has_fraction;
}

void b2c_fix_bounds(b2c_graph *graph, b2c_state *state) {
    state->low = graph->low = B2C_NEW(graph->arena, double, graph->space[B2C_RANDOM].size);
    state->high = graph->high = B2C_NEW(graph->arena, double, graph->space[B2C_RANDOM].size);
    for (int s = 0; s < graph->program->statement_count; s++) {
        const b2c_table *table = &graph->table[s];
        int has_fraction = 0;
        if (table->statement->kind != B2C_STOCHASTIC) continue;
        for (int row = 0; row < table->row_count; row++)
            has_fraction |= bound_node(graph, state, table->first_node + row);
        if (!has_fraction) continue;
        b2c_say(&graph->notes, "line %d: ", table->statement->place.line);
        b2c_say_name(&graph->notes, graph, table->statement->references->variable);
        b2c_say(&graph->notes,
                " has counts that are not whole; they are accepted, with gamma functions for factorials\n");
    }
}

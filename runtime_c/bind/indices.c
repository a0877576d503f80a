/* Random indices. A value that has prior mass and can only pick a missing cell is a mistake in the model: giving it
 * zero density would change the prior without a word.
 *
 * Each unknown in an index is set to some of its values, while the others stay NaN. A value that misses is a suspect.
 * It is a mistake if its density is above zero under some draw of its parents from the prior. */
#include <string.h>

#include "bind/b2c_messages.h"

enum {
    DEEPEST_CHAIN = 4,    /* logical nodes between an unknown and the index that it sets */
    VALUES_PAST_END = 64, /* that are tried one by one; beyond them, powers of 2 are */
    PRIOR_DRAWS = 12,
    SUSPECTS_AT_ONCE = 1 << 16
};

typedef enum { HITS, NOT_WHOLE, BELOW_ONE, PAST_END, UNDEFINED } outcome;

typedef struct {
    int node, column; /* the reference with the random index */
    outcome outcome;
    double index;      /* the subscript that misses */
    int count, picked; /* the size of its dimension, and the undefined cell that it picks */
    int cell;          /* the unknown, or -1 if the data alone give the index */
    double value;
} probe;

typedef struct {
    b2c_graph *graph;
    b2c_state *state;
    int node, column, chain[DEEPEST_CHAIN];
    B2C_LIST(probe) suspects;
} checker;

static probe look_up(const checker *check) {
    const b2c_cells cells = b2c_cells_of(check->graph, check->node, check->column);
    const b2c_reference *reference = cells.reference;
    probe result = {check->node, check->column, .picked = cells.start, .cell = -1};
    int is_settled = cells.count > 0;
    b2c_run_node(check->graph, check->state, &reference->offsets, check->node);
    for (int d = 0, moved = 0, picks = 0; reference->picked >> d; moved += reference->moving >> d++ & 1) {
        if (!(reference->picked >> d & 1)) continue;
        const double offset = check->state->parameter[picks++], whole = floor(offset + 0.5);
        result.index = offset + 1, result.count = cells.counts[moved];
        result.outcome = fabs(offset - whole) > 1e-8 ? NOT_WHOLE
                         : whole < 0                 ? BELOW_ONE
                         : whole >= result.count     ? PAST_END
                                                     : HITS;
        if (result.outcome != HITS) return result;
        is_settled &= !isnan(offset);
        if (is_settled) result.picked += (int)whole * cells.stride[d];
    }
    if (is_settled && !cells.space->known[result.picked] && cells.space->logical[result.picked] < 0 &&
        cells.space->stochastic[result.picked] < 0)
        result.outcome = UNDEFINED;
    return result;
}

static B2C_NORETURN void refuse(const b2c_graph *graph, const probe *miss) {
    const b2c_reference *reference = &b2c_statement_of(graph, miss->node)->references[miss->column];
    b2c_message message;
    b2c_text *text = b2c_begin(&message, graph, &reference->place);
    if (miss->cell >= 0) {
        const int node = graph->space[B2C_RANDOM].stochastic[miss->cell];
        b2c_say_cell(text, graph, b2c_statement_of(graph, node)->references->variable, miss->cell);
        b2c_say(text, " can be %.7g, and then ", miss->value);
    }
    b2c_say_source(text, graph, reference->place);
    if (miss->outcome == UNDEFINED) {
        b2c_say(text, " reads ");
        b2c_say_cell(text, graph, reference->variable, miss->picked);
        b2c_say(text, ", which is NA or not defined");
    } else {
        b2c_say(text, " has the index %.7g, but ", miss->index);
        if (miss->outcome == PAST_END)
            b2c_say(text, "that dimension ends at %d", miss->count);
        else
            b2c_say(text, miss->outcome == BELOW_ONE ? "indices start at 1" : "an index must be a whole number");
    }
    b2c_show_node(&message, miss->node);
    if (miss->cell < 0)
        b2c_show_data(&message, miss->node);
    else if (miss->outcome == BELOW_ONE && miss->index == 0)
        b2c_say(text, "\n  help: if 0 stands for the first cell, add 1 to the index");
    else if (miss->outcome != NOT_WHOLE)
        b2c_say(text, "\n  help: give the array a cell for each value; if the prior is meant to leave some out, "
                      "truncate it with T()");
    b2c_raise(&message, graph->arena->on_error, B2C_BAD_INPUT);
}

static void draw_from_prior(const b2c_graph *graph, b2c_state *state, const double *known_values) {
    for (int k = 0; k < graph->statement_of.count; k++) {
        const int node = graph->order[k];
        const b2c_statement *statement = b2c_statement_of(graph, node);
        const b2c_cells cells = b2c_cells_of(graph, node, 0);
        if (!(graph->role[node] & (B2C_IS_UNKNOWN | B2C_IS_COMPUTED))) continue;
        b2c_run_node(graph, state, b2c_forward_kernel(statement), node);
        for (int c = 0; c < cells.count; c++) {
            const int cell = b2c_cell_at(&cells, c);
            if (cells.space->known[cell])
                state->value[cell] = known_values[cell];
            else if (statement->flags & B2C_UNDRAWABLE)
                state->value[cell] = fmin(fmax(b2c_uniform(state->rng), graph->low[cell]), graph->high[cell]);
        }
    }
}

static void judge_suspects(checker *check) {
    const b2c_graph *graph = check->graph;
    b2c_state *state = check->state;
    const size_t bytes = (size_t)graph->space[B2C_RANDOM].size * sizeof(double);
    if (!check->suspects.count) return;
    double *before = memcpy(b2c_allocate(graph->arena, bytes, 1), state->value, bytes);
    for (int draw = 0; draw < PRIOR_DRAWS; draw++) {
        draw_from_prior(graph, state, before);
        for (const probe *miss = check->suspects.at; miss != check->suspects.at + check->suspects.count; miss++) {
            const int node = graph->space[B2C_RANDOM].stochastic[miss->cell];
            const double drawn = state->value[miss->cell];
            state->value[miss->cell] = miss->value;
            b2c_run_node(graph, state, &b2c_statement_of(graph, node)->density, node);
            if (state->term[0] > -INFINITY) refuse(graph, miss);
            state->value[miss->cell] = drawn;
        }
    }
    memcpy(state->value, before, bytes);
    b2c_release(graph->arena, before);
    check->suspects.count = 0;
}

/* Returns whether the index misses when the unknown has this value. */
static int try_value(checker *check, int depth, int cell, double value) {
    const b2c_graph *graph = check->graph;
    if (!(value >= graph->low[cell] && value <= graph->high[cell] && isfinite(value))) return 0;
    check->state->value[cell] = value;
    for (int k = depth - 1; k >= 0; k--)
        b2c_run_node(graph, check->state, b2c_forward_kernel(b2c_statement_of(graph, check->chain[k])),
                     check->chain[k]);
    probe found = look_up(check);
    check->state->value[cell] = NAN;
    for (int k = 0; k < depth; k++) check->state->value[b2c_cells_of(graph, check->chain[k], 0).start] = NAN;
    found.cell = cell, found.value = value;
    if (found.outcome != HITS) B2C_PUSH(graph->arena, check->suspects) = found;
    return found.outcome != HITS;
}

static void try_unknown(checker *check, int depth, int node, int cell) {
    const b2c_graph *graph = check->graph;
    const b2c_statement *statement = b2c_statement_of(graph, node);
    const int is_count = statement->distribution->is_discrete;
    const double low = graph->low[cell], high = graph->high[cell];
    if (statement->censor.run && graph->role[node] & B2C_HAS_MOVING_BOUNDS) return;
    if (is_count) {
        /* A row that picks from the same cells as the row before has no gaps left to find. */
        const int ends_hit = isfinite(high - low) &&
                             !(try_value(check, depth, cell, ceil(low)) | try_value(check, depth, cell, floor(high)));
        if (ends_hit && b2c_repeats(graph, check->node, check->column)) return;
        const double first = isfinite(low) ? ceil(low) : 0;
        const int count = b2c_cells_of(graph, check->node, check->column).count + VALUES_PAST_END;
        for (int k = 0; k < count && first + k <= high; k++) try_value(check, depth, cell, first + k);
    } else { /* the ends of a continuous range have no mass themselves */
        const double margin = isfinite(high - low) ? 1e-4 * (high - low) : 1e-4;
        try_value(check, depth, cell, low + margin);
        try_value(check, depth, cell, high - margin);
    }
    for (int sign = -1; sign <= 1 && !isfinite(high - low); sign += 2)
        for (double size = is_count ? 1 : 1.1; size < B2C_MOST_CELLS; size *= 2)
            if (try_value(check, depth, cell, sign * size)) break;
}

/* Try each unknown that this node reads through references with this flag. Returns whether it reads only data. */
static int try_parents(checker *check, int depth, int node, int flag) {
    const b2c_graph *graph = check->graph;
    int is_fixed = 1;
    for (int column = 1; column < b2c_statement_of(graph, node)->column_count; column++) {
        const b2c_cells cells = b2c_cells_of(graph, node, column);
        if (!(cells.reference->flags & flag) || !b2c_is_random(graph, cells.reference)) continue;
        const int parent = cells.count == 1 ? b2c_producer(graph, cells.start) : -1;
        is_fixed &= cells.count == 1 && parent < 0;
        if (parent < 0 || b2c_statement_of(graph, parent)->flags & B2C_NOISY) continue;
        if (graph->role[parent] & B2C_IS_UNKNOWN) {
            try_unknown(check, depth, parent, cells.start);
        } else if (depth < DEEPEST_CHAIN && b2c_cells_of(graph, parent, 0).count == 1) {
            check->chain[depth] = parent;
            try_parents(check, depth + 1, parent, B2C_LIVE);
        }
    }
    return is_fixed;
}

void b2c_check_random_indices(b2c_graph *graph, b2c_state *state) {
    checker check = {.graph = graph, .state = state};
    const int has_left_table = state->has_left_table;
    for (const b2c_table *table = graph->table; table != graph->table + graph->program->statement_count; table++)
        for (check.column = 1; check.column < table->statement->column_count; check.column++) {
            if (!table->statement->references[check.column].offsets.run) continue;
            for (check.node = table->first_node; check.node < table->first_node + table->row_count; check.node++) {
                if (try_parents(&check, 0, check.node, B2C_INDEXING)) {
                    const probe found = look_up(&check);
                    if (found.outcome != HITS) refuse(graph, &found);
                }
                if (check.suspects.count > SUSPECTS_AT_ONCE) judge_suspects(&check);
            }
        }
    judge_suspects(&check);
    b2c_release(graph->arena, check.suspects.at);
    state->has_left_table = has_left_table;
}

/* Fill every statement's table. Sizes, limits and indices may be logical nodes of data, so this goes in rounds: list
 * what can be listed, compute the constants that this reveals, and try the rest again. */
#include <string.h>

#include "bind/b2c_binder.h"
#include "bind/b2c_messages.h"
#include "bind/b2c_storage.h"

static int target_of(const b2c_graph *graph, int s) { return graph->program->statements[s].references[0].variable; }

static void open_tables(b2c_graph *graph) {
    const b2c_program *program = graph->program;
    graph->table = B2C_NEW(graph->arena, b2c_table, program->statement_count);
    for (int s = 0; s < program->statement_count; s++)
        graph->storage[target_of(graph, s)].is_declared |= program->statements[s].kind == B2C_DECLARATION;
    for (int s = 0; s < program->statement_count; s++) {
        b2c_table *table = &graph->table[s];
        const b2c_statement *statement = table->statement = &program->statements[s];
        b2c_storage *storage = &graph->storage[target_of(graph, s)];
        const int is_trick = statement->flags & B2C_TRICK, is_declaration = statement->kind == B2C_DECLARATION;
        table->is_listed = is_trick || is_declaration;
        table->is_measured = !is_declaration && (is_trick || storage->given || storage->is_declared);
        storage->unmeasured += !table->is_measured;
        storage->unlisted += !table->is_listed;
        table->column = B2C_NEW(graph->arena, b2c_entries, statement->column_count);
        for (int k = 0; k < statement->column_count; k++) {
            table->column[k].is_shared = k && statement->references[k].flags & B2C_SHARED;
            for (int bits = statement->references[k].moving; bits; bits >>= 1)
                table->column[k].moving_count += bits & 1;
        }
        if (statement->column_count > graph->most_columns) graph->most_columns = statement->column_count;
    }
}

static B2C_NORETURN void refuse_second_definition(const b2c_graph *graph, int node, int earlier, int cell) {
    const b2c_reference *target = b2c_statement_of(graph, node)->references;
    b2c_message message;
    b2c_text *text = b2c_begin(&message, graph, &target->place);
    b2c_say_cell(text, graph, target->variable, cell);
    b2c_say(text, " is defined more than once");
    b2c_show_node(&message, node);
    if (graph->statement_of.at[node] == graph->statement_of.at[earlier])
        b2c_say(text,
                "\n  help: a relation defines a node, and is not an assignment; give the left side each loop's index");
    else
        b2c_say(text, "\n  note: line %d defines it too", b2c_statement_of(graph, earlier)->place.line);
    b2c_raise(&message, graph->arena->on_error, B2C_BAD_INPUT);
}

static void add_nodes(b2c_graph *graph, int s, int row_count) {
    b2c_table *table = &graph->table[s];
    if (row_count > B2C_MOST_ROWS - graph->statement_of.count)
        b2c_fail(graph->arena->on_error, B2C_BAD_INPUT,
                 "error: the model has more than 200000000 nodes, which is the limit");
    table->first_node = graph->statement_of.count;
    table->row_count = row_count;
    for (int row = 0; row < row_count; row++) {
        const int node = graph->statement_of.count;
        B2C_PUSH(graph->arena, graph->statement_of) = s;
        const b2c_cells cells = b2c_cells_of(graph, node, 0);
        int *definer = table->statement->kind == B2C_LOGICAL ? cells.space->logical : cells.space->stochastic;
        for (int k = 0; k < cells.count; k++) {
            const int cell = b2c_cell_at(&cells, k);
            if (definer[cell] >= 0) refuse_second_definition(graph, node, definer[cell], cell);
            definer[cell] = node;
        }
    }
}

void b2c_renumber_nodes(b2c_graph *graph) {
    for (b2c_space *space = graph->space; space != graph->space + 2; space++)
        for (int cell = 0; cell < space->size; cell++) space->logical[cell] = space->stochastic[cell] = -1;
    graph->statement_of.count = 0;
    for (int s = 0; s < graph->program->statement_count; s++) add_nodes(graph, s, graph->table[s].row_count);
}

/* Leaves what the statement is waiting for in bind, and returns whether it got further. */
static int advance(b2c_binder *bind, b2c_purpose purpose) {
    b2c_graph *graph = bind->graph;
    b2c_table *table = &graph->table[bind->statement];
    if (purpose == B2C_MEASURE ? table->is_measured : table->is_listed) return 0;
    bind->purpose = purpose;
    if (!b2c_run_loops(bind)) return 0;
    if (purpose == B2C_LIST_ROWS) add_nodes(graph, bind->statement, bind->rows);
    if (purpose == B2C_LIST_ROWS) table->is_listed = 1, graph->storage[target_of(graph, bind->statement)].unlisted--;
    if (purpose == B2C_MEASURE) table->is_measured = 1, graph->storage[target_of(graph, bind->statement)].unmeasured--;
    return 1;
}

static int has_source(const b2c_graph *graph, int variable) {
    if (graph->storage[variable].given) return 1;
    for (int s = 0; s < graph->program->statement_count; s++)
        if (target_of(graph, s) == variable && graph->program->statements[s].kind != B2C_DECLARATION) return 1;
    return 0;
}

/* As in JAGS, an array has the size that the data block gives it, so the model may loop up to its length. */
static int close_data_block(b2c_graph *graph) {
    const int count = graph->program->statement_count;
    int progress = 0;
    for (int s = 0; s < count; s++) {
        int made = 0, measured = 0;
        for (int other = 0; other < count && !graph->table[s].is_measured; other++) {
            if (target_of(graph, other) != target_of(graph, s) || !(graph->table[other].statement->flags & B2C_AT_BIND))
                continue;
            made++, measured += graph->table[other].is_measured;
        }
        if (made && made == measured)
            graph->table[s].is_measured = progress = 1, graph->storage[target_of(graph, s)].unmeasured--;
    }
    return progress;
}

static int one_round(b2c_graph *graph, int guesses_extents) {
    b2c_binder bind = {.graph = graph, .guesses_extents = guesses_extents};
    const int count = graph->program->statement_count;
    int progress = 0;
    for (bind.statement = 0; bind.statement < count; bind.statement++) progress |= advance(&bind, B2C_MEASURE);
    for (int v = 0; v < graph->program->symbol_count; v++) {
        if (graph->storage[v].is_placed || graph->storage[v].unmeasured || !has_source(graph, v)) continue;
        b2c_place_variable(graph, v);
        progress = 1;
    }
    bind.guesses_extents = 0;
    for (bind.statement = 0; bind.statement < count; bind.statement++) progress |= advance(&bind, B2C_LIST_ROWS);
    return progress;
}

static int is_loop_index(const b2c_program *program, const char *name) {
    for (int s = 0; s < program->statement_count; s++)
        for (int d = 0; d < B2C_MAX_RANK; d++)
            if (program->statements[s].loops[d] && !strcmp(program->statements[s].loops[d], name)) return 1;
    return 0;
}

static void suggest_name(b2c_text *text, const b2c_graph *graph, const char *name, const b2c_array *data, int count) {
    const char *near = b2c_nearest_variable(graph, name);
    if (near && !has_source(graph, b2c_find_variable(graph, near, strlen(near)))) near = NULL;
    for (int k = 0; k < count; k++)
        if (b2c_name_distance(name, data[k].name) < b2c_name_distance(name, near ? near : "\n\n\n\n\n\n\n\n"))
            near = data[k].name;
    if (!strcmp(name, "pi"))
        b2c_say(text, "\n  help: BUGS has no constant pi; add pi <- 3.141592653589793");
    else if (is_loop_index(graph->program, name))
        b2c_say(text, "\n  help: a loop's index exists only inside that loop's braces");
    else if (near)
        b2c_say(text, "\n  help: did you mean %s?", near);
    else
        b2c_say(text, "\n  help: give it in the data, or define it with ~ or <-");
}

/* Why a statement cannot be listed, from the least to the most likely to be the root of the trouble. */
typedef enum { KNOCK_ON, CIRCULAR_SIZE, NO_RESPONSE, RANDOM_LIMIT, NO_VALUE, NO_NAME } obstacle;

static int is_stochastic(const b2c_graph *graph, int variable) {
    for (int s = 0; s < graph->program->statement_count; s++)
        if (target_of(graph, s) == variable && graph->program->statements[s].kind == B2C_STOCHASTIC) return 1;
    return 0;
}

static obstacle obstacle_of(const b2c_binder *bind) {
    const b2c_graph *graph = bind->graph;
    const int variable = bind->wait.variable, is_random = graph->program->symbols[variable].is_random;
    const b2c_space *space = &graph->space[is_random];
    if (!has_source(graph, variable)) return NO_NAME;
    if (bind->wait.cell == B2C_ITS_SIZE && is_stochastic(graph, variable) && !b2c_is_hidden(graph, variable))
        return NO_RESPONSE;
    if (bind->wait.cell < 0) return CIRCULAR_SIZE;
    const int is_defined = space->logical[bind->wait.cell] >= 0 || space->stochastic[bind->wait.cell] >= 0;
    return !is_defined && !graph->storage[variable].unlisted ? NO_VALUE : is_random ? RANDOM_LIMIT : KNOCK_ON;
}

static B2C_NORETURN void refuse_to_wait(b2c_graph *graph, const b2c_array *data, int count) {
    static const char *const causes[][2] = {
        [KNOCK_ON] = {" is defined in terms of itself", NULL},
        [CIRCULAR_SIZE] = {" has a size that depends on itself", "write out its ranges, such as 1:N"},
        [NO_RESPONSE] =
            {" is not in the data, and its size is needed here",
             "give it in the data, with NA for any cell that is not observed; or write the size as a number"},
        [RANDOM_LIMIT] = {" depends on an unknown, but the data must fix loops, ranges, `if` and indices on the left",
                          "use fixed limits, and switch terms on or off with step() or ifelse()"},
        [NO_VALUE] = {" is needed as a limit or an index, but it is NA or not defined", NULL},
        [NO_NAME] = {" is neither defined in the model nor given in the data", NULL},
    };
    b2c_binder bind = {.graph = graph}, worst = {.graph = NULL};
    obstacle most = KNOCK_ON;
    for (bind.statement = 0; bind.statement < graph->program->statement_count; bind.statement++) {
        const b2c_table *table = &graph->table[bind.statement];
        if (table->is_measured && table->is_listed) continue;
        advance(&bind, table->is_measured ? B2C_LIST_ROWS : B2C_MEASURE);
        if (!worst.graph || obstacle_of(&bind) > most) most = obstacle_of(&bind), worst = bind;
    }
    if (most < NO_VALUE) b2c_check_reads(graph);
    const b2c_place *use = most == NO_NAME ? b2c_first_use(graph, worst.wait.variable) : NULL;
    const int is_whole_statement = worst.wait.place.length == graph->program->statements[worst.statement].place.length;
    b2c_message message;
    b2c_text *text = b2c_begin(&message, graph, use && is_whole_statement ? use : &worst.wait.place);
    if (worst.wait.cell >= 0)
        b2c_say_cell(text, graph, worst.wait.variable, worst.wait.cell);
    else
        b2c_say_name(text, graph, worst.wait.variable);
    b2c_say(text, "%s", causes[most][0]);
    b2c_show_indices(&message, &graph->program->statements[worst.statement], worst.index,
                     most == NO_NAME || most == NO_RESPONSE ? 0 : worst.depth);
    if (causes[most][1]) b2c_say(text, "\n  help: %s", causes[most][1]);
    if (most == NO_NAME) suggest_name(text, graph, graph->program->symbols[worst.wait.variable].name, data, count);
    b2c_raise(&message, graph->arena->on_error, B2C_BAD_INPUT);
}

static int is_finished(const b2c_graph *graph) {
    for (int s = 0; s < graph->program->statement_count; s++)
        if (!graph->table[s].is_listed || !graph->table[s].is_measured) return 0;
    return 1;
}

void b2c_list_rows(b2c_graph *graph, b2c_state *state, const b2c_array *data, int count) {
    graph->storage = B2C_NEW(graph->arena, b2c_storage, graph->program->symbol_count);
    graph->layout = B2C_NEW(graph->arena, b2c_layout, graph->program->symbol_count);
    b2c_match_data(graph, data, count);
    b2c_open_spaces(graph);
    open_tables(graph);
    while (!is_finished(graph)) {
        if (one_round(graph, 0)) continue;
        b2c_compute_constants(graph, state);
        if (!one_round(graph, 0) && !one_round(graph, 1) && !close_data_block(graph))
            refuse_to_wait(graph, data, count);
    }
    b2c_compute_constants(graph, state);
}

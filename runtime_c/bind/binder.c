/* What generated code calls while it runs a statement's loops. */
#include "bind/b2c_binder.h"
#include "bind/b2c_messages.h"

static const b2c_statement *statement_of(const b2c_binder *bind) {
    return &bind->graph->program->statements[bind->statement];
}

static B2C_NORETURN void wait_for(b2c_binder *bind, int variable, int cell, b2c_place place) {
    bind->wait.variable = variable;
    bind->wait.cell = cell;
    bind->wait.place = place;
    longjmp(bind->pause, 1);
}

static B2C_NORETURN void refuse(b2c_binder *bind, b2c_message *message, const char *advice) {
    b2c_show_indices(message, statement_of(bind), bind->index, bind->depth);
    b2c_say(&message->text, "%s", advice);
    b2c_raise(message, bind->graph->arena->on_error, B2C_BAD_INPUT);
}

static int is_whole(double x) { return fabs(x - floor(x + 0.5)) < 1e-8; }

double b2c_enter(b2c_binder *bind, int depth, double low, double high) {
    b2c_message message;
    bind->depth = depth;
    if (!is_whole(low) || !is_whole(high)) {
        b2c_text *text = b2c_begin(&message, bind->graph, &statement_of(bind)->place);
        b2c_say(text, "a loop round this runs from %.15g to %.15g, but its limits must be whole numbers", low, high);
        refuse(bind, &message, "");
    }
    bind->passes += high >= low ? high - low + 1 : 0;
    if (bind->passes > B2C_MOST_ROWS || (high >= low && fabs(low) > 1e15)) {
        b2c_text *text = b2c_begin(&message, bind->graph, &statement_of(bind)->place);
        b2c_say(text, "the loops round this make more than %d passes, which is the limit", B2C_MOST_ROWS);
        refuse(bind, &message, "");
    }
    bind->last[depth] = floor(high + 0.5);
    return floor(low + 0.5);
}

int b2c_within(b2c_binder *bind, int depth, double index) {
    bind->index[depth] = index;
    bind->depth = depth + 1;
    return index <= bind->last[depth];
}

/* Name the latest cell of data that was looked up for a subscript of this reference, if the index is its value. */
static void blame_data(const b2c_binder *bind, b2c_text *text, b2c_place whole, double index) {
    for (unsigned back = 1; back <= B2C_RECENT && back <= bind->lookups; back++) {
        const b2c_reference *reference = bind->recent[(bind->lookups - back) % B2C_RECENT].reference;
        const int cell = bind->recent[(bind->lookups - back) % B2C_RECENT].cell,
                  offset = reference->place.column - whole.column;
        if (reference->place.line != whole.line || offset <= 0 || offset >= whole.length) continue;
        if (bind->graph->space[b2c_is_random(bind->graph, reference)].value[cell] != index) continue;
        b2c_say(text, "\n  note: the index comes from ");
        b2c_say_cell(text, bind->graph, reference->variable, cell);
        return;
    }
}

static B2C_NORETURN void refuse_index(b2c_binder *bind, const b2c_reference *reference, const double *at, int d,
                                      double index) {
    const b2c_graph *graph = bind->graph;
    const b2c_storage *storage = &graph->storage[reference->variable];
    const int rank = graph->program->symbols[reference->variable].rank;
    const char *advice = "";
    b2c_message message;
    b2c_text *text = b2c_begin(&message, graph, &reference->place);
    b2c_say_name(text, graph, reference->variable);
    for (int k = 0; k < rank; k++) b2c_say(text, "%c%.15g", k ? ',' : '[', k == d ? index : at[k]);
    if (!is_whole(index)) {
        b2c_say(text, "] has an index that is not a whole number");
    } else if (index < 0.5) {
        b2c_say(text, "] does not exist: indices start at 1");
        if (index > -0.5) advice = "\n  help: if groups are coded from 0, add 1 to the codes";
    } else if (!storage->is_placed) {
        b2c_say(text, "] would make more than %d cells, which is the limit", B2C_MOST_CELLS);
    } else {
        b2c_say(text, "] is past the end of ");
        b2c_say_name(text, graph, reference->variable);
        b2c_say(text, ", which is ");
        b2c_say_shape(text, rank, storage->shape);
        b2c_say(text, storage->given         ? " in the data"
                      : storage->is_declared ? " as declared"
                                             : " as the model defines it");
        advice = "\n  help: check the limits of the loops against that size";
    }
    b2c_show_indices(&message, statement_of(bind), bind->index, bind->depth);
    blame_data(bind, text, reference->place, index);
    b2c_say(text, "%s", advice);
    b2c_raise(&message, graph->arena->on_error, B2C_BAD_INPUT);
}

/* The last position in dimension d, checked against `limit`, or 0 for a range with nothing in it. */
static int checked_end(b2c_binder *bind, const b2c_reference *reference, const double *at, int d, double count,
                       int limit) {
    if (!is_whole(count)) refuse_index(bind, reference, at, d, at[d] + count - 1);
    if (count < 0.5) return 0;
    if (!is_whole(at[d]) || at[d] < 0.5) refuse_index(bind, reference, at, d, at[d]);
    if (at[d] + count - 1 > limit + 0.5) refuse_index(bind, reference, at, d, at[d] + count - 1);
    return (int)(at[d] + count - 0.5);
}

static int address(b2c_binder *bind, const b2c_reference *reference, const double *at, int *counts) {
    const b2c_graph *graph = bind->graph;
    const int variable = reference->variable, rank = graph->program->symbols[variable].rank;
    const b2c_layout *layout = &graph->layout[variable];
    if (!graph->storage[variable].is_placed) wait_for(bind, variable, B2C_ITS_ADDRESS, reference->place);
    b2c_storage *storage = &graph->storage[variable];
    const int is_listing =
        bind->purpose != B2C_LOCATE; /* locating a row changes nothing, as chains may do it at once */
    int offset = 0, size = 1;
    for (int depth = 0; is_listing && rank && !storage->is_looped_over && depth < bind->depth; depth++)
        storage->is_looped_over = at[0] == bind->index[depth] && at[0] == bind->last[depth] && at[0] > 1;
    for (int d = 0, moved = 0; d < rank; d++) {
        const int moves = counts && reference->moving >> d & 1;
        const double count = moves ? at[rank + moved] : 1;
        const int end = checked_end(bind, reference, at, d, count, layout->extent[d]);
        const int length = end ? (int)(count + 0.5) : 0;
        offset += (end - length) * layout->stride[d];
        size *= length;
        if (is_listing && !d && end > storage->rows_read) storage->rows_read = end;
        if (moves) counts[moved++] = length;
    }
    if (size > graph->widest && counts) bind->graph->widest = size;
    return storage->start + (size ? offset : 0);
}

static void measure(b2c_binder *bind, const double *at) {
    const b2c_reference *target = statement_of(bind)->references;
    const int rank = bind->graph->program->symbols[target->variable].rank;
    int64_t *shape = bind->graph->storage[target->variable].shape;
    double size = 1;
    for (int d = 0, moved = 0; d < rank; d++) {
        const double count = target->moving >> d & 1 ? at[rank + moved++] : 1;
        const int is_empty = statement_of(bind)->kind == B2C_DECLARATION && at[d] == 0;
        const int end = is_empty ? 0 : checked_end(bind, target, at, d, count, B2C_MOST_CELLS);
        if (end > shape[d]) shape[d] = end;
        size *= (double)shape[d];
        if (size > B2C_MOST_CELLS) refuse_index(bind, target, at, d, at[d]);
    }
}

/* The loops' passes so far suggest how many rows there will be, unless their limits are wrong. */
static void make_room(b2c_graph *graph, b2c_table *table, double passes) {
    const size_t old = (size_t)table->capacity;
    const size_t capacity = old ? (size_t)fmax(2.0 * old, fmin(passes, 16.0 * old)) : 2 * B2C_LANES;
    for (int k = 0; k < table->statement->column_count; k++) {
        b2c_entries *entries = &table->column[k];
        const size_t moving = (size_t)entries->moving_count;
        if (entries->is_shared && old) continue;
        if (table->statement->references[k].variable == B2C_NUMBER)
            entries->number = b2c_resize(graph->arena, entries->number, old, capacity, sizeof(double));
        else
            entries->cell = b2c_resize(graph->arena, entries->cell, old, capacity, sizeof(int));
        if (moving)
            entries->counts = b2c_resize(graph->arena, entries->counts, old * moving, capacity * moving, sizeof(int));
    }
    table->capacity = (int)capacity;
}

int b2c_define(b2c_binder *bind, const double *at) {
    b2c_table *table = &bind->graph->table[bind->statement];
    if (bind->purpose == B2C_LOCATE && bind->rows == bind->wanted_row) longjmp(bind->pause, 1);
    bind->rows++;
    if (bind->purpose == B2C_MEASURE) measure(bind, at);
    if (bind->purpose != B2C_LIST_ROWS) return 0;
    if (bind->rows > table->capacity) make_room(bind->graph, table, bind->passes);
    b2c_refer(bind, 0, at);
    return 1;
}

void b2c_refer(b2c_binder *bind, int column, const double *at) {
    const b2c_entries *entries = &bind->graph->table[bind->statement].column[column];
    const size_t row = (size_t)bind->rows - 1;
    if (entries->is_shared && row) return;
    int *counts = entries->moving_count ? entries->counts + row * (size_t)entries->moving_count : NULL;
    entries->cell[row] = address(bind, &statement_of(bind)->references[column], at, counts);
}

void b2c_number(b2c_binder *bind, int column, double number) {
    bind->graph->table[bind->statement].column[column].number[bind->rows - 1] = number;
}

void b2c_same_size(b2c_binder *bind, int entry, double first, double second, const char *cause) {
    first = fmax(first, 0), second = fmax(second, 0);
    if (first == second) return;
    b2c_message message;
    b2c_text *text = b2c_begin(&message, bind->graph, &statement_of(bind)->references[entry].place);
    if (cause)
        b2c_say(text, "%s", cause);
    else if (second == 1)
        b2c_say(text, "one number is needed here, but there are %.15g", first);
    else
        b2c_say(text, "the sizes %.15g and %.15g should be equal here", first, second);
    refuse(bind, &message, second == 1 && !cause ? "\n  help: a subscript or a loop may be missing" : "");
}

double b2c_known(b2c_binder *bind, int entry, const double *at) {
    const b2c_reference *reference = &statement_of(bind)->references[entry];
    const int cell = address(bind, reference, at, NULL);
    const b2c_space *space = &bind->graph->space[b2c_is_random(bind->graph, reference)];
    if (!space->known[cell]) wait_for(bind, reference->variable, cell, reference->place);
    bind->recent[bind->lookups % B2C_RECENT].reference = reference;
    bind->recent[bind->lookups++ % B2C_RECENT].cell = cell;
    return space->value[cell];
}

double b2c_extent(b2c_binder *bind, int variable, int dimension) {
    const b2c_storage *storage = &bind->graph->storage[variable];
    if (!storage->is_placed && !(bind->guesses_extents && storage->shape[dimension]))
        wait_for(bind, variable, B2C_ITS_SIZE, statement_of(bind)->place);
    return (double)storage->shape[dimension];
}

double b2c_has_data(const b2c_binder *bind, int variable) { return bind->graph->storage[variable].has_data; }

/* Loops ask this before the variable has its place. */
double b2c_is_complete(const b2c_binder *bind, int variable) {
    b2c_storage *storage = &bind->graph->storage[variable];
    const int64_t size = storage->given ? b2c_array_size(storage->given) : 0;
    while (storage->leading_values < size && !isnan(storage->given->values[storage->leading_values]))
        storage->leading_values++;
    return size && storage->leading_values == size;
}

double b2c_colon_is_tight(const b2c_binder *bind, int kind) { return (bind->graph->tight_colons & kind) != 0; }

int b2c_run_loops(b2c_binder *bind) {
    bind->rows = bind->depth = 0;
    bind->passes = 0;
    if (setjmp(bind->pause)) return 0;
    statement_of(bind)->enumerate(bind);
    return 1;
}

int b2c_locate(const b2c_graph *graph, int node, double *indices) {
    b2c_graph unchanged = *graph;
    b2c_binder bind = {.graph = &unchanged, .purpose = B2C_LOCATE, .statement = graph->statement_of.at[node]};
    const b2c_table *table = &graph->table[bind.statement];
    bind.wanted_row = table->origin ? table->origin[node - table->first_node].row : node - table->first_node;
    b2c_run_loops(&bind);
    for (int d = 0; d < bind.depth; d++) indices[d] = bind.index[d];
    return bind.depth;
}

#include "bind/b2c_storage.h"

#include <ctype.h>
#include <string.h>

#include "bind/b2c_messages.h"

int b2c_find_variable(const b2c_graph *graph, const char *name, size_t length) {
    for (int v = 0; v < graph->program->symbol_count; v++) {
        const char *other = graph->program->symbols[v].name;
        if (!strncmp(other, name, length) && !other[length] && !b2c_is_hidden(graph, v)) return v;
    }
    return -1;
}

const b2c_place *b2c_first_use(const b2c_graph *graph, int variable) {
    for (int s = 0; s < graph->program->statement_count; s++) {
        const b2c_statement *statement = &graph->program->statements[s];
        for (int k = 0; k < statement->column_count; k++)
            if (statement->references[k].variable == variable) return &statement->references[k].place;
    }
    return NULL;
}

int64_t b2c_array_size(const b2c_array *given) {
    double size = given->rank >= 0 && given->rank <= B2C_MAX_RANK && (given->shape || !given->rank) ? 1 : -1;
    for (int d = 0; d < given->rank && size >= 0; d++) size = given->shape[d] < 0 ? -1 : size * (double)given->shape[d];
    return size < 0 || size > B2C_MOST_CELLS || (size > 0 && !given->values) ? -1 : (int64_t)size;
}

int b2c_fit_shape(const b2c_array *given, int rank, int64_t *shape) {
    int surplus = given->rank - rank, kept = 0;
    for (int d = 0; d < given->rank; d++) {
        if (surplus > 0 && given->shape[d] == 1)
            surplus--;
        else if (kept < rank)
            shape[kept++] = given->shape[d];
    }
    while (kept < rank) shape[kept++] = 1;
    return surplus == 0 || (surplus < 0 && b2c_array_size(given) == 1);
}

static int is_same_but_for_style(const char *a, const char *b) {
    for (; *a && *b; a++, b++)
        if (tolower((unsigned char)*a) != tolower((unsigned char)*b) && !(strchr("._", *a) && strchr("._", *b)))
            return 0;
    return *a == *b;
}

/* Data for Y would leave the model's y unobserved, and the run would quietly ignore them. */
static void refuse_near_miss(const b2c_graph *graph, const char *unused) {
    for (int s = 0; s < graph->program->statement_count; s++) {
        const b2c_reference *target = graph->program->statements[s].references;
        const char *name = graph->program->symbols[target->variable].name;
        if (graph->program->statements[s].kind != B2C_STOCHASTIC || graph->storage[target->variable].given ||
            b2c_is_hidden(graph, target->variable) || !is_same_but_for_style(name, unused))
            continue;
        b2c_message message;
        b2c_say(b2c_begin(&message, graph, &target->place),
                "%s has no data, but the data have %s, which the model does not use", name, unused);
        b2c_show_source(&message);
        b2c_say(&message.text, "\n  help: spell the two alike; or, if %s is not observed, take %s out of the data",
                name, unused);
        b2c_raise(&message, graph->arena->on_error, B2C_BAD_INPUT);
    }
}

static void note_unused(b2c_graph *graph, const b2c_array *data, int count) {
    const char *joint = "the model does not use these data: ";
    for (int k = 0; k < count; k++) {
        if (b2c_find_variable(graph, data[k].name, strlen(data[k].name)) >= 0) continue;
        refuse_near_miss(graph, data[k].name);
        const char *near = b2c_nearest_variable(graph, data[k].name);
        b2c_say(&graph->notes, "%s%s", joint, data[k].name);
        if (near && !graph->storage[b2c_find_variable(graph, near, strlen(near))].given)
            b2c_say(&graph->notes, " (did you mean %s, which has no data?)", near);
        joint = ", ";
    }
    if (*joint == ',') b2c_say(&graph->notes, "\n");
}

void b2c_match_data(b2c_graph *graph, const b2c_array *data, int count) {
    b2c_message message;
    for (int k = 0; k < count; k++) {
        if (!data[k].name || b2c_array_size(&data[k]) < 0) {
            b2c_say(b2c_begin(&message, graph, NULL), "the data for %s have no valid shape, or more than %d values",
                    data[k].name ? data[k].name : "a variable with no name", B2C_MOST_CELLS);
            b2c_raise(&message, graph->arena->on_error, B2C_BAD_INPUT);
        }
        const int variable = b2c_find_variable(graph, data[k].name, strlen(data[k].name));
        if (variable < 0) continue;
        if (graph->storage[variable].given) {
            b2c_say(b2c_begin(&message, graph, NULL), "the data give %s twice", data[k].name);
            b2c_raise(&message, graph->arena->on_error, B2C_BAD_INPUT);
        }
        graph->storage[variable].given = &data[k];
    }
    note_unused(graph, data, count);
}

static B2C_NORETURN void refuse_shape(const b2c_graph *graph, int variable) {
    const b2c_storage *storage = &graph->storage[variable];
    const b2c_symbol *symbol = &graph->program->symbols[variable];
    const b2c_place *place = b2c_first_use(graph, variable);
    b2c_message message;
    b2c_text *text = b2c_begin(&message, graph, place);
    b2c_say(text, "%s is ", symbol->name);
    b2c_say_shape(text, storage->given->rank, storage->given->shape);
    b2c_say(text, " in %s, but ",
            storage->given->origin && *storage->given->origin ? storage->given->origin : "the data");
    if (storage->is_declared) {
        b2c_say(text, "it is declared as ");
        b2c_say_shape(text, symbol->rank, storage->shape);
    } else if (symbol->rank) {
        b2c_say(text, "the model gives it %d subscript%s", symbol->rank, symbol->rank == 1 ? "" : "s");
    } else {
        b2c_say(text, "the model uses it as one number");
    }
    if (place) b2c_show_source(&message);
    if (symbol->is_guessed)
        b2c_say(text,
                "\n  help: the model was compiled without %s, and its text does not show the shape; compile it with "
                "the data, or write subscripts such as %s[] or %s[,]",
                symbol->name, symbol->name, symbol->name);
    b2c_raise(&message, graph->arena->on_error, B2C_BAD_INPUT);
}

static void take_shape_from_data(b2c_graph *graph, int variable) {
    b2c_storage *storage = &graph->storage[variable];
    const b2c_symbol *symbol = &graph->program->symbols[variable];
    int64_t shape[B2C_MAX_RANK], declared_size = 1;
    const int fits = b2c_fit_shape(storage->given, symbol->rank, shape);
    if (storage->is_declared) {
        int is_same = fits;
        for (int d = 0; d < symbol->rank; d++)
            declared_size *= storage->shape[d], is_same &= shape[d] == storage->shape[d];
        const int is_flat = storage->given->rank <= 1 && b2c_array_size(storage->given) == declared_size;
        if (!is_same && !is_flat) refuse_shape(graph, variable);
    } else if (symbol->is_flat) {
        storage->shape[0] = b2c_array_size(storage->given);
    } else if (fits) {
        memcpy(storage->shape, shape, (size_t)symbol->rank * sizeof *shape);
    } else {
        refuse_shape(graph, variable);
    }
}

static void reserve(b2c_graph *graph, b2c_space *space, size_t capacity) {
    const size_t size = (size_t)space->size;
    space->value = b2c_resize(graph->arena, space->value, size, capacity, sizeof(double));
    space->known = b2c_resize(graph->arena, space->known, size, capacity, 1);
    space->logical = b2c_resize(graph->arena, space->logical, size, capacity, sizeof(int));
    space->stochastic = b2c_resize(graph->arena, space->stochastic, size, capacity, sizeof(int));
    space->capacity = (int)capacity;
}

/* The new cells are left untouched, so their pages have no memory yet. */
static int make_room(b2c_graph *graph, b2c_space *space, int size) {
    const int start = space->size;
    if (size > B2C_MOST_CELLS - start)
        b2c_fail(graph->arena->on_error, B2C_BAD_INPUT,
                 "error: the model has more than 400000000 cells, which is the limit");
    if (start + size >= space->capacity) reserve(graph, space, (size_t)(start + size + start / 2 + 1));
    space->size += size;
    return start;
}

static int extend(b2c_graph *graph, b2c_space *space, int size) {
    const int start = make_room(graph, space, size);
    for (int cell = start; cell < space->size; cell++) {
        space->value[cell] = NAN;
        space->logical[cell] = space->stochastic[cell] = -1;
    }
    return start;
}

void b2c_open_spaces(b2c_graph *graph) {
    double given[2] = {0, 0};
    for (int v = 0; v < graph->program->symbol_count; v++)
        if (graph->storage[v].given)
            given[graph->program->symbols[v].is_random] += (double)b2c_array_size(graph->storage[v].given);
    for (int k = 0; k < 2; k++) { /* with some to spare, since to grow is to copy */
        reserve(graph, &graph->space[k], (size_t)fmin(1.25 * given[k] + B2C_CHUNK, B2C_MOST_CELLS));
        extend(graph, &graph->space[k], 1);
    }
}

int b2c_add_cells(b2c_graph *graph, int count) {
    const int first = extend(graph, &graph->space[B2C_RANDOM], count);
    if (!graph->low) return first;
    graph->low = b2c_resize(graph->arena, graph->low, (size_t)first, (size_t)first + (size_t)count, sizeof(double));
    graph->high = b2c_resize(graph->arena, graph->high, (size_t)first, (size_t)first + (size_t)count, sizeof(double));
    return first;
}

void b2c_place_variable(b2c_graph *graph, int variable) {
    b2c_storage *storage = &graph->storage[variable];
    const b2c_symbol *symbol = &graph->program->symbols[variable];
    b2c_space *space = &graph->space[symbol->is_random];
    if (storage->given) take_shape_from_data(graph, variable);
    storage->size = 1;
    for (int d = symbol->rank - 1; d >= 0; d--) {
        graph->layout[variable].extent[d] = (int)storage->shape[d];
        graph->layout[variable].stride[d] = storage->size;
        storage->size *= (int)storage->shape[d];
    }
    const double *values = storage->given ? storage->given->values : NULL;
    int present = 0;
    for (int k = 0; values && k < storage->size; k++) present += !isnan(values[k]);
    storage->is_placed = 1;
    storage->has_data = present > 0;
    storage->is_plain_data = present == storage->size && !symbol->is_random && !storage->unlisted;
    storage->start = (storage->is_plain_data ? make_room : extend)(graph, space, storage->size);
    if (!present) return;
    unsigned char *known = space->known + storage->start;
    memcpy(space->value + storage->start, values, (size_t)storage->size * sizeof *values);
    for (int k = 0, size = storage->size; k < size; k++) known[k] = isnan(values[k]) ? B2C_NOT_KNOWN : B2C_GIVEN;
}

static int has_unread_rows(const b2c_graph *graph, int variable) {
    const b2c_storage *storage = &graph->storage[variable];
    if (!storage->given || !storage->is_looped_over) return 0;
    for (int k = storage->rows_read * graph->layout[variable].stride[0]; k < storage->size; k++)
        if (!isnan(storage->given->values[k])) return 1;
    return 0;
}

void b2c_note_unread_rows(b2c_graph *graph) {
    const char *joint = "the loops stop before the end of the data: they read ";
    for (int v = 0; v < graph->program->symbol_count; v++) {
        if (!has_unread_rows(graph, v)) continue;
        b2c_say(&graph->notes, "%s%d of the %d rows of %s", joint, graph->storage[v].rows_read,
                graph->layout[v].extent[0], graph->program->symbols[v].name);
        joint = ", ";
    }
    if (*joint == ',') b2c_say(&graph->notes, "\n");
}

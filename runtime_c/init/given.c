/* The user's initial values, checked and laid out by cell. */
#include <string.h>

#include "bind/b2c_messages.h"
#include "init/b2c_init.h"

static void say_origin(b2c_text *text, const b2c_starter *starter, const b2c_array *init) {
    if (init->origin && *init->origin)
        b2c_say(text, "%s", init->origin);
    else
        b2c_say(text, "the initial values of chain %d", starter->number + 1);
}

static void check_support(b2c_starter *starter, const b2c_array *init, int cell, double x) {
    const b2c_graph *graph = &starter->context->model->graph;
    const int node = graph->space[B2C_RANDOM].stochastic[cell];
    const b2c_statement *statement = b2c_statement_of(graph, node);
    const int is_outside = !statement->censor.run && (x < graph->low[cell] || x > graph->high[cell]);
    if (!is_outside && isfinite(x) && (x == floor(x) || !statement->distribution->is_discrete)) return;
    b2c_message message;
    b2c_text *text = b2c_begin(&message, graph, &statement->place);
    b2c_say_cell(text, graph, statement->references->variable, cell);
    b2c_say(text, " starts at %.15g in ", x);
    say_origin(text, starter, init);
    b2c_say(text, ", but it must be ");
    if (is_outside)
        b2c_say_range(text, graph->low[cell], graph->high[cell]);
    else
        b2c_say(text, isfinite(x) ? "a whole number" : "finite");
    b2c_show_node(&message, node);
    b2c_say(text, "\n  help: change that value, or leave it out: initial values are never required");
    b2c_raise(&message, starter->context->arena->on_error, B2C_BAD_INPUT);
}

/* The cell of element k of an array with this shape, or -1 if the variable does not reach so far. */
static int cell_of(const b2c_graph *graph, int variable, const int64_t *shape, int64_t k) {
    int cell = graph->storage[variable].start;
    for (int d = graph->program->symbols[variable].rank - 1; d >= 0; k /= shape[d--]) {
        if (k % shape[d] >= graph->layout[variable].extent[d]) return -1;
        cell += (int)(k % shape[d]) * graph->layout[variable].stride[d];
    }
    return cell;
}

static void read_one(b2c_starter *starter, const b2c_array *init, int variable, double *given, int is_start) {
    const b2c_graph *graph = &starter->context->model->graph;
    const b2c_storage *storage = &graph->storage[variable];
    const b2c_symbol *symbol = &graph->program->symbols[variable];
    const int64_t size = b2c_array_size(init);
    int64_t shape[B2C_MAX_RANK], ignored = 0;
    if (size >= 0 && init->rank <= 1 && size == storage->size) {
        memcpy(shape, storage->shape, sizeof shape);
    } else if (size < 0 || !b2c_fit_shape(init, symbol->rank, shape)) {
        b2c_message message;
        b2c_text *text = b2c_begin(&message, graph, NULL);
        b2c_say(text, "%s has the wrong shape in ", symbol->name);
        say_origin(text, starter, init);
        b2c_say(text, ": in the model it is ");
        b2c_say_shape(text, symbol->rank, storage->shape);
        b2c_raise(&message, starter->context->arena->on_error, B2C_BAD_INPUT);
    }
    for (int64_t k = 0; k < size; k++) {
        const int cell = cell_of(graph, variable, shape, k),
                  node = symbol->is_random && cell >= 0 ? b2c_producer(graph, cell) : -1;
        if (isnan(init->values[k])) continue;
        if (node >= 0 && graph->role[node] & B2C_IS_UNKNOWN) {
            if (is_start) check_support(starter, init, cell, init->values[k]);
            given[cell] = init->values[k];
        } else {
            ignored += node < 0 || !(b2c_statement_of(graph, node)->flags & B2C_FIELD);
        }
    }
    if (ignored && is_start)
        b2c_say(&starter->notes,
                "initial values for cells of %s that are observed, logical or undefined are not used\n", symbol->name);
}

double *b2c_read_inits(b2c_starter *starter, const b2c_array *inits, int count, int is_start) {
    const b2c_graph *graph = &starter->context->model->graph;
    double *given = B2C_NEW(starter->context->arena, double, graph->space[B2C_RANDOM].size);
    for (int cell = 0; cell < graph->space[B2C_RANDOM].size; cell++) given[cell] = NAN;
    for (const b2c_array *init = inits; init != inits + count; init++) {
        const char *name = init->name ? init->name : "";
        const int variable = b2c_find_variable(graph, name, strlen(name));
        if (variable >= 0 && graph->storage[variable].is_placed) {
            read_one(starter, init, variable, given, is_start);
        } else if (is_start && strcmp(name, "seed")) { /* classic BUGS kept its seed among the inits */
            const char *near = b2c_nearest_variable(graph, name);
            b2c_say(&starter->notes, "there is an initial value for %s, which is not in the model", name);
            if (near) b2c_say(&starter->notes, "; did you mean %s?", near);
            b2c_say(&starter->notes, "\n");
        }
    }
    return given;
}

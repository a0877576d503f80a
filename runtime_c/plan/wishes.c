/* The user's own choices of update. */
#include <stdlib.h>
#include <string.h>

#include "bind/b2c_messages.h"
#include "plan/b2c_sites.h"

static int is_word(const char *text, size_t length, const char *word) {
    return length == strlen(word) && !strncmp(text, word, length);
}

/* KIND or KIND:SCALE, ending at `end`. Returns 0 if it is neither. */
static int read_wish(const char *kind, const char *end, b2c_wish *wish) {
    const size_t length = strcspn(kind, ":;");
    char *rest = (char *)kind + length;
    const double scale = *rest == ':' ? strtod(rest + 1, &rest) : NAN;
    *wish = (b2c_wish){NULL, is_word(kind, length, "gradient"), isnan(scale) ? 0 : scale};
    for (int method = B2C_METHOD_COUNT - 1; method >= 0; method--)
        if (is_word(kind, length, b2c_updates[method]->wish)) wish->update = b2c_updates[method];
    return (wish->update || wish->is_gradient) && rest == end && !(scale <= 0) && !isinf(scale);
}

static void read_option(b2c_planner *planner, b2c_wish *wishes, const char *option, size_t length) {
    const b2c_graph *graph = &planner->model->graph;
    const size_t name_length = strcspn(option, "=;");
    const int variable = name_length < length ? b2c_find_variable(graph, option, name_length) : -1;
    if (is_word(option, length, "gibbs")) {
        planner->model->is_gibbs_only = 1;
        return;
    }
    if (variable >= 0 && read_wish(option + name_length + 1, option + length, &wishes[variable])) return;
    b2c_message message;
    b2c_text *text = b2c_begin(&message, graph, NULL);
    b2c_say(text, "cannot follow the choice of update '%.*s'", (int)length, option);
    if (variable < 0 && name_length < length) b2c_say(text, ": the model has no %.*s", (int)name_length, option);
    b2c_say(text, "\n  help: write gibbs, or NAME=KIND or NAME=KIND:SCALE, where KIND is");
    for (int method = 0; method < B2C_METHOD_COUNT; method++)
        if (!method || strcmp(b2c_updates[method]->wish, b2c_updates[method - 1]->wish))
            b2c_say(text, "%s %s", method ? "," : "", b2c_updates[method]->wish);
    b2c_say(text, " or gradient");
    b2c_raise(&message, graph->arena->on_error, B2C_BAD_INPUT);
}

b2c_wish *b2c_read_wishes(b2c_planner *planner, const char *options) {
    const b2c_graph *graph = &planner->model->graph;
    b2c_wish *wishes = B2C_NEW(planner->builder.scratch, b2c_wish, graph->program->symbol_count);
    for (const char *option = options ? options : ""; *option; option += *option == ';') {
        option += strspn(option, " ");
        if (strcspn(option, ";")) read_option(planner, wishes, option, strcspn(option, ";"));
        option += strcspn(option, ";");
    }
    return wishes;
}

void b2c_refuse_wish(const b2c_graph *graph, int node, const char *reason) {
    b2c_message message;
    b2c_text *text = b2c_begin(&message, graph, &b2c_statement_of(graph, node)->place);
    b2c_say_target(text, graph, node);
    b2c_say(text, " cannot have the update that was asked for: %s", reason);
    b2c_show_node(&message, node);
    b2c_raise(&message, graph->arena->on_error, B2C_BAD_INPUT);
}

/* The user's own choices of update. */
#include <stdlib.h>
#include <string.h>

#include "graph/b2c_messages.h"
#include "updates/b2c_sites.h"

static void read_option(b2c_planner *planner, b2c_wish *wishes, const char *option, size_t length) {
    const b2c_graph *graph = &planner->model->graph;
    static const char *const names[] = {"conjugate", "enumeration", "ars", "metropolis", "slice", "gradient"};
    static const int methods[] = {B2C_CONJUGATE,  B2C_ENUMERATION, B2C_ARS,
                                  B2C_METROPOLIS, B2C_SLICE,       B2C_WANTS_GRADIENT};
    const size_t name_length = strcspn(option, "=;");
    const int variable = name_length < length ? b2c_find_variable(graph, option, name_length) : -1;
    if (length == 5 && !strncmp(option, "gibbs", length)) {
        planner->model->is_gibbs_only = 1;
        return;
    }
    for (int k = 0; variable >= 0 && k < 6; k++) {
        const char *kind = option + name_length + 1;
        char *end = (char *)kind + strcspn(kind, ":;");
        if ((size_t)(end - kind) != strlen(names[k]) || strncmp(kind, names[k], strlen(names[k]))) continue;
        const double scale = *end == ':' ? strtod(end + 1, &end) : NAN;
        if (end != option + length || scale <= 0 || isinf(scale)) break;
        wishes[variable] = (b2c_wish){methods[k], isnan(scale) ? 0 : scale};
        return;
    }
    b2c_message message;
    b2c_text *text = b2c_begin(&message, graph, NULL);
    b2c_say(text, "cannot follow the choice of update '%.*s'", (int)length, option);
    if (variable < 0 && name_length < length) b2c_say(text, ": the model has no %.*s", (int)name_length, option);
    b2c_say(text, "\n  help: write gibbs, or NAME=KIND or NAME=KIND:SCALE, where KIND is conjugate, enumeration, ars, "
                  "metropolis, slice or gradient");
    b2c_raise(&message, graph->pool->escape, B2C_BAD_INPUT);
}

b2c_wish *b2c_read_wishes(b2c_planner *planner, const char *options) {
    const b2c_graph *graph = &planner->model->graph;
    b2c_wish *wishes = B2C_NEW(planner->builder.scratch, b2c_wish, graph->program->symbol_count);
    for (int v = 0; v < graph->program->symbol_count; v++) wishes[v].method = B2C_NO_WISH;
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
    b2c_raise(&message, graph->pool->escape, B2C_BAD_INPUT);
}

/* The user's own choices of update. */
#include <stdlib.h>
#include <string.h>

#include "bind/b2c_messages.h"
#include "plan/b2c_sites.h"

static int is_word(const char *text, size_t length, const char *word) {
    return length == strlen(word) && !strncmp(text, word, length);
}

static int insists_on_a_move(b2c_planner *planner, const char *text, size_t length) {
    for (const char *const *word = planner->move_words; *word; word++)
        if (is_word(text, length, *word)) return planner->model->insisted_move = *word, 1;
    return 0;
}

/* KIND or KIND:SCALE, ending at `end`. Returns 0 if it is neither. */
static int read_kind(b2c_planner *planner, const char *kind, const char *end, b2c_override *asked) {
    const size_t length = strcspn(kind, ":;");
    char *rest = (char *)kind + length;
    const double scale = *rest == ':' ? strtod(rest + 1, &rest) : NAN;
    *asked = (b2c_override){NULL, insists_on_a_move(planner, kind, length), isnan(scale) ? 0 : scale};
    for (const b2c_update *const *update = planner->model->updates; *update && !asked->update; update++)
        if (is_word(kind, length, (*update)->word)) asked->update = *update;
    return (asked->update || asked->names_a_move) && rest == end && !(scale <= 0) && !isinf(scale);
}

static void read_option(b2c_planner *planner, b2c_override *overrides, const char *option, size_t length) {
    const b2c_graph *graph = &planner->model->graph;
    const b2c_update *const *updates = planner->model->updates;
    const size_t name_length = strcspn(option, "=;");
    const int variable = name_length < length ? b2c_find_variable(graph, option, name_length) : -1;
    if (is_word(option, length, "gibbs")) {
        planner->model->is_gibbs_only = 1;
        return;
    }
    if (variable >= 0 && read_kind(planner, option + name_length + 1, option + length, &overrides[variable])) return;
    b2c_message message;
    b2c_text *text = b2c_begin(&message, graph, NULL);
    b2c_say(text, "cannot follow the choice of update '%.*s'", (int)length, option);
    if (variable < 0 && name_length < length) b2c_say(text, ": the model has no %.*s", (int)name_length, option);
    b2c_say(text, "\n  help: write gibbs, or NAME=KIND or NAME=KIND:SCALE, where KIND is");
    for (int k = 0; updates[k]; k++)
        if (!k || strcmp(updates[k]->word, updates[k - 1]->word))
            b2c_say(text, "%s %s", k ? "," : "", updates[k]->word);
    for (const char *const *word = planner->move_words; *word; word++)
        b2c_say(text, word[1] ? ", %s" : " or %s", *word);
    b2c_raise(&message, graph->arena->on_error, B2C_BAD_INPUT);
}

b2c_override *b2c_read_overrides(b2c_planner *planner, const char *options) {
    const b2c_graph *graph = &planner->model->graph;
    b2c_override *overrides = B2C_NEW(planner->builder.scratch, b2c_override, graph->program->symbol_count);
    for (const char *option = options ? options : ""; *option; option += *option == ';') {
        option += strspn(option, " ");
        if (strcspn(option, ";")) read_option(planner, overrides, option, strcspn(option, ";"));
        option += strcspn(option, ";");
    }
    return overrides;
}

void b2c_refuse_override(const b2c_graph *graph, int node, const char *reason) {
    b2c_message message;
    b2c_text *text = b2c_begin(&message, graph, &b2c_statement_of(graph, node)->place);
    b2c_say_target(text, graph, node);
    b2c_say(text, " cannot have the update that was asked for: %s", reason);
    b2c_show_node(&message, node);
    b2c_raise(&message, graph->arena->on_error, B2C_BAD_INPUT);
}

/* The message for a model that has no legal start. */
#include "bind/b2c_messages.h"
#include "init/b2c_init.h"

void b2c_refuse_start(b2c_context *context, int node) {
    const b2c_graph *graph = &context->model->graph;
    const b2c_statement *statement = b2c_statement_of(graph, node);
    const b2c_distribution *distribution = statement->distribution;
    const b2c_cells cells = b2c_cells_of(graph, node, 0);
    b2c_state *state = &context->workspace;
    const double x = state->value[cells.start];
    b2c_run_node(graph, state, &statement->density, node);
    const int is_illegal = isnan(state->term[0]);
    b2c_run_node(graph, state, &statement->draw, node);
    b2c_message message;
    b2c_text *text = b2c_begin(&message, graph, &statement->place);
    if (statement->if_illegal) {
        b2c_say(text, "%s", statement->if_illegal);
        b2c_show_source(&message);
        b2c_show_data(&message, node);
        b2c_raise(&message, context->arena->on_error, B2C_NO_START);
    }
    b2c_say(text, "no values of the unknowns were found that allow ");
    b2c_say_target(text, graph, node);
    if (cells.count == 1 && graph->role[node] & B2C_IS_OBSERVED) b2c_say(text, " = %.15g", x);
    b2c_show_node(&message, node);
    for (int k = 0; k < B2C_MAX_PARAMETERS && distribution->parameters[k]; k++)
        b2c_say(text, "%s%s = %.6g", k ? ", " : "\n  note: the last try had ", distribution->parameters[k],
                state->parameter[k]);
    b2c_show_data(&message, node);
    if (is_illegal && *distribution->needs)
        b2c_say(text, "\n  note: %s needs %s", distribution->name, distribution->needs);
    if (is_illegal) b2c_say(text, "\n  help: look for a log or a root of a negative number, or a division by 0");
    b2c_raise(&message, context->arena->on_error, B2C_NO_START);
}

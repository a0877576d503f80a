/* The stages of bind, from data to a checked graph. */
#include "bind/b2c_messages.h"

enum { ROOM_FOR_NOTES = 1 << 12 };

static void note_ranges(b2c_graph *graph) {
    for (int k = 0; k < graph->program->loose_range_count; k++) {
        const b2c_loose_range *range = &graph->program->loose_ranges[k];
        b2c_say(&graph->notes, "line %d: ", range->place.line);
        b2c_say_source(&graph->notes, graph, range->place);
        if (graph->tight_colons & range->kind)
            b2c_say(&graph->notes, " is read as %s, as JAGS and R read it; WinBUGS would read %s\n", range->tight,
                    range->loose);
        else
            b2c_say(&graph->notes, " is read as %s, since the reading of JAGS and R, %s, does not fit the data\n",
                    range->loose, range->tight);
    }
}

static void run_stages(b2c_graph *graph, b2c_state *state, const b2c_array *data, int count, int tight_colons) {
    *graph = (b2c_graph){.program = graph->program, .arena = graph->arena, .tight_colons = tight_colons};
    graph->notes = b2c_new_text(graph->arena, ROOM_FOR_NOTES);
    state->has_left_table = 0;
    b2c_list_rows(graph, state, data, count);
    b2c_check_reads(graph);
    b2c_assign_roles(graph, state, data, count);
    b2c_fix_bounds(graph, state);
    b2c_check_random_indices(graph, state);
    b2c_note_unread_rows(graph);
    note_ranges(graph);
    if (state->has_left_table)
        b2c_say(&graph->notes, "interp.lin was asked outside its table, and gave the value at the nearer end\n");
}

static int can_bind(b2c_graph *graph, b2c_state *state, const b2c_array *data, int count, int tight_colons) {
    b2c_error_context trial = {.error = NULL}, *const caller = graph->arena->on_error;
    graph->arena->on_error = &trial;
    if (!setjmp(trial.jump)) run_stages(graph, state, data, count, tight_colons);
    graph->arena->on_error = caller;
    return trial.status == B2C_OK;
}

void b2c_build_graph(b2c_graph *graph, b2c_state *state, const b2c_array *data, int count) {
    int kinds = 0;
    for (int k = 0; k < graph->program->loose_range_count; k++) kinds |= graph->program->loose_ranges[k].kind;
    /* Fall back on WinBUGS's reading: first for limits such as 1:k-1, and only then for offsets such as x[a + 1:3]. */
    const int readings[] = {kinds, kinds & B2C_OFFSET_RANGE, 0};
    for (int k = 0; kinds && k < 3; k++)
        if ((!k || readings[k] != readings[k - 1]) && can_bind(graph, state, data, count, readings[k])) return;
    run_stages(graph, state, data, count, kinds);
}

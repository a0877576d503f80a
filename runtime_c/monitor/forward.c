/* A node must get the same random numbers whatever else is wanted. So the nodes that draw are divided into streams
 * with no regard to the monitor, and wanting one of them also draws those before it in its stream. */
#include "monitor/b2c_forward.h"

/* Seeding a stream costs about as much as 50 draws, so short statements share one. */
enum { LONGEST_STREAM = 256, LONG_STATEMENT = 32 };

enum { SEEN_VALUE = 1, SEEN_LIVE_PARENTS = 2, SEEN_ALL_PARENTS = 4 };

b2c_forward_planner *b2c_new_forward_planner(const b2c_graph *graph, b2c_arena *arena, b2c_arena *scratch) {
    b2c_forward_planner *planner = B2C_NEW(scratch, b2c_forward_planner, 1);
    planner->builder.graph = graph, planner->builder.arena = arena, planner->builder.scratch = scratch;
    planner->is_held = B2C_NEW(scratch, unsigned char, graph->statement_of.count);
    planner->was_seen = B2C_NEW(scratch, unsigned char, graph->statement_of.count);
    return planner;
}

static void want_node(b2c_forward_planner *planner, int node) {
    if (planner->was_seen[node] & SEEN_VALUE) return;
    planner->was_seen[node] |= SEEN_VALUE;
    if (!planner->is_held[node]) {
        B2C_PUSH(planner->builder.scratch, planner->pending) = node;
        return;
    }
    const b2c_cells cells = b2c_cells_of(planner->builder.graph, node, 0);
    for (int k = 0; k < cells.count; k++)
        if (!cells.space->known[b2c_cell_at(&cells, k)])
            B2C_PUSH(planner->builder.scratch, planner->inputs) = b2c_cell_at(&cells, k);
}

void b2c_want_cell(b2c_forward_planner *planner, int cell) {
    const int node = b2c_producer(planner->builder.graph, cell);
    if (node >= 0) want_node(planner, node);
}

void b2c_want_parents(b2c_forward_planner *planner, int node, int for_any_kernel) {
    const b2c_graph *graph = planner->builder.graph;
    const b2c_statement *statement = b2c_statement_of(graph, node);
    const int mark = for_any_kernel ? SEEN_ALL_PARENTS : SEEN_LIVE_PARENTS;
    if (planner->was_seen[node] & mark) return;
    planner->was_seen[node] |= (unsigned char)mark;
    for (int column = 1; column < statement->column_count; column++) {
        const b2c_reference *reference = &statement->references[column];
        if (!b2c_is_random(graph, reference) || !(for_any_kernel || reference->flags & B2C_LIVE)) continue;
        const int is_like_last =
            reference->variable != statement->references->variable && b2c_repeats(graph, node, column);
        if (is_like_last && planner->was_seen[node - 1] & mark) continue;
        const b2c_cells cells = b2c_cells_of(graph, node, column);
        for (int k = 0; k < cells.count;
             k++) /* a vector's density reads its own cells through columns like any other */
            if (b2c_producer(graph, b2c_cell_at(&cells, k)) != node) b2c_want_cell(planner, b2c_cell_at(&cells, k));
    }
}

static int draws(const b2c_graph *graph, int node) {
    return graph->role[node] & B2C_IS_UNKNOWN ||
           (graph->role[node] & B2C_IS_COMPUTED && b2c_statement_of(graph, node)->flags & B2C_NOISY);
}

/* By node: its stream, from 1, and the node before it there, or -1. */
static void assign_streams(b2c_forward_planner *planner, int *stream, int *previous) {
    const b2c_graph *graph = planner->builder.graph;
    b2c_ints drawn = {0};
    for (int k = 0; k < graph->statement_of.count; k++)
        if (!planner->is_held[graph->order[k]] && draws(graph, graph->order[k]))
            B2C_PUSH(planner->builder.scratch, drawn) = graph->order[k];
    int number = 0, filled = LONGEST_STREAM;
    for (int done = 0, length; done < drawn.count; done += length) {
        length = b2c_stretch(graph, drawn.at + done, drawn.count - done);
        if (length >= LONG_STATEMENT) filled = LONGEST_STREAM;
        for (int k = done; k < done + length; k++) {
            if (filled == LONGEST_STREAM) number++, filled = 0;
            stream[drawn.at[k]] = number;
            previous[drawn.at[k]] = filled++ ? drawn.at[k - 1] : -1;
        }
        if (length >= LONG_STATEMENT) filled = LONGEST_STREAM;
    }
}

b2c_forward b2c_plan_forward(b2c_forward_planner *planner) {
    b2c_builder *builder = &planner->builder;
    const b2c_graph *graph = builder->graph;
    int *stream = B2C_NEW(builder->scratch, int, graph->statement_of.count);
    int *previous = B2C_NEW(builder->scratch, int, graph->statement_of.count);
    assign_streams(planner, stream, previous);
    b2c_ints *nodes = &planner->nodes;
    while (planner->pending.count) {
        const int node = planner->pending.at[--planner->pending.count];
        B2C_PUSH(builder->scratch, *nodes) = node;
        b2c_want_parents(planner, node, b2c_statement_of(graph, node)->kind != B2C_LOGICAL);
        if (stream[node] && previous[node] >= 0) want_node(planner, previous[node]);
    }
    b2c_put_in_order(graph, builder->scratch, nodes);

    b2c_forward forward = {0};
    for (int first = 0, end; first < nodes->count; first = end) {
        b2c_segment segment = {stream[nodes->at[first]], {0}};
        for (end = first + 1; end < nodes->count; end++)
            if (stream[nodes->at[end]] && stream[nodes->at[end]] != segment.stream) break;
        b2c_ints part = {0};
        for (int k = first; k < end; k++) B2C_PUSH(builder->scratch, part) = nodes->at[k];
        b2c_add_forward(builder, &segment.steps, NULL, &part);
        B2C_PUSH(builder->arena, forward) = segment;
    }
    return forward;
}

void b2c_run_forward(const b2c_forward *forward, b2c_recorder *recorder, b2c_state *state, uint64_t key) {
    b2c_rng *const own = state->rng;
    for (int k = 0; k < forward->count; k++) {
        const b2c_segment *segment = &forward->at[k];
        if (segment->stream) state->rng = b2c_recorder_stream(recorder, key, (uint64_t)segment->stream);
        b2c_run_steps(&segment->steps, state);
    }
    state->rng = own;
}

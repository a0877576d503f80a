/* In words: how each unknown is updated, and why. */
#include "bind/b2c_messages.h"
#include "plan/b2c_plan.h"

static const char *method_name(const b2c_kind *kind) {
    const b2c_update *update = b2c_update_of(kind);
    return update->name_for ? update->name_for(kind) : update->name;
}

static void say_reason(b2c_text *text, const b2c_graph *graph, const b2c_site *site) {
    const b2c_update *update = b2c_update_of(&site->kind);
    b2c_say(text, "%s", site->is_forced ? "as asked" : update->reason);
    if (site->obstacle >= 0 && update->input == B2C_DENSITIES && !site->is_forced)
        b2c_say(text, "; line %d is not conjugate in it", graph->table[site->obstacle].statement->place.line);
}

static int differs_beyond_colour(const b2c_kind *a, const b2c_kind *b) {
    return a->statement != b->statement || method_name(a) != method_name(b) || a->is_in_block != b->is_in_block ||
           a->is_summed != b->is_summed;
}

static void explain_statement(b2c_model *model, int s, int *next_colour) {
    b2c_text *text = &model->explanation;
    const b2c_graph *graph = &model->graph;
    const b2c_table *table = &graph->table[s];
    const b2c_colour *end = model->colours.at + model->colours.count;
    int barren = 0, observed = 0;
    for (int node = table->first_node; node < table->first_node + table->row_count; node++) {
        barren += (graph->role[node] & (B2C_IS_UNKNOWN | B2C_IS_NEEDED)) == B2C_IS_UNKNOWN;
        observed += (graph->role[node] & B2C_IS_OBSERVED) != 0;
    }
    if (b2c_is_hidden(graph, table->statement->references->variable) && next_colour[s] < 0) return;
    b2c_say(text, "line %d: ", table->statement->place.line);
    b2c_say_source(text, graph, table->statement->place);
    b2c_say(text, "\n");
    if (observed)
        b2c_say(text, "    %d observed%s\n", observed,
                table->statement->flags & B2C_TRICK ? ": the zeros or ones trick, so its term is added as it stands"
                                                    : "");
    if (barren) b2c_say(text, "    %d drawn forward: no observation lies below\n", barren);
    if (next_colour[s] < 0) return;
    for (const b2c_colour *colour = model->colours.at + next_colour[s]; colour != end && colour->kind.statement == s;) {
        const b2c_colour *first = colour;
        int count = 0;
        for (; colour != end && !differs_beyond_colour(&first->kind, &colour->kind); colour++) count += colour->count;
        b2c_say(text, "    %d by %s: ", count, method_name(&first->kind));
        say_reason(text, graph, first->sites);
        if (b2c_takes_turns(&first->kind)) b2c_say(text, "; each reaches most rows, so they take turns");
        b2c_say(text, "%s\n",
                first->kind.is_in_block ? " [block]"
                : first->kind.is_summed ? " [summed out of the block]"
                                        : "");
    }
}

void b2c_write_explanation(b2c_model *model) {
    const b2c_block_plan *block = &model->block;
    const int count = model->graph.program->statement_count;
    b2c_text *text = &model->explanation;
    int *first_colour = b2c_filled(&model->arena, (size_t)count, -1);
    *text = b2c_new_text(&model->arena, 1024 + 1024 * (size_t)count);
    for (int c = model->colours.count - 1; c >= 0; c--) first_colour[model->colours.at[c].kind.statement] = c;
    for (int s = 0; s < count; s++)
        if (model->graph.table[s].statement->kind == B2C_STOCHASTIC && model->graph.table[s].row_count)
            explain_statement(model, s, first_colour);
    if (!block->size) return;
    b2c_say(text, "block: %d smooth cell%s", block->size, block->size == 1 ? "" : "s");
    if (block->non_centred.count)
        b2c_say(text, ", %d of them non-centred as far as the data allow", block->non_centred.count);
    if (block->forest.cells.count) b2c_say(text, ", with %d discrete cells summed out", block->forest.cells.count);
    b2c_say(text, "\n    burn-in tries moving them together, by gradient or by independence proposals, and keeps what "
                  "mixes best for its work\n");
}

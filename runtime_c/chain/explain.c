/* The plan as data, and in words: how each unknown is updated, and why. */
#include "bind/b2c_messages.h"
#include "chain/b2c_chain.h"
#include "target/marginal/b2c_marginal.h"

enum { LONGEST_REASON = 200, LONGEST_LINE = 512 };

static const char *update_name(const b2c_colour *colour) {
    return colour->update->name_for ? colour->update->name_for(&colour->kind) : colour->update->name;
}

static const char *form_of(const b2c_colour *colour) {
    const b2c_kind *kind = &colour->kind;
    if (kind->constraint)
        return kind->constraint == B2C_SIMPLEX ? "simplex" : kind->constraint == B2C_SYMMETRIC ? "matrix" : "total";
    if (kind->size > 1) return "vector";
    if (b2c_takes_turns(colour)) return "dense";
    return colour->update->input == B2C_GRADIENTS ? "quadratic" : kind->is_on_log_scale ? "log" : NULL;
}

b2c_target_shape b2c_shape_of_target(const b2c_model *model, const b2c_move *move) {
    const b2c_target_plan *target = move->target;
    if (!target) return (b2c_target_shape){0};
    return (b2c_target_shape){target->size,
                              target->non_centred.count,
                              target->options & B2C_MARGINALISES ? model->marginal->cell_count : 0,
                              (target->options & B2C_CROSSES_KINKS) != 0,
                              target->counts.count,
                              target->groups.axes};
}

static const char *reason_for(b2c_model *model, const b2c_colour *colour) {
    const b2c_site *site = colour->sites;
    b2c_text text = b2c_new_text(&model->arena, LONGEST_REASON);
    b2c_say(&text, "%s", site->is_forced ? "as asked" : colour->update->reason);
    if (site->obstacle >= 0 && colour->update->input == B2C_DENSITIES && !site->is_forced)
        b2c_say(&text, "; line %d is not conjugate in it", model->graph.table[site->obstacle].statement->place.line);
    if (b2c_takes_turns(colour)) b2c_say(&text, "; their Markov blankets are nearly the same, so they take turns");
    return text.at;
}

static void add_entry(b2c_model *model, int statement, b2c_plan_entry entry) {
    const b2c_statement *own = model->graph.table[statement].statement;
    if (!entry.count) return;
    entry.variable = b2c_name_of(&model->arena, &model->graph, own->references->variable);
    entry.line = own->place.line;
    B2C_PUSH(&model->arena, model->plan) = entry;
}

static int is_explained_alike(const b2c_colour *a, const b2c_colour *b) {
    return a->kind.statement == b->kind.statement && update_name(a) == update_name(b) &&
           a->kind.site_class == b->kind.site_class;
}

static void list_statement(b2c_model *model, int s, const b2c_ints *colours) {
    const b2c_graph *graph = &model->graph;
    const b2c_table *table = &graph->table[s];
    b2c_plan_entry observed = {.key = "observed", .move = "observed"};
    b2c_plan_entry barren = {.key = "forward", .move = "drawn forward", .reason = "no observation lies below"};
    if (b2c_is_hidden(graph, table->statement->references->variable) && !colours->count) return;
    int spared = 0;
    for (int node = table->first_node; node < table->first_node + table->row_count; node++) {
        barren.count += (graph->role[node] & (B2C_IS_UNKNOWN | B2C_IS_NEEDED)) == B2C_IS_UNKNOWN;
        observed.count += (graph->role[node] & B2C_IS_OBSERVED) != 0;
        spared += !b2c_weight_of(graph, node);
    }
    if (spared) {
        b2c_text text = b2c_new_text(&model->arena, LONGEST_REASON);
        b2c_say(&text, "%lld of them, with weights, have the sufficient statistics of all",
                (long long)observed.count - spared);
        observed.reason = text.at, observed.form = "summarised";
    }
    if (table->statement->flags & B2C_TRICK)
        observed.reason = "the zeros or ones trick, so its term is added as it stands";
    add_entry(model, s, observed);
    add_entry(model, s, barren);
    for (int k = 0; k < colours->count;) {
        const b2c_colour *first = &model->colours.at[colours->at[k]];
        b2c_plan_entry swept = {.key = first->update->word,
                                .move = update_name(first),
                                .reason = reason_for(model, first),
                                .is_update = 1,
                                .form = form_of(first)};
        for (; k < colours->count && is_explained_alike(first, &model->colours.at[colours->at[k]]); k++)
            swept.count += model->colours.at[colours->at[k]].count;
        add_entry(model, s, swept);
        if (first->sites->marginalised_as)
            add_entry(model, s,
                      (b2c_plan_entry){.key = "marginalised",
                                       .move = "marginalised",
                                       .reason = first->sites->marginalised_as,
                                       .count = swept.count,
                                       .form = first->kind.is_discrete ? "sum" : "integral"});
        if (first->sites->not_marginalised_since)
            add_entry(model, s,
                      (b2c_plan_entry){.key = "marginalised",
                                       .move = "marginalised",
                                       .reason = first->sites->not_marginalised_since,
                                       .count = swept.count,
                                       .is_declined = 1});
    }
}

static void say_entry(b2c_text *text, const b2c_plan_entry *entry) {
    b2c_say(text, "    ");
    if (entry->variable)
        b2c_say(text, "%lld %s", (long long)entry->count, entry->is_update ? "by " : entry->is_declined ? "not " : "");
    b2c_say(text, "%s%s%s\n", entry->move, entry->reason ? ": " : "", entry->reason ? entry->reason : "");
}

/* The moves that declined are in the plan already. */
void b2c_write_explanation(b2c_model *model) {
    const int count = model->graph.program->statement_count, declined = model->plan.count;
    b2c_ints *colours = B2C_NEW(&model->arena, b2c_ints, count);
    b2c_text *text = &model->explanation;
    for (int c = 0; c < model->colours.count; c++)
        B2C_PUSH(&model->arena, colours[model->colours.at[c].kind.statement]) = c;
    *text = b2c_new_text(&model->arena, LONGEST_LINE * (size_t)(2 * count + model->moves.count + declined + 2));
    for (int s = 0; s < count; s++) {
        const b2c_statement *statement = model->graph.table[s].statement;
        const int first = model->plan.count;
        if (statement->kind == B2C_STOCHASTIC) list_statement(model, s, &colours[s]);
        if (model->plan.count == first) continue;
        b2c_say(text, "line %d: ", statement->place.line);
        b2c_say_source(text, &model->graph, statement->place);
        b2c_say(text, "\n");
        for (int k = first; k < model->plan.count; k++) say_entry(text, &model->plan.at[k]);
    }
    if (!model->unknowns.count) return;
    b2c_say(text, "burn-in mixes these moves by what each gains for its work:\n");
    for (const b2c_move *move = model->moves.at; move != model->moves.at + model->moves.count; move++) {
        const b2c_plan_entry entry = {.key = move->type->key,
                                      .move = move->type->name,
                                      .reason = move->scope,
                                      .target = b2c_shape_of_target(model, move)};
        B2C_PUSH(&model->arena, model->plan) = entry;
        say_entry(text, &entry);
    }
    if (declined) b2c_say(text, "these do not apply:\n");
    for (int k = 0; k < declined; k++) say_entry(text, &model->plan.at[k]);
}

int b2c_plan(const b2c_model *model, const b2c_plan_entry **entries) {
    *entries = model->plan.at;
    return model->plan.count;
}

const char *b2c_explain(const b2c_model *model) { return model->explanation.at; }

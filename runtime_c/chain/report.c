/* What a chain made of its plan, and what the user should know of its run: as data, and in words. */
#include <string.h>

#include "chain/b2c_chain.h"

static void add_notes(b2c_chain *chain, b2c_findings *findings) {
    const b2c_graph *graph = &chain->context.model->graph;
    for (const char *line = chain->starter.notes.at; *line; line += strcspn(line, "\n"), line += *line != 0) {
        b2c_text text = b2c_add_remark(findings, B2C_NOTE);
        b2c_say(&text, "%.*s", (int)strcspn(line, "\n"), line);
    }
    if (chain->log.strayed_trick) {
        const b2c_statement *statement = graph->table[chain->log.strayed_trick - 1].statement;
        b2c_text text = b2c_add_remark(findings, B2C_NOTE);
        b2c_say(&text,
                "line %d was read as the %s trick, and kept draws put its %s; if these are real observations, "
                "the model must keep it in range",
                statement->place.line, statement->distribution->trick ? "ones" : "zeros",
                statement->distribution->trick ? "probability above 1" : "mean below 0");
    }
    if (chain->context.workspace.has_left_table && chain->burn_in >= 0) {
        b2c_text text = b2c_add_remark(findings, B2C_NOTE);
        b2c_say(&text, "interp.lin was asked outside its table, and gave the value at the nearer end");
    }
    if (chain->context.workspace.failed_solutions && chain->burn_in >= 0) {
        b2c_text text = b2c_add_remark(findings, B2C_NOTE);
        b2c_say(&text,
                "%lld differential equations, integrals or roots could not be solved after burn-in; a proposal that "
                "needed one was rejected",
                (long long)chain->context.workspace.failed_solutions);
    }
}

static void add_moves(b2c_chain *chain, b2c_findings *findings) {
    const b2c_schedule *schedule = &chain->schedule;
    for (int m = 0; m < schedule->count; m++) {
        const b2c_scheduled *each = &schedule->moves[m];
        double frequency = each->frequency;
        for (int other = 0; m && other < schedule->count; other++)
            if (schedule->moves[other].move->companion == m) frequency += schedule->moves[other].frequency;
        if (!frequency && !*each->reason) continue;
        B2C_PUSH(findings->arena, findings->moves) = (b2c_move_statistics){
            .key = each->move->type->key,
            .move = each->move->type->name,
            .scope = each->move->scope,
            .reason = frequency ? NULL : each->reason,
            .frequency = frequency,
            .work = each->info.work,
            .attempts = each->info.attempts,
            .divergences = each->info.divergences,
            .acceptance = each->info.attempts ? each->info.accepted / (double)each->info.attempts : 0,
            .target = b2c_shape_of_target(chain->context.model, each->move)};
        if (frequency && each->move->type->describe) each->move->type->describe(each->state, &chain->context, findings);
    }
}

static void diagnose(b2c_chain *chain, b2c_diagnostics *diagnostics) {
    b2c_findings findings = {.arena = &chain->findings_arena};
    b2c_empty(findings.arena);
    add_notes(chain, &findings);
    add_moves(chain, &findings);
    if (chain->burn_in >= 0) b2c_find_doubts(chain, &findings);
    b2c_empty(&chain->scratch);
    *diagnostics = (b2c_diagnostics){findings.moves.count,
                                     findings.remarks.count,
                                     chain->log.count,
                                     findings.moves.at,
                                     findings.remarks.at,
                                     chain->log.log_density,
                                     chain->log.stride,
                                     b2c_listed_divergent(&chain->log),
                                     chain->log.divergent_count > B2C_MOST_DIVERGENT,
                                     chain->log.divergent};
}

b2c_status b2c_diagnose(b2c_chain *chain, b2c_diagnostics *diagnostics, b2c_error *error) {
    chain->on_error.error = error;
    if (setjmp(chain->on_error.jump)) return chain->on_error.status;
    diagnose(chain, diagnostics);
    return B2C_OK;
}

static void say_move(b2c_text *text, const b2c_move_statistics *move) {
    if (move->variable) b2c_say(text, "    %s: ", move->variable);
    b2c_say(text, "%s", move->move);
    if (move->scope) b2c_say(text, " %s", move->scope);
    if (move->frequency >= 1) b2c_say(text, ": in every iteration");
    if (move->frequency > 0 && move->frequency < 1) b2c_say(text, ": once in %.3g iterations", 1 / move->frequency);
    if (move->step_size) b2c_say(text, ", step size %.2g", move->step_size);
    if (move->steps) b2c_say(text, ", about %.0f step%s", move->steps, move->steps < 1.5 ? "" : "s");
    if (move->degrees_of_freedom) b2c_say(text, ", from a t on %g degrees of freedom", move->degrees_of_freedom);
    if (move->attempts) b2c_say(text, ", %.0f%% accepted", 100 * move->acceptance);
    if (move->divergences) b2c_say(text, ", %lld divergent", (long long)move->divergences);
    b2c_say(text, "\n");
}

static const char *report(b2c_chain *chain) {
    enum { LONGEST_LINE = 512 };
    b2c_diagnostics found;
    diagnose(chain, &found);
    b2c_text text =
        b2c_new_text(&chain->findings_arena, LONGEST_LINE * (size_t)(found.move_count + found.remark_count + 1));
    for (int k = 0; k < found.remark_count; k++) b2c_say(&text, "note: %s\n", found.remarks[k].text);
    for (int k = 0; k < found.move_count; k++)
        if (!found.moves[k].reason) say_move(&text, &found.moves[k]);
    return text.at;
}

const char *b2c_report(b2c_chain *chain) {
    chain->on_error.error = NULL;
    if (setjmp(chain->on_error.jump)) return "";
    return report(chain);
}

int b2c_describe_move(const b2c_move_statistics *move, char *line, int room) {
    b2c_text text = {line, 0, (size_t)room};
    say_move(&text, move);
    if (move->reason) text.length--, b2c_say(&text, ": not used, since %s\n", move->reason);
    line[--text.length] = 0;
    return (int)text.length;
}

/* In words: what a chain made of its plan, and what the user should know of its run. */
#include "b2c_chain.h"
#include "bind/b2c_messages.h"

static double rate(b2c_tally tally) { return tally.tried ? 100 * tally.accepted / (double)tally.tried : 0; }

static void report_updates(b2c_chain *chain, b2c_text *text) {
    const b2c_model *model = chain->model;
    if (chain->mode == B2C_SWEEPING) b2c_say(text, "each iteration is one sweep\n");
    if (chain->mode == B2C_JUMPING)
        b2c_say(text, "block: independence proposals from a t on %g degrees of freedom, %.0f%% accepted\n", chain->tail,
                rate(chain->jumps));
    if (chain->mode != B2C_SWEEPING) {
        b2c_say(text, "block: gradient moves with steps of %.2g, about %.0f to a move", chain->step,
                fmin(chain->most_steps, fmax(1, chain->duration / chain->step)));
        if (chain->glides.tried)
            b2c_say(text, ", %.0f%% accepted, %lld divergent", rate(chain->glides), (long long)chain->divergences);
        b2c_say(text, "; a whole sweep every %d iterations\n", chain->sweep_period);
    }
    if (chain->has_modes) b2c_say(text, "several modes were met, so each iteration also sweeps and tries long leaps\n");
    if (chain->carries.tried)
        b2c_say(text, "block: changes of a discrete cell that carry the coefficients along, %.0f%% accepted\n",
                rate(chain->carries));
    b2c_tally tally = {0, 0};
    for (int c = 0; c < model->colours.count; c++) {
        const int s = model->colours.at[c].kind.statement;
        tally.tried += chain->tallies[c].tried, tally.accepted += chain->tallies[c].accepted;
        if (!tally.tried || (c + 1 < model->colours.count && model->colours.at[c + 1].kind.statement == s)) continue;
        b2c_say_name(text, &model->graph, model->graph.table[s].statement->references->variable);
        b2c_say(text, ": Metropolis, %.0f%% accepted\n", rate(tally));
        tally = (b2c_tally){0, 0};
    }
}

const char *b2c_report(b2c_chain *chain) {
    const b2c_graph *graph = &chain->model->graph;
    b2c_text *text = &chain->report;
    text->length = 0;
    b2c_say(text, "%s", chain->notes.at);
    for (int s = 0; s < graph->program->statement_count; s++)
        if (chain->illegal[s])
            b2c_say(text,
                    "note: line %d: %lld proposals in %lld iterations put a parameter out of range, and were given "
                    "zero density\n",
                    graph->table[s].statement->place.line, (long long)chain->illegal[s],
                    (long long)(chain->iterations - chain->burn_in));
    if (chain->strayed_trick) {
        const b2c_statement *statement = graph->table[chain->strayed_trick - 1].statement;
        b2c_say(text,
                "note: line %d was read as the %s trick, and kept draws put its %s; if these are real observations, "
                "the model must keep it in range\n",
                statement->place.line, statement->distribution->trick ? "ones" : "zeros",
                statement->distribution->trick ? "probability above 1" : "mean below 0");
    }
    if (chain->state.has_left_table && chain->is_adapted)
        b2c_say(text, "note: interp.lin was asked outside its table, and gave the value at the nearer end\n");
    report_updates(chain, text);
    return text->at;
}

/* In words: how each unknown is updated and why, and what a chain made of that. */
#include "graph/b2c_messages.h"
#include "updates/b2c_chain.h"

static int is_gamma_form(int bases) {
    const int powers = bases & ~B2C_LOG;
    return powers && !(powers & (powers - 1)) && powers != B2C_LOG1M;
}

const char *b2c_method_name(const b2c_kind *kind) {
    switch ((b2c_method)kind->method) {
    case B2C_CONJUGATE:
        return kind->bases & B2C_SQUARE && !(kind->bases & ~(B2C_LINEAR | B2C_SQUARE)) ? "conjugate normal"
               : is_gamma_form(kind->bases)                                            ? "conjugate gamma"
               : kind->bases && !(kind->bases & ~(B2C_LOG | B2C_LOG1M)) ? "conjugate beta"
                                                                        : "slice, on sufficient statistics";
    case B2C_NORMAL: return kind->size > 1 ? "conjugate multivariate normal" : "conjugate normal";
    case B2C_DIRICHLET: return "conjugate Dirichlet";
    case B2C_WISHART: return "conjugate Wishart";
    case B2C_ENUMERATION: return "enumeration";
    case B2C_ARS: return "adaptive rejection (ARS)";
    case B2C_METROPOLIS:
        return kind->is_on_log_scale ? "Metropolis, log-normal proposals" : "Metropolis, normal proposals";
    case B2C_PAIRS: return "slice, two cells at a time";
    default: return kind->is_on_log_scale ? "slice, on the log scale" : "slice";
    }
}

static void say_reason(b2c_text *text, const b2c_graph *graph, const b2c_site *site) {
    static const char *const reasons[B2C_METHOD_COUNT] = {
        [B2C_CONJUGATE] = "each of its terms is a sum of its powers and logs",
        [B2C_NORMAL] = "its log full conditional is quadratic",
        [B2C_DIRICHLET] = "it is used only as the weights of categories",
        [B2C_WISHART] = "it is used only as the precision of normal vectors",
        [B2C_ENUMERATION] = "it has a short list of values",
        [B2C_ARS] = "its full conditional is log-concave",
        [B2C_METROPOLIS] = "many smooth cells move at once, at two evaluations each",
        [B2C_SLICE] = "no quicker draw is known to be right",
        [B2C_PAIRS] = "its cells are tied together",
    };
    b2c_say(text, "%s", site->is_forced ? "as asked" : reasons[site->kind.method]);
    if (site->obstacle >= 0 && site->kind.method > B2C_ENUMERATION && !site->is_forced)
        b2c_say(text, "; line %d is not conjugate in it", graph->table[site->obstacle].statement->place.line);
}

static int differs_beyond_colour(const b2c_kind *a, const b2c_kind *b) {
    return a->statement != b->statement || b2c_method_name(a) != b2c_method_name(b) ||
           a->is_in_block != b->is_in_block || a->is_summed != b->is_summed;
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
        b2c_say(text, "    %d by %s: ", count, b2c_method_name(&first->kind));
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
    int *first_colour = b2c_filled(&model->pool, (size_t)count, -1);
    *text = b2c_new_text(&model->pool, 1024 + 1024 * (size_t)count);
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
                "the model "
                "must keep it in range\n",
                statement->place.line, statement->distribution->trick ? "ones" : "zeros",
                statement->distribution->trick ? "probability above 1" : "mean below 0");
    }
    if (chain->state.has_left_table && chain->is_adapted)
        b2c_say(text, "note: interp.lin was asked outside its table, and gave the value at the nearer end\n");
    report_updates(chain, text);
    return text->at;
}

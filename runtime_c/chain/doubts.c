/* Signs that a chain's draws may be wrong, which no monitored node need show. */
#include <string.h>

#include "bind/b2c_messages.h"
#include "chain/b2c_chain.h"
#include "target/marginal/b2c_marginal.h"

enum {
    FIRST_STRIDE = 4,
    CLOSE_LOOKS = 8,   /* one look in so many draws the marginalised cells, which can cost many iterations */
    FEWEST_LOOKS = 25, /* before anything is said of cells that have not moved */
    OUTWEIGHED = 10    /* in log density: a value so much less likely is as good as ruled out */
};
static const double TOO_OFTEN = 0.005;     /* of the looks: what lies beyond a limit or a bound may then matter */
static const double MANY_DIVERGENT = 0.02; /* of the iterations */

/* A trick whose parameter leaves its range may have been real observations, which a note then says. */
static void check_tricks(b2c_chain *chain) {
    const b2c_steps *checks = &chain->context.model->trick_checks;
    b2c_state *state = &chain->context.workspace;
    for (const b2c_step *step = checks->at; step != checks->at + checks->count; step++) {
        step->run(state, step->rows);
        for (int row = 0; row < step->rows->count; row++)
            if (isnan(state->term[row])) chain->log.strayed_trick = step->statement + 1;
    }
}

static void check_rounding(b2c_chain *chain) {
    const b2c_ints *cells = &chain->context.model->fragile_effects;
    const b2c_position *position = &chain->context.position;
    for (const int *cell = cells->at; cell != cells->at + cells->count; cell++) {
        const double x = position->value[*cell], high = position->high[*cell];
        if (!((x > 0 && x < 1e-150) || x > high * (1 - 1e-13))) continue;
        chain->log.rounded++, chain->log.rounded_cell = *cell;
        return;
    }
}

static void look_at_unknown(b2c_chain *chain, int place) {
    b2c_watch_log *log = &chain->log;
    const double x = chain->context.position.value[chain->context.model->unknowns.column->cell[place]];
    log->first[place] = !log->looks || log->first[place] == x ? x : NAN;
}

/* A pivot's visits to an unlikely value are too short for the looks to catch. */
static void watch_pivots(b2c_chain *chain) {
    const b2c_ints *pivots = chain->context.model->pivots;
    for (int is_marginalised = 0; is_marginalised <= !chain->context.position.is_incomplete; is_marginalised++)
        for (int k = 0; k < pivots[is_marginalised].count; k++) look_at_unknown(chain, pivots[is_marginalised].at[k]);
}

void b2c_watch_iteration(b2c_chain *chain) {
    b2c_watch_log *log = &chain->log;
    b2c_context *context = &chain->context;
    const b2c_model *model = context->model;
    if (chain->schedule.last_divergent == chain->schedule.iterations && log->divergent_count++ < B2C_MOST_DIVERGENT)
        log->divergent[log->divergent_count - 1] = chain->schedule.iterations - chain->burn_in;
    watch_pivots(chain);
    if (!log->stride) log->stride = FIRST_STRIDE;
    if ((chain->schedule.iterations - chain->burn_in) & (log->stride - 1)) return;
    const int is_close =
        log->looks < FEWEST_LOOKS || log->looks % CLOSE_LOOKS == 0 || (model->marginal && model->marginal->has_limits);
    log->log_density[log->count++] = b2c_log_marginal(context);
    if (is_close) b2c_complete(context);
    for (int k = 0; is_close && k < model->unknowns.count; k++) look_at_unknown(chain, k);
    log->looks++;
    log->near_limit +=
        model->marginal && model->marginal->has_limits && !b2c_is_summed_over(context, B2C_SAFE_SHARE_OF_LIMIT);
    check_rounding(chain);
    if (log->looks % CLOSE_LOOKS == 1) check_tricks(chain);
    if (log->count < B2C_TRACE_LENGTH) return;
    for (int k = 0; k < log->count / 2; k++) log->log_density[k] = log->log_density[2 * k + 1];
    log->count /= 2, log->stride *= 2;
}

typedef struct {
    b2c_chain *chain;
    const b2c_model *model;
    b2c_blanket blanket; /* made when it is first needed */
} inquiry;

static int has_not_moved(const inquiry *q, int cell) {
    return !isnan(q->chain->log.first[b2c_place_among_unknowns(q->model, cell)]);
}

static const b2c_blanket *blanket_of(inquiry *q, int cell) {
    if (!q->blanket.graph) q->blanket = b2c_new_blanket(&q->model->graph, &q->chain->scratch);
    b2c_find_blanket(&q->blanket, &cell, 1);
    return &q->blanket;
}

/* Not if its bounds meet, or a total fixes it. */
static int is_free_to_move(inquiry *q, const b2c_site *site, int cell) {
    const b2c_position *position = &q->chain->context.position;
    const int is_pinned =
        site->kind.constraint == B2C_SIMPLEX && (position->value[cell] == 0 || position->value[cell] == 1);
    if (is_pinned || !(position->low[cell] < position->high[cell]) ||
        b2c_is_saturated(position->value[cell], position->high[cell]))
        return 0;
    const b2c_ints *factors = &blanket_of(q, cell)->factors;
    for (int k = 0; site->kind.constraint != B2C_TOTAL && k < factors->count; k++)
        if (b2c_statement_of(&q->model->graph, factors->at[k])->distribution->adds_arguments) return 0;
    return 1;
}

static int is_vouched_for(b2c_chain *chain, int cell) {
    for (const b2c_scheduled *each = chain->schedule.moves; each != chain->schedule.moves + chain->schedule.count;
         each++)
        if (each->move->type->vouches_for && each->move->type->vouches_for(each->state, &chain->context, cell))
            return 1;
    return 0;
}

static int reads_another_still_cell(inquiry *q, int node, int cell) {
    b2c_find_ancestors(&q->blanket, &node, 1, B2C_LIVE);
    for (const int *other = q->blanket.ancestors.at, *end = other + q->blanket.ancestors.count; other != end; other++)
        if (*other != cell && b2c_is_discrete(&q->model->graph, *other) && has_not_moved(q, *other)) return 1;
    return 0;
}

/* Whether a next value is ruled out only by factors that it shares with other cells that never moved. The full
 * conditional then shows nothing, since they might have moved together. */
static int is_locked(inquiry *q, int cell) {
    const b2c_graph *graph = &q->model->graph;
    b2c_state *state = &q->chain->context.workspace;
    const b2c_blanket *blanket = blanket_of(q, cell);
    const double x = state->value[cell];
    double sums[3][2] = {{0}}; /* below, above and here; of its own factors, and of the shared ones */
    b2c_put_in_order(graph, &q->chain->scratch, &q->blanket.stored);
    for (int side = 0; side < 3; side++) {
        state->value[cell] = x + (side == 2 ? 0 : 2 * side - 1);
        for (const int *node = blanket->stored.at; node != blanket->stored.at + blanket->stored.count; node++)
            b2c_run_node(graph, state, b2c_forward_kernel(b2c_statement_of(graph, *node)), *node);
        for (const int *node = blanket->factors.at; node != blanket->factors.at + blanket->factors.count; node++) {
            b2c_run_node(graph, state, &b2c_statement_of(graph, *node)->density, *node);
            const double term = isnan(state->term[0]) ? -INFINITY : b2c_weight_of(graph, *node) * state->term[0];
            sums[side][reads_another_still_cell(q, *node, cell)] += term;
        }
    }
    for (int side = 0; side < 2; side++)
        if (sums[side][0] > sums[2][0] - OUTWEIGHED && sums[side][1] < sums[2][1] - OUTWEIGHED) return 1;
    return 0;
}

static int is_in_doubt(inquiry *q, const b2c_site *site, int cell) {
    if (!site->kind.is_discrete) return is_free_to_move(q, site, cell);
    if (site->is_pivot) return !is_vouched_for(q->chain, cell);
    const int is_parameter = site->kind.is_top_level && !site->kind.constraint && !site->kind.is_dense;
    return is_parameter && site->kind.site_class != B2C_SUMMED_SITE && is_free_to_move(q, site, cell) &&
           is_locked(q, cell);
}

/* One cell for each statement. The position is put back as it was, so that asking never changes the draws. */
static void find_unmoved(b2c_chain *chain, b2c_findings *findings) {
    b2c_context *context = &chain->context;
    const b2c_model *model = context->model;
    inquiry q = {.chain = chain, .model = model};
    double *kept = NULL;
    const size_t size = (size_t)model->plane_size * sizeof *kept;
    int reported = -1;
    for (const b2c_site *site = model->sites.at; site != model->sites.at + model->sites.count; site++)
        for (const int *cell = b2c_cells_of_site(model, site), *end = cell + site->kind.size; cell != end; cell++) {
            if (site->kind.statement == reported || !has_not_moved(&q, *cell)) continue;
            if (!kept) {
                kept = memcpy(b2c_allocate(&chain->scratch, size, 1), context->position.value, size);
                b2c_draw_marginalised(context, b2c_recorder_stream(&chain->recorder, 0, B2C_MARGINAL_STREAM));
            }
            if (!is_in_doubt(&q, site, *cell)) continue;
            b2c_text text = b2c_add_remark(findings, B2C_NEVER_MOVED);
            b2c_say_cell(&text, &model->graph, b2c_variable_of(&model->graph, *cell), *cell);
            b2c_say(&text,
                    site->kind.is_discrete ? " never moved, and its other values may have mass" : " never moved");
            reported = site->kind.statement;
        }
    if (kept) memcpy(context->position.value, kept, size);
}

void b2c_find_doubts(b2c_chain *chain, b2c_findings *findings) {
    const b2c_watch_log *log = &chain->log;
    const b2c_graph *graph = &chain->context.model->graph;
    double divergences = 0, marginalising = 0;
    if (log->looks >= FEWEST_LOOKS) find_unmoved(chain, findings);
    for (const b2c_scheduled *each = chain->schedule.moves; each != chain->schedule.moves + chain->schedule.count;
         each++) {
        divergences += (double)each->info.divergences;
        const int sums = !each->move->target || each->move->target->options & B2C_MARGINALISES;
        if (sums && each->move->role == B2C_PRIMARY && each->move->covers & B2C_SUMMED_SITE)
            marginalising += each->frequency;
    }
    if (divergences > MANY_DIVERGENT * (double)(chain->schedule.iterations - chain->burn_in) + FIRST_STRIDE) {
        b2c_text text = b2c_add_remark(findings, B2C_DIVERGENT);
        b2c_say(&text, "many trajectories diverged, so part of the posterior may be out of reach");
    }
    if (marginalising > 0.5 && (double)log->near_limit > TOO_OFTEN * (double)log->looks) {
        b2c_text text = b2c_add_remark(findings, B2C_NEAR_LIMIT);
        b2c_say(&text, "a count often came near the end of the range that is summed, so its upper tail may be missed");
    }
    if ((double)log->rounded > TOO_OFTEN * (double)log->looks) {
        b2c_text text = b2c_add_remark(findings, B2C_ROUNDED);
        b2c_say_name(&text, graph, b2c_variable_of(graph, log->rounded_cell));
        b2c_say(&text, " comes nearer to a bound than a number can show, which misleads the parameters of its prior");
    }
}

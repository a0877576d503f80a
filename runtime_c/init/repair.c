/* Local search for a state that every row allows. A row that fails picks one of its unknowns and tries new values for
 * it; rows that keep failing gain weight, which drives the search out of dead ends (Morris 1993, the breakout method). */
#include "init/b2c_init.h"

enum { FROM_PRIOR, SHORTFALL, WITHIN_BOUNDS, NEAR_A_VALUE, RESCALED, SHIFTED, PROPOSAL_KINDS };

typedef struct {
    b2c_starter *starter;
    b2c_context *context;
    const b2c_graph *graph;
    b2c_arena *arena;
    b2c_blanket blanket;
    b2c_ints failing;
    unsigned char *is_listed;
    int *failures; /* by node */
    double *spare, *saved, effort;
    int uses_given;
} search;

static int fails(search *at, int node) {
    b2c_state *state = &at->context->workspace;
    at->effort++;
    if (at->graph->role[node] & B2C_HAS_MOVING_BOUNDS) {
        const b2c_cells cells = b2c_cells_of(at->graph, node, 0);
        b2c_update_bounds(at->context, node);
        for (int k = 0; k < cells.count; k++) {
            const int cell = b2c_cell_at(&cells, k);
            const int is_inside = state->value[cell] >= state->low[cell] && state->value[cell] <= state->high[cell];
            if (!is_inside && !cells.space->known[cell]) return 1;
        }
    }
    b2c_run_node(at->graph, state, &b2c_statement_of(at->graph, node)->density, node);
    return !isfinite(state->term[0]);
}

static void list_if_failing(search *at, int node) {
    if (at->is_listed[node] || !fails(at, node)) return;
    at->is_listed[node] = 1;
    B2C_PUSH(at->arena, at->failing) = node;
}

/* Find what the chosen cells reach. */
static void reach_from(search *at, const int *cells, int count) {
    b2c_find_blanket(&at->blanket, cells, count);
    for (int k = 0; k < at->blanket.beyond_cut.count; k++)
        B2C_PUSH(at->arena, at->blanket.stored) = at->blanket.beyond_cut.at[k];
    b2c_put_in_order(at->graph, at->arena, &at->blanket.stored);
}

static void recompute(search *at) {
    for (int k = 0; k < at->blanket.stored.count; k++) {
        const int node = at->blanket.stored.at[k];
        b2c_run_node(at->graph, &at->context->workspace, b2c_forward_kernel(b2c_statement_of(at->graph, node)), node);
        at->effort++;
    }
}

/* Weigh the rows that fail, of those that the chosen cells reach. */
static double penalty(search *at, int lists_them) {
    const b2c_ints *lists[] = {&at->blanket.factors, &at->blanket.silent};
    double sum = 0;
    recompute(at);
    for (int list = 0; list < 2; list++)
        for (int k = 0; k < lists[list]->count; k++) {
            const int node = lists[list]->at[k];
            if (lists_them)
                list_if_failing(at, node);
            else if (fails(at, node))
                sum += (at->graph->role[node] & B2C_IS_OBSERVED ? 2 : 1) + at->failures[node];
        }
    return sum;
}

/* Cells with few readers, and those that the user did not give, are tried first. */
static int choose_cell(search *at, int node) {
    const b2c_graph *graph = at->graph;
    const b2c_cells own = b2c_cells_of(graph, node, 0);
    b2c_ints *cells = &at->blanket.ancestors;
    double total = 0;
    int chosen = -1;
    b2c_find_ancestors(&at->blanket, &node, 1, B2C_LIVE | B2C_CENSORING);
    for (int k = 0; k < own.count; k++)
        if (!own.space->known[b2c_cell_at(&own, k)]) B2C_PUSH(at->arena, *cells) = b2c_cell_at(&own, k);
    for (int k = 0; k < cells->count; k++) {
        const int cell = cells->at[k];
        double readers = 0;
        for (int e = graph->first_edge[cell]; e < graph->first_edge[cell + 1] && readers < B2C_SMALL_MODEL; e++)
            readers += b2c_readers_at(graph, e).count;
        const double reluctance =
            b2c_square(readers) * (at->uses_given && !isnan(at->starter->given[cell]) ? B2C_KEEP_GIVEN : 1);
        const double weight = pow(reluctance, -1 / (1 + (double)at->failures[node] / B2C_REPAIR_PROPOSALS));
        if (b2c_uniform(&at->context->rng) * (total += weight) < weight) chosen = cell;
    }
    at->effort += cells->count;
    return chosen;
}

/* Some number that the failing row reads, such as a bound, a count or a cut point. */
static double hint_from(search *at, int node) {
    b2c_rng *rng = &at->context->rng;
    const b2c_cells cells =
        b2c_cells_of(at->graph, node, (int)(b2c_uniform(rng) * b2c_statement_of(at->graph, node)->column_count));
    if (!cells.count) return NAN;
    const double *plane = b2c_is_random(at->graph, cells.reference) ? at->context->position.value : cells.space->value;
    return plane[b2c_cell_at(&cells, (int)(b2c_uniform(rng) * cells.count))];
}

/* What the terms of an observed sum lack. */
static double shortfall(search *at, int node) {
    b2c_state *state = &at->context->workspace;
    const int cell = b2c_cells_of(at->graph, node, 0).start;
    const double observed = state->value[cell];
    b2c_run_node(at->graph, state, &b2c_statement_of(at->graph, node)->draw, node);
    const double missing = observed - state->value[cell];
    state->value[cell] = observed;
    return missing;
}

static void propose(search *at, int cell, double x, int failing_node, double missing) {
    b2c_state *state = &at->context->workspace;
    const int node = b2c_prior_of(at->graph, cell);
    const b2c_distribution *distribution = b2c_statement_of(at->graph, node)->distribution;
    const int kind = (int)(b2c_uniform(state->rng) * PROPOSAL_KINDS), is_exact = b2c_uniform(state->rng) < 0.5;
    const double noise = b2c_normal(state->rng), share = b2c_uniform(state->rng);
    const double step = noise * pow(B2C_WIDEST_STEP, 2 * share - 1), hint = hint_from(at, failing_node);
    if (distribution->constraint || !isfinite(x) || kind == FROM_PRIOR) {
        b2c_draw_initial(at->starter, node, at->spare);
        return;
    }
    b2c_update_bounds(at->context, node);
    /* A bound that other unknowns set may be passed. Then the cell's own row fails, and those are mended in turn.
     * Some models need that and others are lost by it, so every other start allows it. */
    const int passes =
        at->starter->attempts % 2 && at->graph->role[node] & B2C_HAS_MOVING_BOUNDS && b2c_uniform(state->rng) < 0.5;
    const double low = !passes ? state->low[cell] : distribution->is_discrete ? 0 : -INFINITY;
    const double high = passes ? INFINITY : state->high[cell];
    if (missing != 0 && kind <= NEAR_A_VALUE)
        x += is_exact ? missing : missing * share;
    else if (isfinite(high - low) && kind <= WITHIN_BOUNDS)
        x = low + (high - low + distribution->is_discrete) * share - 0.5 * distribution->is_discrete;
    else if (isfinite(hint) && kind <= NEAR_A_VALUE)
        x = hint + (is_exact && distribution->is_discrete ? 0 : step / sqrt(B2C_WIDEST_STEP));
    else
        x = kind == RESCALED ? x * exp(2 * noise) : x + step;
    if (distribution->is_discrete) x = fmin(floor(high), fmax(ceil(low), floor(x + 0.5)));
    if (distribution->is_discrete || (x > low && x < high)) state->value[cell] = x;
}

/* A count that overshoots would leave burn-in a long way back, so take the nearest that does as well. */
static void draw_back(search *at, int cell, double too_near, double least_penalty) {
    double *value = at->context->position.value;
    while (fabs(value[cell] - too_near) > 1 + 1e-9 * fabs(too_near)) {
        const double good = value[cell];
        value[cell] = floor((good + too_near) / 2);
        if (penalty(at, 0) > least_penalty) too_near = value[cell], value[cell] = good;
    }
}

static void try_to_mend(search *at, int node, int cell) {
    const b2c_graph *graph = at->graph;
    const b2c_cells own = b2c_cells_of(graph, b2c_prior_of(graph, cell), 0);
    const int is_sum = b2c_statement_of(graph, node)->distribution->adds_arguments;
    const int is_count =
        own.count == 1 && b2c_statement_of(graph, b2c_prior_of(graph, cell))->distribution->is_discrete;
    const double missing = is_sum ? shortfall(at, node) : 0;
    double *value = at->context->position.value;
    b2c_ints *moved = &at->blanket.ancestors;
    moved->count = 0;
    for (int k = 0; k < own.count; k++) at->saved[k] = value[B2C_PUSH(at->arena, *moved) = b2c_cell_at(&own, k)];
    reach_from(at, moved->at, moved->count);
    const double before = penalty(at, 0), x = value[cell];
    for (int candidate = 0; candidate < B2C_REPAIR_PROPOSALS; candidate++) {
        propose(at, cell, x, node, missing);
        const double after = value[cell] == x ? INFINITY : penalty(at, 0);
        if (after < before && is_count) draw_back(at, cell, x, after);
        if (after < before || (after == before && candidate == B2C_REPAIR_PROPOSALS - 1 &&
                               fabs(value[cell]) < b2c_square(B2C_WIDEST_STEP)))
            break;
        for (int k = 0; k < own.count; k++) value[b2c_cell_at(&own, k)] = at->saved[k];
    }
    penalty(at, 1);
}

/* Whether a row's few unknowns are continuous cells of one statement, any of which could have another's value. */
static int are_exchangeable(const b2c_graph *graph, const b2c_ints *cells) {
    if (cells->count < 2) return 0;
    const int first = *cells->at;
    const b2c_statement *statement = b2c_statement_of(graph, b2c_prior_of(graph, first));
    for (const int *cell = cells->at; cell != cells->at + cells->count; cell++)
        if (b2c_statement_of(graph, b2c_prior_of(graph, *cell)) != statement ||
            graph->low[*cell] != graph->low[first] || graph->high[*cell] != graph->high[first])
            return 0;
    return !statement->distribution->is_discrete && !statement->distribution->constraint;
}

/* Exchanges of neighbours that bring so many values back to where they began. Up to three, they meet every order. */
static int exchanges_of(int count) { return count * (count - 1); }

/* Leave out the cells that reach a threshold only with a weight of 0. Returns 0 if too few or too many are left. */
static int keep_influential(search *at, int node, b2c_ints *cells) {
    const double far_out = b2c_square(b2c_square(B2C_WIDEST_STEP));
    double *value = at->context->position.value;
    int kept = 0;
    for (int k = 0; k < cells->count && exchanges_of(kept) < B2C_REPAIR_PROPOSALS; k++) {
        const int cell = cells->at[k];
        const double x = value[cell];
        double outcome[2];
        for (int side = 0; side < 2; side++) {
            value[cell] = side ? far_out : -far_out;
            recompute(at);
            outcome[side] = shortfall(at, node);
        }
        if (outcome[0] != outcome[1]) cells->at[kept++] = cell;
        value[cell] = x;
    }
    recompute(at);
    cells->count = kept;
    return kept > 1 && exchanges_of(kept) < B2C_REPAIR_PROPOSALS;
}

/* Where rows rank latent values, a value moved alone only passes the fault along. So put this row's in order, whatever
 * that does to its neighbours: as in a bubble sort, each such step leaves fewer pairs out of order. */
static int try_to_reorder(search *at, int node) {
    b2c_ints *cells = &at->blanket.ancestors;
    double *value = at->context->position.value;
    const double effort = at->effort;
    if (!b2c_statement_of(at->graph, node)->threshold.run || !are_exchangeable(at->graph, cells)) return 0;
    reach_from(at, cells->at, cells->count);
    if (!keep_influential(at, node, cells)) return 0;
    for (int exchange = 0; exchange < exchanges_of(cells->count); exchange++) {
        const int *pair = cells->at + exchange % (cells->count - 1);
        const double left = value[pair[0]];
        value[pair[0]] = value[pair[1]], value[pair[1]] = left;
        recompute(at);
        if (fails(at, node)) continue;
        penalty(at, 1);
        at->effort = effort + (at->effort - effort) / B2C_REPAIR_EFFORT; /* it is progress, though as many rows fail */
        return 1;
    }
    return 0;
}

static int list_all_failing(search *at) {
    for (int node = 0; node < at->graph->statement_of.count; node++)
        if (b2c_is_in_use(at->graph, node) && at->graph->role[node] & (B2C_IS_OBSERVED | B2C_IS_UNKNOWN))
            list_if_failing(at, node);
    return at->failing.count;
}

int b2c_repair(b2c_starter *starter, int uses_given) {
    b2c_context *context = starter->context;
    b2c_arena *arena = context->scratch;
    const b2c_graph *graph = &context->model->graph;
    const int count = graph->statement_of.count;
    search at = {.starter = starter,
                 .context = context,
                 .graph = graph,
                 .arena = arena,
                 .blanket = b2c_new_blanket(graph, arena),
                 .uses_given = uses_given};
    at.is_listed = B2C_NEW(arena, unsigned char, count);
    at.failures = B2C_NEW(arena, int, count);
    at.spare = B2C_NEW(arena, double, B2C_PRIOR_DRAWS *((size_t)graph->widest + 1));
    at.saved = B2C_NEW(arena, double, (size_t)graph->widest + 1);
    for (int fewest = count; at.failing.count || list_all_failing(&at);) {
        if (at.failing.count < fewest) fewest = at.failing.count, at.effort = 0; /* only a stalled search gives up */
        const int k = (int)(b2c_uniform(&context->rng) * at.failing.count), node = at.failing.at[k];
        if (!fails(&at, node)) {
            at.is_listed[node] = 0;
            at.failing.at[k] = at.failing.at[--at.failing.count];
            continue;
        }
        const int cell = choose_cell(&at, node);
        if (cell < 0 || at.effort > B2C_REPAIR_EFFORT * fmax(count, B2C_SMALL_MODEL)) {
            int worst = node;
            for (int j = 0; cell >= 0 && j < at.failing.count; j++)
                if (at.failures[at.failing.at[j]] > at.failures[worst] && fails(&at, at.failing.at[j]))
                    worst = at.failing.at[j];
            return worst;
        }
        /* Rows that share cells without ranking them could undo each other for ever, so every other start does without. */
        const int may_reorder = !uses_given && starter->attempts % 2 == 0;
        if (!(may_reorder && try_to_reorder(&at, node))) try_to_mend(&at, node, cell);
        at.failures[node]++;
    }
    return -1;
}

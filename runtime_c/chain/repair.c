/* Local search for a state that every row allows. A row that fails picks one of its unknowns and tries new values for
 * it; rows that keep failing gain weight, which drives the search out of dead ends (Morris 1993, the breakout method). */
#include "chain/b2c_life.h"

enum { CANDIDATES = 8, MANY_READERS = 1000, BASE_EFFORT = 400000, EFFORT_PER_NODE = 60 };

typedef struct {
    b2c_chain *chain;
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
    b2c_state *state = &at->chain->state;
    at->effort++;
    if (at->graph->role[node] & B2C_HAS_MOVING_BOUNDS) {
        const b2c_cells cells = b2c_cells_of(at->graph, node, 0);
        b2c_update_bounds(at->chain, node);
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

/* Recompute what the chosen cell reaches, and weigh the rows there that fail. */
static double penalty(search *at, int lists_them) {
    const b2c_ints *lists[] = {&at->blanket.factors, &at->blanket.silent};
    double sum = 0;
    for (int k = 0; k < at->blanket.stored.count; k++) {
        const int node = at->blanket.stored.at[k];
        b2c_run_node(at->graph, &at->chain->state, b2c_forward_kernel(b2c_statement_of(at->graph, node)), node);
        at->effort++;
    }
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
    b2c_find_ancestors(&at->blanket, node, B2C_LIVE | B2C_CENSORING);
    for (int k = 0; k < own.count; k++)
        if (!own.space->known[b2c_cell_at(&own, k)]) B2C_PUSH(at->arena, *cells) = b2c_cell_at(&own, k);
    for (int k = 0; k < cells->count; k++) {
        const int cell = cells->at[k];
        double readers = 0;
        for (int e = graph->first_edge[cell]; e < graph->first_edge[cell + 1] && readers < MANY_READERS; e++)
            readers += graph->readers.at[graph->edges[e]].count;
        const double reluctance = b2c_square(readers) * (at->uses_given && !isnan(at->chain->given[cell]) ? 100 : 1);
        const double weight = pow(reluctance, -1 / (1 + 0.1 * at->failures[node]));
        if (b2c_uniform(&at->chain->rng) * (total += weight) < weight) chosen = cell;
    }
    at->effort += cells->count;
    return chosen;
}

/* Some fixed number that the failing row reads, such as a bound or a count. */
static double hint_from(search *at, int node) {
    b2c_rng *rng = &at->chain->rng;
    const b2c_cells cells =
        b2c_cells_of(at->graph, node, (int)(b2c_uniform(rng) * b2c_statement_of(at->graph, node)->column_count));
    return cells.count ? cells.space->value[b2c_cell_at(&cells, (int)(b2c_uniform(rng) * cells.count))] : NAN;
}

/* What the terms of an observed sum lack. */
static double shortfall(search *at, int node) {
    b2c_state *state = &at->chain->state;
    const int cell = b2c_cells_of(at->graph, node, 0).start;
    const double observed = state->value[cell];
    b2c_run_node(at->graph, state, &b2c_statement_of(at->graph, node)->draw, node);
    const double missing = observed - state->value[cell];
    state->value[cell] = observed;
    return missing;
}

static void propose(search *at, int cell, double x, int failing_node, double missing) {
    b2c_state *state = &at->chain->state;
    const int node = at->graph->space[B2C_RANDOM].stochastic[cell];
    const b2c_distribution *distribution = b2c_statement_of(at->graph, node)->distribution;
    const double luck = b2c_uniform(state->rng), noise = b2c_normal(state->rng);
    const double size = pow(10, 5 * b2c_uniform(state->rng) - 2), hint = hint_from(at, failing_node);
    if (distribution->constraint || !isfinite(x) || luck < 0.15) {
        b2c_draw_tamed(at->chain, node, at->spare);
        return;
    }
    b2c_update_bounds(at->chain, node);
    /* A bound that other unknowns set may be passed. Then the cell's own row fails, and those are mended in turn.
     * Some models need that and others are lost by it, so each failed start switches it. */
    const int passes =
        at->chain->starts_failed % 2 && at->graph->role[node] & B2C_HAS_MOVING_BOUNDS && b2c_uniform(state->rng) < 0.5;
    const double low = !passes ? state->low[cell] : distribution->is_discrete ? 0 : -INFINITY;
    const double high = passes ? INFINITY : state->high[cell];
    if (missing != 0 && luck < 0.7)
        x += luck < 0.5 ? missing : missing * b2c_uniform(state->rng);
    else if (isfinite(high - low) && luck < 0.5)
        x = low + (high - low + distribution->is_discrete) * b2c_uniform(state->rng) - 0.5 * distribution->is_discrete;
    else if (isfinite(hint) && luck > 0.8)
        x = hint + (luck > 0.95 ? 0 : size * noise / 100);
    else
        x = luck < 0.35 || (luck > 0.7 && luck <= 0.8) ? x * exp(2 * noise) : x + size * noise;
    if (distribution->is_discrete) x = fmin(floor(high), fmax(ceil(low), floor(x + 0.5)));
    if (distribution->is_discrete || (x > low && x < high)) state->value[cell] = x;
}

/* A count that overshoots would leave burn-in a long way back, so take the nearest that does as well. */
static void draw_back(search *at, int cell, double too_near, double least_penalty) {
    double *value = at->chain->state.value;
    for (int halving = 0; halving < 20 && fabs(value[cell] - too_near) > 1; halving++) {
        const double good = value[cell];
        value[cell] = floor((good + too_near) / 2);
        if (penalty(at, 0) > least_penalty) too_near = value[cell], value[cell] = good;
    }
}

static void try_to_mend(search *at, int node, int cell) {
    const b2c_graph *graph = at->graph;
    const b2c_cells own = b2c_cells_of(graph, graph->space[B2C_RANDOM].stochastic[cell], 0);
    const int is_sum = b2c_statement_of(graph, node)->distribution->adds_arguments;
    const int is_count =
        own.count == 1 && b2c_statement_of(graph, graph->space[B2C_RANDOM].stochastic[cell])->distribution->is_discrete;
    const double missing = is_sum ? shortfall(at, node) : 0;
    double *value = at->chain->state.value;
    b2c_ints *moved = &at->blanket.ancestors;
    moved->count = 0;
    for (int k = 0; k < own.count; k++) at->saved[k] = value[B2C_PUSH(at->arena, *moved) = b2c_cell_at(&own, k)];
    b2c_find_blanket(&at->blanket, moved->at, moved->count);
    for (int k = 0; k < at->blanket.beyond_cut.count; k++)
        B2C_PUSH(at->arena, at->blanket.stored) = at->blanket.beyond_cut.at[k];
    b2c_put_in_order(graph, at->arena, &at->blanket.stored);
    const double before = penalty(at, 0), x = value[cell];
    for (int candidate = 0; candidate < CANDIDATES; candidate++) {
        propose(at, cell, x, node, missing);
        const double after = value[cell] == x ? INFINITY : penalty(at, 0);
        if (after < before && is_count) draw_back(at, cell, x, after);
        if (after < before || (after == before && candidate == CANDIDATES - 1 && fabs(value[cell]) < 1e6)) break;
        for (int k = 0; k < own.count; k++) value[b2c_cell_at(&own, k)] = at->saved[k];
    }
    penalty(at, 1);
}

static int list_all_failing(search *at) {
    for (int node = 0; node < at->graph->statement_of.count; node++)
        if (at->graph->role[node] & B2C_IS_NEEDED && at->graph->role[node] & (B2C_IS_OBSERVED | B2C_IS_UNKNOWN))
            list_if_failing(at, node);
    return at->failing.count;
}

int b2c_repair(b2c_chain *chain, b2c_arena *arena, int uses_given) {
    const b2c_graph *graph = &chain->model->graph;
    const int count = graph->statement_of.count;
    search at = {.chain = chain,
                 .graph = graph,
                 .arena = arena,
                 .blanket = b2c_new_blanket(graph, arena),
                 .uses_given = uses_given};
    at.is_listed = B2C_NEW(arena, unsigned char, count);
    at.failures = B2C_NEW(arena, int, count);
    at.spare = B2C_NEW(arena, double, 3 * (size_t)graph->widest + 3);
    at.saved = B2C_NEW(arena, double, (size_t)graph->widest + 1);
    for (int fewest = count; at.failing.count || list_all_failing(&at);) {
        if (at.failing.count < fewest) fewest = at.failing.count, at.effort = 0; /* only a stalled search gives up */
        const int k = (int)(b2c_uniform(&chain->rng) * at.failing.count), node = at.failing.at[k];
        if (!fails(&at, node)) {
            at.is_listed[node] = 0;
            at.failing.at[k] = at.failing.at[--at.failing.count];
            continue;
        }
        const int cell = choose_cell(&at, node);
        if (cell < 0 || at.effort > BASE_EFFORT + (double)EFFORT_PER_NODE * count) {
            int worst = node;
            for (int j = 0; cell >= 0 && j < at.failing.count; j++)
                if (at.failures[at.failing.at[j]] > at.failures[worst] && fails(&at, at.failing.at[j]))
                    worst = at.failing.at[j];
            return worst;
        }
        try_to_mend(&at, node, cell);
        at.failures[node]++;
    }
    return -1;
}

/* Which cells are filtered, by which observations, and in what order they are placed. */
#include "target/filter/b2c_filter.h"

enum {
    MOST_OBSERVATIONS = 8, /* of a state: with more, their errors' size is well known */
    MOST_WAVES = 2000,
    CONTESTED = -2,
    WAITING = -2
};

typedef struct {
    b2c_planner *planner;
    const b2c_graph *graph;
    b2c_arena *scratch;
    b2c_filter_plan *plan;
    int *claim;   /* by node: the state that an observation serves, -1, or CONTESTED */
    int *column;  /* by statement: the one through which its observations read states, or 0 */
    int *driver;  /* by cell: the filtered cell of a state, or -1 */
    int *wave_of; /* by cell: 0 if it does not follow from a filtered cell, or else a number that grows with its wave */
    b2c_ints rows; /* the observations */
} chooser;

typedef struct {
    int observations, others, other; /* the last is one of the others */
} readers;

/* Tallies the nodes that read a cell. With `claims`, its observations become its own. */
static readers read_by(chooser *c, int cell, int claims) {
    const b2c_graph *graph = c->graph;
    readers found = {0, 0, -1};
    for (int e = graph->first_edge[cell]; e < graph->first_edge[cell + 1]; e++) {
        const b2c_readers some = b2c_readers_at(graph, e);
        for (int node = some.node;
             some.column && node < some.node + some.count && found.observations <= MOST_OBSERVATIONS; node++) {
            const b2c_statement *statement = b2c_statement_of(graph, node);
            if (!(graph->role[node] & B2C_IS_NEEDED) || !(statement->references[some.column].flags & B2C_LIVE))
                continue;
            if (!(graph->role[node] & B2C_IS_OBSERVED) || !statement->gradient.run ||
                statement->flags & B2C_FIELD_PRIOR || statement->references[some.column].moving) {
                found.others++, found.other = node;
                continue;
            }
            found.observations++;
            if (!claims) continue;
            if (c->claim[node] == -1) B2C_PUSH(c->scratch, c->rows) = node;
            c->claim[node] = c->claim[node] == -1 ? cell : CONTESTED;
            c->column[graph->statement_of.at[node]] = some.column;
        }
    }
    return found;
}

static int is_seen_a_little(chooser *c, int cell) {
    const int count = read_by(c, cell, 0).observations;
    return count && count <= MOST_OBSERVATIONS;
}

static int consider_effect(chooser *c, int cell) {
    const readers own = read_by(c, cell, 0);
    int state = cell;
    if (!own.observations && own.others == 1 && c->graph->role[own.other] & B2C_IS_COMPUTED &&
        !b2c_statement_of(c->graph, own.other)->references->moving)
        state = b2c_cells_of(c->graph, own.other, 0).start;
    if (c->driver[state] >= 0 || !is_seen_a_little(c, state)) return 0;
    c->driver[state] = cell;
    read_by(c, state, 1);
    return 1;
}

/* It must be observed as the other states are. */
static void consider_anchor(chooser *c, int cell) {
    const b2c_graph *graph = c->graph;
    int is_like_a_state = 0;
    if (b2c_statement_of(graph, b2c_prior_of(graph, cell))->references->moving ||
        (isinf(graph->low[cell]) && !isinf(graph->high[cell])))
        return;
    for (int e = graph->first_edge[cell]; e < graph->first_edge[cell + 1]; e++) {
        const b2c_readers some = b2c_readers_at(graph, e);
        if (c->claim[some.node] != -1) return;
        is_like_a_state |= some.column && c->column[graph->statement_of.at[some.node]] == some.column;
    }
    if (!is_like_a_state || !is_seen_a_little(c, cell)) return;
    c->driver[cell] = cell;
    read_by(c, cell, 1);
}

/* The latest wave among the cells that a node reads, but for one. `varies` is set if any of those is not known. */
static int latest_wave_read(const chooser *c, int node, int but, int *varies) {
    int latest = 0;
    for (int column = 1; column < b2c_statement_of(c->graph, node)->column_count; column++) {
        const b2c_cells cells = b2c_cells_of(c->graph, node, column);
        for (int k = 0; b2c_is_random(c->graph, cells.reference) && k < cells.count; k++) {
            const int cell = b2c_cell_at(&cells, k);
            if (cell != but && c->wave_of[cell] > latest) latest = c->wave_of[cell];
            *varies |= cell != but && !cells.space->known[cell];
        }
    }
    return latest;
}

static void mark_targets(const chooser *c, int node, int wave) {
    const b2c_cells own = b2c_cells_of(c->graph, node, 0);
    for (int k = 0; k < own.count; k++) c->wave_of[b2c_cell_at(&own, k)] = wave;
}

static void add_cell(chooser *c, int state) {
    c->plan->place_of[c->driver[state]] = c->plan->cells.count;
    B2C_PUSH(c->planner->builder.arena, c->plan->cells) = (b2c_filtered){c->driver[state], state};
}

/* The nodes of one wave. */
typedef struct {
    b2c_ints plain, priors, states;
} pending;

static void close_wave(chooser *c, pending *nodes) {
    b2c_builder *builder = &c->planner->builder;
    b2c_wave wave = {.first = c->plan->cells.count - nodes->states.count, .end = c->plan->cells.count};
    b2c_add_forward(builder, &wave.forward, &wave.backward, &nodes->plain);
    b2c_add_forward(builder, &wave.placements, &wave.placed_gradients, &nodes->priors);
    b2c_add_forward(builder, &wave.states, &wave.state_gradients, &nodes->states);
    c->plan->forward_work +=
        wave.forward.work + wave.placements.work + 3 * wave.states.work + 30 * (1 + nodes->states.count);
    c->plan->backward_work += wave.backward.work + wave.placed_gradients.work + 3 * wave.state_gradients.work +
                              30 * (1 + nodes->states.count);
    B2C_PUSH(builder->arena, c->plan->waves) = wave;
    nodes->plain.count = nodes->priors.count = nodes->states.count = 0;
}

/* `late` has the nodes that follow from filtered cells, parents first. An innovation waits for its state's turn. Returns
 * 0 if the waves are too many. */
static int lay_out_waves(chooser *c, const b2c_ints *late) {
    pending nodes = {{0}, {0}, {0}};
    int varies = 0;
    for (const int *node = late->at; node != late->at + late->count && c->plan->waves.count < MOST_WAVES; node++) {
        const int own = b2c_cells_of(c->graph, *node, 0).start, driver = c->driver[own];
        const int is_driven = driver >= 0 && driver != own, prior = is_driven ? b2c_prior_of(c->graph, driver) : *node;
        if (c->plan->place_of[own] == WAITING) continue;
        const int present = c->plan->waves.count + 2;
        if (nodes.states.count && (!is_driven || latest_wave_read(c, *node, driver, &varies) == present ||
                                   latest_wave_read(c, prior, -1, &varies) == present))
            close_wave(c, &nodes);
        B2C_PUSH(c->scratch, *(is_driven ? &nodes.states : &nodes.plain)) = *node;
        if (!is_driven) continue;
        B2C_PUSH(c->scratch, nodes.priors) = prior;
        c->wave_of[own] = c->plan->waves.count + 2;
        add_cell(c, own);
    }
    close_wave(c, &nodes);
    return c->plan->waves.count <= MOST_WAVES;
}

static void add_observations(chooser *c) {
    b2c_builder *builder = &c->planner->builder;
    b2c_filter_plan *plan = c->plan;
    b2c_sort_distinct(c->scratch, &c->rows);
    for (int k = 0; k < c->rows.count; k++)
        c->claim[c->rows.at[k]] = plan->place_of[c->driver[c->claim[c->rows.at[k]]]];
    for (int done = 0, length; done < c->rows.count; done += length) {
        const b2c_statement *statement = b2c_statement_of(c->graph, c->rows.at[done]);
        length = b2c_stretch(c->graph, c->rows.at + done, c->rows.count - done);
        const b2c_batch *batch = b2c_batch_of(builder, c->rows.at + done, length, 0);
        b2c_add_steps(builder, &plan->terms, batch, &statement->log_kernel, c->claim);
        b2c_add_steps(builder, &plan->gradients, batch, &statement->gradient, c->claim);
    }
    plan->forward_work += 3 * plan->terms.work + 10.0 * plan->cells.count + 60.0 * plan->anchor_count;
    plan->backward_work += 3 * plan->gradients.work + 15.0 * plan->cells.count;
}

/* An observation that reads another cell which follows from a filtered one cannot be looked at beforehand. Returns
 * whether any that are left gain from it: measurements with an unknown parameter, or those of a recursion. */
static int keep_usable_rows(chooser *c) {
    int kept = 0, gains = 0;
    for (const int *node = c->rows.at; node != c->rows.at + c->rows.count; node++) {
        int varies = 0;
        if (c->claim[*node] == CONTESTED || latest_wave_read(c, *node, c->claim[*node], &varies)) continue;
        const b2c_distribution *law = b2c_statement_of(c->graph, *node)->distribution;
        const int state = c->claim[*node], logical = c->driver[state] == state ? -1 : b2c_producer(c->graph, state);
        gains |= (varies && law && !law->is_discrete) ||
                 (logical >= 0 && b2c_statement_of(c->graph, logical)->flags & B2C_CYCLIC);
        c->rows.at[kept++] = *node;
    }
    c->rows.count = kept;
    return gains;
}

static const b2c_filter_plan *choose(chooser *c, const b2c_ints *coordinates, unsigned char *role_of,
                                     b2c_ints *computed, b2c_ints *early) {
    const b2c_graph *graph = c->graph;
    b2c_arena *scratch = c->scratch;
    const size_t size = (size_t)graph->space[B2C_RANDOM].size;
    const int *const end = coordinates->at + coordinates->count;
    b2c_ints late = {0};
    int varies = 0, effects = 0, filtered = 0;
    for (const int *cell = coordinates->at; cell != end; cell++)
        if (role_of[b2c_prior_of(graph, *cell)] == B2C_NON_CENTRED_CELL)
            effects++, filtered += consider_effect(c, *cell);
    for (const int *cell = coordinates->at; c->rows.count && cell != end; cell++)
        if (role_of[b2c_prior_of(graph, *cell)] == B2C_PLAIN_CELL) consider_anchor(c, *cell);
    for (size_t state = 0; state < size; state++)
        if (c->driver[state] >= 0) c->wave_of[c->driver[state]] = 1;
    b2c_put_in_order(graph, scratch, computed);
    for (const int *node = computed->at; c->rows.count && node != computed->at + computed->count; node++) {
        const int is_late = c->wave_of[b2c_cells_of(graph, *node, 0).start] || latest_wave_read(c, *node, -1, &varies);
        mark_targets(c, B2C_PUSH(scratch, *(is_late ? &late : early)) = *node, is_late);
    }
    if (2 * filtered < effects || !keep_usable_rows(c)) return NULL;

    c->plan->place_of = b2c_filled(c->planner->builder.arena, size, -1);
    for (int role = B2C_PLAIN_CELL; role <= B2C_NON_CENTRED_CELL; role++) {
        c->plan->anchor_count = c->plan->cells.count;
        for (const int *cell = coordinates->at; cell != end; cell++)
            if (c->driver[*cell] == *cell && role_of[b2c_prior_of(graph, *cell)] == role) add_cell(c, *cell);
    }
    c->plan->first_innovation = c->plan->cells.count;
    for (size_t state = 0; state < size; state++) /* until its wave gives it a place */
        if (c->driver[state] >= 0 && c->driver[state] != (int)state) c->plan->place_of[c->driver[state]] = WAITING;
    if (!lay_out_waves(c, &late)) return NULL;
    add_observations(c);
    for (int k = 0; k < c->plan->cells.count; k++)
        role_of[b2c_prior_of(graph, c->plan->cells.at[k].cell)] =
            k < c->plan->anchor_count ? B2C_ANCHOR_CELL : B2C_FILTERED_CELL;
    return c->plan;
}

const b2c_filter_plan *b2c_plan_filter(b2c_planner *planner, const b2c_ints *coordinates, unsigned char *role_of,
                                       b2c_ints *computed, b2c_ints *early) {
    const b2c_graph *graph = &planner->model->graph;
    b2c_arena *scratch = planner->builder.scratch;
    const size_t size = (size_t)graph->space[B2C_RANDOM].size;
    chooser c = {planner,
                 graph,
                 scratch,
                 B2C_NEW(planner->builder.arena, b2c_filter_plan, 1),
                 b2c_filled(scratch, (size_t)graph->statement_of.count, -1),
                 B2C_NEW(scratch, int, graph->program->statement_count),
                 b2c_filled(scratch, size, -1),
                 B2C_NEW(scratch, int, size),
                 {0}};
    const b2c_filter_plan *plan = choose(&c, coordinates, role_of, computed, early);
    b2c_release(scratch, c.claim), b2c_release(scratch, c.driver), b2c_release(scratch, c.wave_of);
    return plan;
}

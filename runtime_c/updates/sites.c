/* Choose the sweep's draw for each unknown, from what it actually reaches in these data, and colour the unknowns. */
#include <stdlib.h>
#include <string.h>

#include "graph/b2c_messages.h"
#include "updates/b2c_plan.h"

enum {
    MOST_ENUMERATED = 32,
    MOST_CATEGORIES = 4096, /* categories have no order for a slice to follow */
    MANY_SITES = 9,         /* a slice or ARS waits for its slowest site, and Metropolis does not */
    WORTH_AN_ENVELOPE = 50, /* terms: with fewer, building it costs more than the evaluations that it saves */
    SHARED_COLOURS = 64,
    CROWDED = 100, /* how many times over a statement's sites would list what they reach */
    SAMPLED_SITES = 8,
    WANTS_GRADIENT = B2C_METHOD_COUNT,
    NO_WISH
};

typedef struct {
    int method;
    double scale;
} wish;

/* Which colours of the present statement reach a node, and through which column. */
typedef struct {
    uint64_t colours;
    int owner, column;
} claim;

typedef struct {
    b2c_planner *planner;
    const b2c_graph *graph;
    wish *wishes; /* by variable */
    claim *claims;
    int owner, lone_colour, has_many;
} finder;

static void read_option(finder *find, const char *option, size_t length) {
    static const char *const names[] = {"conjugate", "enumeration", "ars", "metropolis", "slice", "gradient"};
    static const int methods[] = {B2C_CONJUGATE, B2C_ENUMERATION, B2C_ARS, B2C_METROPOLIS, B2C_SLICE, WANTS_GRADIENT};
    const size_t name_length = strcspn(option, "=;");
    const int variable = name_length < length ? b2c_find_variable(find->graph, option, name_length) : -1;
    if (length == 5 && !strncmp(option, "gibbs", length)) {
        find->planner->model->is_gibbs_only = 1;
        return;
    }
    for (int k = 0; variable >= 0 && k < 6; k++) {
        const char *kind = option + name_length + 1;
        char *end = (char *)kind + strcspn(kind, ":;");
        if ((size_t)(end - kind) != strlen(names[k]) || strncmp(kind, names[k], strlen(names[k]))) continue;
        const double scale = *end == ':' ? strtod(end + 1, &end) : NAN;
        if (end != option + length || scale <= 0 || isinf(scale)) break;
        find->wishes[variable] = (wish){methods[k], isnan(scale) ? 0 : scale};
        return;
    }
    b2c_message message;
    b2c_text *text = b2c_begin(&message, find->graph, NULL);
    b2c_say(text, "cannot follow the choice of update '%.*s'", (int)length, option);
    if (variable < 0 && name_length < length) b2c_say(text, ": the model has no %.*s", (int)name_length, option);
    b2c_say(text, "\n  help: write gibbs, or NAME=KIND or NAME=KIND:SCALE, where KIND is conjugate, enumeration, ars, "
                  "metropolis, slice or gradient");
    b2c_raise(&message, find->graph->pool->escape, B2C_BAD_INPUT);
}

const b2c_term *b2c_term_of(const b2c_graph *graph, int unknown_statement, int node) {
    const b2c_statement *unknown = &graph->program->statements[unknown_statement];
    const int wanted = (int)(b2c_statement_of(graph, node) - graph->program->statements);
    for (int low = 0, high = unknown->term_count; low < high;) {
        const int middle = (low + high) / 2;
        if (unknown->terms[middle].statement == wanted) return &unknown->terms[middle];
        *(unknown->terms[middle].statement < wanted ? &low : &high) =
            middle + (unknown->terms[middle].statement < wanted);
    }
    return NULL;
}

static int worst_shape(const b2c_reach *reach, int statement, const b2c_ints *nodes) {
    int shape = B2C_QUADRATIC;
    for (int k = 0; k < nodes->count && shape != B2C_OTHER;
         k += b2c_stretch(reach->graph, nodes->at + k, nodes->count - k)) {
        const b2c_term *term = b2c_term_of(reach->graph, statement, nodes->at[k]);
        shape = !term ? B2C_OTHER : term->shape > shape ? term->shape : shape;
    }
    return shape;
}

static int shape_of(const b2c_reach *reach, int statement) {
    return worst_shape(reach, statement, &reach->stored) != B2C_QUADRATIC
               ? B2C_OTHER
               : worst_shape(reach, statement, &reach->factors);
}

/* Whether every term is a sum of powers and logs that make sense over the cell's whole range. */
static int is_collected(const b2c_reach *reach, b2c_site *site, int cell) {
    const b2c_graph *graph = reach->graph;
    const int needs_positive = B2C_INVERSE_SQUARE | B2C_INVERSE | B2C_LOG | B2C_LOG1M;
    const int barred = (graph->low[cell] < 0 ? needs_positive : 0) | (graph->high[cell] > 1 ? B2C_LOG1M : 0);
    for (int k = 0; k < reach->factors.count; k++) {
        const int node = reach->factors.at[k], column = reach->column[node];
        const b2c_reference *reference =
            column == B2C_INDIRECT ? NULL : &b2c_statement_of(graph, node)->references[column];
        if (!reference || !(reference->flags & B2C_COLLECTED) || reference->bases & barred) {
            const int own = graph->space[1].stochastic[cell];
            site->obstacle =
                b2c_statement_of(graph, own)->references->flags & B2C_COLLECTED ? graph->statement_of.at[node] : -1;
            return 0;
        }
        site->kind.bases |= reference->bases;
    }
    return 1;
}

static int can_be_summed(const b2c_reach *reach, int cell) {
    const b2c_graph *graph = reach->graph;
    if (reach->stored.count || reach->is_cut || graph->low[cell] < 0 || graph->low[cell] >= MOST_ENUMERATED) return 0;
    /* A count with no small bound, such as an abundance, is worth summing if what is observed of it is small. */
    for (int k = 0; graph->high[cell] >= B2C_CONSTANTS && k < reach->factors.count; k++)
        if (graph->space[1].value[b2c_cells_of(graph, reach->factors.at[k], 0).start] >= MOST_ENUMERATED) return 0;
    for (int e = graph->first_edge[cell]; e < graph->first_edge[cell + 1]; e++) {
        const b2c_readers *readers = &graph->readers.at[graph->edges[e]];
        const b2c_reference *reference = &b2c_statement_of(graph, readers->node)->references[readers->column];
        for (int k = 0; (reference->moving || reference->flags & B2C_SHARED) && k < readers->count; k++)
            if (graph->role[readers->node + k] & B2C_IS_NEEDED) return 0;
    }
    return 1;
}

/* Whether each normaliser that a vector reaches covers just that vector, apart from fixed zeros. */
static int is_whole_parameter(const b2c_reach *reach, int own, int size, int role) {
    const b2c_graph *graph = reach->graph;
    if (!(reach->common_flags & role)) return 0;
    for (int n = 0; n < reach->stored.count; n++) {
        if (reach->column[reach->stored.at[n]] == B2C_INDIRECT) return 0;
        const b2c_cells cells = b2c_cells_of(graph, reach->stored.at[n], reach->column[reach->stored.at[n]]);
        int covered = 0;
        for (int k = 0; k < cells.count; k++) {
            const int cell = b2c_cell_at(&cells, k);
            covered += b2c_producer(graph, cell) == own;
            if (b2c_producer(graph, cell) != own && !(cells.space->known[cell] && cells.space->value[cell] == 0))
                return 0;
        }
        if (covered != size) return 0;
    }
    return 1;
}

static B2C_NORETURN void refuse_wish(const finder *find, int node, const char *reason) {
    b2c_message message;
    b2c_text *text = b2c_begin(&message, find->graph, &b2c_statement_of(find->graph, node)->place);
    b2c_say_target(text, find->graph, node);
    b2c_say(text, " cannot have the update that was asked for: %s", reason);
    b2c_show_node(&message, node);
    b2c_raise(&message, find->graph->pool->escape, B2C_BAD_INPUT);
}

static void choose_for_cell(finder *find, b2c_site *site, int cell) {
    const b2c_graph *graph = find->graph;
    const b2c_reach *reach = &find->planner->reach;
    const int node = graph->space[1].stochastic[cell], has_fixed_bounds = !(graph->role[node] & B2C_HAS_MOVING_BOUNDS);
    const double low = graph->low[cell], high = graph->high[cell], states = floor(high) - ceil(low) + 1;
    const int is_smooth = !(reach->any_flags & B2C_ROUGH) || site->kind.is_discrete;
    const int shape = site->kind.is_discrete ? B2C_OTHER : shape_of(reach, site->kind.statement);
    const wish asked = find->wishes[b2c_statement_of(graph, node)->references->variable];
    int allows[NO_WISH] = {0};
    allows[B2C_CONJUGATE] = !site->kind.is_discrete && is_collected(reach, site, cell);
    allows[B2C_NORMAL] = shape == B2C_QUADRATIC && is_smooth;
    allows[B2C_ENUMERATION] = site->kind.is_discrete && states <= MOST_CATEGORIES;
    allows[B2C_ARS] = shape != B2C_OTHER;
    allows[B2C_METROPOLIS] = !site->kind.is_discrete;
    allows[B2C_SLICE] = 1;
    allows[WANTS_GRADIENT] = !site->kind.is_discrete && is_smooth && has_fixed_bounds && !reach->is_cut && low < high;

    int method = allows[B2C_CONJUGATE] ? B2C_CONJUGATE : allows[B2C_NORMAL] ? B2C_NORMAL : B2C_SLICE;
    if (allows[B2C_ENUMERATION] && (states <= MOST_ENUMERATED || low == 1)) method = B2C_ENUMERATION;
    if (method == B2C_SLICE && allows[B2C_ARS] && !find->has_many && site->fan_out >= WORTH_AN_ENVELOPE)
        method = B2C_ARS;
    if (method == B2C_SLICE && allows[WANTS_GRADIENT] && find->has_many) method = B2C_METROPOLIS;
    if (asked.method != NO_WISH && !(asked.method == B2C_CONJUGATE && method == B2C_NORMAL)) {
        if (!allows[asked.method])
            refuse_wish(find, node,
                        asked.method == B2C_CONJUGATE     ? "its full conditional has no known form"
                        : asked.method == B2C_ENUMERATION ? "it does not have a short list of values"
                        : asked.method == B2C_ARS         ? "it is not provably log-concave"
                                                          : "it is not continuous, or not smooth");
        if (asked.method != WANTS_GRADIENT) method = asked.method;
        find->planner->model->insists_on_gradient |= asked.method == WANTS_GRADIENT;
    }
    site->is_forced = asked.method < WANTS_GRADIENT;
    site->scale = asked.scale;
    site->kind.method = method;
    site->kind.bases *= method == B2C_CONJUGATE;
    site->kind.is_on_log_scale =
        (method == B2C_METROPOLIS || method == B2C_SLICE) && !site->kind.is_discrete && low >= 0 && high == INFINITY;
    site->kind.is_in_block = allows[WANTS_GRADIENT] && !site->is_forced && !find->planner->model->is_gibbs_only;
    site->can_be_summed = site->kind.is_discrete && has_fixed_bounds && !site->is_forced && can_be_summed(reach, cell);
    site->is_cut = reach->is_cut;
}

/* Sums made by address let sites of one colour share a row, so long as it reads just one of them at a time. */
static int lowest_free_colour(finder *find, int sums_by_address) {
    const b2c_reach *reach = &find->planner->reach;
    const b2c_ints *lists[] = {&reach->factors, &reach->stored, &reach->silent};
    uint64_t taken = 0, chosen = 0;
    for (int pass = 0; pass < 2; pass++) {
        for (int list = 0; list < 3; list++)
            for (int k = 0; k < lists[list]->count; k++) {
                const int node = lists[list]->at[k],
                          column = list == 0 && sums_by_address ? reach->column[node] : B2C_INDIRECT;
                claim *held = &find->claims[node];
                if (held->owner != find->owner) *held = (claim){0, find->owner, column};
                if (held->column != column) held->column = B2C_INDIRECT;
                if (held->column == B2C_INDIRECT) taken |= held->colours;
                held->colours |= chosen;
            }
        if (!pass) chosen = ~taken & (taken + 1);
    }
    int colour = 0;
    while (chosen >> colour > 1) colour++;
    return chosen ? colour : SHARED_COLOURS + find->lone_colour++;
}

static b2c_site new_site(finder *find, int statement, const int *cells, int size) {
    const b2c_distribution *distribution =
        b2c_statement_of(find->graph, find->graph->space[1].stochastic[*cells])->distribution;
    b2c_find_reach(&find->planner->reach, cells, size);
    b2c_site site = {.fan_out = find->planner->reach.factors.count, .obstacle = -1};
    site.kind = (b2c_kind){.statement = statement, .size = size, .constraint = distribution->constraint};
    site.kind.is_discrete = distribution->is_discrete;
    return site;
}

static void keep(finder *find, b2c_site site, const int *cells) {
    b2c_model *model = find->planner->model;
    if (!site.kind.is_crowd) site.kind.colour = lowest_free_colour(find, site.kind.method == B2C_CONJUGATE);
    site.first_cell = model->site_cells.count;
    for (int k = 0; k < site.kind.size; k++) B2C_PUSH(&model->pool, model->site_cells) = cells[k];
    B2C_PUSH(&model->pool, model->sites) = site;
    model->has_discrete |= site.kind.is_discrete;
}

/* A Dirichlet cell whose weight is 0 stays at 0, where it has no logarithm. */
static int reads_a_zero(const b2c_graph *graph, int node) {
    for (int column = 1; column < b2c_statement_of(graph, node)->column_count; column++) {
        const b2c_cells cells = b2c_cells_of(graph, node, column);
        for (int k = 0; k < cells.count; k++)
            if (cells.space->value[b2c_cell_at(&cells, k)] == 0 && cells.count > 1) return 1;
    }
    return 0;
}

/* Returns 0 if the cells are better updated one at a time. */
static int add_vector(finder *find, int node, const int *cells, int size) {
    const b2c_reach *reach = &find->planner->reach;
    const b2c_model *model = find->planner->model;
    b2c_site site = new_site(find, find->graph->statement_of.at[node], cells, size);
    const int asked = find->wishes[b2c_statement_of(find->graph, node)->references->variable].method;
    const int constraint = site.kind.constraint, role = constraint == B2C_SIMPLEX ? B2C_WEIGHTS : B2C_PRECISION;
    site.is_forced = asked < WANTS_GRADIENT;
    if (!constraint) {
        if (b2c_statement_of(find->graph, node)->censor.run) return 0; /* each cell has bounds of its own */
        if ((site.is_forced && asked != B2C_CONJUGATE) || reach->any_flags & B2C_ROUGH) return 0;
        if (shape_of(reach, site.kind.statement) != B2C_QUADRATIC) return 0;
        site.kind.method = B2C_NORMAL;
        site.kind.is_in_block = !reach->is_cut && !site.is_forced && !model->is_gibbs_only;
    } else if (constraint != B2C_TOTAL && asked != B2C_SLICE && is_whole_parameter(reach, node, size, role)) {
        site.kind.method = constraint == B2C_SIMPLEX ? B2C_DIRICHLET : B2C_WISHART;
    } else {
        site.kind.method = B2C_PAIRS;
    }
    if (constraint == B2C_SIMPLEX && !site.is_forced && !model->is_gibbs_only)
        site.kind.is_in_block = !reach->is_cut && !(reach->any_flags & B2C_ROUGH) && !reads_a_zero(find->graph, node);
    if (constraint && asked != NO_WISH && !(asked == WANTS_GRADIENT && site.kind.is_in_block) &&
        asked != (site.kind.method == B2C_PAIRS ? B2C_SLICE : B2C_CONJUGATE))
        refuse_wish(find, node, "its cells are tied together");
    find->planner->model->insists_on_gradient |= asked == WANTS_GRADIENT;
    keep(find, site, cells);
    return 1;
}

static void add_unknown(finder *find, int node, b2c_ints *cells, const unsigned char *is_tied) {
    const b2c_cells targets = b2c_cells_of(find->graph, node, 0);
    cells->count = 0;
    for (int k = 0; k < targets.count; k++)
        if (!targets.space->known[b2c_cell_at(&targets, k)])
            B2C_PUSH(find->planner->builder.scratch, *cells) = b2c_cell_at(&targets, k);
    const int is_vector = cells->count > 1 || b2c_statement_of(find->graph, node)->distribution->constraint;
    if (is_vector && add_vector(find, node, cells->at, cells->count)) return;
    for (int k = 0; k < cells->count; k++) {
        if (is_tied[cells->at[k]]) continue;
        b2c_site site = new_site(find, find->graph->statement_of.at[node], &cells->at[k], 1);
        choose_for_cell(find, &site, cells->at[k]);
        keep(find, site, &cells->at[k]);
    }
}

static int reach_size(finder *find, const int *cells, int count) {
    b2c_find_reach(&find->planner->reach, cells, count);
    return find->planner->reach.stored.count + find->planner->reach.factors.count;
}

/* Under a mean of all effects or a long recursion, each site reaches most of the model, and to list that for each would
 * cost the square of its size. Returns 0 unless these single cells are such a crowd. */
static int add_crowd(finder *find, int statement, const b2c_ints *cells, const unsigned char *is_tied) {
    const b2c_graph *graph = find->graph;
    const int first = cells->at[0],
              asked = find->wishes[graph->table[statement].statement->references->variable].method;
    double typical = 0;
    if (graph->has_cycle || asked < WANTS_GRADIENT) return 0;
    for (const int *cell = cells->at; cell != cells->at + cells->count; cell++)
        if (is_tied[*cell] || graph->low[*cell] != graph->low[first] || graph->high[*cell] != graph->high[first] ||
            graph->role[graph->space[1].stochastic[*cell]] != graph->role[graph->space[1].stochastic[first]])
            return 0;
    for (int k = 0; k < SAMPLED_SITES; k++)
        typical += reach_size(find, cells->at + cells->count / SAMPLED_SITES * k, 1) / (double)SAMPLED_SITES;
    if (typical < CROWDED) return 0;
    const double whole = reach_size(find, cells->at, cells->count);
    if (typical * cells->count < CROWDED * whole || 32 * typical < whole || find->planner->reach.is_cut) return 0;
    b2c_site site = new_site(find, statement, cells->at, cells->count);
    site.kind.size = site.kind.is_crowd = 1;
    choose_for_cell(find, &site, first);
    site.kind.method = site.kind.method == B2C_METROPOLIS ? B2C_SLICE : site.kind.method;
    site.can_be_summed = 0;
    for (int k = 0; k < cells->count; k++) keep(find, site, cells->at + k);
    find->planner->model->has_crowd_in_block |= site.kind.is_in_block && b2c_takes_turns(&site.kind);
    return 1;
}

/* The unknown terms of an observed sum trade amounts between them. */
static void add_sum(finder *find, int node, b2c_ints *cells, unsigned char *is_tied) {
    const b2c_graph *graph = find->graph;
    b2c_find_ancestors(&find->planner->reach, node, B2C_LIVE);
    cells->count = 0;
    for (int k = 0; k < find->planner->reach.ancestors.count; k++)
        B2C_PUSH(find->planner->builder.scratch, *cells) = find->planner->reach.ancestors.at[k];
    if (cells->count < 2) return;
    b2c_site site = new_site(find, graph->statement_of.at[node], cells->at, cells->count);
    site.kind.method = B2C_PAIRS;
    site.kind.constraint = B2C_TOTAL;
    for (int k = 0; k < cells->count; k++) {
        if (b2c_statement_of(graph, graph->space[1].stochastic[cells->at[k]])->distribution->is_discrete !=
            site.kind.is_discrete)
            refuse_wish(find, node, "the terms of a sum must be all discrete or all continuous");
        is_tied[cells->at[k]] = !site.kind.is_discrete;
    }
    keep(find, site, cells->at);
}

static void add_statement(finder *find, int statement, b2c_ints *cells, const unsigned char *is_tied) {
    const b2c_graph *graph = find->graph;
    const b2c_table *table = &graph->table[statement];
    const int first = table->first_node, end = first + table->row_count, sampled = B2C_IS_UNKNOWN | B2C_IS_NEEDED;
    cells->count = 0;
    for (int node = first; node < end; node++)
        if ((graph->role[node] & sampled) == sampled)
            B2C_PUSH(find->planner->builder.scratch, *cells) = b2c_cells_of(graph, node, 0).start;
    find->owner++;
    find->has_many = cells->count >= MANY_SITES;
    if (cells->count >= CROWDED && !table->statement->references->moving && add_crowd(find, statement, cells, is_tied))
        return;
    for (int node = first; node < end; node++)
        if ((graph->role[node] & sampled) == sampled) add_unknown(find, node, cells, is_tied);
}

void b2c_find_sites(b2c_planner *planner, const char *options) {
    const b2c_graph *graph = &planner->model->graph;
    b2c_pool *scratch = planner->builder.scratch;
    finder find = {.planner = planner, .graph = graph, .wishes = B2C_NEW(scratch, wish, graph->program->symbol_count)};
    unsigned char *is_tied = B2C_NEW(scratch, unsigned char, graph->space[1].size);
    b2c_ints cells = {0};
    find.claims = B2C_NEW(scratch, claim, graph->statement_of.count);
    for (int v = 0; v < graph->program->symbol_count; v++) find.wishes[v].method = NO_WISH;
    for (const char *option = options ? options : ""; *option; option += *option == ';') {
        option += strspn(option, " ");
        if (strcspn(option, ";")) read_option(&find, option, strcspn(option, ";"));
        option += strcspn(option, ";");
    }
    for (const b2c_table *table = graph->table; table != graph->table + graph->program->statement_count; table++) {
        const b2c_distribution *distribution = table->statement->distribution;
        find.owner++;
        for (int row = 0; distribution && distribution->adds_arguments && row < table->row_count; row++)
            if (graph->role[table->first_node + row] & B2C_IS_OBSERVED)
                add_sum(&find, table->first_node + row, &cells, is_tied);
    }
    for (int s = 0; s < graph->program->statement_count; s++) add_statement(&find, s, &cells, is_tied);
}

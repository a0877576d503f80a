/* Choose the sweep's draw for a site, from what it actually reaches in these data. */
#include "updates/b2c_sites.h"

enum {
    MOST_ENUMERATED = 32,
    MOST_CATEGORIES = 4096, /* categories have no order for a slice to follow */
    WORTH_AN_ENVELOPE = 50  /* terms: with fewer, building it costs more than the evaluations that it saves */
};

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

void b2c_choose_for_cell(b2c_planner *planner, b2c_site *site, int cell, b2c_wish asked, int has_many) {
    const b2c_graph *graph = &planner->model->graph;
    const b2c_reach *reach = &planner->reach;
    const int node = graph->space[1].stochastic[cell], has_fixed_bounds = !(graph->role[node] & B2C_HAS_MOVING_BOUNDS);
    const double low = graph->low[cell], high = graph->high[cell], states = floor(high) - ceil(low) + 1;
    const int is_smooth = !(reach->any_flags & B2C_ROUGH) || site->kind.is_discrete;
    const int shape = site->kind.is_discrete ? B2C_OTHER : shape_of(reach, site->kind.statement);
    int allows[B2C_NO_WISH] = {0};
    allows[B2C_CONJUGATE] = !site->kind.is_discrete && is_collected(reach, site, cell);
    allows[B2C_NORMAL] = shape == B2C_QUADRATIC && is_smooth;
    allows[B2C_ENUMERATION] = site->kind.is_discrete && states <= MOST_CATEGORIES;
    allows[B2C_ARS] = shape != B2C_OTHER;
    allows[B2C_METROPOLIS] = !site->kind.is_discrete;
    allows[B2C_SLICE] = 1;
    allows[B2C_WANTS_GRADIENT] =
        !site->kind.is_discrete && is_smooth && has_fixed_bounds && !reach->is_cut && low < high;

    int method = allows[B2C_CONJUGATE] ? B2C_CONJUGATE : allows[B2C_NORMAL] ? B2C_NORMAL : B2C_SLICE;
    if (allows[B2C_ENUMERATION] && (states <= MOST_ENUMERATED || low == 1)) method = B2C_ENUMERATION;
    if (method == B2C_SLICE && allows[B2C_ARS] && !has_many && site->fan_out >= WORTH_AN_ENVELOPE) method = B2C_ARS;
    if (method == B2C_SLICE && allows[B2C_WANTS_GRADIENT] && has_many) method = B2C_METROPOLIS;
    if (asked.method != B2C_NO_WISH && !(asked.method == B2C_CONJUGATE && method == B2C_NORMAL)) {
        if (!allows[asked.method])
            b2c_refuse_wish(graph, node,
                            asked.method == B2C_CONJUGATE     ? "its full conditional has no known form"
                            : asked.method == B2C_ENUMERATION ? "it does not have a short list of values"
                            : asked.method == B2C_ARS         ? "it is not provably log-concave"
                                                              : "it is not continuous, or not smooth");
        if (asked.method != B2C_WANTS_GRADIENT) method = asked.method;
        planner->model->insists_on_gradient |= asked.method == B2C_WANTS_GRADIENT;
    }
    site->is_forced = asked.method < B2C_WANTS_GRADIENT;
    site->scale = asked.scale;
    site->kind.method = method;
    site->kind.bases *= method == B2C_CONJUGATE;
    site->kind.is_on_log_scale =
        (method == B2C_METROPOLIS || method == B2C_SLICE) && !site->kind.is_discrete && low >= 0 && high == INFINITY;
    site->kind.is_in_block = allows[B2C_WANTS_GRADIENT] && !site->is_forced && !planner->model->is_gibbs_only;
    site->can_be_summed = site->kind.is_discrete && has_fixed_bounds && !site->is_forced && can_be_summed(reach, cell);
    site->is_cut = reach->is_cut;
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

int b2c_choose_for_vector(b2c_planner *planner, b2c_site *site, int node, int asked) {
    const b2c_reach *reach = &planner->reach;
    const b2c_model *model = planner->model;
    const b2c_graph *graph = &model->graph;
    const int constraint = site->kind.constraint, role = constraint == B2C_SIMPLEX ? B2C_WEIGHTS : B2C_PRECISION;
    site->is_forced = asked < B2C_WANTS_GRADIENT;
    if (!constraint) {
        if (b2c_statement_of(graph, node)->censor.run) return 0; /* each cell has bounds of its own */
        if ((site->is_forced && asked != B2C_CONJUGATE) || reach->any_flags & B2C_ROUGH) return 0;
        if (shape_of(reach, site->kind.statement) != B2C_QUADRATIC) return 0;
        site->kind.method = B2C_NORMAL;
        site->kind.is_in_block = !reach->is_cut && !site->is_forced && !model->is_gibbs_only;
    } else if (constraint != B2C_TOTAL && asked != B2C_SLICE &&
               is_whole_parameter(reach, node, site->kind.size, role)) {
        site->kind.method = constraint == B2C_SIMPLEX ? B2C_DIRICHLET : B2C_WISHART;
    } else {
        site->kind.method = B2C_PAIRS;
    }
    if (constraint == B2C_SIMPLEX && !site->is_forced && !model->is_gibbs_only)
        site->kind.is_in_block = !reach->is_cut && !(reach->any_flags & B2C_ROUGH) && !reads_a_zero(graph, node);
    if (constraint && asked != B2C_NO_WISH && !(asked == B2C_WANTS_GRADIENT && site->kind.is_in_block) &&
        asked != (site->kind.method == B2C_PAIRS ? B2C_SLICE : B2C_CONJUGATE))
        b2c_refuse_wish(graph, node, "its cells are tied together");
    planner->model->insists_on_gradient |= asked == B2C_WANTS_GRADIENT;
    return 1;
}

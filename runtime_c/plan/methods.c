/* Choose the sweep's update for a site, from what it actually reaches in these data. */
#include <string.h>

#include "plan/b2c_sites.h"

enum { SMALL_COUNT = 32 };

const b2c_term *b2c_term_of(const b2c_graph *graph, int unknown_statement, int node) {
    const b2c_statement *unknown = &graph->program->statements[unknown_statement];
    const int wanted = (int)(b2c_statement_of(graph, node) - graph->program->statements);
    for (int low = 0, high = unknown->term_count; low < high;) {
        const int middle = (low + high) / 2;
        if (unknown->terms[middle].statement == wanted) return &unknown->terms[middle];
        if (unknown->terms[middle].statement < wanted)
            low = middle + 1;
        else
            high = middle;
    }
    return NULL;
}

static int worst_shape(const b2c_blanket *blanket, int statement, const b2c_ints *nodes) {
    int shape = B2C_QUADRATIC;
    for (int k = 0; k < nodes->count && shape != B2C_OTHER;
         k += b2c_stretch(blanket->graph, nodes->at + k, nodes->count - k)) {
        const b2c_term *term = b2c_term_of(blanket->graph, statement, nodes->at[k]);
        shape = !term ? B2C_OTHER : term->shape > shape ? term->shape : shape;
    }
    return shape;
}

static int shape_of(const b2c_blanket *blanket, int statement) {
    return worst_shape(blanket, statement, &blanket->stored) != B2C_QUADRATIC
               ? B2C_OTHER
               : worst_shape(blanket, statement, &blanket->factors);
}

/* Whether every term is a sum of powers and logs that make sense over the cell's whole range. */
static int is_collected(const b2c_blanket *blanket, b2c_site *site, int cell) {
    const b2c_graph *graph = blanket->graph;
    const int needs_positive = B2C_INVERSE_SQUARE | B2C_INVERSE | B2C_LOG | B2C_LOG1M;
    const int barred = (graph->low[cell] < 0 ? needs_positive : 0) | (graph->high[cell] > 1 ? B2C_LOG1M : 0);
    for (int k = 0; k < blanket->factors.count; k++) {
        const int node = blanket->factors.at[k], column = blanket->column[node];
        const b2c_reference *reference =
            column == B2C_INDIRECT ? NULL : &b2c_statement_of(graph, node)->references[column];
        if (!reference || !(reference->flags & B2C_COLLECTED) || reference->bases & barred) {
            const int own = graph->space[B2C_RANDOM].stochastic[cell];
            site->obstacle =
                b2c_statement_of(graph, own)->references->flags & B2C_COLLECTED ? graph->statement_of.at[node] : -1;
            return 0;
        }
        site->kind.bases |= reference->bases;
    }
    return 1;
}

static int can_be_summed(const b2c_blanket *blanket, int cell) {
    const b2c_graph *graph = blanket->graph;
    if (blanket->stored.count || blanket->is_cut || graph->low[cell] < 0 || graph->low[cell] >= SMALL_COUNT) return 0;
    /* A count with no small bound, such as an abundance, is worth summing if what is observed of it is small. */
    for (int k = 0; graph->high[cell] >= B2C_CONSTANTS && k < blanket->factors.count; k++)
        if (graph->space[B2C_RANDOM].value[b2c_cells_of(graph, blanket->factors.at[k], 0).start] >= SMALL_COUNT)
            return 0;
    for (int e = graph->first_edge[cell]; e < graph->first_edge[cell + 1]; e++) {
        const b2c_readers *readers = &graph->readers.at[graph->edges[e]];
        const b2c_reference *reference = &b2c_statement_of(graph, readers->node)->references[readers->column];
        for (int k = 0; (reference->moving || reference->flags & B2C_SHARED) && k < readers->count; k++)
            if (graph->role[readers->node + k] & B2C_IS_NEEDED) return 0;
    }
    return 1;
}

static b2c_prospect prospect_of(const b2c_blanket *blanket, const b2c_site *site, int cell) {
    const b2c_graph *graph = blanket->graph;
    b2c_prospect prospect = {
        .kind = &site->kind, .blanket = blanket, .node = graph->space[B2C_RANDOM].stochastic[cell]};
    prospect.low = graph->low[cell], prospect.high = graph->high[cell];
    prospect.shape = site->kind.is_discrete ? B2C_OTHER : shape_of(blanket, site->kind.statement);
    prospect.is_smooth = !site->kind.is_discrete && !(blanket->any_flags & B2C_ROUGH);
    prospect.can_glide = prospect.is_smooth && !blanket->is_cut && prospect.low < prospect.high &&
                         !(graph->role[prospect.node] & B2C_HAS_MOVING_BOUNDS);
    return prospect;
}

/* The best update for such a site, or the best of those that the user's word names. Returns -1 if none fits. */
static int best_method(const b2c_prospect *prospect, int form, b2c_wish asked) {
    for (int method = 0; method < B2C_METHOD_COUNT; method++) {
        const b2c_update *update = b2c_updates[method];
        if (!(update->takes & form) || (asked.update && strcmp(update->wish, asked.update->wish))) continue;
        if (update->fit(prospect) >= (asked.update ? B2C_IF_ASKED : B2C_BY_DEFAULT)) return method;
    }
    return -1;
}

static void settle(b2c_planner *planner, b2c_site *site, int method, b2c_wish asked, int can_glide) {
    site->kind.method = method;
    site->is_forced = asked.update != NULL;
    site->is_cut = planner->blanket.is_cut;
    site->kind.is_in_block = can_glide && !site->is_forced && !planner->model->is_gibbs_only;
    planner->model->insists_on_gradient |= asked.is_gradient;
}

void b2c_choose_for_cell(b2c_planner *planner, b2c_site *site, int cell, b2c_wish asked, int has_many_peers) {
    const b2c_graph *graph = &planner->model->graph;
    b2c_prospect prospect = prospect_of(&planner->blanket, site, cell);
    prospect.is_collected = !site->kind.is_discrete && is_collected(&planner->blanket, site, cell);
    prospect.has_many_peers = has_many_peers;
    const int method = best_method(&prospect, B2C_ONE_CELL, asked);
    if (method < 0) b2c_refuse_wish(graph, prospect.node, asked.update->refusal);
    if (asked.is_gradient && !prospect.can_glide)
        b2c_refuse_wish(graph, prospect.node, "it is not continuous, or not smooth");
    settle(planner, site, method, asked, prospect.can_glide);
    site->scale = asked.scale;
    if (b2c_updates[method]->input != B2C_COEFFICIENTS) site->kind.bases = 0;
    site->kind.is_on_log_scale = b2c_updates[method]->uses_log_scale && !site->kind.is_discrete && prospect.low >= 0 &&
                                 prospect.high == INFINITY;
    site->can_be_summed = site->kind.is_discrete && !(graph->role[prospect.node] & B2C_HAS_MOVING_BOUNDS) &&
                          !site->is_forced && can_be_summed(&planner->blanket, cell);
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

int b2c_choose_for_vector(b2c_planner *planner, b2c_site *site, int first_cell, b2c_wish asked) {
    const b2c_graph *graph = &planner->model->graph;
    const b2c_prospect prospect = prospect_of(&planner->blanket, site, first_cell);
    const int constraint = site->kind.constraint, node = prospect.node;
    const int method = best_method(&prospect, constraint ? B2C_TIED_CELLS : B2C_VECTOR, asked);
    const int has_own_bounds = b2c_statement_of(graph, node)->censor.run != NULL;
    if (!constraint && (method < 0 || has_own_bounds)) return 0;
    const int has_coordinates = !constraint || (constraint == B2C_SIMPLEX && !reads_a_zero(graph, node));
    const int can_glide = prospect.can_glide && has_coordinates;
    if (method < 0 || (constraint && asked.is_gradient && !can_glide))
        b2c_refuse_wish(graph, node, "its cells are tied together");
    settle(planner, site, method, asked, can_glide);
    return 1;
}

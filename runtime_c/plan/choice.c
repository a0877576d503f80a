/* Choose a site's update and its class, from its Markov blanket in these data. */
#include <string.h>

#include "plan/b2c_sites.h"

enum { FEW_VALUES = 16 }; /* of a count, which is then better enumerated than taken as continuous */

const b2c_term *b2c_term_of(const b2c_graph *graph, int unknown_statement, int node) {
    const b2c_statement *unknown = &graph->program->statements[unknown_statement];
    const int wanted = graph->statement_of.at[node] + !!(b2c_statement_of(graph, node)->flags & B2C_TRICK);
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
            const int has_conjugate_prior =
                b2c_statement_of(graph, b2c_prior_of(graph, cell))->references->flags & B2C_COLLECTED;
            site->obstacle = has_conjugate_prior ? graph->statement_of.at[node] : -1;
            return 0;
        }
        site->kind.bases |= reference->bases;
    }
    return 1;
}

static b2c_site_facts facts_of(const b2c_blanket *blanket, const b2c_site *site, int cell) {
    const b2c_graph *graph = blanket->graph;
    b2c_site_facts facts = {.kind = &site->kind, .blanket = blanket, .node = b2c_prior_of(graph, cell)};
    facts.low = graph->low[cell], facts.high = graph->high[cell];
    facts.shape = site->kind.is_discrete ? B2C_OTHER : shape_of(blanket, site->kind.statement);
    facts.is_differentiable = !site->kind.is_discrete && !(blanket->any_flags & (B2C_NONDIFFERENTIABLE | B2C_KINKED));
    return facts;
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

static int class_of(const b2c_site_facts *facts) {
    const b2c_blanket *blanket = facts->blanket;
    const int constraint = facts->kind->constraint;
    const int role = blanket->graph->role[facts->node], has_moving_bounds = role & B2C_HAS_MOVING_BOUNDS;
    const int follows_bounds =
        b2c_statement_of(blanket->graph, facts->node)->flags & B2C_FOLLOWS_BOUNDS && !(role & B2C_IS_ON_CYCLE);
    const int has_coordinates = !facts->kind->is_discrete && facts->low < facts->high && constraint != B2C_TOTAL &&
                                !(constraint == B2C_SIMPLEX && reads_a_zero(blanket->graph, facts->node)) &&
                                (!has_moving_bounds || follows_bounds);
    if (!has_coordinates || blanket->is_cut || blanket->any_flags & B2C_NONDIFFERENTIABLE) return B2C_OTHER_SITE;
    return facts->is_differentiable && !has_moving_bounds ? B2C_SMOOTH_SITE : B2C_KINKED_SITE;
}

/* The best update for such a site, or the best of those that the user's word names. Returns -1 if none applies. */
static int best_update(const b2c_model *model, const b2c_site_facts *facts, int form, b2c_override asked) {
    for (int number = 0; model->updates[number]; number++) {
        const b2c_update *update = model->updates[number];
        if (!(update->takes & form) || (asked.update && strcmp(update->word, asked.update->word))) continue;
        if (update->applies(facts) >= (asked.update ? B2C_IF_ASKED : B2C_BY_DEFAULT)) return number;
    }
    return -1;
}

static void settle(b2c_planner *planner, b2c_site *site, const b2c_site_facts *facts, int update, b2c_override asked) {
    site->kind.update = update;
    site->is_forced = asked.update != NULL;
    site->is_smooth = site->kind.site_class != B2C_OTHER_SITE;
    site->is_cut = planner->blanket.is_cut;
    if (asked.names_a_move && site->kind.site_class == B2C_OTHER_SITE)
        b2c_refuse_override(&planner->model->graph, facts->node,
                            site->kind.constraint ? "its cells are tied together"
                                                  : "it is not continuous, or not smooth");
    const b2c_statement *statement = b2c_statement_of(&planner->model->graph, facts->node);
    const int can_relax =
        statement->flags & B2C_UNORDERED ? site->is_uniform_count : statement->place_count.run != NULL;
    if (site->is_forced || planner->model->is_gibbs_only)
        site->kind.site_class = B2C_OTHER_SITE;
    else
        site->is_count = can_relax && !site->is_cut && !(planner->blanket.any_flags & B2C_INDEXING) &&
                         facts->high - facts->low > FEW_VALUES &&
                         !(planner->model->graph.role[facts->node] & B2C_IS_ON_CYCLE);
}

void b2c_choose_for_cell(b2c_planner *planner, b2c_site *site, int cell, b2c_override asked, int has_many_peers) {
    const b2c_model *model = planner->model;
    site->is_uniform_count = !site->kind.is_dense && b2c_take_as_count(planner, cell);
    b2c_site_facts facts = facts_of(&planner->blanket, site, cell);
    facts.is_collected = !site->kind.is_discrete && is_collected(&planner->blanket, site, cell);
    facts.has_many_peers = has_many_peers;
    facts.is_uniform_count = site->is_uniform_count;
    site->kind.site_class = class_of(&facts);
    const int update = best_update(model, &facts, B2C_ONE_CELL, asked);
    if (update < 0) b2c_refuse_override(&model->graph, facts.node, asked.update->refusal);
    settle(planner, site, &facts, update, asked);
    site->scale = asked.scale;
    if (model->updates[update]->input != B2C_COEFFICIENTS) site->kind.bases = 0;
    site->kind.is_on_log_scale =
        model->updates[update]->uses_log_scale && !site->kind.is_discrete && facts.low >= 0 && facts.high == INFINITY;
}

int b2c_choose_for_vector(b2c_planner *planner, b2c_site *site, int first_cell, b2c_override asked) {
    const b2c_graph *graph = &planner->model->graph;
    const b2c_site_facts facts = facts_of(&planner->blanket, site, first_cell);
    const int constraint = site->kind.constraint;
    site->kind.site_class = class_of(&facts);
    const int update = best_update(planner->model, &facts, constraint ? B2C_TIED_CELLS : B2C_VECTOR, asked);
    const int has_own_bounds = b2c_statement_of(graph, facts.node)->censor.run != NULL;
    if (!constraint && (update < 0 || has_own_bounds)) return 0;
    if (update < 0) b2c_refuse_override(graph, facts.node, "its cells are tied together");
    settle(planner, site, &facts, update, asked);
    return 1;
}

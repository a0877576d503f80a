/* Gibbs sampling of labels with the Dirichlet vectors above and below them integrated out, as in topic models and latent
 * classes (Liu 1994; Griffiths and Steyvers 2004). The vectors are then drawn afresh. */
#include <string.h>

#include "moves/gibbs/b2c_sweeper.h"

enum {
    PASSES = 3,        /* over the labels, for each draw of the vectors */
    MOST_FACTORS = 32, /* of a label: a product of so many counts cannot overflow */
    MOST_USES = 20000000
};

/* What one factor counts towards, at one value of its label. An earlier factor of the label may count there too. */
typedef struct {
    int tally, vector;
    float earlier_in_tally, earlier_in_vector;
} use;

typedef struct {
    int cell, values, factors;
    size_t first_use; /* they go by value, then by factor */
} label;

typedef struct {
    b2c_ints colours;
    b2c_ints cells, vector_of; /* by tally */
    b2c_ints first_tally;      /* by vector, and one more */
    B2C_LIST(label) labels;
    B2C_LIST(use) uses;
    int most_values;
    double work;
} urns;

typedef struct {
    const urns *plan;
    b2c_sweeper sweeper;
    double *tally, *total, *weight;
} collapser;

static void list_vectors(b2c_model *model, urns *plan) {
    for (const b2c_colour *colour = model->colours.at; colour != model->colours.at + model->colours.count; colour++) {
        if (colour->update != &b2c_dirichlet_update || colour->kind.cut_depth) continue;
        B2C_PUSH(&model->arena, plan->colours) = (int)(colour - model->colours.at);
        for (int k = 0; k < colour->count * colour->kind.size; k++) {
            if (k % colour->kind.size == 0) B2C_PUSH(&model->arena, plan->first_tally) = plan->cells.count;
            B2C_PUSH(&model->arena, plan->cells) = colour->cells.column->cell[k];
            B2C_PUSH(&model->arena, plan->vector_of) = plan->first_tally.count - 1;
        }
        plan->work += colour->work;
    }
    B2C_PUSH(&model->arena, plan->first_tally) = plan->cells.count;
}

/* A state in which each weight is its own number and each total is 1, so that a category's density names its weight.
 * Weights that are not tallied give NaN, or else the same number whatever `scale` is. */
static b2c_state numbered_state(b2c_planner *planner, const urns *plan, double scale) {
    const b2c_graph *graph = &planner->model->graph;
    const size_t size = (size_t)graph->space[B2C_RANDOM].size;
    b2c_state state = {0};
    b2c_init_state(graph, planner->builder.scratch, &state);
    state.value = memcpy(B2C_NEW(planner->builder.scratch, double, size), state.value, size * sizeof(double));
    for (size_t cell = 0; cell < size; cell++)
        if (!graph->space[B2C_RANDOM].known[cell]) state.value[cell] = NAN;
    for (int t = 0; t < plan->cells.count; t++) state.value[plan->cells.at[t]] = scale * (t + 1);
    b2c_ints totals = {0};
    b2c_find_blanket(&planner->blanket, plan->cells.at, plan->cells.count);
    b2c_push_targets(graph, planner->builder.scratch, &planner->blanket.stored, &totals);
    for (int k = 0; k < totals.count; k++) state.value[totals.at[k]] = 1;
    return state;
}

/* Whether another unknown has a say in which weight a row picks. NaN would not show that through a step or a test. */
static int is_steered_by_another(const b2c_graph *graph, int node, int own) {
    for (int column = 0; column < b2c_statement_of(graph, node)->column_count; column++) {
        const b2c_cells cells = b2c_cells_of(graph, node, column);
        if (!b2c_is_random(graph, cells.reference) || (column && !(cells.reference->flags & B2C_INDEXING))) continue;
        for (int k = 0; k < cells.count; k++)
            if (b2c_cell_at(&cells, k) != own && !cells.space->known[b2c_cell_at(&cells, k)]) return 1;
    }
    return 0;
}

/* The tally that a row picks, or -1. */
static int tally_of(const b2c_graph *graph, b2c_state *states, int node, int count) {
    double number[2];
    if (!(b2c_statement_of(graph, node)->flags & B2C_UNORDERED)) return -1;
    for (int k = 0; k < 2; k++) {
        b2c_run_node(graph, &states[k], &b2c_statement_of(graph, node)->density, node);
        number[k] = exp(states[k].term[0]) / (k + 1);
    }
    return fabs(number[0] - number[1]) < 1e-3 && number[0] > 0.5 && number[0] < count + 0.5 ? (int)(number[0] - 0.5)
                                                                                            : -1;
}

static int list_uses(b2c_planner *planner, urns *plan, b2c_state *states, const label *own) {
    const b2c_graph *graph = &planner->model->graph;
    for (int f = 0; f < own->factors; f++)
        if (is_steered_by_another(graph, planner->blanket.factors.at[f], own->cell)) return 0;
    for (int value = 1; value <= own->values; value++)
        for (int f = 0; f < own->factors; f++) {
            states[0].value[own->cell] = states[1].value[own->cell] = value;
            const int tally = tally_of(graph, states, planner->blanket.factors.at[f], plan->cells.count);
            if (tally < 0) return 0;
            use found = {tally, plan->vector_of.at[tally], 0, 0};
            for (int k = plan->uses.count - f; k < plan->uses.count; k++) {
                found.earlier_in_tally += plan->uses.at[k].tally == tally;
                found.earlier_in_vector += plan->uses.at[k].vector == found.vector;
            }
            B2C_PUSH(&planner->model->arena, plan->uses) = found;
        }
    return 1;
}

static int consider(b2c_planner *planner, urns *plan, b2c_state *states, const b2c_site *site) {
    const b2c_graph *graph = &planner->model->graph;
    const int cell = *b2c_cells_of_site(planner->model, site);
    if (!(graph->table[site->kind.statement].statement->flags & B2C_UNORDERED) || site->is_cut || site->is_forced ||
        site->kind.is_dense || site->factor_count > MOST_FACTORS || graph->low[cell] != 1 ||
        graph->role[b2c_prior_of(graph, cell)] & B2C_HAS_MOVING_BOUNDS ||
        !(plan->uses.count + graph->high[cell] * site->factor_count < MOST_USES))
        return 0;
    b2c_find_blanket(&planner->blanket, &cell, 1);
    const label own = {cell, (int)graph->high[cell], planner->blanket.factors.count, (size_t)plan->uses.count};
    if (!planner->blanket.stored.count && list_uses(planner, plan, states, &own)) {
        B2C_PUSH(&planner->model->arena, plan->labels) = own;
        plan->most_values = own.values > plan->most_values ? own.values : plan->most_values;
        plan->work += PASSES * (22 + 3.0 * own.factors * own.values);
    } else {
        plan->uses.count = (int)own.first_use;
    }
    states[0].value[cell] = states[1].value[cell] = NAN;
    return (size_t)plan->uses.count > own.first_use;
}

static const char *propose(b2c_planner *planner) {
    static const char none[] = "no label has only Dirichlet vectors above and below it";
    b2c_model *model = planner->model;
    urns *plan = B2C_NEW(&model->arena, urns, 1);
    list_vectors(model, plan);
    if (!plan->cells.count || model->is_gibbs_only) return none;
    b2c_state states[] = {numbered_state(planner, plan, 1), numbered_state(planner, plan, 2)};
    int taken = 0, left = 0; /* classes of site */
    for (const b2c_site *site = model->sites.at; site != model->sites.at + model->sites.count; site++) {
        const int is_vector = model->updates[site->kind.update] == &b2c_dirichlet_update && !site->kind.cut_depth;
        *(is_vector || consider(planner, plan, states, site) ? &taken : &left) |= site->kind.site_class;
    }
    if (!plan->labels.count) return none;
    b2c_add_move(
        planner,
        (b2c_move){.role = B2C_PRIMARY, .covers = taken & ~left, .plan = plan, .least_cost = plan->work / PASSES});
    return NULL;
}

static void *create(const b2c_move *move, b2c_context *context) {
    const urns *plan = move->plan;
    collapser *self = B2C_NEW(context->arena, collapser, 1);
    *self = (collapser){plan,
                        {.model = context->model, .state = &context->workspace},
                        B2C_NEW(context->arena, double, plan->cells.count),
                        B2C_NEW(context->arena, double, plan->first_tally.count),
                        B2C_NEW(context->arena, double, plan->most_values)};
    return self;
}

static void count_all(collapser *self, b2c_context *context) {
    const urns *plan = self->plan;
    memset(self->total, 0, (size_t)plan->first_tally.count * sizeof *self->total);
    for (int c = 0, t = 0; c < plan->colours.count; c++) {
        const b2c_colour *colour = &context->model->colours.at[plan->colours.at[c]];
        b2c_conditional_gradients(&self->sweeper, colour);
        for (const int end = t + colour->count * colour->kind.size; t < end; t++)
            self->total[plan->vector_of.at[t]] += self->tally[t] =
                b2c_dirichlet_count(&context->workspace, plan->cells.at[t]);
    }
}

static inline void add_counts(const collapser *self, const use *uses, int factors, double change) {
    for (int f = 0; f < factors; f++) self->tally[uses[f].tally] += change, self->total[uses[f].vector] += change;
}

/* A count that should be a tiny prior weight may have rounded to below 0. */
static inline double relabel(const collapser *self, const label *own, int factors, double value, double uniform) {
    const use *uses = self->plan->uses.at + own->first_use;
    double sum = 0;
    int chosen = 0;
    add_counts(self, uses + ((int)value - 1) * factors, factors, -1);
    for (int k = 0; k < own->values; k++) {
        double above = 1, below = 1;
        for (const use *at = uses + k * factors; at != uses + (k + 1) * factors; at++) {
            above *= self->tally[at->tally] + at->earlier_in_tally;
            below *= self->total[at->vector] + at->earlier_in_vector;
        }
        self->weight[k] = sum += above > 0 ? above / below : 0;
    }
    for (int k = 0; k + 1 < own->values; k++) chosen += self->weight[k] < uniform * sum;
    if (!(sum > 0)) chosen = (int)value - 1;
    add_counts(self, uses + chosen * factors, factors, 1);
    return chosen + 1;
}

static void step(void *own, b2c_context *context, b2c_move_info *info) {
    collapser *self = own;
    const urns *plan = self->plan;
    double *value = context->position.value;
    count_all(self, context);
    for (int pass = 0; pass < PASSES; pass++)
        for (const label *at = plan->labels.at; at != plan->labels.at + plan->labels.count; at++) {
            const double uniform = b2c_uniform(&context->rng);
            value[at->cell] = at->factors == 2 ? relabel(self, at, 2, value[at->cell], uniform) /* the commonest */
                                               : relabel(self, at, at->factors, value[at->cell], uniform);
        }
    for (const int *first = plan->first_tally.at; first != plan->first_tally.at + plan->first_tally.count - 1; first++)
        b2c_redraw_dirichlet(&context->workspace, &context->rng, plan->cells.at + *first, self->tally + *first,
                             first[1] - *first);
    b2c_refresh_all(context);
    info->work += plan->work;
}

const b2c_move_type b2c_collapsed_move = {
    .name = "collapsed Gibbs sweep of the labels",
    .key = "collapsed",
    .word = "collapsed",
    .propose = propose,
    .create = create,
    .step = step,
};

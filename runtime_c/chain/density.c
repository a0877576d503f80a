/* The posterior's log density for another program to use: a target with nothing non-centred, on a chain that is never
 * tuned, so that its transforms stay the plain ones. */
#include <stdlib.h>
#include <string.h>

#include "bind/b2c_messages.h"
#include "chain/b2c_chain.h"
#include "target/marginal/b2c_marginal.h"

struct b2c_density {
    b2c_model model; /* shares all with the caller's but its arena and its targets */
    b2c_error_context on_error;
    b2c_arena scratch;
    b2c_planner planner;
    b2c_chain *chain;
    b2c_target *target;
    double *q, *gradient, *jacobian_gradient;
    b2c_node *nodes;
    int *coordinate; /* the target's number for each of the caller's, which are in the order of their cells */
    double *start;   /* a legal value for each */
};

static B2C_NORETURN void refuse(b2c_density *density, int node, const char *reason) {
    const b2c_graph *graph = &density->model.graph;
    b2c_message message;
    b2c_text *text = b2c_begin(&message, graph, &b2c_statement_of(graph, node)->place);
    b2c_say(text, "the model has no log density on an unconstrained scale, because ");
    b2c_say_target(text, graph, node);
    b2c_say(text, " %s", reason);
    b2c_show_node(&message, node);
    b2c_raise(&message, &density->on_error, B2C_BAD_INPUT);
}

static const char *obstacle(const b2c_model *model, const b2c_site *site, int node) {
    if (site->is_forced || model->is_gibbs_only) return "was given a choice of update; bind with no options";
    if (site->is_cut) return "is used through cut()";
    if (site->kind.is_discrete) return "is discrete, and cannot be summed out";
    if (site->kind.constraint == B2C_TOTAL || site->kind.constraint == B2C_SIMPLEX)
        return "has constrained cells for which there are no coordinates";
    if (model->graph.role[node] & B2C_HAS_MOVING_BOUNDS) return "has bounds that depend on other unknowns";
    return "has no range to move in, or is used in a step, a bound, an index or a function with no derivative";
}

static void check_sites(b2c_density *density) {
    const b2c_model *model = &density->model;
    const b2c_graph *graph = &model->graph;
    const int *stochastic = graph->space[B2C_RANDOM].stochastic;
    for (int node = 0; node < graph->statement_of.count; node++) /* a Wishart's cycle is through its own determinant */
        if (graph->role[node] & B2C_IS_ON_CYCLE &&
            b2c_statement_of(graph, node)->distribution->constraint != B2C_SYMMETRIC)
            refuse(density, node, "depends on itself through other nodes");
    for (const b2c_site *site = model->sites.at; site != model->sites.at + model->sites.count; site++) {
        const int node = stochastic[*b2c_cells_of_site(model, site)];
        if (site->kind.site_class & (B2C_OTHER_SITE | B2C_KINKED_SITE))
            refuse(density, node, obstacle(model, site, node));
    }
    for (int k = 0; model->marginal && k < model->marginal->cells.count; k++) {
        const b2c_marginal_cell *at = &model->marginal->cells.at[k];
        if (!isfinite(at->limit)) continue;
        if (b2c_prior_of(graph, at->cell) < 0) /* a total, which its two terms follow */
            at += graph->high[at[1].cell] > graph->high[at[2].cell] ? 1 : 2;
        refuse(density, stochastic[at->cell], "is a count with too many values to sum out");
    }
}

/* Conjugate effects keep their coordinates, unless they are marginalised along with discrete cells. */
static void plan_plainly(b2c_density *density) {
    b2c_model *model = &density->model;
    b2c_planner *planner = &density->planner;
    const b2c_target_plan *plan;
    planner->model = model;
    planner->builder.graph = &model->graph, planner->builder.arena = &model->arena,
    planner->builder.scratch = &density->scratch;
    planner->blanket = b2c_new_blanket(&model->graph, &density->scratch);
    model->targets.at = NULL, model->targets.count = model->targets.capacity = model->moves.count = 0;
    int has_discrete = 0;
    for (int k = 0; k < model->sites.count; k++) has_discrete |= model->sites.at[k].kind.is_discrete;
    plan = b2c_plan_target(planner, has_discrete ? B2C_MARGINALISES : 0);
    if (!plan)
        b2c_fail(&density->on_error, B2C_BAD_INPUT,
                 "error: the model has no log density, because the data bear on no unknown");
}

static void name_coordinates(b2c_density *density) {
    b2c_model *model = &density->model;
    const b2c_graph *graph = &model->graph;
    const b2c_target_plan *plan = density->target->plan;
    int *coordinate_of = b2c_filled(&density->scratch, (size_t)graph->space[B2C_RANDOM].size, -1), count = 0;
    density->nodes = B2C_NEW(&model->arena, b2c_node, plan->size);
    density->coordinate = B2C_NEW(&model->arena, int, plan->size);
    density->start = B2C_NEW(&model->arena, double, plan->size);
    for (int j = 0; j < plan->size; j++) coordinate_of[plan->cell[j]] = j;
    for (int v = 0; v < graph->program->symbol_count; v++) {
        const b2c_symbol *symbol = &graph->program->symbols[v];
        const b2c_storage *storage = &graph->storage[v];
        for (int k = 0; symbol->is_random && storage->is_placed && k < storage->size; k++) {
            if (coordinate_of[storage->start + k] < 0) continue;
            density->nodes[count] = (b2c_node){symbol->name, symbol->rank, storage->shape, k};
            density->start[count] = density->chain->context.position.value[storage->start + k];
            density->coordinate[count++] = coordinate_of[storage->start + k];
        }
    }
}

b2c_status b2c_open_density(const b2c_model *model, b2c_density **result, b2c_error *error) {
    b2c_density *const density = calloc(1, sizeof *density);
    *result = NULL;
    if (!density) return b2c_out_of_memory(error);
    density->on_error.error = error;
    density->model = *model;
    density->model.arena = density->scratch = (b2c_arena){NULL, &density->on_error};
    density->model.graph.arena = &density->model.arena;
    if (setjmp(density->on_error.jump)) {
        const b2c_status status = density->on_error.status;
        b2c_free_density(density);
        return status;
    }
    check_sites(density);
    plan_plainly(density);
    const b2c_status status = b2c_start(&density->model, NULL, 0, 1, 0, &density->chain, error);
    if (status != B2C_OK) return b2c_free_density(density), status;
    density->chain->arena.on_error = &density->on_error;
    density->target = density->chain->context.targets[0];
    density->q = b2c_new_vector(density->target);
    density->gradient = b2c_new_vector(density->target);
    density->jacobian_gradient = b2c_new_vector(density->target);
    name_coordinates(density);
    b2c_empty(&density->scratch);
    *result = density;
    return B2C_OK;
}

int64_t b2c_coordinates(const b2c_density *density, const b2c_node **nodes) {
    *nodes = density->nodes;
    return density->target->size;
}

static double *in_target_order(b2c_density *density, const double *point) {
    for (int k = 0; k < density->target->size; k++) density->q[density->coordinate[k]] = point[k];
    return density->q;
}

static void in_callers_order(const b2c_density *density, const double *q, double *point) {
    for (int k = 0; k < density->target->size; k++) point[k] = q[density->coordinate[k]];
}

/* The Jacobian is found again and taken away: its gradient is what pulling back adds to zeros. */
static double remove_jacobian(b2c_density *density) {
    b2c_target *target = density->target;
    double *added = memset(density->jacobian_gradient, 0, (size_t)target->plan->slot_count * sizeof *added);
    const double log_jacobian = b2c_constrain(target, density->q);
    b2c_pull_back(target, density->q, added);
    for (int j = 0; j < target->size; j++) density->gradient[j] -= added[j];
    return log_jacobian;
}

/* The gradient is always found, since the kernels that leave it out drop other constants. */
double b2c_evaluate(b2c_density *density, const double *point, int has_jacobian, double *gradient) {
    double value = b2c_target_density(density->target, in_target_order(density, point), density->gradient);
    if (!has_jacobian) value -= remove_jacobian(density);
    if (gradient) in_callers_order(density, density->gradient, gradient);
    return isnan(value) ? -INFINITY : value;
}

void b2c_to_natural(b2c_density *density, const double *point, double *values) {
    b2c_constrain(density->target, in_target_order(density, point));
    in_callers_order(density, density->target->natural, values);
}

void b2c_from_natural(b2c_density *density, const double *values, double *point) {
    for (int k = 0; k < density->target->size; k++)
        density->q[density->coordinate[k]] = values && !isnan(values[k]) ? values[k] : density->start[k];
    b2c_unconstrain(density->target, density->q, NULL);
    in_callers_order(density, density->q, point);
}

void b2c_read_at(b2c_density *density, const double *point, const b2c_monitor *monitor, double *row) {
    b2c_context *context = &density->chain->context;
    b2c_target_density(density->target, in_target_order(density, point), NULL);
    b2c_accept(density->target, density->q);
    b2c_refresh_all(context);
    for (int k = 0; k < context->model->sites.count; k++) /* those that no coordinate bears on are drawn too */
        context->position.is_incomplete |= context->model->sites.at[k].kind.is_discrete;
    b2c_read(density->chain, monitor, row);
}

void b2c_free_density(b2c_density *density) {
    if (!density) return;
    b2c_free_chain(density->chain);
    b2c_empty(&density->model.arena);
    b2c_empty(&density->scratch);
    free(density);
}

/* Running the circuit: up for the marginal likelihood, and down again for its gradient or for a draw. On a chain of
 * states these are the forward-backward algorithm, and forward filtering with backward sampling. */
#include <string.h>

#include "numerics/b2c_linalg.h"
#include "target/marginal/b2c_marginal.h"

b2c_marginal *b2c_new_marginal(const b2c_marginal_plan *plan, b2c_arena *arena) {
    b2c_marginal *marginal = B2C_NEW(arena, b2c_marginal, 1);
    marginal->plan = plan;
    marginal->value = B2C_NEW(arena, double, plan->value_count);
    marginal->flow = B2C_NEW(arena, double, plan->value_count);
    marginal->input = B2C_NEW(arena, double, plan->input_count);
    marginal->partial = B2C_NEW(arena, double, plan->input_count);
    marginal->layer_work = B2C_NEW(arena, double, plan->layers.count);
    return marginal;
}

/* A choice's partials take the place of its inputs, since a large circuit runs at the speed of memory. */
static double *inputs_of(const b2c_marginal *marginal, const b2c_layer *layer) {
    return (layer->type->draw ? marginal->input : marginal->partial) + layer->first_input;
}

static b2c_gates gates_of(const b2c_marginal *marginal, const b2c_layer *layer) {
    return (b2c_gates){layer->count,
                       b2c_whole_lanes(layer->count),
                       layer->input_count,
                       layer->parameter_count,
                       inputs_of(marginal, layer),
                       layer->parameters,
                       marginal->value + layer->first_value,
                       marginal->partial + layer->first_input};
}

static void add_up(const b2c_sums *sums, int count, const double *value, double *total, double *buffer) {
    const int lanes = b2c_whole_lanes(count);
    if (count < B2C_LANES) {
        for (int n = 0; n < count; n++) {
            double sum = sums->constant ? sums->constant[n] : 0;
            for (int a = 0; a < sums->addend_count; a++) sum += value[sums->addends[a].column->cell[n]];
            total[n] = sum;
        }
        return;
    }
    double first[B2C_BUFFER];
    const double *sum = sums->constant ? sums->constant : b2c_gather(value, sums->addends, 0, first);
    for (int a = !sums->constant; a < sums->addend_count; a++, sum = total) {
        const double *addend = b2c_gather(value, &sums->addends[a], 0, buffer);
#pragma omp simd
        for (int n = 0; n < lanes; n++) total[n] = sum[n] + addend[n];
    }
    if (sum != total) memcpy(total, sum, (size_t)lanes * sizeof *total);
}

typedef struct {
    b2c_marginal *marginal;
    const b2c_layer *layers; /* of one tier */
    int wants_gradient;
} pass;

/* Evaluate some layers, and add their roots to the log density. */
static void go_up(const void *job, b2c_state *state, int first, int end) {
    const pass *at = job;
    const b2c_marginal *marginal = at->marginal;
    double total = 0;
    for (const b2c_layer *layer = at->layers + first; layer != at->layers + end; layer++) {
        const b2c_gates gates = gates_of(marginal, layer);
        for (int k = 0; k < layer->input_count; k++)
            add_up(&layer->inputs[k], layer->count, marginal->value,
                   inputs_of(marginal, layer) + (size_t)k * (size_t)gates.stride, state->buffers);
        const double *weight = marginal->plan->root_weight + layer->first_value, *output = gates.output;
        double *work = &marginal->layer_work[layer - marginal->plan->layers.at];
        if ((*work = layer->type->evaluate(&gates, at->wants_gradient)) < 0) return;
#pragma omp simd reduction(+ : total)
        for (int n = 0; n < gates.stride; n++) total += b2c_times(weight[n], output[n]);
    }
    state->log_density += total;
}

double b2c_marginalise(b2c_marginal *marginal, b2c_state *state, int wants_gradient) {
    const b2c_marginal_plan *plan = marginal->plan;
    const double log_density = state->log_density;
    b2c_run_steps(&plan->forward, state);
    b2c_store_terms(&plan->terms, state, marginal->value);
    marginal->version = 0;
    marginal->work = plan->work;
    state->log_density = 0;
    for (const b2c_tier *tier = plan->tiers.at; tier != plan->tiers.at + plan->tiers.count; tier++) {
        const pass job = {marginal, plan->layers.at + tier->first, wants_gradient};
        if (tier->up)
            b2c_share(tier->up, 0, go_up, &job, state);
        else
            go_up(&job, state, 0, tier->end - tier->first);
        for (int layer = tier->first; layer < tier->end; layer++) {
            if (marginal->layer_work[layer] < 0) return state->log_density = log_density, NAN;
            marginal->work += marginal->layer_work[layer];
        }
    }
    const double total = state->log_density;
    state->log_density = log_density;
    return total;
}

/* Pass the flows of some layers to their inputs. The flows stand in for the state's adjoints. */
static void go_down(const void *job, b2c_state *state, int first, int end) {
    const pass *at = job;
    double *flow = state->adjoint, *share = state->buffers;
    for (const b2c_layer *layer = at->layers + end; layer != at->layers + first;) {
        const b2c_gates gates = gates_of(at->marginal, --layer);
        const double *above = flow + layer->first_value;
        for (int k = 0; k < layer->input_count; k++) {
            const double *partial = gates.partial + (size_t)k * (size_t)gates.stride;
#pragma omp simd
            for (int n = 0; n < gates.stride; n++) share[n] = b2c_times(above[n], partial[n]);
            for (int a = 0; a < layer->inputs[k].addend_count; a++)
                b2c_add(flow, &layer->inputs[k].addends[a], 0, share);
        }
    }
}

/* A term's flow is the derivative of the total by it: for a choice, how often its row is expected to occur. */
void b2c_marginal_gradient(b2c_marginal *marginal, b2c_state *state) {
    const b2c_marginal_plan *plan = marginal->plan;
    const double log_density = state->log_density;
    double *const adjoint = state->adjoint;
    state->adjoint = memcpy(marginal->flow, plan->root_weight, (size_t)plan->value_count * sizeof *adjoint);
    for (const b2c_tier *tier = plan->tiers.at + plan->tiers.count; tier != plan->tiers.at;) {
        const pass job = {marginal, plan->layers.at + (--tier)->first, 1};
        if (tier->down)
            b2c_share(tier->down, B2C_ADJOINTS, go_down, &job, state);
        else
            go_down(&job, state, 0, tier->end - tier->first);
    }
    state->adjoint = adjoint;
    b2c_run_weighted(&plan->term_gradients, state, marginal->flow);
    state->log_density = log_density;
    b2c_run_steps(&plan->pinned_gradients, state);
    b2c_run_steps(&plan->backward, state);
}

/* The fork for the next cell, and the one to go on from once the terms of a total have had theirs. */
typedef struct {
    int next, resumed;
} route;

static const b2c_fork *fork_for(const b2c_marginal_plan *plan, const b2c_marginal_cell *cell, const route *way) {
    return &plan->forks.at[cell->root != B2C_NO_FORK  ? cell->root
                           : way->next != B2C_NO_FORK ? way->next
                                                      : way->resumed];
}

static void take(route *way, const b2c_branch *branch) {
    if (branch->side != B2C_NO_FORK) way->resumed = branch->next;
    way->next = branch->side != B2C_NO_FORK ? branch->side : branch->next;
}

int b2c_is_summed_over(const b2c_context *context, double share) {
    const b2c_marginal_plan *plan = context->marginal->plan;
    route way = {B2C_NO_FORK, B2C_NO_FORK};
    for (const b2c_marginal_cell *at = plan->cells.at; at != plan->cells.at + plan->cells.count; at++) {
        const b2c_fork *fork = fork_for(plan, at, &way);
        const b2c_branch *branch = plan->branches.at + fork->first_branch, *end = branch + fork->branch_count;
        const double x = context->position.value[at->cell];
        if (x > branch->value + share * (at->limit - branch->value)) return 0;
        while (!(fork->layer >= 0 && plan->layers.at[fork->layer].type->draw) && branch->value != x)
            if (++branch == end) return 0;
        take(&way, branch);
    }
    return 1;
}

/* By gate, in the room for the flows, which is free between gradients. */
static const double *draw_closed_forms(b2c_marginal *marginal, b2c_rng *rng) {
    const b2c_marginal_plan *plan = marginal->plan;
    for (const b2c_layer *layer = plan->layers.at; layer != plan->layers.at + plan->layers.count; layer++) {
        if (!layer->type->draw) continue;
        const b2c_gates gates = gates_of(marginal, layer);
        layer->type->draw(&gates, rng, marginal->flow + layer->first_value);
    }
    return marginal->flow;
}

void b2c_draw_marginalised(b2c_context *context, b2c_rng *rng) {
    if (!context->position.is_incomplete) return;
    b2c_marginal *marginal = context->marginal;
    const b2c_marginal_plan *plan = marginal->plan;
    route way = {B2C_NO_FORK, B2C_NO_FORK};
    if (marginal->version != context->position.version) b2c_marginalise(marginal, &context->workspace, 0);
    marginal->version = context->position.version;
    const double *drawn = draw_closed_forms(marginal, rng);
    for (const b2c_marginal_cell *at = plan->cells.at; at != plan->cells.at + plan->cells.count; at++) {
        const b2c_fork *fork = fork_for(plan, at, &way);
        const b2c_branch *branch = plan->branches.at + fork->first_branch;
        const b2c_layer *layer = fork->layer < 0 ? NULL : &plan->layers.at[fork->layer];
        if (fork->branch_count > 1) {
            const double *chance = marginal->partial + layer->first_input + fork->lane;
            const size_t stride = (size_t)b2c_whole_lanes(layer->count);
            double left = b2c_uniform(rng);
            for (int k = 0; k + 1 < fork->branch_count; k++) branch += (left -= chance[(size_t)k * stride]) > 0;
        }
        context->position.value[at->cell] = branch->value;
        take(&way, branch);
        if (layer && layer->type->draw) context->position.value[at->cell] = drawn[layer->first_value + fork->lane];
    }
    b2c_state tails = context->workspace;
    tails.rng = rng;
    b2c_run_steps(&plan->tail_draws, &tails);
    b2c_run_steps(&plan->refresh, &context->workspace);
}

double b2c_log_marginal(b2c_context *context) {
    b2c_state *state = &context->workspace;
    const b2c_model *model = context->model;
    if (!model->marginal || !(context->position.is_incomplete || b2c_is_summed_over(context, 1)))
        return b2c_log_joint(context);
    const double marginal =
        b2c_marginalise(context->marginal, state, 0) + b2c_sum_terms(&model->marginal->pinned, state);
    return isnan(marginal) ? b2c_log_joint(context) : marginal + b2c_sum_terms(&model->log_kernel[0], state);
}

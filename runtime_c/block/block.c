/* The block's log density and gradient in its unbounded coordinates. */
#include <string.h>

#include "block/b2c_block.h"

static double place(b2c_chain *chain, const double *q) {
    const b2c_block_plan *block = &chain->model->block;
    const int is_plain = !block->bounded.coordinates.count && !block->simplices.count;
    chain->state.log_density = is_plain ? 0 : b2c_constrain(chain, q, chain->natural);
    b2c_scatter(chain->state.value, &block->slots, 0, is_plain ? q : chain->natural);
    b2c_run_steps(&block->forward, &chain->state);
    return chain->state.log_density;
}

void b2c_place_block(b2c_chain *chain, const double *q) { place(chain, q); }

static void start_density(b2c_chain *chain, const double *q) {
    place(chain, q);
    if (chain->model->block.forest.subtrees.count) chain->state.log_density += b2c_sum_forest(chain);
}

void b2c_block_gradient(b2c_chain *chain, const double *q, double *gradient) {
    const b2c_block_plan *block = &chain->model->block;
    b2c_state *state = &chain->state;
    start_density(chain, q);
    b2c_clear(state->adjoint, &block->adjoints);
    if (block->forest.subtrees.count) b2c_forest_gradient(chain);
    b2c_run_steps(&block->gradient, state);
    b2c_run_steps(&block->backward, state);
    const double *gathered = b2c_gather(state->adjoint, &block->slots, 0, gradient);
    if (gathered != gradient) memcpy(gradient, gathered, (size_t)block->size * sizeof *gradient);
    memset(gradient + block->size, 0, B2C_LANES * sizeof *gradient);
    b2c_pull_back(chain, gradient);
}

void b2c_find_pulls(b2c_chain *chain) {
    const b2c_graph *graph = &chain->model->graph;
    const b2c_block_plan *block = &chain->model->block;
    b2c_clear(chain->state.adjoint, &block->adjoints);
    if (block->forest.subtrees.count) b2c_forest_gradient(chain);
    for (const b2c_step *step = block->gradient.at; step != block->gradient.at + block->gradient.count; step++)
        if (!(graph->table[step->statement].statement->flags & B2C_FIELD_PRIOR))
            step->run(&chain->state, step->rows);
    b2c_run_steps(&block->backward, &chain->state);
}

double b2c_finish_density(b2c_chain *chain) {
    return chain->state.log_density + b2c_sum_terms(&chain->model->block.deferred, &chain->state);
}

double b2c_block_density(b2c_chain *chain, const double *q, double *gradient) {
    if (gradient || chain->model->block.non_centred.count) {
        b2c_block_gradient(chain, q, gradient ? gradient : chain->velocity);
        return b2c_finish_density(chain);
    }
    start_density(chain, q);
    return chain->state.log_density + b2c_sum_terms(&chain->model->block.energy, &chain->state);
}

int b2c_locate_block(b2c_chain *chain) {
    const b2c_block_plan *block = &chain->model->block;
    double *q = chain->here.q, sum = 0;
    if (chain->has_position) return 1;
    for (int k = 0; k < block->forest.capped.count; k++)
        if (chain->state.value[block->forest.capped.at[k]] >= B2C_CONSTANTS) return 0;
    b2c_run_steps(&block->release, &chain->state);
    for (int j = 0; j < block->size; j++) q[j] = chain->state.value[block->slots.column->cell[j]];
    b2c_unconstrain(chain, q);
    for (int j = 0; j < block->size; j++) sum += q[j];
    return chain->has_position = isfinite(sum);
}

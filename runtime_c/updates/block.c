/* The block's log density and gradient in its unbounded coordinates. */
#include <string.h>

#include "updates/b2c_chain.h"

/* Leaves each bounded cell's derivative by its coordinate in `slope`, and that of its log Jacobian in `offset`. */
static double place(b2c_chain *chain, const double *q) {
    const b2c_block_plan *block = &chain->model->block;
    double log_jacobian = 0, *x = chain->natural;
    if (block->half_bounded.count + block->bounded.count) q = memcpy(x, q, (size_t)block->size * sizeof *x);
    for (const b2c_bounded *cell = block->half_bounded.at; cell != block->half_bounded.at + block->half_bounded.count; cell++) {
        const int j = cell->coordinate;
        log_jacobian += q[j];
        chain->slope[j] = cell->span * b2c_exp(q[j]);
        chain->offset[j] = 1;
        x[j] = cell->origin + chain->slope[j];
    }
    double product = 1;
    for (const b2c_bounded *cell = block->bounded.at; cell != block->bounded.at + block->bounded.count; cell++) {
        const int j = cell->coordinate;
        const double decay = b2c_exp(-fabs(q[j])), large = 1 / (1 + decay), small = decay * large;
        log_jacobian -= fabs(q[j]);
        if ((product *= large) < 1e-100) log_jacobian += 2 * log(product), product = 1;
        chain->slope[j] = cell->span * small * large;
        chain->offset[j] = q[j] > 0 ? small - large : large - small;
        x[j] = cell->origin + cell->span * (q[j] > 0 ? large : small);
    }
    b2c_scatter(chain->state.value, &block->slots, 0, q);
    b2c_run_steps(&block->forward, &chain->state);
    return log_jacobian + (product < 1 ? 2 * log(product) : 0);
}

void b2c_place_block(b2c_chain *chain, const double *q) { place(chain, q); }

static void unbound(const b2c_chain *chain, const b2c_bounded *cells, int count, double *gradient) {
    for (int k = 0; k < count; k++) {
        const int j = cells[k].coordinate;
        gradient[j] = gradient[j] * chain->slope[j] + chain->offset[j];
    }
}

double b2c_block_density(b2c_chain *chain, const double *q, double *gradient) {
    const b2c_block_plan *block = &chain->model->block;
    b2c_state *state = &chain->state;
    state->log_density = place(chain, q);
    if (block->forest.subtrees.count) state->log_density += b2c_sum_forest(chain);
    if (!gradient && !block->non_centred.count) return state->log_density + b2c_sum_terms(&block->energy, state);
    b2c_clear(state->adjoint, &block->adjoints);
    if (block->forest.subtrees.count && gradient) b2c_forest_gradient(chain);
    b2c_run_steps(&block->gradient, state);
    b2c_run_steps(&block->backward, state);
    if (!gradient) return state->log_density;
    const double *gathered = b2c_gather(state->adjoint, &block->slots, 0, gradient);
    if (gathered != gradient) memcpy(gradient, gathered, (size_t)block->size * sizeof *gradient);
    memset(gradient + block->size, 0, B2C_LANES * sizeof *gradient);
    unbound(chain, block->half_bounded.at, block->half_bounded.count, gradient);
    unbound(chain, block->bounded.at, block->bounded.count, gradient);
    return state->log_density;
}

int b2c_locate_block(b2c_chain *chain) {
    const b2c_block_plan *block = &chain->model->block;
    double *q = chain->here.q, sum = 0;
    if (chain->has_position) return 1;
    b2c_run_steps(&block->release, &chain->state);
    for (int j = 0; j < block->size; j++) q[j] = chain->state.value[block->slots.column->cell[j]];
    for (const b2c_bounded *cell = block->half_bounded.at; cell != block->half_bounded.at + block->half_bounded.count; cell++)
        q[cell->coordinate] = log((q[cell->coordinate] - cell->origin) * cell->span);
    for (const b2c_bounded *cell = block->bounded.at; cell != block->bounded.at + block->bounded.count; cell++)
        q[cell->coordinate] = log((q[cell->coordinate] - cell->origin) / (cell->origin + cell->span - q[cell->coordinate]));
    for (int j = 0; j < block->size; j++) sum += q[j];
    return chain->has_position = isfinite(sum);
}

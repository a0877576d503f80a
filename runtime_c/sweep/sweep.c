#include "sweep/b2c_sweep.h"

#include <string.h>

#define ENTRY(number, update) [number] = &update,
const b2c_update *const b2c_updates[B2C_METHOD_COUNT] = {B2C_EACH_UPDATE(ENTRY)};

static void count_illegal(b2c_chain *chain, const b2c_colour *colour) {
    for (const b2c_step *step = colour->terms.at; step != colour->terms.at + colour->terms.count; step++) {
        int found = 0;
        step->run(&chain->state, step->rows);
        for (int row = 0; row < step->rows->count; row++) found |= isnan(chain->state.term[row]);
        chain->illegal[step->statement] += found;
    }
}

void b2c_full_conditionals(b2c_chain *chain, const b2c_colour *colour, double *total) {
    b2c_state *state = &chain->state;
    if (colour->count == 1) {
        *total = b2c_sum_terms(&colour->terms, state);
    } else {
        memset(total, 0, (size_t)colour->count * sizeof *total);
        for (const b2c_step *step = colour->terms.at; step != colour->terms.at + colour->terms.count; step++) {
            const int lanes = b2c_lanes(step->rows);
            const double *weight = step->rows->weight;
            double *term = state->term;
            step->run(state, step->rows);
#pragma omp simd
            for (int row = 0; row < lanes; row++) term[row] *= weight[row];
            b2c_add(total, &step->owners, 0, term);
        }
    }
}

void b2c_judge_proposals(b2c_chain *chain, const b2c_colour *colour, double *total) {
    int has_nan = 0;
    b2c_full_conditionals(chain, colour, total);
    if (!chain->is_adapted || colour->kind.is_discrete || colour->kind.constraint) return;
    for (int k = 0; k < colour->count; k++) has_nan |= isnan(total[k]);
    if (has_nan) count_illegal(chain, colour);
}

void b2c_conditional_gradients(b2c_chain *chain, const b2c_colour *colour) {
    b2c_clear(chain->state.adjoint, &colour->sums);
    b2c_run_steps(&colour->terms, &chain->state);
    b2c_run_steps(&colour->backward, &chain->state);
}

void b2c_learn_scale(const b2c_chain *chain, double *scale, double move) {
    if (chain->is_adapting && isfinite(move))
        *scale += (chain->is_cautious ? 0.3 : 0.04) * (fmax(2.2 * fabs(move), 1e-100) - *scale);
}

/* A censored cell whose bounds have moved past it starts again just inside them. */
static void move_inside_bounds(b2c_chain *chain, const b2c_colour *colour) {
    double *value = chain->state.value;
    int has_moved = 0;
    for (int k = 0; k < colour->cells.count; k++) {
        const int cell = colour->cells.column->cell[k];
        const double low = chain->state.low[cell], high = chain->state.high[cell];
        if (!(value[cell] < low || value[cell] > high) || !(low <= high)) continue;
        const double depth =
            fmin(b2c_scales_of(chain, colour)[k / colour->kind.size], high - low) * b2c_uniform(&chain->rng);
        if (colour->kind.is_discrete)
            value[cell] = value[cell] < low ? ceil(low) : floor(high);
        else
            value[cell] = value[cell] < low ? low + depth : high - depth;
        has_moved = 1;
    }
    if (has_moved) b2c_refresh(chain, colour);
}

static void update_at_once(b2c_chain *chain, const b2c_colour *colour) {
    const b2c_update *update = b2c_update_of(&colour->kind);
    if (update->needs_a_good_start && chain->is_cautious) update = &b2c_slice_update;
    if (colour->bounds.count) {
        b2c_run_steps(&colour->bounds, &chain->state);
        move_inside_bounds(chain, colour);
    }
    update->draw(chain, colour);
    if (!update->refreshes) b2c_refresh(chain, colour);
}

/* Each site of a crowd costs a pass over all its rows. While the block moves them all, a few at random will do. */
static void update_in_turn(b2c_chain *chain, const b2c_colour *crowd) {
    const int skims = chain->skims_crowds && crowd->kind.is_in_block;
    b2c_column column = {0};
    b2c_colour one = *crowd;
    one.count = 1;
    one.cells = (b2c_rows){1, &column, NULL};
    for (int turn = 0; turn < (skims ? B2C_SKIMMED : crowd->count); turn++) {
        const int k = skims ? (int)(b2c_uniform(&chain->rng) * crowd->count) : turn;
        one.sites = crowd->sites + k;
        column.cell = crowd->cells.column->cell + k;
        update_at_once(chain, &one);
    }
}

void b2c_sweep(b2c_chain *chain, int is_whole) {
    const b2c_model *model = chain->model;
    for (const b2c_colour *colour = model->colours.at; colour != model->colours.at + model->colours.count; colour++)
        if (is_whole || !(colour->kind.is_in_block || colour->kind.is_summed))
            (b2c_takes_turns(&colour->kind) ? update_in_turn : update_at_once)(chain, colour);
    chain->adaptations += chain->is_adapting && !chain->is_cautious;
    b2c_forget_block(chain);
}

/* Random-walk Metropolis. It takes two evaluations however many sites there are, where others wait for the slowest. */
#include "sweep/b2c_sweep.h"

static const double TARGET_ACCEPTANCE = 0.44;

static b2c_fit fit(const b2c_prospect *site) {
    if (site->kind->is_discrete) return B2C_UNFIT;
    return site->can_glide && site->has_many_peers && !site->kind->is_crowd ? B2C_BY_DEFAULT : B2C_IF_ASKED;
}

static const char *name_for(const b2c_kind *kind) {
    return kind->is_on_log_scale ? "Metropolis, log-normal proposals" : "Metropolis, normal proposals";
}

static b2c_effort effort(const b2c_colour *colour) {
    (void)colour;
    return (b2c_effort){2, 25, 0};
}

static void draw(b2c_chain *chain, const b2c_colour *colour) {
    const int count = colour->count, *cells = colour->cells.column->cell, lanes = b2c_lanes(&colour->cells);
    const double *low = chain->state.low, *high = chain->state.high, gain = 1 / sqrt(16 + chain->adaptations);
    double *value = chain->state.value, *scale = b2c_scales_of(chain, colour);
    double *now = b2c_spare(chain, colour, 0), *then = b2c_spare(chain, colour, 1); /* log densities */
    double *before = b2c_spare(chain, colour, 2), *after = b2c_spare(chain, colour, 3);
    double *move = b2c_spare(chain, colour, 4), *chance = b2c_spare(chain, colour, 5);
    b2c_judge_proposals(chain, colour, now);
    b2c_normals(&chain->rng, move, count);
    for (int k = 0; k < count; k++) before[k] = value[cells[k]], move[k] *= scale[k], after[k] = before[k] + move[k];
    if (colour->kind.is_on_log_scale) {
#pragma omp simd
        for (int k = 0; k < lanes; k++) after[k] = before[k] * b2c_exp(move[k]), now[k] -= move[k];
    }
    for (int k = 0; k < count; k++) {
        const int is_inside = after[k] > low[cells[k]] && after[k] < high[cells[k]];
        value[cells[k]] = is_inside ? after[k] : before[k];
        now[k] = is_inside ? now[k] : INFINITY;
    }
    b2c_refresh(chain, colour);
    b2c_judge_proposals(chain, colour, then);
#pragma omp simd
    for (int k = 0; k < lanes; k++) {
        const double log_ratio = ((then[k] < INFINITY) & (then[k] > -INFINITY)) ? then[k] - now[k] : -INFINITY;
        chance[k] = b2c_exp(log_ratio < 0 ? log_ratio : 0);
    }
    b2c_uniforms(&chain->rng, move, count);
    b2c_tally *tally = &chain->tallies[colour - chain->model->colours.at];
    double accepted = 0;
    for (int k = 0; k < count; k++) value[cells[k]] = move[k] < chance[k] ? after[k] : before[k], accepted += chance[k];
    tally->tried += count;
    tally->accepted += accepted;
    for (int k = 0; chain->is_adapting && !colour->sites->scale && k < count; k++)
        scale[k] *= 1 + gain * (chance[k] - TARGET_ACCEPTANCE);
}

const b2c_update b2c_metropolis_update = {
    .wish = "metropolis",
    .name_for = name_for,
    .reason = "many smooth cells move at once, at two evaluations each",
    .refusal = "it is not continuous",
    .takes = B2C_ONE_CELL,
    .fit = fit,
    .uses_log_scale = 1,
    .needs_a_good_start = 1,
    .effort = effort,
    .draw = draw,
};

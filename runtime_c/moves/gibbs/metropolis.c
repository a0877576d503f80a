/* Random-walk Metropolis, tuned to the acceptance rate of Gelman, Roberts and Gilks (1996). It takes two evaluations
 * however many sites there are, where other updates wait for the slowest. */
#include "moves/gibbs/b2c_sweeper.h"

static const double TARGET_ACCEPTANCE = 0.44;

static b2c_applicability applies(const b2c_site_facts *site) {
    if (site->kind->is_discrete) return B2C_NEVER;
    return site->kind->site_class == B2C_SMOOTH_SITE && site->has_many_peers && !site->kind->is_dense ? B2C_BY_DEFAULT
                                                                                                      : B2C_IF_ASKED;
}

static const char *name_for(const b2c_kind *kind) {
    return kind->is_on_log_scale ? "Metropolis, log-normal proposals" : "Metropolis, normal proposals";
}

static b2c_effort effort(const b2c_colour *colour) {
    (void)colour;
    return (b2c_effort){2, 25, 0};
}

static void draw(b2c_sweeper *sweep, const b2c_colour *colour) {
    const int count = colour->count, *cells = colour->cells.column->cell, lanes = b2c_lanes(&colour->cells);
    const double *low = sweep->state->low, *high = sweep->state->high, gain = 1 / sqrt(16 + sweep->adaptations);
    double *value = sweep->state->value, *scale = b2c_scales_of(sweep, colour);
    double *now = b2c_spare(sweep, colour, 0), *then = b2c_spare(sweep, colour, 1); /* log densities */
    double *before = b2c_spare(sweep, colour, 2), *after = b2c_spare(sweep, colour, 3);
    double *move = b2c_spare(sweep, colour, 4), *chance = b2c_spare(sweep, colour, 5);
    b2c_judge_proposals(sweep, colour, now);
    b2c_normals(sweep->rng, move, count);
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
    b2c_refresh(sweep, colour);
    b2c_judge_proposals(sweep, colour, then);
#pragma omp simd
    for (int k = 0; k < lanes; k++) {
        const double log_ratio = ((then[k] < INFINITY) & (then[k] > -INFINITY)) ? then[k] - now[k] : -INFINITY;
        chance[k] = b2c_exp(log_ratio < 0 ? log_ratio : 0);
    }
    b2c_uniforms(sweep->rng, move, count);
    b2c_tally *tally = &sweep->tallies[colour->number];
    double accepted = 0;
    for (int k = 0; k < count; k++) value[cells[k]] = move[k] < chance[k] ? after[k] : before[k], accepted += chance[k];
    tally->attempts += count;
    tally->accepted += accepted;
    for (int k = 0; sweep->phase == B2C_TUNING && !colour->sites->scale && k < count; k++)
        scale[k] *= 1 + gain * (chance[k] - TARGET_ACCEPTANCE);
}

const b2c_update b2c_metropolis_update = {
    .word = "metropolis",
    .name_for = name_for,
    .reason = "it has many peers, and this updates them all in two evaluations",
    .refusal = "it is not continuous",
    .takes = B2C_ONE_CELL,
    .applies = applies,
    .uses_log_scale = 1,
    .stand_in = &b2c_slice_update,
    .effort = effort,
    .draw = draw,
};

/* Adaptive rejection sampling (Gilks 1992): an independent draw from a full conditional that is log-concave. */
#include "moves/gibbs/b2c_sweeper.h"
#include "numerics/b2c_ars.h"

enum { WORTH_AN_ENVELOPE = 50 }; /* terms: with fewer, building it costs more than the evaluations that it saves */

typedef struct {
    b2c_ars envelope;
    double start;
    int is_done;
} search;

static b2c_applicability applies(const b2c_site_facts *site) {
    if (site->shape == B2C_OTHER) return B2C_NEVER;
    return !site->has_many_peers && site->blanket->factors.count >= WORTH_AN_ENVELOPE ? B2C_BY_DEFAULT : B2C_IF_ASKED;
}

static b2c_effort effort(const b2c_colour *colour) {
    (void)colour;
    return (b2c_effort){5, 1100, sizeof(search)};
}

static void draw(b2c_sweeper *sweep, const b2c_colour *colour) {
    const int *cells = colour->cells.column->cell;
    double *value = sweep->state->value, *scale = b2c_scales_of(sweep, colour), *total = b2c_spare(sweep, colour, 0);
    search *sites = b2c_records_of(sweep, colour);
    int has_given_up = 0;
    b2c_judge_proposals(sweep, colour, total);
    for (int k = 0; k < colour->count; k++) {
        const double x = value[cells[k]], low = sweep->state->low[cells[k]], high = sweep->state->high[cells[k]];
        sites[k].start = x;
        sites[k].is_done = 0;
        value[cells[k]] = b2c_ars_begin(&sites[k].envelope, sweep->rng, x, total[k], scale[k] / 2.4, low, high);
    }
    for (int left = colour->count; left;) {
        b2c_refresh(sweep, colour);
        b2c_judge_proposals(sweep, colour, total);
        for (int k = 0; k < colour->count; k++) {
            if (sites[k].is_done) continue;
            const int status = b2c_ars_next(&sites[k].envelope, sweep->rng, total[k], &value[cells[k]]);
            if (status > 0) b2c_learn_scale(sweep, &scale[k], value[cells[k]] - sites[k].start);
            has_given_up |= status < 0;
            sites[k].is_done = status != 0;
            left -= sites[k].is_done;
        }
    }
    if (!has_given_up) return;
    b2c_refresh(sweep, colour);
    b2c_slice_update.draw(sweep, colour);
}

const b2c_update b2c_rejection_update = {
    .word = "ars",
    .name = "adaptive rejection (ARS)",
    .reason = "its full conditional is log-concave",
    .refusal = "it is not provably log-concave",
    .takes = B2C_ONE_CELL,
    .applies = applies,
    .stand_in = &b2c_slice_update,
    .effort = effort,
    .draw = draw,
};

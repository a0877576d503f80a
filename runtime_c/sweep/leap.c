/* Long Metropolis steps, of lengths spread over three orders of magnitude, that carry a cell from one mode to another.
 * Chains start near one another, so without these they could agree on a part of the posterior. */
#include "sweep/b2c_sweep.h"

static const double LOG_LONGEST = 7;               /* times a site's usual step */
static const double WORTH_A_VISIT = 5, VALLEY = 2; /* in log density: below where the cell is, and below both ends */

static int may_have_modes(const b2c_colour *colour) {
    const b2c_kind *kind = &colour->kind;
    return kind->method == B2C_SLICE && !kind->is_discrete && !kind->is_crowd && !colour->bounds.count &&
           colour->count <= B2C_LANES && !colour->sites->is_forced;
}

double b2c_leap_work(const b2c_model *model) {
    double work = 0;
    for (const b2c_colour *colour = model->colours.at; colour != model->colours.at + model->colours.count; colour++)
        if (may_have_modes(colour)) work += 60 + 100 * colour->count + colour->refresh.work + colour->terms.work;
    return work;
}

/* Puts each site this share of its move away from `from`, and gives the log density on the scale of the moves. */
static void look(b2c_chain *chain, const b2c_colour *colour, const double *from, const double *move, double share,
                 double *density) {
    const int *cells = colour->cells.column->cell, is_log = colour->kind.is_on_log_scale;
    double *value = chain->state.value, jacobian[B2C_LANES];
    for (int k = 0; k < colour->count; k++) {
        const double to = is_log ? from[k] * exp(share * move[k]) : from[k] + share * move[k];
        const double low = fmax(chain->state.low[cells[k]], is_log ? B2C_SMALLEST_DRAW : -INFINITY);
        const int is_inside = to > low && to < chain->state.high[cells[k]];
        value[cells[k]] = is_inside ? to : from[k];
        jacobian[k] = !is_inside ? -INFINITY : is_log ? log(to) : 0;
    }
    b2c_refresh(chain, colour);
    b2c_full_conditionals(chain, colour, chain->scratch);
    for (int k = 0; k < colour->count; k++)
        density[k] = chain->scratch[k] < INFINITY ? chain->scratch[k] + jacobian[k] : -INFINITY;
}

/* Returns whether some step has come upon a second mode. It stops looking once the chain is known to have them. */
static int leap(b2c_chain *chain, const b2c_colour *colour, int rounds) {
    const int count = colour->count, *cells = colour->cells.column->cell;
    const double *scale = b2c_scales_of(chain, colour);
    double *value = chain->state.value, from[B2C_LANES] = {0}, to[B2C_LANES], move[B2C_LANES] = {0};
    double here[B2C_LANES], there[B2C_LANES], between[B2C_LANES];
    int has_modes = chain->has_modes;
    for (int k = 0; k < count; k++) from[k] = value[cells[k]];
    look(chain, colour, from, move, 0, here);
    for (int round = 0; round < rounds; round++) {
        int is_promising = 0;
        for (int k = 0; k < count; k++) {
            const double u = 2 * b2c_uniform(&chain->rng) - 1;
            move[k] = copysign(scale[k] * exp(LOG_LONGEST * fabs(u)), u);
        }
        look(chain, colour, from, move, 1, there);
        for (int k = 0; k < count; k++) to[k] = value[cells[k]], is_promising |= there[k] > here[k] - WORTH_A_VISIT;
        if (is_promising && !has_modes) {
            look(chain, colour, from, move, 0.5, between);
            for (int k = 0; k < count; k++)
                has_modes |= there[k] > here[k] - WORTH_A_VISIT && between[k] < fmin(here[k], there[k]) - VALLEY;
        }
        for (int k = 0; k < count; k++)
            if (isfinite(here[k]) && there[k] - here[k] > -b2c_exponential(&chain->rng))
                from[k] = to[k], here[k] = there[k];
    }
    for (int k = 0; k < count; k++) value[cells[k]] = from[k];
    b2c_refresh(chain, colour);
    return has_modes;
}

int b2c_leap(b2c_chain *chain, int rounds) {
    const b2c_model *model = chain->model;
    int has_modes = 0;
    for (const b2c_colour *colour = model->colours.at; colour != model->colours.at + model->colours.count; colour++)
        if (may_have_modes(colour)) has_modes |= leap(chain, colour, rounds);
    return has_modes;
}

/* The sweep, and what it offers to its updates. All the sites of a colour are updated at once, so each evaluation is
 * one pass over their rows. */
#ifndef B2C_SWEEP_H
#define B2C_SWEEP_H

#include "b2c_chain.h"

void b2c_sweep(b2c_chain *chain, int is_whole); /* if not, only the cells that the block neither moves nor sums out */

/* Recompute the logical nodes that the sites reach. */
static inline void b2c_refresh(b2c_chain *chain, const b2c_colour *colour) {
    b2c_run_steps(&colour->refresh, &chain->state);
}

/* The log full conditional of each site, given that the logical nodes are up to date. The second also counts, for the
 * chain's report, proposals that put a parameter out of range. */
void b2c_full_conditionals(b2c_chain *chain, const b2c_colour *colour, double *total);
void b2c_judge_proposals(b2c_chain *chain, const b2c_colour *colour, double *total);

/* The gradient of each full conditional, into the adjoint plane. */
void b2c_conditional_gradients(b2c_chain *chain, const b2c_colour *colour);

/* Room for one draw: B2C_SPARE_VECTORS vectors, and then as much for each site as its effort asks for. */
static inline double *b2c_spare(b2c_chain *chain, const b2c_colour *colour, int number) {
    return chain->scratch + (size_t)number * b2c_spare_length(colour);
}
static inline void *b2c_records_of(b2c_chain *chain, const b2c_colour *colour) {
    return b2c_spare(chain, colour, B2C_SPARE_VECTORS);
}

/* Each site keeps a scale: about 2.4 standard deviations, the best step for Metropolis. Burn-in learns it from moves. */
static inline double *b2c_scales_of(b2c_chain *chain, const b2c_colour *colour) {
    return chain->scale + (colour->sites - chain->model->sites.at);
}
void b2c_learn_scale(const b2c_chain *chain, double *scale, double move);

/* conjugate.c: a draw of one cell whose log full conditional is linear * x + square * x^2. */
double b2c_draw_quadratic(b2c_chain *chain, int cell, double linear, double square, double *scale);

/* leap.c */
double b2c_leap_work(const b2c_model *model); /* of one round */
int b2c_leap(b2c_chain *chain, int rounds);   /* just after a whole sweep; returns whether there are several modes */

#endif

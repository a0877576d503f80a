/* What the sweep offers to its updates. All the sites of a colour are updated at once, so each evaluation is one pass
 * over their rows (Gonzalez, Low, Gretton and Guestrin 2011, the chromatic Gibbs sampler). */
#ifndef B2C_SWEEPER_H
#define B2C_SWEEPER_H

#include "moves/b2c_move.h"

typedef struct {
    int64_t attempts;
    double accepted;
} b2c_tally;

struct b2c_sweeper {
    const b2c_model *model;
    b2c_state *state;
    b2c_rng *rng;
    b2c_phase phase;
    int adaptations; /* sweeps made while tuning */
    double *scale;   /* by site: about 2.4 standard deviations, the best step for Metropolis */
    double *scratch;
    b2c_tally *tallies; /* by colour */
    int64_t *illegal;   /* by statement: proposals that put a parameter out of range */
};

extern const b2c_update b2c_slice_update, b2c_metropolis_update, b2c_dirichlet_update;

/* ---- For the moves that sweep ---- */

b2c_sweeper b2c_new_sweeper(b2c_context *context);

/* Update the sites of these classes at this depth below cuts. Returns the work. */
double b2c_sweep(b2c_sweeper *sweep, b2c_context *context, int classes, int cut_depth);
double b2c_sweep_work(const b2c_model *model, int classes, int cut_depth);

void b2c_archive_sweeper(b2c_sweeper *sweep, b2c_archive *archive);
void b2c_describe_sweeper(const b2c_sweeper *sweep, b2c_findings *findings);

/* ---- For the updates ---- */

/* Recompute the logical nodes in the sites' blankets. */
static inline void b2c_refresh(b2c_sweeper *sweep, const b2c_colour *colour) {
    b2c_run_steps(&colour->refresh, sweep->state);
}

/* The log full conditional of each site, given that the logical nodes are up to date. The second also counts proposals
 * that put a parameter out of range. */
void b2c_full_conditionals(b2c_state *state, const b2c_colour *colour, double *total);
void b2c_judge_proposals(b2c_sweeper *sweep, const b2c_colour *colour, double *total);

/* The gradient of each full conditional, into the adjoint plane. */
void b2c_conditional_gradients(b2c_sweeper *sweep, const b2c_colour *colour);

/* Room for one draw: B2C_SPARE_VECTORS vectors, and then as much for each site as its effort asks for. */
static inline double *b2c_spare(b2c_sweeper *sweep, const b2c_colour *colour, int number) {
    return sweep->scratch + (size_t)number * b2c_spare_length(colour);
}
static inline void *b2c_records_of(b2c_sweeper *sweep, const b2c_colour *colour) {
    return b2c_spare(sweep, colour, B2C_SPARE_VECTORS);
}

static inline double *b2c_scales_of(b2c_sweeper *sweep, const b2c_colour *colour) {
    return sweep->scale + (colour->sites - sweep->model->sites.at);
}
void b2c_learn_scale(const b2c_sweeper *sweep, double *scale, double move);

/* constrained.c: a cell's parameter in its Dirichlet full conditional, after b2c_conditional_gradients; and a draw. */
double b2c_dirichlet_count(const b2c_state *state, int cell);
void b2c_redraw_dirichlet(b2c_state *state, b2c_rng *rng, const int *cells, const double *counts, int size);

/* conjugate.c: a draw of one cell whose log full conditional is linear * x + square * x^2. */
double b2c_draw_quadratic(b2c_sweeper *sweep, int cell, double linear, double square, double *scale);

#endif

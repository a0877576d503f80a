/* All that one chain is: its state and its tuning. sweep/ and block/ move it, and chain/ decides when. */
#ifndef B2C_CHAIN_H
#define B2C_CHAIN_H

#include "monitor/b2c_recorder.h"
#include "plan/b2c_plan.h"

/* The covariance that proposals assume. The shared coordinates have a dense one; each of the others is a linear
 * function of those, plus noise of its own. */
typedef struct {
    int stride;                  /* of the dense matrices, whose rows are padded to whole vectors */
    double *covariance, *factor; /* row k of factor is column k of the Cholesky factor */
    double *coupling;            /* a row for each shared coordinate; NULL if that would cost too much */
    double *spread;              /* by coordinate: the sd of that noise */
    double *mean, *variance;     /* by coordinate, as burn-in saw them */
    double *spare, work;
} b2c_metric;

/* The block at one point. */
typedef struct {
    double *q, *gradient, *push; /* push is the covariance times the gradient */
    double log_density;
} b2c_point;

typedef enum { B2C_SWEEPING, B2C_GLIDING, B2C_JUMPING } b2c_mode;

typedef struct {
    int64_t tried;
    double accepted;
} b2c_tally;

typedef struct {
    b2c_progress progress;
    void *context;
    int64_t period, told; /* the count of iterations at the last call */
} b2c_watcher;

struct b2c_chain {
    const b2c_model *model;
    b2c_arena arena;
    b2c_arena scratch_arena, window_arena; /* emptied by whoever fills them */
    b2c_error_context on_error;
    b2c_watcher watcher;
    b2c_state state;
    b2c_rng rng;
    b2c_recorder recorder; /* it has its own random numbers, since what is monitored must not change the draws */
    uint64_t output_key, reads;
    int number;
    int64_t iterations, burn_in, kept;
    int is_cancelled, is_adapted;
    int starts_found, starts_failed; /* no one way of starting suits all models, so these vary the next attempt */
    double *given;                   /* the user's initial values, by cell; NULL if there are none */

    /* The sweep. */
    int is_adapting, is_cautious; /* far from the posterior, slice sampling stands in for Metropolis and ARS */
    int adaptations, skims_crowds;
    int has_modes; /* burn-in met a full conditional with two, so every iteration also sweeps and leaps */
    double *scale, *scratch;
    b2c_tally *tallies; /* by colour */
    int64_t *illegal;   /* by statement */
    int strayed_trick;  /* 1 + the statement of a trick whose parameter has left its range, or 0 */

    /* The block. */
    b2c_mode mode;
    b2c_metric metric;
    b2c_point here, there;
    int has_position, has_gradient, has_weight; /* which parts of `here` are up to date */
    double *velocity, *natural;
    const double *constrained; /* the coordinates that `natural` was made from */
    double *bend, *bend_centre, *bend_scale, *slope, *offset, *spare[2]; /* by bounded cell */
    double step, duration, tail, log_weight;
    double block_work; /* of an iteration that moves the block */
    int most_steps, sweep_period, glide_period, since_sweep, since_glide;
    int is_forest_stale;     /* the block has moved since the summed cells were drawn */
    double *jumped, *turned; /* for tuning the duration, by shared coordinate and then for all the others */
    b2c_tally glides, jumps, carries;
    int carry_period, since_carry; /* a period of 0 is never */
    int is_stiff;                  /* paths have diverged in some corner, from which only a sweep soon gets out */
    int is_centred;                /* the random effects keep their own scale, since that has mixed better */
    int64_t divergences, leapfrogs;
    double *terms, *weights, *entries, *inside, *messages, *flows, *scales; /* of the summed cells */
    int *drawn_states;

    b2c_text notes, report;
};

/* After its cells have moved by other means. */
static inline void b2c_forget_block(b2c_chain *chain) {
    chain->has_position = chain->has_gradient = chain->has_weight = 0;
}

static inline double b2c_log_density(b2c_chain *chain) { return b2c_sum_terms(&chain->model->density, &chain->state); }

#endif

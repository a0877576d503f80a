/* One chain: its state, its tuning, and the updates that move it. */
#ifndef B2C_CHAIN_H
#define B2C_CHAIN_H

#include "numerics/b2c_ars.h"
#include "numerics/b2c_slice.h"
#include "updates/b2c_plan.h"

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

/* One site while it is slice sampled: the number that moves is value[cell], or its log; partner makes up the total. */
typedef struct {
    int cell, partner, is_on_log_scale, is_done;
    double total, start;
    b2c_slice slice;
} b2c_walker;

typedef struct {
    b2c_progress progress;
    void *context;
    int64_t period, told; /* the count of iterations at the last call */
} b2c_watcher;

struct b2c_chain {
    const b2c_model *model;
    b2c_pool pool;
    b2c_pool scratch_pool, window_pool; /* emptied by whoever fills them */
    b2c_escape escape;
    b2c_watcher watcher;
    b2c_state state;
    b2c_rng rng, output_rng; /* what is monitored must not change the draws */
    int number;
    int64_t iterations, burn_in, kept;
    int is_cancelled, is_adapted;
    int may_pass_bounds; /* in repairs; some models need it and others are lost by it, so each failure switches it */
    int starts_wide; /* cells that bound one another spread over their range, since huddled near 0 they can stay there */
    double *given;   /* the user's initial values, by cell; NULL if there are none */

    /* The sweep. */
    int is_adapting, is_cautious; /* far from the posterior, slice sampling stands in for Metropolis and ARS */
    int adaptations, skims_crowds;
    int has_modes; /* burn-in met a full conditional with two, so every iteration also sweeps and leaps */
    double *scale, *scratch;
    b2c_walker *walkers;
    b2c_ars *envelopes;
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

/* sweep.c and exact.c */
void b2c_sweep(b2c_chain *chain, int is_whole); /* if not, only the cells that the block neither moves nor sums out */
/* The log full conditional of each site, given that the logical nodes are up to date. */
void b2c_full_conditionals(b2c_chain *chain, const b2c_colour *colour, double *total);
void b2c_draw_conjugate(b2c_chain *chain, const b2c_colour *colour);
void b2c_draw_normal(b2c_chain *chain, const b2c_colour *colour);
void b2c_draw_constrained(b2c_chain *chain, const b2c_colour *colour);
static inline double *b2c_scales_of(b2c_chain *chain, const b2c_colour *colour) {
    return chain->scale + (colour->sites - chain->model->sites.at);
}
void b2c_learn_scale(const b2c_chain *chain, double *scale, double move);

/* leap.c */
double b2c_leap_work(const b2c_model *model); /* of one round */
int b2c_leap(b2c_chain *chain, int rounds);   /* just after a whole sweep; returns whether there are several modes */

/* coordinates.c: between the block's coordinates and its cells, or their free coordinates. */
double b2c_constrain(b2c_chain *chain, const double *q, double *x); /* returns the log Jacobian */
void b2c_pull_back(b2c_chain *chain, double *gradient);             /* after b2c_constrain */
void b2c_unconstrain(b2c_chain *chain, double *x);
void b2c_fit_bend(b2c_chain *chain, int bounded_cell, double mean, double sd, double skewness);

/* block.c: these leave the chain's cells at q. */
void b2c_place_block(b2c_chain *chain, const double *q);
double b2c_block_density(b2c_chain *chain, const double *q, double *gradient /* or NULL */);
void b2c_block_gradient(b2c_chain *chain, const double *q, double *gradient);
double b2c_finish_density(b2c_chain *chain); /* just after b2c_block_gradient: the density there */
void b2c_find_pulls(b2c_chain *chain);  /* likewise: the adjoints, less the terms that tie a spatial field together */
int b2c_locate_block(b2c_chain *chain); /* here.q from the cells; returns 0 if they are on a boundary */
static inline void b2c_forget_block(b2c_chain *chain) {
    chain->has_position = chain->has_gradient = chain->has_weight = 0;
}

/* forest.c */
double b2c_sum_forest(b2c_chain *chain);
void b2c_forest_gradient(b2c_chain *chain); /* after b2c_sum_forest */
void b2c_redraw_forest(b2c_chain *chain, b2c_rng *rng);

/* metric.c. The fit takes `count` rows of coordinates and of gradients, and destroys them. */
void b2c_make_metric(b2c_chain *chain);
void b2c_fit_metric(b2c_chain *chain, b2c_pool *scratch, double *q, double *gradient, int count);
void b2c_apply_covariance(b2c_chain *chain, const double *gradient, double *result);
double b2c_draw_from_metric(b2c_chain *chain, double *result);  /* returns the squared length of the normals used */
double b2c_squared_distance(b2c_chain *chain, const double *q); /* from the mean, when all coordinates are shared */

/* glide.c and jump.c: each returns its probability of acceptance. */
double b2c_glide(b2c_chain *chain);
double b2c_jump(b2c_chain *chain);
double b2c_weight_here(b2c_chain *chain);     /* the log of the posterior over the independence proposal */
double b2c_weight_proposed(b2c_chain *chain); /* the same at a fresh proposal, chain->there.q */
void b2c_carry(b2c_chain *chain);             /* carry.c */
void b2c_learn_duration(b2c_chain *chain);

/* chain.c */
void b2c_equip_chain(b2c_chain *chain, const b2c_model *model); /* from all zeros; it must not draw */
void b2c_check_cancelled(b2c_chain *chain);                     /* jumps to chain->escape if it is */
void b2c_iterate(b2c_chain *chain);
void b2c_begin_drawing(b2c_chain *chain);
double b2c_log_density(b2c_chain *chain);

/* start.c and repair.c. Both return -1, or a node that cannot be satisfied. */
int b2c_find_start(b2c_chain *chain, int uses_given, int attempts);
int b2c_repair(b2c_chain *chain, b2c_pool *scratch, int uses_given);
void b2c_draw_tamed(b2c_chain *chain, int node, double *spare);
void b2c_update_bounds(b2c_chain *chain, int node);
double *b2c_read_inits(b2c_chain *chain, const b2c_array *inits, int count, int is_start);

#endif

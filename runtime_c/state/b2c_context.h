/* What every move of a chain is given: the position that it moves, and the means to do so. */
#ifndef B2C_CONTEXT_H
#define B2C_CONTEXT_H

#include "plan/b2c_model.h"
#include "support/b2c_archive.h"

/* The value of every cell. */
typedef struct {
    double *value;
    double *low, *high; /* where each may lie */
    int64_t version;    /* rises with every change, so a cache need only remember the version that it was made at */
    int is_incomplete;  /* the marginalised cells, and the nodes computed from them, await a fresh draw */
} b2c_position;

/* Checkpoints hold these numbers. */
typedef enum {
    B2C_CLASSIFYING = -1, /* a start's discrete cells take the values that suit their data best */
    B2C_FITTING_DATA,     /* a start is pulled towards the data, without the top-level priors */
    B2C_SEARCHING,        /* the chain may be far from the posterior */
    B2C_TUNING,           /* its draws will be fitted, and moves may change their own settings */
    B2C_SAMPLING          /* nothing adapts */
} b2c_phase;

enum { B2C_MOST_MODES = 8 };

/* Separate regions of the posterior that the search for a start found, summed up for each of the model's unknowns. */
typedef struct {
    int count;
    int differ_in_shape; /* those that a chain passes between do, so that no one fit suits them all */
    int are_joined;      /* by some move, as warm-up has found */
    double *mean[B2C_MOST_MODES], *sd[B2C_MOST_MODES]; /* on the unconstrained scale */
} b2c_modes;

typedef struct {
    const b2c_model *model;
    b2c_arena *arena, *scratch; /* for the chain's life; and for one call in warm-up */
    b2c_position position;
    b2c_state workspace;
    b2c_crew crew;
    b2c_rng rng;
    b2c_phase phase;
    int has_given_start;
    b2c_modes modes;
    struct b2c_marginal *marginal; /* NULL if nothing is marginalised */
    struct b2c_target **targets;   /* one for each of the model's */
} b2c_context;

/* Allocate the position, with the data in place, and one workspace on it. */
void b2c_init_context(b2c_context *context, const b2c_model *model, b2c_arena *arena, b2c_arena *scratch);

/* All that a kernel writes to besides the position, so that each thread could have its own. */
b2c_state b2c_new_workspace(const b2c_model *model, const b2c_position *position, b2c_rng *rng, b2c_arena *arena);

/* Recompute every logical node, after unknowns have been set directly. */
void b2c_refresh_all(b2c_context *context);

/* The model's unknowns, to and from a vector. The position must be complete to be saved. */
void b2c_save_unknowns(const b2c_context *context, double *values);
void b2c_restore_unknowns(b2c_context *context, const double *values);

int b2c_place_among_unknowns(const b2c_model *model, int cell);

/* The joint log density of a complete position, less constants. */
static inline double b2c_log_joint(b2c_context *context) {
    return b2c_sum_terms(&context->model->log_kernel[0], &context->workspace) +
           b2c_sum_terms(&context->model->log_kernel[1], &context->workspace);
}

/* A continuous cell's unconstrained scale: itself, the log of its distance from its one fixed bound, or the logit of
 * its place between two. A discrete cell is left as it is. */
double b2c_to_unconstrained(const b2c_graph *graph, int cell, double x);
double b2c_from_unconstrained(const b2c_graph *graph, int cell, double u);
double b2c_unconstrained_slope(const b2c_graph *graph, int cell, double x); /* the size of dx/du */

/* The mode that is nearest to these values of the unknowns. `u` receives them on the unconstrained scale. */
int b2c_nearest_mode(const b2c_context *context, const double *values, double *u);

void b2c_archive_modes(b2c_context *context, b2c_archive *archive);

/* Whether a cell is as near to 0, or to an upper bound, as the sampler lets it be. It then stands for all beyond. */
static inline int b2c_is_saturated(double x, double high) { return (x > 0 && x < 1e-199) || x > high * (1 - 1e-15); }

#endif

/* Where a chain starts. */
#ifndef B2C_INIT_H
#define B2C_INIT_H

#include "adapt/b2c_constants.h"
#include "schedule/b2c_schedule.h"

typedef struct {
    b2c_context *context;
    int number;     /* of the chain */
    double *given;  /* the user's initial values, by cell; NULL if there are none */
    int attempts;   /* no one style of start suits all models, so each attempt takes the next */
    b2c_text notes; /* for the user, a line each */
} b2c_starter;

/* given.c: the user's values, checked and laid out by cell, with NaN for the rest. */
double *b2c_read_inits(b2c_starter *starter, const b2c_array *inits, int count, int is_start);

/* prior.c and repair.c: make the position legal. Both return -1, or a node that cannot be satisfied. */
int b2c_find_start(b2c_starter *starter, int uses_given, int attempts);
int b2c_repair(b2c_starter *starter, int uses_given);

void b2c_draw_initial(b2c_starter *starter, int node, double *spare); /* room for B2C_PRIOR_DRAWS of its cells */
void b2c_update_bounds(b2c_context *context, int node);

/* ascent.c: from the position, by sweeps and then by gradients. */
void b2c_plan_ascent(b2c_planner *planner);
void b2c_climb_likelihood(b2c_schedule *schedule);

/* classification.c: from the position, in a model that has latent classes. */
int b2c_has_classes(const b2c_model *model);
void b2c_classify(b2c_schedule *schedule);

void b2c_warp_ordered_cells(b2c_context *context); /* warp.c */

void b2c_gather_stragglers(b2c_context *context, b2c_arena *arena); /* stragglers.c, before any target is fitted */

/* refusal.c */
B2C_NORETURN void b2c_refuse_start(b2c_context *context, int node);

/* halving.c: from the position and from other starts, go on from the one whose mode has most mass. */
void b2c_choose_start(b2c_starter *starter, b2c_schedule *schedule, b2c_arena *arena);

/* The user's, if there is one, and two more; and for a small model the priors' centre. */
static inline int b2c_fewest_starts(const b2c_starter *starter) {
    return 2 + (starter->given != NULL) + (starter->context->model->unknowns.count < B2C_SMALL_MODEL);
}

/* one_mode.c: in place of that, if it is sooner. Returns whether the chain is at the mode of its first target. */
int b2c_start_at_mode(b2c_starter *starter, b2c_schedule *schedule, b2c_arena *arena);

#endif

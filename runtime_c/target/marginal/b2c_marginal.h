/* Marginalisation: the log of the sum, or integral, of the density over some of the unknowns; its gradient; and a draw
 * of those unknowns given the rest. */
#ifndef B2C_MARGINAL_H
#define B2C_MARGINAL_H

#include "state/b2c_context.h"
#include "target/marginal/b2c_gate.h"

/* One input of each gate of a layer: a constant, plus several of the circuit's values. */
typedef struct {
    const double *constant; /* NULL if all are 0, and there are addends */
    int addend_count;
    const b2c_rows *addends;
} b2c_sums;

/* Up to B2C_CHUNK gates of one type and shape, which read only terms and earlier layers. */
typedef struct {
    const b2c_gate_type *type;
    int count, input_count, parameter_count;
    int first_value;    /* of its outputs */
    size_t first_input; /* and of its inputs and partials */
    const b2c_sums *inputs;
    const double *parameters;
    int height; /* layers of one height read none of one another */
} b2c_layer;

/* Layers in succession that threads share, on the way up and on the way down; or, with no division, that they do not. */
typedef struct {
    int first, end;
    const b2c_division *up, *down;
} b2c_tier;

/* The way down the circuit that a draw takes, which is also the set of states that it sums over. */
typedef struct {
    double value; /* of the cell; for a closed form, the least */
    int next;     /* the fork for the next cell, or B2C_NO_FORK if that has a root */
    int side;     /* for a total: the fork for its first term, which is taken before the next; or B2C_NO_FORK */
} b2c_branch;

typedef struct {
    int layer, lane; /* of its gate; no layer if it has one branch, and nothing to draw */
    int first_branch, branch_count;
} b2c_fork;

typedef struct {
    int cell, root;
    double limit; /* a count is summed only so far; INFINITY if there is no more */
} b2c_marginal_cell;

enum { B2C_NO_FORK = -1 };

typedef struct b2c_marginal_plan {
    B2C_LIST(b2c_marginal_cell) cells;
    B2C_LIST(b2c_fork) forks;
    B2C_LIST(b2c_branch) branches;
    B2C_LIST(b2c_layer) layers;
    B2C_LIST(b2c_tier) tiers;
    int value_count;         /* a zero, then the terms, then the gates' outputs */
    size_t input_count;      /* over all layers */
    double *root_weight;     /* by value: how many times it counts in the total */
    unsigned char *is_taken; /* by node: the circuit stands in for it */
    unsigned char *is_drawn; /* and a draw sets its value */
    b2c_ints copied_cells;   /* logical nodes that depend on a marginalised cell have a copy for each of its values */
    b2c_steps forward, backward;                         /* of those copies */
    b2c_steps terms, term_gradients;                     /* a step's first_row is its place among the values */
    b2c_steps pinned, pinned_gradients, pinned_deferred; /* rows whose cells can have only one value */
    b2c_steps refresh;                                   /* the logical nodes themselves, after a draw */
    b2c_steps tail_draws; /* of cells that are integrated out by their cdfs, whose terms are among the pinned */
    int cell_count, has_limits;
    double work, gradient_work, draw_work;
} b2c_marginal_plan;

/* Choose what to marginalise, and mark those sites. Sets the model's `marginal` unless there is nothing. */
void b2c_plan_marginal(b2c_planner *planner);
void b2c_plan_tiers(b2c_builder *builder, b2c_marginal_plan *plan); /* tiers.c */

typedef struct b2c_marginal {
    const b2c_marginal_plan *plan;
    double *value, *flow, *input, *partial;
    double *layer_work; /* at its last evaluation, or -1 if its result was out of reach */
    int64_t version;    /* of the position at which it was last evaluated, or 0 */
    double work;        /* of that evaluation */
} b2c_marginal;

b2c_marginal *b2c_new_marginal(const b2c_marginal_plan *plan, b2c_arena *arena);

/* The circuit's value, without the pinned rows. NaN if it is out of reach. */
double b2c_marginalise(b2c_marginal *marginal, b2c_state *state, int wants_gradient);

/* Then add its gradient to the adjoints, with that of the pinned rows, whose density goes into the state's total. */
void b2c_marginal_gradient(b2c_marginal *marginal, b2c_state *state);

#define B2C_SAFE_SHARE_OF_LIMIT 0.8 /* a count that goes further suggests that there is mass beyond */

/* Whether the marginalised cells are among the states that the circuit sums over, with this share of the way to any
 * limit. If they are not, a move that marginalises them must leave the position alone. */
int b2c_is_summed_over(const b2c_context *context, double share);

/* Draw the marginalised cells given the rest, if they await that. The position stays incomplete. */
void b2c_draw_marginalised(b2c_context *context, b2c_rng *rng);

/* The same from the chain's own stream, for good. */
static inline void b2c_complete(b2c_context *context) {
    b2c_draw_marginalised(context, &context->rng);
    context->position.is_incomplete = 0;
}

/* The log density less constants, with the marginalised cells taken out where they can be. */
double b2c_log_marginal(b2c_context *context);

#endif

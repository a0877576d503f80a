/* Which nodes are observations, and the log likelihood of each given its parents. */
#ifndef B2C_LIKELIHOOD_H
#define B2C_LIKELIHOOD_H

#include "monitor/b2c_forward.h"

typedef enum {
    B2C_NO_TERM,
    B2C_DENSITY_TERM,
    B2C_CENSORED_TERM,     /* the probability of the bounds of I() or C() */
    B2C_INTERVAL_TERM,     /* that of the interval to which dinterval, dround or an observed step confines a node */
    B2C_MARGINAL_TERM,     /* the density of the observed cells of a vector */
    B2C_UNAVAILABLE_TERM,  /* an observation whose likelihood has no formula: NaN */
    B2C_BOUNDED_PRIOR_TERM /* no observation: the density of a top-level unknown, normalised within its I() */
} b2c_term_kind;

typedef struct {
    b2c_term_kind kind;
    int node; /* whose distribution gives the term */
} b2c_likelihood_term;

/* By node: its term as an observation. A censored node's term is listed under the node itself if other cells of its
 * variable are observed, and otherwise under the first node that censors it. */
b2c_likelihood_term *b2c_find_observations(const b2c_graph *graph, b2c_arena *arena);

/* A Wishart's cycle is only through its own determinant, and does not count. */
static inline int b2c_is_on_true_cycle(const b2c_graph *graph, int node) {
    return graph->role[node] & B2C_IS_ON_CYCLE &&
           b2c_statement_of(graph, node)->distribution->constraint != B2C_SYMMETRIC;
}

/* Whether a node reads, through a reference with one of these flags, a cell that can change. */
int b2c_has_unknown_parent(const b2c_graph *graph, int node, int flags);

/* The observed nodes that censor a node, with repeats. Returns whether the sampler reads the node in any other way. */
int b2c_find_censors(const b2c_graph *graph, int node, b2c_arena *arena, b2c_ints *censors);

/* Terms with consecutive places in the result: a chunk of plain densities, or else one term of another kind. */
typedef struct {
    b2c_likelihood_term term;
    int place;
    const b2c_rows *rows;
    b2c_ints censors;
} b2c_term_step;

typedef B2C_LIST(b2c_term_step) b2c_term_steps;

/* Term k goes to place k, unless it is B2C_NO_TERM. Tells the planner what the terms read. */
b2c_term_steps b2c_plan_terms(b2c_forward_planner *planner, const b2c_likelihood_term *terms, int count);

/* Returns how many log likelihoods it leaves in state->term. */
int b2c_run_term_step(const b2c_term_step *step, b2c_recorder *recorder, b2c_state *state);

#endif

/* Computing, or drawing from their priors, the nodes that a result needs and that a state does not hold. */
#ifndef B2C_FORWARD_H
#define B2C_FORWARD_H

#include "exec/b2c_steps.h"
#include "monitor/b2c_recorder.h"

/* Steps that draw from one stream of random numbers, or from none if it is 0. */
typedef struct {
    int stream;
    b2c_steps steps;
} b2c_segment;

typedef B2C_LIST(b2c_segment) b2c_forward;

typedef struct {
    b2c_builder builder;
    unsigned char *is_held;  /* by node: the state has its value */
    unsigned char *was_seen; /* by node */
    b2c_ints pending, nodes;
    b2c_ints inputs; /* the cells of held nodes that are read, with repeats */
} b2c_forward_planner;

/* No node is held until the caller says so. */
b2c_forward_planner *b2c_new_forward_planner(const b2c_graph *graph, b2c_arena *arena, b2c_arena *scratch);

void b2c_want_cell(b2c_forward_planner *planner, int cell);

/* The node's parents: those that its density or value reads or, for any other kernel, all. */
void b2c_want_parents(b2c_forward_planner *planner, int node, int for_any_kernel);

/* Plan for all that is wanted. Afterwards `nodes` has what is computed or drawn. */
b2c_forward b2c_plan_forward(b2c_forward_planner *planner);

void b2c_run_forward(const b2c_forward *forward, b2c_recorder *recorder, b2c_state *state, uint64_t key);

#endif

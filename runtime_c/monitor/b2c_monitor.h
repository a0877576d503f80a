/* The nodes to record. Barren ones are computed only for this, and only if they are wanted. */
#ifndef B2C_MONITOR_H
#define B2C_MONITOR_H

#include "monitor/b2c_likelihood.h"

/* A cell, and its place in the row. */
typedef struct {
    int cell, place;
} b2c_source;

typedef B2C_LIST(b2c_source) b2c_sources;

/* Fresh draws of all the rows of one statement, of which these cells are recorded. They are in order of node. */
typedef struct {
    int statement;
    b2c_sources sources;
} b2c_replicates;

struct b2c_monitor {
    b2c_arena arena, scratch;
    b2c_error_context on_error;
    B2C_LIST(b2c_node) nodes;
    b2c_forward forward;
    b2c_sources values[2]; /* by space */
    B2C_LIST(b2c_replicates) replicates;
    b2c_term_steps shares;      /* of the deviance */
    int deviance_place;         /* or -1 */
    b2c_steps densities;        /* the deviance's plain terms, with identical rows merged */
    b2c_term_steps other_terms; /* and the rest of them */
    int reads_marginalised;
};

/* Fill a zeroed monitor, whose arenas the planner uses, with the nodes of these names. */
void b2c_plan_monitor(b2c_monitor *monitor, b2c_forward_planner *planner, const char *const *names, int count);

#endif

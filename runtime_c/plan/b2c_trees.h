/* Plan the summing out of finite discrete cells.
 *
 * A row may read two such cells, and the cells and rows must form a forest: lone labels and first-order chains do.
 * Each row is laid out once for each value of its cells. Terms that cannot change are evaluated here, and the values
 * that they rule out are dropped, so a sighting pins its state and cuts the chain. */

#ifndef B2C_TREES_H
#define B2C_TREES_H

#include "plan/b2c_plan.h"

typedef struct {
    b2c_site *site;
    int cell, low, states, first_row, row_count;
    int parent, place; /* in the forest; place is -1 until it is visited */
    uint64_t possible;
} member;

typedef struct {
    int node, member[2], first; /* first of its configurations; a second member of -1 has one state */
} row;

typedef struct {
    b2c_planner *planner;
    const b2c_graph *graph;
    b2c_arena *scratch;
    B2C_LIST(member) members;
    B2C_LIST(row) rows;
    b2c_ints rows_of, order; /* each member's rows; members, parents first */
    b2c_doubles fixed;       /* by configuration: the term, or NaN if it can change */
    int *term;               /* by configuration */
} planning;

static inline int states_of(const planning *plan, int m) { return m < 0 ? 1 : plan->members.at[m].states; }
static inline uint64_t possible_for(const planning *plan, int m) { return m < 0 ? 1 : plan->members.at[m].possible; }
static inline int is_open(const planning *plan, int m) {
    return (possible_for(plan, m) & (possible_for(plan, m) - 1)) != 0;
}
static inline int other_member(const row *r, int m) { return r->member[r->member[0] == m]; }
static inline int configuration(const planning *plan, const row *r, int a, int b) {
    return r->first + a * states_of(plan, r->member[1]) + b;
}

static inline int is_possible(const planning *plan, const row *r, int a, int b) {
    return (possible_for(plan, r->member[0]) >> a & possible_for(plan, r->member[1]) >> b & 1) != 0;
}

/* Fills in the members, their rows and their order. Returns 0 if there is nothing that can be summed. */
int b2c_find_trees(planning *plan, int *row_of_node);

#endif

/* States placed by their own observations, as a filter would place them.
 *
 * A fitted pseudo-likelihood is right for one size of the observations' errors only, and leaves a funnel where that size
 * is unknown. Here the part that comes from a state's own observations is found afresh at each point, from their terms
 * at three values of the state; only the rest is fitted (Kleppe 2019). Where the state is a logical node, such as a
 * running product, that pseudo-likelihood is carried back to the innovation that drives it, step by step. */
#ifndef B2C_FILTER_H
#define B2C_FILTER_H

#include "target/b2c_target.h"

typedef struct {
    int cell, state; /* the coordinate, and the cell that is observed: the same, or a logical node that it drives */
} b2c_filtered;

/* Logical nodes and placements that follow from the filtered cells. Then some innovations, none of which waits for
 * another, with their states. */
typedef struct {
    b2c_steps forward, backward;
    int first, end; /* among the filtered cells */
    b2c_steps placements, placed_gradients, states, state_gradients;
} b2c_wave;

/* Anchors come first: they have no placement of their own, as the first state of a series has none. Then come the other
 * cells that are states themselves, and then the innovations. */
typedef struct b2c_filter_plan {
    B2C_LIST(b2c_filtered) cells;
    int anchor_count, first_innovation;
    int *place_of; /* by cell, in `cells` */
    B2C_LIST(b2c_wave) waves;
    b2c_steps terms, gradients; /* of the observations; each is owned by its state */
    double forward_work, backward_work;
} b2c_filter_plan;

/* `role_of` is by node, and is changed for the filtered cells. `early` receives the computed nodes that no wave takes. Returns
 * NULL if nothing would be gained. */
const b2c_filter_plan *b2c_plan_filter(b2c_planner *planner, const b2c_ints *coordinates, unsigned char *role_of,
                                       b2c_ints *computed, b2c_ints *early);

typedef struct b2c_filter b2c_filter;
b2c_filter *b2c_new_filter(const b2c_filter_plan *plan, b2c_target *target);
void b2c_archive_filter(b2c_filter *filter, b2c_archive *archive);

/* After the target's forward steps, before its backward ones, and before it standardises. */
void b2c_filter_forward(b2c_filter *filter);
void b2c_filter_backward(b2c_filter *filter);
void b2c_filter_present_cells(b2c_filter *filter);

/* Add each anchor's log Jacobian to the total of its group. */
void b2c_itemise_anchors(const b2c_filter *filter, const int *group_of, double *totals);

/* Choose where the terms are looked at. Then the rest of a cell's pseudo-likelihood can be fitted, to the gradient that
 * its own observations do not account for. */
void b2c_centre_filter(b2c_filter *filter, const b2c_window *window);
void b2c_find_unfiltered_gradient(const b2c_filter *filter, int cell, double *u, double *gradient);
void b2c_keep_unfiltered(b2c_filter *filter, int cell, double precision, double shift);

#endif

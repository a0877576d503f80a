/* What finding the sites (sites.c) asks of the choice of their updates (choice.c) and of the user (overrides.c). */
#ifndef B2C_SITES_H
#define B2C_SITES_H

#include "plan/b2c_model.h"

/* The user's choice for one variable: all zeros if there is none. */
typedef struct {
    const b2c_update *update; /* the first that the user's word names */
    int names_a_move;         /* the word is that of a move on the smooth sites */
    double scale;
} b2c_override;

b2c_override *b2c_read_overrides(b2c_planner *planner, const char *options); /* by variable */
B2C_NORETURN void b2c_refuse_override(const b2c_graph *graph, int node, const char *reason);

/* These go by the planner's last blanket. The second returns 0 if the cells are better updated one at a time. */
void b2c_choose_for_cell(b2c_planner *planner, b2c_site *site, int cell, b2c_override asked, int has_many_peers);
int b2c_choose_for_vector(b2c_planner *planner, b2c_site *site, int first_cell, b2c_override asked);

/* Whether a category is in effect a discrete uniform count, again by the last blanket. If so, it narrows its bounds. */
int b2c_take_as_count(b2c_planner *planner, int cell);

#endif

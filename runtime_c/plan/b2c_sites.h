/* What finding the sites (sites.c) asks of the choice of their draws (methods.c) and of the user's wishes (wishes.c). */
#ifndef B2C_SITES_H
#define B2C_SITES_H

#include "plan/b2c_plan.h"

/* All zeros if the user has none. */
typedef struct {
    const b2c_update *update; /* the first that the user's word names */
    int is_gradient;
    double scale;
} b2c_wish;

b2c_wish *b2c_read_wishes(b2c_planner *planner, const char *options); /* by variable */
B2C_NORETURN void b2c_refuse_wish(const b2c_graph *graph, int node, const char *reason);

/* Both go by the planner's last reach. The second returns 0 if the cells are better updated one at a time. */
void b2c_choose_for_cell(b2c_planner *planner, b2c_site *site, int cell, b2c_wish asked, int has_many_peers);
int b2c_choose_for_vector(b2c_planner *planner, b2c_site *site, int first_cell, b2c_wish asked);

#endif

/* Giving variables their data and their addresses. */
#ifndef B2C_STORAGE_H
#define B2C_STORAGE_H

#include "bind/b2c_graph.h"

void b2c_open_spaces(b2c_graph *graph);
void b2c_match_data(b2c_graph *graph, const b2c_array *data, int count);

/* Fix a variable's shape, from its declaration, its data or its definitions, and make room for its cells. */
void b2c_place_variable(b2c_graph *graph, int variable);

/* The first place in the model that names a variable. */
const b2c_place *b2c_first_use(const b2c_graph *graph, int variable);

#endif

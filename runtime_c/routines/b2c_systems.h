/* What the routines that are passed a system share. */
#ifndef B2C_SYSTEMS_H
#define B2C_SYSTEMS_H

#include "routines/b2c_views.h"

/* The number of slopes in a row of a Jacobian: by the variables, the time and the random parameters. */
static inline int slope_count(const b2c_system *system) { return system->size + 1 + system->random_count; }

/* Fill the parameters' slots. One that is a vector has a cell for each block. */
static inline void load_parameters(const b2c_system *system, const b2c_view *parameters, int block, double *in) {
    for (int k = 0; k < system->parameter_count; k++) in[system->size + 1 + k] = element(&parameters[k], block);
}

#endif

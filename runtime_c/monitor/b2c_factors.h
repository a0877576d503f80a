/* The part of a b2c_factors that only the runtime sees. */
#ifndef B2C_FACTORS_H
#define B2C_FACTORS_H

#include "monitor/b2c_likelihood.h"

typedef struct {
    b2c_factors listed; /* first, so that a pointer to it is a pointer to the whole */
    const b2c_graph *graph;
    B2C_LIST(b2c_likelihood_term) terms; /* by factor */
    b2c_arena arena, scratch;
    b2c_error_context on_error;
} b2c_factor_graph;

#endif

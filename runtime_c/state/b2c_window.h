/* A stretch of warm-up, kept so that targets and moves can be fitted to it. */
#ifndef B2C_WINDOW_H
#define B2C_WINDOW_H

#include "state/b2c_context.h"

enum { B2C_FEWEST_STATES = 6 }; /* that anything is fitted from */

typedef struct {
    int length;      /* in iterations */
    int stored;      /* states, evenly spaced */
    int width;       /* of a state: the number of unknowns */
    double *states;  /* each for b2c_restore_unknowns */
    double *traces;  /* at every iteration: each watched cell on its unconstrained scale, then the labels' surprise */
    double work;     /* of an iteration, on average */
    int has_mixed;   /* if it is known to have */
    int is_climbing; /* the log density was still rising */
} b2c_window;

static inline int b2c_trace_count(const b2c_model *model) { return model->watched.count + 1; }

static inline double *b2c_state_at(const b2c_window *window, int n) {
    return window->states + (size_t)n * (size_t)window->width;
}

#endif

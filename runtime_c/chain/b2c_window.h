/* A stretch of burn-in, kept so that the block can be fitted to it and its mixing judged. */
#ifndef B2C_WINDOW_H
#define B2C_WINDOW_H

#include "chain/b2c_life.h"

enum { B2C_FEWEST_STATES = 6 }; /* that anything is fitted from */

typedef struct {
    int length, thinning, stored;
    double *states; /* every unknown, at every thinning-th iteration */
    double *traces; /* each watched cell at every iteration */
} b2c_window;

void b2c_open_window(b2c_window *window, b2c_chain *chain, int length);
void b2c_record(b2c_window *window, b2c_chain *chain, int iteration);

static inline double *b2c_state_at(const b2c_window *window, const b2c_chain *chain, int n) {
    return window->states + (size_t)n * (size_t)chain->model->unknowns.count;
}

void b2c_fit_block(const b2c_window *window, b2c_chain *chain); /* fitting.c */

/* A watched cell's spread as the first trial found it, against which later trials are judged too. */
typedef struct {
    double centre, scale, variance[2];
} b2c_yardstick;

/* Iterations for one effective draw of the worst watched cell. */
double b2c_worst_autocorrelation_time(const b2c_window *window, b2c_chain *chain, b2c_yardstick *yardsticks);

/* The same for the independence sampler, foreseen from a window of another's draws. */
double b2c_jumping_time(const b2c_window *window, b2c_chain *chain);

void b2c_save_unknowns(const b2c_chain *chain, double *values);
void b2c_restore_unknowns(b2c_chain *chain, const double *values);

#endif

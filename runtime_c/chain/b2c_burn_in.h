/* Burn-in: find the posterior, tune each way of moving, and keep the one that gives most effective draws for its work.
 * Every choice counts work and never time, so that a seed fixes the draws. */
#ifndef B2C_BURN_IN_H
#define B2C_BURN_IN_H

#include "chain/b2c_window.h"

enum { B2C_MILLISECOND = 3000000 }; /* of work, roughly */

typedef struct {
    b2c_chain *chain;
    const b2c_model *model;
    int64_t left; /* iterations */
    b2c_window window;
    b2c_yardstick *yardsticks;
    double time; /* iterations for an effective draw, in the last trial */
    int holds_duration;
} b2c_burning;

/* Run, recording draws in the window. Returns whether the log density was still rising. */
int b2c_run_window(b2c_burning *burn, int iterations, int tunes_step); /* burn_in.c */

void b2c_choose_start(b2c_chain *chain); /* candidates.c */

/* tuning.c: whether exact draws already mix so well that no block could beat them; and, if not, the best way to move. */
int b2c_sweeps_well(b2c_burning *burn);
void b2c_choose_mode(b2c_burning *burn);

#endif

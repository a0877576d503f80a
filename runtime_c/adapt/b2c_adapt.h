/* Warm-up. Its principles:
 *
 * 1. Tune in windows that double, each fitted to the one before.
 * 2. Always give the next window to the move that could yet be the cheapest, and stop when none could beat the best.
 * 3. Mix the moves so as to help the worst cell most for the work (Pasarica and Gelman 2010; Turek et al. 2017).
 * 4. Give each a floor, and then freeze everything.
 * 5. Lend the best chain's tuning to the others. */
#ifndef B2C_ADAPT_H
#define B2C_ADAPT_H

#include "adapt/b2c_constants.h"
#include "schedule/b2c_schedule.h"

void b2c_choose_watched(b2c_planner *planner); /* mixing.c */

enum { B2C_LAGS = 12 }; /* 1, 2, 4, ... */

/* How one feature of a watched cell, its value or its distance from its mean, moved in a window. */
typedef struct {
    double mean, variance;
    double jump[B2C_LAGS]; /* half the mean squared change over each lag */
} b2c_variogram;

/* What is known of a move that competes for work. */
typedef struct {
    b2c_scheduled *scheduled;
    int windows, length; /* of the last */
    double work;         /* of an iteration */
    double cost;         /* of an effective draw of the worst feature; until it is finished, the least that may be */
    double time;         /* of autocorrelation, of the worst feature in the last window */
    int is_finished, fits_target, is_stiff, has_mixed;
    b2c_variogram *features;
} b2c_trial;

static inline int b2c_is_insisted_on(const b2c_model *model, const b2c_trial *trial) {
    return model->insisted_move && trial->scheduled->move->type->word == model->insisted_move;
}

/* mixing.c: fill in the trial's features, and return its autocorrelation time for the worst. */
double b2c_measure_mixing(b2c_trial *trial, const b2c_window *window, int traces);
double b2c_autocorrelation_time(const b2c_variogram *feature, double variance, int length);

/* A window that is short for its autocorrelation time understates that. */
static inline double b2c_cautious_cost(const b2c_trial *trial, double time) {
    const b2c_target_plan *target = trial->scheduled->move->target;
    const int fits_tails = trial->fits_target && (target->non_centred.count || !target->number);
    const double hidden = fits_tails ? 1 : B2C_HIDDEN_TAILS;
    return trial->work * (1 + hidden * (time - 1)) * (1 + B2C_TRIAL_TIMES * time / trial->length);
}

/* pool.c. A window that has not mixed shows only a corner of the posterior, so targets are then fitted to states from
 * the earlier windows too, whichever moves made them. */
typedef struct {
    b2c_window kept;
    double work; /* of the windows that they are from */
} b2c_pool;
void b2c_add_to_pool(b2c_pool *pool, const b2c_window *window, int replaces, b2c_arena *arena);

/* frequencies.c: of the competing moves, from their trials; and of the auxiliary ones, from their shares. */
void b2c_mix_moves(b2c_schedule *schedule, b2c_trial *trials, int count);
void b2c_set_auxiliary_frequencies(b2c_schedule *schedule, const double *shares, double main_work);

#endif

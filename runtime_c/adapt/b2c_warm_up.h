/* Warm-up, a stage at a time. Between stages it can be saved with its chain. */
#ifndef B2C_WARM_UP_H
#define B2C_WARM_UP_H

#include "adapt/b2c_adapt.h"

typedef enum { B2C_NOT_BEGUN, B2C_STARTED, B2C_STARTED_AT_MODE, B2C_IN_TRIALS, B2C_WARM } b2c_stage;

typedef struct {
    b2c_schedule *schedule;
    b2c_context *context;
    b2c_arena *arena, *window_arena; /* the caller empties both when it is over */
    b2c_stage stage;
    int64_t left;  /* iterations */
    double spent;  /* work */
    int has_mixed; /* whether some move has mixed well enough to be judged */
    int fitted;    /* how many moves have fitted a target */
    int was_climbing;
    b2c_window window;
    b2c_pool pool;
    b2c_trial *trials;
    int trial_count;
    double *shares;  /* by move, for the auxiliary ones */
    double *present; /* the position, while a window's states are visited */
} b2c_warm_up;

/* It is to run at most so many iterations or, if that is negative, as many as it takes. */
b2c_warm_up b2c_new_warm_up(b2c_schedule *schedule, int64_t iterations, b2c_arena *arena, b2c_arena *window_arena);

/* From a stage before B2C_WARM: settle, or run one window, or mix the moves. */
void b2c_continue_warm_up(b2c_warm_up *w);

void b2c_archive_warm_up(b2c_warm_up *w, b2c_archive *archive); /* saving.c */

#endif

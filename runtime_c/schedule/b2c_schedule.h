/* A chain's list of moves, and how often each is made. */
#ifndef B2C_SCHEDULE_H
#define B2C_SCHEDULE_H

#include "moves/b2c_move.h"

/* A move in one chain. */
typedef struct {
    const b2c_move *move;
    void *state;
    double frequency; /* steps for each iteration, at most 1 */
    double credit;    /* it steps whenever that has added up to 1 */
    int64_t calls;
    b2c_move_info info;
    char reason[96]; /* why warm-up gave it up, if it did */
} b2c_scheduled;

typedef struct {
    b2c_progress progress;
    void *context;
    int64_t period, told; /* the count of iterations at the last call */
} b2c_watcher;

typedef struct {
    b2c_context *context;
    b2c_scheduled *moves; /* one for each of the model's */
    int count, baseline, last_with_target;
    int64_t iterations, last_divergent; /* the second is an iteration's number, from 1 */
    double work;                        /* of an iteration, as warm-up foresees it */
    int is_cancelled;
    b2c_watcher watcher;
} b2c_schedule;

/* Call each type's `propose`, and list those that decline in the model's plan. */
void b2c_plan_moves(b2c_planner *planner);

/* Create the targets and the moves. At first only the baseline runs, with those that always do. */
void b2c_init_schedule(b2c_schedule *schedule, b2c_context *context);
void b2c_archive_schedule(b2c_schedule *schedule, b2c_archive *archive);
void b2c_archive_competing_moves(b2c_schedule *schedule, b2c_archive *archive); /* with their companions and targets */
int b2c_has_auxiliary_move(const b2c_schedule *schedule);                       /* in use */

/* Make the moves that are due, and return their work. Both unwind if the chain has been cancelled. */
double b2c_make_moves(b2c_schedule *schedule); /* which counts as no iteration */
double b2c_iterate(b2c_schedule *schedule);

/* Fit a move's target to a window, and then whatever else the move fits. It leaves the position at one of the states. */
void b2c_fit_move(const b2c_scheduled *each, b2c_context *context, const b2c_window *window);

/* Run so many iterations, and keep them in a window, in this arena. A long one ends early at this much work. */
b2c_window b2c_run_window(b2c_schedule *schedule, int length, double most_work, b2c_arena *arena);

int b2c_room_for_states(int width); /* the most that a window keeps */

/* The count of iterations and the request to stop are the only things that another thread touches. */
#ifdef __GNUC__
#define B2C_LOAD(x) __atomic_load_n(&(x), __ATOMIC_RELAXED)
#define B2C_STORE(x, value) __atomic_store_n(&(x), value, __ATOMIC_RELAXED)
#else
#define B2C_LOAD(x) (x)
#define B2C_STORE(x, value) ((x) = (value))
#endif

#endif

/* A chain: a position, and a list of moves. */
#ifndef B2C_CHAIN_H
#define B2C_CHAIN_H

#include "adapt/b2c_warm_up.h"
#include "init/b2c_init.h"
#include "monitor/b2c_recorder.h"

enum { B2C_TRACE_LENGTH = 512, B2C_MOST_DIVERGENT = 4096 };

/* What the kept iterations have shown, whatever is monitored. It looks at every `stride`-th, and the stride doubles
 * whenever the trace is full, so that a long run pays next to nothing. */
typedef struct {
    double log_density[B2C_TRACE_LENGTH];
    int count;
    int64_t stride, looks;
    int64_t near_limit, rounded; /* looks that found a count near the end of its sum, and an effect at its bound */
    int rounded_cell;
    int strayed_trick; /* 1 + the statement of a trick whose parameter has left its range, or 0 */
    double *first;     /* by unknown: its value at the first look, or NaN once it has moved */
    int64_t divergent_count, divergent[B2C_MOST_DIVERGENT]; /* iterations: all are counted, and the first are listed */
} b2c_watch_log;

static inline int b2c_listed_divergent(const b2c_watch_log *log) {
    return log->divergent_count < B2C_MOST_DIVERGENT ? (int)log->divergent_count : B2C_MOST_DIVERGENT;
}

struct b2c_chain {
    b2c_arena arena, scratch, warm_up_arena, window_arena, findings_arena;
    b2c_error_context on_error;
    b2c_context context;
    b2c_schedule schedule;
    b2c_starter starter;
    b2c_warm_up warm_up;
    b2c_recorder recorder; /* it has its own random numbers, since what is monitored must not change the draws */
    uint64_t output_key, reads;
    int64_t burn_in; /* -1 until that is over */
    b2c_watch_log log;
};

/* chain.c */
void b2c_init_chain(b2c_chain *chain, const b2c_model *model); /* from all zeros; it must not draw */
void b2c_seed_chain(b2c_chain *chain, uint64_t seed, int number);
void b2c_make_legal(b2c_chain *chain); /* from the starter's given values, if they allow it */
void b2c_begin_warm_up(b2c_chain *chain, int64_t iterations);
void b2c_begin_drawing(b2c_chain *chain);

/* Run `job` on a new chain of all zeros, and give the chain, or else free it and say why. */
b2c_status b2c_make_chain(void (*job)(b2c_chain *chain, const void *context), const void *context, b2c_chain **result,
                          b2c_error *error);

/* doubts.c: look at the chain if that is due; and say what the looks give cause to doubt. */
void b2c_watch_iteration(b2c_chain *chain);
void b2c_find_doubts(b2c_chain *chain, b2c_findings *findings);

/* explain.c */
void b2c_write_explanation(b2c_model *model); /* of the plan, which it first completes */
b2c_target_shape b2c_shape_of_target(const b2c_model *model, const b2c_move *move);

#endif

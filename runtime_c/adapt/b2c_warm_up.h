/* Warm-up, a stage at a time. Between stages it can be saved with its chain. */
#ifndef B2C_WARM_UP_H
#define B2C_WARM_UP_H

#include "adapt/b2c_adapt.h"

typedef enum { B2C_NOT_BEGUN, B2C_STARTED, B2C_STARTED_AT_MODE, B2C_IN_TRIALS, B2C_WARM } b2c_stage;

/* Until the chains have met. Peers all tune themselves, and a leader does so for its followers. */
typedef enum { B2C_ALONE, B2C_PEER, B2C_LEADER, B2C_FOLLOWER } b2c_part;

/* Another chain's tuning, and where that chain is. */
typedef struct {
    b2c_bytes tuning; /* empty if there is no loan */
    int64_t version;  /* of its position */
    int length;       /* of a window in which its moves mix */
    struct b2c_spread {
        double mean, sd;
    } *home; /* of each watched cell */
} b2c_loan;

typedef struct {
    b2c_schedule *schedule;
    b2c_context *context;
    b2c_arena *arena, *window_arena; /* the caller empties both when it is over */
    b2c_stage stage;
    b2c_part part;
    b2c_loan loan;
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

static inline int b2c_is_warm(const b2c_warm_up *w) { return w->stage == B2C_WARM && !w->loan.tuning.size; }

/* Until it is warm: settle, or run one window, or mix the moves, or try a loan. */
void b2c_continue_warm_up(b2c_warm_up *w);
void b2c_run_next_window(b2c_warm_up *w, int length, double most_work);

/* following.c */
int b2c_can_share(const b2c_warm_up *w);        /* a chain that passes between modes can neither lend nor borrow */
double b2c_foreseen_cost(const b2c_warm_up *w); /* of an effective draw; infinite until it is tuned, and has mixed */
void b2c_lend(const b2c_warm_up *lender, b2c_warm_up *w);
int b2c_has_arrived(const b2c_warm_up *w); /* where its lender is */
int b2c_try_loan(b2c_warm_up *w);          /* returns whether it has kept the lender's tuning */
void b2c_end_loan(b2c_warm_up *w);

void b2c_archive_warm_up(b2c_warm_up *w, b2c_archive *archive); /* saving.c */

#endif

/* A move: a Markov transition that leaves the posterior invariant. Each is a file in this folder, and a line in
 * registry.c. It owns its state, and nothing outside this folder knows one move from another. */
#ifndef B2C_MOVE_H
#define B2C_MOVE_H

#include "target/b2c_target.h"

typedef enum {
    B2C_BASELINE,  /* moves every unknown with no tuning, and so serves in the search for a start */
    B2C_PRIMARY,   /* competes with the baseline and with its like, for a share of the work */
    B2C_COMPANION, /* follows a primary move, on the sites that that does not cover */
    B2C_AUXILIARY, /* crosses gaps that the others cannot, and names its own share */
    B2C_ALWAYS     /* ends every iteration */
} b2c_role;

typedef struct b2c_move_type b2c_move_type;

/* One use of a move in a model. */
typedef struct b2c_move {
    const b2c_move_type *type;
    b2c_role role;
    const b2c_target_plan *target; /* or NULL. Warm-up fits it before the move is tuned */
    int covers;                    /* the classes of site that it moves; by default, its target's */
    double least_cost;             /* the work of an effective draw, at best. Warm-up tries the lowest first */
    int needs_fitted_target;       /* it cannot be tuned until another move has had that fitted */
    int is_in_reserve;             /* it is seldom the better, so it gets no benefit of the doubt */
    const void *plan;              /* its own */
    const char *scope;             /* what it moves, in words that follow its name; or NULL */
    int companion;                 /* among the model's moves; 0 if it needs none */
} b2c_move;

/* What a move's steps add to. The work of its target is counted for it. */
typedef struct {
    int64_t attempts, divergences;
    double accepted, work;
} b2c_move_info;

typedef struct {
    double share;       /* 0 to decline. For an auxiliary move, its work over that of the others */
    int is_unsettled;   /* it needs another window */
    const char *reason; /* why it declines */
} b2c_adaptation;

/* What a chain has to say of itself. */
typedef struct {
    b2c_arena *arena;
    B2C_LIST(b2c_move_statistics) moves;
    B2C_LIST(b2c_remark) remarks;
} b2c_findings;

/* Returns the text to write it in. */
b2c_text b2c_add_remark(b2c_findings *findings, b2c_remark_kind kind);

struct b2c_move_type {
    const char *name; /* for people */
    const char *key;  /* for programs and checkpoints, so it never changes */
    const char *word; /* by which a user insists on it, or NULL */

    /* At bind: call b2c_add_move for each use. Returns NULL, or why there is none. */
    const char *(*propose)(b2c_planner *planner);

    /* Its state in one chain, from context->arena. It must not draw. */
    void *(*create)(const b2c_move *move, b2c_context *context);

    /* It allocates nothing. The position is complete, unless the move covers the marginalised sites. */
    void (*step)(void *self, b2c_context *context, b2c_move_info *info);

    /* The rest may be NULL. This is called each time that its target has been fitted, with the same states. */
    void (*fit)(void *self, b2c_context *context, const b2c_window *window);

    /* This is called once the chain has settled, and after each window in which the move ran. It
     * may visit the window's states, and need not come back. */
    b2c_adaptation (*adapt)(void *self, b2c_context *context, const b2c_window *window);

    void (*archive)(void *self, b2c_archive *archive);

    /* Add to the last of the findings' moves, which is its own, or add others or remarks. */
    void (*describe)(void *self, b2c_context *context, b2c_findings *findings);

    /* For a pivot that never moved: whether it can show that the cell's other values have negligible mass. */
    int (*vouches_for)(void *self, b2c_context *context, int cell);
};

extern const b2c_move_type *const b2c_move_types[]; /* NULL ends each */
extern const b2c_update *const b2c_updates[];

void b2c_add_move(b2c_planner *planner, b2c_move move);

/* The steps for the joint full conditional of some cells: its logical nodes, their adjoint passes unless `backward` is
 * NULL, and its terms. The planner's blanket is then theirs. */
void b2c_plan_conditional(b2c_planner *planner, const b2c_ints *cells, b2c_steps *forward, b2c_steps *backward,
                          b2c_steps *terms);

/* For a move that sets cells directly: the density does not show the bounds of I() and C(). The logical nodes must be up
 * to date. */
int b2c_is_within_bounds(b2c_context *context);

static inline b2c_target *b2c_target_of(const b2c_move *move, b2c_context *context) {
    return context->targets[move->target->number];
}

/* The Metropolis-Hastings test. NaN fails it. */
static inline int b2c_metropolis_test(b2c_context *context, b2c_move_info *info, double log_ratio) {
    const int is_accepted = log_ratio < INFINITY && log_ratio > -b2c_exponential(&context->rng);
    info->attempts++;
    info->accepted += is_accepted;
    return is_accepted;
}

#endif

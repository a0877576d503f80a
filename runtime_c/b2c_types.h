/* The types of the C interface, shared by every model in a program. Programs and libraries that are already built rely
 * on their sizes and on the places of their fields, so a released type never changes. */
#ifndef B2C_TYPES_H
#define B2C_TYPES_H

#include <stddef.h>
#include <stdint.h>

typedef enum {
    B2C_OK = 0,
    B2C_BAD_INPUT = 1, /* a mistake in the model, the data, the initial values or a monitor's name */
    B2C_NO_START = 2,  /* no state of positive density was found */
    B2C_NO_MEMORY = 3,
    B2C_CANCELLED = 4,
    B2C_WRONG_CPU = 5
} b2c_status;

/* Why a call failed. The caller owns it; NULL is allowed wherever one is asked for. */
typedef struct {
    char text[2016];                   /* the whole message, ready to show to a person */
    const char *file;                  /* the model's file, or NULL if the mistake has no place in it */
    int32_t line, column, length;      /* that place, in characters, with lines and columns from 1 */
    int32_t cause_start, cause_length; /* the bytes of `text` that state the cause, without the place or the advice */
    int32_t code;                      /* the b2c_status that the call returned */
} b2c_error;

/* Data or initial values for one variable: row-major, with NaN for NA. The library copies what it needs. */
typedef struct {
    const char *name;
    int rank;             /* 0 for a scalar */
    const int64_t *shape; /* rank sizes */
    const double *values;
    const char *origin; /* the file that it came from, for messages; may be NULL */
} b2c_array;

/* A variable as the model's text has it. One that is neither stochastic nor logical is an input: data must give it. */
typedef struct {
    const char *name;
    int rank;
    int is_stochastic; /* it stands before a `~`, so data may give any of its cells */
    int is_logical;    /* the model computes it */
} b2c_name;

/* One variable of a bound model. The pointers live as long as the model. */
typedef struct {
    const char *name;
    int rank;
    const int64_t *shape;
    int64_t observed, unknown, logical; /* how many cells have each role; logical counts those that can vary */
    int is_top_level;                   /* it has unknown cells whose priors depend on no other unknown */
    int is_discrete;
} b2c_variable;

/* One recorded value: the cell `offset`, counted in row-major order, of the array `name` with this shape. */
typedef struct {
    const char *name;
    int rank;
    const int64_t *shape;
    int64_t offset;
} b2c_node;

typedef struct b2c_model b2c_model;     /* a model bound to data: read-only, and shared between threads */
typedef struct b2c_monitor b2c_monitor; /* a list of nodes to record: read-only, and shared between threads */
typedef struct b2c_chain b2c_chain;     /* one chain: it belongs to one thread at a time */
typedef struct b2c_density b2c_density; /* a log density to evaluate: it belongs to one thread at a time */

/* Told how many iterations a chain has run. Returning anything but 0 cancels the call in progress. */
typedef int (*b2c_progress)(void *context, int64_t iterations);

#endif

/* Later types have a guard of their own, so that a program may also include the header of a model from bugs2c 0.1. */
#ifndef B2C_TYPES_2_H
#define B2C_TYPES_2_H

/* The version of the table of functions. It changes only if a function is removed or changes its meaning. */
enum { B2C_INTERFACE_VERSION = 2 };

enum {
    B2C_FACTOR_OBSERVATION = 1, /* its term is a share of the log likelihood */
    B2C_FACTOR_JOINT = 2,       /* the terms of these add up to the log joint density */
    B2C_FACTOR_UNKNOWN = 4,     /* it is the prior of cells that the data bear on */
    B2C_FACTOR_BARREN = 8,      /* it is the prior of cells that they do not */
    B2C_FACTOR_TOP_LEVEL = 16,
    B2C_FACTOR_SHARED = 32,       /* its children are not listed */
    B2C_FACTOR_CUT = 64,          /* something reads its cells and does not inform them */
    B2C_FACTOR_PARTLY_SEEN = 128, /* its cells are censored, or are the gaps in an observed vector */
    B2C_FACTOR_DISCRETE = 256,
    B2C_FACTOR_FUNCTION = 512,
    B2C_FACTOR_SIMPLEX = 1024,
    B2C_FACTOR_SYMMETRIC = 2048,
    B2C_FACTOR_TOTAL = 4096,
    B2C_FACTOR_UNNORMALISED = 8192,
    B2C_FACTOR_MOVING_SUPPORT = 16384 /* the ends of its support depend on unknowns */
};

/* One `~` node. Its unknown cells, and the factors that read them, are stretches of the lists in b2c_factors. An
 * observation lists instead the first cell of its own node, and of each that censors it. */
typedef struct {
    int variable, cell; /* what it is named after; `cell` is the address of the first */
    int flags, first_cell, cell_count, first_child, child_count;
} b2c_factor;

/* A bound model's factors, parents first. A cell that can be random has an address, from 0. A variable that the
 * compiler made has a '#' in its name. */
typedef struct {
    int count, variable_count, address_count;
    const b2c_factor *factors;
    const int *cells, *children;
    const b2c_node *variables;        /* `offset` is the address of the first cell, or -1 if the variable is fixed */
    const double *value, *low, *high; /* by address: the observed value or NaN, and any fixed bounds */
} b2c_factors;

typedef struct b2c_evaluator b2c_evaluator; /* it belongs to one thread at a time */

/* The density that a move such as HMC sees. All are 0 for a move that works on the cells themselves. */
typedef struct {
    int coordinates, non_centred, marginalised, crosses_kinks;
    int counts;        /* among the non-centred coordinates */
    int largest_group; /* of those that have a small dense metric; 0 if there are none */
} b2c_target_shape;

/* One fact of how a bound model is sampled. Its `key`, unlike its other words, is for programs and never changes. */
typedef struct {
    const char *key, *move;
    const char *reason;   /* why it is chosen or declined, or what it moves; may be NULL */
    const char *variable; /* NULL for a move of the whole model */
    int line;             /* of that variable's statement */
    int64_t count;        /* of its sites or rows */
    int is_update;        /* it is a single-site update of the sweep */
    int is_declined;
    const char *form; /* a key too, or NULL. Of an update: simplex, matrix, total, vector, dense, quadratic or log.
                       * Of marginalised cells: sum or integral. Of observations: summarised */
    b2c_target_shape target;
} b2c_plan_entry;

/* What one move has done since burn-in. A setting that it does not have is 0. */
typedef struct {
    const char *key, *move;
    const char *scope;    /* what it moves; may be NULL */
    const char *variable; /* for an update within the sweep before it; otherwise NULL */
    const char *reason;   /* why burn-in gave it up; NULL if it is in use */
    double frequency;     /* steps for each iteration */
    double work;          /* in additions */
    int64_t attempts, divergences;
    double acceptance, step_size, steps, degrees_of_freedom;
    b2c_target_shape target;
} b2c_move_statistics;

/* Each kind but the first is a reason to doubt that the draws have converged. */
typedef enum {
    B2C_NOTE = 0,
    B2C_NEVER_MOVED = 1,
    B2C_DIVERGENT = 2,
    B2C_NEAR_LIMIT = 3,
    B2C_ROUNDED = 4,
    B2C_LAGS_BELOW_CUT = 5
} b2c_remark_kind;

typedef struct {
    b2c_remark_kind kind;
    const char *text;
} b2c_remark;

typedef struct {
    int move_count, remark_count, log_density_count;
    const b2c_move_statistics *moves;
    const b2c_remark *remarks;
    const double *log_density; /* less constants, at every `stride`-th iteration since burn-in */
    int64_t stride;
    int divergent_count, has_more_divergent; /* only the first few thousand are listed */
    const int64_t *divergent;                /* the iterations since burn-in in which a trajectory diverged */
} b2c_diagnostics;

#endif

/* The contract between a model's generated code and the runtime. */
#ifndef B2C_GENERATED_H
#define B2C_GENERATED_H

#include <math.h>
#include <stddef.h>

#include "numerics/b2c_math.h"
#include "numerics/b2c_special.h"
#include "numerics/b2c_variates.h"

enum {
    B2C_LANES = 8,   /* tables are padded to a multiple of this, so vector loops need no remainder */
    B2C_CHUNK = 512, /* the most rows in one call, so buffers stay in the nearest cache */
    B2C_BUFFER = B2C_CHUNK + 2 * B2C_LANES,
    B2C_MAX_RANK = 20,
    B2C_MAX_PARAMETERS = 8
};

/* Code that runs once is not worth the optimiser's time. */
#if defined(__GNUC__) && !defined(__clang__)
#define B2C_COLD __attribute__((optimize("O0")))
#else
#define B2C_COLD
#endif

/* ---- What a kernel sees ---- */

typedef struct {
    int extent[B2C_MAX_RANK], stride[B2C_MAX_RANK];
} b2c_layout;

/* Rows whose cells are start, start + step, ..., with a step of 0 or 1. */
typedef struct {
    int start, length, step;
} b2c_run;

typedef struct {
    const int *cell;     /* the address that each row refers to */
    const double *fixed; /* their values, if none can change */
    const b2c_run *runs; /* the same addresses, if they come in long runs */
    const int *lanes; /* for observed counts: those that are not 0 in a row are lanes[lanes[row] to lanes[row + 1]] */
    int run_count, is_data;
    b2c_run only_run; /* kept here, since with large data each further address is a miss of the cache */
} b2c_column;

/* Some rows of one statement. Past count, up to a whole vector, the last row repeats with weight 0. */
typedef struct {
    int count;
    const b2c_column *column;
    const double *weight; /* how many identical rows each stands for */
} b2c_rows;

/* One chain's numbers. Each plane is indexed by the address of a cell. */
typedef struct {
    double *value, *data; /* cells that can be random, and the shared ones that cannot */
    double *adjoint;
    double *standard, *standard_adjoint, *spread; /* of non-centred cells: a coordinate, and the sd that scales it */
    double *pseudo_precision, *pseudo_shift;      /* their pseudo-likelihoods */
    double **blocks;                              /* at the first cell of a non-centred vector: its matrices */
    double *low, *high;                           /* where each cell may lie */
    double *inverse_square, *inverse, *linear, *square, *log, *log1m; /* coefficients of a conjugate form */
    double *term;                                                     /* a result for each row of a call */
    double *buffers, *work;
    double *set_aside;     /* a plane's worth of room, and */
    struct b2c_crew *crew; /* NULL or the threads, for exec/sharing.c */
    double log_density, parameter[B2C_MAX_PARAMETERS];
    const b2c_layout *layout; /* by variable */
    b2c_rng *rng;
    int has_left_table;       /* interp.lin was asked outside its table */
    int64_t failed_solutions; /* of differential equations, integrals and roots */
} b2c_state;

static inline int b2c_whole_lanes(int count) { return (count + B2C_LANES - 1) & -B2C_LANES; }
static inline int b2c_lanes(const b2c_rows *rows) { return b2c_whole_lanes(rows->count); }
static inline int b2c_cell(const b2c_rows *rows, int column) { return rows->column[column].cell[0]; }
static inline double *b2c_buffer(b2c_state *state, int number) { return state->buffers + number * B2C_BUFFER; }
static inline int *b2c_cell_buffer(b2c_state *state, int number) { return (int *)(void *)b2c_buffer(state, number); }

/* The lanes of a row's counts that may be other than 0: how many, and which is the j-th. */
static inline int b2c_live_count(const b2c_rows *rows, int row, int count) {
    const int *lanes = rows->column->lanes;
    return lanes ? lanes[row + 1] - lanes[row] : count;
}
static inline int b2c_live_lane(const b2c_rows *rows, int row, int j) {
    const int *lanes = rows->column->lanes;
    return lanes ? lanes[lanes[row] + j] : j;
}

/* A column as contiguous numbers. The result is the buffer, or memory that already has that form. */
const double *b2c_load(const b2c_state *state, const b2c_rows *rows, int column, double *buffer);
const double *b2c_gather(const double *plane, const b2c_rows *rows, int column, double *buffer);

/* The way back: store each row's number at its cell, or add it there. */
void b2c_scatter(double *plane, const b2c_rows *rows, int column, const double *numbers);
void b2c_add(double *plane, const b2c_rows *rows, int column, const double *numbers);
void b2c_add_picked(double *plane, const b2c_rows *rows, const int *cells, const double *numbers);

B2C_INLINE double b2c_square(double x) { return x * x; }
B2C_INLINE double b2c_times(double a, double b) { return a == 0 ? 0 : a * b; }
B2C_INLINE double b2c_over(double a, double b) { return a == 0 ? 0 : a / b; }
B2C_INLINE double b2c_larger(double a, double b) { return a > b || a != a ? a : b; }
B2C_INLINE double b2c_smaller(double a, double b) { return a < b || a != a ? a : b; }

/* Sums over cells that lie `step` apart. Several running totals let the additions overlap. */
B2C_INLINE double b2c_dot(int count, const double *x, int x_step, const double *y, int y_step) {
    double part[4] = {0, 0, 0, 0};
    int k = 0;
    for (; k + 4 <= count; k += 4)
        for (int j = 0; j < 4; j++) part[j] += x[(k + j) * x_step] * y[(k + j) * y_step];
    double sum = (part[0] + part[2]) + (part[1] + part[3]);
    for (; k < count; k++) sum += x[k * x_step] * y[k * y_step];
    return sum;
}
B2C_INLINE double b2c_sum(int count, const double *x, int step) {
    return b2c_dot(count, x, step, &(const double){1}, 0);
}

B2C_INLINE void b2c_add_scaled(double *restrict to, int to_step, const double *restrict from, int from_step,
                               double multiple, int length) {
    int k = 0;
    for (; to_step == 1 && from_step == 1 && k + B2C_LANES <= length; k += B2C_LANES) {
#pragma omp simd
        for (int j = 0; j < B2C_LANES; j++) to[k + j] += multiple * from[k + j];
    }
    for (; k < length; k++) to[k * to_step] += multiple * from[k * from_step];
}

/* A slice for each row, or one that all rows share. */
typedef struct {
    double *plane;
    const int *cell; /* the first */
    int is_shared, step;
} b2c_slices;

void b2c_add_multiples(b2c_state *state, int row_count, int length, const double *multiple, b2c_slices from,
                       b2c_slices to);
static inline int b2c_block_size(int length) { return 2 * length * (length + 1) + 1; } /* the last is its density */

/* A random index that is out of range reads a safe cell, and the result becomes NaN. */
B2C_INLINE double b2c_if_within(double x, double offset, double count) {
    return ((offset > -0.5) & (offset < count - 0.5)) ? x : NAN;
}
B2C_INLINE int b2c_offset(double offset, double count) {
    return (int)(((offset > -0.5) & (offset < count - 0.5)) ? offset + 0.5 : 0.0);
}

/* ---- Functions of whole arrays. View 0 is the result, and the rest are the arguments ---- */

typedef struct {
    double *plane;
    int start, rows, columns, row_stride, column_stride;
} b2c_view;

typedef void b2c_routine(b2c_state *state, const b2c_view *views);
b2c_routine b2c_log_determinant, b2c_log_determinant_adjoint, b2c_invert, b2c_invert_adjoint;
b2c_routine b2c_invert_square, b2c_invert_square_adjoint, b2c_upper_factor, b2c_upper_factor_adjoint;
b2c_routine b2c_matrix_exponential, b2c_matrix_exponential_adjoint, b2c_count_labels, b2c_log_orderings;
b2c_routine b2c_sorted, b2c_sorted_adjoint, b2c_ordering, b2c_eigenvalues;
b2c_routine b2c_interpolate, b2c_interpolate_adjoint, b2c_count_pieces, b2c_map_matrix, b2c_sample_log_density;
b2c_routine b2c_draw_sample, b2c_draw_zipf, b2c_draw_normmix;
b2c_routine b2c_draw_cat, b2c_draw_multi, b2c_draw_dirch, b2c_draw_mnorm, b2c_draw_mt, b2c_draw_wish;
b2c_routine b2c_place_mnorm, b2c_place_mnorm_adjoint, b2c_standardise_mnorm;
b2c_routine b2c_observed_mnorm, b2c_observed_mt;

/* A function of one variable, which a routine calls back. `in` holds the variable, an unused cell, and then the
 * parameters, random ones first. The slopes are in all of these but the fixed parameters. */
typedef void b2c_callback(const double *in, double *out);
typedef struct {
    int size, parameter_count, random_count;
    b2c_callback *value, *value_slopes;
} b2c_system;

/* The system's parameters are the last views. */
typedef void b2c_solver(b2c_state *state, const b2c_view *views, const b2c_system *system);
b2c_solver b2c_integral, b2c_integral_adjoint, b2c_root, b2c_root_adjoint, b2c_quantile_by_cdf, b2c_draw_by_cdf;
b2c_solver b2c_draw_tail_by_cdf;

typedef struct {
    double at[B2C_LANES];
} b2c_pack;

/* Differential equations, with a system in each of the first `lanes`. p holds the time and the parameters, random ones
 * first. The state y and the result are each followed by their sensitivities to some inputs, one input after another,
 * and dp has those of the time and the random parameters. */
typedef void b2c_lane_callback(const b2c_pack *y, const b2c_pack *p, const b2c_pack *dp, b2c_pack *out,
                               int sensitivities, int lanes);
typedef struct {
    int size, parameter_count, random_count;
    int is_linear; /* the rates are affine in the state, and free of the time */
    b2c_lane_callback *rates, *jump, *columns;
} b2c_equations;

/* Rows wait in state->work to be solved together, so results are only sure after the call for the last of them. */
typedef void b2c_lane_solver(b2c_state *state, const b2c_view *views, const b2c_equations *equations, int row,
                             int row_count);
b2c_lane_solver b2c_ode, b2c_ode_adjoint;

enum { B2C_MOST_SENSITIVITIES = 8, B2C_MOST_RUNGS = 28 }; /* in one lane; squarings of a matrix exponential, plus 1 */
#define B2C_SYSTEM_WORK(size, parameters, linear_size)                                                                 \
    (B2C_LANES * ((1 + B2C_MOST_SENSITIVITIES) * (11 * (size) + 2 * (parameters) + 4 +                                 \
                                                  (2 + B2C_MOST_RUNGS) * (linear_size) * ((linear_size) + 1)) +        \
                  2 * (size) * (size)))

/* These have no view for a result. */
double b2c_quadratic_form(b2c_state *state, const b2c_view *views);
void b2c_quadratic_form_adjoint(b2c_state *state, const b2c_view *views, double owed);

/* ---- Filling a table at bind. These do not return if the model or the data are at fault ---- */

typedef struct b2c_binder b2c_binder;
#define B2C_AT(...) ((const double[]){__VA_ARGS__})

double b2c_enter(b2c_binder *bind, int depth, double low, double high);
int b2c_within(b2c_binder *bind, int depth, double index);

/* `at` has the first position in each dimension, then a count for each dimension that moves.
 * b2c_define starts a row, and returns whether the rest of the row is wanted. */
int b2c_define(b2c_binder *bind, const double *at);
void b2c_refer(b2c_binder *bind, int column, const double *at);
void b2c_number(b2c_binder *bind, int column, double number);
void b2c_same_size(b2c_binder *bind, int entry, double first, double second, const char *cause /* or NULL */);
double b2c_known(b2c_binder *bind, int entry, const double *at);
double b2c_extent(b2c_binder *bind, int variable, int dimension);
double b2c_has_data(const b2c_binder *bind, int variable);
double b2c_is_complete(const b2c_binder *bind, int variable); /* its data have no NA */
double b2c_colon_is_tight(const b2c_binder *bind, int kind);  /* whether loose ranges of this kind are read as in R */

/* ---- The description of a model ---- */

typedef struct {
    int line, column, length;
} b2c_place;

typedef struct {
    void (*run)(b2c_state *state, const b2c_rows *rows);
    double work, work_per_row, work_per_lane; /* in additions, of which four take about a nanosecond */
} b2c_kernel;

enum { B2C_NUMBER = -1 }; /* in place of a variable: the column holds a loop's index, or a fact of the data */

enum {
    B2C_LIVE = 1,               /* the statement's value or density reads it */
    B2C_BOUNDING = 2,           /* the ends of the support depend on it */
    B2C_CENSORING = 4,          /* the ends of I() or C() do */
    B2C_INLINED = 8,            /* its definition stands in its place */
    B2C_SHARED = 16,            /* it is the same cell in every row */
    B2C_NONDIFFERENTIABLE = 32, /* a gradient cannot see how the statement depends on it */
    B2C_ABSORBING = 64,         /* where it is 0, the density depends on no other parent */
    B2C_COLLECTED = 128,        /* the density is a sum of the `bases` of it */
    B2C_WEIGHTS = 256,          /* a Dirichlet prior stays conjugate through it */
    B2C_PRECISION = 512,        /* a Wishart prior does */
    B2C_INDEXING = 1024,        /* a random index is computed from it */
    B2C_THRESHOLDED = 2048,     /* the statement censors it, as dinterval does */
    B2C_KINKED = 4096,          /* it is in the test of an ifelse or a step, and in a branch too */
    B2C_TRIALS = 8192,          /* it is the number of trials of a binomial, and nothing else */
    B2C_VANISHING = 16384,      /* where it is 0, so is the term of a sum */
    B2C_SUMMED = 32768          /* the density is quadratic in all these together */
};

enum { B2C_INVERSE_SQUARE = 1, B2C_INVERSE = 2, B2C_LINEAR = 4, B2C_SQUARE = 8, B2C_LOG = 16, B2C_LOG1M = 32 };

typedef struct {
    int variable;
    b2c_place place;
    int flags;
    int moving, picked; /* bits by dimension: slices and random indices, and random indices alone */
    int bases;
    int source; /* in an unrolled statement: the column of the whole that it comes from, or 0 for a partial result */
    b2c_kernel collect;
    b2c_kernel offsets; /* leaves each random index, less 1, in state->parameter; absent under an ifelse */
} b2c_reference;

enum { B2C_UNCONSTRAINED, B2C_SIMPLEX, B2C_SYMMETRIC, B2C_TOTAL };

typedef struct {
    const char *name;
    int is_discrete, takes_fractions, is_function, is_evidence, adds_arguments, constraint;
    double trick;
    const char *parameters[B2C_MAX_PARAMETERS], *needs;
} b2c_distribution;

/* The shape of a term in an unknown. A logical statement that is affine in it counts as quadratic. */
enum { B2C_QUADRATIC, B2C_CONCAVE, B2C_OTHER };

typedef struct {
    int statement, shape;
    b2c_kernel kernel;
} b2c_term;

enum { B2C_DECLARATION, B2C_LOGICAL, B2C_STOCHASTIC };

enum {
    B2C_CYCLIC = 1,            /* its rows may depend on one another */
    B2C_AT_BIND = 2,           /* it is in a data block */
    B2C_CUT = 4,               /* no likelihood passes up through it */
    B2C_FIELD = 8,             /* the user wrote ~, and it is built from other unknowns */
    B2C_NOISY = 16,            /* it is logical, but it draws */
    B2C_TRICK = 32,            /* it stands in for the statement before it, if that is the zeros or ones trick */
    B2C_UNDRAWABLE = 64,       /* its draw kernel only reports its parameters */
    B2C_DEFERS_DENSITY = 128,  /* its gradient kernel leaves the density to its log kernel */
    B2C_FIELD_PRIOR = 256,     /* it is one of the terms that make up the prior of a spatial or temporal field */
    B2C_UNNORMALISED = 512,    /* it is truncated, and there is no cdf to give its density the constant for that */
    B2C_UNORDERED = 1024,      /* its values are categories */
    B2C_FOLLOWS_BOUNDS = 2048, /* its placement keeps it within bounds that move, and does no more */
    B2C_INNER_PRODUCT = 4096,  /* its whole value is that of two slices */
    B2C_FIELD_CELL = 8192      /* it is a cell of a field, and its density lacks the terms between neighbours */
};

typedef struct b2c_statement {
    int kind, flags;
    b2c_place place;
    int stage;                       /* parents have earlier stages, unless they share a cycle */
    const char *loops[B2C_MAX_RANK]; /* the indices' names; NULL for those that the compiler made */
    void (*enumerate)(b2c_binder *bind);
    const b2c_reference *references; /* the columns, of which 0 is the left side, then entries for bind alone */
    int column_count;
    int power;             /* a routine's work grows as this power of its length */
    int panjer_order;      /* 1 or 2 if that many ratios of successive probabilities fix all the rest; otherwise 0 */
    const b2c_term *terms; /* its full conditional, in order of statement */
    int term_count;
    const b2c_distribution *distribution;
    const char *if_illegal; /* for a part that the user did not write: what the user's own distribution needs */
    double low, high;       /* the support; where a kernel gives that, the widest that it can be */
    b2c_kernel compute, density, log_kernel, gradient, draw, support, censor, censored;
    b2c_kernel placement, standardise, placed_gradient, placed_density; /* if it can be non-centred */
    b2c_kernel place_count, relaxed_gradient;                           /* for counts that are taken as continuous */
    b2c_kernel tail, tail_gradient, tail_draw;                          /* if it can be integrated out by its cdf */
    b2c_kernel threshold, interval, observed_part;                      /* for the deviance: see monitor/likelihood.c */
    b2c_kernel fix; /* computes its value if zeros hide all its unknown parents, which are NaN; otherwise gives NaN */
    const struct b2c_statement *unrolled; /* the same sum or product as a recursion: see bind/unrolling.c */
    double empty_result;                  /* from which that recursion starts */
} b2c_statement;

typedef struct {
    const char *name;
    int rank, is_random;
    int is_flat;    /* it is only read whole, so data of any shape will do */
    int is_hidden;  /* the compiler made it, so its name is a mere label */
    int is_guessed; /* neither subscripts nor data showed its rank when the model was compiled */
} b2c_symbol;

enum { B2C_LIMIT_RANGE = 1, B2C_OFFSET_RANGE = 2 }; /* such as 1:k-1, and such as x[a + 1:3] */

/* Arithmetic beside a colon, with brackets put in for each of its two readings. */
typedef struct {
    b2c_place place;
    int kind;
    const char *tight, *loose;
} b2c_loose_range;

struct b2c_program {
    const char *file;
    const char *const *lines;
    const b2c_symbol *symbols;
    int symbol_count;
    const b2c_statement *statements;
    int statement_count, buffer_count;
    const b2c_loose_range *loose_ranges;
    int loose_range_count;
    int system_work;   /* the most numbers of scratch space that a solver needs */
    int has_equations; /* differential ones */
};

#endif

/* An update of the sweep: when it fits, what it needs, what it costs, and the draw itself. Each is a file in sweep/. */
#ifndef B2C_UPDATE_H
#define B2C_UPDATE_H

#include "bind/b2c_blanket.h"

/* Best first: a site takes the first that fits it by default. */
#define B2C_EACH_UPDATE(DO)                                                                                            \
    DO(B2C_CONJUGATE, b2c_conjugate_update)                                                                            \
    DO(B2C_NORMAL, b2c_normal_update)                                                                                  \
    DO(B2C_DIRICHLET, b2c_dirichlet_update)                                                                            \
    DO(B2C_WISHART, b2c_wishart_update)                                                                                \
    DO(B2C_ENUMERATION, b2c_enumeration_update)                                                                        \
    DO(B2C_ARS, b2c_rejection_update)                                                                                  \
    DO(B2C_METROPOLIS, b2c_metropolis_update)                                                                          \
    DO(B2C_SLICE, b2c_slice_update)                                                                                    \
    DO(B2C_PAIRS, b2c_pairs_update)

#define B2C_NUMBER_OF(number, update) number,
typedef enum { B2C_EACH_UPDATE(B2C_NUMBER_OF) B2C_METHOD_COUNT } b2c_method;

/* What sites must share to be updated together. */
typedef struct {
    int lateness; /* the sweep takes kinds in the order of these fields */
    int statement, method, bases, size, constraint, is_discrete, is_on_log_scale;
    int is_in_block, is_summed;
    int is_crowd; /* so many sites, each reaching so much of what all do, that they share one list of steps */
    int colour;
} b2c_kind;

/* What is known of a site while its update is chosen. */
typedef struct {
    const b2c_kind *kind;
    const b2c_blanket *blanket;
    int node;
    double low, high;   /* of its first cell */
    int shape;          /* of its log full conditional: B2C_QUADRATIC, B2C_CONCAVE or B2C_OTHER */
    int is_collected;   /* that is a sum of the cell's powers and logs */
    int is_smooth;      /* it is continuous, and nothing jumps as it moves */
    int can_glide;      /* a gradient could guide it */
    int has_many_peers; /* its statement has so many unknowns that a draw should not wait for the slowest */
} b2c_prospect;

typedef enum { B2C_UNFIT, B2C_IF_ASKED, B2C_BY_DEFAULT } b2c_fit;
enum { B2C_ONE_CELL = 1, B2C_VECTOR = 2, B2C_TIED_CELLS = 4 };

/* What a colour's `terms` compute for the draw. All but the first give an exact draw. */
typedef enum { B2C_DENSITIES, B2C_COEFFICIENTS, B2C_GRADIENTS } b2c_input;

typedef struct {
    double evaluations;   /* passes over the terms */
    double work_per_site; /* besides those, in additions */
    size_t room_per_site; /* in bytes, for b2c_records_of */
} b2c_effort;

typedef struct b2c_colour b2c_colour;

typedef struct {
    const char *wish; /* the word by which a user asks for it */
    const char *name; /* for explanations, unless there is... */
    const char *(*name_for)(const b2c_kind *kind);
    const char *reason;  /* why a site that takes it by default does */
    const char *refusal; /* why one that it does not fit cannot have it */
    int takes;           /* B2C_ONE_CELL, B2C_VECTOR, B2C_TIED_CELLS */
    b2c_fit (*fit)(const b2c_prospect *site);
    b2c_input input;
    int uses_log_scale;     /* for cells from 0 to infinity */
    int needs_a_good_start; /* so slice sampling stands in for it early in burn-in */
    int refreshes;          /* it leaves the logical nodes up to date; otherwise the sweep sees to that */
    b2c_effort (*effort)(const b2c_colour *colour);
    void (*draw)(b2c_chain *chain, const b2c_colour *colour);
} b2c_update;

#define B2C_DECLARATION_OF(number, update) extern const b2c_update update;
B2C_EACH_UPDATE(B2C_DECLARATION_OF)
extern const b2c_update *const b2c_updates[B2C_METHOD_COUNT];

static inline const b2c_update *b2c_update_of(const b2c_kind *kind) { return b2c_updates[kind->method]; }

#endif

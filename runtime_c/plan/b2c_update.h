/* A single-site update of the Gibbs sweep: when it applies, what it needs, what it costs, and the draw itself. */
#ifndef B2C_UPDATE_H
#define B2C_UPDATE_H

#include "bind/b2c_blanket.h"

/* What can be done with a site besides sweeping it. A move names the classes that it covers, as bits. */
enum {
    B2C_SMOOTH_SITE = 1,    /* continuous, and the density is differentiable in it */
    B2C_KINKED_SITE = 2,    /* the same but for an `ifelse` or a `step`, whose branches may or may not meet */
    B2C_SUMMED_SITE = 4,    /* discrete, and marginalised */
    B2C_COLLAPSED_SITE = 8, /* smooth, and marginalised in closed form */
    B2C_OTHER_SITE = 16,
    B2C_MARGINALISED_SITES = B2C_SUMMED_SITE | B2C_COLLAPSED_SITE,
    B2C_ALL_SITES = 31
};

/* What sites must share to be updated together. The sweep takes kinds in the order of these fields. */
typedef struct {
    int cut_depth; /* how many cuts lie between it and the rest of the model */
    int height;    /* children come first */
    int statement, update, bases, size, constraint, is_discrete, is_on_log_scale;
    int site_class, is_top_level;
    int is_dense; /* one of so many sites, with blankets so large and so alike, that they share one list of steps */
    int colour;
} b2c_kind;

/* What is known of a site while its update is chosen. */
typedef struct {
    const b2c_kind *kind;
    const b2c_blanket *blanket;
    int node;
    double low, high;      /* of its first cell */
    int shape;             /* of its log full conditional: B2C_QUADRATIC, B2C_CONCAVE or B2C_OTHER */
    int is_collected;      /* that is a sum of the cell's powers and logs */
    int is_differentiable; /* it is continuous, and so is the density in it */
    int has_many_peers;    /* its statement has so many unknowns that a draw should not wait for the slowest */
    int is_uniform_count;  /* see b2c_site */
} b2c_site_facts;

typedef enum { B2C_NEVER, B2C_IF_ASKED, B2C_BY_DEFAULT } b2c_applicability;
enum { B2C_ONE_CELL = 1, B2C_VECTOR = 2, B2C_TIED_CELLS = 4 };

/* What a colour's `terms` compute for the draw. All but the first give an exact draw. */
typedef enum { B2C_DENSITIES, B2C_COEFFICIENTS, B2C_GRADIENTS } b2c_input;

typedef struct {
    double evaluations;   /* passes over the terms */
    double work_per_site; /* besides those, in additions */
    size_t room_per_site; /* in bytes, for b2c_records_of */
} b2c_effort;

typedef struct b2c_colour b2c_colour;
typedef struct b2c_sweeper b2c_sweeper;

typedef struct b2c_update {
    const char *word; /* by which a user asks for it */
    const char *name; /* for explanations, unless there is... */
    const char *(*name_for)(const b2c_kind *kind);
    const char *reason;  /* why a site that takes it by default does */
    const char *refusal; /* why one to which it does not apply cannot have it */
    int takes;           /* B2C_ONE_CELL, B2C_VECTOR, B2C_TIED_CELLS */
    b2c_applicability (*applies)(const b2c_site_facts *site);
    b2c_input input;
    int uses_log_scale;                /* for cells from 0 to infinity */
    int refreshes;                     /* it leaves the logical nodes up to date; otherwise the sweep sees to that */
    int defers_constraints;            /* it can use a colour's `constraints` */
    int classifies;                    /* in the phase of that name, it takes the value that suits the data best */
    const struct b2c_update *stand_in; /* far from the posterior, if it needs a good start */
    b2c_effort (*effort)(const b2c_colour *colour);
    void (*draw)(b2c_sweeper *sweep, const b2c_colour *colour);
} b2c_update;

#endif

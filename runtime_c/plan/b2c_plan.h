/* How a bound model is updated. Everything here is made at bind, and is then read-only and shared by chains. */
#ifndef B2C_PLAN_H
#define B2C_PLAN_H

#include "exec/b2c_steps.h"
#include "plan/b2c_update.h"

/* Cells that the sweep updates as one: usually a single cell. */
typedef struct {
    b2c_kind kind;
    int first_cell; /* in the model's site_cells */
    int fan_out;    /* how many terms it has */
    int obstacle;   /* the statement that rules out a conjugate draw, or -1 */
    int can_be_summed, is_forced, is_cut;
    double scale; /* of its proposals, if the user has fixed that */
} b2c_site;

/* Sites of one kind, no two of which reach the same row. */
struct b2c_colour {
    b2c_kind kind;
    const b2c_site *sites;
    int count, states, is_bounded;
    b2c_rows cells;
    b2c_steps bounds, refresh, terms, backward;
    b2c_steps constraints; /* set apart from the terms if they alone read the logical nodes, and only allow or forbid */
    b2c_stretches sums;    /* where its coefficients or adjoints gather */
    b2c_ints normalisers, first_normaliser; /* for Wishart sites: the cells that hold their log determinants */
    double work;
};

/* A summed cell with all that hangs below it. Identical subtrees are one, so their work is done once. */
typedef struct {
    int parent_states, states; /* a root has one parent state */
    int first_entry, first_message, first_child, child_count;
    double copies, root_copies;
} b2c_subtree;

typedef struct {
    int cell, subtree, parent; /* no subtree if only one value is possible; parent counts in this same list */
    int low;
    uint64_t possible; /* bits from low */
} b2c_summed_cell;

/* Finite discrete cells that form a forest, and the rows that read them, once for each of their values. */
typedef struct {
    B2C_LIST(b2c_subtree) subtrees;       /* children first */
    B2C_LIST(b2c_summed_cell) cells;      /* parents first */
    b2c_ints children, first_term, terms; /* each entry, a pair of states, is a constant plus a sum of terms */
    b2c_doubles constants;
    b2c_steps density, gradient; /* a step's first_row is its place among the terms */
    b2c_ints capped; /* counts that are summed only up to B2C_CONSTANTS - 1; beyond that the sweep alone moves */
    int term_count, message_count;
    double work;
} b2c_forest;

/* With one bound a cell is origin + span exp(t), for a span of 1 or -1; with two, origin + span ilogit(t). */
typedef struct {
    b2c_rows coordinates;
    double *origin, *span, *has_two; /* padded to whole vectors */
} b2c_bounded;

enum {
    B2C_MOST_CARRIED = 12, /* coordinates */
    B2C_MOST_JUMPING = 30, /* likewise */
    B2C_SKIMMED = 8,       /* sites of a crowd, in a sweep beside the block */
    B2C_SPARE_VECTORS = 6  /* that any draw may use, each with a number for every site */
};

/* The continuous cells that move together, in unbounded coordinates. Those that many rows share come first. */
typedef struct {
    int size, shared_count;
    int *cell;
    b2c_rows slots; /* where each coordinate is stored, counting the free plane on from the value plane */
    b2c_bounded bounded;
    b2c_ints simplices;   /* for each, its length and then its coordinates */
    b2c_ints non_centred; /* coordinates */
    b2c_steps forward, gradient, backward, energy, release;
    b2c_steps deferred; /* the terms of the density that the gradient steps leave out */
    b2c_stretches adjoints;
    b2c_forest forest;
    b2c_ints pivots, carried; /* discrete cells that many rows share, and the coordinates that move with them */
    double carry_work;
    double gradient_work, energy_work;
} b2c_block_plan;

struct b2c_model {
    b2c_arena arena;
    b2c_graph graph;
    int plane_size;
    B2C_LIST(b2c_site) sites;
    b2c_ints site_cells;
    B2C_LIST(b2c_colour) colours;
    b2c_block_plan block;
    b2c_rows unknowns;          /* every cell that the sampler moves */
    b2c_ints watched;           /* the cells by which burn-in judges mixing */
    b2c_steps refresh, density; /* of every node that the sampler needs */
    b2c_steps trick_checks;
    double sweep_work, outside_work;
    int is_gibbs_only, insists_on_gradient, has_discrete, has_crowd_in_block;
    int is_plain; /* no coordinate of the block is non-centred */
    size_t scratch_size;
    B2C_LIST(b2c_variable) variables;
    b2c_text explanation;
};

/* What the stages of planning share. */
typedef struct {
    b2c_model *model;
    b2c_builder builder;
    b2c_blanket blanket;
} b2c_planner;

/* Whether the sites of a colour must be updated in turn. Conjugate sums are made by address, so they never need that. */
static inline int b2c_takes_turns(const b2c_kind *kind) {
    return kind->is_crowd && b2c_update_of(kind)->input != B2C_COEFFICIENTS;
}

static inline int b2c_sites_at_once(const b2c_colour *colour) {
    return b2c_takes_turns(&colour->kind) ? 1 : colour->count;
}

/* The length of a spare vector: whole lanes, and some to write past the end. */
static inline size_t b2c_spare_length(const b2c_colour *colour) {
    return (size_t)b2c_whole_lanes(b2c_sites_at_once(colour)) + B2C_LANES;
}

static inline const int *b2c_cells_of_site(const b2c_model *model, const b2c_site *site) {
    return model->site_cells.at + site->first_cell;
}

void b2c_find_sites(b2c_planner *planner, const char *options); /* sites.c */
void b2c_plan_block(b2c_planner *planner);                      /* block_plan.c */
void b2c_plan_colours(b2c_planner *planner);                    /* colours.c */
void b2c_write_explanation(b2c_model *model);                   /* explain.c */

/* Sum out what can be, given the rows that the block reaches. Marks the rows that it takes over. */
void b2c_plan_forest(b2c_planner *planner, const unsigned char *is_reached,
                     unsigned char *is_taken); /* forest_plan.c */

/* A statement's part in the full conditional of an unknown, or NULL if the compiler gave none. */
const b2c_term *b2c_term_of(const b2c_graph *graph, int unknown_statement, int node);

#endif

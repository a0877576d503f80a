/* A model bound to data, with its unknowns grouped for updating. It is made at bind, and then shared by all chains. */
#ifndef B2C_MODEL_H
#define B2C_MODEL_H

#include "exec/b2c_steps.h"
#include "plan/b2c_update.h"

/* Cells that the sweep updates as one: usually a single cell. */
typedef struct {
    b2c_kind kind;
    int first_cell;       /* in the model's site_cells */
    int factor_count;     /* in its full conditional */
    int obstacle;         /* the statement that rules out a conjugate draw, or -1 */
    int is_smooth;        /* it could be a coordinate of a target, whatever the user chose */
    int is_count;         /* it could be one too, if it is taken as continuous */
    int is_uniform_count; /* it is written as a category, but is a count that others follow from */
    int is_forced;        /* the user chose its update */
    int is_cut;           /* something depends on it without informing it, so no joint density serves */
    int is_pivot;         /* it is discrete, and other unknowns that depend mostly on it can hold it in place */
    double scale;         /* of its proposals, if the user has fixed that */
    const char *marginalised_as, *not_marginalised_since;
} b2c_site;

/* Sites of one kind, no two of which have a row in common. */
struct b2c_colour {
    b2c_kind kind;
    const b2c_update *update;
    const b2c_site *sites;
    int number, count, is_bounded;
    double states; /* the most values that a discrete site has */
    b2c_rows cells;
    b2c_steps bounds, refresh, terms, backward;
    b2c_steps likelihood;  /* the terms without a top-level prior, for starts that the data suggest */
    b2c_steps constraints; /* set apart from the terms if they alone read the logical nodes, and only allow or forbid */
    b2c_stretches sums;    /* where its coefficients or adjoints gather */
    b2c_ints normalisers, first_normaliser; /* for Wishart sites: the cells that hold their log determinants */
    b2c_ints bounded_effects;               /* unknown children that may round to a bound */
    double work;
};

enum {
    B2C_RANDOM_SCAN = 8,  /* sites of a dense group that a sweep visits, while another move covers them all */
    B2C_SPARE_VECTORS = 6 /* that any draw may use, each with a number for every site */
};

struct b2c_model {
    b2c_arena arena;
    b2c_graph graph;
    int plane_size;
    const b2c_update *const *updates; /* best first; NULL ends them */
    B2C_LIST(b2c_site) sites;
    b2c_ints site_cells;
    B2C_LIST(b2c_colour) colours;
    size_t sweep_room; /* in doubles */
    const struct b2c_marginal_plan *marginal;
    const struct b2c_ascent_plan *ascent; /* for a start; NULL if there is no ridge to follow */
    B2C_LIST(const struct b2c_target_plan *) targets;
    B2C_LIST(struct b2c_move) moves;
    const char *insisted_move; /* the word for a move that the user asked for, or NULL */
    int is_gibbs_only;
    b2c_rows unknowns;        /* every cell that the sampler moves, in rising order */
    b2c_ints watched;         /* the cells by which warm-up judges mixing */
    b2c_ints fragile_effects; /* bounded, with unknown priors, and updated by steps that cannot pass where they round */
    b2c_ints pivots[2];       /* their places among the unknowns: those that are not marginalised, and those that are */
    b2c_steps refresh, density; /* of every node that the sampler needs */
    b2c_steps log_kernel[2]; /* that density less constants: the rows that are not marginalised, and those that are */
    b2c_steps trick_checks;
    B2C_LIST(b2c_variable) variables;
    B2C_LIST(b2c_plan_entry) plan;
    b2c_text explanation;
};

/* What the stages of planning share. */
typedef struct {
    b2c_model *model;
    b2c_builder builder;
    b2c_blanket blanket;
    const char *const *move_words; /* by which a user may ask for a move; NULL ends them */
    int *site_of;                  /* by cell */
    struct b2c_last_groups *last_groups;
} b2c_planner;

static inline const int *b2c_cells_of_site(const b2c_model *model, const b2c_site *site) {
    return model->site_cells.at + site->first_cell;
}

/* The `~` node of an unknown cell. */
static inline int b2c_prior_of(const b2c_graph *graph, int cell) { return graph->space[B2C_RANDOM].stochastic[cell]; }

static inline int b2c_variable_of(const b2c_graph *graph, int cell) {
    return b2c_statement_of(graph, b2c_prior_of(graph, cell))->references->variable;
}

static inline int b2c_is_discrete(const b2c_graph *graph, int cell) {
    return b2c_statement_of(graph, b2c_prior_of(graph, cell))->distribution->is_discrete;
}

/* Whether the sites of a colour must be updated in turn. Conjugate sums are made by address, so they never need that. */
static inline int b2c_takes_turns(const b2c_colour *colour) {
    return colour->kind.is_dense && colour->update->input != B2C_COEFFICIENTS;
}

static inline int b2c_sites_at_once(const b2c_colour *colour) { return b2c_takes_turns(colour) ? 1 : colour->count; }

/* The length of a spare vector: whole lanes, and some to write past the end. */
static inline size_t b2c_spare_length(const b2c_colour *colour) {
    return (size_t)b2c_whole_lanes(b2c_sites_at_once(colour)) + B2C_LANES;
}

/* ---- The stages of planning, in order. Marginalisation comes between the last two ---- */

void b2c_apply_thresholds(b2c_planner *planner);                /* thresholds.c */
void b2c_find_sites(b2c_planner *planner, const char *options); /* sites.c */
void b2c_find_cut_depths(b2c_planner *planner);                 /* cuts.c */
void b2c_find_pivots(b2c_planner *planner);                     /* pivots.c */
/* summaries.c: weigh the rows, but for those that are marked as marginalised; the marks may be NULL. */
void b2c_summarise_observations(b2c_planner *planner, const unsigned char *is_taken);

void b2c_plan_colours(b2c_planner *planner); /* colours.c; it sorts the sites */

/* The unknown cells that a pivot holds, into the planner's blanket.ancestors. */
void b2c_find_held_cells(b2c_planner *planner, const b2c_site *pivot);

/* A statement's part in the full conditional of an unknown, or NULL if the compiler gave none. */
const b2c_term *b2c_term_of(const b2c_graph *graph, int unknown_statement, int node);

#endif

/* A target: the log density of some of the unknowns, and its gradient, in unconstrained coordinates. Transforms,
 * non-centring and marginalisation all stand behind it, so a move that uses one sees only a vector of real numbers. */
#ifndef B2C_TARGET_H
#define B2C_TARGET_H

#include "state/b2c_window.h"
#include "target/b2c_metric.h"

/* What a target may do, if the model gives it the chance. Those by groups and as a field are for one move each. */
enum {
    B2C_MARGINALISES = 1,
    B2C_NON_CENTRES = 2,
    B2C_CROSSES_KINKS = 4,
    B2C_RELAXES_COUNTS = 8,
    B2C_FILTERS = 16,
    B2C_BY_GROUPS = 32,
    B2C_AS_FIELD = 64,
};

/* What a target does with a cell. */
enum {
    B2C_PLAIN_CELL = 1,
    B2C_NON_CENTRED_CELL,
    B2C_VECTOR_CELL,
    B2C_FOLLOWING_CELL,
    B2C_FILTERED_CELL,
    B2C_ANCHOR_CELL
};

enum { B2C_FEW_COORDINATES = 30 }; /* so few that one normal distribution can match them all at once */

/* The coordinates that are not shared, in groups that are independent given those that are. */
typedef struct {
    int count;
    int *group_of, *of_vector; /* by coordinate, and by non-centred vector; `count` for one that is shared */
    int *of_cell;              /* the same, for a cell that has a coordinate */
    b2c_steps terms;           /* each owned by a group */
} b2c_partition;

/* The gradient of all but the dearest terms, where that is far quicker. Its work is 0 otherwise. */
typedef struct {
    b2c_steps forward, gradient, backward;
    b2c_stretches adjoints;
    double work;
} b2c_quick_part;

typedef struct b2c_target_plan {
    int number;  /* among the model's */
    int options; /* those that made a difference */
    int covers;  /* the classes of site that it moves or marginalises */
    int size, shared_count;
    b2c_groups groups;
    int slot_count;         /* the coordinates, then the cells that follow from them */
    int *cell;              /* by slot */
    b2c_rows slots;         /* where each is stored, counting the standardised plane on from the value plane */
    unsigned char *role_of; /* by cell; 0 if it has no slot */
    const void **transforms;
    b2c_ints non_centred, counts; /* coordinates; the second are among the first */
    b2c_ints vectors;             /* the nodes of those that are non-centred together */
    int vector_cells, block_size;
    b2c_steps rounding; /* the forward steps of the exact density, if counts are relaxed */
    b2c_steps forward, gradient, backward, log_kernel, standardise;
    b2c_steps deferred; /* the terms of the density that the gradient steps leave out */
    b2c_stretches adjoints;
    const struct b2c_filter_plan *filter; /* or NULL. It takes the forward and backward steps that follow from it */
    b2c_partition partition;              /* if it goes by groups */
    b2c_quick_part quick;
    double gradient_work, density_work; /* without the marginal's gates */
    double whole_work;                  /* of a gradient, with them */
} b2c_target_plan;

/* The model's target with these options, planned if need be; NULL if it would have no coordinates, or if it
 * cannot relax counts, filter or go by groups as it is asked to. */
const b2c_target_plan *b2c_plan_target(b2c_planner *planner, int options);

typedef struct b2c_target {
    const b2c_target_plan *plan;
    b2c_context *context;
    int size;
    double *q; /* the position's coordinates, after b2c_find_coordinates */
    b2c_metric metric;
    int is_fitted;
    int is_rounded; /* at the point last accepted, the cells have lost some of their coordinates to rounding */
    double work;    /* of all evaluations so far */

    /* The rest is the target's own. */
    int64_t version; /* of the position that `q` belongs to */
    b2c_state state; /* the chain's workspace, with this target's pseudo-likelihoods */
    struct b2c_marginal *marginal;
    struct b2c_filter *filter;
    void **transforms;
    double *natural, *spare, *unused_gradient, *blocks;
    double log_jacobian; /* of the transforms, at the point last placed */
    b2c_rows slots;
    int is_relabelled, *relabelled_slots;
    b2c_column relabelled_column;
    double *sign; /* by slot, once relabelled */
} b2c_target;

b2c_target *b2c_new_target(const b2c_target_plan *plan, b2c_context *context);
void b2c_archive_target(b2c_target *target, b2c_archive *archive);

/* Room for coordinates or a gradient. It is padded with zeros to whole vectors, and stays so. */
double *b2c_new_vector(const b2c_target *target);

/* Set `q` from the position. Returns 0 if that has no coordinates, as on a boundary: the move must then do nothing. */
int b2c_find_coordinates(b2c_target *target);

/* These leave the cells at the point given, so a move must end with b2c_accept or b2c_reject. The constant that a
 * density omits depends on whether its gradient was asked for. */
double b2c_target_density(b2c_target *target, const double *q, double *gradient /* or NULL */);
void b2c_target_gradient(b2c_target *target, const double *q, double *gradient);
double b2c_finish_density(b2c_target *target); /* just after b2c_target_gradient: the density there */

/* Or each group's share of that density, less what the shared coordinates alone decide. There is room for one more. */
void b2c_find_group_densities(b2c_target *target, double *densities);

/* Independence Metropolis for each group, on its standardised coordinates, from standard normals. It changes `q`, and
 * leaves the cells elsewhere. `densities` must be those of the groups at `q`, and stay so; `room` is as long. */
void b2c_redraw_groups(b2c_target *target, double *proposal, double *densities, double *room);

/* It leaves only some of the cells at the point. */
void b2c_quick_gradient(b2c_target *target, const double *q, double *gradient);

void b2c_accept(b2c_target *target, const double *q); /* the point that was evaluated last */
void b2c_reject(b2c_target *target);

/* ---- For warm-up, symmetries and the public log density ---- */

/* Fit the transforms, the non-centring and the metric. It leaves the position at one of the window's states. */
void b2c_fit_target(b2c_target *target, const b2c_window *window);

/* mode.c, where all the coordinates are shared. Move to a mode, and give the metric the normal that fits there; or
 * return 0, if none is reached with about so much work. And then move to a draw from that normal. */
int b2c_go_to_mode(b2c_target *target, double work);
void b2c_draw_about_mode(b2c_target *target);

void b2c_visit(b2c_target *target, const double *state); /* of a window, to evaluate the target there */

/* Each cell has passed its value, times its sign, to its image. Let the tuning follow it there. */
void b2c_relabel_target(b2c_target *target, const int *image, const double *sign);

double b2c_constrain(b2c_target *target, const double *q); /* into `natural`; returns the log Jacobian */
void b2c_pull_back(b2c_target *target, const double *q,
                   double *gradient);                              /* after that; adds the Jacobian's gradient */
void b2c_unconstrain(b2c_target *target, double *x, b2c_rng *rng); /* NULL centres what would be drawn */

/* ---- Shared within this folder ---- */

void b2c_read_slots(const b2c_target *target, const double *plane, double *vector);
int b2c_revisit(b2c_target *target, const double *state, double *gradient); /* returns whether it could be evaluated */
int b2c_is_rounded(const b2c_target *target);
void b2c_rerun_forward(b2c_target *target); /* from the cells' present coordinates */

static inline int b2c_cell_in_slot(const b2c_target *target, int slot) {
    return target->slots.column->cell[slot] % target->context->model->plane_size;
}

/* groups.c. Sites of these classes join groups without counting. `group_of`, if given, receives the group of each of the
 * factors in the planner's blanket, by node. */
typedef struct {
    int group, size, axis, members_seen; /* a group's number is its first cell's place in the list */
} b2c_membership;
void b2c_find_groups(b2c_planner *planner, const int *cells, int count, int through_classes, b2c_membership *found,
                     int *group_of);

/* arrangement.c: put the shared coordinates first, and the others in the order of their groups. */
typedef struct {
    int cell, factor_count, peers; /* peers: how many rows its statement has */
    b2c_membership in;
} b2c_coordinate;
void b2c_arrange_coordinates(b2c_planner *planner, b2c_target_plan *plan, b2c_coordinate *coordinates,
                             double gradient_work);

/* ridges.c: before the metric is fitted, and after. */
void b2c_find_shifts(b2c_target *target, const double *state);
void b2c_fit_ridges(b2c_target *target, const b2c_window *window);

/* partition.c. Returns 0 unless there are several groups, of several cells. */
int b2c_plan_partition(b2c_planner *planner, b2c_target_plan *plan);

/* quick_part.c, from the nodes that the forward steps compute. */
void b2c_plan_quick_part(b2c_planner *planner, b2c_target_plan *plan, const b2c_ints *computed);

double b2c_density_of_vector(const b2c_target *target, int k); /* what the backward steps found of it */

/* pseudo_likelihood.c. The copy is between a plane and a vector with an entry for each non-centred coordinate. */
void b2c_fit_pseudo_likelihoods(b2c_target *target, const b2c_window *window);
void b2c_copy_non_centred(const b2c_target *target, double *plane, double *entries, int is_inward);
void b2c_archive_pseudo_likelihoods(b2c_target *target, b2c_archive *archive);

/* After b2c_target_gradient: the adjoints of the cells under their likelihoods alone. */
void b2c_find_likelihood_gradient(b2c_target *target);

#endif

/* A map from some of a target's coordinates to constrained values. Vectors are indexed by the target's slots. */
#ifndef B2C_TRANSFORM_H
#define B2C_TRANSFORM_H

#include "target/b2c_target.h"

typedef struct {
    /* Take the slots that are its own, and add its work. `slot_of` is -1 for a cell that it may not take. Returns NULL
     * if there are none. */
    const void *(*plan)(b2c_planner *planner, b2c_target_plan *target, const int *slot_of);

    void *(*create)(const void *plan, b2c_arena *arena);

    /* `x` begins as a copy of `q`. Returns the log Jacobian. */
    double (*constrain)(void *self, const double *q, double *x);

    /* From a gradient by `x` to one by `q`, with that of the log Jacobian added. */
    void (*pull_back)(void *self, const double *q, const double *x, double *gradient);

    void (*unconstrain)(void *self, double *x, b2c_rng *rng);

    /* For one that adapts: to `count` rows of values. The metric is from the fit before. */
    void (*fit)(void *self, const double *x, int count, const b2c_metric *metric, b2c_arena *scratch);
    void (*archive)(void *self, b2c_archive *archive);

    /* For one that can: after `constrain`, add each slot's log Jacobian to the total of its group. */
    void (*itemise)(const void *self, const int *group_of, double *totals);
} b2c_transform;

enum { B2C_TRANSFORM_COUNT = 3 };
extern const b2c_transform b2c_interval_transform, b2c_simplex_transform, b2c_cholesky_transform;
extern const b2c_transform *const b2c_transforms[B2C_TRANSFORM_COUNT];

/* For each site with this constraint, its size and then its slots. NULL if there is none. */
const b2c_ints *b2c_list_constrained(b2c_planner *planner, int constraint, const int *slot_of);

#endif

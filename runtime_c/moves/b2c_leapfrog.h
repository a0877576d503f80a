/* Hamiltonian trajectories on a target, for the moves that follow them. */
#ifndef B2C_LEAPFROG_H
#define B2C_LEAPFROG_H

#include "moves/b2c_trajectory.h"

enum { B2C_DIVERGENT_ERROR = 1000 };

typedef struct {
    double *q, *gradient, *preconditioned; /* the last is the covariance times the gradient */
    double log_density;
} b2c_point;

typedef struct b2c_leapfrog {
    b2c_target *target;
    int parts;                 /* of the metric, along which it moves */
    int substeps;              /* of each step; more than 1 only if the target has a quick part */
    double *launch, *velocity; /* the first is what a trajectory begins with */
    double *quick;
    void (*apply_covariance)(const struct b2c_leapfrog *self, const double *gradient, double *result);
    const void *owner; /* for a move that gives its own covariance in place of the metric's */
} b2c_leapfrog;

b2c_leapfrog b2c_new_leapfrog(b2c_target *target, int parts);
b2c_point b2c_new_point(const b2c_target *target);

/* Fill in a point from its `q`. It must be done again if the number of substeps changes. */
void b2c_evaluate_point(const b2c_leapfrog *self, b2c_point *at);

/* From `launch`. Returns the error in energy: infinite if it ends outside the support, and NaN if a parameter became
 * illegal. */
double b2c_follow(b2c_leapfrog *self, const b2c_point *from, b2c_point *to, double size, int steps,
                  b2c_trajectory_tuner *watcher /* or NULL */);

/* Set `launch` so as to retrace the trajectory that was just followed, with steps of this size. */
void b2c_turn_back(b2c_leapfrog *self, const b2c_point *end, double size);

/* Accept the point that was evaluated last. It becomes `here`, whose `q` must be the target's own. */
void b2c_arrive(const b2c_leapfrog *self, b2c_point *here, b2c_point *there);

static inline double b2c_drift_for(double kick) { return kick / (1 + kick * kick / 4); }

static inline double b2c_chance_of(double error) {
    return error <= 0 ? error > -INFINITY : error < B2C_DIVERGENT_ERROR ? b2c_exp(-error) : 0;
}

/* Robbins-Monro: the factor for a step size, from the n-th excess of the chance of acceptance over its target. */
static inline double b2c_step_correction(double excess, double n) { return exp(2.5 / pow(n + 3, 0.75) * excess); }

#endif

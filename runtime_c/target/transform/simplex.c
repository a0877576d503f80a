/* A probability vector is the softmax of its coordinates. That ignores their sum, which is given a normal
 * distribution of its own. */
#include "target/transform/b2c_transform.h"

typedef struct {
    const b2c_ints *vectors; /* for each, its length and then its slots */
    double *power;           /* in step with that list */
} transform;

static const void *plan(b2c_planner *planner, b2c_target_plan *target, const int *slot_of) {
    const b2c_ints *vectors = b2c_list_constrained(planner, B2C_SIMPLEX, slot_of);
    if (vectors) target->density_work += 60 + 12.0 * vectors->count;
    return vectors;
}

static void *create(const void *planned, b2c_arena *arena) {
    transform *self = B2C_NEW(arena, transform, 1);
    self->vectors = planned;
    self->power = B2C_NEW(arena, double, self->vectors->count + B2C_LANES);
    return self;
}

static double constrain(void *own, const double *q, double *x) {
    const transform *self = own;
    const int *const first = self->vectors->at, *const end = first + self->vectors->count;
    const int lanes = b2c_whole_lanes(self->vectors->count);
    double *power = self->power, log_jacobian = 0;
    for (const int *at = first; at != end; at += 1 + *at) {
        double top = -INFINITY, sum = 0;
        for (int k = 1; k <= *at; k++) top = q[at[k]] > top ? q[at[k]] : top, sum += q[at[k]];
        for (int k = 1; k <= *at; k++) power[at - first + k] = q[at[k]] - top;
        log_jacobian += sum - *at * top - 0.5 * sum * sum / *at;
    }
#pragma omp simd
    for (int k = 0; k < lanes; k++) power[k] = b2c_exp(power[k] < 0 ? power[k] : 0);
    for (const int *at = first; at != end; at += 1 + *at) {
        double total = 0;
        for (int k = 1; k <= *at; k++) total += power[at - first + k];
        const double share = 1 / total;
        for (int k = 1; k <= *at; k++) x[at[k]] = power[at - first + k] * share;
        log_jacobian -= *at * b2c_log(total);
    }
    return log_jacobian;
}

static void pull_back(void *own, const double *q, const double *x, double *gradient) {
    const b2c_ints *vectors = ((const transform *)own)->vectors;
    for (const int *at = vectors->at; at != vectors->at + vectors->count; at += 1 + *at) {
        double total = 0, sum = 0;
        for (int k = 1; k <= *at; k++) total += gradient[at[k]] = gradient[at[k]] * x[at[k]] + 1, sum += q[at[k]];
        const double mean = sum / *at;
        for (int k = 1; k <= *at; k++) gradient[at[k]] -= x[at[k]] * total + mean;
    }
}

static void unconstrain(void *own, double *x, b2c_rng *rng) {
    const b2c_ints *vectors = ((const transform *)own)->vectors;
    for (const int *at = vectors->at; at != vectors->at + vectors->count; at += 1 + *at) {
        double shift = rng ? b2c_normal(rng) / sqrt(*at) : 0;
        for (int k = 1; k <= *at; k++) shift -= (x[at[k]] = log(x[at[k]])) / *at;
        for (int k = 1; k <= *at; k++) x[at[k]] += shift;
    }
}

const b2c_transform b2c_simplex_transform = {plan, create, constrain, pull_back, unconstrain, NULL, NULL, NULL};

/* The mode of a target whose coordinates are all shared, by Newton's method.
 *
 * The curvature comes from differences of the gradient, and serves for as long as its steps gain well. It is taken by its
 * size where it has the wrong sign (Dauphin et al. 2014), and damped as by Marquardt (1963). */
#include <string.h>

#include "numerics/b2c_linalg.h"
#include "target/b2c_target.h"

static const double NUDGE = 1e-5;    /* of a unit */
static const double ARRIVED = 0.01;  /* the gain in log density that a whole step foresees */
static const double GOOD_PACE = 0.5; /* the ratio of two such gains in turn, at which the curvature is kept */
static const double LEAST_DAMPING = 1e-9, MOST_DAMPING = 1e9, DAMPING_RATIO = 8;

typedef struct {
    b2c_target *target;
    int size;
    double *q, *gradient, *trial, *trial_gradient, log_density;
    double *unit;             /* of each coordinate: its sd given the others, once the curvature is known */
    double *values, *vectors; /* of the curvature, in units */
    double *slopes, *matrix, damping;
} climb;

static void find_curvature(climb *c) {
    const int n = c->size;
    for (int i = 0; i < n; i++) {
        const double nudge = NUDGE * c->unit[i];
        memcpy(c->trial, c->q, (size_t)n * sizeof *c->q);
        c->trial[i] += nudge;
        b2c_target_gradient(c->target, c->trial, c->trial_gradient);
        for (int j = 0; j < n; j++) c->matrix[i * n + j] = (c->gradient[j] - c->trial_gradient[j]) / nudge;
        if (fabs(c->matrix[i * n + i]) > 0) c->unit[i] = 1 / sqrt(fabs(c->matrix[i * n + i]));
    }
    for (int k = 0; k < n * n; k++) c->matrix[k] *= c->unit[k / n] * c->unit[k % n];
    b2c_symmetric_eigen(c->matrix, n, c->values, c->vectors, c->slopes);
    c->target->work += 4.0 * n * n * n;
}

/* The gradient along each of the curvature's axes. Returns the gain that a whole step foresees. */
static double find_slopes(const climb *c) {
    double gain = 0;
    for (int j = 0; j < c->size; j++) c->trial[j] = c->gradient[j] * c->unit[j];
    for (int k = 0; k < c->size; k++) {
        c->slopes[k] = b2c_inner(c->vectors + k * c->size, c->trial, c->size);
        gain += b2c_square(c->slopes[k]) / (2 * fabs(c->values[k]));
    }
    return gain;
}

/* Returns 0 if no step gains. */
static int step_up(climb *c) {
    const int n = c->size;
    for (; c->damping < MOST_DAMPING; c->damping = fmax(1 / DAMPING_RATIO, DAMPING_RATIO * c->damping)) {
        memset(c->trial, 0, (size_t)n * sizeof *c->trial);
        for (int k = 0; k < n; k++)
            b2c_add_multiple(c->trial, c->slopes[k] / (fabs(c->values[k]) + c->damping), c->vectors + k * n, n);
        for (int j = 0; j < n; j++) c->trial[j] = c->q[j] + c->trial[j] * c->unit[j];
        const double log_density = b2c_target_density(c->target, c->trial, c->trial_gradient);
        if (!(log_density > c->log_density && log_density < INFINITY)) continue;
        memcpy(c->q, c->trial, (size_t)n * sizeof *c->q);
        memcpy(c->gradient, c->trial_gradient, (size_t)n * sizeof *c->q);
        c->log_density = log_density;
        c->damping = fmax(LEAST_DAMPING, c->damping / b2c_square(DAMPING_RATIO));
        return 1;
    }
    return 0;
}

static int reaches_mode(climb *c, double work) {
    for (c->target->work = 0; c->target->work < work;) {
        find_curvature(c);
        double gain = find_slopes(c), last = INFINITY;
        if (gain < ARRIVED) return *c->values > 0;
        for (; gain < GOOD_PACE * last && gain > ARRIVED * GOOD_PACE; last = gain, gain = find_slopes(c))
            if (!step_up(c)) return 0;
        if (isnan(gain)) return 0;
    }
    return 0;
}

int b2c_go_to_mode(b2c_target *target, double work) {
    b2c_arena *scratch = target->context->scratch;
    const int n = target->size;
    if (!b2c_find_coordinates(target)) return 0;
    climb c = {.target = target, .size = n, .damping = LEAST_DAMPING};
    double **vectors[] = {&c.q, &c.gradient, &c.trial, &c.trial_gradient, &c.unit, &c.values, &c.slopes};
    for (size_t k = 0; k < sizeof vectors / sizeof *vectors; k++)
        *vectors[k] = B2C_NEW(scratch, double, target->plan->slot_count + 2 * B2C_LANES);
    c.vectors = B2C_NEW(scratch, double, n *n), c.matrix = B2C_NEW(scratch, double, n *n);
    for (int j = 0; j < n; j++) c.q[j] = target->q[j], c.unit[j] = 1;
    c.log_density = b2c_target_density(target, c.q, c.gradient);
    if (!reaches_mode(&c, work)) {
        b2c_reject(target);
        return 0;
    }
    b2c_target_density(target, c.q, c.gradient);
    b2c_accept(target, c.q);
    for (int k = 0; k < n * n; k++) c.vectors[k] *= c.unit[k % n] / sqrt(c.values[k / n]);
    b2c_multiply_matrices(c.vectors, 1, c.vectors, n, c.matrix);
    return b2c_set_normal(&target->metric, c.q, c.matrix);
}

void b2c_draw_about_mode(b2c_target *target) {
    double *q = B2C_NEW(target->context->scratch, double, target->plan->slot_count + 2 * B2C_LANES);
    b2c_draw_from_metric(&target->metric, B2C_BOTH_PARTS, &target->context->rng, q);
    b2c_add_multiple(q, 1, target->metric.mean, target->size);
    if (!isfinite(b2c_target_density(target, q, NULL)))
        b2c_target_density(target, memcpy(q, target->metric.mean, (size_t)target->size * sizeof *q), NULL);
    b2c_accept(target, q);
}

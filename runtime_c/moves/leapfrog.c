/* Following a trajectory.
 *
 * It follows the velocity, not the momentum, so each step applies the covariance once and never its inverse. A step is
 * a leapfrog whose kick and drift differ in length, so that on the normal that the metric assumes it is an exact
 * rotation (compare Casas, Sanz-Serna and Shaw 2022, "Split Hamiltonian Monte Carlo revisited"). Only the departure
 * from that normal costs energy, which allows far longer steps where there are many coordinates.
 *
 * Where cheap terms are what keeps the steps short, a step is cut into substeps that feel only those. The dear terms
 * give their whole impulse at its ends (Sexton and Weingarten 1992). */
#include <string.h>

#include "moves/b2c_leapfrog.h"

static void apply_metric(const b2c_leapfrog *self, const double *gradient, double *result) {
    b2c_apply_covariance(&self->target->metric, self->parts, gradient, result);
    self->target->work += self->target->metric.work;
}

b2c_leapfrog b2c_new_leapfrog(b2c_target *target, int parts) {
    return (b2c_leapfrog){
        target, parts, 1, b2c_new_vector(target), b2c_new_vector(target), b2c_new_vector(target), apply_metric, NULL};
}

b2c_point b2c_new_point(const b2c_target *target) {
    return (b2c_point){b2c_new_vector(target), b2c_new_vector(target), b2c_new_vector(target), 0};
}

/* Speeds up for `time`, then moves for `drift`. Returns the gain in kinetic energy. */
static double kick_and_drift(const b2c_point *from, double *restrict velocity, double *to, double time, double drift,
                             int lanes) {
    double gain[B2C_LANES] = {0};
    const double *q = from->q, *gradient = from->gradient, *preconditioned = from->preconditioned;
    for (int first = 0; first < lanes; first += B2C_LANES) {
#pragma omp simd
        for (int k = 0; k < B2C_LANES; k++) {
            const int j = first + k;
            const double change = time * preconditioned[j];
            gain[k] += gradient[j] * (velocity[j] + 0.5 * change);
            velocity[j] += change;
            to[j] = q[j] + drift * velocity[j];
        }
    }
    return time * (((gain[0] + gain[4]) + (gain[2] + gain[6])) + ((gain[1] + gain[5]) + (gain[3] + gain[7])));
}

static void find_force(const b2c_leapfrog *self, b2c_point *at) {
    if (self->substeps > 1) b2c_quick_gradient(self->target, at->q, self->quick);
    b2c_target_gradient(self->target, at->q, at->gradient);
    for (int j = 0; self->substeps > 1 && j < self->target->size; j++)
        at->gradient[j] += (self->substeps - 1) * (at->gradient[j] - self->quick[j]);
    self->apply_covariance(self, at->gradient, at->preconditioned);
}

void b2c_evaluate_point(const b2c_leapfrog *self, b2c_point *at) {
    find_force(self, at);
    at->log_density = b2c_finish_density(self->target);
}

static double kick_of(const b2c_leapfrog *self, double size) { return 2 * tan(size / (2 * self->substeps)); }

/* The gain in energy, less the starting density, were the trajectory to end here with a last half kick. */
static double energy_if_ended(const b2c_leapfrog *self, b2c_point *at, double kinetic, double half_kick) {
    double gain = 0;
#pragma omp simd reduction(+ : gain)
    for (int j = 0; j < self->target->size; j++)
        gain += at->gradient[j] * (self->velocity[j] + 0.5 * half_kick * at->preconditioned[j]);
    at->log_density = b2c_finish_density(self->target);
    return kinetic + half_kick * gain - at->log_density;
}

double b2c_follow(b2c_leapfrog *self, const b2c_point *from, b2c_point *to, double size, int steps,
                  b2c_trajectory_tuner *watcher) {
    b2c_target *target = self->target;
    const int lanes = b2c_whole_lanes(target->size);
    const double kick = kick_of(self, size), drift = b2c_drift_for(kick);
    double kinetic = 0, error = NAN;
    memcpy(self->velocity, self->launch, (size_t)lanes * sizeof(double));
    for (int taken = 0; taken < steps;) {
        kinetic += kick_and_drift(taken ? to : from, self->velocity, to->q, taken ? kick : kick / 2, drift, lanes);
        for (int substep = 1; substep < self->substeps; substep++) {
            b2c_quick_gradient(target, to->q, to->gradient);
            self->apply_covariance(self, to->gradient, to->preconditioned);
            kinetic += kick_and_drift(to, self->velocity, to->q, kick, drift, lanes);
        }
        if (!(kinetic < B2C_DIVERGENT_ERROR * (1.0 + target->size))) return isnan(kinetic) ? NAN : B2C_DIVERGENT_ERROR;
        find_force(self, to);
        if (++taken == steps || watcher) error = from->log_density + energy_if_ended(self, to, kinetic, kick / 2);
        if (watcher) b2c_watch_trajectory(watcher, taken, to->q, b2c_chance_of(error));
    }
    return error;
}

void b2c_turn_back(b2c_leapfrog *self, const b2c_point *end, double size) {
    const double half_kick = kick_of(self, size) / 2;
    for (int j = 0; j < self->target->size; j++)
        self->launch[j] = -(self->velocity[j] + half_kick * end->preconditioned[j]);
}

void b2c_arrive(const b2c_leapfrog *self, b2c_point *here, b2c_point *there) {
    const b2c_point old = *here;
    b2c_accept(self->target, there->q);
    *here = *there, *there = old;
    there->q = here->q, here->q = old.q;
}

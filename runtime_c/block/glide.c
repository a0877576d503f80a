/* Hamiltonian Monte Carlo on the block, with a jittered step and duration (Neal 2011).
 * It follows the velocity, not the momentum, so each step applies the covariance once and never its inverse.
 *
 * A step is a leapfrog whose kick and drift differ in length, so that on the normal that the metric assumes it is an
 * exact rotation (compare Casas, Sanz-Serna and Shaw 2022, "Split Hamiltonian Monte Carlo revisited"). Only the
 * departure from that normal costs energy, which allows far longer steps where there are many coordinates. */
#include "block/b2c_block.h"

enum { DIVERGENT_ERROR = 1000 };
static const double TURNING_POWER = 1.05;

/* Speeds up by `time` along the push, then moves for `drift`. Returns the gain in kinetic energy. */
static double kick_and_drift(const b2c_point *from, double *restrict velocity, double *to, double time, double drift,
                             int lanes) {
    double gain[B2C_LANES] = {0};
    const double *q = from->q, *gradient = from->gradient, *push = from->push;
    for (int first = 0; first < lanes; first += B2C_LANES) {
#pragma omp simd
        for (int k = 0; k < B2C_LANES; k++) {
            const int j = first + k;
            const double change = time * push[j];
            gain[k] += gradient[j] * (velocity[j] + 0.5 * change);
            velocity[j] += change;
            to[j] = q[j] + drift * velocity[j];
        }
    }
    return time * (((gain[0] + gain[4]) + (gain[2] + gain[6])) + ((gain[1] + gain[5]) + (gain[3] + gain[7])));
}

static void evaluate(b2c_chain *chain, b2c_point *point) {
    b2c_block_gradient(chain, point->q, point->gradient);
    b2c_apply_covariance(chain, point->gradient, point->push);
}

static void watch_turning(b2c_chain *chain, double chance, double duration) {
    const b2c_block_plan *block = &chain->model->block;
    for (int j = 0; j < block->size; j++) {
        const int is_shared = j < block->shared_count, k = is_shared ? j : block->shared_count;
        const double move = chain->there.q[j] - chain->here.q[j];
        const double weight = chance * move / (chain->metric.variance[j] + 1e-300) / (is_shared ? 1 : block->size - k);
        chain->jumped[k] += weight * move;
        chain->turned[k] += weight * 2 * duration * chain->velocity[j];
    }
}

/* The squared jump grows as the square of a short duration, and stops growing as paths turn back. The duration is
 * moved to where, for the coordinates that mix worst, it grows as TURNING_POWER: for a normal, just past a quarter turn. */
void b2c_learn_duration(b2c_chain *chain) {
    const b2c_block_plan *block = &chain->model->block;
    const int count = block->shared_count + (block->size > block->shared_count);
    double least = INFINITY, power = 0, total = 0;
    for (int k = 0; k < count; k++) least = fmin(least, chain->jumped[k]);
    for (int k = 0; k < count; k++) {
        const double weight = pow(least / chain->jumped[k], 3);
        power += weight * chain->turned[k] / chain->jumped[k];
        total += weight;
        chain->jumped[k] = chain->turned[k] = 0;
    }
    if (isfinite(power / total)) chain->duration *= exp(fmin(fmax(0.7 * (power / total - TURNING_POWER), -0.3), 0.4));
    chain->duration = fmax(0.7, fmin(chain->duration, chain->step * chain->most_steps));
}

double b2c_glide(b2c_chain *chain) {
    b2c_point *here = &chain->here, *there = &chain->there;
    if (!b2c_locate_block(chain)) return 0;
    if (!chain->has_gradient)
        evaluate(chain, here), here->log_density = b2c_finish_density(chain), chain->has_gradient = 1;
    const int lanes = b2c_lanes(&chain->model->block.slots);
    const double luck = b2c_uniform(&chain->rng), usual = chain->step * (0.85 + 0.3 * b2c_uniform(&chain->rng));
    const double step = luck < 0.03 ? usual / 4 : usual; /* now and then a short step, to get out of a stiff corner */
    const double wanted = chain->duration * (0.6 + 0.8 * b2c_uniform(&chain->rng)) / usual + b2c_uniform(&chain->rng);
    const int steps = (int)fmin(fmax(wanted, 1), chain->most_steps);
    const double kick = 2 * tan(step / 2), drift = kick / (1 + kick * kick / 4); /* which is sin(step) */
    double kinetic = 0;
    b2c_draw_from_metric(chain, chain->velocity);
    for (int k = 0; k < steps && isfinite(kinetic); k++, chain->leapfrogs++) {
        kinetic += kick_and_drift(k ? there : here, chain->velocity, there->q, k ? kick : kick / 2, drift, lanes);
        evaluate(chain, there);
    }
    kinetic += kick_and_drift(there, chain->velocity, there->q, kick / 2, 0, lanes);
    there->log_density = b2c_finish_density(chain);
    const double error =
        isfinite(there->log_density + kinetic) ? here->log_density - there->log_density + kinetic : NAN;
    const double chance = error <= 0 ? 1 : error < DIVERGENT_ERROR ? b2c_exp(-error) : 0;
    chain->divergences += !(error < DIVERGENT_ERROR);
    chain->glides.tried++;
    chain->glides.accepted += chance;
    if (chain->is_adapting && chance > 0 && step == usual) watch_turning(chain, chance, step * steps);
    if (b2c_uniform(&chain->rng) < chance) {
        const b2c_point old = *here;
        *here = *there, *there = old;
        chain->has_weight = 0;
    } else {
        b2c_place_block(chain, here->q);
    }
    return chance;
}

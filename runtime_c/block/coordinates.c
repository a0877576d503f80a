/* Unbounded coordinates for bounded cells and for probability vectors.
 *
 * A variance or a probability that can lie near its bound has a long tail on the log scale, which is where samplers
 * crawl. So that scale is reached through a bend, t = centre + scale (u + bend p(u)^2), where p is a smooth form of the
 * positive part; with a negative scale it faces the other way. Burn-in fits it to make u about symmetric. */
#include <string.h>

#include "block/b2c_block.h"

enum { GRID = 20 };
static const double MOST_BEND = 1.5;

B2C_INLINE double positive_part(double u) { return 0.5 * (sqrt(u * u + 1) + u); }

static double constrain_bounded(b2c_chain *chain, double *x) {
    const b2c_bounded *cells = &chain->model->block.bounded;
    const int count = cells->coordinates.count, lanes = b2c_lanes(&cells->coordinates);
    const double *q = b2c_gather(x, &cells->coordinates, 0, chain->spare[0]);
    const double *bend = chain->bend, *centre = chain->bend_centre, *scale = chain->bend_scale;
    const double *origin = cells->origin, *span = cells->span, *has_two = cells->has_two;
    double *value = chain->spare[1], *slope = chain->slope, *offset = chain->offset, *log_jacobian = chain->spare[0],
           sum = 0;
#pragma omp simd
    for (int k = 0; k < lanes; k++) {
        const double u = q[k], root = sqrt(u * u + 1), p = 0.5 * (root + u), over_root = 1 / root,
                     extra = bend[k] * p * p;
        const double t = centre[k] + scale[k] * (u + extra), growth = 1 + 2 * extra * over_root,
                     rise = scale[k] * growth;
        const double exponent = has_two[k] != 0 ? -fabs(t) : t, power = b2c_exp(exponent);
        const double large = 1 / (1 + (has_two[k] != 0 ? power : 0)), small = power * large;
        const double tilt = has_two[k] == 0 ? 1 : t > 0 ? small - large : large - small;
        value[k] = origin[k] + span[k] * (((has_two[k] != 0) & (t > 0)) ? large : small);
        slope[k] = span[k] * small * large * rise;
        offset[k] = tilt * rise + 2 * extra * over_root * over_root * (2 - u * over_root) / growth;
        log_jacobian[k] = exponent + b2c_log(large * large * growth);
    }
    for (int k = 0; k < count; k++) sum += log_jacobian[k], x[cells->coordinates.column->cell[k]] = value[k];
    return sum;
}

/* A softmax. It ignores the coordinates' sum, so that is given a normal distribution of its own. */
static double constrain_simplex(const int *coordinates, int size, double *x) {
    double top = -INFINITY, sum = 0, total = 0;
    for (int k = 0; k < size; k++) top = fmax(top, x[coordinates[k]]), sum += x[coordinates[k]];
    for (int k = 0; k < size; k++) total += x[coordinates[k]] = b2c_exp(x[coordinates[k]] - top);
    for (int k = 0; k < size; k++) x[coordinates[k]] /= total;
    return sum - size * (top + log(total)) - 0.5 * sum * sum / size;
}

double b2c_constrain(b2c_chain *chain, const double *q, double *x) {
    const b2c_block_plan *block = &chain->model->block;
    memcpy(x, q, (size_t)block->size * sizeof *x);
    chain->constrained = q;
    double log_jacobian = block->bounded.coordinates.count ? constrain_bounded(chain, x) : 0;
    for (const int *at = block->simplices.at; at != block->simplices.at + block->simplices.count; at += 1 + *at)
        log_jacobian += constrain_simplex(at + 1, *at, x);
    return log_jacobian;
}

void b2c_pull_back(b2c_chain *chain, double *gradient) {
    const b2c_block_plan *block = &chain->model->block;
    const double *x = chain->natural;
    for (int k = 0; k < block->bounded.coordinates.count; k++) {
        const int j = block->bounded.coordinates.column->cell[k];
        gradient[j] = gradient[j] * chain->slope[k] + chain->offset[k];
    }
    for (const int *at = block->simplices.at; at != block->simplices.at + block->simplices.count; at += 1 + *at) {
        double total = 0, sum = 0;
        for (int k = 1; k <= *at; k++)
            total += gradient[at[k]] = gradient[at[k]] * x[at[k]] + 1, sum += chain->constrained[at[k]];
        for (int k = 1; k <= *at; k++) gradient[at[k]] -= x[at[k]] * total + sum / *at;
    }
}

/* The bend is convex, so Newton's method comes down on the root from above. */
static double unbend(double y, double bend) {
    double u = y, step = bend;
    for (int k = 0; k < 200 && step > 1e-15 * (1 + fabs(u)); k++) {
        const double extra = bend * b2c_square(positive_part(u));
        u -= step = (u + extra - y) / (1 + 2 * extra / sqrt(u * u + 1));
    }
    return u;
}

void b2c_unconstrain(b2c_chain *chain, double *x) {
    const b2c_block_plan *block = &chain->model->block;
    const b2c_bounded *cells = &block->bounded;
    for (int k = 0; k < cells->coordinates.count; k++) {
        double *cell = &x[cells->coordinates.column->cell[k]];
        const double rest = cells->has_two[k] ? cells->origin[k] + cells->span[k] - *cell : cells->span[k];
        *cell = unbend((log((*cell - cells->origin[k]) / rest) - chain->bend_centre[k]) / chain->bend_scale[k],
                       chain->bend[k]);
    }
    for (const int *at = block->simplices.at; at != block->simplices.at + block->simplices.count; at += 1 + *at) {
        double shift = b2c_normal(&chain->rng) / sqrt(*at);
        for (int k = 1; k <= *at; k++) shift -= (x[at[k]] = log(x[at[k]])) / *at;
        for (int k = 1; k <= *at; k++) x[at[k]] += shift;
    }
}

/* The mean, sd and skewness of a bent unit normal. */
static void bent_moments(double bend, double *moments) {
    double raw[3] = {0, 0, 0};
    for (int k = -GRID; k <= GRID; k++) {
        const double u = 0.3 * k, y = u + bend * b2c_square(positive_part(u)),
                     mass = 0.3 * exp(-0.5 * u * u - B2C_LOG_SQRT_2PI);
        raw[0] += mass * y, raw[1] += mass * y * y, raw[2] += mass * y * y * y;
    }
    moments[0] = raw[0];
    moments[1] = sqrt(raw[1] - raw[0] * raw[0]);
    moments[2] = (raw[2] - 3 * raw[0] * raw[1] + 2 * pow(raw[0], 3)) / pow(moments[1], 3);
}

void b2c_fit_bend(b2c_chain *chain, int k, double mean, double sd, double skewness) {
    double low = 0, high = MOST_BEND, moments[3] = {0, 1, 0};
    chain->bend[k] = 0;
    for (int halving = 0; skewness != 0 && halving < 8; halving++) {
        chain->bend[k] = (low + high) / 2;
        bent_moments(chain->bend[k], moments);
        if (moments[2] < fabs(skewness))
            low = chain->bend[k];
        else
            high = chain->bend[k];
    }
    chain->bend_scale[k] = copysign(sd / moments[1], skewness);
    chain->bend_centre[k] = mean - chain->bend_scale[k] * moments[0];
}

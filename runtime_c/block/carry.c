/* A change of one influential discrete cell, such as a change point, that carries the coefficients along with it.
 *
 * Alone, such a cell is held in place by coefficients that fit its present value. Here they are proposed afresh from
 * the normal that Newton's method finds under the new value, which is exact if they enter linearly. */
#include <string.h>

#include "block/b2c_block.h"
#include "numerics/b2c_linalg.h"

typedef struct {
    double mean[B2C_MOST_CARRIED], factor[B2C_MOST_CARRIED * B2C_MOST_CARRIED];
} normal;

enum { MOST_NEWTON_STEPS = 8, NEAR = 9 /* a squared distance in sds, for each coefficient */ };

/* Returns the step's squared length in sds, or NaN unless the density is concave at q. */
static double newton_step(b2c_chain *chain, double *q, normal *fit) {
    const b2c_ints *carried = &chain->model->block.carried;
    const int n = carried->count;
    double *gradient = chain->there.gradient;
    if (!isfinite(b2c_block_density(chain, q, gradient))) return NAN;
    for (int i = 0; i < n; i++) fit->mean[i] = gradient[carried->at[i]];
    for (int i = 0; i < n; i++) {
        const double start = q[carried->at[i]], step = 1e-4 * (1 + fabs(start));
        q[carried->at[i]] += step;
        b2c_block_density(chain, q, gradient);
        q[carried->at[i]] = start;
        for (int j = 0; j < n; j++) fit->factor[i * n + j] = (fit->mean[j] - gradient[carried->at[j]]) / step;
    }
    if (!b2c_cholesky(fit->factor, n)) return NAN;
    b2c_solve_lower(fit->factor, n, fit->mean);
    double length = 0;
    for (int i = 0; i < n; i++) length += b2c_square(fit->mean[i]);
    b2c_solve_upper(fit->factor, n, fit->mean);
    for (int i = 0; i < n; i++) fit->mean[i] += q[carried->at[i]];
    return length;
}

/* The fit depends on q alone, however many steps it takes. Returns 0 if there is none. */
static int approximate(b2c_chain *chain, double *q, normal *fit) {
    const b2c_ints *carried = &chain->model->block.carried;
    double start[B2C_MOST_CARRIED], length = newton_step(chain, q, fit);
    for (int i = 0; i < carried->count; i++) start[i] = q[carried->at[i]];
    for (int step = 1; step < MOST_NEWTON_STEPS && length > NEAR * carried->count; step++) {
        for (int i = 0; i < carried->count; i++) q[carried->at[i]] = fit->mean[i];
        length = newton_step(chain, q, fit);
    }
    for (int i = 0; i < carried->count; i++) q[carried->at[i]] = start[i];
    return !isnan(length);
}

/* The posterior at q over its chance of being proposed. */
static double log_weight(b2c_chain *chain, const double *q, const normal *from) {
    const b2c_ints *carried = &chain->model->block.carried;
    const int n = carried->count;
    b2c_place_block(chain, q);
    double sum = b2c_log_density(chain);
    for (int j = 0; j < n; j++) {
        double z = 0;
        for (int i = j; i < n; i++) z += from->factor[i * n + j] * (q[carried->at[i]] - from->mean[i]);
        sum += 0.5 * z * z - log(from->factor[j * n + j]);
    }
    return sum;
}

static void set_pivot(b2c_chain *chain, int cell, double value) {
    chain->state.value[cell] = value;
    b2c_run_steps(&chain->model->refresh, &chain->state);
}

void b2c_carry(b2c_chain *chain) {
    const b2c_block_plan *block = &chain->model->block;
    const int cell = block->pivots.at[(int)(b2c_uniform(&chain->rng) * block->pivots.count)], n = block->carried.count;
    const double low = ceil(chain->state.low[cell]), high = floor(chain->state.high[cell]),
                 old = chain->state.value[cell];
    const double luck = b2c_uniform(&chain->rng), any = low + floor((high - low) * b2c_uniform(&chain->rng));
    const double proposed = high - low < 2 || luck < 0.2 ? any + (any >= old) : luck < 0.6 ? old - 1 : old + 1;
    double *here = chain->here.q, *there = chain->there.q, z[B2C_MOST_CARRIED], log_ratio = -INFINITY;
    normal forth, back;
    chain->carries.tried++;
    if (proposed < low || proposed > high || !b2c_locate_block(chain)) return;
    memcpy(there, here, (size_t)block->size * sizeof *there);
    set_pivot(chain, cell, proposed);
    if (approximate(chain, there, &forth)) {
        for (int i = 0; i < n; i++) z[i] = b2c_normal(&chain->rng);
        b2c_solve_upper(forth.factor, n, z);
        for (int i = 0; i < n; i++) there[block->carried.at[i]] = forth.mean[i] + z[i];
        const double weight = log_weight(chain, there, &forth);
        set_pivot(chain, cell, old);
        if (isfinite(weight) && approximate(chain, there, &back)) log_ratio = weight - log_weight(chain, here, &back);
    }
    const int is_accepted = log_ratio > -b2c_exponential(&chain->rng);
    chain->carries.accepted += is_accepted;
    b2c_place_block(chain, is_accepted ? there : here);
    set_pivot(chain, cell, is_accepted ? proposed : old);
    b2c_forget_block(chain);
}

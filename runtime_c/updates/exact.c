/* Draws from full conditionals of known form. A draw that fails, as from an improper conditional, leaves its site. */
#include "numerics/b2c_linalg.h"
#include "updates/b2c_chain.h"

enum { POWER_COUNT = 4, LOG = 4, LOG1M = 5, BASIS_COUNT = 6 };
static const double POWERS[POWER_COUNT] = {-2, -1, 1, 2};

static double raised(double x, double power) {
    const double y = fabs(power) == 2 ? x * x : fabs(power) == 0.5 ? sqrt(x) : x;
    return power < 0 ? 1 / y : y;
}

static double collected_density(const double *c, double t, int is_on_log_scale) {
    const double x = is_on_log_scale ? exp(t) : t;
    double sum = (is_on_log_scale ? (c[LOG] + 1) * t : 0) + (c[LOG1M] ? c[LOG1M] * log1p(-x) : 0);
    for (int b = 0; b < POWER_COUNT; b++) sum += c[b] ? c[b] * raised(x, POWERS[b]) : 0;
    return sum;
}

/* With no standard form, the coefficients still make each evaluation cost the same for any amount of data. */
static double slice_collected(b2c_chain *chain, const double *c, double x, double low, double high, double *scale) {
    const int is_log = low >= 0 && (c[0] || c[1] || c[LOG]) && x > 0;
    const double start = is_log ? log(x) : x;
    b2c_slice slice;
    if (is_log) low = log(fmax(low, B2C_SMALLEST_DRAW)), high = log(high);
    double t =
        b2c_slice_begin(&slice, &chain->rng, start, collected_density(c, start, is_log), 1.4 * *scale, low, high, 0);
    while (!b2c_slice_next(&slice, &chain->rng, collected_density(c, t, is_log), &t)) continue;
    b2c_learn_scale(chain, scale, t - start);
    return is_log ? exp(t) : t;
}

static double draw_known_form(b2c_rng *rng, int bases, const double *c, double low, double high) {
    if (!(bases & ~(B2C_LINEAR | B2C_SQUARE)) && c[3] < 0) {
        const double variance = -0.5 / c[3];
        return b2c_draw_normal_between(rng, c[2] * variance, sqrt(variance), low, high);
    }
    if (!(bases & ~(B2C_LOG | B2C_LOG1M)) && low >= 0 && high <= 1)
        return b2c_draw_beta_between(rng, c[LOG] + 1, c[LOG1M] + 1, low, high);
    for (int b = 0; b < POWER_COUNT; b++) { /* x to this power has a gamma distribution */
        if ((bases & ~B2C_LOG) != 1 << b || low < 0) continue;
        const double power = POWERS[b], from = raised(power > 0 ? low : high, power),
                     to = raised(power > 0 ? high : low, power);
        return raised(b2c_draw_gamma_between(rng, (c[LOG] + 1) / power, -c[b], from, to), 1 / power);
    }
    return NAN;
}

static void draw_normals(b2c_chain *chain, const b2c_colour *colour) {
    const int lanes = b2c_lanes(&colour->cells), stride = lanes + B2C_LANES;
    double *x = chain->scratch;
    const double *linear = b2c_gather(chain->state.linear, &colour->cells, 0, x + stride);
    const double *square = b2c_gather(chain->state.square, &colour->cells, 0, x + 2 * stride);
    const double *before = b2c_gather(chain->state.value, &colour->cells, 0, x + 3 * stride);
    b2c_normals(&chain->rng, x, colour->count);
#pragma omp simd
    for (int k = 0; k < lanes; k++) {
        const double variance = -0.5 / square[k], drawn = linear[k] * variance + sqrt(variance) * x[k], old = before[k];
        x[k] = fabs(drawn) < INFINITY ? drawn : old;
    }
    b2c_scatter(chain->state.value, &colour->cells, 0, x);
}

void b2c_draw_conjugate(b2c_chain *chain, const b2c_colour *colour) {
    b2c_state *state = &chain->state;
    double *const planes[BASIS_COUNT] = {state->inverse_square, state->inverse, state->linear,
                                         state->square,         state->log,     state->log1m};
    const int bases = colour->kind.bases;
    for (int b = 0; b < BASIS_COUNT; b++)
        if (bases >> b & 1) b2c_clear(planes[b], &colour->sums);
    b2c_run_steps(&colour->terms, state);
    if (bases == (B2C_LINEAR | B2C_SQUARE) && !colour->is_bounded && colour->count > 2) {
        draw_normals(chain, colour);
        return;
    }
    for (int k = 0; k < colour->count; k++) {
        const int cell = colour->cells.column->cell[k];
        double c[BASIS_COUNT];
        for (int b = 0; b < BASIS_COUNT; b++) c[b] = bases >> b & 1 ? planes[b][cell] : 0;
        double x = draw_known_form(&chain->rng, bases, c, state->low[cell], state->high[cell]);
        if (!isfinite(x))
            x = slice_collected(chain, c, state->value[cell], state->low[cell], state->high[cell],
                                b2c_scales_of(chain, colour) + k);
        state->value[cell] = x;
    }
}

static void find_gradient(b2c_chain *chain, const b2c_colour *colour) {
    b2c_clear(chain->state.adjoint, &colour->sums);
    b2c_run_steps(&colour->terms, &chain->state);
    b2c_run_steps(&colour->backward, &chain->state);
}

/* The gradient of a quadratic is linear, so its change along each axis gives the precision exactly. */
void b2c_draw_normal(b2c_chain *chain, const b2c_colour *colour) {
    b2c_state *state = &chain->state;
    const int n = colour->kind.size, total = colour->cells.count, *cells = colour->cells.column->cell;
    double *start = chain->scratch, *slope = start + total, *precision = slope + total;
    find_gradient(chain, colour);
    for (int k = 0; k < total; k++) start[k] = state->value[cells[k]], slope[k] = state->adjoint[cells[k]];
    for (int axis = 0; axis < n; axis++) {
        for (int k = axis; k < total; k += n) state->value[cells[k]] += 1 + fabs(start[k]);
        b2c_run_steps(&colour->refresh, state);
        find_gradient(chain, colour);
        for (int k = 0; k < total; k++)
            precision[(size_t)k * (size_t)n + (size_t)axis] =
                (slope[k] - state->adjoint[cells[k]]) / (1 + fabs(start[k - k % n + axis]));
        for (int k = axis; k < total; k += n) state->value[cells[k]] = start[k];
    }
    for (int first = 0; first < total; first += n) {
        if (n == 1) {
            const double c[BASIS_COUNT] = {
                0, 0, slope[first] + precision[first] * start[first], -0.5 * precision[first], 0, 0};
            const double low = state->low[cells[first]], high = state->high[cells[first]];
            const double x = draw_known_form(&chain->rng, B2C_LINEAR | B2C_SQUARE, c, low, high);
            state->value[cells[first]] =
                isfinite(x) ? x
                            : slice_collected(chain, c, start[first], low, high, b2c_scales_of(chain, colour) + first);
        } else if (b2c_draw_canonical_normal(&chain->rng, precision + (size_t)first * (size_t)n, slope + first, n)) {
            for (int k = first; k < first + n; k++) state->value[cells[k]] += slope[k];
        }
    }
}

/* With the normalisers held still, the gradient is the sufficient statistic: counts / x, or minus half a scatter. */
void b2c_draw_constrained(b2c_chain *chain, const b2c_colour *colour) {
    b2c_state *state = &chain->state;
    const int size = colour->kind.size, n = (int)(sqrt(size) + 0.5);
    double *statistic = chain->scratch, *x = statistic + size;
    find_gradient(chain, colour);
    for (int site = 0; site < colour->count; site++) {
        const int *cells = colour->cells.column->cell + (size_t)site * (size_t)size;
        int is_drawn = 1;
        if (colour->kind.method == B2C_DIRICHLET) {
            for (int k = 0; k < size; k++)
                statistic[k] =
                    state->value[cells[k]] ? fmax(state->value[cells[k]] * state->adjoint[cells[k]] + 1, 1e-12) : 0;
            b2c_draw_dirichlet(&chain->rng, statistic, size, x);
            for (int k = 0; k < size; k++) is_drawn &= !isnan(x[k]), x[k] = x[k] ? fmax(x[k], 1e-200) : 0;
        } else {
            double freedom = n + 1;
            for (int k = colour->first_normaliser.at[site]; k < colour->first_normaliser.at[site + 1]; k++)
                freedom += 2 * state->adjoint[colour->normalisers.at[k]];
            for (int k = 0; k < size; k++)
                statistic[k] = -state->adjoint[cells[k]] - state->adjoint[cells[k % n * n + k / n]];
            is_drawn = b2c_draw_wishart(&chain->rng, statistic, freedom, n, x, x + size);
        }
        for (int k = 0; is_drawn && k < size; k++) state->value[cells[k]] = x[k];
    }
}

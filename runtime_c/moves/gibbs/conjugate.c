/* One cell whose every term is a sum of its powers and logs. Their coefficients spell a normal, a gamma or a beta. */
#include "moves/gibbs/b2c_sweeper.h"
#include "numerics/b2c_slice.h"

enum { POWER_COUNT = 4, LOG = 4, LOG1M = 5, BASIS_COUNT = 6 };
static const double POWERS[POWER_COUNT] = {-2, -1, 1, 2};

static double raised(double x, double power) {
    const double y = fabs(power) == 2 ? x * x : fabs(power) == 0.5 ? sqrt(x) : x;
    return power < 0 ? 1 / y : y;
}

/* Powers count from their values at x0, with x - x0 taken out as a factor. Under a near-exact fit the coefficients are
 * huge, and the powers themselves would cancel to rounding noise. */
static double collected_density(const double *c, double t, int is_on_log_scale, double x0) {
    const double x = is_on_log_scale ? exp(t) : t;
    double sum = (is_on_log_scale ? (c[LOG] + 1) * t : 0) + (c[LOG1M] ? c[LOG1M] * log1p(-x) : 0);
    if (c[0] || c[1]) sum -= (x - x0) / x / x0 * (c[1] + (c[0] ? c[0] * (1 / x + 1 / x0) : 0));
    return sum + (x - x0) * (c[2] + c[3] * (x + x0));
}

/* With no standard form, the coefficients still make each evaluation cost the same for any amount of data. */
static double slice_collected(b2c_sweeper *sweep, const double *c, double x, double low, double high, double *scale) {
    const int is_log = low >= 0 && (c[0] || c[1] || c[LOG]) && x > 0;
    const double start = is_log ? log(x) : x, x0 = is_log ? exp(start) : x;
    b2c_slice slice;
    if (is_log) low = log(fmax(low, B2C_SMALLEST_DRAW)), high = log(high);
    double t =
        b2c_slice_begin(&slice, sweep->rng, start, collected_density(c, start, is_log, x0), 1.4 * *scale, low, high, 0);
    while (!b2c_slice_next(&slice, sweep->rng, collected_density(c, t, is_log, x0), &t)) continue;
    b2c_learn_scale(sweep, scale, t - start);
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

/* The mean of a normal is off by a few units in the last place. Where the sd is smaller still, as when a mixture's
 * component has collapsed on one point, a cell that already lies there must stay. */
B2C_INLINE int is_below_rounding(double variance, double drawn, double old) {
    return (variance < 2e-31 * old * old) & (fabs(drawn - old) < 1.5e-14 * fabs(old));
}

static double draw_collected(b2c_sweeper *sweep, int cell, int bases, const double *c, double *scale) {
    const double low = sweep->state->low[cell], high = sweep->state->high[cell];
    const double x = draw_known_form(sweep->rng, bases, c, low, high);
    const double old = sweep->state->value[cell];
    if (bases == (B2C_LINEAR | B2C_SQUARE) && is_below_rounding(-0.5 / c[3], x, old)) return old;
    return isfinite(x) ? x : slice_collected(sweep, c, old, low, high, scale);
}

double b2c_draw_quadratic(b2c_sweeper *sweep, int cell, double linear, double square, double *scale) {
    return draw_collected(sweep, cell, B2C_LINEAR | B2C_SQUARE, (const double[BASIS_COUNT]){0, 0, linear, square},
                          scale);
}

/* A draw that fails, as from an improper conditional, leaves its cell as it was. */
static void draw_normals(b2c_sweeper *sweep, const b2c_colour *colour) {
    const int lanes = b2c_lanes(&colour->cells);
    double *x = b2c_spare(sweep, colour, 0);
    const double *linear = b2c_gather(sweep->state->linear, &colour->cells, 0, b2c_spare(sweep, colour, 1));
    const double *square = b2c_gather(sweep->state->square, &colour->cells, 0, b2c_spare(sweep, colour, 2));
    const double *before = b2c_gather(sweep->state->value, &colour->cells, 0, b2c_spare(sweep, colour, 3));
    b2c_normals(sweep->rng, x, colour->count);
#pragma omp simd
    for (int k = 0; k < lanes; k++) {
        const double variance = -0.5 / square[k], drawn = linear[k] * variance + sqrt(variance) * x[k], old = before[k];
        x[k] = ((fabs(drawn) < INFINITY) & !is_below_rounding(variance, drawn, old)) ? drawn : old;
    }
    b2c_scatter(sweep->state->value, &colour->cells, 0, x);
}

static void draw(b2c_sweeper *sweep, const b2c_colour *colour) {
    b2c_state *state = sweep->state;
    double *const planes[BASIS_COUNT] = {state->inverse_square, state->inverse, state->linear,
                                         state->square,         state->log,     state->log1m};
    const int bases = colour->kind.bases;
    for (int b = 0; b < BASIS_COUNT; b++)
        if (bases >> b & 1) b2c_clear(planes[b], &colour->sums);
    b2c_run_steps(&colour->terms, state);
    if (bases == (B2C_LINEAR | B2C_SQUARE) && !colour->is_bounded && colour->count > 2) {
        draw_normals(sweep, colour);
        return;
    }
    for (int k = 0; k < colour->count; k++) {
        const int cell = colour->cells.column->cell[k];
        double c[BASIS_COUNT];
        for (int b = 0; b < BASIS_COUNT; b++) c[b] = bases >> b & 1 ? planes[b][cell] : 0;
        state->value[cell] = draw_collected(sweep, cell, bases, c, b2c_scales_of(sweep, colour) + k);
    }
}

static b2c_applicability applies(const b2c_site_facts *site) { return site->is_collected ? B2C_BY_DEFAULT : B2C_NEVER; }

static const char *name_for(const b2c_kind *kind) {
    const int bases = kind->bases, powers = bases & ~B2C_LOG;
    if (bases & B2C_SQUARE && !(bases & ~(B2C_LINEAR | B2C_SQUARE))) return "conjugate normal";
    if (powers && !(powers & (powers - 1)) && powers != B2C_LOG1M) return "conjugate gamma";
    return bases && !(bases & ~(B2C_LOG | B2C_LOG1M)) ? "conjugate beta" : "slice, on sufficient statistics";
}

static b2c_effort effort(const b2c_colour *colour) {
    const int is_plain_normal = colour->kind.bases & B2C_SQUARE && !colour->is_bounded;
    return (b2c_effort){1, is_plain_normal ? 10 : 40, 0};
}

const b2c_update b2c_conjugate_update = {
    .word = "conjugate",
    .name_for = name_for,
    .reason = "its full conditional has sufficient statistics",
    .refusal = "its full conditional has no known form",
    .takes = B2C_ONE_CELL,
    .applies = applies,
    .input = B2C_COEFFICIENTS,
    .effort = effort,
    .draw = draw,
};

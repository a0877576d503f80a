/* A beta or gamma random effect that is conjugate to its observations, integrated out in closed form.
 *
 * Its rows add up to c + a log x + b g(x), where g(x) is log(1 - x) or -x, so their sums at three values of x give
 * a, b and c. The hyperparameters then never meet an effect that has rounded to 0 or 1. */
#include "target/marginal/b2c_gate.h"

enum { LOW, MIDDLE, HIGH };
static const double LOG_2 = 0.6931471805599453, LOG_3_HALVES = 0.4054651081081644;

static int is_effect(const b2c_blanket *blanket, const b2c_site *site, int cell, int bases, double high) {
    const b2c_graph *graph = blanket->graph;
    if (site->kind.is_top_level || !site->kind.bases || site->kind.bases & ~bases || graph->low[cell] != 0 ||
        graph->high[cell] != high)
        return 0;
    for (const int *node = blanket->factors.at; node != blanket->factors.at + blanket->factors.count; node++)
        if (*node != b2c_prior_of(graph, cell) && !(graph->role[*node] & B2C_IS_OBSERVED)) return 0;
    return 1;
}

static int at_values(b2c_probe *inputs, double low, double middle, double high) {
    inputs[LOW] = (b2c_probe){low, 1, 1};
    inputs[MIDDLE] = (b2c_probe){middle, 1, 1};
    inputs[HIGH] = (b2c_probe){high, 1, 1};
    return 3;
}

typedef struct {
    double first, second;
} pair;

B2C_INLINE pair rises(const b2c_gates *gates, int n) {
    const double *input = gates->input + n, middle = input[MIDDLE * gates->stride];
    return (pair){input[LOW * gates->stride] - middle, input[HIGH * gates->stride] - middle};
}

B2C_INLINE void set_partials(const b2c_gates *gates, int n, double low, double high) {
    gates->partial[LOW * gates->stride + n] = low;
    gates->partial[MIDDLE * gates->stride + n] = 1 - low - high;
    gates->partial[HIGH * gates->stride + n] = high;
}

/* ---- Beta, at 1/4, 1/2 and 3/4 ---- */

static int applies_beta(const b2c_blanket *blanket, const b2c_site *site, int cell) {
    return is_effect(blanket, site, cell, B2C_LOG | B2C_LOG1M, 1);
}

static int prepare_beta(const b2c_blanket *blanket, int cell, b2c_probe *inputs, b2c_doubles *parameters) {
    (void)blanket, (void)cell, (void)parameters;
    return at_values(inputs, 0.25, 0.5, 0.75);
}

/* The inverse of the symmetric map from the two powers to the two rises. */
B2C_INLINE pair solve_beta(pair x) {
    const double determinant = LOG_2 * LOG_2 - LOG_3_HALVES * LOG_3_HALVES;
    return (pair){-(LOG_2 * x.first + LOG_3_HALVES * x.second) / determinant,
                  -(LOG_3_HALVES * x.first + LOG_2 * x.second) / determinant};
}

static double evaluate_beta(const b2c_gates *gates, int wants_partials) {
    const int lanes = b2c_whole_lanes(gates->count);
#pragma omp simd
    for (int n = 0; n < lanes; n++) {
        const pair power = solve_beta(rises(gates, n));
        const double a = power.first + 1, b = power.second + 1;
        const double log_beta = b2c_loggam(a) + b2c_loggam(b) - b2c_loggam(a + b);
        gates->output[n] = gates->input[MIDDLE * gates->stride + n] + (a + b - 2) * LOG_2 + log_beta;
    }
    if (!wants_partials) return 20.0 * lanes;
#pragma omp simd
    for (int n = 0; n < lanes; n++) {
        const pair power = solve_beta(rises(gates, n));
        const double common = LOG_2 - b2c_digamma(power.first + power.second + 2);
        const pair by =
            solve_beta((pair){b2c_digamma(power.first + 1) + common, b2c_digamma(power.second + 1) + common});
        set_partials(gates, n, by.first, by.second);
    }
    return 40.0 * lanes;
}

static void draw_beta(const b2c_gates *gates, b2c_rng *rng, double *values) {
    for (int lane = 0; lane < gates->count; lane++) {
        const pair power = solve_beta(rises(gates, lane));
        values[lane] = isfinite(gates->output[lane]) ? b2c_draw_beta(rng, power.first + 1, power.second + 1) : NAN;
    }
}

/* ---- Gamma, at 1/2, 1 and 2 ---- */

static int applies_gamma(const b2c_blanket *blanket, const b2c_site *site, int cell) {
    return is_effect(blanket, site, cell, B2C_LOG | B2C_LINEAR, INFINITY);
}

static int prepare_gamma(const b2c_blanket *blanket, int cell, b2c_probe *inputs, b2c_doubles *parameters) {
    (void)blanket, (void)cell, (void)parameters;
    return at_values(inputs, 0.5, 1, 2);
}

B2C_INLINE pair shape_and_rate(const b2c_gates *gates, int n) {
    const pair rise = rises(gates, n);
    return (pair){1 - (2 * rise.first + rise.second) / LOG_2, -2 * (rise.first + rise.second)};
}

static double evaluate_gamma(const b2c_gates *gates, int wants_partials) {
    const int lanes = b2c_whole_lanes(gates->count);
#pragma omp simd
    for (int n = 0; n < lanes; n++) {
        const pair law = shape_and_rate(gates, n);
        const double middle = gates->input[MIDDLE * gates->stride + n];
        gates->output[n] = middle + law.second + b2c_loggam(law.first) - law.first * b2c_log(law.second);
    }
    if (!wants_partials) return 10.0 * lanes;
#pragma omp simd
    for (int n = 0; n < lanes; n++) {
        const pair law = shape_and_rate(gates, n);
        const double by_shape = (b2c_digamma(law.first) - b2c_log(law.second)) / LOG_2;
        const double by_rate = 1 - law.first / law.second;
        set_partials(gates, n, -2 * (by_shape + by_rate), -by_shape - 2 * by_rate);
    }
    return 20.0 * lanes;
}

static void draw_gamma(const b2c_gates *gates, b2c_rng *rng, double *values) {
    for (int lane = 0; lane < gates->count; lane++) {
        const pair law = shape_and_rate(gates, lane);
        values[lane] = isfinite(gates->output[lane]) ? b2c_draw_gamma(rng, law.first, law.second) : NAN;
    }
}

const b2c_gate_type b2c_beta_gate = {
    "integrated out, as a beta function", evaluate_beta, applies_beta, prepare_beta, draw_beta, INFINITY, 0};
const b2c_gate_type b2c_gamma_gate = {
    "integrated out, as a gamma function", evaluate_gamma, applies_gamma, prepare_gamma, draw_gamma, INFINITY, 0};

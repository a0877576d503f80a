/* Truncated variates. Each tries the plain draw first; if that misses, an exact method for the interval follows. */
#include <float.h>

#include "numerics/b2c_ars.h"
#include "numerics/b2c_terms.h"
#include "numerics/b2c_variates.h"

enum { PLAIN_TRIES = 3 };

static double clamp(double x, double low, double high) { return x < low ? low : x > high ? high : x; }

/* How far past edge >= 0 a standard normal lies, given that it is within width of it (Robert 1995). */
static double normal_excess(b2c_rng *rng, double edge, double width) {
    if (edge > 1e150) return 0;
    double best = 2 / (edge + sqrt(edge * edge + 4)); /* the mean of the best exponential proposal */
    for (;;) {
        if (width < best) {
            double excess = width * b2c_uniform(rng);
            if (b2c_exponential(rng) >= excess * (edge + 0.5 * excess)) return excess;
        } else {
            double excess = best * b2c_exponential(rng);
            if (excess <= width && 2 * b2c_exponential(rng) >= (excess - best) * (excess - best)) return excess;
        }
    }
}

double b2c_draw_normal_between(b2c_rng *rng, double mean, double sd, double low, double high) {
    if (!isfinite(mean) || !b2c_is_nonnegative(sd)) return NAN;
    if (!(low <= high) || low == INFINITY || high == -INFINITY) return NAN;
    if (sd == 0) return clamp(mean, low, high);
    if (low >= mean) return clamp(low + sd * normal_excess(rng, (low - mean) / sd, (high - low) / sd), low, high);
    if (high <= mean) return clamp(high - sd * normal_excess(rng, (mean - high) / sd, (high - low) / sd), low, high);
    for (;;) {
        if (high - low >= 2 * sd || high - low == INFINITY) {
            double x = mean + sd * b2c_normal(rng);
            if (x >= low && x <= high) return x;
        } else {
            double x = low + (high - low) * b2c_uniform(rng), z = (x - mean) / sd;
            if (2 * b2c_exponential(rng) >= z * z) return clamp(x, low, high);
        }
    }
}

/* The logarithm of a gamma and the logit of a beta have log-concave densities at every shape. These give them at a
 * distance d from a centre, less their values there, so that narrow intervals in far tails lose no digits. */
typedef struct {
    double slope, weight, centre;
} kernel;

static double gamma_kernel(double d, const kernel *k) { return k->slope * d - k->weight * expm1(d); }

static double beta_kernel(double d, const kernel *k) {
    return k->slope * d - k->weight * (d < 700 ? log1p(k->centre * expm1(d)) : log1p(exp(700) * k->centre) + d - 700);
}

static double draw_distance(b2c_rng *rng, double log_density(double, const kernel *), kernel k, double scale,
                            double low, double high) {
    b2c_ars ars;
    double d = b2c_ars_begin(&ars, rng, 0, 0, scale, low, high);
    while (b2c_ars_next(&ars, rng, log_density(d, &k), &d) == 0) {
    }
    return d; /* 0, the mode, if the density is too narrow for doubles to resolve */
}

/* log(x / y), accurate when they are close. */
static double log_ratio(double x, double y) { return fabs(x - y) < 0.5 * y ? log1p((x - y) / y) : log(x) - log(y); }

double b2c_draw_gamma_between(b2c_rng *rng, double shape, double rate, double low, double high) {
    if (!b2c_is_positive(shape) || !(rate > 0) || !(low <= high) || !(high > 0) || low == INFINITY) return NAN;
    for (int i = 0; i < PLAIN_TRIES; i++) {
        double x = b2c_draw_gamma(rng, shape, rate);
        if (shape == 1 && low > 0) x += low; /* an exponential has no memory */
        if (x >= low && x <= high) return x;
    }
    low = fmax(low, 0);
    double centre = clamp(clamp(shape / rate, DBL_MIN, DBL_MAX), low, high);
    kernel k = {shape, rate * centre, centre};
    double scale = 1 / (fabs(shape - k.weight) + sqrt(k.weight));
    double d = draw_distance(rng, gamma_kernel, k, scale, log_ratio(low, centre), log_ratio(high, centre));
    return clamp(fmax(centre * exp(d), B2C_SMALLEST_DRAW), low, high);
}

/* The odds of a truncated beta draw, given the mode of its logit as a probability of at most 1/2. */
static double beta_odds(b2c_rng *rng, double a, double b, double centre, double low, double high) {
    kernel k = {a, a + b, centre};
    double scale = 1 / (fabs(a - k.weight * centre) + sqrt(k.weight * centre * (1 - centre)));
    return centre / (1 - centre) * exp(draw_distance(rng, beta_kernel, k, scale, low, high));
}

static double logit_distance(double x, double centre) { return log_ratio(x, centre) - (log1p(-x) - log1p(-centre)); }

double b2c_draw_beta_between(b2c_rng *rng, double a, double b, double low, double high) {
    if (!b2c_is_positive(a) || !b2c_is_positive(b) || !(low <= high) || !(high > 0) || !(low < 1)) return NAN;
    for (int i = 0; i < PLAIN_TRIES; i++) {
        double x = b2c_draw_beta(rng, a, b);
        if (x >= low && x <= high) return x;
    }
    const double below_one = 1 - DBL_EPSILON / 2;
    double centre = clamp(clamp(a / (a + b), DBL_MIN, below_one), low, high);
    double from = logit_distance(fmax(low, 0), centre), to = logit_distance(fmin(high, 1), centre);
    double odds_against =
        centre > 0.5 ? beta_odds(rng, b, a, 1 - centre, -to, -from) : 1 / beta_odds(rng, a, b, centre, from, to);
    double x = odds_against < 1 ? 1 - odds_against / (1 + odds_against) : 1 / (1 + odds_against);
    return clamp(clamp(x, B2C_SMALLEST_DRAW, below_one), low, high);
}

/* Scalar variates, untruncated. */
#include "numerics/b2c_variates.h"

#include <float.h>

#include "numerics/b2c_terms.h"

/* Counts with a smaller mean are drawn by inversion, which takes about that many steps. */
#define SMALL_MEAN 14

/* Marsaglia and Tsang (2000), for shape >= 1. */
static inline double standard_gamma(b2c_rng *rng, double shape) {
    double d = shape - 1.0 / 3, c = (1.0 / 3) / sqrt(d);
    for (;;) {
        double z = b2c_normal(rng), w = c * z, cube = (1 + w) * (1 + w) * (1 + w), u = b2c_uniform(rng);
        if (w <= -1) continue;
        /* The log acceptance ratio is 3 d (log1p(w) - w + w^2 / 2 - w^3 / 3), and at least -3 d w^4 / 4 min(1, 1 + w).
         * That squeeze tightens as the shape grows, so the cancellation below never matters. */
        if ((1 - u) * (w < 0 ? 1 + w : 1) > (z * z) * (w * w) * (1.0 / 12)) return d * cube;
        if (log(u) < 3 * (d * (log1p(w) - w * (1 - w * (0.5 - w / 3))))) return d * cube;
    }
}

double b2c_draw_log_gamma(b2c_rng *rng, double shape) {
    if (!b2c_is_positive(shape)) return NAN;
    if (shape >= 1) return log(standard_gamma(rng, shape));
    double larger = standard_gamma(rng, shape + 1);
    return fmax(log(larger) - b2c_exponential(rng) / shape, -DBL_MAX);
}

double b2c_draw_gamma(b2c_rng *rng, double shape, double rate) {
    if (!b2c_is_positive(shape) || !(rate > 0)) return NAN;
    double x = shape == 1  ? b2c_exponential(rng) / rate
               : shape > 1 ? standard_gamma(rng, shape) / rate
                           : exp(b2c_draw_log_gamma(rng, shape) - log(rate));
    return x > B2C_SMALLEST_DRAW ? x : B2C_SMALLEST_DRAW;
}

double b2c_draw_beta(b2c_rng *rng, double a, double b) {
    if (!b2c_is_positive(a) || !b2c_is_positive(b)) return NAN;
    double odds_against;
    if (a >= 1 && b >= 1) {
        odds_against = standard_gamma(rng, b);
        odds_against /= standard_gamma(rng, a);
    } else {
        double log_against = b2c_draw_log_gamma(rng, b);
        odds_against = exp(log_against - b2c_draw_log_gamma(rng, a));
    }
    double x = odds_against < 1e-3 ? 1 - odds_against / (1 + odds_against) : 1 / (1 + odds_against);
    return x < B2C_SMALLEST_DRAW ? B2C_SMALLEST_DRAW : x < 1 ? x : 1 - DBL_EPSILON / 2;
}

/* Inversion for a count with P(k) / P(k - 1) = over_k / k - less. */
static double invert_count(b2c_rng *rng, double mass_at_zero, double over_k, double less, double most) {
    for (;;) { /* again only if rounding left the masses short of u */
        double u = b2c_uniform(rng), mass = mass_at_zero;
        for (double k = 0; k <= most && mass > 0; k++) {
            if (u <= mass) return k;
            u -= mass;
            mass *= over_k / (k + 1) - less;
        }
    }
}

/* Hormann (1993), "The transformed rejection method for generating Poisson random variables": PTRS. */
double b2c_draw_poisson(b2c_rng *rng, double mean) {
    if (!b2c_is_nonnegative(mean)) return NAN;
    if (mean < SMALL_MEAN) return invert_count(rng, exp(-mean), mean, 0, INFINITY);
    double b = 0.931 + 2.53 * sqrt(mean), a = -0.059 + 0.02483 * b, squeeze = 0.9277 - 3.6224 / (b - 2);
    for (;;) {
        double u = b2c_uniform(rng) - 0.5, v = b2c_uniform(rng), edge = 0.5 - fabs(u);
        double k = floor((2 * a / edge + b) * u + 0.43 + mean);
        if (edge >= 0.07 && v <= squeeze) return k;
        if (k < 0 || (edge < 0.013 && v > edge)) continue;
        double hat = (1.1239 + 1.1328 / (b - 3.4)) / (a / (edge * edge) + b);
        if (log(v * hat) <= b2c_log_poisson_term(k, mean)) return k;
    }
}

/* Hormann (1993), "The generation of binomial random variates": BTRS, for p <= 1/2 and n p >= 10. */
static double large_binomial(b2c_rng *rng, double p, double n) {
    double q = 1 - p, sd = sqrt(n * p * q), mode = floor((n + 1) * p);
    double b = 1.15 + 2.53 * sd, a = -0.0873 + 0.0248 * b + 0.01 * p, squeeze = 0.92 - 4.2 / b;
    for (;;) {
        double u = b2c_uniform(rng) - 0.5, v = b2c_uniform(rng), edge = 0.5 - fabs(u);
        double k = floor((2 * a / edge + b) * u + 0.5 + n * p);
        if (k < 0 || k > n) continue;
        if (edge >= 0.07 && v <= squeeze) return k;
        v *= (2.83 + 5.1 / b) * sd / (a / (edge * edge) + b);
        if (fabs(k - mode) < 30 && n < 1e9) { /* the ratio of masses is a short product */
            double above = 1, below = 1;
            for (double i = (k < mode ? k : mode) + 1; i <= k || i <= mode; i++) {
                above *= (n + 1 - i) * p;
                below *= i * q;
            }
            if (k > mode ? v * below <= above : v * above <= below) return k;
        } else if (log(v) <= b2c_log_binomial_term(k, n - k, p, q) - b2c_log_binomial_term(mode, n - mode, p, q)) {
            return k;
        }
    }
}

double b2c_draw_binomial(b2c_rng *rng, double p, double n) {
    if (!b2c_is_probability(p) || !b2c_is_count(n)) return NAN;
    if (n == 1) return b2c_uniform(rng) < p;
    double rarer = p > 0.5 ? 1 - p : p, odds = rarer / (1 - rarer);
    double k = n * rarer < SMALL_MEAN ? invert_count(rng, exp(n * log1p(-rarer)), (n + 1) * odds, odds, n)
                                      : large_binomial(rng, rarer, n);
    return p > 0.5 ? n - k : k;
}

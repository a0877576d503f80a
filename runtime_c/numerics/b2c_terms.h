/* Shared within numerics/: Poisson and binomial log masses, for real counts, that keep their accuracy however large
 * the counts are (Loader 2000, "Fast and accurate computation of binomial probabilities"). */
#ifndef B2C_TERMS_H
#define B2C_TERMS_H

#include <math.h>

static inline int b2c_is_positive(double x) { return x > 0 && x < INFINITY; }
static inline int b2c_is_nonnegative(double x) { return x >= 0 && x < INFINITY; }
static inline int b2c_is_count(double x) { return b2c_is_nonnegative(x) && x == floor(x); }
static inline int b2c_is_probability(double p) { return p >= 0 && p <= 1; }

/* k log(k / mean) + mean - k */
double b2c_half_deviance(double k, double mean);

/* log(mean^k exp(-mean) / k!) */
double b2c_log_poisson_term(double k, double mean);

/* log(choose(k + m, k) p^k q^m), where p + q = 1 and the smaller is accurate. */
double b2c_log_binomial_term(double k, double m, double p, double q);

#endif

/* Random variates. An illegal or NaN parameter gives NaN. Nothing allocates; arrays are contiguous and row-major. */
#ifndef B2C_VARIATES_H
#define B2C_VARIATES_H

#include "numerics/b2c_rng.h"

/* Positive draws are raised to this, so that their logarithms and reciprocals stay finite. */
#define B2C_SMALLEST_DRAW 1e-300

double b2c_draw_gamma(b2c_rng *rng, double shape, double rate);
double b2c_draw_log_gamma(b2c_rng *rng, double shape);              /* the logarithm of a draw with rate 1 */
double b2c_draw_beta(b2c_rng *rng, double a, double b);             /* never 0 or 1 */
double b2c_draw_von_mises(b2c_rng *rng, double mean, double kappa); /* from 0 to 2 pi */
double b2c_draw_poisson(b2c_rng *rng, double mean);
double b2c_draw_binomial(b2c_rng *rng, double p, double n);

/* Draws truncated to [low, high], exact however far into a tail that lies. Bounds may be infinite or reach past the
 * support. An interval that misses the support gives NaN. */
double b2c_draw_normal_between(b2c_rng *rng, double mean, double sd, double low, double high);
double b2c_draw_gamma_between(b2c_rng *rng, double shape, double rate, double low, double high);
double b2c_draw_beta_between(b2c_rng *rng, double a, double b, double low, double high);
double b2c_draw_poisson_between(b2c_rng *rng, double mean, double low, double high);
double b2c_draw_binomial_between(b2c_rng *rng, double prob, double n, double low, double high);
double b2c_draw_negbin_between(b2c_rng *rng, double prob, double r, double low, double high);

/* An index from 0, in proportion to weights; those that are negative or NaN count as 0.
 * Returns -1 unless their sum is positive and finite. */
int b2c_draw_category(b2c_rng *rng, const double *weights, int n);

/* An alpha of 0 gives exactly 0. x may be the same array as alpha or weights. */
void b2c_draw_dirichlet(b2c_rng *rng, const double *alpha, int n, double *x);
void b2c_draw_multinomial(b2c_rng *rng, const double *weights, int n, double total, double *x);

/* An exactly symmetric Wishart draw with mean k R^-1. R is destroyed; work holds n * n values.
 * Returns 0, with x unchanged, unless R is positive definite and k > n - 1. */
int b2c_draw_wishart(b2c_rng *rng, double *R, double k, int n, double *x, double *work);

/* A multivariate normal draw. linear holds precision times mean, and is replaced by the draw; precision is destroyed.
 * Returns 0, with linear unchanged, unless precision is positive definite. */
int b2c_draw_canonical_normal(b2c_rng *rng, double *precision, double *linear, int n);

#endif

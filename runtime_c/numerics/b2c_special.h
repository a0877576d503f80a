/* Scalar special functions, distribution functions and quantiles. An illegal or NaN argument gives NaN.
 * Where there is an `upper` flag, a nonzero value asks for P(X > x), computed without cancellation. */
#ifndef B2C_SPECIAL_H
#define B2C_SPECIAL_H

/* Out-of-line twins of b2c_math.h, which keep cold code small. */
double b2c_scalar_loggam(double x);
double b2c_scalar_log_rising(double x, double n);
double b2c_scalar_digamma(double x);
double b2c_scalar_phi(double x);
double b2c_scalar_log_phi(double x);

double b2c_probit(double p);
double b2c_zeta(double s); /* s > 1 */

/* Gamma with rate 1, beta, and standard t with k degrees of freedom. */
double b2c_gamma_cdf(double x, double shape, double upper);
double b2c_beta_cdf(double x, double a, double b, double upper);
double b2c_t_cdf(double x, double k);
double b2c_gamma_quantile(double p, double shape);
double b2c_beta_quantile(double p, double a, double b);
double b2c_t_quantile(double p, double k);

/* The least count whose distribution function reaches p. */
double b2c_poisson_quantile(double p, double mean);
double b2c_binomial_quantile(double p, double prob, double n);
double b2c_negbin_quantile(double p, double prob, double r);

/* Noncentral chi-squared, with mean k + delta. */
double b2c_nchisqr_log_density(double x, double k, double delta);
double b2c_nchisqr_cdf(double x, double k, double delta);
double b2c_nchisqr_quantile(double p, double k, double delta);

/* Noncentral t: (Z + delta) / sqrt(V / k), with Z standard normal and V chi-squared. */
double b2c_nt_log_density(double x, double delta, double k);
double b2c_nt_cdf(double x, double delta, double k);

/* Fisher's noncentral hypergeometric: mass in proportion to choose(n1, x) choose(n2, m1 - x) psi^x.
 * n1 + n2 may be at most 1e12. */
double b2c_hyper_log_density(double x, double n1, double n2, double m1, double psi);
double b2c_hyper_cdf(double x, double n1, double n2, double m1, double psi);
double b2c_hyper_quantile(double p, double n1, double n2, double m1, double psi);

/* For x >= 0 and an order from 0 to 1e5. The scaled ones are log(I) - x and log(K) + x. */
double b2c_log_scaled_bessel_i0(double x);
double b2c_log_scaled_bessel_i(double x, double nu);
double b2c_log_scaled_bessel_k(double x, double nu);
double b2c_bessel_j(double x, double nu);
double b2c_bessel_y(double x, double nu);

double b2c_stable_log_density(double z, double alpha, double beta);
double b2c_wiener_cdf(double x, double a, double delay, double w, double v);

/* The logarithms of the gamma, beta and t tails, which stay exact where the tails themselves underflow. */
double b2c_log_gamma_cdf(double x, double shape, double upper);
double b2c_log_beta_cdf(double x, double a, double b, double upper);
double b2c_log_t_cdf(double x, double k);

#endif

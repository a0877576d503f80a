/* Shared within numerics/: quantiles by inverting a distribution function. */
#ifndef B2C_INVERT_H
#define B2C_INVERT_H

/* P(X <= x), or P(X > x) if upper is nonzero. */
typedef double b2c_tail_function(double x, const double *parameters, int upper);

/* The x > 0 with tail(x, parameters, upper) = p, searching from a guess with a relative spread. */
double b2c_invert_positive(b2c_tail_function *tail, const double *parameters, double p, int upper, double guess,
                           double spread);

/* The least count in [low, high] whose distribution function reaches p, searching near this mean and sd. */
double b2c_invert_count(b2c_tail_function *tail, const double *parameters, double p, double mean, double sd, double low,
                        double high);

#endif

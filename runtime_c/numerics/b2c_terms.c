#include "numerics/b2c_terms.h"

#include "numerics/b2c_math.h"
#include "numerics/b2c_special.h"

double b2c_half_deviance(double k, double mean) {
    if (k == 0 || mean == INFINITY) return mean;
    double v = (0.5 * k - 0.5 * mean) / (0.5 * k + 0.5 * mean), z = v * v;
    if (z < 0.01) {
        double z2 = z * z, series = B2C_CUBIC(z, z2, 1.0 / 3, 1.0 / 5, 1.0 / 7, 1.0 / 9) +
                                    z2 * z2 * B2C_CUBIC(z, z2, 1.0 / 11, 1.0 / 13, 1.0 / 15, 1.0 / 17);
        return v * ((k - mean) + 2 * z * k * series);
    }
    double ratio = k / mean;
    return k * (isnormal(ratio) ? log(ratio) : log(k) - log(mean)) + (mean - k);
}

/* log(k! e^k / k^k) */
static double log_scaled_factorial(double k) {
    if (k >= 8) return B2C_LOG_SQRT_2PI + 0.5 * log(k) + b2c_stirling_series(k);
    return k == 0 ? 0 : b2c_scalar_loggam(k + 1) + k - k * log(k);
}

double b2c_log_poisson_term(double k, double mean) { return -b2c_half_deviance(k, mean) - log_scaled_factorial(k); }

/* Two Poisson counts, given their sum. */
double b2c_log_binomial_term(double k, double m, double p, double q) {
    double n = k + m;
    return b2c_log_poisson_term(k, n * p) + b2c_log_poisson_term(m, n * q) + log_scaled_factorial(n);
}

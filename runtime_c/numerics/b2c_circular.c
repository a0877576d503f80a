/* What the von Mises distribution needs. */
#include "numerics/b2c_math.h"
#include "numerics/b2c_special.h"
#include "numerics/b2c_variates.h"

/* The power series, and from 30 on the asymptotic one (Abramowitz and Stegun, 9.6.12 and 9.7.1). */
double b2c_log_scaled_bessel_i0(double x) {
    if (!(x >= 0)) return NAN;
    double sum = 1, term = 1;
    for (double k = 1; term > 1e-17 * sum; k++)
        sum += term *= x < 30 ? x * x / (4 * k * k) : (2 * k - 1) * (2 * k - 1) / (8 * k * x);
    return log(sum) - (x < 30 ? x : 0.5 * log(2 * B2C_PI * x));
}

/* By rejection. Since 1 - cos(d) >= 2 d^2 / pi^2, a normal lies above the density, and over half of its draws pass. */
double b2c_draw_von_mises(b2c_rng *rng, double mean, double kappa) {
    if (!(kappa >= 0 && kappa < INFINITY && isfinite(mean))) return NAN;
    for (;;) {
        const int is_flat = kappa < 0.5;
        const double z = is_flat ? 0 : b2c_normal(rng);
        const double d = is_flat ? B2C_PI * (2 * b2c_uniform(rng) - 1) : z * B2C_PI / (2 * sqrt(kappa)),
                     half = sin(d / 2);
        if (fabs(d) <= B2C_PI && b2c_exponential(rng) >= 2 * kappa * half * half - z * z / 2)
            return mean + d - 2 * B2C_PI * floor((mean + d) / (2 * B2C_PI));
    }
}

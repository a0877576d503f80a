/* The time at which a Brownian motion with drift first leaves an interval. */
#include "numerics/b2c_math.h"
#include "numerics/b2c_special.h"

/* The chance of leaving (0, 1) at 0, from w, with drift v. */
static double lower_chance(double w, double v) {
    if (fabs(v) < 1e-100) return 1 - w;
    return v > 0 ? exp(-2 * v * w) * expm1(-2 * v * (1 - w)) / expm1(-2 * v) : expm1(2 * v * (1 - w)) / expm1(2 * v);
}

/* And of doing so by the time t: the series of Gondan, Blurton and Kesselmeier (2014). */
static double lower_cdf(double t, double w, double v) {
    if (!(t > 0)) return 0;
    if (t > 10) return lower_chance(w, v); /* what is left is below exp(-49) */
    double sum = 0;
    for (int j = 0; j < 2 + 9 * sqrt(t); j++) {
        const double r = j + (j % 2 ? 1 - w : w);
        const double term = exp(-v * (w + r) + b2c_scalar_log_phi((v * t - r) / sqrt(t))) +
                            exp(-v * (w - r) + b2c_scalar_log_phi((-v * t - r) / sqrt(t)));
        sum += j % 2 ? -term : term;
    }
    return fmin(sum, lower_chance(w, v));
}

double b2c_wiener_cdf(double x, double a, double delay, double w, double v) {
    if (isnan(x + v) || !(a > 0 && w > 0 && w < 1)) return NAN;
    const double t = (fabs(x) - delay) / (a * a);
    return lower_chance(w, v * a) + (x < 0 ? -lower_cdf(t, w, v * a) : lower_cdf(t, 1 - w, -v * a));
}

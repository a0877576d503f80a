/* Bessel functions of real order. K and the Hankel function are integrals for which the trapezoidal rule converges
 * exponentially (Trefethen and Weideman 2014); I, and J below its first zero, follow from a Wronskian. */
#include "numerics/b2c_math.h"
#include "numerics/b2c_special.h"

#define HIGHEST_ORDER 1e5 /* the work grows with it */

/* DLMF 10.32.9: the integral of exp(-x cosh t) cosh(nu t). */
double b2c_log_scaled_bessel_k(double x, double nu) {
    nu = fabs(nu);
    if (!(x > 0 && x < INFINITY && nu <= HIGHEST_ORDER)) return x == 0 ? INFINITY : x == INFINITY ? -INFINITY : NAN;
    const double curvature = hypot(x, nu), step = fmin(0.25, 0.5 / sqrt(curvature));
    const double peak = nu > x ? log(nu + curvature) - log(x) : asinh(nu / x),
                 top = nu * peak - nu * nu / (curvature + x);
    double sum = 0, term = 0;
    for (int k = 0; k * step <= peak || term > 1e-17 * sum; k++) {
        const double t = k * step, exponent = nu * t - 2 * x * sinh(t / 2) * sinh(t / 2) - top;
        sum += term = exp(exponent) * (k ? 1 + exp(-2 * nu * t) : 1);
    }
    return log(sum * step / 2) + top;
}

/* Of the orders nu + 1 and nu, by the continued fraction. The sign is 1 for I, and -1 for J. */
static double ratio(double x, double nu, double sign) {
    const int depth = (int)fmin(20 + 6 * sqrt(x), 1e5);
    double result = x / (nu + depth + 0.5 + hypot(nu + depth + 1, x));
    for (int k = depth; k > 0; k--) result = x / (2 * (nu + k) + sign * x * result);
    return result;
}

double b2c_log_scaled_bessel_i(double x, double nu) {
    if (!(x > 0 && nu >= 0)) return x == 0 && nu >= 0 ? log(nu == 0) : NAN;
    const double next = b2c_log_scaled_bessel_k(x, nu + 1);
    return -log(x) - next - log1p(ratio(x, nu, 1) * exp(b2c_log_scaled_bessel_k(x, nu) - next));
}

typedef struct {
    double j, y;
} hankel;

/* For nu below 2, by the integral of exp(-u) (u (1 + i u / 2x))^(nu - 1/2) in log u (Watson 1944, section 6.12). */
static hankel of_low_order(double x, double nu) {
    const double step = 0.2, power = nu - 0.5, phase = B2C_PI * (nu / 2 + 0.25);
    double real = 0, imaginary = 0;
    for (int k = 20; k * step > fmin(log(x), 0) - 38 / (nu + 0.5); k--) {
        const double u = exp(k * step), angle = power * atan2(u, 2 * x) - phase;
        const double size = exp((power + 1) * k * step - u + power * log(hypot(1, u / (2 * x))));
        real += size * cos(angle), imaginary += size * sin(angle);
    }
    const double scale = step * sqrt(2 / (B2C_PI * x)) / tgamma(nu + 0.5);
    return (hankel){scale * (real * cos(x) - imaginary * sin(x)), scale * (real * sin(x) + imaginary * cos(x))};
}

/* The recurrence is stable for Y, and for J up to the order x. */
static hankel of_any_order(double x, double nu) {
    const double fraction = nu - floor(nu);
    hankel low = of_low_order(x, fraction), high = of_low_order(x, fraction + 1);
    for (int k = 1; k <= nu; k++) {
        const double factor = 2 * (fraction + k) / x;
        const hankel next = {factor * high.j - low.j, isinf(high.y) ? high.y : factor * high.y - low.y};
        low = high, high = next;
    }
    if (x <= nu + 1) low.j = isinf(high.y) ? 0 : 2 / (B2C_PI * x) / (ratio(x, nu, -1) * low.y - high.y);
    return low;
}

static int is_legal(double x, double nu) { return x >= 0 && x < INFINITY && nu >= 0 && nu <= HIGHEST_ORDER; }

double b2c_bessel_j(double x, double nu) { return !is_legal(x, nu) ? NAN : x == 0 ? nu == 0 : of_any_order(x, nu).j; }
double b2c_bessel_y(double x, double nu) { return !is_legal(x, nu) ? NAN : x == 0 ? -INFINITY : of_any_order(x, nu).y; }

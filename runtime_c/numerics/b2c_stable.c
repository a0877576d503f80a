/* The stable density, in Buckle's (1995) parameters, by Zolotarev's integral (Nolan 1997).
 *
 * Above 0 it is alpha / (pi |alpha - 1| z) times the integral of g exp(-g) over an interval of angles, along which g is
 * monotone. The trapezoidal rule is taken in the logit s of the angle, outwards from where g is 1. */
#include "numerics/b2c_math.h"
#include "numerics/b2c_special.h"

enum { POINTS = 8 }; /* evaluated side by side */

#define FARTHEST_LOGIT 300.0
#define NEARLY_CAUCHY 1e-6 /* in alpha: the integrand is then a spike, and its limit is as exact as the rule */

/* The gaps are what `length` and alpha times it lack of pi, so that a sine near pi keeps its digits. */
typedef struct {
    double alpha, log_z, length, gap, scaled_gap;
} integrand;

typedef struct {
    double log_g[POINTS], before[POINTS], after[POINTS]; /* the last two divide the interval of angles */
} points;

/* Of an angle from 0 to pi that is given from both ends. */
B2C_INLINE double log_sine(double angle, double supplement) {
    const double x = angle < supplement ? angle : supplement, z = x * x, z2 = z * z;
    double p = B2C_CUBIC(z, z2, 1 / 355687428096e3, -1 / 121645100408832e3, 1 / 5109094217170944e4, 0);
    p = p * (z2 * z2) + B2C_CUBIC(z, z2, 1 / 362880.0, -1 / 39916800.0, 1 / 6227020800.0, -1 / 1307674368e3);
    p = p * (z2 * z2) + B2C_CUBIC(z, z2, 1, -1 / 6.0, 1 / 120.0, -1 / 5040.0);
    return b2c_log_normal_number(x * p, 1023);
}

static void evaluate(const integrand *restrict f, double first, double step, points *restrict at) {
    static const double PLACES[POINTS] = {0, 1, 2, 3, 4, 5, 6, 7};
    const double alpha = f->alpha, inverse = 1 / (alpha - 1), gap = alpha > 1 ? f->scaled_gap : f->gap;
    const double per_before = fmax(1 - alpha, 0), per_after = fmax(alpha - 1, 0);
#pragma omp simd
    for (int k = 0; k < POINTS; k++) {
        const double odds = b2c_exp(first + PLACES[k] * step), b = f->length / (1 + odds), a = b * odds;
        const double log_t = alpha * log_sine(alpha * a, f->scaled_gap + alpha * b) - log_sine(b, f->gap + a);
        at->log_g[k] =
            (alpha * f->log_z - log_t) * inverse + log_sine(alpha * a + b, gap + per_before * a + per_after * b);
        at->before[k] = a, at->after[k] = b;
    }
}

/* The logit at which g is 1, to within a step, or the end that is nearest to that. */
static double find_peak(const integrand *f, double step) {
    double low = -FARTHEST_LOGIT, width = 2 * FARTHEST_LOGIT;
    while (width > step) {
        points at;
        width /= POINTS + 1;
        evaluate(f, low + width, width, &at);
        for (int k = 0; k < POINTS && (at.log_g[k] > 0) == (f->alpha > 1); k++) low += width;
    }
    return low + width / 2;
}

/* One side of the peak, over exp(top). What is left is less than the last height times the angles beyond it. */
static double sum_outwards(const integrand *f, double first, double step, double top) {
    double sum = 0, left = INFINITY;
    for (int done = 0; left > 1e-11 * sum && fabs(first + done * step) < FARTHEST_LOGIT + 30; done += POINTS) {
        points at;
        double height[POINTS];
        evaluate(f, first + done * step, step, &at);
#pragma omp simd
        for (int k = 0; k < POINTS; k++) {
            const double log_height = at.log_g[k] - b2c_exp(at.log_g[k]) - top;
            height[k] = b2c_exp(log_height < 1 ? log_height : 1); /* more is rounding, in a tail with no mass */
        }
        for (int k = 0; k < POINTS; k++) sum += height[k] * at.before[k] * at.after[k] * (fabs(step) / f->length);
        left = height[POINTS - 1] * (step > 0 ? at.after : at.before)[POINTS - 1];
    }
    return sum;
}

double b2c_stable_log_density(double z, double alpha, double beta) {
    if (!(alpha > 0 && alpha <= 2 && fabs(beta) <= 1) || isnan(z)) return NAN;
    const double skew = (z < 0 ? -beta : beta) * fmin(alpha, 2 - alpha), eta = skew * B2C_PI / 2, right = B2C_PI / 2;
    z = fabs(z);
    if (fabs(alpha - 1) < NEARLY_CAUCHY) return log(cos(eta) / B2C_PI / (1 + z * (z - 2 * sin(eta))));
    const integrand f = {alpha, log(z), right * (alpha + skew) / alpha, right * (alpha - skew) / alpha,
                         right * (2 - alpha - skew)};
    if (z < 1e-100) return b2c_scalar_loggam(1 + 1 / alpha) + log(sin(fmin(f.length, f.gap)) / B2C_PI);
    if (z == INFINITY || f.length == 0) return -INFINITY;
    const double step = 0.4 * fmin(fabs(alpha - 1) / fmax(alpha, 1), 0.6), peak = find_peak(&f, step);
    points at;
    evaluate(&f, peak, 0, &at);
    const double top = at.log_g[0] - exp(at.log_g[0]);
    if (top == -INFINITY) return top;
    const double sum = sum_outwards(&f, peak, step, top) + sum_outwards(&f, peak - step, -step, top);
    return top + log(sum * alpha / (B2C_PI * fabs(alpha - 1))) - f.log_z;
}

/* Noncentral chi-squared, t and hypergeometric distributions. Each is a sum of positive terms, taken outwards from
 * the largest, so that far tails keep their accuracy. */
#include "numerics/b2c_invert.h"
#include "numerics/b2c_math.h"
#include "numerics/b2c_special.h"
#include "numerics/b2c_terms.h"

enum { MOST_TERMS = 20000 };

#define NEGLIGIBLE 1e-17

typedef struct {
    double x, k, delta;
    int upper;
    double centre, width; /* of the t's integrand */
} arguments;

/* The log of the sum of a single-peaked term(start + i * stride) over whole i, as far down as low. */
static double log_sum(double log_term(double, const arguments *), const arguments *a, double start, double stride,
                      double low) {
    double top = log_term(start, a), sum = 1;
    if (!isfinite(top)) return top;
    for (int direction = -1; direction <= 1; direction += 2) {
        for (int i = 1; start + direction * i * stride >= low; i++) {
            double term = log_term(start + direction * i * stride, a), ratio = exp(-fabs(term - top));
            if (isnan(term) || i == MOST_TERMS) return NAN;
            if (term > top) {
                sum = sum * ratio + 1;
                top = term;
            } else {
                sum += ratio;
                if (ratio < NEGLIGIBLE || top < -1e13) break; /* the rest is lost in rounding */
            }
        }
    }
    return top + log(sum * stride);
}

/* A noncentral chi-squared is a Poisson mixture of gammas. */
static double nchisqr_density_term(double j, const arguments *a) {
    double shape = a->k / 2 + j;
    return b2c_log_poisson_term(j, a->delta / 2) + b2c_log_poisson_term(shape, a->x / 2) + log(shape) - log(a->x);
}

static double nchisqr_tail_term(double j, const arguments *a) {
    return b2c_log_poisson_term(j, a->delta / 2) + log(b2c_gamma_cdf(a->x / 2, a->k / 2 + j, a->upper));
}

/* Terms that spread over many j are so smooth that a few per standard deviation give their sum exactly. */
static double log_mixture(double log_term(double, const arguments *), const arguments *a) {
    double root = sqrt(a->delta) * sqrt(a->x), peak = floor(root * (root / (a->k + hypot(a->k, 2 * root))));
    return log_sum(log_term, a, peak, fmax(1, floor(sqrt(peak / 8))), 0);
}

double b2c_nchisqr_log_density(double x, double k, double delta) {
    if (isnan(x) || !b2c_is_positive(k) || !b2c_is_nonnegative(delta)) return NAN;
    if (x == 0 && k <= 2) return k < 2 ? INFINITY : -delta / 2 - log(2);
    if (!b2c_is_positive(x)) return -INFINITY;
    return log_mixture(nchisqr_density_term, &(arguments){.x = x, .k = k, .delta = delta});
}

static double nchisqr_tail(double x, const double *parameters, int upper) {
    arguments a = {.x = x, .k = parameters[0], .delta = parameters[1], .upper = x > parameters[0] + parameters[1]};
    double outer = b2c_is_positive(x) ? exp(log_mixture(nchisqr_tail_term, &a)) : 0;
    if (outer > 1) outer = 1;
    return a.upper == upper ? outer : 1 - outer;
}

double b2c_nchisqr_cdf(double x, double k, double delta) {
    if (isnan(x) || !b2c_is_positive(k) || !b2c_is_nonnegative(delta)) return NAN;
    return nchisqr_tail(x, (double[]){k, delta}, 0);
}

double b2c_nchisqr_quantile(double p, double k, double delta) {
    if (!b2c_is_probability(p) || !b2c_is_positive(k) || !b2c_is_nonnegative(delta)) return NAN;
    double mean = k + delta;
    return b2c_invert_positive(nchisqr_tail, (double[]){k, delta}, p, 0, mean, sqrt(2 * (mean + delta)) / mean);
}

/* A noncentral t is normal given its divisor s. The trapezium rule integrates over u, where
 * log s = centre + width sinh(u): that is fine at the peak and quick through the long left tail. */
static double log_divisor_density(double u, const arguments *a, double *log_s) {
    double y = *log_s = a->centre + a->width * sinh(u);
    double fall = fabs(y) < 0.05 ? b2c_half_deviance(1, exp(2 * y)) : expm1(2 * y) - 2 * y;
    return log(a->width * cosh(u)) - a->k / 2 * fall;
}

static double nt_density_term(double u, const arguments *a) {
    double log_s, weight = log_divisor_density(u, a, &log_s), z = a->x * exp(log_s) - a->delta;
    return weight == -INFINITY ? weight : weight + log_s - 0.5 * z * z - B2C_LOG_SQRT_2PI;
}

static double nt_tail_term(double u, const arguments *a) {
    double log_s, weight = log_divisor_density(u, a, &log_s), z = a->x * exp(log_s) - a->delta;
    return weight == -INFINITY ? weight : weight + b2c_scalar_log_phi(a->upper ? -z : z);
}

static double log_nt_integral(double log_term(double, const arguments *), arguments a, double stride) {
    /* The density's integrand peaks where v = s * norm solves v^2 - 2 lean v = k + 1. */
    double norm = hypot(a.x, sqrt(a.k)), lean = 0.5 * a.delta * (a.x / norm), root = hypot(lean, sqrt(a.k + 1));
    double v = lean > 0 ? lean + root : (a.k + 1) / (root - lean);
    a.centre = log(v / norm);
    a.width = 2 / hypot(v, sqrt(a.k + 1));
    return log(a.k) + b2c_log_poisson_term(a.k / 2, a.k / 2) + log_sum(log_term, &a, 0, stride, -INFINITY);
}

/* Past this many degrees of freedom the divisor is 1, to the accuracy that the integral has. */
#define NORMAL_DEGREES 1e14

double b2c_nt_log_density(double x, double delta, double k) {
    if (isnan(x) || !isfinite(delta) || !(k > 0)) return NAN;
    if (k > NORMAL_DEGREES || isinf(x)) return -0.5 * (x - delta) * (x - delta) - B2C_LOG_SQRT_2PI;
    return log_nt_integral(nt_density_term, (arguments){.x = x, .k = k, .delta = delta}, 0.075);
}

double b2c_nt_cdf(double x, double delta, double k) {
    if (isnan(x) || !isfinite(delta) || !(k > 0)) return NAN;
    if (k > NORMAL_DEGREES || isinf(x)) return b2c_scalar_phi(x - delta);
    arguments a = {.x = x, .k = k, .delta = delta, .upper = x > delta};
    double outer = exp(log_nt_integral(nt_tail_term, a, 0.04));
    if (outer > 1) outer = 1;
    return a.upper ? 1 - outer : outer;
}

enum { N1, N2, M1, PSI, LOW, HIGH, MODE, LOG_TOTAL, HYPER_FIELDS };

/* P(x + 1) / P(x) */
static double hyper_ratio(double x, const double *h) {
    return h[PSI] * ((h[N1] - x) * (h[M1] - x) / ((x + 1) * (h[N2] - h[M1] + x + 1)));
}

/* The mass at x and beyond it, away from the mode, over that at x. */
static double hyper_sum(double x, int upwards, const double *h) {
    double sum = 1;
    for (double term = 1; term > NEGLIGIBLE * sum && x != h[upwards ? HIGH : LOW]; sum += term) {
        term *= upwards ? hyper_ratio(x++, h) : 1 / hyper_ratio(--x, h);
    }
    return sum;
}

/* Returns 0 if the parameters are illegal. */
static int prepare_hyper(double *h) {
    if (!b2c_is_count(h[N1]) || !b2c_is_count(h[N2]) || !b2c_is_count(h[M1]) || !b2c_is_positive(h[PSI])) return 0;
    if (h[M1] > h[N1] + h[N2] || h[N1] + h[N2] > 1e12) return 0;
    double low = h[LOW] = fmax(0, h[M1] - h[N2]), high = h[HIGH] = fmin(h[N1], h[M1]);
    while (low < high) {
        double middle = floor((low + high) / 2);
        if (hyper_ratio(middle, h) > 1) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    h[MODE] = low;
    h[LOG_TOTAL] = log(hyper_sum(low, 0, h) + hyper_sum(low, 1, h) - 1);
    return 1;
}

/* log(choose(n, to) / choose(n, from)) */
static double log_choose_ratio(double n, double to, double from) {
    double p = (from + 0.5) / (n + 1), q = (n - from + 0.5) / (n + 1);
    return b2c_log_binomial_term(to, n - to, p, q) - b2c_log_binomial_term(from, n - from, p, q) -
           (to - from) * log(p / q);
}

static double hyper_log_mass(double x, const double *h) {
    double mode = h[MODE];
    if (fabs(x - mode) < 16 && h[PSI] > 1e-6 && h[PSI] < 1e6 && h[N1] + h[N2] < 1e6) { /* quicker, and in range */
        double product = 1;
        for (double i = fmin(x, mode); i < x || i < mode; i++) product *= hyper_ratio(i, h);
        return (x > mode ? log(product) : -log(product)) - h[LOG_TOTAL];
    }
    return log_choose_ratio(h[N1], x, mode) + log_choose_ratio(h[N2], h[M1] - x, h[M1] - mode) +
           (x - mode) * log(h[PSI]) - h[LOG_TOTAL];
}

static double hyper_tail(double x, const double *h, int upper) {
    int upwards = x >= h[MODE];
    double first = x + upwards;
    double outer = first < h[LOW] || first > h[HIGH] ? 0 : exp(hyper_log_mass(first, h)) * hyper_sum(first, upwards, h);
    return upwards == upper ? outer : 1 - outer;
}

double b2c_hyper_log_density(double x, double n1, double n2, double m1, double psi) {
    double h[HYPER_FIELDS] = {n1, n2, m1, psi};
    if (isnan(x) || !prepare_hyper(h)) return NAN;
    return x >= h[LOW] && x <= h[HIGH] && x == floor(x) ? hyper_log_mass(x, h) : -INFINITY;
}

double b2c_hyper_cdf(double x, double n1, double n2, double m1, double psi) {
    double h[HYPER_FIELDS] = {n1, n2, m1, psi};
    return isnan(x) || !prepare_hyper(h) ? NAN : hyper_tail(floor(x), h, 0);
}

double b2c_hyper_quantile(double p, double n1, double n2, double m1, double psi) {
    double h[HYPER_FIELDS] = {n1, n2, m1, psi};
    if (!b2c_is_probability(p) || !prepare_hyper(h)) return NAN;
    return b2c_invert_count(hyper_tail, h, p, h[MODE], exp(h[LOG_TOTAL] - B2C_LOG_SQRT_2PI), h[LOW], h[HIGH]);
}

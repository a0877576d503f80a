/* Special functions, and the gamma, beta and t distribution functions. */
#include "numerics/b2c_special.h"

#include <float.h>

#include "numerics/b2c_math.h"
#include "numerics/b2c_terms.h"

enum { MOST_TERMS = 100000 };

double b2c_scalar_loggam(double x) { return b2c_loggam(x); }
double b2c_scalar_log_rising(double x, double n) { return b2c_log_rising(x, n); }
double b2c_scalar_digamma(double x) { return b2c_digamma(x); }
double b2c_scalar_phi(double x) { return b2c_phi(x); }
double b2c_scalar_log_phi(double x) { return b2c_log_phi(x); }

static double polynomial(const double *coefficients, int n, double x) {
    double sum = 0;
    while (n-- > 0) sum = sum * x + coefficients[n];
    return sum;
}

/* Wichura (1988), algorithm AS 241: a ratio of polynomials in each of three ranges. */
double b2c_probit(double p) {
    static const double ratios[3][2][8] = {
        {{3.387132872796366608, 133.14166789178437745, 1971.5909503065514427, 13731.693765509461125,
          45921.953931549871457, 67265.770927008700853, 33430.575583588128105, 2509.0809287301226727},
         {1, 42.313330701600911252, 687.1870074920579083, 5394.1960214247511077, 21213.794301586595867,
          39307.89580009271061, 28729.085735721942674, 5226.495278852854561}},
        {{1.42343711074968357734, 4.6303378461565452959, 5.7694972214606914055, 3.64784832476320460504,
          1.27045825245236838258, 0.24178072517745061177, 0.0227238449892691845833, 7.7454501427834140764e-4},
         {1, 2.05319162663775882187, 1.6763848301838038494, 0.68976733498510000455, 0.14810397642748007459,
          0.0151986665636164571966, 5.475938084995344946e-4, 1.05075007164441684324e-9}},
        {{6.6579046435011037772, 5.4637849111641143699, 1.7848265399172913358, 0.29656057182850489123,
          0.026532189526576123093, 0.0012426609473880784386, 2.71155556874348757815e-5, 2.01033439929228813265e-7},
         {1, 0.59983220655588793769, 0.13692988092273580531, 0.0148753612908506148525, 7.868691311456132591e-4,
          1.8463183175100546818e-5, 1.4215117583164458887e-7, 2.04426310338993978564e-15}}};
    if (!(p > 0 && p < 1)) return p == 0 ? -INFINITY : p == 1 ? INFINITY : NAN;
    double factor = p - 0.5, r = 0.180625 - factor * factor;
    int range = 0;
    if (r < 0) {
        r = sqrt(-log(p < 0.5 ? p : 1 - p));
        range = r <= 5 ? 1 : 2;
        r -= r <= 5 ? 1.6 : 5;
        factor = copysign(1, factor);
    }
    return factor * polynomial(ratios[range][0], 8, r) / polynomial(ratios[range][1], 8, r);
}

/* Euler-Maclaurin summation from the twelfth term on. */
double b2c_zeta(double s) {
    static const double bernoulli_over_factorial[] = {
        1.0 / 12, -1.0 / 720, 1.0 / 30240, -1.0 / 1209600, 1.0 / 47900160, -691.0 / 1307674368000, 1.0 / 74724249600};
    const double n = 12;
    if (!(s > 1)) return NAN;
    if (s > 60) return 1;
    double power = pow(n, -s), sum = power * (n / (s - 1) + 0.5), derivative = power * s / n;
    for (int j = 0; j < 7; j++) {
        sum += bernoulli_over_factorial[j] * derivative;
        derivative *= (s + 2 * j + 1) * (s + 2 * j + 2) / (n * n);
    }
    for (double k = n - 1; k >= 1; k--) sum += pow(k, -s);
    return sum;
}

/* One tail, given either. */
static double as_tail(double p, int is_upper, double wants_upper) {
    p = p > 1 ? 1 : p;
    return is_upper == (wants_upper != 0) ? p : 1 - p;
}

/* Lentz's evaluation of the continued fraction b0 + a1 / (b1 + a2 / (b2 + ...)). */
typedef struct {
    double value, c, d;
} fraction;

/* Returns 0 once more terms would change nothing. */
static int extend_fraction(fraction *f, double a, double b) {
    double d = b + a * f->d, c = b + a / f->c;
    f->d = 1 / (d == 0 ? DBL_MIN : d);
    f->c = c == 0 ? DBL_MIN : c;
    f->value *= f->c * f->d;
    return fabs(f->c * f->d - 1) > 2 * DBL_EPSILON;
}

/* Temme's (1979) uniform expansion. Its series are good wherever the tail does not underflow. */
static double gamma_cdf_large_shape(double x, double shape, double upper) {
    static const double first[] = {-1.0 / 3, 1.0 / 12, -2.0 / 135, 1.0 / 864, 1.0 / 2835, -139.0 / 777600, 1.0 / 25515};
    static const double second[] = {-1.0 / 540, -1.0 / 288, 1.0 / 378};
    double deviance = fmin(b2c_half_deviance(shape, x), 800), z = copysign(sqrt(2 * deviance), x - shape);
    double eta = z / sqrt(shape), series = polynomial(first, 7, eta) + polynomial(second, 3, eta) / shape;
    double correction = exp(-deviance - B2C_LOG_SQRT_2PI) / sqrt(shape) * series;
    return upper ? b2c_scalar_phi(-z) + correction : b2c_scalar_phi(z) - correction;
}

/* For a tiny shape and x < 2, where the lower tail is so near 1 that subtracting it would lose the upper. */
static double gamma_upper_tiny_shape(double x, double shape) {
    static const double loggam_near_one[] = {
        0, -0.5772156649015329, 0.8224670334241132, -0.40068563438653143, 0.27058080842778454, -0.207385551028674};
    double log_leading = shape * log(x) - polynomial(loggam_near_one, 6, shape), term = 1, sum = 0;
    for (int n = 1; n < 25; n++) {
        term *= -x / n;
        sum += term / (shape + n);
    }
    return -expm1(log_leading) - exp(log_leading) * shape * sum;
}

/* The lower tail if x < shape + 1, and otherwise the upper, as a multiple of the Poisson term: the series and continued
 * fraction of Abramowitz and Stegun, 6.5.29 and 6.5.31. */
static double gamma_tail_factor(double x, double shape) {
    if (x < shape + 1) {
        double sum = 1;
        for (double n = 1, term = 1; term > sum * DBL_EPSILON / 16 && n < MOST_TERMS; n++)
            sum += term *= x / (shape + n);
        return sum;
    }
    double b = x + 1 - shape;
    fraction f = {b, b, 0};
    for (int n = 1; n < MOST_TERMS && extend_fraction(&f, n * (shape - n), b + 2 * n); n++) {
    }
    return shape / f.value;
}

double b2c_gamma_cdf(double x, double shape, double upper) {
    if (isnan(x) || !b2c_is_positive(shape)) return NAN;
    if (x <= 0 || x == INFINITY) return as_tail(x > 0, 0, upper);
    if (shape > 1e5) return gamma_cdf_large_shape(x, shape, upper);
    if (shape < 1e-3 && x < 2) return as_tail(gamma_upper_tiny_shape(x, shape), 1, upper);
    double leading = exp(b2c_log_poisson_term(shape, x));
    return as_tail(leading > 0 ? leading * gamma_tail_factor(x, shape) : 0, x >= shape + 1, upper);
}

/* The lower tail as a multiple of the binomial term, for x below the mean; y is 1 - x. It is the continued fraction of
 * DiDonato and Morris (1992). */
static double beta_tail_factor(double x, double y, double a, double b) {
    double shortfall = a * y - b * x + 1;
    fraction f = {shortfall / (a + 1), shortfall / (a + 1), 0}; /* with a factor of a taken out */
    for (double m = 1; m < MOST_TERMS; m++) {
        double odd = a + (2 * m - 1), even = m * ((b - m) * x / odd);
        double numerator = (m == 1 ? 1 : a + (m - 1)) * ((a + b + (m - 1)) * x / odd) * even;
        if (!extend_fraction(&f, numerator, m + even + (a + m) / (odd + 2) * (shortfall + m * (1 + y)))) break;
    }
    return b / (a + b) / f.value;
}

static double beta_lower_tail(double x, double y, double a, double b) {
    double leading = exp(b2c_log_binomial_term(a, b, x, y));
    return leading == 0 ? 0 : leading * beta_tail_factor(x, y, a, b);
}

/* x + y = 1, and the smaller is accurate. */
static double beta_tail(double x, double y, double a, double b, double upper) {
    if (x <= 0 || y <= 0) return as_tail(x > 0, 0, upper);
    if (a > 1e10 && b > 1e10) { /* the signed root of the deviance, corrected for skewness, is normal */
        double n = a + b, root = sqrt(2 * (b2c_half_deviance(a, n * x) + b2c_half_deviance(b, n * y)));
        double z = copysign(root, b * x - a * y) + (b - a) / n / (3 * sqrt(a * (b / n)));
        return b2c_scalar_phi(upper ? -z : z);
    }
    if (x * (b + 1) < y * (a + 1)) return as_tail(beta_lower_tail(x, y, a, b), 0, upper);
    return as_tail(beta_lower_tail(y, x, b, a), 1, upper);
}

double b2c_beta_cdf(double x, double a, double b, double upper) {
    if (isnan(x) || !b2c_is_positive(a) || !b2c_is_positive(b)) return NAN;
    return beta_tail(x, 1 - x, a, b, upper);
}

double b2c_t_cdf(double x, double k) {
    if (isnan(x) || !(k > 0)) return NAN;
    if (k > 1e20) return b2c_scalar_phi(x);
    double size = fabs(x) / sqrt(k), capped = fmin(size, 1e100), square = capped * capped;
    double tails = beta_tail(1 / (1 + square), square / (1 + square), k / 2, 0.5, 0);
    if (size > capped) tails *= pow(capped / size, k); /* a power law, out where the square might overflow */
    return x > 0 ? 1 - tails / 2 : tails / 2;
}

/* A tail below this may have underflowed, so its logarithm comes from the leading term. */
#define FAR_TAIL 1e-280

double b2c_log_gamma_cdf(double x, double shape, double upper) {
    const double tail = b2c_gamma_cdf(x, shape, upper);
    if (!(tail < FAR_TAIL && x > 0 && x < INFINITY) || (x >= shape + 1) != (upper != 0)) return log(tail);
    return b2c_log_poisson_term(shape, x) + log(gamma_tail_factor(x, shape));
}

static double log_beta_lower_tail(double x, double y, double a, double b) {
    return b2c_log_binomial_term(a, b, x, y) + log(beta_tail_factor(x, y, a, b));
}

double b2c_log_beta_cdf(double x, double a, double b, double upper) {
    const double tail = b2c_beta_cdf(x, a, b, upper);
    if (!(tail < FAR_TAIL && x > 0 && x < 1)) return log(tail);
    return upper ? log_beta_lower_tail(1 - x, x, b, a) : log_beta_lower_tail(x, 1 - x, a, b);
}

double b2c_log_t_cdf(double x, double k) {
    const double tail = b2c_t_cdf(x, k), square = x * x / k;
    if (!(tail < FAR_TAIL && square < INFINITY)) return log(tail);
    if (k > 1e20) return b2c_scalar_log_phi(x);
    return log_beta_lower_tail(1 / (1 + square), square / (1 + square), k / 2, 0.5) - log(2);
}

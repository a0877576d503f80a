#include <float.h>

#include "numerics/b2c_invert.h"
#include "numerics/b2c_special.h"
#include "numerics/b2c_terms.h"
#include "numerics/b2c_variates.h"

typedef struct {
    b2c_tail_function *tail;
    const double *parameters;
    double target; /* the probit of the tail that is sought */
    int upper;
} equation;

typedef struct {
    double x, miss;
} trial;

/* The miss rises with x. On the probit scale it is nearly linear in log x. */
static trial try_point(const equation *e, double x) {
    double miss = b2c_probit(e->tail(x, e->parameters, e->upper)) - e->target;
    return (trial){x, e->upper ? -miss : miss};
}

/* False position with the Illinois rule (Dowell and Jarratt 1971), bisecting if that is slow or a miss infinite. */
static double refine(const equation *e, trial older, trial newer) {
    for (int i = 1; i < 300 && fabs(newer.miss) > 4 * DBL_EPSILON; i++) {
        double ratio = older.x / newer.x, width = isnormal(ratio) ? log(ratio) : log(older.x) - log(newer.x);
        double share = newer.miss / (newer.miss - older.miss);
        if (!(share > 0 && share < 1) || (i > 12 && i % 2)) share = 0.5;
        double x = newer.x * exp(share * width);
        if (x == newer.x || fabs(width) < 2 * DBL_EPSILON) break;
        trial next = try_point(e, x);
        if ((next.miss > 0) != (newer.miss > 0)) {
            older = newer;
        } else {
            older.miss /= 2;
        }
        newer = next;
    }
    return isnan(newer.miss) ? NAN : newer.x;
}

double b2c_invert_positive(b2c_tail_function *tail, const double *parameters, double p, int upper, double guess,
                           double spread) {
    if (p == 0 || p == 1) return (p == 1) != upper ? INFINITY : 0;
    equation e = {tail, parameters, b2c_probit(p > 0.5 ? 1 - p : p), p > 0.5 ? !upper : upper};
    trial near = try_point(&e, fmin(fmax(guess, DBL_MIN), DBL_MAX));
    for (double step = fmin(fmax(spread, DBL_EPSILON), 1); !isnan(near.miss); step = fmin(2 * step, 256)) {
        int is_too_high = near.miss > 0;
        if (near.x == (is_too_high ? DBL_MIN : DBL_MAX)) return is_too_high ? 0 : INFINITY;
        trial far = try_point(&e, is_too_high ? fmax(near.x * exp(-step), DBL_MIN) : fmin(near.x * exp(step), DBL_MAX));
        if ((far.miss > 0) != is_too_high) return refine(&e, near, far);
        near = far;
    }
    return NAN;
}

/* The least count in [low, high] whose lower tail has risen to the target, or whose upper tail has fallen to it. */
static double search_counts(b2c_tail_function *tail, const double *parameters, double target, int upper, double guess,
                            double low, double high) {
    double short_of = low - 1, enough = high;
    double k = fmin(fmax(floor(guess), low), fmin(high, DBL_MAX));
    for (double step = fmax(1, k * DBL_EPSILON); k > short_of; step *= 2) {
        double mass = tail(k, parameters, upper);
        if (isnan(mass)) return NAN;
        if (upper ? mass <= target : mass >= target)
            enough = k, k -= step;
        else
            short_of = k, k += step;
        if (!(k > short_of && k < enough)) k = floor(short_of / 2 + enough / 2);
        if (!(k < enough)) break;
    }
    return enough;
}

double b2c_invert_count(b2c_tail_function *tail, const double *parameters, double p, double mean, double sd, double low,
                        double high) {
    if (p == 0 || p == 1) return p == 0 ? low : high;
    /* The slack lets the distribution function at a count, rounded another way, lead back to that count. */
    int upper = p > 0.5;
    double target = upper ? (1 - p) * (1 + 1e-12) + DBL_EPSILON / 2 : p * (1 - 1e-12);
    return search_counts(tail, parameters, target, upper, mean + sd * b2c_probit(p), low, high);
}

/* It works in the tail that the bounds lie in, so it stays exact however far out they are. */
static double draw_count_between(b2c_rng *rng, b2c_tail_function *tail, const double *parameters, double mean,
                                 double low, double high) {
    low = ceil(low), high = floor(high);
    if (!(low <= high)) return NAN;
    int upper = low > mean;
    double first = low < 1 ? upper : tail(low - 1, parameters, upper);
    double last = high == INFINITY ? !upper : tail(high, parameters, upper);
    return search_counts(tail, parameters, first + b2c_uniform(rng) * (last - first), upper, mean, low, high);
}

static double gamma_tail(double x, const double *shape, int upper) { return b2c_gamma_cdf(x, *shape, upper); }

double b2c_gamma_quantile(double p, double shape) {
    if (!b2c_is_probability(p) || !b2c_is_positive(shape)) return NAN;
    double root = 1 - 1 / (9 * shape) + b2c_probit(p) / (3 * sqrt(shape)); /* Wilson and Hilferty (1931) */
    double guess = root > 0.3 ? shape * root * root * root : exp((log(p) + b2c_scalar_loggam(shape + 1)) / shape);
    return b2c_invert_positive(gamma_tail, &shape, p, 0, guess, 0.1 / sqrt(shape));
}

static double beta_odds_tail(double odds, const double *shapes, int upper) {
    if (odds < 1) return b2c_beta_cdf(odds / (1 + odds), shapes[0], shapes[1], upper);
    return b2c_beta_cdf(1 / (1 + odds), shapes[1], shapes[0], !upper);
}

double b2c_beta_quantile(double p, double a, double b) {
    if (!b2c_is_probability(p) || !b2c_is_positive(a) || !b2c_is_positive(b)) return NAN;
    double shapes[] = {a, b}, spread = sqrt(1 / a + 1 / b);
    double odds = b2c_invert_positive(beta_odds_tail, shapes, p, 0, a / b * exp(spread * b2c_probit(p)), spread / 2);
    return odds > 1 ? 1 - 1 / (1 + odds) : odds / (1 + odds);
}

static double absolute_t_tail(double x, const double *k, int upper) {
    double beyond = 2 * b2c_t_cdf(-x, *k);
    return upper ? beyond : 1 - beyond;
}

double b2c_t_quantile(double p, double k) {
    if (!b2c_is_probability(p) || !(k > 0)) return NAN;
    double size = b2c_invert_positive(absolute_t_tail, &k, 2 * fmin(p, 1 - p), 1, fabs(b2c_probit(p)), 1 / k);
    return p < 0.5 ? -size : size;
}

static double poisson_tail(double k, const double *mean, int upper) { return b2c_gamma_cdf(*mean, k + 1, !upper); }

double b2c_poisson_quantile(double p, double mean) {
    if (!b2c_is_probability(p) || !b2c_is_nonnegative(mean)) return NAN;
    return b2c_invert_count(poisson_tail, &mean, p, mean, sqrt(mean), 0, mean > 0 ? INFINITY : 0);
}

static double binomial_tail(double k, const double *parameters, int upper) {
    double prob = parameters[0], n = parameters[1];
    return k >= n ? !upper : b2c_beta_cdf(prob, k + 1, n - k, !upper);
}

double b2c_binomial_quantile(double p, double prob, double n) {
    if (!b2c_is_probability(p) || !b2c_is_probability(prob) || !b2c_is_count(n)) return NAN;
    double parameters[] = {prob, n};
    return b2c_invert_count(binomial_tail, parameters, p, n * prob, sqrt(n * prob * (1 - prob)), 0, prob > 0 ? n : 0);
}

static double negbin_tail(double k, const double *parameters, int upper) {
    return b2c_beta_cdf(parameters[0], parameters[1], k + 1, upper);
}

double b2c_negbin_quantile(double p, double prob, double r) {
    if (!b2c_is_probability(p) || !(prob > 0 && prob <= 1) || !b2c_is_nonnegative(r)) return NAN;
    double parameters[] = {prob, r}, mean = r * (1 - prob) / prob;
    return mean == 0 ? 0 : b2c_invert_count(negbin_tail, parameters, p, mean, sqrt(mean / prob), 0, INFINITY);
}

double b2c_draw_poisson_between(b2c_rng *rng, double mean, double low, double high) {
    return draw_count_between(rng, poisson_tail, &mean, mean, low, high);
}

double b2c_draw_binomial_between(b2c_rng *rng, double prob, double n, double low, double high) {
    return draw_count_between(rng, binomial_tail, (double[]){prob, n}, n * prob, low, high);
}

double b2c_draw_negbin_between(b2c_rng *rng, double prob, double r, double low, double high) {
    return draw_count_between(rng, negbin_tail, (double[]){prob, r}, r * (1 - prob) / prob, low, high);
}

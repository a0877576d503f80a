/* Every combination of awkward arguments must return, with a legal value or NaN, and NaN must give NaN. */
#include <float.h>
#include <math.h>

#include "check.h"
#include "numerics/b2c_ars.h"
#include "numerics/b2c_slice.h"
#include "numerics/b2c_special.h"
#include "numerics/b2c_variates.h"

static const double awkward[] = {NAN, -INFINITY, -DBL_MAX, -1,   0,     0x1p-1074, 1e-300,  1e-9,
                                 0.5, 1,         30,       1e11, 1e300, DBL_MAX,   INFINITY};

static b2c_rng rng;

#define EACH(name) for (const double *name = awkward; name < awkward + COUNT(awkward); name++)

/* A sum of magnitudes is NaN just when one of the arguments is. */
#define WITHIN(call, low, high)                                                                                        \
    do {                                                                                                               \
        double result = call, sum = fabs(a) + fabs(b) + fabs(c) + fabs(d);                                             \
        int is_legal = !isnan(sum) && result >= (low) && result <= (high);                                             \
        CHECK(isnan(result) || is_legal, "%s = %g at %g, %g, %g, %g", #call, result, a, b, c, d);                      \
    } while (0)

static void test_two_arguments(double a, double b) {
    const double c = 0, d = 0;
    WITHIN(b2c_gamma_cdf(a, b, 0), 0, 1);
    WITHIN(b2c_gamma_cdf(a, b, 1), 0, 1);
    WITHIN(b2c_t_cdf(a, b), 0, 1);
    WITHIN(b2c_gamma_quantile(a, b), 0, INFINITY);
    WITHIN(b2c_t_quantile(a, b), -INFINITY, INFINITY);
    WITHIN(b2c_poisson_quantile(a, b), 0, INFINITY);
    WITHIN(b2c_draw_gamma(&rng, a, b), B2C_SMALLEST_DRAW, INFINITY);
    WITHIN(b2c_draw_beta(&rng, a, b), B2C_SMALLEST_DRAW, 1 - DBL_EPSILON / 2);
    WITHIN(b2c_draw_binomial(&rng, a, b), 0, b);
    WITHIN(b2c_draw_poisson(&rng, a * b), 0, INFINITY);
}

static void test_three_arguments(double a, double b, double c) {
    const double d = 0;
    WITHIN(b2c_beta_cdf(a, b, c, 0), 0, 1);
    WITHIN(b2c_beta_quantile(a, b, c), 0, 1);
    WITHIN(b2c_binomial_quantile(a, b, c), 0, c);
    WITHIN(b2c_negbin_quantile(a, b, c), 0, INFINITY);
    WITHIN(b2c_nchisqr_log_density(a, b, c), -INFINITY, INFINITY);
    WITHIN(b2c_nchisqr_cdf(a, b, c), 0, 1);
    WITHIN(b2c_nchisqr_quantile(a, b, c), 0, INFINITY);
    WITHIN(b2c_nt_log_density(a, b, c), -INFINITY, INFINITY);
    WITHIN(b2c_nt_cdf(a, b, c), 0, 1);
}

static void test_four_arguments(double a, double b, double c, double d) {
    WITHIN(b2c_draw_normal_between(&rng, a, b, c, d), c, d);
    WITHIN(b2c_draw_gamma_between(&rng, a, b, c, d), c, d);
    WITHIN(b2c_draw_beta_between(&rng, a, b, c, d), c, d);
    WITHIN(b2c_hyper_log_density(a, b, 30, c, d), -INFINITY, 0);
    WITHIN(b2c_hyper_cdf(a, 30, b, c, d), 0, 1);
    WITHIN(b2c_hyper_quantile(a, b, 30, c, d), 0, b);
}

/* Whatever they are told, the samplers stop, at the start or within the bounds. */
static void test_samplers(double start, double scale, double low, double high) {
    double level = awkward[(int)(COUNT(awkward) * b2c_uniform(&rng))];
    b2c_ars ars;
    double x = b2c_ars_begin(&ars, &rng, start, 0, scale, low, high);
    while (b2c_ars_next(&ars, &rng, level * fabs(x - start), &x) == 0) {
    }
    CHECK(x == start || isnan(start) || (x >= low && x <= high), "ARS: %g from %g, %g", x, start, scale);
    for (int is_discrete = 0; is_discrete < 2; is_discrete++) {
        b2c_slice slice;
        x = b2c_slice_begin(&slice, &rng, start, 0, scale, low, high, is_discrete);
        while (!b2c_slice_next(&slice, &rng, level * fabs(x - start), &x)) {
        }
        CHECK(x == start || isnan(start) || (x >= low && x <= high), "slice: %g from %g, %g", x, start, scale);
    }
}

int main(void) {
    b2c_seed(&rng, 1, 0);
    EACH(a) EACH(b) {
        test_two_arguments(*a, *b);
        EACH(c) {
            test_three_arguments(*a, *b, *c);
            EACH(d) {
                test_four_arguments(*a, *b, *c, *d);
                test_samplers(*a, *b, *c, *d);
            }
        }
    }
    return failures > 0;
}

/* The vector maths against libm, at random doubles of every size and at the special ones. */
#include <float.h>

#include "check.h"
#include "numerics/b2c_math.h"
#include "numerics/b2c_rng.h"

enum { POINTS = 200000 };

static double xs[POINTS], results[POINTS];

static int agrees(double result, double expected, double relative, double absolute) {
    if (isnan(expected)) return isnan(result);
    if (isinf(expected)) return result == expected;
    return fabs(result - expected) <= relative * fabs(expected) + absolute;
}

#define COMPARE(vectorised, reference, relative, absolute)                                                             \
    do {                                                                                                               \
        _Pragma("omp simd") for (int i = 0; i < POINTS; i++) results[i] = vectorised(xs[i]);                           \
        for (int i = 0; i < POINTS; i++) {                                                                             \
            CHECK(agrees(results[i], reference(xs[i]), relative, absolute), "%s(%.17g) = %.17g", #vectorised, xs[i],   \
                  results[i]);                                                                                         \
        }                                                                                                              \
    } while (0)

static double loggam(double x) { return x > 0 ? lgamma(x) : NAN; }

int main(void) {
    const double special[] = {0, 1, 2, 0x1p-1074, DBL_MIN, DBL_MAX, 709.78, 709.79, 745.1, 745.2, INFINITY, NAN};
    b2c_rng rng;
    b2c_seed(&rng, 1, 0);
    for (int i = 0; i < POINTS; i += 2) {
        double u = b2c_uniform(&rng);
        xs[i] = i / 2 < COUNT(special) ? special[i / 2] : i % 6 == 0 ? exp(1454 * u - 745) : (i % 6 == 2 ? 760 : 3) * u;
        xs[i + 1] = -xs[i];
    }
    COMPARE(b2c_exp, exp, 5e-16, 0x1p-1074);
    COMPARE(b2c_expm1, expm1, 8e-16, 0);
    COMPARE(b2c_log, log, 5e-16, 0);
    COMPARE(b2c_log1p, log1p, 5e-16, 0);
    COMPARE(b2c_loggam, loggam, 1e-15, 1e-14);
    for (int i = 0; i < POINTS; i++) xs[i] = exp(-fabs(xs[i]));
    COMPARE(b2c_log1p_unit, log1p, 5e-16, 0);
    return failures > 0;
}

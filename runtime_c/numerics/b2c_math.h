/* Elementary and special functions that vectorise inside `#pragma omp simd` loops: no calls, tables or intrinsics.
 * All are right at 0, subnormals, infinities and NaN. Polynomials are Chebyshev fits unless a series is named. */
#ifndef B2C_MATH_H
#define B2C_MATH_H

#include <math.h>
#include <stdint.h>

#ifdef __GNUC__
#define B2C_INLINE static inline __attribute__((always_inline, unused))
#else
#define B2C_INLINE static inline
#endif

/* A build without the project's flags is slower, not wrong, so it deserves no warning about its vector loops. */
#if defined(__clang__)
#pragma clang diagnostic ignored "-Wpass-failed"
#elif defined(__GNUC__)
#pragma GCC diagnostic ignored "-Wunknown-pragmas"
#endif

#define B2C_PI 3.141592653589793
#define B2C_LOG_SQRT_2PI 0.9189385332046728

/* log 2 in two parts; an exponent times the first is exact. */
#define B2C_LOG2_HIGH 0.6931471803691238
#define B2C_LOG2_LOW 1.9082149292705877e-10

typedef union {
    double value;
    uint64_t bits;
} b2c_double_bits;

B2C_INLINE uint64_t b2c_to_bits(double x) {
    b2c_double_bits both = {.value = x};
    return both.bits;
}

B2C_INLINE double b2c_from_bits(uint64_t bits) {
    b2c_double_bits both = {.bits = bits};
    return both.value;
}

/* Longer polynomials are built from these, which the processor evaluates side by side (Estrin's scheme). */
#define B2C_CUBIC(x, x2, c0, c1, c2, c3) (((c0) + (x) * (c1)) + (x2) * ((c2) + (x) * (c3)))

/* exp(x) = (1 + excess) * scale1 * scale2. Two powers of 2 reach subnormals and overflow, where one would not. */
typedef struct {
    double excess, scale1, scale2;
} b2c_exp_parts;

/* For |x| < 1400. */
B2C_INLINE b2c_exp_parts b2c_split_exp(double x) {
    const double rounder = 0x1.8p52 + 2046; /* adding it leaves an integer in the low bits, with two exponent biases */
    double rounded = x * 1.4426950408889634 + rounder, k = rounded - rounder;
    double r = (x - k * B2C_LOG2_HIGH) - k * B2C_LOG2_LOW, r2 = r * r, r4 = r2 * r2;
    double p = 2.7620088445409746e-07 + r * 2.510038549551032e-08;
    p = p * r4 +
        B2C_CUBIC(r, r2, 0.0013888888917213717, 0.00019841269863053618, 2.4801521295954376e-05, 2.7557268459997064e-06);
    p = p * r4 + B2C_CUBIC(r, r2, 0.5000000000000001, 0.16666666666666669, 0.04166666666662413, 0.008333333333330062);
    uint64_t whole = b2c_to_bits(rounded), half = whole >> 1;
    b2c_exp_parts parts = {r + r2 * p, b2c_from_bits(half << 52), b2c_from_bits((whole - half) << 52)};
    return parts;
}

B2C_INLINE double b2c_exp(double x) {
    b2c_exp_parts e = b2c_split_exp(x);
    double result = (e.scale1 + e.scale1 * e.excess) * e.scale2;
    return fabs(x) > 750 ? (x > 0 ? INFINITY : 0.0) : result;
}

B2C_INLINE double b2c_expm1(double x) {
    b2c_exp_parts e = b2c_split_exp(x);
    double inverse2 = b2c_from_bits(b2c_to_bits(0x1p1023) - b2c_to_bits(e.scale2));
    double result = ((e.scale1 - inverse2) + e.scale1 * e.excess) * e.scale2;
    return fabs(x) > 750 ? (x > 0 ? INFINITY : -1.0) : result;
}

/* The biased exponent of the power of 2 nearest in ratio to a positive, normal x. */
B2C_INLINE uint64_t b2c_nearest_exponent(double x) {
    return (b2c_to_bits(x) + (b2c_to_bits(1.0) - b2c_to_bits(0.7071067811865476))) >> 52;
}

/* log((1 + f) * 2^(exponent - bias)), for 1 + f between sqrt(1/2) and sqrt(2), by the series of atanh. */
B2C_INLINE double b2c_join_log(double f, uint64_t exponent, double bias) {
    double k = b2c_from_bits(exponent | b2c_to_bits(0x1p52)) - (0x1p52 + bias); /* AVX2 cannot convert an int64 */
    double s = f / (2 + f), z = s * s, z2 = z * z;
    double p = (0.18182889433757515 + z * 0.15331711346672997) + z2 * 0.14616576421644387;
    p = p * (z2 * z2) +
        B2C_CUBIC(z, z2, 0.666666666666667, 0.3999999999989945, 0.28571428626001427, 0.22222211130560726);
    return (k * 0.6931471805599453 + f) + s * (z * p - f);
}

/* For positive, finite x that is not subnormal. */
B2C_INLINE double b2c_log_normal_number(double x, double bias) {
    uint64_t exponent = b2c_nearest_exponent(x);
    return b2c_join_log(b2c_from_bits(b2c_to_bits(x) + b2c_to_bits(1.0) - (exponent << 52)) - 1, exponent, bias);
}

/* The logarithm of x, given what it would be if x were positive and finite. */
B2C_INLINE double b2c_log_limits(double x, double result) {
    double limit = x == 0 ? -INFINITY : x > 0 ? INFINITY : NAN;
    return ((x > 0) & (x < INFINITY)) ? result : limit;
}

B2C_INLINE double b2c_log(double x) {
    double scaled = x * (x < 0x1p-1022 ? 0x1p54 : 1.0), bias = x < 0x1p-1022 ? 1023.0 + 54 : 1023.0;
    return b2c_log_limits(x, b2c_log_normal_number(scaled, bias));
}

B2C_INLINE double b2c_log1p(double x) {
    uint64_t exponent = b2c_nearest_exponent(1 + x);
    double scale = b2c_from_bits((2048 - exponent) << 52); /* 4 / 2^k, since 1 / 2^k can be subnormal */
    return b2c_log_limits(1 + x, b2c_join_log(0.25 * (x * scale + (scale - 4)), exponent, 1023));
}

/* log1p for 0 <= x <= 1 only, at half the cost. */
B2C_INLINE double b2c_log1p_unit(double x) {
    double s = x / (2 + x), z = s * s, z2 = z * z, z4 = z2 * z2;
    double p = 0.1687070066109721 * z4 +
               B2C_CUBIC(z, z2, 0.18182261108419745, 0.15373274876358003, 0.135023424717571, 0.10322669270499082);
    p = p * z4 + B2C_CUBIC(z, z2, 0.6666666666666697, 0.39999999999560126, 0.2857142867666099, 0.22222212557929713);
    return x + s * (z * p - x);
}

/* loggam(x) - ((x - 1/2) log x - x + log sqrt(2 pi)), for x >= 8: Stirling's series. */
B2C_INLINE double b2c_stirling_series(double x) {
    double r = 1 / x, z = r * r, z2 = z * z;
    double p = (1.0 / 1188 - z * (691.0 / 360360)) + z2 * (1.0 / 156);
    return r * (p * (z2 * z2) + B2C_CUBIC(z, z2, 1.0 / 12, -1.0 / 360, 1.0 / 1260, -1.0 / 1680));
}

/* A small x is stepped up by 8 to reach that series. This is the log of the product x (x + 1) ... (x + 7) on the way. */
B2C_INLINE double b2c_log_steps(double x) {
    double u = x * (x + 7), product = x < 8 ? (u * (u + 6)) * ((u + 10) * (u + 12)) : 1.0;
    return b2c_log_normal_number(product * 0x1p54, 1023 + 54);
}

/* NaN for x <= 0. Near the zeros at 1 and 2 the error is absolute, below 1e-14. */
B2C_INLINE double b2c_loggam(double x) {
    double y = x + (x < 8 ? 8.0 : 0.0);
    double stirling = (y - 0.5) * (b2c_log_normal_number(y, 1023) - 1) + (B2C_LOG_SQRT_2PI - 0.5);
    double result = stirling + b2c_stirling_series(y) - b2c_log_steps(x);
    result = (x - 1) * (x - 2) == 0 ? 0.0 : result;
    return x > 0 ? result : NAN;
}

/* loggam(x + n) - loggam(x), without the cancellation that would leave only noise at a huge x, where a sampler could
 * then be trapped. NaN unless both x and x + n are above 0. */
B2C_INLINE double b2c_log_rising(double x, double n) {
    double first_step = x < 8 ? 8.0 : 0.0, last_step = x + n < 8 ? 8.0 : 0.0;
    double from = x + first_step, gap = n + (last_step - first_step), to = from + gap;
    double stirling = (to - 0.5) * b2c_log1p(gap / from) + gap * (b2c_log_normal_number(from, 1023) - 1);
    double rest = (b2c_stirling_series(to) - b2c_stirling_series(from)) - (b2c_log_steps(x + n) - b2c_log_steps(x));
    return ((x > 0) & (x + n > 0)) ? stirling + rest : NAN;
}

/* NaN for x <= 0. Near the zero at 1.46 the error is absolute, below 1e-14. */
B2C_INLINE double b2c_digamma(double x) {
    double y = x + (x < 8 ? 8.0 : 0.0), u = x * (x + 7);
    double outer = u * (u + 6), inner = (u + 10) * (u + 12);
    double steps = (2 * x + 7) * ((2 * u + 6) * inner + (2 * u + 22) * outer) / (outer * inner); /* of 1 / (x + i) */
    double r = 1 / y, z = r * r, z2 = z * z;
    double p = (1.0 / 132 - z * (691.0 / 32760)) + z2 * (1.0 / 12);
    p = p * (z2 * z2) + B2C_CUBIC(z, z2, 1.0 / 12, -1.0 / 120, 1.0 / 252, -1.0 / 240);
    double result = b2c_log_normal_number(y, 1023) - (0.5 * r + z * p) - (x < 8 ? steps : 0.0);
    return b2c_log_limits(x > 0 ? x : -1.0, result);
}

/* phi(-a) * exp(a^2 / 2), for a >= 0. */
B2C_INLINE double b2c_scaled_normal_tail(double a) {
    double t = 1 / (a + 5), u = 1 - 10 * t, u2 = u * u, u4 = u2 * u2;
    double p = B2C_CUBIC(u, u2, 1.5343328265533553e-07, -9.249103666194965e-08, -1.3200585370962583e-08,
                         8.205418996995312e-09);
    p = p * u4 +
        B2C_CUBIC(u, u2, 1.2122581817298011e-05, -4.175666204297131e-06, -1.316998798102462e-06, 6.67423584077831e-07);
    p = p * u4 +
        B2C_CUBIC(u, u2, 0.0010878059293641, 1.9906958587697635e-06, -0.00012073048441913805, 2.1210844347119798e-05);
    p = p * u4 +
        B2C_CUBIC(u, u2, -0.18313061712838194, 0.044893339698911815, -0.0033032056707517463, -0.002683547648758084);
    p = p * u4 + B2C_CUBIC(u, u2, -3.461613900499879, 2.130848894719763, -1.1402376627788449, 0.5131713494367424);
    return t * (2.5 + (0.5 + 0.5 * u) * p);
}

B2C_INLINE double b2c_phi(double x) {
    double tail = b2c_exp(-0.5 * x * x) * b2c_scaled_normal_tail(fabs(x));
    return x > 0 ? 1 - tail : tail;
}

B2C_INLINE double b2c_log_phi(double x) {
    double scaled = b2c_scaled_normal_tail(fabs(x)), exponent = -0.5 * x * x;
    double tail = b2c_exp(exponent) * scaled, rest = 1 - tail;
    double lost = (1 - rest) - tail; /* by rounding rest, so that one logarithm serves both signs */
    return b2c_log_normal_number(x > 0 ? rest : scaled, 1023) + (x > 0 ? lost : exponent);
}

#endif

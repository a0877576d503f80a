#include "numerics/b2c_rng.h"

#include <string.h>

#include "numerics/b2c_math.h"

/* The output function of SplitMix64 (Steele, Lea and Flood 2014). */
static uint64_t scramble(uint64_t z) {
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9u;
    z = (z ^ (z >> 27)) * 0x94d049bb133111ebu;
    return z ^ (z >> 31);
}

void b2c_seed(b2c_rng *rng, uint64_t seed, uint64_t stream) {
    const uint64_t golden = 0x9e3779b97f4a7c15u;
    uint64_t from_seed = scramble(seed), from_stream = scramble(stream + golden);
    memset(rng, 0, sizeof *rng);
    for (int word = 0; word < 4; word++) {
        for (int lane = 0; lane < B2C_RNG_LANES; lane++) {
            from_seed += golden;
            from_stream += golden;
            rng->state[word][lane] = scramble(scramble(from_seed) + from_stream);
        }
    }
}

B2C_INLINE uint64_t rotate(uint64_t x, int by) { return (x << by) | (x >> (64 - by)); }

/* Odd multiples of 2^-53. */
static void uniform_block(b2c_rng *rng, double *out) {
    uint64_t s[4][B2C_RNG_LANES];
    memcpy(s, rng->state, sizeof s);
    for (double *end = out + B2C_RNG_BLOCK; out < end; out += B2C_RNG_LANES) {
#pragma omp simd
        for (int lane = 0; lane < B2C_RNG_LANES; lane++) {
            uint64_t a = s[0][lane], b = s[1][lane], c = s[2][lane] ^ a, d = s[3][lane] ^ b;
            uint64_t bits = rotate(a + s[3][lane], 23) + a;
            s[0][lane] = a ^ d;
            s[1][lane] = b ^ c;
            s[2][lane] = c ^ (b << 17);
            s[3][lane] = rotate(d, 45);
            out[lane] = b2c_from_bits((bits >> 12) | b2c_to_bits(1.0)) - (1 - 0x1p-53);
        }
    }
    memcpy(rng->state, s, sizeof s);
}

static void to_exponentials(double *values, int n) {
#pragma omp simd
    for (int i = 0; i < n; i++) values[i] = -b2c_log_normal_number(values[i], 1023);
}

/* Box and Muller (1958). Polynomials give the sine and cosine of half the angle, which needs no range reduction. */
static void normal_block(b2c_rng *rng, double *out) {
    enum { PAIRS = B2C_RNG_BLOCK / 2 };
    uniform_block(rng, out);
    to_exponentials(out, PAIRS);
#pragma omp simd
    for (int i = 0; i < PAIRS; i++) {
        double radius = sqrt(2 * out[i]), turn = out[PAIRS + i] - 0.5, z = turn * turn, z2 = z * z, z4 = z2 * z2;
        double sine = B2C_CUBIC(z, z2, 0.08214587881631043, -0.0073703643265304155, 0.0004659870158043378,
                                -2.113362735205297e-05);
        sine = turn * (sine * z4 + B2C_CUBIC(z, z2, 3.1415926535897927, -5.1677127800497855, 2.5501640398618677,
                                             -0.599264528825224));
        double cosine = B2C_CUBIC(z, z2, -0.025806888737002202, 0.0019295562724817132, -0.00010456655338748738,
                                  4.149564353942586e-06);
        cosine = 1 + z * (cosine * z4 + B2C_CUBIC(z, z2, -4.934802200544676, 4.058712126416497, -1.335262768843447,
                                                  0.23533063012953284));
        out[i] = radius * (1 - 2 * sine * sine);
        out[PAIRS + i] = radius * (2 * sine * cosine);
    }
}

void b2c_refill_uniforms(b2c_rng *rng) {
    uniform_block(rng, rng->uniforms);
    rng->uniforms_left = B2C_RNG_BLOCK;
}

void b2c_refill_normals(b2c_rng *rng) {
    normal_block(rng, rng->normals);
    rng->normals_left = B2C_RNG_BLOCK;
}

void b2c_refill_exponentials(b2c_rng *rng) {
    uniform_block(rng, rng->exponentials);
    to_exponentials(rng->exponentials, B2C_RNG_BLOCK);
    rng->exponentials_left = B2C_RNG_BLOCK;
}

/* Whole blocks are made in place; the rest comes out of the buffer. */
B2C_INLINE void fill(b2c_rng *rng, void make_block(b2c_rng *, double *), double *buffer, int *left, double *out,
                     int n) {
    for (; n >= B2C_RNG_BLOCK; n -= B2C_RNG_BLOCK, out += B2C_RNG_BLOCK) make_block(rng, out);
    while (n > 0) {
        if (*left == 0) {
            make_block(rng, buffer);
            *left = B2C_RNG_BLOCK;
        }
        int taken = n < *left ? n : *left;
        *left -= taken;
        n -= taken;
        const double *from = buffer + *left;
#pragma omp simd
        for (int i = 0; i < taken; i++) out[i] = from[i];
        out += taken;
    }
}

void b2c_uniforms(b2c_rng *rng, double *out, int n) {
    fill(rng, uniform_block, rng->uniforms, &rng->uniforms_left, out, n);
}

void b2c_normals(b2c_rng *rng, double *out, int n) {
    fill(rng, normal_block, rng->normals, &rng->normals_left, out, n);
}

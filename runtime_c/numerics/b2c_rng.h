/* Random numbers from eight interleaved xoshiro256++ streams (Blackman and Vigna 2021), made a block at a time. */
#ifndef B2C_RNG_H
#define B2C_RNG_H

#include <stdint.h>

enum { B2C_RNG_LANES = 8, B2C_RNG_BLOCK = 256 };

/* It holds no pointers, so a copy saves it. It belongs to one thread at a time. */
typedef struct {
    uint64_t state[4][B2C_RNG_LANES];
    double uniforms[B2C_RNG_BLOCK], normals[B2C_RNG_BLOCK], exponentials[B2C_RNG_BLOCK];
    int uniforms_left, normals_left, exponentials_left;
} b2c_rng;

/* Each pair of seed and stream gives its own independent sequence. */
void b2c_seed(b2c_rng *rng, uint64_t seed, uint64_t stream);

/* Write n draws to out, which must not be part of rng. */
void b2c_uniforms(b2c_rng *rng, double *out, int n);
void b2c_normals(b2c_rng *rng, double *out, int n);

/* For the three functions below. */
void b2c_refill_uniforms(b2c_rng *rng);
void b2c_refill_normals(b2c_rng *rng);
void b2c_refill_exponentials(b2c_rng *rng);

/* Never 0 or 1. */
static inline double b2c_uniform(b2c_rng *rng) {
    if (rng->uniforms_left == 0) b2c_refill_uniforms(rng);
    return rng->uniforms[--rng->uniforms_left];
}

static inline double b2c_normal(b2c_rng *rng) {
    if (rng->normals_left == 0) b2c_refill_normals(rng);
    return rng->normals[--rng->normals_left];
}

/* Rate 1; never 0. */
static inline double b2c_exponential(b2c_rng *rng) {
    if (rng->exponentials_left == 0) b2c_refill_exponentials(rng);
    return rng->exponentials[--rng->exponentials_left];
}

#endif

/* The generator's sequence, its streams and its copies. */
#include <math.h>
#include <string.h>

#include "check.h"
#include "numerics/b2c_rng.h"

enum { DRAWS = 100000 };

static double first[DRAWS], second[DRAWS];

static void test_each_lane_is_xoshiro(void) {
    const uint64_t published[] = {41943041u, 58720359u, 3588806011781223u, 3591011842654386u, 9228616714210784205u};
    for (int lane = 0; lane < B2C_RNG_LANES; lane++) {
        b2c_rng rng;
        b2c_seed(&rng, 0, 0);
        for (int word = 0; word < 4; word++) rng.state[word][lane] = word + 1;
        b2c_uniforms(&rng, first, B2C_RNG_BLOCK);
        for (int i = 0; i < COUNT(published); i++) {
            double expected = ((double)(published[i] >> 12) + 0.5) * 0x1p-52;
            CHECK(first[i * B2C_RNG_LANES + lane] == expected, "lane %d, output %d", lane, i);
        }
    }
}

static void test_a_copy_repeats_the_sequence(void) {
    b2c_rng rng, copy;
    b2c_seed(&rng, 5, 1);
    b2c_normals(&rng, first, 7);
    memcpy(&copy, &rng, sizeof rng);
    b2c_normals(&rng, first, 1000);
    b2c_normals(&copy, second, 1000);
    CHECK(memcmp(first, second, 1000 * sizeof *first) == 0, "normals");
    CHECK(b2c_exponential(&rng) == b2c_exponential(&copy), "exponential");
}

static void test_neighbouring_seeds_and_streams_are_uncorrelated(void) {
    for (int one = 0; one < 9; one++) {
        for (int other = 0; other < one; other++) {
            b2c_rng rng;
            b2c_seed(&rng, one / 3, one % 3);
            b2c_normals(&rng, first, DRAWS);
            b2c_seed(&rng, other / 3, other % 3);
            b2c_normals(&rng, second, DRAWS);
            double sum = 0;
            for (int i = 0; i < DRAWS; i++) sum += first[i] * second[i];
            CHECK(fabs(sum) < 4.5 * sqrt(DRAWS), "pairs %d and %d", one, other);
        }
    }
}

int main(void) {
    test_each_lane_is_xoshiro();
    test_a_copy_repeats_the_sequence();
    test_neighbouring_seeds_and_streams_are_uncorrelated();
    return failures > 0;
}

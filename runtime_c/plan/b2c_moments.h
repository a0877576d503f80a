/* A few weighted rows of a table of numbers that have the same count, sums and sums of products as all its rows. */
#ifndef B2C_MOMENTS_H
#define B2C_MOMENTS_H

#include "support/b2c_arena.h"

typedef struct {
    int count, width;
    void (*read)(const void *context, int row, double *numbers);
    const void *context;
} b2c_numbers;

/* Of a row with a 1 put before it. So many rows at most get a weight. */
static inline int b2c_moment_count(int width) { return (width + 1) * (width + 2) / 2; }

double b2c_work_of_matching(int count, int width);

/* Give each row a weight, of which most are 0. Returns 0, with the weights void, if rounding spoils the match. */
int b2c_match_moments(b2c_arena *scratch, const b2c_numbers *table, double *weights);

#endif

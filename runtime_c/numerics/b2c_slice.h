/* Slice sampling of one value by stepping out and shrinking (Neal 2003, section 4).
 * The caller evaluates the density, so that it can do so for many cells in one vector loop:
 *
 *     x = b2c_slice_begin(&slice, rng, x, f(x), width, low, high, 0);
 *     while (!b2c_slice_next(&slice, rng, f(x), &x)) {}
 */
#ifndef B2C_SLICE_H
#define B2C_SLICE_H

#include "numerics/b2c_rng.h"

typedef struct {
    double start, level, width, low, high;
    double left, right; /* the interval; a discrete value k stands for [k, k + 1) */
    double point;       /* what the caller is evaluating */
    int left_steps, right_steps, shrinks, is_discrete;
} b2c_slice;

/* Returns the first point to evaluate. width affects speed, never correctness.
 * New points lie within [low, high]: integers if is_discrete, and strictly inside if not.
 * From a start whose log density is not finite, any point with a finite one is accepted. */
double b2c_slice_begin(b2c_slice *slice, b2c_rng *rng, double x, double log_density, double width, double low,
                       double high, int is_discrete);

/* Takes the log density at the last point; one that is not finite is outside the slice.
 * Returns 0 with *x the next point to evaluate, or 1 with *x the draw: the start, if nothing else was found. */
int b2c_slice_next(b2c_slice *slice, b2c_rng *rng, double log_density, double *x);

#endif

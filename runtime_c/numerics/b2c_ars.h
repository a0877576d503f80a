/* Derivative-free adaptive rejection sampling from a log-concave density (Gilks 1992).
 * The caller evaluates the density, so that it can do so for many cells in one vector loop:
 *
 *     x = b2c_ars_begin(&ars, rng, x, f(x), scale, low, high);
 *     while ((status = b2c_ars_next(&ars, rng, f(x), &x)) == 0) {}
 */
#ifndef B2C_ARS_H
#define B2C_ARS_H

#include "numerics/b2c_rng.h"

enum { B2C_ARS_POINTS = 48 };

/* What is known beyond the outermost point on one side. */
typedef struct {
    double bound;        /* there is no mass past it */
    double step, growth; /* the next step outwards, and what that is then multiplied by */
    double fraction;     /* a step covers at most this much of the way to the bound */
} b2c_ars_side;

typedef struct {
    b2c_ars_side sides[2];  /* left, right */
    double start, point;    /* point is what the caller is evaluating */
    double level, envelope; /* the log density that accepts point, and the most that concavity allows there */
    double top;             /* the greatest of h */
    int count, evaluations;
    double x[B2C_ARS_POINTS], h[B2C_ARS_POINTS]; /* ascending points and their log densities */
} b2c_ars;

/* Returns the first point to evaluate. x is any point of [low, high] with a finite log density. scale is a guess at
 * the standard deviation: it affects speed, never correctness. New points lie strictly between low and high. */
double b2c_ars_begin(b2c_ars *ars, b2c_rng *rng, double x, double log_density, double scale, double low, double high);

/* Takes the log density at the last point; -INFINITY or NaN means that the support ends before it.
 * Returns 0 with *x the next point to evaluate, 1 with *x the draw (which may not have been evaluated), or -1 with *x
 * the start if the density proved not to be log-concave, proper and resolvable in double precision. */
int b2c_ars_next(b2c_ars *ars, b2c_rng *rng, double log_density, double *x);

#endif

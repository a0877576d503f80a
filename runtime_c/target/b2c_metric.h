/* The normal distribution that proposals assume; for HMC, its covariance is the inverse of the mass matrix. The shared
 * coordinates come first, and have a dense covariance. Each of the others is a linear function of those, plus noise. */
#ifndef B2C_METRIC_H
#define B2C_METRIC_H

#include "support/b2c_archive.h"

typedef struct {
    int size, shared;
    int stride;                  /* of the dense matrices, whose rows are padded to whole vectors */
    double *covariance, *factor; /* row k of factor is column k of the Cholesky factor */
    double *coupling;            /* a row for each shared coordinate; NULL if that would cost too much */
    double *spread;              /* by coordinate: the sd of that noise */
    double *mean, *variance;     /* by coordinate, as warm-up saw them */
    double *slowest;             /* weights that give the first principal component, with variance 1 */
    double *spare, work;
} b2c_metric;

b2c_metric b2c_new_metric(b2c_arena *arena, int size, int shared, double gradient_work);
void b2c_archive_metric(b2c_metric *metric, b2c_archive *archive);

/* Takes `count` rows of coordinates and of gradients, and destroys them. */
void b2c_fit_metric(b2c_metric *metric, b2c_arena *scratch, double *q, double *gradient, int count);

void b2c_apply_covariance(b2c_metric *metric, const double *gradient, double *result);

/* With mean 0. Returns the squared length of the standard normals that it used. */
double b2c_draw_from_metric(b2c_metric *metric, b2c_rng *rng, double *result);

/* Mahalanobis's, from the mean, when all coordinates are shared. */
double b2c_squared_distance(b2c_metric *metric, const double *q);

#endif

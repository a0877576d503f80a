/* The normal distribution that proposals assume; for HMC, its covariance is the inverse of the mass matrix. The shared
 * coordinates come first, and have a dense covariance. Each of the others is a linear function of those, plus noise,
 * which has a dense covariance within each small group. */
#ifndef B2C_METRIC_H
#define B2C_METRIC_H

#include "b2c_generated.h"
#include "support/b2c_archive.h"

enum { B2C_LARGEST_GROUP = 24, B2C_MOST_KINDS = 12 };

/* After the shared coordinates come the first of each group, largest groups first; then the second of each; and so on.
 * So a loop over the groups is a vector loop. */
typedef struct {
    int axes;                         /* the size of the largest; 0 if all stand alone */
    int start[B2C_LARGEST_GROUP + 1]; /* of each axis, among the coordinates */
    int kind_count;                   /* 0, unless they are crossed effects and so form no groups */
    b2c_run kinds[B2C_MOST_KINDS];    /* the coordinates of each statement */
} b2c_groups;

static inline int b2c_groups_with(const b2c_groups *groups, int axis) {
    return groups->start[axis + 1] - groups->start[axis];
}

/* ridges.c: the covariance of the shared coordinates and of a shift in each kind of effect. It stands in for the shared
 * coordinates' own, and for the coupling. */
typedef struct {
    const b2c_run *kinds;
    int count, shared;
    double *shift; /* by coordinate: the direction of its kind */
    double *root;  /* the covariance is the sum of each row times itself */
    double *amounts, *white;
} b2c_ridges;

b2c_ridges *b2c_new_ridges(b2c_arena *arena, const b2c_groups *groups, int size, int shared);

/* These set the shared coordinates of the result, and add to the others. The second returns as b2c_draw_from_metric. */
void b2c_apply_ridges(const b2c_ridges *self, const double *gradient, double *result);
double b2c_draw_along_ridges(const b2c_ridges *self, b2c_rng *rng, double *result);

typedef struct {
    int size, shared;
    b2c_groups groups;
    double *below
        [B2C_LARGEST_GROUP]; /* row i of each group's Cholesky factor, left of its diagonal: by column, then group */
    int stride;              /* of the dense matrices, whose rows are padded to whole vectors */
    double *covariance, *factor; /* row k of factor is column k of the Cholesky factor */
    double *coupling;            /* a row for each shared coordinate; NULL if that would cost too much */
    b2c_ridges *ridges;          /* or NULL */
    double *spread;              /* by coordinate: the sd of that noise, given the earlier axes of its group */
    double *mean, *variance;     /* by coordinate, as warm-up saw them */
    double *slowest;             /* weights that give the first principal component, with variance 1 */
    double *spare, work;
    struct b2c_crew *crew; /* NULL, or the chain's threads */
} b2c_metric;

b2c_metric b2c_new_metric(b2c_arena *arena, int size, int shared, const b2c_groups *groups, double gradient_work);
void b2c_archive_metric(b2c_metric *metric, b2c_archive *archive);

/* Takes `count` rows of coordinates and of gradients, and destroys them. */
void b2c_fit_metric(b2c_metric *metric, b2c_arena *scratch, double *q, double *gradient, int count);

/* When all coordinates are shared: the same from nudges, and from the changes that they make in the gradient. The result
 * is averaged with the present covariance, which has this weight. */
void b2c_fit_curvature(b2c_metric *metric, b2c_arena *scratch, double *nudges, double *changes, int count,
                       double weight);

/* Or simply a given normal. The covariance is destroyed. Returns 0 if it is singular. */
int b2c_set_normal(b2c_metric *metric, const double *mean, double *covariance);

/* The covariance is a sum: the shared coordinates with what follows from them, and the noise of the others. */
enum { B2C_SHARED_PART = 1, B2C_NOISE_PART = 2, B2C_BOTH_PARTS = 3 };

void b2c_apply_covariance(b2c_metric *metric, int parts, const double *gradient, double *result);

/* With mean 0. Returns the squared length of the standard normals that it used. */
double b2c_draw_from_metric(b2c_metric *metric, int parts, b2c_rng *rng, double *result);

/* Mahalanobis's, from the mean, when all coordinates are shared. */
double b2c_squared_distance(b2c_metric *metric, const double *q);

#endif

/* A latent field: the coordinates that are nearly normal given a few hyperparameters, with a sparse precision (Rue and
 * Held 2005). pattern.c finds which of them share rows, ordering.c plans the Cholesky factor, factor.c computes with it,
 * and approximation.c finds the normal for any values of the hyperparameters. */
#ifndef B2C_FIELD_H
#define B2C_FIELD_H

#include "target/b2c_target.h"

enum { B2C_MOST_HYPERPARAMETERS = 16, B2C_MOST_MATRICES = 8 };

/* A list for each vertex: items[start[v]] up to items[start[v + 1]]. */
typedef struct {
    int *start, *items;
} b2c_lists;

/* Vertices are numbered in the order in which they are eliminated. */
typedef struct {
    const b2c_target_plan *target;
    int size, hyper_count, colour_count;
    int *coordinate, hypers[B2C_MOST_HYPERPARAMETERS]; /* in the target */
    int *colour;                                       /* those of one colour can be nudged together */
    b2c_lists precision, factor;                       /* the rows of each column, from the diagonal down */
    int *place;                                        /* of each entry of the precision, in the factor */
    b2c_lists updates; /* for each row of the factor, the columns left of the diagonal */
    double factor_work, solve_work;
} b2c_field_plan;

/* Returns NULL, or why there is no field. */
const char *b2c_plan_field(b2c_planner *planner, b2c_field_plan *plan);

/* From each vertex's neighbours. It renumbers `coordinate`. Returns 0 if the factor would cost more than `most_work`. */
int b2c_plan_factor(b2c_field_plan *plan, b2c_arena *arena, b2c_arena *scratch, b2c_lists neighbours, double most_work);

/* Replace a matrix, laid out as the factor is, by its factor, whose diagonal is kept as reciprocals. Returns the log of
 * the factor's determinant. `column` is a vector of zeros, and stays so; `cursor` is for its own use. */
double b2c_factorise(const b2c_field_plan *plan, double *factor, double *column, int *cursor);

/* Replace x by L^-1 x, by L'^-1 x, and by L' x. */
void b2c_solve_by_factor(const b2c_field_plan *plan, const double *factor, double *x);
void b2c_solve_by_transpose(const b2c_field_plan *plan, const double *factor, double *x);
void b2c_multiply_by_transpose(const b2c_field_plan *plan, const double *factor, double *x);

/* The normal for one value of the hyperparameters. */
typedef struct {
    double *factor, *mean, log_determinant;
} b2c_normal_field;

typedef struct {
    const b2c_field_plan *plan;
    b2c_target *target;
    double *centre, *probe; /* where the field's curvature is taken, and a step from there */
    double *unit;           /* about the sd of each vertex */
    int matrix_count;
    double *matrices[B2C_MOST_MATRICES], *responses[B2C_MOST_MATRICES]; /* each, and its product with the probe */
    double *q, *gradient, *response, *column;
    int *cursor;
} b2c_field;

b2c_field *b2c_new_field(const b2c_field_plan *plan, b2c_target *target);
b2c_normal_field b2c_new_normal_field(const b2c_field *field);
void b2c_archive_field(b2c_field *field, b2c_archive *archive);

/* To `count` rows of the target's coordinates. */
void b2c_fit_field(b2c_field *field, const double *points, int count);

/* At the hyperparameters in `q`, on which alone it depends. It leaves the cells elsewhere. */
void b2c_approximate_field(b2c_field *field, const double *q, b2c_normal_field *normal);

#endif

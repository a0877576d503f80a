/* Dense linear algebra on contiguous row-major n by n matrices. Only the lower triangle of an input is read. */
#ifndef B2C_LINALG_H
#define B2C_LINALG_H

#include "numerics/b2c_math.h"

B2C_INLINE double b2c_inner(const double *x, const double *y, int n) {
    double sum = 0;
    if (n < 8) { /* setting up a vector loop would cost more than it saves */
        for (int i = 0; i < n; i++) sum += x[i] * y[i];
        return sum;
    }
#pragma omp simd reduction(+ : sum)
    for (int i = 0; i < n; i++) sum += x[i] * y[i];
    return sum;
}

B2C_INLINE void b2c_add_multiple(double *y, double factor, const double *x, int n) {
#pragma omp simd
    for (int i = 0; i < n; i++) y[i] += factor * x[i];
}

/* The whole of a, or of its transpose, times the whole of b. */
void b2c_multiply_matrices(const double *a, int is_transposed, const double *b, int n, double *restrict product);

/* Replace a by the lower triangular l with l l' = a, zeroing the upper triangle.
 * Returns 0, with a destroyed, unless a is finite and positive definite. */
int b2c_cholesky(double *a, int n);

/* Replace x by l^-1 x, and by l'^-1 x. */
void b2c_solve_lower(const double *l, int n, double *x);
void b2c_solve_upper(const double *l, int n, double *x);

/* The full, exactly symmetric inverse of l l'. inverse may be the same array as l. */
void b2c_invert_factor(const double *l, int n, double *inverse);

/* Eigenvalues in ascending order, with the unit vector of value k in row k of vectors, which may be NULL.
 * a is destroyed; work holds n values. If a is not finite, the results are NaN. */
void b2c_symmetric_eigen(double *a, int n, double *values, double *vectors, double *work);

#endif

/* Dense linear algebra on contiguous row-major n by n matrices. Only the lower triangle of an input is read. */
#ifndef B2C_LINALG_H
#define B2C_LINALG_H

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

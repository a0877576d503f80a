/* Gaussian elimination with partial pivoting, for small dense systems that need not be symmetric. Row-major. */
#ifndef B2C_LU_H
#define B2C_LU_H

/* Factorise a in place; pivots gets n row numbers. Returns 0 if a is singular or not finite. */
int b2c_lu(double *a, int n, double *pivots);
void b2c_solve_lu(const double *lu, const double *pivots, int n, double *x);

#endif

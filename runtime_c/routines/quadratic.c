/* The quadratic form (x - mean)' A (x - mean) of a multivariate normal or t. The views are x, the mean and A. */
#include "routines/b2c_views.h"

enum { X, MEAN, MATRIX };

B2C_INLINE const double *deviations(const b2c_view *views, int n, double *to) {
#pragma GCC unroll 4
    for (int k = 0; k < n; k++) to[k] = element(&views[X], k) - element(&views[MEAN], k);
    return to;
}

B2C_INLINE double short_form(const b2c_view *views, int n) {
    double d[B2C_LANES / 2], sum = 0;
    deviations(views, n, d);
#pragma GCC unroll 4
    for (int j = 0; j < n; j++) {
        double product = 0;
#pragma GCC unroll 4
        for (int k = 0; k < n; k++) product += views[MATRIX].plane[address(&views[MATRIX], j, k)] * d[k];
        sum += d[j] * product;
    }
    return sum;
}

/* A' d, in whole vectors: the lanes past the end hold rubbish. */
B2C_INLINE void combine_rows(const double *a, int row_stride, const double *d, int n, double *restrict product) {
    for (int k = 0; k < n; k += B2C_LANES) {
        double part[B2C_LANES] = {0};
        for (int j = 0; j < n; j++) {
#pragma omp simd
            for (int lane = 0; lane < B2C_LANES; lane++) part[lane] += d[j] * a[j * row_stride + k + lane];
        }
#pragma omp simd
        for (int lane = 0; lane < B2C_LANES; lane++) product[k + lane] = part[lane];
    }
}

/* A' d for any layout of A. It needs n * n of spare room. */
static void multiply(const b2c_view *a, const double *d, double *product, double *spare) {
    if (a->column_stride == 1)
        combine_rows(a->plane + a->start, a->row_stride, d, a->rows, product);
    else
        combine_rows(copy_in(a, spare), a->rows, d, a->rows, product);
}

double b2c_quadratic_form(b2c_state *state, const b2c_view *views) {
    const int n = views->rows;
    if (n <= 1) return n == 1 ? short_form(views, 1) : 0;
    if (n <= 4) return n == 2 ? short_form(views, 2) : n == 3 ? short_form(views, 3) : short_form(views, 4);
    double *product = state->work + n;
    const double *d = deviations(views, n, state->work);
    multiply(&views[MATRIX], d, product, product + n + B2C_LANES);
    return b2c_dot(n, d, 1, product, 1);
}

B2C_INLINE void add_slope(b2c_state *state, const b2c_view *views, int k, double slope) {
    add_adjoint(state, &views[X], k, 0, slope);
    add_adjoint(state, &views[MEAN], k, 0, -slope);
}

B2C_INLINE void short_adjoint(b2c_state *state, const b2c_view *views, int n, double owed) {
    const b2c_view a = views[MATRIX];
    double d[B2C_LANES / 2];
    deviations(views, n, d);
#pragma GCC unroll 4
    for (int j = 0; j < n; j++) {
        double product = 0;
#pragma GCC unroll 4
        for (int k = 0; k < n; k++) {
            product += a.plane[address(&a, j, k)] * d[k];
            add_adjoint(state, &a, j, k, owed * d[j] * d[k]);
        }
        add_slope(state, views, j, 2 * owed * product);
    }
}

/* A is symmetric, or else the density is NaN, so the slope in x is 2 A (x - mean). */
void b2c_quadratic_form_adjoint(b2c_state *state, const b2c_view *views, double owed) {
    const b2c_view *a = &views[MATRIX];
    const int n = views->rows;
    if (n == 1) short_adjoint(state, views, 1, owed);
    if (n == 2) short_adjoint(state, views, 2, owed);
    if (n == 3) short_adjoint(state, views, 3, owed);
    if (n == 4) short_adjoint(state, views, 4, owed);
    if (n <= 4) return;
    double *product = state->work + n;
    const double *d = deviations(views, n, state->work);
    multiply(a, d, product, product + n + B2C_LANES);
    for (int k = 0; k < n; k++) add_slope(state, views, k, 2 * owed * product[k]);
    for (int j = 0; a->plane == state->value && j < n; j++)
        b2c_add_scaled(state->adjoint + address(a, j, 0), a->column_stride, d, 1, owed * d[j], n);
}

/* A normal vector x, with mean m and precision P, in standardised coordinates z (Kleppe 2019).
 *
 * With the pseudo-likelihood's precision Q and shift h, and L L' = A = P + Q,
 *
 *     x = m + e + y,  where  e = A^-1 (h - Q m)  and  y = L'^-1 z.
 *
 * The adjoint of the Cholesky factor is that of Murray (2016), "Differentiation of the Cholesky decomposition". */
#include "routines/b2c_views.h"

enum { X, MEAN, PRECISION };

/* The vector's own memory, as b2c_block_size counts it. The factor's diagonal is kept as its reciprocals. */
typedef struct {
    double *q, *factor, *e, *y;
    double *log_density; /* the prior's quadratic form, and the log Jacobian */
} block;

B2C_INLINE block block_of(const b2c_state *state, const b2c_view *x, int n) {
    double *q = state->blocks[x->start];
    return (block){q, q + n * n, q + 2 * n * n, q + 2 * n * n + n, q + b2c_block_size(n) - 1};
}

B2C_INLINE void solve_lower(const double *l, int n, double *x) {
    for (int i = 0; i < n; i++) x[i] = (x[i] - b2c_inner(l + i * n, x, i)) * l[i * n + i];
}

B2C_INLINE void solve_upper(const double *l, int n, double *x) {
    for (int i = n - 1; i >= 0; i--) {
        const double solved = x[i] *= l[i * n + i];
        for (int j = 0; j < i; j++) x[j] -= solved * l[i * n + j];
    }
}

B2C_INLINE double precision_at(const b2c_view *views, int i, int j) {
    return views[PRECISION].plane[address(&views[PRECISION], i, j)];
}

/* Finds the factor and e. They are NaN unless A is positive definite. */
B2C_INLINE block factorise_block(b2c_state *state, const b2c_view *views, int n) {
    const block b = block_of(state, views, n);
    double *l = b.factor;
    for (int i = 0; i < n; i++) {
        for (int j = 0; j <= i; j++) {
            const double left = precision_at(views, i, j) + b.q[i * n + j] - b2c_inner(l + i * n, l + j * n, j);
            l[i * n + j] = j < i ? left * l[j * n + j] : 1 / sqrt(left);
        }
        state->spread[address(views, i, 0)] = l[i * n + i];
        b.e[i] = state->pseudo_shift[address(views, i, 0)];
        for (int j = 0; j < n; j++) b.e[i] -= b.q[i * n + j] * element(&views[MEAN], j);
    }
    solve_lower(l, n, b.e);
    solve_upper(l, n, b.e);
    return b;
}

B2C_INLINE void place(b2c_state *state, const b2c_view *views, int n) {
    const block b = factorise_block(state, views, n);
    for (int i = 0; i < n; i++) b.y[i] = state->standard[address(views, i, 0)];
    solve_upper(b.factor, n, b.y);
    for (int i = 0; i < n; i++) state->value[address(views, i, 0)] = element(&views[MEAN], i) + (b.e[i] + b.y[i]);
}

void b2c_standardise_mnorm(b2c_state *state, const b2c_view *views) {
    const int n = views->rows;
    const block b = factorise_block(state, views, n);
    for (int i = 0; i < n; i++) b.y[i] = element(&views[X], i) - element(&views[MEAN], i) - b.e[i];
    for (int j = 0; j < n; j++) {
        double z = b.y[j] / b.factor[j * n + j];
        for (int i = j + 1; i < n; i++) z += b.factor[i * n + j] * b.y[i];
        state->standard[address(views, j, 0)] = z;
    }
}

/* Replace the symmetric m by L'^-1 m L^-1. */
B2C_INLINE void unwhiten(const double *l, int n, double *m) {
    for (int i = 0; i < n; i++) solve_upper(l, n, m + i * n);
    for (int i = n - 1; i >= 0; i--) {
        for (int k = 0; k < n; k++) m[i * n + k] *= l[i * n + i];
        for (int j = 0; j < i; j++)
            for (int k = 0; k < n; k++) m[j * n + k] -= l[i * n + j] * m[i * n + k];
    }
}

/* It also finds the block's density. `work` has room for n (n + 3). */
B2C_INLINE void pass_back(b2c_state *state, const b2c_view *views, int n, double *restrict work) {
    const block b = block_of(state, views, n);
    double *d = work, *by_z = d + n, *lambda = by_z + n, *by_a = lambda + n, log_density = 0, volume = 1;
    for (int i = 0; i < n; i++) d[i] = b.e[i] + b.y[i];
    for (int i = 0; i < n; i++) {
        double pull = 0;
        for (int j = 0; j < n; j++) pull += precision_at(views, i, j) * d[j];
        by_z[i] = state->adjoint[address(views, i, 0)] - pull;
        log_density -= 0.5 * pull * d[i];
        volume *= b.factor[i * n + i];
        if (i % 2 || i == n - 1) log_density += log(volume), volume = 1;
    }
    *b.log_density = log_density;
    solve_lower(b.factor, n, by_z);
    for (int i = 0; i < n; i++) state->standard_adjoint[address(views, i, 0)] = lambda[i] = by_z[i];
    solve_upper(b.factor, n, lambda);
    for (int i = 0; i < n; i++) {
        const double z = state->standard[address(views, i, 0)];
        add_adjoint(state, &views[MEAN], i, 0,
                    state->adjoint[address(views, i, 0)] - b2c_inner(b.q + i * n, lambda, n));
        for (int j = 0; j <= i; j++) by_a[i * n + j] = by_a[j * n + i] = -0.5 * (z * by_z[j] + (i == j));
    }
    unwhiten(b.factor, n, by_a);
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            add_adjoint(state, &views[PRECISION], i, j,
                        by_a[i * n + j] - 0.5 * (lambda[i] * b.e[j] + lambda[j] * b.e[i] + d[i] * d[j]));
}

/* An intercept and a slope are so common that their loops are unrolled. */
void b2c_place_mnorm(b2c_state *state, const b2c_view *views) {
    if (views->rows == 2)
        place(state, views, 2);
    else
        place(state, views, views->rows);
}

void b2c_place_mnorm_adjoint(b2c_state *state, const b2c_view *views) {
    double work[2 * (2 + 3)];
    if (views->rows == 2)
        pass_back(state, views, 2, work);
    else
        pass_back(state, views, views->rows, state->work);
}

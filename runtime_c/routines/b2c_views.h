/* What the functions of whole arrays share. An illegal argument gives NaN throughout. state->work holds four of the
 * largest view. */
#ifndef B2C_VIEWS_H
#define B2C_VIEWS_H

#include "b2c_generated.h"
#include "numerics/b2c_linalg.h"

static inline int size_of(const b2c_view *view) {
    return view->rows > 0 && view->columns > 0 ? view->rows * view->columns : 0;
}
static inline int address(const b2c_view *view, int i, int j) {
    return view->start + i * view->row_stride + j * view->column_stride;
}
static inline double element(const b2c_view *view, int i) { return view->plane[address(view, i, 0)]; }

static inline double *copy_from(const double *plane, const b2c_view *view, double *to) {
    for (int i = 0; i < view->rows; i++)
        for (int j = 0; j < view->columns; j++) to[i * view->columns + j] = plane[address(view, i, j)];
    return to;
}

static inline double *copy_in(const b2c_view *view, double *to) { return copy_from(view->plane, view, to); }

static inline void copy_out(const b2c_view *view, const double *from, int is_legal) {
    for (int i = 0; i < view->rows; i++)
        for (int j = 0; j < view->columns; j++)
            view->plane[address(view, i, j)] = is_legal ? from[i * view->columns + j] : NAN;
}

static inline void add_adjoint(b2c_state *state, const b2c_view *view, int i, int j, double amount) {
    if (view->plane == state->value) state->adjoint[address(view, i, j)] += amount;
}

static inline int is_symmetric(const double *a, int n) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < i; j++) /* to the six digits that data files keep */
            if (b2c_square(a[i * n + j] - a[j * n + i]) >
                1e-10 * (fabs(a[i * n + i] * a[j * n + j]) + b2c_square(a[i * n + j])))
                return 0;
    return 1;
}

static inline int factorise(const b2c_view *view, double *l) {
    return is_symmetric(copy_in(view, l), view->rows) && b2c_cholesky(l, view->rows);
}

#endif

/* Functions of a square matrix that need not be symmetric, and the Cholesky factor. */
#include <string.h>

#include "numerics/b2c_lu.h"
#include "routines/b2c_views.h"

enum { TAYLOR_TERMS = 16 }; /* exact to rounding where the norm is at most 1/2 */

/* A matrix in memory, or its transpose. */
typedef struct {
    const double *at;
    int row_stride, column_stride;
} matrix;

static matrix in_view(const double *plane, const b2c_view *view) {
    return (matrix){plane + view->start, view->row_stride, view->column_stride};
}
static matrix dense(const double *at, int n) { return (matrix){at, n, 1}; }
static matrix transposed(matrix a) { return (matrix){a.at, a.column_stride, a.row_stride}; }
static double entry(matrix a, int i, int j) { return a.at[i * a.row_stride + j * a.column_stride]; }

/* sum += factor a b */
static void add_product(double *restrict sum, double factor, matrix a, matrix b, int n) {
    for (int i = 0; i < n; i++)
        for (int k = 0; k < n; k++) {
            const double scale = factor * entry(a, i, k);
            for (int j = 0; j < n && scale != 0; j++) sum[i * n + j] += scale * entry(b, k, j);
        }
}

static double *diagonal(double *a, double value, int n) {
    memset(a, 0, (size_t)n * (size_t)n * sizeof *a);
    for (int i = 0; i < n; i++) a[i * n + i] = value;
    return a;
}

static void swap(double **a, double **b) {
    double *first = *a;
    *a = *b, *b = first;
}

static void pass_back(b2c_state *state, const b2c_view *argument, const double *adjoint) {
    for (int i = 0; i < argument->rows; i++)
        for (int j = 0; j < argument->rows; j++) add_adjoint(state, argument, i, j, adjoint[i * argument->rows + j]);
}

void b2c_invert_square(b2c_state *state, const b2c_view *views) {
    const int n = views->rows, size = size_of(views);
    double *lu = copy_in(&views[1], state->work), *pivots = lu + size, *column = pivots + n;
    const int is_legal = b2c_lu(lu, n, pivots);
    for (int j = 0; j < n; j++) {
        for (int i = 0; i < n; i++) column[i] = i == j;
        if (is_legal) b2c_solve_lu(lu, pivots, n, column);
        for (int i = 0; i < n; i++) views->plane[address(views, i, j)] = is_legal ? column[i] : NAN;
    }
}

void b2c_invert_square_adjoint(b2c_state *state, const b2c_view *views) {
    const int n = views->rows;
    const matrix inverse = transposed(in_view(views->plane, views));
    double *half = diagonal(state->work, 0, n), *whole = diagonal(half + size_of(views), 0, n);
    add_product(half, -1, inverse, in_view(state->adjoint, views), n);
    add_product(whole, 1, dense(half, n), inverse, n);
    pass_back(state, &views[1], whole);
}

void b2c_upper_factor(b2c_state *state, const b2c_view *views) {
    const b2c_view lower = {views->plane,   views->start,         views->rows,
                            views->columns, views->column_stride, views->row_stride};
    copy_out(&lower, state->work, factorise(&views[1], state->work));
}

/* Murray (2016), "Differentiation of the Cholesky decomposition", equation 10, made symmetric. */
void b2c_upper_factor_adjoint(b2c_state *state, const b2c_view *views) {
    const int n = views->rows, size = size_of(views);
    double *l = state->work, *p = diagonal(l + size, 0, n), *q = p + size;
    if (!factorise(&views[1], l)) return;
    for (int i = 0; i < n; i++)
        for (int j = 0; j <= i; j++) {
            for (int k = i; k < n; k++) p[i * n + j] += 0.5 * l[k * n + i] * state->adjoint[address(views, j, k)];
            p[j * n + i] = p[i * n + j];
        }
    for (int i = 0; i < n; i++) b2c_solve_upper(l, n, p + i * n);
    for (int i = 0; i < n; i++) {
        for (int j = 0; j < n; j++) q[i * n + j] = p[j * n + i];
        b2c_solve_upper(l, n, q + i * n);
    }
    pass_back(state, &views[1], q);
}

/* Scaling and squaring (Moler and Van Loan 2003) with Taylor's series, which keeps a generator's zeros exact. If a
 * direction is given, its derivative goes along (Al-Mohy and Higham 2009), and that is returned. NULL if a is not finite. */
static const double *exponential(matrix a, const matrix *direction, int n, double *work) {
    double norm = 0, *value = diagonal(work, 1, n), *slope = diagonal(value + n * n, 0, n), *next = slope + n * n;
    for (int i = 0; i < n; i++) {
        double sum = 0;
        for (int j = 0; j < n; j++) sum += fabs(entry(a, i, j));
        norm = b2c_larger(sum, norm);
    }
    if (!(norm < 1e15)) return NULL;
    const int squarings = norm > 0.5 ? (int)ceil(log2(2 * norm)) : 0;
    for (int k = TAYLOR_TERMS; k > 0; k--) {
        const double factor = ldexp(1.0 / k, -squarings);
        if (direction) {
            add_product(diagonal(next, 0, n), factor, *direction, dense(value, n), n);
            add_product(next, factor, a, dense(slope, n), n);
            swap(&slope, &next);
        }
        add_product(diagonal(next, 1, n), factor, a, dense(value, n), n);
        swap(&value, &next);
    }
    for (int k = 0; k < squarings; k++) {
        if (direction) {
            add_product(diagonal(next, 0, n), 1, dense(value, n), dense(slope, n), n);
            add_product(next, 1, dense(slope, n), dense(value, n), n);
            swap(&slope, &next);
        }
        add_product(diagonal(next, 0, n), 1, dense(value, n), dense(value, n), n);
        swap(&value, &next);
    }
    return direction ? slope : value;
}

void b2c_matrix_exponential(b2c_state *state, const b2c_view *views) {
    const double *result = exponential(in_view(views[1].plane, &views[1]), NULL, views->rows, state->work);
    copy_out(views, result, result != NULL);
}

/* The adjoint is the derivative of exp at the transpose, in the direction of the result's adjoint. */
void b2c_matrix_exponential_adjoint(b2c_state *state, const b2c_view *views) {
    const matrix direction = in_view(state->adjoint, views);
    const double *slope =
        exponential(transposed(in_view(views[1].plane, &views[1])), &direction, views->rows, state->work);
    if (slope) pass_back(state, &views[1], slope);
}

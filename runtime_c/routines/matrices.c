/* Functions of a symmetric matrix. */
#include "routines/b2c_views.h"

void b2c_log_determinant(b2c_state *state, const b2c_view *views) {
    const int n = views[1].rows, is_legal = factorise(&views[1], state->work);
    double sum = 0, product = 1;
    for (int i = 0; i < n && is_legal; i++) {
        product *= state->work[i * n + i];
        if (product < 1e-100 || product > 1e100 || i == n - 1) sum += 2 * log(product), product = 1;
    }
    copy_out(views, &sum, is_legal);
}

void b2c_log_determinant_adjoint(b2c_state *state, const b2c_view *views) {
    const int n = views[1].rows;
    const double adjoint = state->adjoint[views->start];
    if (adjoint == 0 || !factorise(&views[1], state->work)) return;
    b2c_invert_factor(state->work, n, state->work);
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) add_adjoint(state, &views[1], i, j, adjoint * state->work[i * n + j]);
}

void b2c_invert(b2c_state *state, const b2c_view *views) {
    const int is_legal = factorise(&views[1], state->work);
    if (is_legal) b2c_invert_factor(state->work, views[1].rows, state->work);
    copy_out(views, state->work, is_legal);
}

void b2c_invert_adjoint(b2c_state *state, const b2c_view *views) {
    const int n = views->rows, size = size_of(views);
    double *inverse = copy_in(views, state->work), *adjoint = copy_from(state->adjoint, views, inverse + size),
           *half = adjoint + size;
    b2c_multiply_matrices(inverse, 0, adjoint, n, half);
    b2c_multiply_matrices(half, 0, inverse, n, adjoint);
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) add_adjoint(state, &views[1], i, j, -adjoint[i * n + j]);
}

void b2c_eigenvalues(b2c_state *state, const b2c_view *views) {
    const int n = views->rows;
    double *a = copy_in(&views[1], state->work), *values = a + size_of(&views[1]);
    const int is_legal = is_symmetric(a, n);
    b2c_symmetric_eigen(a, n, values, NULL, values + n);
    copy_out(views, values, is_legal);
}

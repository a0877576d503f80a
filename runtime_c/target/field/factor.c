/* The sparse Cholesky factor, column by column from the left. */
#include "numerics/b2c_linalg.h"
#include "target/field/b2c_field.h"

static const double LEAST_PIVOT = 1e-13; /* of the matrix's own diagonal */

/* The last columns are full, and so need no addresses. */
B2C_INLINE void subtract_multiple(double *restrict x, double multiple, const double *values, const int *rows,
                                  int count) {
    if (count >= B2C_LANES && rows[count - 1] - rows[0] == count - 1)
        b2c_add_multiple(x + rows[0], -multiple, values, count);
    else
        for (int k = 0; k < count; k++) x[rows[k]] -= multiple * values[k];
}

/* Any factor gives exact draws, so where the matrix is not positive definite a pivot's size serves in its place. */
double b2c_factorise(const b2c_field_plan *plan, double *factor, double *column, int *cursor) {
    const int *start = plan->factor.start, *rows = plan->factor.items;
    double log_determinant = 0, volume = 1;
    for (int j = 0; j < plan->size; j++) {
        for (int u = plan->updates.start[j]; u < plan->updates.start[j + 1]; u++) {
            const int k = plan->updates.items[u], at = cursor[k]++;
            subtract_multiple(column, factor[at], factor + at, rows + at, start[k + 1] - at);
        }
        const double diagonal = factor[start[j]], pivot = diagonal + column[j];
        const double root = sqrt(pivot > 0 ? b2c_larger(pivot, LEAST_PIVOT * diagonal) : fabs(diagonal) - pivot);
        const double scale = factor[start[j]] = 1 / root;
        column[j] = 0;
        for (int at = cursor[j] = start[j] + 1; at < start[j + 1]; at++)
            factor[at] = (factor[at] + column[rows[at]]) * scale, column[rows[at]] = 0;
        if (!((volume *= root) > 1e-100 && volume < 1e100)) log_determinant += log(volume), volume = 1;
    }
    return log_determinant + log(volume);
}

void b2c_solve_by_factor(const b2c_field_plan *plan, const double *factor, double *x) {
    const int *start = plan->factor.start, *rows = plan->factor.items;
    for (int j = 0; j < plan->size; j++)
        subtract_multiple(x, x[j] *= factor[start[j]], factor + start[j] + 1, rows + start[j] + 1,
                          start[j + 1] - start[j] - 1);
}

B2C_INLINE double below_diagonal(const b2c_field_plan *plan, const double *factor, const double *x, int j) {
    double sum = 0;
    for (int at = plan->factor.start[j] + 1; at < plan->factor.start[j + 1]; at++)
        sum += factor[at] * x[plan->factor.items[at]];
    return sum;
}

void b2c_solve_by_transpose(const b2c_field_plan *plan, const double *factor, double *x) {
    for (int j = plan->size - 1; j >= 0; j--)
        x[j] = (x[j] - below_diagonal(plan, factor, x, j)) * factor[plan->factor.start[j]];
}

void b2c_multiply_by_transpose(const b2c_field_plan *plan, const double *factor, double *x) {
    for (int j = 0; j < plan->size; j++)
        x[j] = x[j] / factor[plan->factor.start[j]] + below_diagonal(plan, factor, x, j);
}

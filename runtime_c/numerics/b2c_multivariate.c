/* Variates that take or give arrays. */
#include <stddef.h>

#include "numerics/b2c_linalg.h"
#include "numerics/b2c_math.h"
#include "numerics/b2c_terms.h"
#include "numerics/b2c_variates.h"

static void fill(double *x, ptrdiff_t n, double value) {
    for (ptrdiff_t i = 0; i < n; i++) x[i] = value;
}

int b2c_draw_category(b2c_rng *rng, const double *weights, int n) {
    double total = 0, sum = 0;
    for (int i = 0; i < n; i++) total += weights[i] > 0 ? weights[i] : 0;
    if (!b2c_is_positive(total)) return -1;
    double target = total * b2c_uniform(rng);
    int chosen = 0;
    for (int i = 0; i < n - 1; i++) { /* no early exit: that branch would be mispredicted */
        sum += weights[i] > 0 ? weights[i] : 0;
        chosen += sum <= target;
    }
    while (!(weights[chosen] > 0)) chosen--; /* only if target rounded up to total */
    return chosen;
}

void b2c_draw_dirichlet(b2c_rng *rng, const double *alpha, int n, double *x) {
    double largest = 0, total = 0;
    for (int i = 0; i < n; i++) {
        if (alpha[i] > largest) largest = alpha[i];
        if (!b2c_is_nonnegative(alpha[i])) largest = NAN;
    }
    if (!(largest > 0)) {
        fill(x, n, NAN);
        return;
    }
    if (largest >= 1) {
        for (int i = 0; i < n; i++) x[i] = alpha[i] > 0 ? b2c_draw_gamma(rng, alpha[i], 1) : 0;
    } else { /* every gamma draw might underflow */
        double top = -INFINITY;
        for (int i = 0; i < n; i++) {
            x[i] = alpha[i] > 0 ? b2c_draw_log_gamma(rng, alpha[i]) : -INFINITY;
            if (x[i] > top) top = x[i];
        }
        for (int i = 0; i < n; i++) x[i] = x[i] > -INFINITY ? fmax(exp(x[i] - top), B2C_SMALLEST_DRAW) : 0;
    }
    for (int i = 0; i < n; i++) total += x[i];
    for (int i = 0; i < n; i++) {
        double share = x[i] / total;
        if (x[i] > 0) x[i] = share > B2C_SMALLEST_DRAW ? share : B2C_SMALLEST_DRAW;
    }
}

/* Each count is binomial given the later ones. Sums are built up, never taken apart, so small weights survive. */
void b2c_draw_multinomial(b2c_rng *rng, const double *weights, int n, double total, double *x) {
    double sum = 0;
    for (int i = 0; i < n; i++) {
        double weight = weights[i] >= 0 ? weights[i] : NAN;
        sum += weight;
        x[i] = weight > 0 ? weight / sum : 0;
    }
    if (!(b2c_is_positive(sum) || (sum == 0 && total == 0)) || !b2c_is_count(total)) {
        fill(x, n, NAN);
        return;
    }
    for (int i = n - 1; i >= 0; i--) {
        x[i] = total > 0 ? b2c_draw_binomial(rng, x[i], total) : 0;
        total -= x[i];
    }
}

/* Bartlett's decomposition: with R = l l', the draw is the sum of v v' over the columns v of l'^-1 A. */
int b2c_draw_wishart(b2c_rng *rng, double *R, double k, int n, double *x, double *work) {
    if (!b2c_is_positive(k - (n - 1)) || !b2c_cholesky(R, n)) return 0;
    for (ptrdiff_t j = 0; j < n; j++) {
        double *column = work + j * n;
        for (int i = 0; i < n; i++) column[i] = i > j ? b2c_normal(rng) : 0;
        column[j] = sqrt(b2c_draw_gamma(rng, 0.5 * (k - j), 0.5));
        b2c_solve_upper(R, n, column);
    }
    for (ptrdiff_t i = 0; i < n; i++) {
        double *row = x + i * n;
        fill(row, i + 1, 0);
        for (const double *column = work; column < work + (ptrdiff_t)n * n; column += n)
            b2c_add_multiple(row, column[i], column, (int)i + 1);
        for (ptrdiff_t j = 0; j < i; j++) x[j * n + i] = row[j];
    }
    return 1;
}

int b2c_draw_canonical_normal(b2c_rng *rng, double *precision, double *linear, int n) {
    if (!b2c_cholesky(precision, n)) return 0;
    b2c_solve_lower(precision, n, linear);
    for (int i = 0; i < n; i++) linear[i] += b2c_normal(rng);
    b2c_solve_upper(precision, n, linear);
    return 1;
}

/* The log density of the observed cells of a normal or t vector, into state->term[0]. The other cells are NaN. */
#include "routines/b2c_views.h"

typedef struct {
    int count;
    double half_log_determinant, quadratic; /* NaN if the precision is illegal */
} marginal;

/* With the missing cells first, the trailing block of the precision's Cholesky factor is that of the marginal's. */
static marginal marginalise(const b2c_view *views, double *work) {
    const b2c_view *x = &views[0], *mean = &views[1], *precision = &views[2];
    const int n = x->rows;
    double *factor = work, *order = work + n * n;
    int missing = 0;
    for (int i = 0; i < n; i++) missing += isnan(element(x, i)) != 0;
    for (int i = 0, front = 0, back = missing; i < n; i++) order[isnan(element(x, i)) ? front++ : back++] = i;
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            factor[i * n + j] = precision->plane[address(precision, (int)order[i], (int)order[j])];
    if (!b2c_cholesky(factor, n)) return (marginal){n - missing, NAN, NAN};
    marginal result = {n - missing, 0, 0};
    for (int j = missing; j < n; j++) {
        double whitened = 0;
        for (int i = j; i < n; i++)
            whitened += factor[i * n + j] * (element(x, (int)order[i]) - element(mean, (int)order[i]));
        result.half_log_determinant += log(factor[j * n + j]);
        result.quadratic += whitened * whitened;
    }
    return result;
}

static const double LOG_PI = 1.1447298858494002;

void b2c_observed_mnorm(b2c_state *state, const b2c_view *views) {
    const marginal seen = marginalise(views, state->work);
    state->term[0] = seen.half_log_determinant - seen.quadratic / 2 - seen.count * (log(2) + LOG_PI) / 2;
}

void b2c_observed_mt(b2c_state *state, const b2c_view *views) {
    const marginal seen = marginalise(views, state->work);
    const double k = element(&views[3], 0), half = seen.count / 2.0;
    state->term[0] = seen.half_log_determinant - (k / 2 + half) * log1p(seen.quadratic / k) +
                     b2c_scalar_log_rising(k / 2, half) - half * (log(k) + LOG_PI);
}

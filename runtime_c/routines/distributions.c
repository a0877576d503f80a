/* The draws and densities that take whole arrays. */
#include <string.h>

#include "routines/b2c_views.h"

/* The logarithms of the elementary symmetric polynomials of the weights, up to this degree (Chen, Dempster and Liu 1994).
 * Adding one weight w takes e[k] to e[k] + w e[k - 1]. */
static double log_subset_total(const b2c_view *weights, int first, int degree, double *log_e) {
    for (int k = 0; k <= degree; k++) log_e[k] = k ? -INFINITY : 0;
    for (int i = first; i < weights->rows; i++)
        for (int k = degree; k > 0; k--) {
            const double more = log_e[k - 1] + log(element(weights, i));
            if (more != -INFINITY) log_e[k] = fmax(log_e[k], more) + log1p(exp(-fabs(log_e[k] - more)));
        }
    return log_e[degree];
}

/* The conditional Bernoulli distribution: the chance of a set is proportional to the product of its weights. */
static double conditional_log_density(b2c_state *state, const b2c_view *chosen, const b2c_view *weights, int count) {
    double sum = 0;
    for (int i = 0; i < chosen->rows; i++) sum += element(chosen, i) ? log(element(weights, i)) : 0;
    return sum - log_subset_total(weights, 0, count, state->work);
}

/* Draws in succession. Give each item an exponential clock with its weight as the rate. The chosen ones must all ring before the first of
 * the rest, at the time t / rest. The integral over log t is so smooth that the trapezium rule is exact to rounding. */
static double successive_log_density(const b2c_view *chosen, const b2c_view *weights, int count) {
    double rest = 0, result = -INFINITY;
    for (int i = 0; i < chosen->rows; i++) rest += (1 - element(chosen, i)) * element(weights, i);
    const double step = 0.25 / sqrt(1 + count);
    for (double log_t = log(40 + 4 * count); log_t > -32; log_t -= step) {
        const double t = exp(log_t);
        double term = log(step) + log_t - t;
        for (int i = 0; i < chosen->rows; i++)
            if (element(chosen, i)) term += log(-expm1(-b2c_over(t * element(weights, i), rest)));
        if (term < result - 35 || term == -INFINITY) break;
        result = fmax(result, term) + log1p(exp(-fabs(result - term)));
    }
    return result;
}

/* The last argument, here and below, says whether the sample is observed, and so which of those two it has. */
void b2c_sample_log_density(b2c_state *state, const b2c_view *views) {
    const b2c_view *chosen = &views[1], *weights = &views[2];
    int count = 0, is_legal = chosen->rows == weights->rows;
    for (int i = 0; i < chosen->rows && is_legal; i++) {
        is_legal = element(weights, i) >= 0 && (element(chosen, i) == 0 || element(chosen, i) == 1);
        count += element(chosen, i) == 1;
    }
    const double result = !is_legal               ? NAN
                          : element(&views[3], 0) ? conditional_log_density(state, chosen, weights, count)
                                                  : successive_log_density(chosen, weights, count);
    copy_out(views, &result, 1);
}

static void draw_conditional(b2c_state *state, const b2c_view *views) {
    const b2c_view *weights = &views[1];
    double left = element(&views[2], 0), *x = state->work, *log_e = x + weights->rows;
    int is_legal = left >= 0 && left <= weights->rows;
    for (int i = 0; i < weights->rows && is_legal; i++) {
        const double without = log_subset_total(weights, i + 1, (int)left, log_e);
        const double with = left >= 1 ? log(element(weights, i)) + log_e[(int)left - 1] : -INFINITY;
        is_legal = !isnan(with - without);
        left -= x[i] = b2c_uniform(state->rng) * (1 + exp(without - with)) < 1;
    }
    copy_out(views, x, is_legal);
}

void b2c_draw_sample(b2c_state *state, const b2c_view *views) {
    if (element(&views[3], 0)) {
        draw_conditional(state, views);
        return;
    }
    double *weights = copy_in(&views[1], state->work),
           *x = memset(weights + views->rows, 0, (size_t)size_of(views) * sizeof *x);
    int last = 0;
    for (int k = 0; k < element(&views[2], 0) && last >= 0; k++)
        if ((last = b2c_draw_category(state->rng, weights, views->rows)) >= 0) x[last] = 1, weights[last] = 0;
    copy_out(views, x, last >= 0);
}

/* Devroye (1986), Non-Uniform Random Variate Generation, section X.6.1. */
void b2c_draw_zipf(b2c_state *state, const b2c_view *views) {
    const double power = element(&views[1], 0) - 1;
    double x = NAN;
    while (power > 0) {
        x = floor(pow(b2c_uniform(state->rng), -1 / power));
        if (!(b2c_uniform(state->rng) * x * -expm1(-power * log1p(1 / x)) > -expm1(-power * log(2)))) break;
    }
    copy_out(views, &x, 1);
}

void b2c_draw_normmix(b2c_state *state, const b2c_view *views) {
    const int k = b2c_draw_category(state->rng, copy_in(&views[3], state->work), views[3].rows);
    const int is_legal = k >= 0 && k < views[1].rows && k < views[2].rows;
    const double x = is_legal ? element(&views[1], k) + b2c_normal(state->rng) / sqrt(element(&views[2], k)) : NAN;
    copy_out(views, &x, 1);
}

void b2c_draw_cat(b2c_state *state, const b2c_view *views) {
    const double category = b2c_draw_category(state->rng, copy_in(&views[1], state->work), views[1].rows) + 1;
    copy_out(views, &category, category > 0);
}

void b2c_draw_multi(b2c_state *state, const b2c_view *views) {
    b2c_draw_multinomial(state->rng, copy_in(&views[1], state->work), views->rows, element(&views[2], 0), state->work);
    copy_out(views, state->work, 1);
}

void b2c_draw_dirch(b2c_state *state, const b2c_view *views) {
    b2c_draw_dirichlet(state->rng, copy_in(&views[1], state->work), views->rows, state->work);
    copy_out(views, state->work, 1);
}

static void draw_elliptical(b2c_state *state, const b2c_view *views, double scale) {
    const int n = views->rows, is_legal = factorise(&views[2], state->work);
    double *x = state->work + size_of(&views[2]);
    b2c_normals(state->rng, x, n);
    if (is_legal) b2c_solve_upper(state->work, n, x);
    for (int i = 0; i < n; i++) x[i] = element(&views[1], i) + scale * x[i];
    copy_out(views, x, is_legal);
}

void b2c_draw_mnorm(b2c_state *state, const b2c_view *views) { draw_elliptical(state, views, 1); }

void b2c_draw_mt(b2c_state *state, const b2c_view *views) {
    const double half = element(&views[3], 0) / 2;
    draw_elliptical(state, views, 1 / sqrt(b2c_draw_gamma(state->rng, half, half)));
}

void b2c_draw_wish(b2c_state *state, const b2c_view *views) {
    const int size = size_of(views);
    double *scale = copy_in(&views[1], state->work), *x = scale + size;
    copy_out(views, x, b2c_draw_wishart(state->rng, scale, element(&views[2], 0), views->rows, x, x + size));
}

/* Counts each label from 1 to n into state->work, and returns the log of the product of (count - 1)!; NaN for another label. */
static double tally_labels(b2c_state *state, const b2c_view *labels) {
    double *count = memset(state->work, 0, (size_t)labels->rows * sizeof *count), sum = 0, product = 1;
    for (int i = 0; i < labels->rows; i++) {
        const double label = element(labels, i);
        if (!(label >= 1 && label <= labels->rows)) return NAN;
        product *= fmax(count[(int)label - 1]++, 1);
        if (product > 1e250) sum += log(product), product = 1;
    }
    return sum + log(product);
}

void b2c_log_orderings(b2c_state *state, const b2c_view *views) {
    const double result = tally_labels(state, &views[1]);
    copy_out(views, &result, 1);
}

void b2c_count_labels(b2c_state *state, const b2c_view *views) {
    const int is_legal = !isnan(tally_labels(state, &views[1]));
    double used = 0;
    for (int k = 0; k < views[1].rows; k++) used += state->work[k] > 0;
    copy_out(views, &used, is_legal);
}

/* Fitting the metric from draws and their gradients together.
 *
 * For a normal posterior the gradients' covariance is the precision, so the geometric mean of the draws' covariance
 * and the inverse of the gradients' is exact from very few draws (Seyboldt, Carlson and Carpenter, "Preconditioning
 * Hamiltonian Monte Carlo by minimizing Fisher divergence"). The coupling of the other coordinates is this file's own. */
#include <string.h>

#include "b2c_generated.h"
#include "numerics/b2c_linalg.h"
#include "target/b2c_metric.h"

enum { POWER_ITERATIONS = 6, ERRORS_OF_DOUBT = 2, MOST_WIDENING = 100 };

/* Draws or gradients: `count` rows of `size` numbers. */
typedef struct {
    double *at;
    int count, size;
} sample;

static double *row_of(sample of, int n) { return of.at + (size_t)n * (size_t)of.size; }

/* By a running mean, which leaves exact zeros where a coordinate has not moved. */
static void centre(sample of, double *mean) {
    memcpy(mean, of.at, (size_t)of.size * sizeof *mean);
    for (int n = 1; n < of.count; n++) {
        const double *x = row_of(of, n), share = 1.0 / (n + 1);
#pragma omp simd
        for (int j = 0; j < of.size; j++) mean[j] += share * (x[j] - mean[j]);
    }
    for (int n = 0; n < of.count; n++) b2c_add_multiple(row_of(of, n), -1, mean, of.size);
}

static void mean_products(sample a, sample b, double *result) {
    memset(result, 0, (size_t)a.size * sizeof *result);
    for (int n = 0; n < a.count; n++) {
        const double *x = row_of(a, n), *y = row_of(b, n), share = 1.0 / a.count;
#pragma omp simd
        for (int j = 0; j < a.size; j++) result[j] += share * x[j] * y[j];
    }
}

static void fit_spreads(b2c_arena *scratch, sample q, sample g, double *spread) {
    double *of_q = B2C_NEW(scratch, double, q.size), *of_g = B2C_NEW(scratch, double, q.size);
    mean_products(q, q, of_q);
    mean_products(g, g, of_g);
    for (int j = 0; j < q.size; j++) {
        const double variance = of_q[j] > 0 && of_g[j] > 0 ? sqrt(of_q[j] / of_g[j])
                                : of_g[j] > 0              ? fmin(1 / of_g[j], spread[j] * spread[j])
                                                           : of_q[j];
        if (variance > 0 && isfinite(variance)) spread[j] = sqrt(variance);
    }
}

/* The covariance of the first `shared` columns, each times its unit to this power, with a ridge. */
static double *covariance_of(b2c_arena *scratch, sample of, int shared, const double *unit, double power,
                             double ridge) {
    double *matrix = B2C_NEW(scratch, double, shared *shared), *x = B2C_NEW(scratch, double, shared);
    for (int n = 0; n < of.count; n++) {
        for (int k = 0; k < shared; k++) x[k] = power > 0 ? row_of(of, n)[k] * unit[k] : row_of(of, n)[k] / unit[k];
        for (int k = 0; k < shared; k++) b2c_add_multiple(matrix + k * shared, x[k] / of.count, x, shared);
    }
    for (int k = 0; k < shared; k++) matrix[k * shared + k] += ridge;
    return matrix;
}

static int group_size(const b2c_groups *groups, int group) {
    int n = 0;
    while (n < groups->axes && group < b2c_groups_with(groups, n)) n++;
    return n;
}

/* A true coupling cancels part of the shared coordinates' gradients. One that leads a group off its narrow ridge adds to
 * them instead, and is cut down to the most that the gradients bear out. */
static void vet_coupling(b2c_metric *metric, sample g, int shared, int group) {
    const int size = group_size(&metric->groups, group), *start = metric->groups.start;
    for (int k = 0; k < shared; k++) {
        double *slopes = metric->coupling + (size_t)k * (size_t)(g.size - shared), added = 0, cancelled = 0, own = 0;
        for (int n = 0; n < g.count; n++) {
            const double *row = row_of(g, n);
            double part = 0;
            for (int i = 0; i < size; i++) part += slopes[start[i] + group - shared] * row[start[i] + group];
            added += part * part, cancelled -= part * row[k], own += row[k] * row[k];
        }
        const double trust = cancelled / added + ERRORS_OF_DOUBT * sqrt(own / added / g.count);
        for (int i = 0; trust < 1 && i < size; i++) slopes[start[i] + group - shared] *= fmax(trust, 0);
    }
}

/* Regress each other coordinate on the shared ones. Its gradient is a control variate, which removes all the noise if
 * it is normal and, given those, independent of the rest; what noise is left shrinks its slopes. Then take the coupling
 * out of the draws and gradients. */
static void fit_coupling(b2c_arena *scratch, b2c_metric *metric, sample q, sample g, int shared) {
    const int others = q.size - shared;
    const size_t cells = (size_t)shared * (size_t)others;
    double *factor = covariance_of(scratch, q, shared, metric->spread, -1, 1e-9), *z = B2C_NEW(scratch, double, shared);
    memset(metric->coupling, 0, cells * sizeof(double));
    if (q.count < 2 * shared + 10 || !b2c_cholesky(factor, shared)) return;
    double *on_q = B2C_NEW(scratch, double, cells), *on_g = B2C_NEW(scratch, double, cells);
    for (int n = 0; n < q.count; n++) {
        for (int k = 0; k < shared; k++) z[k] = row_of(q, n)[k] / metric->spread[k];
        b2c_solve_lower(factor, shared, z);
        for (int k = 0; k < shared; k++) {
            b2c_add_multiple(on_q + (size_t)k * (size_t)others, z[k] / q.count, row_of(q, n) + shared, others);
            b2c_add_multiple(on_g + (size_t)k * (size_t)others, z[k] / q.count, row_of(g, n) + shared, others);
        }
    }
    double *qq = B2C_NEW(scratch, double, q.size), *qg = B2C_NEW(scratch, double, q.size),
           *gg = B2C_NEW(scratch, double, q.size);
    mean_products(q, q, qq), mean_products(q, g, qg), mean_products(g, g, gg);
    for (int i = 0, j = shared; i < others; i++, j++) {
        double explained = 0;
        for (size_t k = (size_t)i; k < cells; k += (size_t)others)
            qq[j] -= on_q[k] * on_q[k], qg[j] -= on_q[k] * on_g[k], gg[j] -= on_g[k] * on_g[k];
        const double curvature = -qg[j] / qq[j], unexplained = gg[j] / (curvature * curvature) - qq[j];
        for (int k = 0; k < shared; k++) {
            const size_t at = (size_t)k * (size_t)others + (size_t)i;
            explained += b2c_square(z[k] = on_q[at] + on_g[at] / curvature);
        }
        const double trust = 1 - 2 * shared * fmax(unexplained, 0) / (q.count - shared) / explained;
        if (!(curvature > 0 && trust > 0)) continue;
        b2c_solve_upper(factor, shared, z);
        for (int k = 0; k < shared; k++)
            metric->coupling[(size_t)k * (size_t)others + (size_t)i] = trust * z[k] / metric->spread[k];
    }
    for (int group = 0; metric->groups.axes && group < b2c_groups_with(&metric->groups, 1); group++)
        vet_coupling(metric, g, shared, group);
    for (int n = 0; n < q.count; n++)
        for (int k = 0; k < shared; k++) {
            const double *slopes = metric->coupling + (size_t)k * (size_t)others;
            b2c_add_multiple(row_of(q, n) + shared, -row_of(q, n)[k], slopes, others);
            row_of(g, n)[k] += b2c_inner(slopes, row_of(g, n) + shared, others);
        }
    fit_spreads(scratch, q, g, metric->spread);
}

static double *product(b2c_arena *scratch, const double *a, int is_transposed, const double *b, int n) {
    double *result = B2C_NEW(scratch, double, n *n);
    b2c_multiply_matrices(a, is_transposed, b, n, result);
    return result;
}

/* With the draws' covariance L L' and the gradients' F, the geometric mean is L (L' F L)^(-1/2) L'. It narrows a
 * direction that the other coordinates hold tightly, to keep the step long; but by no more than the slack allows. This
 * returns the Cholesky factor of that for the first n columns, or NULL. */
static const double *fit_factor(b2c_arena *scratch, sample q, sample g, int n, const double *unit, double ridge,
                                double slack) {
    double *l = covariance_of(scratch, q, n, unit, -1, ridge), *f = covariance_of(scratch, g, n, unit, 1, ridge);
    double *values = B2C_NEW(scratch, double, 2 * n), *vectors = B2C_NEW(scratch, double, n *n),
           *root = B2C_NEW(scratch, double, n *n);
    if (!b2c_cholesky(l, n)) return NULL;
    b2c_symmetric_eigen(product(scratch, l, 1, product(scratch, f, 0, l, n), n), n, values, vectors, values + n);
    for (int k = 0; k < n; k++) {
        const double tightness = sqrt(sqrt(values[k])),
                     narrowing = fmax(fmax(fmin(tightness, 1), tightness / slack), 1.0 / MOST_WIDENING);
        for (int j = 0; j < n; j++) root[k * n + j] = b2c_inner(l + j * n, vectors + k * n, n) * unit[j] / narrowing;
    }
    double *covariance = product(scratch, root, 1, root, n);
    return b2c_cholesky(covariance, n) ? covariance : NULL;
}

static void keep_factor(b2c_metric *metric, const double *l) {
    for (int n = metric->shared, i = 0; l && i < n; i++)
        for (int j = 0; j < n; j++) {
            metric->covariance[i * metric->stride + j] = b2c_inner(l + i * n, l + j * n, n);
            metric->factor[i * metric->stride + j] = l[j * n + i];
        }
}

/* When the other coordinates are very many they shorten the step anyway, so a direction that they hold is left nearer to
 * its full width, which a shorter path then crosses. */
static void fit_shared(b2c_arena *scratch, b2c_metric *metric, sample q, sample g, int n) {
    const double ridge = q.count > 2 * n + 5 ? 1e-9 : 0.05, slack = fmax(1, pow((q.size - n) / 20.0, 0.25));
    keep_factor(metric, fit_factor(scratch, q, g, n, metric->spread, ridge, slack));
}

void b2c_fit_curvature(b2c_metric *metric, b2c_arena *scratch, double *nudges, double *changes, int count,
                       double weight) {
    const int n = metric->size;
    const double *l =
        fit_factor(scratch, (sample){nudges, count, n}, (sample){changes, count, n}, n, metric->spread, 1e-12, 1);
    double *blend = B2C_NEW(scratch, double, n *n);
    for (int k = 0; l && k < n * n; k++)
        blend[k] = weight * metric->covariance[k / n * metric->stride + k % n] +
                   (1 - weight) * b2c_inner(l + k / n * n, l + k % n * n, n);
    if (l && b2c_cholesky(blend, n)) keep_factor(metric, blend);
}

int b2c_set_normal(b2c_metric *metric, const double *mean, double *covariance) {
    if (!b2c_cholesky(covariance, metric->size)) return 0;
    memcpy(metric->mean, mean, (size_t)metric->size * sizeof *mean);
    keep_factor(metric, covariance);
    return 1;
}

/* Groups are many and each has few draws, so the ridge keeps the luckiest of their correlations from setting the step. */
static void fit_group(b2c_arena *scratch, b2c_metric *metric, sample q, sample g, int group) {
    const b2c_groups *groups = &metric->groups;
    double unit[B2C_LARGEST_GROUP];
    const int n = group_size(groups, group);
    for (int i = 0; i < n; i++) unit[i] = metric->spread[groups->start[i] + group];
    const sample own_q = {B2C_NEW(scratch, double, q.count *n), q.count, n},
                 own_g = {B2C_NEW(scratch, double, q.count *n), q.count, n};
    for (int row = 0; row < q.count; row++)
        for (int i = 0; i < n; i++) {
            row_of(own_q, row)[i] = row_of(q, row)[groups->start[i] + group];
            row_of(own_g, row)[i] = row_of(g, row)[groups->start[i] + group];
        }
    const double *l = fit_factor(scratch, own_q, own_g, n, unit, 0.5 * n / q.count, 1);
    for (int i = 0; i < n; i++) {
        for (int k = 0; k < i; k++) metric->below[i][k * b2c_groups_with(groups, i) + group] = l ? l[i * n + k] : 0;
        if (l) metric->spread[groups->start[i] + group] = l[i * n + i];
    }
}

/* The ridges cover the mean of each kind of effect, so an effect's own spread is about that. */
static void remove_shifts(const b2c_ridges *ridges, sample q) {
    for (const b2c_run *kind = ridges->kinds; kind != ridges->kinds + ridges->count; kind++) {
        const double *shift = ridges->shift + kind->start, length = b2c_inner(shift, shift, kind->length);
        for (int n = 0; length > 0 && n < q.count; n++) {
            double *x = row_of(q, n) + kind->start;
            b2c_add_multiple(x, -b2c_inner(shift, x, kind->length) / length, shift, kind->length);
        }
    }
}

/* By power iteration, in units of each coordinate's spread, from the window's overall drift. */
static void find_slowest(b2c_arena *scratch, b2c_metric *metric, sample q) {
    double *weights = metric->slowest, *sum = B2C_NEW(scratch, double, q.size), variance = 0;
    for (int j = 0; j < q.size; j++) sum[j] = row_of(q, q.count - 1)[j] - q.at[j];
    for (int iteration = 0; iteration < POWER_ITERATIONS; iteration++) {
        for (int j = 0; j < q.size; j++) weights[j] = sum[j] / b2c_square(metric->spread[j]), sum[j] = 0;
        variance = 0;
        for (int n = 0; n < q.count; n++) {
            const double score = b2c_inner(weights, row_of(q, n), q.size);
            b2c_add_multiple(sum, score, row_of(q, n), q.size);
            variance += score * score / q.count;
        }
        for (int j = 0; j < q.size; j++) sum[j] = b2c_over(sum[j], q.count * sqrt(variance));
    }
    for (int j = 0; j < q.size; j++) weights[j] = variance > 0 ? weights[j] / sqrt(variance) : 0;
}

void b2c_fit_metric(b2c_metric *metric, b2c_arena *scratch, double *draws, double *gradients, int count) {
    const int size = metric->size, shared = metric->shared;
    const sample q = {draws, count, size}, g = {gradients, count, size};
    double *mean_gradient = B2C_NEW(scratch, double, size),
           *correction = B2C_NEW(scratch, double, size + metric->stride);
    centre(q, metric->mean);
    centre(g, mean_gradient);
    mean_products(q, q, metric->variance);
    if (metric->ridges) remove_shifts(metric->ridges, q);
    fit_spreads(scratch, q, g, metric->spread);
    find_slowest(scratch, metric, q);
    if (metric->coupling) fit_coupling(scratch, metric, q, g, shared);
    if (shared && !metric->ridges) fit_shared(scratch, metric, q, g, shared);
    for (int group = 0; metric->groups.axes && group < b2c_groups_with(&metric->groups, 1); group++) {
        const struct b2c_block *mark = scratch->blocks;
        fit_group(scratch, metric, q, g, group);
        b2c_release_since(scratch, mark);
    }
    if (metric->ridges) return;
    b2c_apply_covariance(metric, B2C_BOTH_PARTS, mean_gradient, correction); /* the true mean gradient is 0 */
    b2c_add_multiple(metric->mean, 1, correction, size);
}

/* The block's metric, fitted from draws and their gradients together.
 *
 * For a normal posterior the gradients' covariance is the precision, so the geometric mean of the draws' covariance
 * and the inverse of the gradients' is exact from very few draws (Seyboldt, Carlson and Carpenter, "Preconditioning
 * Hamiltonian Monte Carlo by minimizing Fisher divergence"). The coupling of the other coordinates is this file's own. */
#include <string.h>

#include "block/b2c_block.h"
#include "numerics/b2c_linalg.h"

/* result = the sum of x[k] times row k, a vector of results at a time so that they stay in registers. */
static void combine_rows(const double *rows, int count, int stride, const double *x, double *restrict result) {
    for (int first = 0; first < stride; first += B2C_LANES) {
        double even[B2C_LANES] = {0}, odd[B2C_LANES] = {0};
        for (int k = 0; k < count; k += 2) {
            const double *row = rows + k * stride + first, a = x[k], b = k + 1 < count ? x[k + 1] : 0;
#pragma omp simd
            for (int lane = 0; lane < B2C_LANES; lane++)
                even[lane] += a * row[lane], odd[lane] += b * row[stride + lane];
        }
#pragma omp simd
        for (int lane = 0; lane < B2C_LANES; lane++) result[first + lane] = even[lane] + odd[lane];
    }
}

void b2c_make_metric(b2c_chain *chain) {
    const b2c_block_plan *block = &chain->model->block;
    const int shared = block->shared_count, others = block->size - shared;
    b2c_metric *metric = &chain->metric;
    const int stride = metric->stride = b2c_whole_lanes(shared);
    const double coupling_work = 0.5 * shared * others;
    metric->covariance = B2C_NEW(&chain->arena, double, (shared + 1) * stride);
    metric->factor = B2C_NEW(&chain->arena, double, (shared + 1) * stride);
    metric->spare = B2C_NEW(&chain->arena, double, stride + B2C_LANES);
    metric->spread = B2C_NEW(&chain->arena, double, block->size);
    metric->mean = B2C_NEW(&chain->arena, double, block->size);
    metric->variance = B2C_NEW(&chain->arena, double, block->size);
    if (coupling_work > 0 && coupling_work < 0.25 * block->gradient_work)
        metric->coupling = B2C_NEW(&chain->arena, double, (size_t)shared *(size_t)others);
    metric->work = 30 + 0.2 * shared * stride + 1.5 * block->size + (metric->coupling ? coupling_work : 0);
    for (int j = 0; j < block->size; j++) metric->spread[j] = metric->variance[j] = 1;
    for (int j = 0; j < shared; j++) metric->covariance[j * stride + j] = metric->factor[j * stride + j] = 1;
}

static void add_coupled(const b2c_metric *metric, int shared, int others, double *x) {
    for (int k = 0; metric->coupling && k < shared; k++)
        b2c_add_multiple(x + shared, x[k], metric->coupling + (size_t)k * (size_t)others, others);
}

void b2c_apply_covariance(b2c_chain *chain, const double *gradient, double *result) {
    const b2c_metric *metric = &chain->metric;
    const int size = chain->model->block.size, shared = chain->model->block.shared_count, others = size - shared;
    for (int k = 0; metric->coupling && k < shared; k++)
        metric->spare[k] =
            gradient[k] + b2c_inner(metric->coupling + (size_t)k * (size_t)others, gradient + shared, others);
    combine_rows(metric->covariance, shared, metric->stride, metric->coupling ? metric->spare : gradient, result);
    const double *spread = metric->spread;
#pragma omp simd
    for (int j = shared; j < size; j++) result[j] = spread[j] * spread[j] * gradient[j];
    add_coupled(metric, shared, others, result);
}

double b2c_draw_from_metric(b2c_chain *chain, double *result) {
    const b2c_metric *metric = &chain->metric;
    const int size = chain->model->block.size, shared = chain->model->block.shared_count;
    double squared_length = 0;
    for (int k = 0; k < shared; k++) squared_length += b2c_square(metric->spare[k] = b2c_normal(&chain->rng));
    combine_rows(metric->factor, shared, metric->stride, metric->spare, result);
    if (size == shared) return squared_length;
    b2c_normals(&chain->rng, result + shared, size - shared);
    squared_length += b2c_inner(result + shared, result + shared, size - shared);
    const double *spread = metric->spread;
#pragma omp simd
    for (int j = shared; j < size; j++) result[j] *= spread[j];
    add_coupled(metric, shared, size - shared, result);
    return squared_length;
}

double b2c_squared_distance(b2c_chain *chain, const double *q) {
    const b2c_metric *metric = &chain->metric;
    const int size = chain->model->block.size;
    double *z = metric->spare, sum = 0;
    for (int j = 0; j < size; j++) z[j] = q[j] - metric->mean[j];
    for (int k = 0; k < size; k++) {
        const double *column = metric->factor + k * metric->stride, part = z[k] / column[k];
        for (int j = k + 1; j < size; j++) z[j] -= part * column[j];
        sum += part * part;
    }
    return sum;
}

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
    for (int i = 0; i < n; i++)
        for (int k = 0; k < n; k++)
            b2c_add_multiple(result + i * n, is_transposed ? a[k * n + i] : a[i * n + k], b + k * n, n);
    return result;
}

/* With the draws' covariance L L' and the gradients' F, the geometric mean is L (L' F L)^(-1/2) L'. It narrows a
 * direction that the other coordinates hold tightly, to keep the step long. But when those are very many they shorten
 * the step anyway, so such a direction is left nearer to its full width, which a shorter path then crosses. */
static void fit_dense(b2c_arena *scratch, b2c_metric *metric, sample q, sample g, int n) {
    const double ridge = q.count > 2 * n + 5 ? 1e-9 : 0.05;
    double *l = covariance_of(scratch, q, n, metric->spread, -1, ridge),
           *f = covariance_of(scratch, g, n, metric->spread, 1, ridge);
    double *values = B2C_NEW(scratch, double, 2 * n), *vectors = B2C_NEW(scratch, double, n *n),
           *root = B2C_NEW(scratch, double, n *n);
    if (!b2c_cholesky(l, n)) return;
    b2c_symmetric_eigen(product(scratch, l, 1, product(scratch, f, 0, l, n), n), n, values, vectors, values + n);
    const double slack = fmax(1, pow((q.size - n) / 20.0, 0.25));
    for (int k = 0; k < n; k++) {
        const double tightness = sqrt(sqrt(values[k])), narrowing = fmax(fmin(tightness, 1), tightness / slack);
        for (int j = 0; j < n; j++)
            root[k * n + j] = b2c_inner(l + j * n, vectors + k * n, n) * metric->spread[j] / narrowing;
    }
    double *covariance = product(scratch, root, 1, root, n);
    memcpy(l, covariance, (size_t)(n * n) * sizeof *l);
    if (!b2c_cholesky(l, n)) return;
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            metric->covariance[i * metric->stride + j] = covariance[i * n + j];
            metric->factor[i * metric->stride + j] = l[j * n + i];
        }
}

void b2c_fit_metric(b2c_chain *chain, b2c_arena *scratch, double *draws, double *gradients, int count) {
    const int size = chain->model->block.size, shared = chain->model->block.shared_count;
    const sample q = {draws, count, size}, g = {gradients, count, size};
    b2c_metric *metric = &chain->metric;
    double *mean_gradient = B2C_NEW(scratch, double, size),
           *correction = B2C_NEW(scratch, double, size + metric->stride);
    centre(q, metric->mean);
    centre(g, mean_gradient);
    mean_products(q, q, metric->variance);
    fit_spreads(scratch, q, g, metric->spread);
    if (metric->coupling) fit_coupling(scratch, metric, q, g, shared);
    if (shared) fit_dense(scratch, metric, q, g, shared);
    b2c_apply_covariance(chain, mean_gradient, correction); /* the true mean gradient is 0 */
    b2c_add_multiple(metric->mean, 1, correction, size);
}

/* Using the metric. */
#include <string.h>

#include "exec/b2c_sharing.h"
#include "numerics/b2c_linalg.h"
#include "target/b2c_metric.h"

static const double COUPLING_WORK = 0.5; /* for each entry */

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

b2c_metric b2c_new_metric(b2c_arena *arena, int size, int shared, const b2c_groups *groups, double gradient_work) {
    const int stride = b2c_whole_lanes(shared);
    const double coupling_work = COUPLING_WORK * shared * (size - shared);
    b2c_metric metric = {.size = size, .shared = shared, .groups = *groups, .stride = stride};
    metric.covariance = B2C_NEW(arena, double, (shared + 1) * stride);
    metric.factor = B2C_NEW(arena, double, (shared + 1) * stride);
    metric.spare = B2C_NEW(arena, double, stride + B2C_LANES);
    double **vectors[] = {&metric.spread, &metric.mean, &metric.variance, &metric.slowest};
    for (size_t k = 0; k < sizeof vectors / sizeof *vectors; k++) *vectors[k] = B2C_NEW(arena, double, size);
    if (groups->kind_count)
        metric.ridges = b2c_new_ridges(arena, groups, size, shared);
    else if (coupling_work > 0 && coupling_work < 0.25 * gradient_work)
        metric.coupling = B2C_NEW(arena, double, (size_t)shared *(size_t)(size - shared));
    metric.work = 30 + 0.2 * shared * stride + 1.5 * size + (metric.coupling ? coupling_work : 0);
    for (int i = 1; i < groups->axes; i++) {
        metric.below[i] = B2C_NEW(arena, double, i *b2c_groups_with(groups, i));
        metric.work += i * (20 + 0.5 * b2c_groups_with(groups, i));
    }
    for (int j = 0; j < size; j++) metric.spread[j] = metric.variance[j] = 1;
    for (int j = 0; j < shared; j++) metric.covariance[j * stride + j] = metric.factor[j * stride + j] = 1;
    return metric;
}

void b2c_archive_metric(b2c_metric *metric, b2c_archive *archive) {
    const size_t shared = (size_t)metric->shared, others = (size_t)metric->size - shared;
    B2C_ARCHIVE_ARRAY(archive, "covariance", metric->covariance, metric->shared * metric->stride);
    B2C_ARCHIVE_ARRAY(archive, "covariance factor", metric->factor, metric->shared * metric->stride);
    B2C_ARCHIVE_ARRAY(archive, "coupling", metric->coupling, metric->coupling ? shared * others : 0);
    B2C_ARCHIVE_ARRAY(archive, "residual sd", metric->spread, metric->size);
    for (int i = 1; i < metric->groups.axes; i++) {
        char name[] = "group factor a";
        name[sizeof name - 2] = (char)('a' + i);
        B2C_ARCHIVE_ARRAY(archive, name, metric->below[i], i * b2c_groups_with(&metric->groups, i));
    }
    if (metric->ridges) {
        B2C_ARCHIVE_ARRAY(archive, "shifts", metric->ridges->shift, metric->size);
        B2C_ARCHIVE_ARRAY(archive, "ridges", metric->ridges->root,
                          (shared + (size_t)metric->ridges->count) * (shared + (size_t)metric->ridges->count));
    }
    B2C_ARCHIVE_ARRAY(archive, "mean", metric->mean, metric->size);
    B2C_ARCHIVE_ARRAY(archive, "variance", metric->variance, metric->size);
    if (archive->is_tuning) B2C_ARCHIVE_ARRAY(archive, "slowest", metric->slowest, metric->size);
}

typedef struct {
    const b2c_metric *metric;
    const double *gradient;
    double *x;
} coupled;

static void add_coupled_chunks(const void *job, int first, int end) {
    const coupled *to = job;
    const int shared = to->metric->shared, others = to->metric->size - shared;
    for (int j = first * B2C_CHUNK; j < end * B2C_CHUNK; j += B2C_CHUNK)
        for (int k = 0; k < shared; k++)
            b2c_add_multiple(to->x + shared + j, to->x[k], to->metric->coupling + (size_t)k * (size_t)others + j,
                             others - j < B2C_CHUNK ? others - j : B2C_CHUNK);
}

static void add_coupled(const b2c_metric *metric, int shared, int others, double *x) {
    if (!metric->coupling) return;
    b2c_share_loop(metric->crew, (others + B2C_CHUNK - 1) / B2C_CHUNK, COUPLING_WORK * shared * others,
                   add_coupled_chunks, &(coupled){metric, NULL, x});
}

static void pull_back_coupled(const void *job, int first, int end) {
    const coupled *of = job;
    const int shared = of->metric->shared, others = of->metric->size - shared;
    for (int k = first; k < end; k++)
        of->x[k] = of->gradient[k] +
                   b2c_inner(of->metric->coupling + (size_t)k * (size_t)others, of->gradient + shared, others);
}

static void add_products(double *restrict y, const double *a, const double *x, int count) {
#pragma omp simd
    for (int k = 0; k < count; k++) y[k] += a[k] * x[k];
}

/* Multiply the coordinates that are not shared by the Cholesky factor of their noise. Later axes go first, since they
 * read the earlier. */
static void colour_noise(const b2c_metric *metric, double *x) {
    const int *start = metric->groups.start;
    const double *spread = metric->spread;
    for (int i = metric->groups.axes - 1; i > 0; i--) {
        const int count = b2c_groups_with(&metric->groups, i);
#pragma omp simd
        for (int j = start[i]; j < start[i + 1]; j++) x[j] *= spread[j];
        for (int k = 0; k < i; k++) add_products(x + start[i], metric->below[i] + k * count, x + start[k], count);
    }
    const int end = metric->groups.axes ? start[1] : metric->size;
#pragma omp simd
    for (int j = metric->shared; j < end; j++) x[j] *= spread[j];
}

static void apply_noise(const b2c_metric *metric, const double *gradient, double *result) {
    const double *spread = metric->spread;
#pragma omp simd
    for (int j = metric->shared; j < metric->size; j++) result[j] = spread[j] * gradient[j];
    for (int i = 1; i < metric->groups.axes; i++)
        for (int k = 0, count = b2c_groups_with(&metric->groups, i); k < i; k++)
            add_products(result + metric->groups.start[k], metric->below[i] + k * count,
                         gradient + metric->groups.start[i], count);
    colour_noise(metric, result);
}

void b2c_apply_covariance(b2c_metric *metric, int parts, const double *gradient, double *result) {
    const int shared = metric->shared, others = metric->size - shared;
    if (parts != B2C_BOTH_PARTS) memset(result, 0, (size_t)metric->size * sizeof *result);
    if (parts & B2C_SHARED_PART && !metric->ridges) {
        if (metric->coupling)
            b2c_share_loop(metric->crew, shared, COUPLING_WORK * shared * others, pull_back_coupled,
                           &(coupled){metric, gradient, metric->spare});
        combine_rows(metric->covariance, shared, metric->stride, metric->coupling ? metric->spare : gradient, result);
    }
    if (parts & B2C_NOISE_PART) apply_noise(metric, gradient, result);
    if (parts & B2C_SHARED_PART) add_coupled(metric, shared, others, result);
    if (metric->ridges) b2c_apply_ridges(metric->ridges, gradient, result);
}

double b2c_draw_from_metric(b2c_metric *metric, int parts, b2c_rng *rng, double *result) {
    const int shared = metric->shared, others = metric->size - shared;
    double squared_length = 0;
    if (parts != B2C_BOTH_PARTS) memset(result, 0, (size_t)metric->size * sizeof *result);
    if (parts & B2C_SHARED_PART && !metric->ridges) {
        for (int k = 0; k < shared; k++) squared_length += b2c_square(metric->spare[k] = b2c_normal(rng));
        combine_rows(metric->factor, shared, metric->stride, metric->spare, result);
    }
    if (others && parts & B2C_NOISE_PART) {
        b2c_normals(rng, result + shared, others);
        squared_length += b2c_inner(result + shared, result + shared, others);
        colour_noise(metric, result);
    }
    if (parts & B2C_SHARED_PART) add_coupled(metric, shared, others, result);
    if (metric->ridges) squared_length += b2c_draw_along_ridges(metric->ridges, rng, result);
    return squared_length;
}

double b2c_squared_distance(b2c_metric *metric, const double *q) {
    const int size = metric->size;
    double *z = metric->spare, sum = 0;
    for (int j = 0; j < size; j++) z[j] = q[j] - metric->mean[j];
    for (int k = 0; k < size; k++) {
        const double *column = metric->factor + k * metric->stride, part = z[k] / column[k];
        for (int j = k + 1; j < size; j++) z[j] -= part * column[j];
        sum += part * part;
    }
    return sum;
}

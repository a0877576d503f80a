/* By Carathéodory's theorem, a weighted sum of points in m dimensions is also one of at most m of them. Here the points
 * are the rows' products. Each round applies the theorem to 2m clusters of rows, and so halves the rows (Maalouf, Jubran
 * and Feldman 2019). The columns are first made uncorrelated, so that a small residual keeps its digits. */
#include <string.h>

#include "numerics/b2c_linalg.h"
#include "plan/b2c_moments.h"

static const double RIDGE = 1e-13;       /* of a column's variance, so that collinear columns have a factor */
static const double LEAST_PIVOT = 1e-11; /* where each moment's largest size is 1 */
static const double TOLERANCE = 1e-11;   /* of a moment's error, relative to the sums of squares beside it */

typedef struct {
    const b2c_numbers *table;
    int width, moments;
    double *mean, *factor; /* the second is Cholesky's, of the covariance */
    double *white;         /* a 1, then one row */
} matcher;

static int whiten(matcher *match) {
    const b2c_numbers *table = match->table;
    const int n = match->width;
    double *x = match->white + 1;
    for (int row = 0; row < table->count; row++) {
        table->read(table->context, row, x);
        for (int j = 0; j < n; j++) match->mean[j] += (x[j] - match->mean[j]) / (row + 1);
    }
    for (int row = 0; row < table->count; row++) {
        table->read(table->context, row, x);
        b2c_add_multiple(x, -1, match->mean, n);
        for (int j = 0; j < n; j++) b2c_add_multiple(match->factor + j * n, x[j] / table->count, x, j + 1);
    }
    for (double *variance = match->factor; variance < match->factor + n * n; variance += n + 1)
        *variance = *variance ? *variance * (1 + RIDGE * n) : 1;
    return b2c_cholesky(match->factor, n);
}

static void add_moments(const matcher *match, int row, double weight, double *sums) {
    double *z = match->white;
    match->table->read(match->table->context, row, z + 1);
    b2c_add_multiple(z + 1, -1, match->mean, match->width);
    b2c_solve_lower(match->factor, match->width, z + 1);
    for (int i = 0; i <= match->width; sums += ++i) b2c_add_multiple(sums, weight * z[i], z, i + 1);
}

/* The equations that the clusters' multipliers must keep, solved for one cluster in each: a simplex tableau. */
typedef struct {
    int rank, clusters;
    double *at; /* by equation, then cluster */
    int *basic; /* by equation */
    unsigned char *is_basic;
} tableau;

static double *equation(const tableau *t, int i) { return t->at + (size_t)i * (size_t)t->clusters; }

static void pivot(const tableau *t, int equations, int i, int cluster) {
    double *own = equation(t, i);
    const double scale = 1 / own[cluster];
    for (int c = 0; c < t->clusters; c++) own[c] *= scale;
    for (int other = 0; other < equations; other++)
        if (other != i) b2c_add_multiple(equation(t, other), -equation(t, other)[cluster], own, t->clusters);
    t->is_basic[t->basic[i] = cluster] = 1;
}

static int largest_in(const double *x, int count) {
    int largest = 0;
    for (int c = 1; c < count; c++) largest = fabs(x[c]) > fabs(x[largest]) ? c : largest;
    return largest;
}

/* An equation that the others imply is dropped. */
static void solve(tableau *t, int equations) {
    for (int i = 0; i < equations; i++) {
        const double size = fabs(equation(t, i)[largest_in(equation(t, i), t->clusters)]);
        for (int c = 0; size > 0 && c < t->clusters; c++) equation(t, i)[c] /= size;
    }
    while (t->rank < equations) {
        double *own = equation(t, t->rank);
        const int cluster = largest_in(own, t->clusters);
        if (fabs(own[cluster]) > LEAST_PIVOT && !t->is_basic[cluster])
            pivot(t, equations, t->rank++, cluster);
        else
            memmove(own, equation(t, --equations), (size_t)t->clusters * sizeof *own);
    }
}

/* Lower one cluster's multiplier until it, or that of a basic one, is 0. */
static void drop_one(const tableau *t, int cluster, double *multiplier) {
    double step = multiplier[cluster];
    int leaving = -1;
    for (int i = 0; i < t->rank; i++) {
        const double fall = -equation(t, i)[cluster];
        if (fall > LEAST_PIVOT && multiplier[t->basic[i]] < step * fall)
            step = multiplier[t->basic[i]] / fall, leaving = i;
    }
    multiplier[cluster] -= step;
    for (int i = 0; i < t->rank; i++)
        multiplier[t->basic[i]] = i == leaving ? 0 : fmax(0, multiplier[t->basic[i]] + step * equation(t, i)[cluster]);
    if (leaving >= 0) pivot(t, t->rank, leaving, cluster);
}

static int cluster_of(int place, int count, int clusters) { return (int)((int64_t)place * clusters / count); }

/* `totals`, if given, receives the moments of all the rows. */
static void halve(b2c_arena *scratch, const matcher *match, b2c_ints *rows, double *weights, double *totals) {
    const struct b2c_block *mark = scratch->blocks;
    const int m = match->moments, count = rows->count, clusters = count < 2 * m ? count : 2 * m;
    tableau t = {0, clusters, B2C_NEW(scratch, double, (size_t)m *(size_t)clusters), B2C_NEW(scratch, int, m),
                 B2C_NEW(scratch, unsigned char, clusters)};
    double *sums = B2C_NEW(scratch, double, m), *multiplier = B2C_NEW(scratch, double, clusters);
    for (int c = 0, place = 0; c < clusters; multiplier[c++] = 1) {
        for (; place < count && cluster_of(place, count, clusters) == c; place++)
            add_moments(match, rows->at[place], weights[rows->at[place]], sums);
        if (totals) b2c_add_multiple(totals, 1, sums, m);
        for (int i = 0; i < m; i++) equation(&t, i)[c] = sums[i], sums[i] = 0;
    }
    solve(&t, m);
    for (int c = 0; c < clusters; c++)
        if (!t.is_basic[c]) drop_one(&t, c, multiplier);
    rows->count = 0;
    for (int place = 0; place < count; place++)
        if ((weights[rows->at[place]] *= multiplier[cluster_of(place, count, clusters)]) > 0)
            rows->at[rows->count++] = rows->at[place];
    b2c_release_since(scratch, mark);
}

static int is_match(const matcher *match, const double *wanted, const double *found) {
    for (int i = 0, k = 0; i <= match->width; i++)
        for (int j = 0; j <= i; j++, k++) {
            const double size = sqrt(wanted[b2c_moment_count(i) - 1] * wanted[b2c_moment_count(j) - 1]);
            if (!(fabs(found[k] - wanted[k]) <= TOLERANCE * size)) return 0;
        }
    return 1;
}

double b2c_work_of_matching(int count, int width) {
    const double m = b2c_moment_count(width);
    return count * (2 * m + 30.0 * width) + log2(count / m) * m * m * m;
}

int b2c_match_moments(b2c_arena *scratch, const b2c_numbers *table, double *weights) {
    const struct b2c_block *mark = scratch->blocks;
    const int n = table->width, m = b2c_moment_count(n);
    matcher match = {
        table, n, m, B2C_NEW(scratch, double, n), B2C_NEW(scratch, double, n *n), B2C_NEW(scratch, double, n + 1)};
    double *wanted = B2C_NEW(scratch, double, m), *found = B2C_NEW(scratch, double, m);
    b2c_ints rows = {B2C_NEW(scratch, int, table->count), table->count, table->count};
    for (int row = 0; row < table->count; row++) rows.at[row] = row, weights[row] = 1;
    *match.white = 1;
    int succeeds = whiten(&match);
    if (succeeds) {
        halve(scratch, &match, &rows, weights, wanted);
        while (rows.count > m) halve(scratch, &match, &rows, weights, NULL);
        for (int k = 0; k < rows.count; k++) add_moments(&match, rows.at[k], weights[rows.at[k]], found);
        succeeds = is_match(&match, wanted, found);
    }
    b2c_release_since(scratch, mark);
    return succeeds;
}

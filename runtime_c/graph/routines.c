/* Functions of whole arrays. An illegal argument gives NaN throughout. state->work holds four of the largest view. */
#include <stdlib.h>
#include <string.h>

#include "b2c_generated.h"
#include "numerics/b2c_linalg.h"

static int size_of(const b2c_view *view) {
    return view->rows > 0 && view->columns > 0 ? view->rows * view->columns : 0;
}
static int address(const b2c_view *view, int i, int j) {
    return view->start + i * view->row_stride + j * view->column_stride;
}
static double element(const b2c_view *view, int i) { return view->plane[address(view, i, 0)]; }

static double *copy_from(const double *plane, const b2c_view *view, double *to) {
    for (int i = 0; i < view->rows; i++)
        for (int j = 0; j < view->columns; j++) to[i * view->columns + j] = plane[address(view, i, j)];
    return to;
}

static double *copy_in(const b2c_view *view, double *to) { return copy_from(view->plane, view, to); }

static void copy_out(const b2c_view *view, const double *from, int is_legal) {
    for (int i = 0; i < view->rows; i++)
        for (int j = 0; j < view->columns; j++)
            view->plane[address(view, i, j)] = is_legal ? from[i * view->columns + j] : NAN;
}

static void owe(b2c_state *state, const b2c_view *view, int i, int j, double amount) {
    if (view->plane == state->value) state->adjoint[address(view, i, j)] += amount;
}

static int is_symmetric(const double *a, int n) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < i; j++) /* to the six digits that data files keep */
            if (b2c_square(a[i * n + j] - a[j * n + i]) >
                1e-10 * (fabs(a[i * n + i] * a[j * n + j]) + b2c_square(a[i * n + j])))
                return 0;
    return 1;
}

static int factorise(const b2c_view *view, double *l) {
    return is_symmetric(copy_in(view, l), view->rows) && b2c_cholesky(l, view->rows);
}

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
    const double owed = state->adjoint[views->start];
    if (owed == 0 || !factorise(&views[1], state->work)) return;
    b2c_invert_factor(state->work, n, state->work);
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) owe(state, &views[1], i, j, owed * state->work[i * n + j]);
}

void b2c_invert(b2c_state *state, const b2c_view *views) {
    const int is_legal = factorise(&views[1], state->work);
    if (is_legal) b2c_invert_factor(state->work, views[1].rows, state->work);
    copy_out(views, state->work, is_legal);
}

static void multiply(const double *a, const double *b, int n, double *restrict product) {
    memset(product, 0, (size_t)n * (size_t)n * sizeof *product);
    for (int i = 0; i < n; i++)
        for (int k = 0; k < n; k++) {
            const double factor = a[i * n + k];
#pragma omp simd
            for (int j = 0; j < n; j++) product[i * n + j] += factor * b[k * n + j];
        }
}

void b2c_invert_adjoint(b2c_state *state, const b2c_view *views) {
    const int n = views->rows, size = size_of(views);
    double *inverse = copy_in(views, state->work), *owed = copy_from(state->adjoint, views, inverse + size),
           *half = owed + size;
    multiply(inverse, owed, n, half);
    multiply(half, inverse, n, owed);
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) owe(state, &views[1], i, j, -owed[i * n + j]);
}

void b2c_eigenvalues(b2c_state *state, const b2c_view *views) {
    const int n = views->rows;
    double *a = copy_in(&views[1], state->work), *values = a + size_of(&views[1]);
    const int is_legal = is_symmetric(a, n);
    b2c_symmetric_eigen(a, n, values, NULL, values + n);
    copy_out(views, values, is_legal);
}

/* Pairs of a value and its position. NaN goes last, and ties go by position. */
static int by_value(const void *first, const void *second) {
    const double *a = first, *b = second;
    const int order = isnan(a[0]) || isnan(b[0]) ? !!isnan(a[0]) - !!isnan(b[0]) : (a[0] > b[0]) - (a[0] < b[0]);
    return order ? order : (a[1] > b[1]) - (a[1] < b[1]);
}

static const double *sorted_pairs(b2c_state *state, const b2c_view *view) {
    for (int i = 0; i < view->rows; i++) state->work[2 * i] = element(view, i), state->work[2 * i + 1] = i;
    qsort(state->work, (size_t)size_of(view), 2 * sizeof(double), by_value);
    return state->work;
}

void b2c_sorted(b2c_state *state, const b2c_view *views) {
    const double *pairs = sorted_pairs(state, &views[1]);
    for (int i = 0; i < views->rows; i++) views->plane[address(views, i, 0)] = pairs[2 * i];
}

void b2c_sorted_adjoint(b2c_state *state, const b2c_view *views) {
    const double *pairs = sorted_pairs(state, &views[1]);
    for (int i = 0; i < views->rows; i++)
        owe(state, &views[1], (int)pairs[2 * i + 1], 0, state->adjoint[address(views, i, 0)]);
}

void b2c_ordering(b2c_state *state, const b2c_view *views) {
    const double *pairs = sorted_pairs(state, &views[1]);
    for (int i = 0; i < views->rows; i++) views->plane[address(views, i, 0)] = pairs[2 * i + 1] + 1;
}

/* The segment of the table that holds the point, and how far along it that lies, from 0 to 1. */
static int find_segment(const b2c_view *views, double *along) {
    const double point = element(&views[1], 0);
    int left = 0, right = views[2].rows - 1;
    while (right - left > 1) {
        const int middle = (left + right) / 2;
        *(element(&views[2], middle) <= point ? &left : &right) = middle;
    }
    *along = (point - element(&views[2], left)) / (element(&views[2], right) - element(&views[2], left));
    return left;
}

static int is_table(const b2c_view *views) { return views[2].rows > 1 && views[2].rows == views[3].rows; }

void b2c_interpolate(b2c_state *state, const b2c_view *views) {
    double along = NAN, y = NAN;
    if (is_table(views)) {
        const int left = find_segment(views, &along);
        state->has_left_table |= along < 0 || along > 1;
        along = along < 0 ? 0 : along > 1 ? 1 : along;
        y = (1 - along) * element(&views[3], left) + along * element(&views[3], left + 1);
    }
    copy_out(views, &y, 1);
}

void b2c_interpolate_adjoint(b2c_state *state, const b2c_view *views) {
    double along;
    if (!is_table(views)) return;
    const int left = find_segment(views, &along);
    const double owed = state->adjoint[views->start], within = fmin(fmax(along, 0), 1);
    const double rise = element(&views[3], left + 1) - element(&views[3], left);
    const double slope = within == along ? rise / (element(&views[2], left + 1) - element(&views[2], left)) : 0;
    owe(state, &views[1], 0, 0, owed * slope);
    for (int side = 0; side < 2; side++) {
        const double share = side ? within : 1 - within;
        owe(state, &views[2], left + side, 0, -owed * slope * share);
        owe(state, &views[3], left + side, 0, owed * share);
    }
}

/* The area, from 0, at the far end of one link of a map of n areas; -1 if there is no such link or area. */
static int neighbour(const b2c_view *adjacent, const b2c_view *weights, int link, int area, int n) {
    const double other = link < adjacent->rows && link < weights->rows ? element(adjacent, link) - 1 : NAN;
    return other >= 0 && other < n && other != area ? (int)other : -1;
}

static int root_of(double *parent, int area) {
    while ((int)parent[area] != area) area = (int)(parent[area] = parent[(int)parent[area]]);
    return area;
}

/* The connected pieces of a map given as (adj, w, num); NaN unless each link is listed from both ends with one weight. */
void b2c_count_pieces(b2c_state *state, const b2c_view *views) {
    const b2c_view *adjacent = &views[1], *weights = &views[2], *counts = &views[3];
    const int n = counts->rows;
    double *parent = state->work, *balance = parent + n, pieces = n;
    int is_legal = 1;
    for (int i = 0; i < n; i++) parent[i] = i, balance[i] = 0;
    for (int i = 0, link = 0; i < n && is_legal; i++)
        for (int k = 0; k < element(counts, i) && is_legal; k++, link++) {
            const int j = neighbour(adjacent, weights, link, i, n);
            if (!(is_legal = j >= 0)) break;
            const int a = root_of(parent, i), b = root_of(parent, j);
            const double mark =
                element(weights, link) * (1.5 + sin(i * (double)j + i + j)); /* the same from either end */
            balance[i] += mark, balance[j] -= mark;
            if (a != b) parent[a] = b, pieces--;
        }
    for (int i = 0; i < n; i++) is_legal &= fabs(balance[i]) < 1e-4;
    copy_out(views, &pieces, is_legal);
}

/* M^(-1/2) C M^(1/2) for a map given as (adj, C, num, M); NaN unless that is symmetric to three digits. */
void b2c_map_matrix(b2c_state *state, const b2c_view *views) {
    const b2c_view *adjacent = &views[1], *weights = &views[2], *counts = &views[3], *scales = &views[4];
    const int n = counts->rows;
    double *a = memset(state->work, 0, (size_t)size_of(views) * sizeof *a);
    int is_legal = scales->rows >= n;
    for (int i = 0, link = 0; i < n && is_legal; i++)
        for (int k = 0; k < element(counts, i) && is_legal; k++, link++) {
            const int j = neighbour(adjacent, weights, link, i, n);
            if ((is_legal = j >= 0))
                a[i * n + j] += element(weights, link) * sqrt(element(scales, j) / element(scales, i));
        }
    for (int i = 0; i < n; i++)
        for (int j = 0; j < i; j++) {
            is_legal &= fabs(a[i * n + j] - a[j * n + i]) <= 0.01 * fabs(a[i * n + j]);
            a[i * n + j] = a[j * n + i] = (a[i * n + j] + a[j * n + i]) / 2;
        }
    copy_out(views, a, is_legal);
}

/* Give each item an exponential clock with its weight as the rate. The chosen ones must all ring before the first of
 * the rest, at the time t / rest. The integral over log t is so smooth that the trapezium rule is exact to rounding. */
void b2c_sample_log_density(b2c_state *state, const b2c_view *views) {
    const b2c_view *chosen = &views[1], *weights = &views[2];
    double rest = 0, count = 0, result = -INFINITY;
    int is_legal = chosen->rows == weights->rows;
    for (int i = 0; i < chosen->rows && is_legal; i++) {
        is_legal = element(weights, i) >= 0 && (element(chosen, i) == 0 || element(chosen, i) == 1);
        rest += (1 - element(chosen, i)) * element(weights, i), count += element(chosen, i);
    }
    const double step = 0.25 / sqrt(1 + count);
    for (double log_t = log(40 + 4 * count); log_t > -32 && is_legal; log_t -= step) {
        const double t = exp(log_t);
        double term = log(step) + log_t - t;
        for (int i = 0; i < chosen->rows; i++)
            if (element(chosen, i)) term += log(-expm1(-b2c_over(t * element(weights, i), rest)));
        if (term < result - 35 || term == -INFINITY) break;
        result = fmax(result, term) + log1p(exp(-fabs(result - term)));
    }
    (void)state;
    copy_out(views, &result, is_legal);
}

void b2c_draw_sample(b2c_state *state, const b2c_view *views) {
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

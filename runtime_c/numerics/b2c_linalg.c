#include "numerics/b2c_linalg.h"

#include <float.h>
#include <stddef.h>
#include <string.h>

#define ROW(matrix, i) ((matrix) + (ptrdiff_t)(i) * n)

B2C_INLINE void multiply(double *x, double factor, int n) {
#pragma omp simd
    for (int i = 0; i < n; i++) x[i] *= factor;
}

/* A column at a time, so that the dot products do not wait for each other. */
void b2c_multiply_matrices(const double *a, int is_transposed, const double *b, int n, double *restrict product) {
    for (int i = 0; i < n; i++) {
        for (int j = 0; j < n; j++) product[i * n + j] = 0;
        for (int k = 0; k < n; k++)
            b2c_add_multiple(product + i * n, is_transposed ? a[k * n + i] : a[i * n + k], b + k * n, n);
    }
}

int b2c_cholesky(double *a, int n) {
    for (int j = 0; j < n; j++) {
        double *row = ROW(a, j), pivot = row[j] - b2c_inner(row, row, j);
        if (!(pivot > 0 && pivot < INFINITY)) return 0;
        row[j] = sqrt(pivot);
        double inverse = 1 / row[j];
        for (int i = j + 1; i < n; i++) {
            ROW(a, i)[j] = (ROW(a, i)[j] - b2c_inner(ROW(a, i), row, j)) * inverse;
            row[i] = 0;
        }
    }
    return 1;
}

void b2c_solve_lower(const double *l, int n, double *x) {
    for (int i = 0; i < n; i++) x[i] = (x[i] - b2c_inner(ROW(l, i), x, i)) / ROW(l, i)[i];
}

void b2c_solve_upper(const double *l, int n, double *x) {
    for (int i = n - 1; i >= 0; i--) {
        x[i] /= ROW(l, i)[i];
        b2c_add_multiple(x, -x[i], ROW(l, i), i);
    }
}

void b2c_invert_factor(const double *l, int n, double *inverse) {
    for (int i = 0; i < n; i++) { /* m = l^-1 */
        double *row = ROW(inverse, i), diagonal = 1 / ROW(l, i)[i];
        for (int k = 0; k < i; k++) {
            double factor = -ROW(l, i)[k] * diagonal;
            b2c_add_multiple(row, factor, ROW(inverse, k), k);
            row[k] = factor * ROW(inverse, k)[k];
        }
        row[i] = diagonal;
    }
    for (int i = 0; i < n; i++) { /* m' m, whose row i needs only rows i and later of m */
        double *row = ROW(inverse, i);
        multiply(row, row[i], i + 1);
        for (int k = i + 1; k < n; k++) b2c_add_multiple(row, ROW(inverse, k)[i], ROW(inverse, k), i + 1);
        for (int j = 0; j < i; j++) ROW(inverse, j)[i] = row[j];
    }
}

/* Householder's reduction of a matrix of order 1 in size (Golub and Van Loan, section 8.3.1).
 * off[i] couples i and i + 1. Row i of a is left holding the u of its reflection I - u u'. */
static void tridiagonalise(double *a, int n, double *diagonal, double *off) {
    off[n - 1] = 0;
    for (int i = n - 1; i > 0; i--) {
        double *u = ROW(a, i), *p = diagonal, norm = copysign(sqrt(b2c_inner(u, u, i)), u[i - 1]);
        diagonal[i] = u[i];
        off[i - 1] = -norm;
        u[i - 1] += norm;
        multiply(u, fabs(norm) > 1e-100 ? 1 / sqrt(norm * u[i - 1]) : 0, i);
        for (int j = 0; j < i; j++) {
            p[j] = b2c_inner(ROW(a, j), u, j + 1);
            b2c_add_multiple(p, u[j], ROW(a, j), j);
        }
        b2c_add_multiple(p, -0.5 * b2c_inner(p, u, i), u, i);
        for (int j = 0; j < i; j++) {
            double *row = ROW(a, j), uj = u[j], pj = p[j];
#pragma omp simd
            for (int k = 0; k <= j; k++) row[k] -= uj * p[k] + pj * u[k];
        }
    }
    diagonal[0] = a[0];
}

static void multiply_reflections(const double *a, int n, double *product) {
    memset(product, 0, sizeof(double) * n * n);
    for (int i = 0; i < n; i++) {
        for (int j = 0; j < i; j++)
            b2c_add_multiple(ROW(product, j), -b2c_inner(ROW(product, j), ROW(a, i), i), ROW(a, i), i);
        ROW(product, i)[i] = 1;
    }
}

B2C_INLINE void rotate_rows(double *x, double *y, double cosine, double sine, int n) {
#pragma omp simd
    for (int k = 0; k < n; k++) {
        double old = y[k];
        y[k] = sine * x[k] + cosine * old;
        x[k] = cosine * x[k] - sine * old;
    }
}

/* One implicit QL step with Wilkinson's shift on rows first to last (Martin and Wilkinson 1968). */
static void ql_step(double *diagonal, double *off, int first, int last, double *vectors, int n) {
    double g = (diagonal[first + 1] - diagonal[first]) / (2 * off[first]), sine = 1, cosine = 1, change = 0;
    g = diagonal[last] - diagonal[first] + off[first] / (g + copysign(sqrt(g * g + 1), g));
    for (int i = last - 1; i >= first; i--) {
        double f = sine * off[i], b = cosine * off[i], r = sqrt(f * f + g * g);
        off[i + 1] = r;
        sine = r > 0 ? f / r : 0;
        cosine = r > 0 ? g / r : 1;
        g = diagonal[i + 1] - change;
        r = (diagonal[i] - g) * sine + 2 * cosine * b;
        change = sine * r;
        diagonal[i + 1] = g + change;
        g = cosine * r - b;
        if (vectors) rotate_rows(ROW(vectors, i), ROW(vectors, i + 1), cosine, sine, n);
    }
    diagonal[first] -= change;
    off[first] = g;
    off[last] = 0;
}

static void diagonalise(double *diagonal, double *off, double *vectors, int n) {
    for (int first = 0; first < n; first++) {
        for (int step = 0; step < 60; step++) { /* two or three are usual */
            int last = first;
            while (last < n - 1 &&
                   fabs(off[last]) > DBL_EPSILON * (fabs(diagonal[last]) + fabs(diagonal[last + 1]) + DBL_EPSILON)) {
                last++;
            }
            if (last == first) break;
            ql_step(diagonal, off, first, last, vectors, n);
        }
    }
}

static void sort_eigen(double *values, double *vectors, int n) {
    for (int i = 0; i < n; i++) {
        int least = i;
        for (int j = i + 1; j < n; j++) least = values[j] < values[least] ? j : least;
        if (least == i) continue;
        double value = values[least];
        values[least] = values[i];
        values[i] = value;
        for (int k = 0; vectors && k < n; k++) {
            value = ROW(vectors, least)[k];
            ROW(vectors, least)[k] = ROW(vectors, i)[k];
            ROW(vectors, i)[k] = value;
        }
    }
}

void b2c_symmetric_eigen(double *a, int n, double *values, double *vectors, double *work) {
    if (n < 1) return;
    double size = DBL_MIN;
    for (int i = 0; i < n; i++) {
        for (int j = 0; j <= i; j++) {
            double entry = fabs(ROW(a, i)[j]);
            if (entry > size || isnan(entry)) size = entry;
        }
    }
    if (!isfinite(size)) {
        for (int i = 0; i < n; i++) values[i] = NAN;
        for (ptrdiff_t i = 0; vectors && i < (ptrdiff_t)n * n; i++) vectors[i] = NAN;
        return;
    }
    for (int i = 0; i < n; i++) {
        for (int j = 0; j <= i; j++) ROW(a, i)[j] /= size; /* so that no square overflows */
    }
    tridiagonalise(a, n, values, work);
    if (vectors) multiply_reflections(a, n, vectors);
    diagonalise(values, work, vectors, n);
    sort_eigen(values, vectors, n);
    for (int i = 0; i < n; i++) values[i] *= size;
}

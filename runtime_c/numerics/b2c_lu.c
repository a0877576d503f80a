#include "numerics/b2c_lu.h"

#include <math.h>

static void exchange(double *a, double *b) {
    const double first = *a;
    *a = *b, *b = first;
}

int b2c_lu(double *a, int n, double *pivots) {
    for (int k = 0; k < n; k++) {
        int best = k;
        for (int i = k + 1; i < n; i++) best = fabs(a[i * n + k]) > fabs(a[best * n + k]) ? i : best;
        pivots[k] = best;
        for (int j = 0; j < n; j++) exchange(&a[k * n + j], &a[best * n + j]);
        if (a[k * n + k] == 0 || !isfinite(a[k * n + k])) return 0;
        for (int i = k + 1; i < n; i++) {
            const double factor = a[i * n + k] /= a[k * n + k];
            for (int j = k + 1; j < n; j++) a[i * n + j] -= factor * a[k * n + j];
        }
    }
    return 1;
}

void b2c_solve_lu(const double *lu, const double *pivots, int n, double *x) {
    for (int i = 0; i < n; i++) {
        exchange(&x[i], &x[(int)pivots[i]]);
        for (int j = 0; j < i; j++) x[i] -= lu[i * n + j] * x[j];
    }
    for (int i = n - 1; i >= 0; i--) {
        for (int j = i + 1; j < n; j++) x[i] -= lu[i * n + j] * x[j];
        x[i] /= lu[i * n + i];
    }
}

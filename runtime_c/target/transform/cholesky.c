/* A positive definite matrix is L L', for a lower triangular L (Pinheiro and Bates 1996, the log-Cholesky form).
 *
 * The coordinates are the logs of L's diagonal and, departing from that paper, the inverse sinh of each other entry over
 * its row's diagonal one, which no variable's scale changes. The variables are taken last first. For a precision matrix
 * the coordinates then give the first one's own variance, whatever the data say of the rest. */
#include "numerics/b2c_linalg.h"
#include "target/transform/b2c_transform.h"

typedef struct {
    const b2c_ints *matrices; /* for each, its number of cells and then their slots */
    double *factors;          /* each L, in step with that list */
} transform;

static int order_of(const int *matrix) { return (int)(sqrt(*matrix) + 0.5); }

static const void *plan(b2c_planner *planner, b2c_target_plan *target, const int *slot_of) {
    const b2c_ints *matrices = b2c_list_constrained(planner, B2C_SYMMETRIC, slot_of);
    for (int k = 0; matrices && k < matrices->count; k += 1 + matrices->at[k])
        target->density_work += 30 * order_of(matrices->at + k) + 3 * pow(matrices->at[k], 1.5);
    return matrices;
}

static void *create(const void *planned, b2c_arena *arena) {
    transform *self = B2C_NEW(arena, transform, 1);
    self->matrices = planned;
    self->factors = B2C_NEW(arena, double, self->matrices->count);
    return self;
}

/* Entry i, j in that order. One below the diagonal has a coordinate, and its mirror image follows it. */
static int slot_at(const int *slots, int n, int i, int j) { return slots[(n - 1 - j) * n + (n - 1 - i)]; }

static double jacobian_power(int n) { return n + 1; } /* of each diagonal entry */

static double constrain(void *own, const double *q, double *x) {
    const transform *self = own;
    double log_jacobian = 0;
    for (int first = 1; first < self->matrices->count; first += 1 + self->matrices->at[first - 1]) {
        const int *slots = self->matrices->at + first, n = order_of(slots - 1);
        double *l = self->factors + first;
        for (int i = 0; i < n; i++) {
            l[i * n + i] = exp(q[slot_at(slots, n, i, i)]);
            log_jacobian += jacobian_power(n) * q[slot_at(slots, n, i, i)];
            for (int j = 0; j < i; j++) {
                const double rise = exp(q[slot_at(slots, n, i, j)]), cosh = l[j * n + i] = (rise + 1 / rise) / 2;
                l[i * n + j] = (rise - cosh) * l[i * n + i];
                log_jacobian += log(cosh);
            }
            for (int j = 0; j <= i; j++)
                x[slot_at(slots, n, i, j)] = x[slot_at(slots, n, j, i)] = b2c_inner(l + i * n, l + j * n, j + 1);
        }
    }
    return log_jacobian;
}

/* The gradient by L is (G + G') L. Each cosh was kept above L's diagonal. */
static void pull_back(void *own, const double *q, const double *x, double *gradient) {
    const transform *self = own;
    (void)q, (void)x;
    for (int first = 1; first < self->matrices->count; first += 1 + self->matrices->at[first - 1]) {
        const int *slots = self->matrices->at + first, n = order_of(slots - 1);
        const double *l = self->factors + first;
        for (int i = 0; i < n; i++)
            for (int j = 0; j <= i; j++) gradient[slot_at(slots, n, j, i)] += gradient[slot_at(slots, n, i, j)];
        for (int i = 0; i < n; i++) {
            double by_log_diagonal = jacobian_power(n);
            for (int j = 0; j <= i; j++) {
                double by_entry = 0;
                for (int k = j; k < n; k++)
                    by_entry += gradient[slot_at(slots, n, i < k ? i : k, i < k ? k : i)] * l[k * n + j];
                by_log_diagonal += by_entry * l[i * n + j];
                if (j == i) continue;
                const double cosh = l[j * n + i];
                gradient[slot_at(slots, n, i, j)] =
                    by_entry * l[i * n + i] * cosh + l[i * n + j] / (l[i * n + i] * cosh);
            }
            gradient[slot_at(slots, n, i, i)] = by_log_diagonal;
        }
    }
}

static void unconstrain(void *own, double *x, b2c_rng *rng) {
    const transform *self = own;
    (void)rng;
    for (int first = 1; first < self->matrices->count; first += 1 + self->matrices->at[first - 1]) {
        const int *slots = self->matrices->at + first, n = order_of(slots - 1);
        double *l = self->factors + first;
        for (int k = 0; k < n * n; k++) l[k] = x[slot_at(slots, n, k / n, k % n)];
        const int is_definite = b2c_cholesky(l, n);
        for (int i = 0; i < n; i++)
            for (int j = 0; j <= i; j++)
                x[slot_at(slots, n, i, j)] = !is_definite ? NAN
                                             : i == j     ? log(l[i * n + i])
                                                          : asinh(l[i * n + j] / l[i * n + i]);
    }
}

const b2c_transform b2c_cholesky_transform = {plan, create, constrain, pull_back, unconstrain, NULL, NULL, NULL};

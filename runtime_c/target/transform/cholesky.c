/* A positive definite matrix is L L', for a lower triangular L (Pinheiro and Bates 1996, the log-Cholesky form).
 *
 * The coordinates are the logs of L's diagonal and, departing from that paper, the other entries of each column over
 * its diagonal one. For a precision matrix those are regression slopes, which do not change with the scale. */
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

/* Column j's diagonal entry enters the Jacobian to this power: n - j from L L', and as much again from the map to L. */
static double power_of(int j, int n) { return 2.0 * (n - j); }

static double constrain(void *own, const double *q, double *x) {
    const transform *self = own;
    double log_jacobian = 0;
    for (int first = 1; first < self->matrices->count; first += 1 + self->matrices->at[first - 1]) {
        const int *slot = self->matrices->at + first, n = order_of(slot - 1);
        double *l = self->factors + first;
        for (int j = 0; j < n; j++) {
            l[j * n + j] = exp(q[slot[j * n + j]]);
            log_jacobian += power_of(j, n) * q[slot[j * n + j]];
            for (int i = j + 1; i < n; i++) l[i * n + j] = q[slot[i * n + j]] * l[j * n + j];
        }
        for (int i = 0; i < n; i++)
            for (int j = 0; j <= i; j++)
                x[slot[i * n + j]] = x[slot[j * n + i]] = b2c_inner(l + i * n, l + j * n, j + 1);
    }
    return log_jacobian;
}

/* The gradient by L is (G + G') L. Column j of it needs only the rows and columns of G from j on. */
static void pull_back(void *own, const double *q, const double *x, double *gradient) {
    const transform *self = own;
    (void)q, (void)x;
    for (int first = 1; first < self->matrices->count; first += 1 + self->matrices->at[first - 1]) {
        const int *slot = self->matrices->at + first, n = order_of(slot - 1);
        const double *l = self->factors + first;
        for (int i = 0; i < n; i++)
            for (int j = 0; j <= i; j++) gradient[slot[j * n + i]] += gradient[slot[i * n + j]];
        for (int j = 0; j < n; j++) {
            double by_log_diagonal = power_of(j, n);
            for (int i = j; i < n; i++) {
                double by_entry = 0;
                for (int k = j; k < n; k++) by_entry += gradient[slot[i < k ? i * n + k : k * n + i]] * l[k * n + j];
                by_log_diagonal += by_entry * l[i * n + j];
                if (i > j) gradient[slot[i * n + j]] = by_entry * l[j * n + j];
            }
            gradient[slot[j * n + j]] = by_log_diagonal;
        }
    }
}

static void unconstrain(void *own, double *x, b2c_rng *rng) {
    const transform *self = own;
    (void)rng;
    for (int first = 1; first < self->matrices->count; first += 1 + self->matrices->at[first - 1]) {
        const int *slot = self->matrices->at + first, n = order_of(slot - 1);
        double *l = self->factors + first;
        for (int k = 0; k < n * n; k++) l[k] = x[slot[k]];
        const int is_definite = b2c_cholesky(l, n);
        for (int i = 0; i < n; i++)
            for (int j = 0; j <= i; j++)
                x[slot[i * n + j]] = !is_definite ? NAN : i == j ? log(l[j * n + j]) : l[i * n + j] / l[j * n + j];
    }
}

const b2c_transform b2c_cholesky_transform = {plan, create, constrain, pull_back, unconstrain, NULL, NULL};

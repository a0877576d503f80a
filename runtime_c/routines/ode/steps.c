/* Adaptive steps: explicit ones (Dormand and Prince 1980), and linearly implicit ones for stiff systems. */
#include <string.h>

#include "routines/ode/b2c_ode.h"

enum { EXTRAPOLATIONS = 6, STIFF_STEPS = 12, IMPLICIT_STEP_COST = 4 };

#define NEGLIGIBLE 1e-9 /* beside the largest state, a smaller one is not held to a relative tolerance */

/* A step that each lane tries. A method leaves its result and error in the solver. */
typedef struct {
    b2c_pack h, end, is_accepted, seems_stiff;
} trial;

static void choose_step(const b2c_ode_solver *restrict ode, trial *restrict step) {
    EACH_LANE(lane) {
        const double time = ode->time.at[lane], end = ode->end.at[lane], wish = ode->step.at[lane];
        const double reached = 1.1 * wish >= end - time ? end : time + wish;
        step->h.at[lane] = ode->is_moving.at[lane] == 0 ? 0 : 1.1 * wish >= end - time ? end - time : wish;
        step->end.at[lane] = reached, step->seems_stiff.at[lane] = 0;
    }
}

/* The largest error of the step, as a multiple of what is allowed. */
static b2c_pack relative_error(const b2c_ode_solver *restrict ode) {
    b2c_pack largest = {{0}}, worst = {{0}};
    for (int i = 0; i < ode->size; i++)
        EACH_LANE(lane) largest.at[lane] = b2c_larger(largest.at[lane], fabs(ode->next[i].at[lane]));
    for (int i = 0; i < ode->size; i++)
        EACH_LANE(lane) {
            const double size = b2c_larger(fabs(ode->point[i].at[lane]), fabs(ode->next[i].at[lane]));
            const double allowed = ode->tolerance.at[lane] * (size + NEGLIGIBLE * largest.at[lane] + 1e-290);
            worst.at[lane] = b2c_larger(worst.at[lane], fabs(ode->error[i].at[lane]) / allowed);
        }
    EACH_LANE(lane)
        worst.at[lane] = ((largest.at[lane] < INFINITY) & (worst.at[lane] < 1e300)) ? worst.at[lane] : 1e300;
    return worst;
}

B2C_INLINE double greater(double a, double b) { return a > b ? a : b; }

/* Nearly x^(-3/16), which suits the orders of both methods. A number's bits are nearly linear in its logarithm. */
B2C_INLINE double shrinkage(double x) {
    const uint64_t one = b2c_to_bits(1);
    return b2c_from_bits(one + 3 * (one >> 4) - (b2c_to_bits(x) >> 2) + (b2c_to_bits(x) >> 4));
}

/* Accept or reject, and choose the next step. One of the least length has met a jump in the rates, and is let through.
 * Returns whether any lane has stopped. The loops are kept simple, so that compilers vectorise them. */
static int judge(b2c_ode_solver *restrict ode, trial *restrict step) {
    const b2c_pack error = relative_error(ode), wish = ode->step;
    b2c_pack *accepted = &step->is_accepted, arrived, stops;
    EACH_LANE(lane) {
        const double allowed = wish.at[lane] <= ode->least_step.at[lane] ? 0.1 : ode->tolerance.at[lane];
        const double is_within = error.at[lane] * ode->tolerance.at[lane] <= allowed ? 1.0 : 0.0;
        accepted->at[lane] = is_within * ode->is_moving.at[lane];
    }
    EACH_LANE(lane) arrived.at[lane] = accepted->at[lane] * (step->end.at[lane] == ode->end.at[lane] ? 1.0 : 0.0);
    b2c_pack next;
    EACH_LANE(lane) { /* a step that was cut short to arrive is no reason for a shorter one */
        const double factor = greater(0.2, 0.9 * shrinkage(error.at[lane] + 1e-4));
        const double least = greater(accepted->at[lane] * ode->least_step.at[lane], arrived.at[lane] * wish.at[lane]);
        next.at[lane] = greater(step->h.at[lane] * factor, least);
    }
    copy_where(&ode->is_moving, &ode->step, &next, 1);
    copy_where(accepted, &ode->time, &step->end, 1);
    copy_where(accepted, ode->point, ode->next, ode->length);
    EACH_LANE(lane) {
        const double is_far = ode->end.at[lane] - ode->time.at[lane] > 20 * step->h.at[lane] ? 1.0 : 0.0;
        ode->stiff_signs.at[lane] += is_far * accepted->at[lane] * step->seems_stiff.at[lane];
        const double earned = accepted->at[lane] * step->h.at[lane] * ode->steps_per_time.at[lane];
        ode->steps_left.at[lane] += earned - ode->is_moving.at[lane];
    }
    EACH_LANE(lane) {
        const int is_beyond = (ode->stiff_signs.at[lane] >= STIFF_STEPS) | (ode->steps_left.at[lane] < 0) |
                              !(next.at[lane] > 1e-6 * ode->least_step.at[lane]);
        stops.at[lane] = is_beyond ? 1.0 : 0.0;
    }
    EACH_LANE(lane) {
        const double beyond = stops.at[lane] * (ode->is_moving.at[lane] - arrived.at[lane]);
        ode->is_beyond_method.at[lane] += beyond, stops.at[lane] = arrived.at[lane] + beyond;
        ode->is_moving.at[lane] -= stops.at[lane];
    }
    return is_any(&stops);
}

/* A stage of Dormand and Prince's tableau: the point that these rates lead to, and then its own rates. */
#define K(k) ode->stage[k][i].at[lane]
#define STAGE(k, share, to, sum)                                                                                       \
    for (int i = 0; i < length; i++)                                                                                   \
        EACH_LANE(lane) to[i].at[lane] = ode->point[i].at[lane] + step->h.at[lane] * (sum);                            \
    EACH_LANE(lane)                                                                                                    \
        ode->parameters->at[lane] = share < 1 ? ode->time.at[lane] + share * step->h.at[lane] : step->end.at[lane];    \
    rates_at(ode, to, ode->stage[k])

static void explicit_step(const b2c_ode_solver *restrict ode, trial *restrict step) {
    const int length = ode->length;
    b2c_pack *middle = ode->error, *next = ode->next, change = {{0}}, distance = {{0}};
    STAGE(1, 0.2, middle, 0.2 * K(0));
    STAGE(2, 0.3, middle, 3.0 / 40 * K(0) + 9.0 / 40 * K(1));
    STAGE(3, 0.8, middle, 44.0 / 45 * K(0) - 56.0 / 15 * K(1) + 32.0 / 9 * K(2));
    STAGE(4, 8.0 / 9, middle,
          19372.0 / 6561 * K(0) - 25360.0 / 2187 * K(1) + 64448.0 / 6561 * K(2) - 212.0 / 729 * K(3));
    STAGE(5, 1, middle,
          9017.0 / 3168 * K(0) - 355.0 / 33 * K(1) + 46732.0 / 5247 * K(2) + 49.0 / 176 * K(3) - 5103.0 / 18656 * K(4));
    STAGE(6, 1, next,
          35.0 / 384 * K(0) + 500.0 / 1113 * K(2) + 125.0 / 192 * K(3) - 2187.0 / 6784 * K(4) + 11.0 / 84 * K(5));
    for (int i = 0; i < ode->size; i++)
        EACH_LANE(lane) {
            change.at[lane] += b2c_square(K(6) - K(5));
            distance.at[lane] += b2c_square(next[i].at[lane] - middle[i].at[lane]);
            ode->error[i].at[lane] =
                step->h.at[lane] * (71.0 / 57600 * K(0) - 71.0 / 16695 * K(2) + 71.0 / 1920 * K(3) -
                                    17253.0 / 339200 * K(4) + 22.0 / 525 * K(5) - 1.0 / 40 * K(6));
        }
    /* The step times the fastest rate of decay is near the edge of stability (Hairer and Wanner 1996, section IV.2). */
    EACH_LANE(lane)
        step->seems_stiff.at[lane] =
            b2c_square(step->h.at[lane]) * change.at[lane] > 2.5 * 2.5 * distance.at[lane] ? 1.0 : 0.0;
}

void b2c_advance_explicitly(b2c_ode_solver *ode) {
    trial step;
    if (!ode->knows_rate) ode->parameters[0] = ode->time, rates_at(ode, ode->point, ode->stage[0]);
    ode->knows_rate = 1;
    for (int has_stopped = 0; !has_stopped;) {
        choose_step(ode, &step);
        explicit_step(ode, &step);
        has_stopped = judge(ode, &step);
        copy_where(&step.is_accepted, ode->stage[0], ode->stage[STAGES - 1], ode->length);
    }
}

/* Column j is the sensitivity of the rates to state j alone. */
static void find_jacobian(const b2c_ode_solver *ode, b2c_pack *columns, b2c_pack *room) {
    const int n = ode->size;
    b2c_pack *point = room, *rates = point + 2 * n, *still = rates + 2 * n;
    clear(still, 1 + ode->equations->random_count);
    memcpy(point, ode->point, (size_t)n * sizeof *point);
    ode->parameters[0] = ode->time;
    for (int j = 0; j < n; j++) {
        for (int i = 0; i < n; i++)
            EACH_LANE(lane) point[n + i].at[lane] = i == j;
        ode->equations->rates(point, ode->parameters, still, rates, 1, ode->lane_count);
        memcpy(columns + j * n, rates + n, (size_t)n * sizeof *rates);
    }
}

static void subtract_multiple(b2c_pack *restrict to, const b2c_pack *restrict from, b2c_pack multiple, int count) {
    for (int i = 0; i < count; i++)
        EACH_LANE(lane) to[i].at[lane] -= multiple.at[lane] * from[i].at[lane];
}

/* The LU factors of I - h J, by columns, with the pivots inverted. Lanes cannot exchange rows, and need not: a bad pivot
 * shows as an error, and a shorter step brings the matrix nearer to I. */
static void factorise_step(const b2c_pack *jacobian, const b2c_pack *h, int n, b2c_pack *lu) {
    for (int k = 0; k < n * n; k++) {
        const double identity = k % (n + 1) == 0;
        EACH_LANE(lane) lu[k].at[lane] = identity - h->at[lane] * jacobian[k].at[lane];
    }
    for (int k = 0; k < n; k++) {
        b2c_pack *pivot = lu + k * (n + 1);
        EACH_LANE(lane) pivot->at[lane] = 1 / pivot->at[lane];
        for (int i = 1; i < n - k; i++)
            EACH_LANE(lane) pivot[i].at[lane] *= pivot->at[lane];
        for (int j = 1; j < n - k; j++) subtract_multiple(pivot + j * n + 1, pivot + 1, pivot[j * n], n - k - 1);
    }
}

static void solve_factorised(const b2c_pack *lu, int n, b2c_pack *x) {
    for (int k = 0; k < n; k++) subtract_multiple(x + k + 1, lu + k * (n + 1) + 1, x[k], n - k - 1);
    for (int k = n - 1; k >= 0; k--) {
        EACH_LANE(lane) x[k].at[lane] *= lu[k * (n + 1)].at[lane];
        subtract_multiple(x, lu + k * n, x[k], k);
    }
}

/* Linearly implicit Euler steps, 1, 2, ... to the step, extrapolated (Deuflhard 1985). Its order does not need an exact
 * Jacobian, so the state's serves the sensitivities too. */
static void implicit_step(const b2c_ode_solver *ode, const trial *step) {
    const int n = ode->size;
    b2c_pack *change = ode->stage[EXTRAPOLATIONS], *jacobian = ode->matrices, *lu = jacobian + n * n, small;
    find_jacobian(ode, jacobian, lu);
    for (int count = 1; count <= EXTRAPOLATIONS; count++) {
        b2c_pack *point = memcpy(ode->stage[count - 1], ode->point, (size_t)ode->length * sizeof *point);
        EACH_LANE(lane) small.at[lane] = step->h.at[lane] / count;
        factorise_step(jacobian, &small, n, lu);
        for (int k = 1; k <= count; k++) {
            EACH_LANE(lane) ode->parameters->at[lane] = ode->time.at[lane] + k * small.at[lane];
            rates_at(ode, point, change);
            for (int c = 0; c <= ode->sensitivities; c++) solve_factorised(lu, n, change + c * n);
            for (int i = 0; i < ode->length; i++)
                EACH_LANE(lane) point[i].at[lane] += small.at[lane] * change[i].at[lane];
        }
        for (int k = count - 1; k >= 1; k--) { /* Aitken and Neville's table: stage 0 ends with the highest order */
            const double weight = (double)k / (count - k);
            for (int i = 0; i < ode->length; i++)
                EACH_LANE(lane) K(k - 1) = K(k) + (K(k) - K(k - 1)) * weight;
        }
    }
    for (int i = 0; i < ode->length; i++)
        EACH_LANE(lane) ode->next[i].at[lane] = K(0), ode->error[i].at[lane] = K(0) - K(1);
}

void b2c_advance_implicitly(b2c_ode_solver *ode) {
    trial step;
    clear(&ode->stiff_signs, 1);
    do {
        choose_step(ode, &step);
        implicit_step(ode, &step);
        EACH_LANE(lane) ode->steps_left.at[lane] -= (IMPLICIT_STEP_COST - 1) * ode->is_moving.at[lane];
    } while (!judge(ode, &step));
}

/* A linear system y' = A y + b, by the matrix exponential.
 *
 * Scaling and squaring (Moler and Van Loan 2003) leaves a ladder of maps, each of which advances the state twice as far
 * as the one below. A leg of any length takes the rungs that are its binary digits, and Taylor's series for the rest.
 * A map is a point for each state's column, and one for the constant, so it carries its sensitivities with it. */
#include <float.h>
#include <string.h>

#include "routines/ode/b2c_ode.h"

#define LOWEST_NORM (1.0 / 32) /* of A times the step of the lowest rung */

static int map_length(const b2c_ode_solver *ode) { return (ode->size + 1) * ode->length; }
static b2c_pack *generator(const b2c_ode_solver *ode) { return ode->matrices + map_length(ode); }
static b2c_pack *rung(const b2c_ode_solver *ode, int k) { return ode->matrices + (2 + k) * map_length(ode); }

/* result = keep base + scale map(x), where `constant` is 0 to leave out the map's last column. */
typedef struct {
    b2c_pack keep, scale;
    const b2c_pack *base, *map;
    double constant;
} update;

B2C_INLINE void apply_of_size(int n, int length, const update *restrict u, const b2c_pack *restrict x,
                              b2c_pack *restrict result) {
    const b2c_pack *restrict map = u->map, *restrict base = u->base;
    for (int start = 0; start < length; start += n)
#pragma GCC unroll 4
        for (int i = 0; i < n; i++) {
            b2c_pack sum;
            EACH_LANE(lane) sum.at[lane] = u->constant * map[n * length + start + i].at[lane];
#pragma GCC unroll 4
            for (int j = 0; j < n; j++) {
                EACH_LANE(lane) sum.at[lane] += map[j * length + start + i].at[lane] * x[j].at[lane];
                if (start)
                    EACH_LANE(lane) sum.at[lane] += map[j * length + i].at[lane] * x[start + j].at[lane];
            }
            EACH_LANE(lane)
                result[start + i].at[lane] =
                    u->keep.at[lane] * base[start + i].at[lane] + b2c_times(u->scale.at[lane], sum.at[lane]);
        }
}

/* The commonest sizes get loops of known length. */
static void apply(const b2c_ode_solver *ode, const update *u, const b2c_pack *x, b2c_pack *result) {
    if (ode->size == 2)
        apply_of_size(2, ode->length, u, x, result);
    else if (ode->size == 3)
        apply_of_size(3, ode->length, u, x, result);
    else
        apply_of_size(ode->size, ode->length, u, x, result);
}

/* By Horner's rule. A chain of n compartments takes n - 1 terms to reach its end, and a few more to be exact there. */
static void taylor(const b2c_ode_solver *ode, const b2c_pack *h, double constant, const b2c_pack *x, b2c_pack *result) {
    update term = {.base = x, .map = generator(ode), .constant = constant};
    for (int k = 4 + ode->size; k > 0; k--) {
        const double share = 1.0 / k;
        b2c_pack *sum = k == 1 ? result : ode->stage[k % 2];
        EACH_LANE(lane) term.keep.at[lane] = 1, term.scale.at[lane] = share * h->at[lane];
        apply(ode, &term, x, sum);
        x = sum;
    }
}

/* Column j is the rates at a state so large that b is lost in rounding, scaled back. */
static void find_generator(const b2c_ode_solver *ode, b2c_pack *map) {
    b2c_pack *far = ode->stage[0], *constant = map + ode->size * ode->length;
    clear(far, ode->length);
    rates_at(ode, far, constant);
    for (int j = 0; j < ode->size; j++, map += ode->length) {
        EACH_LANE(lane) far[j].at[lane] = 0x1p200;
        rates_at(ode, far, map);
        clear(far + j, 1);
        for (int i = 0; i < ode->length; i++)
            EACH_LANE(lane) map[i].at[lane] = (map[i].at[lane] - constant[i].at[lane]) * 0x1p-200;
    }
}

/* A dose that leaves the rates as they were leaves the ladder standing. */
static void prepare(b2c_ode_solver *ode) {
    const size_t bytes = (size_t)map_length(ode) * sizeof(b2c_pack);
    find_generator(ode, ode->matrices);
    ode->knows_rate = 1;
    if (ode->rungs && !memcmp(ode->matrices, generator(ode), bytes)) return;
    const b2c_pack *map = memcpy(generator(ode), ode->matrices, bytes);
    b2c_pack norm = {{0}};
    for (int i = 0; i < ode->size; i++) {
        b2c_pack sum = {{0}};
        for (int j = 0; j < ode->size; j++)
            EACH_LANE(lane) sum.at[lane] += fabs(map[j * ode->length + i].at[lane]);
        EACH_LANE(lane) norm.at[lane] = b2c_larger(norm.at[lane], sum.at[lane]);
    }
    EACH_LANE(lane) ode->rung_step.at[lane] = LOWEST_NORM / (norm.at[lane] + 1e-100);
    ode->rungs = 0;
}

static void add_rung(b2c_ode_solver *ode) {
    const int k = ode->rungs++;
    update square = {.base = rung(ode, k - 1), .map = rung(ode, k - 1)};
    EACH_LANE(lane) square.scale.at[lane] = 1;
    for (int j = 0; j <= ode->size; j++) {
        b2c_pack *column = rung(ode, k) + j * ode->length, *unit = ode->stage[2];
        square.constant = j == ode->size;
        if (k) {
            apply(ode, &square, square.map + j * ode->length, column);
            continue;
        }
        clear(unit, ode->length);
        if (j < ode->size)
            EACH_LANE(lane) unit[j].at[lane] = 1;
        taylor(ode, &ode->rung_step, square.constant, unit, column);
    }
}

static void take_next(b2c_ode_solver *ode) {
    b2c_pack *old = ode->point;
    ode->point = ode->next, ode->next = old;
}

/* Rounding error grows with the count of lowest steps. Where it would near the tolerance, the leg is left to others. */
void b2c_advance_exponentially(b2c_ode_solver *ode) {
    b2c_pack count, rest;
    if (!ode->knows_rate) prepare(ode);
    EACH_LANE(lane) {
        const double time = ode->time.at[lane], end = ode->end.at[lane], step = ode->rung_step.at[lane];
        const double steps = floor((end - time) / step), moves = ode->is_moving.at[lane];
        const double is_within =
            ((steps < 1 << B2C_MOST_RUNGS) & (steps * DBL_EPSILON < 0.1 * ode->tolerance.at[lane])) ? moves : 0;
        count.at[lane] = is_within != 0 ? steps : 0, rest.at[lane] = is_within != 0 ? end - time - steps * step : 0;
        ode->time.at[lane] = is_within != 0 ? end : time;
        ode->is_beyond_method.at[lane] += moves - is_within, ode->is_moving.at[lane] = 0;
    }
    taylor(ode, &rest, 1, ode->point, ode->next);
    take_next(ode);
    for (int k = 0; is_any(&count); k++) {
        update digit = {.base = ode->point, .map = rung(ode, k), .constant = 1};
        if (k == ode->rungs) add_rung(ode);
        EACH_LANE(lane) {
            const double half = floor(count.at[lane] / 2);
            digit.scale.at[lane] = count.at[lane] - 2 * half, digit.keep.at[lane] = 1 - digit.scale.at[lane];
            count.at[lane] = half;
        }
        if (is_any(&digit.scale)) apply(ode, &digit, ode->point, ode->next), take_next(ode);
    }
}

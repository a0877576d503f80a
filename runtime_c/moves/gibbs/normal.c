/* A cell or a vector whose log full conditional is quadratic. The gradient of that is linear, so its change along each
 * axis gives the precision exactly. A draw that fails, as from an improper conditional, leaves its site. */
#include "moves/gibbs/b2c_sweeper.h"
#include "numerics/b2c_linalg.h"

static b2c_applicability applies(const b2c_site_facts *site) {
    return site->shape == B2C_QUADRATIC && site->is_differentiable ? B2C_BY_DEFAULT : B2C_NEVER;
}

static const char *name_for(const b2c_kind *kind) {
    return kind->size > 1 ? "conjugate multivariate normal" : "conjugate normal";
}

static b2c_effort effort(const b2c_colour *colour) {
    const size_t n = (size_t)colour->kind.size;
    return (b2c_effort){1 + colour->kind.size, 40.0 * colour->kind.size, n * (n + 2) * sizeof(double)};
}

static void draw(b2c_sweeper *sweep, const b2c_colour *colour) {
    b2c_state *state = sweep->state;
    const int n = colour->kind.size, total = colour->cells.count, *cells = colour->cells.column->cell;
    double *start = b2c_records_of(sweep, colour), *slope = start + total, *precision = slope + total;
    b2c_conditional_gradients(sweep, colour);
    for (int k = 0; k < total; k++) start[k] = state->value[cells[k]], slope[k] = state->adjoint[cells[k]];
    for (int axis = 0; axis < n; axis++) {
        for (int k = axis; k < total; k += n) state->value[cells[k]] += 1 + fabs(start[k]);
        b2c_refresh(sweep, colour);
        b2c_conditional_gradients(sweep, colour);
        for (int k = 0; k < total; k++) {
            const double move = 1 + fabs(start[k - k % n + axis]);
            precision[(size_t)k * (size_t)n + (size_t)axis] = (slope[k] - state->adjoint[cells[k]]) / move;
        }
        for (int k = axis; k < total; k += n) state->value[cells[k]] = start[k];
    }
    for (int first = 0; first < total; first += n) {
        if (n == 1) {
            const double linear = slope[first] + precision[first] * start[first], square = -0.5 * precision[first];
            double *scale = b2c_scales_of(sweep, colour) + first;
            state->value[cells[first]] = b2c_draw_quadratic(sweep, cells[first], linear, square, scale);
        } else if (b2c_draw_canonical_normal(sweep->rng, precision + (size_t)first * (size_t)n, slope + first, n)) {
            for (int k = first; k < first + n; k++) state->value[cells[k]] += slope[k];
        }
    }
}

const b2c_update b2c_normal_update = {
    .word = "conjugate",
    .name_for = name_for,
    .reason = "its log full conditional is quadratic",
    .takes = B2C_ONE_CELL | B2C_VECTOR,
    .applies = applies,
    .input = B2C_GRADIENTS,
    .effort = effort,
    .draw = draw,
};

/* Appended to a model's C: checks of every target of a chain, in the coordinates that burn-in has fitted. */
#include "chain/b2c_chain.h"
#include "target/marginal/b2c_marginal.h"

static double density_beside(b2c_target *target, double *q, int j, double step, double *gradient) {
    const double start = q[j];
    q[j] = start + step;
    const double density = b2c_target_density(target, q, gradient);
    q[j] = start;
    return density;
}

static double central_difference(b2c_target *target, double *q, int j, double step, double *gradient) {
    return (density_beside(target, q, j, step, gradient) - density_beside(target, q, j, -step, gradient)) / (2 * step);
}

static double worse(double error, double worst) { return error > worst || isnan(error) ? error : worst; }

/* Of the gradient from central differences of the density, whether or not that is found with a gradient. */
static double error_of(b2c_target *target) {
    double worst = 0, *gradient = b2c_new_vector(target), *unused = b2c_new_vector(target), *q = target->q;
    b2c_target_density(target, q, gradient);
    for (int j = 0; j < target->size; j++)
        for (int form = 0; form < 2; form++) {
            /* A short step suffers from rounding in the density, and a long one from its curvature. */
            const double spread = target->is_fitted ? target->metric.spread[j] : 1 / (1 + fabs(gradient[j]));
            const double near = central_difference(target, q, j, 1e-5 * spread, form ? unused : NULL);
            const double far = central_difference(target, q, j, 3e-3 * spread, form ? unused : NULL);
            worst = worse(spread * fmin(fabs(near - gradient[j]), fabs(far - gradient[j])), worst);
        }
    return worst;
}

/* Of the cells, after a trip to the coordinates and back. */
static double drift_of(b2c_target *target, const double *before) {
    const b2c_rows *unknowns = &target->context->model->unknowns;
    double worst = 0;
    b2c_reject(target);
    for (int k = 0; k < unknowns->count; k++) {
        const double x = target->context->position.value[unknowns->column->cell[k]];
        worst = worse(fabs(x - before[k]) / (1 + fabs(x)), worst);
    }
    return worst;
}

__attribute__((visibility("default"))) int target_count(b2c_chain *chain) {
    return chain->context.model->targets.count;
}

/* The worst of both errors; -1 if the chain is where this target has no coordinates. */
__attribute__((visibility("default"))) double target_error(b2c_chain *chain, int number) {
    b2c_context *context = &chain->context;
    b2c_target *target = context->targets[number];
    double *before = B2C_NEW(context->arena, double, context->model->unknowns.count);
    b2c_complete(context);
    b2c_save_unknowns(context, before);
    b2c_refresh_all(context);
    if (!b2c_find_coordinates(target)) return -1;
    const double error = target->plan->counts.count ? 0 : error_of(target); /* theirs only steers */
    const double drift = drift_of(target, before);
    b2c_restore_unknowns(context, before);
    return worse(error, drift);
}

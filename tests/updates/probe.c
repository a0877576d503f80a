/* Appended to a model's C: the worst disagreement between the block's gradient and central differences of its density,
 * in the coordinates that burn-in has fitted. */
#include "block/b2c_block.h"

static double central_difference(b2c_chain *chain, double *q, int j, double step) {
    const double start = q[j];
    q[j] = start + step;
    const double above = b2c_block_density(chain, q, NULL);
    q[j] = start - step;
    const double below = b2c_block_density(chain, q, NULL);
    q[j] = start;
    return (above - below) / (2 * step);
}

__attribute__((visibility("default"))) double gradient_error(b2c_chain *chain) {
    double worst = 0, *q = chain->here.q, *gradient = chain->there.gradient;
    b2c_forget_block(chain);
    if (!chain->model->block.size || !b2c_locate_block(chain)) return NAN;
    b2c_block_density(chain, q, gradient);
    for (int j = 0; j < chain->model->block.size; j++) {
        /* A short step suffers from rounding in the density, and a long one from its curvature. */
        const double spread = chain->metric.spread[j];
        const double error = spread * fmin(fabs(central_difference(chain, q, j, 1e-5 * spread) - gradient[j]),
                                           fabs(central_difference(chain, q, j, 3e-3 * spread) - gradient[j]));
        worst = error > worst || isnan(error) ? error : worst;
    }
    b2c_place_block(chain, q);
    return worst;
}

/* Appended to a model's C: the worst disagreement between the block's gradient and central differences of its density,
 * in the coordinates that burn-in has fitted. */
#include "block/b2c_block.h"

__attribute__((visibility("default"))) double gradient_error(b2c_chain *chain) {
    double worst = 0, *q = chain->here.q, *gradient = chain->there.gradient;
    b2c_forget_block(chain);
    if (!chain->model->block.size || !b2c_locate_block(chain)) return NAN;
    b2c_block_density(chain, q, gradient);
    for (int j = 0; j < chain->model->block.size; j++) {
        const double start = q[j], step = 1e-5 * chain->metric.spread[j];
        q[j] = start + step;
        const double above = b2c_block_density(chain, q, NULL);
        q[j] = start - step;
        const double below = b2c_block_density(chain, q, NULL);
        q[j] = start;
        const double error = fabs((above - below) / (2 * step) - gradient[j]) * chain->metric.spread[j];
        worst = error > worst || isnan(error) ? error : worst;
    }
    b2c_place_block(chain, q);
    return worst;
}

/* An independence sampler for a small, nearly normal block: a Student-t proposal with the fitted mean and covariance. */
#include "block/b2c_block.h"

/* The posterior over the proposal, up to a constant. */
static double log_weight(b2c_chain *chain, const double *q, double squared_distance) {
    const double tail = chain->tail;
    return b2c_block_density(chain, q, NULL) +
           0.5 * (tail + chain->model->block.size) * log(1 + squared_distance / tail);
}

double b2c_weight_here(b2c_chain *chain) {
    return log_weight(chain, chain->here.q, b2c_squared_distance(chain, chain->here.q));
}

double b2c_weight_proposed(b2c_chain *chain) {
    double *proposal = chain->there.q;
    const double variance = 1 / b2c_draw_gamma(&chain->rng, chain->tail / 2, chain->tail / 2), stretch = sqrt(variance);
    const double squared_distance = variance * b2c_draw_from_metric(chain, proposal);
    for (int j = 0; j < chain->model->block.size; j++) proposal[j] = chain->metric.mean[j] + stretch * proposal[j];
    return log_weight(chain, proposal, squared_distance);
}

double b2c_jump(b2c_chain *chain) {
    if (!b2c_locate_block(chain)) return 0;
    if (!chain->has_weight) chain->log_weight = b2c_weight_here(chain);
    chain->has_weight = 1;
    const double weight = b2c_weight_proposed(chain);
    const int is_accepted = isfinite(weight) && weight - chain->log_weight > -b2c_exponential(&chain->rng);
    chain->jumps.tried++;
    chain->jumps.accepted += is_accepted;
    if (is_accepted) {
        double *proposal = chain->there.q;
        chain->there.q = chain->here.q;
        chain->here.q = proposal;
        chain->log_weight = weight;
        chain->has_gradient = 0;
    } else {
        b2c_place_block(chain, chain->here.q);
    }
    return is_accepted;
}

/* Fit the block's bends, centring and metric, by visiting a window's states again. */
#include <string.h>

#include "chain/b2c_window.h"

enum { MOST_BENT = 64 };

static int revisit(b2c_chain *chain, const double *state, double *gradient) {
    double sum = 0;
    b2c_restore_unknowns(chain, state);
    if (!b2c_locate_block(chain) || !isfinite(b2c_block_density(chain, chain->here.q, gradient))) return 0;
    for (int j = 0; j < chain->model->block.size; j++) sum += gradient[j] * gradient[j];
    return isfinite(sum);
}

/* A non-centred cell on the scale where it is about normal, and the cell's slope against that. */
static double unbounded(const b2c_chain *chain, int cell, double *slope) {
    const double x = chain->state.value[cell], low = chain->state.low[cell], high = chain->state.high[cell];
    *slope = low == -INFINITY ? 1 : high == INFINITY ? x - low : (x - low) * (high - x) / (high - low);
    return low == -INFINITY ? x : log(high == INFINITY ? x - low : (x - low) / (high - x));
}

/* What lies below a cell pulls on it by its adjoint. A straight line through that pull is a normal likelihood. */
static void fit_centring(const b2c_window *window, b2c_chain *chain) {
    const b2c_block_plan *block = &chain->model->block;
    struct moments {
        double x, pull, xx, x_pull;
    } *moments = B2C_NEW(&chain->scratch_arena, struct moments, block->non_centred.count);
    int count = 0;
    for (int n = 0; n < window->stored; n++) {
        if (!revisit(chain, b2c_state_at(window, chain, n), chain->there.gradient)) continue;
        const double share = 1.0 / ++count;
        b2c_find_pulls(chain);
        for (int k = 0; k < block->non_centred.count; k++) {
            const int cell = block->cell[block->non_centred.at[k]];
            double slope;
            const double dx = unbounded(chain, cell, &slope) - moments[k].x;
            const double dpull = slope * chain->state.adjoint[cell] - moments[k].pull;
            moments[k].x += share * dx, moments[k].pull += share * dpull;
            moments[k].xx += (1 - share) * dx * dx, moments[k].x_pull += (1 - share) * dx * dpull;
        }
    }
    for (int k = 0; count >= B2C_FEWEST_STATES && k < block->non_centred.count; k++) {
        const int cell = block->cell[block->non_centred.at[k]];
        const double slope = chain->is_centred ? 1e6 * count : fmax(0, -moments[k].x_pull);
        const double pull = moments[k].xx > 0 ? slope / moments[k].xx : 0;
        chain->state.pull[cell] = pull;
        chain->state.anchor[cell] = pull > 0 ? moments[k].pull + pull * moments[k].x : 0;
    }
}

/* Skewness is taken at less than its estimate, since a needless bend curves ridges that were straight. */
static void fit_bends(const b2c_window *window, b2c_chain *chain) {
    const b2c_rows *coordinates = &chain->model->block.bounded.coordinates;
    const int bent = coordinates->count < MOST_BENT ? coordinates->count : MOST_BENT;
    double *t = B2C_NEW(&chain->scratch_arena, double, bent * window->stored);
    int count = 0;
    for (int k = 0; k < bent; k++) b2c_fit_bend(chain, k, 0, 1, 0);
    for (int n = 0; n < window->stored; n++) {
        b2c_restore_unknowns(chain, b2c_state_at(window, chain, n));
        if (!b2c_locate_block(chain)) continue;
        for (int k = 0; k < bent; k++) t[k * window->stored + count] = chain->here.q[coordinates->column->cell[k]];
        count++;
    }
    for (int k = 0; k < bent && count >= 50; k++, t += window->stored) {
        double mean = 0, variance = 0, third = 0;
        for (int n = 0; n < count; n++) mean += t[n] / count;
        for (int n = 0; n < count; n++)
            variance += b2c_square(t[n] - mean) / count, third += b2c_square(t[n] - mean) * (t[n] - mean) / count;
        const double skewness = third / pow(variance, 1.5), doubt = 3 / sqrt(count);
        if (fabs(skewness) > doubt)
            b2c_fit_bend(chain, k, mean, sqrt(variance), skewness * sqrt(1 - b2c_square(doubt / skewness)));
    }
}

void b2c_fit_block(const b2c_window *window, b2c_chain *chain) {
    b2c_arena *scratch = &chain->scratch_arena;
    const size_t size = (size_t)chain->model->block.size;
    double *present = B2C_NEW(scratch, double, chain->model->unknowns.count);
    double *q = B2C_NEW(scratch, double, size *(size_t)window->stored),
           *gradients = B2C_NEW(scratch, double, size *(size_t)window->stored);
    size_t count = 0;
    b2c_save_unknowns(chain, present);
    if (chain->model->block.bounded.coordinates.count) fit_bends(window, chain);
    if (chain->model->block.non_centred.count) fit_centring(window, chain);
    for (int n = 0; n < window->stored; n++) {
        if (!revisit(chain, b2c_state_at(window, chain, n), chain->there.gradient)) continue;
        memcpy(q + count * size, chain->here.q, size * sizeof *q);
        memcpy(gradients + count++ * size, chain->there.gradient, size * sizeof *q);
    }
    if (count >= B2C_FEWEST_STATES) b2c_fit_metric(chain, scratch, q, gradients, (int)count);
    b2c_restore_unknowns(chain, present);
    b2c_empty(scratch);
}

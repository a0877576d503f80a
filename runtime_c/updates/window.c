#include "updates/b2c_window.h"

#include <string.h>

enum { MOST_NUMBERS = 4000000, FEWEST_STATES = 12, MOST_STATES = 800 };

void b2c_save_unknowns(const b2c_chain *chain, double *values) {
    const b2c_rows *unknowns = &chain->model->unknowns;
    for (int k = 0; k < unknowns->count; k++) values[k] = chain->state.value[unknowns->column->cell[k]];
}

void b2c_restore_unknowns(b2c_chain *chain, const double *values) {
    b2c_scatter(chain->state.value, &chain->model->unknowns, 0, values);
    b2c_run_steps(&chain->model->refresh, &chain->state);
    b2c_forget_block(chain);
}

void b2c_open_window(b2c_window *window, b2c_chain *chain, int length) {
    const b2c_model *model = chain->model;
    const int room = model->block.size ? (int)fmin(MOST_STATES, fmax(FEWEST_STATES, MOST_NUMBERS / model->unknowns.count)) : 0;
    b2c_empty(&chain->window_pool);
    *window = (b2c_window){length, room ? length / room + 1 : 0, 0, NULL, NULL};
    window->states = B2C_NEW(&chain->window_pool, double, (size_t)(room < length ? room : length) * (size_t)model->unknowns.count);
    window->traces = B2C_NEW(&chain->window_pool, double, room ? (size_t)length * (size_t)model->watched.count : 0);
}

static double *state_at(const b2c_window *window, const b2c_chain *chain, int n) {
    return window->states + (size_t)n * (size_t)chain->model->unknowns.count;
}

void b2c_record(b2c_window *window, b2c_chain *chain, int iteration) {
    const b2c_ints *watched = &chain->model->watched;
    if (!window->thinning) return;
    if ((iteration + 1) % window->thinning == 0) b2c_save_unknowns(chain, state_at(window, chain, window->stored++));
    for (int k = 0; k < watched->count; k++) window->traces[k * window->length + iteration] = chain->state.value[watched->at[k]];
}

static int revisit(b2c_chain *chain, const double *state, double *gradient) {
    double sum = 0;
    b2c_restore_unknowns(chain, state);
    if (!b2c_locate_block(chain) || !isfinite(b2c_block_density(chain, chain->here.q, gradient))) return 0;
    for (int j = 0; j < chain->model->block.size; j++) sum += gradient[j] * gradient[j];
    return isfinite(sum);
}

/* What lies below a cell pulls on it by its adjoint. A straight line through that pull is a normal likelihood. */
static void fit_centring(const b2c_window *window, b2c_chain *chain) {
    const b2c_block_plan *block = &chain->model->block;
    struct moments {
        double x, pull, xx, x_pull;
    } *moments = B2C_NEW(&chain->scratch_pool, struct moments, block->non_centred.count);
    int count = 0;
    for (int n = 0; n < window->stored; n++) {
        if (!revisit(chain, state_at(window, chain, n), chain->there.gradient)) continue;
        const double share = 1.0 / ++count;
        for (int k = 0; k < block->non_centred.count; k++) {
            const int cell = block->cell[block->non_centred.at[k]];
            const double dx = chain->state.value[cell] - moments[k].x, dpull = chain->state.adjoint[cell] - moments[k].pull;
            moments[k].x += share * dx, moments[k].pull += share * dpull;
            moments[k].xx += (1 - share) * dx * dx, moments[k].x_pull += (1 - share) * dx * dpull;
        }
    }
    for (int k = 0; count >= FEWEST_STATES / 2 && k < block->non_centred.count; k++) {
        const int cell = block->cell[block->non_centred.at[k]];
        const double pull = moments[k].xx > 0 ? fmax(0, -moments[k].x_pull / moments[k].xx) : 0;
        chain->state.pull[cell] = pull;
        chain->state.anchor[cell] = pull > 0 ? moments[k].pull + pull * moments[k].x : 0;
    }
}

void b2c_fit_block(const b2c_window *window, b2c_chain *chain) {
    b2c_pool *scratch = &chain->scratch_pool;
    const size_t size = (size_t)chain->model->block.size;
    double *present = B2C_NEW(scratch, double, chain->model->unknowns.count);
    double *q = B2C_NEW(scratch, double, size * (size_t)window->stored), *gradients = B2C_NEW(scratch, double, size * (size_t)window->stored);
    size_t count = 0;
    b2c_save_unknowns(chain, present);
    if (chain->model->block.non_centred.count) fit_centring(window, chain);
    for (int n = 0; n < window->stored; n++) {
        if (!revisit(chain, state_at(window, chain, n), chain->there.gradient)) continue;
        memcpy(q + count * size, chain->here.q, size * sizeof *q);
        memcpy(gradients + count++ * size, chain->there.gradient, size * sizeof *q);
    }
    if (count >= FEWEST_STATES / 2) b2c_fit_metric(chain, scratch, q, gradients, (int)count);
    b2c_restore_unknowns(chain, present);
    b2c_empty(scratch);
}

/* As if the trace were autoregressive, judged at the longest lag at which its correlation is still clear of noise. */
static double autocorrelation_time(const double *x, int length, double variance) {
    double time = 1;
    for (int lag = 1; 4 * lag < length; lag *= 2) {
        double jump = 0;
        for (int k = lag; k < length; k++) jump += b2c_square(x[k] - x[k - lag]);
        const double correlation = 1 - jump / (2 * variance * (length - lag));
        if (!(correlation > (lag == 1 ? 0 : 0.15 + 2 / sqrt(length)))) break;
        const double each = pow(fmin(correlation, 0.9999), 1.0 / lag);
        time = fmax(time, (1 + each) / (1 - each));
    }
    return time;
}

double b2c_worst_autocorrelation_time(const b2c_window *window, b2c_chain *chain) {
    const b2c_graph *graph = &chain->model->graph;
    double worst = 1;
    if (window->length < 40) return INFINITY;
    for (int w = 0; w < chain->model->watched.count; w++) {
        const int cell = chain->model->watched.at[w], length = window->length;
        const int is_discrete = b2c_statement_of(graph, graph->space[1].stochastic[cell])->distribution->is_discrete;
        double *x = window->traces + w * length;
        for (int k = 0; !is_discrete && isfinite(graph->low[cell]) && graph->high[cell] == INFINITY && k < length; k++) x[k] = log(x[k] - graph->low[cell] + 1e-300);
        for (int pass = 0; pass < 2; pass++) { /* the value, then its distance from the mean: a tail can mix worse */
            double mean = 0, variance = 0;
            for (int k = 0; k < length; k++) mean += x[k] / length;
            for (int k = 0; k < length; k++) variance += b2c_square(x[k] - mean) / length;
            if (variance > 0) worst = fmax(worst, autocorrelation_time(x, length, variance));
            for (int k = 0; k < length; k++) x[k] = fabs(x[k] - mean);
        }
    }
    return worst;
}
